"""Where everything in a figure goes, in points. Each size has a smallest font."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from model.support.errors import HeedmapError
from viz.figures.panel import HeadPanel
from viz.figures.text_metrics import cleaned, is_full_width, shortened, width, wrapped


@dataclass(frozen=True)
class Size:
    width: float
    height: float  # the most; a slide is always this high
    type_sizes: tuple[float, ...]  # largest first
    margin: float = 2


SIZES = {
    "slide": Size(960, 540, (20, 18, 16, 14, 12), margin=24),
    "page": Size(468, 600, (9, 8, 7)),
    "column": Size(234, 440, (8, 7)),
}
# These are in units of the type's size.
LINE = 1.4
GAP = 0.4  # between a label and its heatmap
_LONGEST_LABEL = 10
_ROOMY = 1.1  # the smallest cell at which neighbouring labels do not touch
_NUMBER_WIDTH = 2.3
_LARGEST_CELL = 4
_SMALLEST_SIDE = 3  # of a heatmap


@dataclass(frozen=True)
class Layout:
    width: float
    height: float
    type_size: float
    number_size: float | None  # the type inside the cells, if there is room for it
    cell: float
    stride: int  # one token in this many is labelled
    title: Sequence[str]  # its lines
    names: Sequence[str]
    rows: Sequence[str]  # the labels, cut to fit
    columns: Sequence[str]
    turned: bool  # the column labels do not fit side by side, so they run downward
    across: int  # heatmaps in a row
    corners: Sequence[tuple[float, float]]  # the top left of each heatmap
    top: float  # of the title
    left: float  # of the rows' title
    foot: float  # the top of the columns' title, under which is the scale

    @property
    def map_size(self) -> tuple[float, float]:
        return self.cell * len(self.columns), self.cell * len(self.rows)

    @property
    def middle(self) -> tuple[float, float]:
        """Of the heatmaps together."""
        xs, ys = zip(*self.corners, strict=True)
        wide, high = self.map_size
        return (min(xs) + max(xs) + wide) / 2, (min(ys) + max(ys) + high) / 2

    def labels_rows(self, index: int) -> bool:
        return index % self.across == 0

    def labels_columns(self, index: int) -> bool:
        return index // self.across == (len(self.corners) - 1) // self.across


def stands_upright(label: str) -> bool:
    """A column of Chinese characters is read from top to bottom, without turning them."""
    return all(map(is_full_width, label.removeprefix("·")))


def _depth(label: str, type_size: float) -> float:
    return type_size * len(label) if stands_upright(label) else width(label, type_size)


def _arrange(panel: HeadPanel, size: Size, type_size: float, across: int, turned: bool) -> Layout:
    """`panel` has its labels cut already."""
    line, gap = LINE * type_size, GAP * type_size
    count, rows, columns = panel.values.shape
    down = math.ceil(count / across)
    room = size.width - 2 * size.margin
    title = wrapped(panel.title, type_size, room)
    above = len(title) * line + gap * bool(title)
    beside = line + max(width(label, type_size) for label in panel.rows) + gap
    under = gap + (max(_depth(c, type_size) for c in panel.columns) if turned else type_size) + gap
    heading = line * bool(panel.names)
    fixed_height = above + down * heading + (down - 1) * gap + under + 2 * line + gap
    slot = (room - beside - (across - 1) * 2 * gap) / across
    free_height = size.height - 2 * size.margin - fixed_height
    cell = min(slot / columns, free_height / down / rows, _LARGEST_CELL * type_size)

    widest_name = max((width(name, type_size) for name in panel.names), default=0)
    pitch = max(cell * columns, widest_name)
    if widest_name > slot and across > 1:
        cell = 0
    used = fixed_height + down * rows * cell
    height = size.height if size is SIZES["slide"] else used + 2 * size.margin
    top = (height - used) / 2
    left = (size.width - beside - across * min(pitch, slot) - (across - 1) * 2 * gap) / 2
    corners = [
        (
            left + beside + index % across * (pitch + 2 * gap),
            top + above + heading + index // across * (rows * cell + gap + heading),
        )
        for index in range(count)
    ]
    stride = math.ceil(type_size / cell - 1e-9) if cell > 0 else 0
    number_size = min(type_size, cell / _NUMBER_WIDTH)
    return Layout(
        width=size.width,
        height=height,
        type_size=type_size,
        number_size=number_size if panel.numbers and number_size >= size.type_sizes[-1] else None,
        cell=cell,
        stride=stride,
        title=title,
        names=[shortened(name, type_size, slot) for name in panel.names],
        rows=panel.rows,
        columns=panel.columns,
        turned=turned,
        across=across,
        corners=corners,
        top=top,
        left=left,
        foot=corners[-1][1] + rows * cell + under,
    )


def _best_at(panel: HeadPanel, size: Size, type_size: float) -> Layout:
    def cut(labels: Sequence[str]) -> list[str]:
        room = min(_LONGEST_LABEL * type_size, size.width / 4)
        return [shortened(cleaned(label), type_size, room) for label in labels]

    names = list(map(cleaned, panel.names))
    panel = replace(
        panel,
        title=cleaned(panel.title),
        names=names,
        rows=cut(panel.rows),
        columns=cut(panel.columns),
    )
    count = len(panel.values)
    even = sorted({math.ceil(count / down) for down in range(1, count + 1)}, reverse=True)

    def preference(layout: Layout) -> tuple[float, float, float]:
        """Prefer larger cells until every label fits, and then a shorter figure."""
        return min(layout.cell, _ROOMY * type_size), -layout.height, layout.cell

    best = max((_arrange(panel, size, type_size, n, turned=True) for n in even), key=preference)
    level = _arrange(panel, size, type_size, best.across, turned=False)
    widest = max(width(label, type_size) for label in panel.columns)
    return level if widest + 0.15 * type_size <= level.cell else best


def lay_out(panel: HeadPanel, size_name: str) -> Layout:
    if not isinstance(size_name, str) or size_name not in SIZES:
        raise HeedmapError(f"There is no size {size_name!r}. Choose from {', '.join(SIZES)}.")
    size = SIZES[size_name]
    for type_size in size.type_sizes:
        layout = _best_at(panel, size, type_size)
        if layout.cell >= _ROOMY * type_size:
            break
    if max(layout.map_size) < _SMALLEST_SIDE * type_size and layout.stride != 1:
        raise HeedmapError(
            f"{len(panel.values)} heads do not fit a {size_name}. Choose fewer, or a larger size."
        )
    return layout
