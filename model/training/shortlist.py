"""Sampled softmax (Jean et al., 2015): in training, score only a part of a large vocabulary.

Scoring 16,000 pieces costs about as much as all the layers together. The pieces that a chunk
holds are always scored, and the others by chance. One drawn with chance p stands in for 1/p
like it, so the softmax's denominator is right on average.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from model.probe import Probe, Site
from model.training.batches import Example

DRAWN = 3000


def chances(examples: Sequence[Example], vocab_size: int) -> Tensor:
    """[vocab]: each piece's chance to be scored. It grows with how often targets use it."""
    ids = torch.tensor([token for _, target in examples for token in target])
    weights = (ids.bincount(minlength=vocab_size) + 1).sqrt()
    return (DRAWN * weights / weights.sum()).clamp(max=1)


class Shortlist(Probe):
    def __init__(self, chance: Tensor, source: Tensor, target: Tensor) -> None:
        present = torch.cat([source.flatten(), target.flatten()])
        chance = chance.to(present.device).index_fill(0, present, 1.0)
        self.ids = (torch.rand_like(chance) < chance).nonzero()[:, 0]  # in rising order
        self.correction = -chance[self.ids].log()  # to add to the logits

    def edit(self, site: Site, name: str, value: Any) -> Any:
        return value[self.ids] if name == "vocabulary" else value

    def places(self, target: Tensor) -> Tensor:
        """Token ids -> where they stand on the list."""
        return torch.searchsorted(self.ids, target.contiguous())
