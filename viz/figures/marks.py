"""A figure as boxes and labels, in the order they are painted. SVG and PDF draw just these."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from model.support.errors import HeedmapError
from viz.figures.layout import GAP, LINE, Layout, stands_upright
from viz.figures.panel import FRAME, INK, MASKED, NOT_A_NUMBER, HeadPanel, colour_of
from viz.figures.text_metrics import cleaned, shortened, width

MOST_CELLS = 150_000
FRAME_WIDTH = 0.4
_LEVELS = 255
_PALETTE = [colour_of(level / _LEVELS) for level in range(_LEVELS + 1)] + [MASKED, NOT_A_NUMBER]
_DARK = 0.52  # from this share of the scale, white reads better than black
BASELINE = 0.35  # below the middle of a line, in units of the type's size


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    colour: str
    filled: bool = True


@dataclass(frozen=True)
class Label:
    x: float
    y: float  # of the baseline
    text: str
    size: float
    anchor: Literal["start", "middle", "end"] = "middle"
    turned: bool = False  # it reads from bottom to top
    colour: str = INK


Mark = Box | Label


def _cells(panel: HeadPanel, layout: Layout, index: int) -> Iterator[Mark]:
    (left, top), cell, values = layout.corners[index], layout.cell, panel.values[index]
    shares = np.nan_to_num(values / panel.top).clip(0, 1)
    levels = np.where(np.isfinite(values), np.rint(shares * _LEVELS), _LEVELS + 2).astype(int)
    levels[panel.masked[index]] = _LEVELS + 1
    rows, columns = levels.shape
    for row, line in enumerate(levels.tolist()):
        start = 0
        for level, run in itertools.groupby(line):
            end = start + len(list(run))
            # Each box extends under those drawn after it, or a viewer would show seams.
            wide, high = min(end + 0.5, columns) - start, min(1.5, rows - row)
            yield Box(
                left + start * cell, top + row * cell, wide * cell, high * cell, _PALETTE[level]
            )
            start = end
    yield Box(left, top, *layout.map_size, FRAME, filled=False)
    if size := layout.number_size:
        for row, column in np.argwhere(~panel.masked[index]).tolist():
            value = values[row, column]
            text = f"{value:.2f}" if abs(value) < 9.99 else f"{value:.0f}"[:4]
            dark = shares[row, column] > _DARK or not math.isfinite(value)
            x, y = left + (column + 0.5) * cell, top + (row + 0.5) * cell + BASELINE * size
            yield Label(x, y, text.replace("nan", "NaN"), size, colour="#ffffff" if dark else INK)


def _tokens(layout: Layout, index: int) -> Iterator[Label]:
    (left, top), cell, size = layout.corners[index], layout.cell, layout.type_size
    gap, drop = GAP * size, BASELINE * size
    if layout.labels_rows(index):
        for row, text in list(enumerate(layout.rows))[:: layout.stride]:
            yield Label(left - gap, top + (row + 0.5) * cell + drop, text, size, "end")
    if layout.labels_columns(index):
        y = top + layout.map_size[1] + gap
        for column, text in list(enumerate(layout.columns))[:: layout.stride]:
            x = left + (column + 0.5) * cell
            if layout.turned and not stands_upright(text):
                yield Label(x + drop, y, text, size, "end", turned=True)
                continue
            for line, part in enumerate(text if layout.turned else [text]):
                yield Label(x, y + (line + 0.5) * size + drop, part, size)


def headings(layout: Layout) -> Iterator[Label]:
    """The title, the heatmaps' names and the axes' titles."""
    size = layout.type_size
    line, drop = LINE * size, (LINE / 2 + BASELINE) * size
    for number, text in enumerate(layout.title):
        yield Label(layout.width / 2, layout.top + number * line + drop, text, size)
    for (left, top), name in zip(layout.corners, layout.names, strict=False):
        yield Label(
            left + max(layout.map_size[0], width(name, size)) / 2, top - line + drop, name, size
        )
    x, y = layout.middle
    yield Label(layout.left + size, y, "Query", size, turned=True)
    yield Label(x, layout.foot + drop, "Key", size)


def scale_box(panel: HeadPanel, layout: Layout) -> tuple[Box, list[Mark]]:
    """Where the colour bar goes, and the rest of the legend's line."""
    size = layout.type_size
    gap, top = GAP * size, layout.foot + (LINE + GAP + 0.3) * size
    swatches = [("masked", MASKED)] * bool(panel.masked.any())
    swatches += [("NaN", NOT_A_NUMBER)] * (not np.isfinite(panel.values[~panel.masked]).all())
    before = f"{shortened(cleaned(panel.legend), size, 9 * size)}: 0"
    extra = sum(2 * size + gap + width(name, size) for name, _ in swatches)
    total = width(before, size) + 7 * size + width(f"{panel.top:g}", size) + 2 * gap + extra
    x = min(max(1, layout.middle[0] - total / 2), layout.width - total - 1)
    baseline = top + (0.4 + BASELINE) * size
    bar = Box(x + width(before, size) + gap, top, 7 * size, 0.8 * size, FRAME, filled=False)
    after = f"{panel.top:g}"
    marks: list[Mark] = [
        Label(bar.x - gap, baseline, before, size, "end"),
        Label(bar.x + bar.width + gap, baseline, after, size, "start"),
    ]
    x = bar.x + bar.width + gap + width(after, size)
    for name, colour in swatches:
        marks.append(Box(x + 1.2 * size, top, bar.height, bar.height, colour))
        marks.append(Label(x + 2 * size + gap, baseline, name, size, "start"))
        x += 2 * size + gap + width(name, size)
    return bar, marks


def all_marks(panel: HeadPanel, layout: Layout) -> Iterator[Mark]:
    if panel.values.size > MOST_CELLS:
        raise HeedmapError(
            f"This figure has {panel.values.size:,} cells, and the limit is {MOST_CELLS:,}. "
            "Choose fewer heads, or a shorter text."
        )
    yield Box(0, 0, layout.width, layout.height, "#ffffff")
    for index in range(len(panel.values)):
        yield from _cells(panel, layout, index)
        yield from _tokens(layout, index)
    yield from headings(layout)
    bar, rest = scale_box(panel, layout)
    for level in range(0, _LEVELS + 1, 3):
        start = bar.width * level / (_LEVELS + 3)
        yield Box(bar.x + start, bar.y, bar.width - start, bar.height, _PALETTE[level])
    yield from (bar, *rest)
