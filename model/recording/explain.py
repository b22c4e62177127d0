"""One batch item of an attention call: its mask, and its Q and K if they truly give its weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from model.recording.attention_call import FAR_BELOW, MASKED, AttentionCall
from model.trace.records import Array

_LOWEST_BIAS = -1e4
_LOOSEST = 0.02  # the views compute weights from Q and K, so these must agree this well at least


@dataclass(frozen=True)
class Heads:
    weights: Array  # [head, query, key]
    mask: Array  # [query, key]
    void: Array  # [query]: every key was masked, though the row may still have weights
    q: Array | None  # None unless it reproduces the weights
    k: Array | None
    v: Array | None
    bias: Array | None


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - np.nan_to_num(scores.max(axis=-1, keepdims=True), neginf=0))
    weights: Array = powers / np.maximum(powers.sum(axis=-1, keepdims=True), 1e-300)
    return weights


def _one_call(call: AttentionCall, item: int) -> Heads:
    weights, scores = call.weights[item], call.scores[item].astype(np.float64)
    if call.normaliser and call.normaliser.axis is not None:  # divided after mixing the values
        weights = weights / weights.sum(axis=-1, keepdims=True)
    q, k = (None if each is None else each[item] for each in (call.q, call.k))
    raw = None if q is None or k is None else q.astype(np.float64) @ k.swapaxes(1, 2) * call.scale
    added = scores - raw if raw is not None and call.linear else None

    excess, limit = (scores, MASKED) if added is None else (added, FAR_BELOW)
    lowered = np.isneginf(scores) | (excess - excess.max(axis=-1, keepdims=True) <= limit)
    zeroed = (weights == 0) & (_softmax(scores) > call.precision)  # after the softmax
    blocked = (lowered & ~(weights > 1e-20)) | zeroed
    void = (excess <= MASKED).all(axis=(0, 2))
    mask = ~blocked.all(axis=0)
    alone = Heads(weights, mask, void, None, None, None, None)
    if raw is None or added is None:
        return alone

    tolerance = min(_LOOSEST, 1e-5 + 8 * call.precision * (1 + abs(raw).max()))
    # With -1e9 for -inf, rounding makes a row that is masked whole into an even spread.
    spread = scores - scores.max(axis=-1, keepdims=True) - raw
    for shift in (0.0, added) if call.shifted else (0.0,):
        bias = np.where(blocked, _LOWEST_BIAS, np.where(void[:, None], spread, shift))
        bias = np.where(mask, bias.clip(_LOWEST_BIAS, None), 0)
        if (abs(_softmax(np.where(mask, raw + bias, -np.inf)) - weights) <= tolerance).all():
            return Heads(weights, mask, void, q, k, None, bias if bias.any() else None)
    return alone


def _stacked(grids: Sequence[Array]) -> Array:
    """Join [..., query, key] steps. Keys that did not exist yet get zeros."""
    keys = grids[-1].shape[-1]
    padded = [np.pad(g, [(0, 0)] * (g.ndim - 1) + [(0, keys - g.shape[-1])]) for g in grids]
    return np.concatenate(padded, axis=-2)


def biases(parts: Sequence[Heads]) -> list[Array] | None:
    if all(part.bias is None for part in parts):
        return None
    return [np.zeros_like(part.weights) if part.bias is None else part.bias for part in parts]


def explain(calls: Sequence[AttentionCall], item: int) -> Heads:
    """`calls` are the steps of one series."""
    with np.errstate(all="ignore"):  # the numbers may be anything: that is what the notes are for
        steps = [_one_call(call, item) for call in calls]
    weights, mask = _stacked([s.weights for s in steps]), _stacked([s.mask for s in steps])
    void = np.concatenate([step.void for step in steps])
    queries, k, v = [s.q for s in steps if s.q is not None], steps[-1].k, calls[-1].v
    agreed = k is not None and all(
        step.k is not None
        and call.scale == calls[0].scale
        and call.matches(step.k, k[:, : step.k.shape[1]])
        for step, call in zip(steps, calls, strict=True)
    )
    if not agreed or v is None or not np.isfinite(v[item]).all():
        return Heads(weights, mask, void, None, None, None, None)
    bias = biases(steps)
    q = np.concatenate(queries, axis=1)
    return Heads(weights, mask, void, q, k, v[item], _stacked(bias) if bias else None)


def side_by_side(parts: Sequence[Heads], same_scale: bool) -> Heads:
    """The heads of a layer that has a module, or a turn of a loop, for each."""
    weights = np.concatenate([part.weights for part in parts])
    mask = np.any([part.mask for part in parts], axis=0)
    void = np.all([part.void for part in parts], axis=0)
    joined = []
    for name in ("q", "k", "v"):
        arrays = [getattr(part, name) for part in parts]
        if not same_scale or any(a is None or a.shape[1:] != arrays[0].shape[1:] for a in arrays):
            return Heads(weights, mask, void, None, None, None, None)
        joined.append(np.concatenate(arrays))
    own_masks = [
        np.where(mask & ~part.mask, _LOWEST_BIAS, np.zeros_like(part.weights)) for part in parts
    ]
    shifts = biases(parts)
    bias = np.concatenate(own_masks) + (np.concatenate(shifts) if shifts else 0)
    q, k, v = joined
    return Heads(weights, mask, void, q, k, v, bias if bias.any() else None)
