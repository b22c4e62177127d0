"""Writing a translation: ask the decoder for one more token, again and again."""

import torch
from torch import Tensor

from model.probe import NO_PROBE, Probe
from model.tokenizer import END, PAD, START
from model.transformer import KVCache, Transformer, padding_mask


@torch.inference_mode()
def greedy(
    network: Transformer, source: Tensor, limit: int, probe: Probe = NO_PROBE
) -> tuple[Tensor, Tensor]:
    """Source ids [batch, token] -> output ids and their probabilities, each [batch, step].

    The steps after a row's END are padding.
    """
    mask = padding_mask(source)
    memory = network.encode(source, mask, probe)  # the encoder runs once
    cache: KVCache = {}  # holds the earlier tokens, so each step reads only the newest
    output = source.new_full((len(source), limit), PAD)
    probabilities = memory.new_full((len(source), limit), 0)
    token = source.new_full((len(source), 1), START)
    rows = torch.arange(len(source), device=source.device)  # those that are still writing
    for step in range(limit):
        logits = network.decode(token, memory, mask, probe, cache)  # [row, 1, vocab]
        probability, token = logits.softmax(dim=-1).max(dim=-1)
        output[rows, step], probabilities[rows, step] = token[:, 0], probability[:, 0]
        going = token[:, 0] != END
        if not going.any():
            break
        if not going.all():  # the rows that have ended leave the batch, and cost nothing more
            rows, token, memory = rows[going], token[going], memory[going]
            mask = None if mask is None else mask[going]
            cache = {site: (k[going], v[going]) for site, (k, v) in cache.items()}
    return output, probabilities
