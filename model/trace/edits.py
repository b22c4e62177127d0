"""Students edit `attend`. The views redo its steps from Q, K and V, so each run is checked."""

from dataclasses import replace

import numpy as np

from model.trace.assembly import frozen
from model.trace.records import Array, Attention, Trace

TOLERANCE = 1e-3  # unscaled scores reach the hundreds, and their rounding shows in the weights
_EDITED = "The code in model/attention.py no longer computes softmax(q · k × scale) times V"


def _near(ours: Array, theirs: Array) -> bool:
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max(initial=0) <= TOLERANCE)


def follows_equation(layer: Attention, heads_off: set[int]) -> bool:
    if (scores := layer.scores) is None or layer.v is None or layer.z is None:
        return False
    scores = np.where(layer.mask, scores, np.float32(-1e30))
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights = powers / powers.sum(axis=-1, keepdims=True) * layer.mask
    on = [head for head in range(len(weights)) if head not in heads_off]
    return _near(weights, layer.weights) and _near((layer.weights @ layer.v)[on], layer.z[on])


def _weights_alone(layer: Attention) -> Attention:
    """An edit may also ignore the mask, and a weight must never be drawn as masked."""
    mask = frozen(layer.mask | layer.weights.any(axis=0))
    return replace(layer, q=None, k=None, v=None, scale=None, z=None, mask=mask)


def true_to_the_code(trace: Trace) -> Trace:
    """The same trace, or if equation 1 does not give it, its weights alone with the reason."""
    off = trace.request.switches.ablate
    if all(
        follows_equation(each, {h for *site, h in off if site == [each.kind, each.layer]})
        for each in trace.attentions
    ):
        return trace
    return replace(
        trace,
        attentions=tuple(map(_weights_alone, trace.attentions)),
        notes=(*trace.notes, f"{_EDITED}. These are the weights that it does compute."),
        hidden=trace.hidden
        | {
            "qkv": f"{_EDITED}, so Q, K and V are not shown.",
            "value": f"{_EDITED}, so the lengths of the values are not shown.",
        },
    )
