"""Scores that say what a head does. Each runs from 0 to 1 and is computed from a Trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from model.support.errors import HeedmapError
from model.trace.records import Array, Attention, Trace, checked_index
from model.trace.request import Kind
from model.trace.tokens import Token

# [head], or None where the pattern cannot show.
Scorer = Callable[[Attention, Trace], Array | None]


@dataclass(frozen=True)
class HeadScore:
    kind: Kind
    layer: int
    head: int
    score: float


def _mean_weight(attention: Attention, targets: Array) -> Array | None:
    """The weight on `targets` [query, key], averaged over the queries that have any."""
    if attention.kind == "cross" or targets.shape != attention.mask.shape:
        return None  # its queries and keys are different sentences
    rows, columns = np.nonzero(targets & attention.mask)
    if not len(rows):
        return None
    total: Array = attention.weights[:, rows, columns].sum(axis=1) / len(set(rows.tolist()))
    return total


def _offset(by: int) -> Scorer:
    return lambda attention, _: _mean_weight(
        attention, np.eye(len(attention.keys), k=by, dtype=bool)
    )


def _earlier_copies(attention: Attention) -> Array | None:
    """[query, key]: the key is an earlier occurrence of the token that the query reads."""
    ids = [token.id for token in attention.keys]
    if attention.kind == "cross" or len(set(ids)) == len(ids):
        return None
    copies: Array = np.tril(np.equal.outer(ids, ids) & _ordinary(attention.keys), -1)
    return copies


def _duplicate(attention: Attention, trace: Trace) -> Array | None:
    copies = _earlier_copies(attention)
    return None if copies is None else _mean_weight(attention, copies)


def _induction(attention: Attention, trace: Trace) -> Array | None:
    if (copies := _earlier_copies(attention)) is None:
        return None
    return _mean_weight(attention, np.tril(np.roll(copies, 1, axis=1), -1))


def _ordinary(tokens: Sequence[Token]) -> Array:
    return np.array([not token.special for token in tokens])


def sink_keys(attention: Attention) -> list[int]:
    """The special tokens, and the first token too in a decoder or where none is special."""
    special = [at for at, token in enumerate(attention.keys) if token.special]
    return sorted({0, *special}) if attention.kind == "decoder" or not special else special


def _sink(attention: Attention, trace: Trace) -> Array | None:
    sinks = sink_keys(attention)
    rows = attention.mask.sum(axis=1) > 1  # a query with one key has no choice
    if not rows.any():
        return None
    share: Array = attention.weights[:, :, sinks].sum(axis=2)[:, rows].mean(axis=1)
    return share


def _broad(attention: Attention, trace: Trace) -> Array | None:
    choices = attention.mask.sum(axis=1)
    rows = choices > 1
    if not rows.any():
        return None
    logs = attention.weights + np.float32(1e-30)
    entropy = -np.einsum("hqk,hqk->hq", attention.weights, np.log(logs, out=logs))
    relative: Array = (entropy[:, rows] / np.log(choices[rows])).mean(axis=1)
    return relative.clip(0, 1)


def _opposite(score: Array | None) -> Array | None:
    return None if score is None else 1 - score


def _focused(attention: Attention, trace: Trace) -> Array | None:
    return _opposite(_broad(attention, trace))


def _directions(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=0)
    directions: Array = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    return directions


# Every cross layer's score needs it, and so does the opening head.
@cached(WeakKeyDictionary(), key=lambda trace: trace)
def _likeness(trace: Trace) -> Array | None:
    """[output, source]: a word and its translation have similar embeddings."""
    if not (trace.predicted and trace.encoder and trace.decoder) or len(trace.decoder.tokens) < 3:
        return None
    written, source = trace.decoder.embeddings, trace.encoder.embeddings
    if written is None or source is None:
        return None
    alike: Array = np.maximum(0, _directions(written[1:]) @ _directions(source).T)
    return alike


def _alignment(attention: Attention, trace: Trace) -> Array | None:
    if attention.kind != "cross":
        return None
    words = attention.weights[:, _ordinary(attention.queries)][:, :, _ordinary(attention.keys)]
    if not words.size:
        return None
    # Columns must be sharp too, or a head that always picks the same word would score well.
    score: Array = np.sqrt(words.max(axis=2).mean(axis=1) * words.max(axis=1).mean(axis=1))
    if (alike := _likeness(trace)) is None:
        return score
    # Mark down a head that attends to the source of the previous output token, not of the next.
    ahead, behind = (
        (w * alike).sum(axis=(1, 2)) for w in (attention.weights[:, :-1], attention.weights[:, 1:])
    )
    timely: Array = score * (ahead + 1e-6) / (ahead + behind + 1e-6)
    return timely


def _finite(score: Array | None) -> Array | None:
    """A head whose weights are NaN, as a faulty network's may be, shows no pattern."""
    return None if score is None else np.where(np.isfinite(score), score, 0)


@dataclass(frozen=True)
class Pattern:
    badge: str
    definition: str
    scorer: Scorer

    def score(self, attention: Attention, trace: Trace) -> Array | None:
        with np.errstate(all="ignore"):
            return _finite(self.scorer(attention, trace))


PATTERNS = {
    "previous-token": Pattern("prev", "Mean weight on the token just before.", _offset(-1)),
    "next-token": Pattern("next", "Mean weight on the token just after.", _offset(1)),
    "self": Pattern("self", "Mean weight of a token on itself.", _offset(0)),
    "duplicate-token": Pattern("dup", "Mean weight on earlier copies of a token.", _duplicate),
    "induction": Pattern(
        "ind", "Mean weight on what followed an earlier copy of a token.", _induction
    ),
    "sink": Pattern("sink", "Mean weight parked on special tokens, or on the first.", _sink),
    "broad": Pattern("broad", "Entropy of the weights, as a share of the most possible.", _broad),
    "focused": Pattern("focus", "One minus the broad score: weight on few tokens.", _focused),
    "alignment": Pattern(
        "align", "Each output token picks out its own source token, in step.", _alignment
    ),
}


def all_scores(attention: Attention, trace: Trace) -> dict[str, Array | None]:
    """Every pattern's score. The entropy behind two of them is costly, so it is taken once."""
    with np.errstate(all="ignore"):
        scores = {n: p.scorer(attention, trace) for n, p in PATTERNS.items() if n != "focused"}
    scores["focused"] = _opposite(scores["broad"])
    return {name: _finite(score) for name, score in scores.items()}


def find_pattern(name: str) -> Pattern:
    spelled = str(name).lower().replace("_", "-").replace(" ", "-")
    if spelled not in PATTERNS:
        raise HeedmapError(f"There is no pattern {name!r}. Choose from {', '.join(PATTERNS)}.")
    return PATTERNS[spelled]


def opening_head(trace: Trace) -> HeadScore:
    """The head to show first: the best aligner, or else one that looks at a neighbour."""
    alike = _likeness(trace)

    def merit(head: HeadScore) -> float:
        """Prefer a head whose strongest keys resemble the output to one that just goes in order."""
        if head.kind != "cross" or alike is None:
            return head.score
        favourites = trace.attention("cross", head.layer).weights[head.head, :-1].argmax(axis=1)
        return head.score * float(alike[np.arange(len(alike)), favourites].sum() + 1e-6) ** 2

    for name in ("alignment", "previous-token", "self"):
        heads = [
            HeadScore(layer.kind, layer.layer, head, score)
            for layer in trace.attentions
            if (scores := PATTERNS[name].score(layer, trace)) is not None
            for head, score in enumerate(scores.tolist())
        ]
        if heads:
            return max(heads, key=merit)
    return HeadScore(trace.attentions[0].kind, trace.attentions[0].layer, 0, 0.0)


def rank_links(trace: Trace, kind: Kind, query: int, key: int) -> list[HeadScore]:
    """Heads by their weight from one token to another, strongest first."""
    first = (trace.layers(kind) or (trace.attention(kind),))[0]  # raises if it has no such kind
    row = checked_index(query, len(first.queries), "query position")
    column = checked_index(key, len(first.keys), "key position")
    ranked = [
        HeadScore(kind, layer.layer, head, weight)
        for layer in trace.layers(kind)
        for head, weight in enumerate(layer.weights[:, row, column].tolist())
    ]
    return sorted(ranked, key=lambda head: -head.score)
