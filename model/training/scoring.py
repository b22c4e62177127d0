"""BLEU and chrF, by sacreBLEU, on greedy translations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import sacrebleu

from model.backends.translator import usual_output_limit
from model.decoding import greedy
from model.tokenizer import END, Tokenizer
from model.training.batches import pad
from model.training.chinese import is_chinese
from model.training.corpus.pairs import Pair
from model.transformer import Transformer

BATCH = 64


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    sentences: int


def translate_all(network: Transformer, tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    sources = [[*tokenizer.encode(text), END] for text in texts]
    order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
    outputs = [""] * len(sources)
    was_training = network.training
    network.eval()
    for first in range(0, len(order), BATCH):
        indices = order[first : first + BATCH]
        ids = pad([sources[index] for index in indices]).to(network.embedding.device)
        limits = [usual_output_limit(len(sources[index])) for index in indices]
        written, _ = greedy(network, ids, max(limits))
        for index, row, limit in zip(indices, written.tolist(), limits, strict=True):
            outputs[index] = tokenizer.decode(row[: [*row[:limit], END].index(END)])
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
