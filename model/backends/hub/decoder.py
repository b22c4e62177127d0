"""One run of a transformers model's decoder, a token at a time."""

import inspect
from typing import Any

import torch
from torch import Tensor

from model.backends.hub.network import Network
from model.probe import Probe


class Decoder:
    """Unless it is `cached`, every step reads the whole output again."""

    def __init__(self, network: Network, memory: Tensor | None, probe: Probe, cached: bool) -> None:
        self.network, self.memory, self.probe = network, memory, probe
        self.cache = network.new_cache() if cached else None
        self.read: Tensor | None = None
        # transformers 5.21 has the second name, and ignores the first without a word.
        renamed = "cache" in inspect.signature(network.module.forward).parameters
        self.cache_argument = "cache" if renamed else "past_key_values"

    def run(self, ids: Tensor, keep: int, **options: Any) -> Any:
        if self.memory is None:
            options["logits_to_keep"] = keep
        else:
            options["encoder_outputs"] = (self.memory.expand(len(ids), -1, -1),)
        if self.cache is None:
            ids = self.read = ids if self.read is None else torch.cat([self.read, ids], dim=1)
        else:
            options[self.cache_argument] = self.cache
        use_cache = self.cache is not None
        return self.network.run({"decoder": ids}, self.probe, use_cache=use_cache, **options)

    def feed(self, ids: Tensor, keep: int) -> Tensor:
        logits: Tensor = self.run(ids, keep).logits[:, -keep:]
        return logits

    def reorder(self, rows: Tensor) -> None:
        if self.cache is not None:
            self.cache.reorder_cache(rows)
        elif self.read is not None:
            self.read = self.read[rows]
