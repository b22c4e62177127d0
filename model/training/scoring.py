"""BLEU and chrF, by sacreBLEU, on greedy translations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import sacrebleu
import torch
from torch import Tensor

from model.backends.translator import usual_output_limit
from model.tokenizer import END, START, Tokenizer
from model.training.batches import pad, padding_mask
from model.training.chinese import is_chinese
from model.training.corpus.pairs import Pair
from model.transformer import KVCache, Transformer

BATCH = 64


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    sentences: int


def _greedy(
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


@torch.inference_mode()
def translate_all(network: Transformer, tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    sources = [[*tokenizer.encode(text), END] for text in texts]
    order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
    outputs = [""] * len(sources)
    was_training = network.training
    network.eval()
    for first in range(0, len(order), BATCH):
        indices = order[first : first + BATCH]
        ids = pad([sources[index] for index in indices]).to(network.embedding.device)
        mask = padding_mask(ids)
        limits = [usual_output_limit(len(sources[index])) for index in indices]
        for index, output in zip(
            indices, _greedy(network, network.encode(ids, mask), mask, limits), strict=True
        ):
            outputs[index] = tokenizer.decode(output)
    network.train(was_training)
    return outputs


def references_by_source(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for source, target in pairs:
        grouped[source].append(target)
    return dict(grouped)


def score(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> Scores:
    """Each output may have any number of references."""
    streams = [list(stream) for stream in zip_longest(*references)]
    splitter = "zh" if is_chinese(streams[0]) else "13a"
    bleu = sacrebleu.corpus_bleu(outputs, streams, tokenize=splitter, force=True)
    return Scores(bleu.score, sacrebleu.corpus_chrf(outputs, streams).score, len(outputs))


def score_pairs(network: Transformer, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> Scores:
    references = references_by_source(pairs)
    return score(translate_all(network, tokenizer, list(references)), list(references.values()))
