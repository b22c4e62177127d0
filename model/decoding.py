"""Writing a translation: ask the decoder for one more token, again and again."""

import torch
from torch import Tensor

from model.probe import NO_PROBE, Probe
from model.tokenizer import END, START
from model.transformer import KVCache, Transformer, padding_mask


@torch.inference_mode()
def greedy(
    network: Transformer, source: Tensor, limit: int, probe: Probe = NO_PROBE
) -> tuple[Tensor, Tensor]:
    """Source ids [batch, token] -> output ids and their probabilities, each [batch, step].

    A row that has written END runs on until all have. Ignore what follows its END.
    """
    mask = padding_mask(source)
    memory = network.encode(source, mask, probe)  # the encoder runs once
    cache: KVCache = {}  # holds the earlier tokens, so each step reads only the newest
    output = source.new_full((len(source), 1), START)
    probabilities: list[Tensor] = []
    while len(probabilities) < limit and not (output == END).any(dim=1).all():
        logits = network.decode(output[:, -1:], memory, mask, probe, cache)  # [batch, 1, vocab]
        probability, token = logits.softmax(dim=-1).max(dim=-1)
        output = torch.cat([output, token], dim=1)
        probabilities.append(probability)
    return output[:, 1:], torch.cat(probabilities, dim=1)
