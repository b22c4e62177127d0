"""Summing up what the heads do on many texts. This module does not import torch."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from model.analysis.heads import HeadScore, all_scores
from model.trace.records import Array, Trace
from model.trace.request import Kind

STRONGEST = 3
Layer = tuple[Kind, int]


@dataclass(frozen=True)
class HeadSummary(HeadScore):
    """`score` is the mean over the texts on which the pattern could show."""

    spread: float = 0.0  # their standard deviation
    count: int = 1  # how many there were
    strongest: tuple[tuple[str, float], ...] = field(default=(), repr=False)  # (text, score)


class _Tally:
    """One head's scores so far, in constant space (Welford's method)."""

    def __init__(self) -> None:
        self.count, self.mean, self.squares = 0, 0.0, 0.0
        self.strongest: tuple[tuple[str, float], ...] = ()

    def add(self, text: str, score: float) -> None:
        self.count += 1
        deviation = score - self.mean
        self.mean += deviation / self.count
        self.squares += deviation * (score - self.mean)
        if self.count <= STRONGEST or score > self.strongest[-1][1]:
            ranked = sorted([*self.strongest, (text, score)], key=lambda each: -each[1])
            self.strongest = tuple(ranked[:STRONGEST])

    def summary(self, kind: Kind, layer: int, head: int) -> HeadSummary:
        spread = math.sqrt(max(0.0, self.squares) / self.count)
        return HeadSummary(kind, layer, head, self.mean, spread, self.count, self.strongest)


def rank_heads(scored: Iterable[tuple[str, Layer, Array | None]]) -> list[HeadSummary]:
    """Heads by their mean score, best first. Each item is one layer's scores [head] on a text."""
    tallies: dict[tuple[Kind, int, int], _Tally] = defaultdict(_Tally)
    for text, layer, scores in scored:
        for head, score in enumerate(() if scores is None else scores.tolist()):
            if math.isfinite(score):
                tallies[*layer, head].add(text, score)
    heads = (tally.summary(*head) for head, tally in tallies.items())
    return sorted(heads, key=lambda head: -head.score)


class SurveyedText:
    """The little that a survey needs of one trace."""

    def __init__(self, trace: Trace) -> None:
        self.text = trace.request.text
        self.scores = {(a.kind, a.layer): all_scores(a, trace) for a in trace.attentions}
        self.shares: dict[str, dict[Layer, float]] = {}  # by token, with its copies added up
        for layer in trace.attentions:
            shares = layer.weights.mean(axis=(0, 1), dtype=float).tolist()  # [key]
            for token, share in zip(layer.keys, shares, strict=True):
                by_layer = self.shares.setdefault(token.marked, defaultdict(float))
                by_layer[layer.kind, layer.layer] += share


class LayerShare(Struct):
    kind: Kind
    layer: int
    mean: float
    spread: float
    count: int  # the texts that have the token among this layer's keys


def common_tokens(texts: Sequence[SurveyedText]) -> list[str]:
    """The keys, by how many texts have them and then by the attention that they get."""
    counts = Counter(token for text in texts for token in text.shares)
    totals: dict[str, float] = defaultdict(float)
    for text in texts:
        for token, shares in text.shares.items():
            totals[token] += sum(shares.values())
    return sorted(counts, key=lambda token: (-counts[token], -totals[token]))


def layer_shares(texts: Sequence[SurveyedText], token: str) -> list[LayerShare]:
    """The share of each layer's attention that goes to a token, over the texts that have it."""
    found = defaultdict(list)
    for text in texts:
        for layer, share in text.shares.get(token, {}).items():
            found[layer].append(share)
    return [
        LayerShare(*at, float(np.mean(shares)), float(np.std(shares)), len(shares))
        for at, shares in found.items()
    ]
