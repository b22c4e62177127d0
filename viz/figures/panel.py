"""What a figure shows: heatmaps with the same rows and columns, on one scale."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from model.support.errors import HeedmapError
from model.trace.records import Array, Attention, head_weights
from viz.figures.grouping import Axis, checked_hide, group_tokens, regroup

MOST_HEADS = 256
_MOST_VALUES = 2**26
# The app's light theme uses this scale too.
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
    numbers: bool = True  # printed in the cells, where there is room

    @property
    def top(self) -> float:
        """The end of the scale: 1, unless a faulty softmax gave more."""
        return max(1.0, round(float(self.values[np.isfinite(self.values)].max(initial=0)), 2))


def colour_of(share: float) -> str:
    channels = np.array([list(bytes.fromhex(colour[1:])) for colour in COLOURS]).T
    return "#" + bytes(round(np.interp(share, STOPS, levels)) for levels in channels).hex()


def attention_panel(
    attention: Attention,
    head: int | Iterable[int] | None,
    *,
    numbers: bool = True,
    title: bool = True,
    merge: bool = False,
    hide: str | Iterable[str] = (),
) -> HeadPanel:
    for name, flag in {"numbers": numbers, "title": title, "merge": merge}.items():
        if not isinstance(flag, bool | np.bool_):
            raise HeedmapError(f"{name} must be True or False, not {flag!r}.")
    hidden = checked_hide(hide)
    given: Any = getattr(head, "tolist", lambda: head)()  # an array or a tensor of numbers
    several = isinstance(given, Iterable) and not isinstance(given, str)
    heads = list(islice(given, MOST_HEADS + 1)) if several else [given]
    if len(heads) > (most := min(MOST_HEADS, _MOST_VALUES // attention.mask.size)):
        raise HeedmapError(f"A figure of this layer takes at most {most} heads. Choose fewer.")
    if not heads:
        raise HeedmapError("The list of heads is empty. Name some, as in head=[0, 3].")
    # In cross-attention the first row is another sentence's, and no sink.
    rows = group_tokens(
        attention.queries, merge, hidden - {"first"} if attention.kind == "cross" else hidden
    )
    columns = group_tokens(attention.keys, merge, hidden)
    whole = np.stack([head_weights(attention, each) for each in heads])
    values = regroup(whole, rows, columns)
    gone = set(range(len(attention.keys))) - set(columns.kept)
    rescaled = ("first" in hidden and 0 in gone) or (
        "template" in hidden and any(attention.keys[position].template for position in gone)
    )
    total = regroup(whole.sum(axis=-1, keepdims=True), rows, Axis([""], [[0]])).sum()
    share = max(0.0, 1 - values.sum() / total) if total else 0.0
    if rescaled:
        totals = values.sum(axis=-1, keepdims=True)
        values /= np.where(totals == 0, 1, totals)
    names = ["mean of all heads" if each is None else f"head {each}" for each in heads]
    heading = f"{KIND_NAMES[attention.kind]}, layer {attention.layer}"
    if not heads[1:]:
        heading += f", {names.pop()}"
    if gone:
        what = f"{len(gone)} tokens" if len(gone) > 1 else f"“{attention.keys[min(gone)].marked}”"
        heading += f", without {what} ({share:.0%} of the weight)"
    allowed = regroup(attention.mask.astype(np.float32), rows, columns)
    return HeadPanel(
        title=heading if title else "",
        names=[name.capitalize() for name in names],
        rows=rows.labels,
        columns=columns.labels,
        values=values,
        masked=(allowed == 0) & ~np.isnan(values),  # a NaN is a fault, and is not covered up
        legend="rescaled weight" if rescaled else "weight",
        numbers=numbers,
    )
