"""BLEU and chrF, by sacreBLEU, on greedy translations."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import sacrebleu

from model.backends.batch import translate_ids
from model.tokenizer import END, Tokenizer
from model.training.chinese import is_chinese
from model.training.corpus.pairs import Pair
from model.transformer import Transformer

# Thai and Lao, Tibetan and Burmese, Khmer, and Japanese kana.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff]")


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    sentences: int


def translate_all(network: Transformer, tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    was_training = network.training
    outputs = translate_ids(network.eval(), [[*tokenizer.encode(text), END] for text in texts])
    network.train(was_training)
    return [tokenizer.decode(ids) for ids, _ in outputs]


def references_by_source(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for source, target in pairs:
        grouped[source].append(target)
    return dict(grouped)


def _bleu_tokenizer(references: Sequence[str]) -> str:
    """BLEU counts words. Where a script has no spaces between them, it counts characters."""
    if is_chinese(references):
        return "zh"
    unspaced = sum(bool(_UNSPACED.search(text)) for text in references)
    return "char" if unspaced > len(references) / 2 else "13a"


def score(outputs: Sequence[str], references: Sequence[Sequence[str]]) -> Scores:
    """Each output may have any number of references."""
    streams = [list(stream) for stream in zip_longest(*references)]
    splitter = _bleu_tokenizer(streams[0])
    bleu = sacrebleu.corpus_bleu(outputs, streams, tokenize=splitter, force=True)
    return Scores(bleu.score, sacrebleu.corpus_chrf(outputs, streams).score, len(outputs))


def score_pairs(network: Transformer, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> Scores:
    references = references_by_source(pairs)
    return score(translate_all(network, tokenizer, list(references)), list(references.values()))
