"""What Flow needs beyond the bundle: each layer's guess, and the odds at other temperatures."""

from typing import TYPE_CHECKING

import numpy as np

from model.support.errors import HeedmapError
from model.trace.records import Array, Candidate, Step, Trace
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Backend

TEMPERATURES = tuple(tenths / 10 for tenths in range(1, 31))
_NO_MODEL = "Each layer's guess needs the model, which this page was made without."


def tempered(logits: Array, step: Step) -> Array:
    """[token, temperature]: the odds of the step's candidates, and last of its chosen token."""
    ids = [each.id for each in (*step.candidates, step.chosen)]
    below_top = logits - logits.max()
    # The floor spares exp its slow path for results too small to count.
    powers = (np.exp(np.maximum(below_top / np.float32(t), -60)) for t in TEMPERATURES)
    return np.stack([row[ids] / row.sum() for row in powers], axis=1)


def _lens(trace: Trace, backend: "Backend | None") -> tuple[list[list[Candidate]], str]:
    """[layer][step], or else the reason."""
    if backend is None:
        return [], _NO_MODEL
    from model.analysis.experiments import logit_lens

    try:
        return logit_lens(backend, trace), ""
    except HeedmapError as error:
        return [], str(error)


def pack_flow(trace: Trace, backend: "Backend | None" = None) -> bytes:
    lens, reason = _lens(trace, backend) if trace.predicted else ([], "")
    rows = () if trace.logits is None else zip(trace.logits, trace.steps, strict=True)
    odds = {f"odds/{index}": tempered(*row) for index, row in enumerate(rows)}
    return pack({"lens": lens, "whyNoLens": reason, "temperatures": TEMPERATURES}, odds)
