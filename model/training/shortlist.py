"""Sampled softmax (Jean et al., 2015): in training, score only a part of a large vocabulary.

Scoring 16,000 pieces costs about as much as all the layers together. The pieces that a chunk
holds are always scored, and the others by chance. A piece sampled with probability p has
log p taken off its logit, so the softmax's denominator is unbiased.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from model.tokenizer import PAD
from model.training.batches import Example
from model.transformer import Transformer

DRAWN = 2000


def chances(examples: Sequence[Example], vocab_size: int) -> Tensor:
    """[vocab]: each piece's chance to be scored. It grows with how often targets use it."""
    ids = torch.tensor([token for _, target in examples for token in target])
    weights = (ids.bincount(minlength=vocab_size) + 1).sqrt()
    return (DRAWN * weights / weights.sum()).clamp(max=1)


def sampled_logits(
    network: Transformer, chance: Tensor, source: Tensor, target: Tensor
) -> tuple[Tensor, Tensor]:
    """Run the network with a short list as its whole vocabulary.

    Return its logits [batch, token, list] for all but the last of `target`, and `target` as
    indices into the list.
    """
    present = torch.cat([source.flatten(), target.flatten(), source.new_tensor([PAD])])
    chance = chance.to(present.device).index_fill(0, present, 1.0)
    ids = (torch.rand_like(chance) < chance).nonzero()[:, 0]  # rising, so PAD stays 0
    source, target = torch.searchsorted(ids, source), torch.searchsorted(ids, target)
    table = {"embedding": network.embedding.index_select(0, ids)}
    logits = torch.func.functional_call(network, table, (source, target[:, :-1]))
    return logits - chance[ids].log(), target
