"""Running many sentences through the Transformer at once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from model.tokenizer import END, PAD, START
from model.transformer import KVCache, Transformer


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    """Rows of unequal length -> ids [batch, token]."""
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows])


def padding_mask(ids: Tensor) -> Tensor | None:
    """[batch, 1, 1, key], True at real tokens; None when there is no padding to hide."""
    real = ids != PAD
    return None if real.all() else real[:, None, None, :]


@torch.inference_mode()
def greedy(
    network: Transformer, memory: Tensor, memory_mask: Tensor | None, limits: Sequence[int]
) -> list[list[int]]:
    """Take the likeliest token at each step. A row ends with END, or at its limit without it."""
    outputs: list[list[int]] = [[] for _ in limits]
    unfinished = set(range(len(limits)))
    cache: KVCache = {}
    latest = torch.full((len(limits), 1), START, device=memory.device)
    while unfinished:
        logits = network.decode(latest, memory, memory_mask, cache=cache)  # [batch, 1, vocab]
        latest = logits.argmax(dim=-1)
        for row, (token,) in enumerate(latest.tolist()):
            if row in unfinished:
                outputs[row].append(token)
                if token == END or len(outputs[row]) == limits[row]:
                    unfinished.remove(row)
    return outputs
