"""What a figure shows: heatmaps with the same rows and columns, on one scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from model.support.errors import HeedmapError
from model.trace.records import Array, Attention, head_weights

# The app's light scale, from web/core/theme.js.
COLOURS = ("#f6fafb", "#b5e3dc", "#62c1c6", "#2497bd", "#1f64a9", "#1c3a87", "#0b1d51")
STOPS = (0, 0.1, 0.25, 0.42, 0.6, 0.8, 1)
MASKED, NOT_A_NUMBER, INK, FRAME = "#d9dce0", "#c2410c", "#17222e", "#8996a3"
KIND_NAMES = {
    "encoder": "Encoder self-attention",
    "decoder": "Decoder self-attention",
    "cross": "Cross-attention",
}


@dataclass(frozen=True)
class HeadPanel:
    title: str
    names: Sequence[str]  # one over each heatmap; empty if the title says it
    rows: Sequence[str]
    columns: Sequence[str]
    values: Array  # [heatmap, row, column]
    masked: Array  # likewise
    legend: str = "weight"

    @property
    def top(self) -> float:
        """The end of the scale: 1, unless a faulty softmax gave more."""
        return max(1.0, round(float(self.values[np.isfinite(self.values)].max(initial=0)), 2))


def colour_of(share: float) -> str:
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS]).T
    return "#" + bytes(round(np.interp(share, STOPS, levels)) for levels in channels).hex()


def attention_panel(attention: Attention, head: int | Iterable[int] | None) -> HeadPanel:
    given: Any = getattr(head, "tolist", lambda: head)()  # an array or a tensor of numbers
    heads = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not heads:
        raise HeedmapError("The list of heads is empty. Name some, as in head=[0, 3].")
    values = np.stack([head_weights(attention, each) for each in heads])
    names = ["mean of all heads" if each is None else f"head {each}" for each in heads]
    title = f"{KIND_NAMES[attention.kind]}, layer {attention.layer}"
    return HeadPanel(
        title=title if heads[1:] else f"{title}, {names[0]}",
        names=[name.capitalize() for name in names] if heads[1:] else [],
        rows=[token.marked for token in attention.queries],
        columns=[token.marked for token in attention.keys],
        values=values,
        masked=np.broadcast_to(~attention.mask, values.shape),
    )
