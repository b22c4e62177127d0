"""A private copy of a transformers model, and how to run it under a probe."""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, EncoderDecoderCache
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from model.backends.hub import capture
from model.probe import NO_PROBE, Probe
from model.support.errors import HeedmapError
from model.trace.records import Stack
from model.trace.request import MAX_NEW_TOKENS, Kind

MAX_TOKENS = 512
Ids = dict[Stack, Tensor]  # what each stack reads, [batch, token]


class Network:
    """With `routed`, attention goes through `attend`. Without, the model reports its weights."""

    def __init__(self, original: Any, routed: bool, probe_ids: Tensor) -> None:
        self.module, self._parameters = capture.private_copy(original)
        self.config, self.routed = self.module.config, routed
        capture.use_attention(self.module, capture.ROUTED if routed else capture.EAGER)
        base = self.module.base_model
        self.has_both_stacks = hasattr(base, "encoder") and hasattr(base, "decoder")
        self.sites = capture.Sites(self.module, self.has_both_stacks)
        self.positions = self._count_positions()
        self.changes_with_length = self._rotations_change()
        # Such a model rewrites a shared table on every call.
        self._lock: AbstractContextManager[object] = (
            threading.Lock() if self.changes_with_length else nullcontext()
        )
        self._find_attention(probe_ids)
        self.stacks: tuple[Stack, ...] = tuple(
            stack for stack in ("encoder", "decoder") if stack in self.sites.heads
        )

    def refresh(self) -> None:
        """Re-read the original's weights every time, as fused optimizers do not bump `_version`."""
        for original, ours in self._parameters:
            if (theirs := original()) is None:
                continue
            if theirs.shape != ours.shape:
                raise HeedmapError("The model's sizes have changed. Call heedmap.wrap() again.")
            ours.data = capture.cpu_float32(theirs)

    def _count_positions(self) -> int:
        names = ("max_position_embeddings", "max_seq_len")
        parts = (self.config, *(getattr(self.config, key, None) for key in ("encoder", "decoder")))
        limits = (getattr(part, name, 0) or 0 for part in parts for name in names)
        count: int = min((limit for limit in limits if limit > 0), default=10**6)
        for module, name in self.sites.names.items():
            padding = getattr(module, "padding_idx", None)
            if name.endswith(".position_embeddings") and padding is not None:
                return int(count - padding - 1)  # RoBERTa counts from after the padding index
        return count

    def _rotations_change(self) -> bool:
        """Whether a text that we allow is long enough for LongRoPE to take other frequencies."""
        rope = getattr(self.config, "rope_parameters", None) or {}
        longest = min(self.positions, MAX_TOKENS + MAX_NEW_TOKENS)
        return bool(
            rope.get("rope_type") == "longrope"
            and rope["original_max_position_embeddings"] < longest
        )

    def _find_attention(self, ids: Tensor) -> None:
        both = {"decoder_input_ids": ids} if self.has_both_stacks else {}
        with capture.watching(NO_PROBE, self.sites):
            output = self.module.base_model(
                input_ids=ids, output_attentions=not self.routed, **both
            )
        for kind, layers in {} if self.routed else reported_weights(output).items():
            if not self.has_both_stacks and len(layers) < getattr(
                self.config, "num_hidden_layers", 0
            ):
                raise ValueError("it does not say which of its layers have attention")
            for layer, weights in enumerate(layers):
                heads = weights.shape[1]
                found = "decoder" if kind == "encoder" and capture.is_causal(weights) else kind
                self.sites.add(found, layer, heads, heads)
        if not self.sites.heads:
            raise ValueError("it shows no attention weights")

    def stack(self, name: Stack) -> Any:
        base = self.module.base_model
        if self.has_both_stacks:
            return getattr(base, name)
        return getattr(base, "decoder", base)  # OPT keeps its only stack under that name

    def blocks(self, name: Stack) -> nn.ModuleList:
        """The stack's layers: the outermost list in it."""
        return next(m for m in self.stack(name).modules() if isinstance(m, nn.ModuleList))

    def embed(self, name: Stack, ids: Tensor) -> Tensor:
        """The token embeddings, scaled as the model scales them."""
        stack = self.stack(name)
        scale = getattr(stack, "embed_scale", None) or getattr(stack, "embedding_multiplier", 1.0)
        embeddings: Tensor = stack.get_input_embeddings()(ids) * scale
        return embeddings

    def new_cache(self) -> Any:
        """A cache that keeps every key. The usual one drops those behind a sliding window."""
        if self.has_both_stacks:
            return EncoderDecoderCache(DynamicCache(), DynamicCache())
        cache = DynamicCache(config=self.config)
        cache.layers = [
            DynamicLayer() if type(layer) is DynamicSlidingWindowLayer else layer
            for layer in cache.layers
        ]
        return cache

    def arguments(self, ids: Ids) -> dict[str, Tensor]:
        second = "decoder_input_ids" if self.has_both_stacks else "input_ids"
        return {second if stack == "decoder" else "input_ids": row for stack, row in ids.items()}

    def run(self, ids: Ids, probe: Probe, part: Any = None, **options: Any) -> Any:
        """Run the whole model, or a part of it, under the probe."""
        for stack, row in ids.items():
            probe.record((f"{stack}.input", 0), embeddings=self.embed(stack, row))
        if not self.routed:
            options["output_attentions"] = True
        module = self.module if part is None else part
        with self._lock, capture.watching(probe, self.sites):
            output = module(**self.arguments(ids), **options)
        for kind, layers in {} if self.routed else self.weights_in(output).items():
            for layer, weights in enumerate(layers):
                # A key whose weight is exactly 0 in every head is masked.
                probe.record((kind, layer), weights=weights, mask=weights.any(1, keepdim=True))
        return output

    def weights_in(self, output: Any) -> dict[Kind, list[Tensor]]:
        found = reported_weights(output)
        return found if self.has_both_stacks else {self.stacks[0]: found["encoder"]}


def reported_weights(output: Any) -> dict[Kind, list[Tensor]]:
    """The weights that `output_attentions` gave. A lone stack's are filed under "encoder"."""
    names: dict[str, Kind] = {
        "attentions": "encoder",
        "encoder_attentions": "encoder",
        "decoder_attentions": "decoder",
        "cross_attentions": "cross",
    }
    return {kind: list(output[name]) for name, kind in names.items() if output.get(name)}


def row_of(ids: list[int] | tuple[int, ...], copies: int = 1) -> Tensor:
    return torch.tensor([ids]).repeat(copies, 1)
