"""Where each step of the lesson opens: the head and token that show its point best.

Each point has a score over [layer, head, token], computed from the trace. Axes that do not
matter to a point have length 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model.analysis.heads import opening_head
from model.trace.records import Array, Trace
from model.trace.request import Kind
from model.trace.tokens import Token

# A favourite this strong stands out, and still leaves the other values something to add to z.
TELLING_WEIGHT = 0.7


@dataclass(frozen=True)
class Opening:
    kind: Kind
    layer: int
    head: int
    token: int


def _readability(tokens: Sequence[Token]) -> Array:
    """[token]: a class can reason about "car", hardly about "·ness", and not about "<end>"."""

    def merit(token: Token, is_split: bool) -> float:
        if token.special:
            return 0.01
        if not any(map(str.isalnum, token.text)):
            return 0.05
        if is_split:
            return 0.2 if token.continues else 0.3
        # Short words are mostly grammar. A Chinese character is three bytes.
        return (0.35, 0.45, 0.8, 0.95, 1.0)[min(len(token.label.encode()), 5) - 1]

    continued = [*(token.continues for token in tokens[1:]), False]
    pairs = zip(tokens, continued, strict=True)
    return np.array([merit(token, token.continues or more) for token, more in pairs])


def _weights(trace: Trace, kind: Kind) -> Array:
    return np.stack([layer.weights for layer in trace.layers(kind)])  # [layer, head, query, key]


def _best(kind: Kind, scores: Array) -> Opening:
    return Opening(kind, *map(int, np.unravel_index(scores.argmax(), scores.shape)))


def _other_than(seen: Opening, scores: Array) -> Opening:
    """For a question, whose answer the steps before it should not have given away."""
    fresh = np.where(np.arange(scores.shape[2]) == seen.token, 1e-3, 1)
    return _best(seen.kind, scores * fresh)


def _lead(weights: Array) -> Array:
    """How far each row's largest weight is ahead of its second."""
    ordered = np.sort(weights, axis=-1)
    lead: Array = ordered[..., -1] - ordered[..., -2]
    return lead


def _self_attention(trace: Trace) -> dict[str, Opening]:
    weights, tokens = _weights(trace, "encoder"), trace.attention("encoder").keys
    readable = _readability(tokens)
    favourite, top = weights.argmax(axis=-1), weights.max(axis=-1)  # [layer, head, query]
    word = np.cumsum([not token.continues for token in tokens])
    between_words = readable * readable[favourite] * np.where(word[favourite] == word, 1e-3, 1)
    link = _best("encoder", between_words * (1 - abs(top - TELLING_WEIGHT)))

    # Each key counts once, by the strongest head that favours it. [layer, 1, query]
    claims = np.where(favourite[..., None] == np.arange(len(tokens)), weights, 0)
    variety = claims.max(axis=1, keepdims=True).sum(axis=-1) * readable
    varied = _best("encoder", variety)

    links = between_words * top
    return {
        "link": link,
        "link-quiz": _other_than(link, between_words * _lead(weights)),
        "pattern": _best("encoder", links.mean(axis=-1, keepdims=True) + 1e-6 * links),
        "variety": varied,
        "variety-quiz": _other_than(varied, variety),
    }


def _vectors(trace: Trace, nearest: Array) -> dict[str, Opening]:
    assert trace.encoder is not None
    readable = _readability(trace.encoder.tokens)
    steps = [layer.add_and_norm for layer in trace.layers("encoder") if layer.add_and_norm]
    first = trace.encoder.sum
    last = trace.feed_forward("encoder", len(steps) - 1).add_and_norm.output

    def length(vectors: Array) -> Array:
        lengths: Array = np.linalg.norm(vectors, axis=-1) + 1e-9
        return lengths

    change = 1 - (first * last).sum(axis=-1) / (length(first) * length(last))
    # Both strips show on one colour scale when the update is about as long as its input.
    ratio = np.stack([length(step.update) / length(step.input) for step in steps])
    return {
        "neighbours": _best("encoder", (readable * (1 + nearest))[None, None]),
        "context": _best("encoder", (readable * change)[None, None]),
        "update": _best("encoder", (readable * np.minimum(ratio, 1 / ratio))[:, None]),
    }


def _decoder(trace: Trace) -> dict[str, Opening]:
    # The triangle's edge shows when rows spread their weight, and do not pile it on the start.
    spread = np.sqrt(_weights(trace, "decoder")[..., 1:]).sum(axis=(2, 3))
    attention, weights = trace.attention("cross"), _weights(trace, "cross")
    written, source = _readability(attention.queries), _readability(attention.keys)
    favourite = weights.argmax(axis=-1)
    aligner = opening_head(trace)
    chosen = np.zeros((*weights.shape[:2], 1))
    chosen[(aligner.layer, aligner.head) if aligner.kind == "cross" else (0, 0)] = 1
    clear = chosen * written * source[favourite] * _lead(weights)
    translation = _best("cross", clear)
    steps_back = np.diff(favourite, axis=-1, prepend=0) < 0  # the languages' orders differ here
    doubt = np.array([1 - step.candidates[0].probability for step in trace.steps])
    return {
        "triangle": _best("decoder", spread[..., None]),
        "translation": translation,
        "reordering": _best("cross", clear * (1 + 2 * steps_back)),
        "translation-quiz": _other_than(translation, clear),
        "doubt": _best("cross", (written * doubt)[None, None]),
    }


def openings(trace: Trace, nearest: Array) -> dict[str, Opening]:
    """By the name of the point. `nearest` is each source token's cosine to its neighbour."""
    return _self_attention(trace) | _vectors(trace, nearest) | _decoder(trace)
