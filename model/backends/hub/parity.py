"""The check at load: a Trace must agree with the model's own eager attention."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from model.trace.records import Array
from model.trace.request import Request, Search
from model.trace.running import run_trace

if TYPE_CHECKING:
    from model.backends.hub.backend import HubModel

TOLERANCE = 1e-5
# Cached steps add in another order than one pass does, so they differ by rounding.
CACHED_TOLERANCE = 1e-3


def _compare(what: str, ours: Array, theirs: Any, tolerance: float) -> None:
    expected = theirs.numpy()
    if ours.shape != expected.shape:
        raise ValueError(f"its {what} have shape {expected.shape}, where {ours.shape} was captured")
    error = np.abs(ours - expected).max() / max(1.0, np.abs(expected).max())
    if not error <= tolerance:
        raise ValueError(f"the captured {what} differ from its own by {error:.1e}")


@torch.inference_mode()
def check_parity(model: "HubModel", eager: Any) -> None:
    about = model.description
    text = f"The cat sat on the {about.mask_token or 'mat'}."
    search = Search(max_new_tokens=3) if about.decodes else Search()
    first = run_trace(model, Request(text, search=search))
    checks = [(first, CACHED_TOLERANCE if about.decodes else TOLERANCE)]
    if about.decodes:
        target = tuple(token.id for token in first.predicted)
        checks.append((run_trace(model, Request(text, target=target, search=search)), TOLERANCE))

    stacks = [stack for stack in (first.encoder, first.decoder) if stack]
    ids = (torch.tensor([[token.id for token in stack.tokens]]) for stack in stacks)
    inputs = dict(zip(("input_ids", "decoder_input_ids"), ids, strict=False))
    expected = eager(**inputs, output_attentions=True)
    for trace, tolerance in checks:
        for kind in trace.kinds:
            theirs = expected[f"{kind}_attentions" if len(stacks) == 2 else "attentions"]
            for ours, weights in zip(trace.layers(kind), theirs, strict=True):
                _compare("attention weights", ours.weights, weights[0], tolerance)
        if trace.logits is not None:
            rows = [step.position for step in trace.steps]
            _compare("logits", trace.logits, expected[0][0, rows], tolerance)
