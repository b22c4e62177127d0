"""What Flow needs beyond the bundle: the logit lens, and probabilities at other temperatures."""

from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from model.support.errors import HeedmapError
from model.trace.records import Array, Candidate, Step, Trace
from viz.wire import Packed, pack

if TYPE_CHECKING:
    from model.backends.base import Backend

TEMPERATURES = tuple(tenths / 10 for tenths in range(1, 31))
_NO_MODEL = "Each layer's guess needs the model, which this page was made without."


class FlowHeader(Struct, rename="camel"):
    lens: list[list[Candidate]]  # [layer][step]; empty when there is a reason
    why_no_lens: str
    temperatures: tuple[float, ...] = TEMPERATURES


def tempered(logits: Array, step: Step) -> Array:
    """[token, temperature]: probabilities of the step's candidates, then of its chosen token."""
    ids = [each.id for each in (*step.candidates, step.chosen)]
    below_top = logits - logits.max()
    # Clamped at -60, since exp is slow where its result would be subnormal.
    powers = (np.exp(np.maximum(below_top / np.float32(t), -60)) for t in TEMPERATURES)
    return np.stack([row[ids] / row.sum() for row in powers], axis=1)


def _lens(trace: Trace, backend: "Backend | None") -> tuple[list[list[Candidate]], str]:
    """The logit lens as [layer][step], and the reason if there is none."""
    if backend is None:
        return [], _NO_MODEL
    from model.analysis.experiments import logit_lens

    try:
        return logit_lens(backend, trace), ""
    except HeedmapError as error:
        return [], str(error)


def pack_flow(trace: Trace, backend: "Backend | None" = None) -> Packed[FlowHeader]:
    lens, reason = _lens(trace, backend) if trace.predicted else ([], "")
    rows = () if trace.logits is None else zip(trace.logits, trace.steps, strict=True)
    odds = {f"odds/{index}": tempered(*row) for index, row in enumerate(rows)}
    return pack(FlowHeader(lens, reason), odds)
