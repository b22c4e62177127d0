"""Where each step of the lesson opens: the head and token that show its point best.

Each point has a score over [layer, head, token], computed from the trace. Axes that do not
matter to a point have length 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from model.analysis.heads import opening_head
from model.trace.records import Array, Trace
from model.trace.request import Kind
from model.trace.tokens import Token

Point = Literal[
    "link", "link-quiz", "pattern", "variety", "neighbours", "context", "update",
    "triangle", "translation", "reordering", "doubt", "rest", "outweighed",
]  # fmt: skip
# The best top weight to teach with: it stands out, and the other values still add something to z.
IDEAL_WEIGHT = 0.7
# The best gap between two scores to ask about: well clear of 1 and 2, where the answer changes.
IDEAL_GAP = 1.5


@dataclass(frozen=True)
class Opening:
    kind: Kind
    layer: int
    head: int
    token: int


def _readability(tokens: Sequence[Token]) -> Array:
    """[token]: how good an example each is. Whole words score most, special tokens least."""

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


def _lead(weights: Array) -> Array:
    """How far each row's largest weight is ahead of its second."""
    ordered = np.sort(weights, axis=-1)
    lead: Array = ordered[..., -1] - ordered[..., -2]
    return lead


def _self_attention(trace: Trace) -> dict[Point, Opening]:
    weights, tokens = _weights(trace, "encoder"), trace.attention("encoder").keys
    readable = _readability(tokens)
    favourite, top = weights.argmax(axis=-1), weights.max(axis=-1)  # [layer, head, query]
    word = np.cumsum([not token.continues for token in tokens])
    # The query counts twice: the text speaks of it as a word, even if it has no other to look at.
    between_words = readable**2 * readable[favourite] * np.where(word[favourite] == word, 1e-3, 1)
    link = _best("encoder", between_words * (1 - abs(top - IDEAL_WEIGHT)))

    # Sum each distinct top key's largest weight: high where heads disagree. [layer, 1, query]
    claims = np.where(favourite[..., None] == np.arange(len(tokens)), weights, 0)
    variety = claims.max(axis=1, keepdims=True).sum(axis=-1) * readable

    ordered = np.log(np.sort(weights, axis=-1) + 1e-30)
    askable = between_words * top / (1 + 4 * abs(ordered[..., -1] - ordered[..., -2] - IDEAL_GAP))
    askable[link.layer, link.head] = 0  # the chapter has shown this head's weights

    links = between_words * top
    return {
        "link": link,
        "link-quiz": _best("encoder", askable),
        "pattern": _best("encoder", links.mean(axis=-1, keepdims=True) + 1e-6 * links),
        "variety": _best("encoder", variety),
    }


def _vectors(trace: Trace, nearest: Array) -> dict[Point, Opening]:
    assert trace.encoder is not None and trace.encoder.sum is not None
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


def _decoder(trace: Trace) -> dict[Point, Opening]:
    # The mask is easiest to see in a head that spreads its weight beyond the first token.
    spread = np.sqrt(_weights(trace, "decoder")[..., 1:]).sum(axis=(2, 3))
    attention, weights = trace.attention("cross"), _weights(trace, "cross")
    written, source = _readability(attention.queries), _readability(attention.keys)
    favourite = weights.argmax(axis=-1)
    aligner = opening_head(trace)
    chosen = np.zeros((*weights.shape[:2], 1))
    chosen[(aligner.layer, aligner.head) if aligner.kind == "cross" else (0, 0)] = 1
    clear = chosen * written * source[favourite] * _lead(weights)
    steps_back = np.diff(favourite, axis=-1, prepend=0) < 0  # the languages' orders differ here
    doubt = np.array([1 - step.candidates[0].probability for step in trace.steps])
    return {
        "triangle": _best("decoder", spread[..., None]),
        "translation": _best("cross", clear),
        "reordering": _best("cross", clear * (1 + 2 * steps_back)),
        "doubt": _best("cross", (written * doubt)[None, None]),
    }


def _limits(trace: Trace) -> dict[Point, Opening]:
    tokens = trace.attention("encoder").keys
    filler = np.array([token.special or not any(map(str.isalnum, token.text)) for token in tokens])

    def lengths(kind: Kind) -> Array:
        return np.array([layer.value_norms for layer in trace.layers(kind)])  # [layer, head, key]

    def resting(kind: Kind) -> Array:
        """[layer, head, 1]: high where a filler token gets much weight and has a short value."""
        relative = lengths(kind) / (lengths(kind).mean(axis=-1, keepdims=True) + 1e-9)
        scores = _weights(trace, kind).mean(axis=2) * filler * np.maximum(0.1, 1 - relative)
        best: Array = scores.max(axis=-1, keepdims=True)
        return best

    kinds: tuple[Kind, ...] = ("encoder", "cross")
    restful = max(kinds, key=lambda kind: resting(kind).max())

    # How far the key that adds most to z is ahead of all others, if it is not the heaviest.
    weights = _weights(trace, "encoder")
    added = weights * lengths("encoder")[:, :, None]  # [layer, head, query, key]
    upset = np.where(added.argmax(axis=-1) == weights.argmax(axis=-1), 1e-3, 1)
    ahead = np.minimum(_lead(added) / (added.sum(axis=-1) + 1e-9), _lead(weights))
    return {
        "rest": _best(restful, resting(restful)),
        "outweighed": _best("encoder", _readability(tokens) * upset * ahead),
    }


def clearest_leak(unmasked: Trace) -> Opening:
    """The head and row of an unmasked decoder that look most at the token to be predicted."""
    weights = _weights(unmasked, "decoder")
    # Row i predicts the token that column i + 1 reads. The last row has no such column.
    peeks = np.pad(np.diagonal(weights, 1, 2, 3), [(0, 0), (0, 0), (0, 1)])
    return _best("decoder", peeks * _readability(unmasked.attention("decoder").queries))


def openings(trace: Trace, nearest: Array) -> dict[Point, Opening]:
    """By the name of the point. `nearest` is each source token's cosine to its neighbour."""
    return _self_attention(trace) | _vectors(trace, nearest) | _decoder(trace) | _limits(trace)
