"""A figure as a plain Plotly figure, for a notebook or a user's own page."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from model.trace.records import Array
from viz.figures.layout import Layout, lay_out, stands_upright
from viz.figures.marks import BASELINE, Box, Label, headings, scale_box
from viz.figures.panel import COLOURS, FRAME, INK, MASKED, STOPS, HeadPanel
from viz.figures.text_metrics import FAMILY

_PIXELS = 96 / 72  # in a point
_MOST_HOVER_LABELS = 200_000


def _text(label: str) -> str:
    return html.escape(label, quote=False)


def _axis(labels: Sequence[str], stride: int, shown: bool, anchor: str) -> dict[str, Any]:
    # Integer positions, because Plotly merges repeated labels and reads digits as a scale.
    return {
        "tickvals": list(range(0, len(labels), stride)),
        "ticktext": labels[::stride],
        "showticklabels": shown,
        "ticklabelstandoff": 3,
        "anchor": anchor,
        **{"showgrid": False, "zeroline": False, "automargin": False, "ticks": ""},
        **{"showline": True, "mirror": True, "linecolor": FRAME, "linewidth": 0.5},
    }


def _axes(layout: Layout, index: int, name: str) -> dict[str, Any]:
    (left, top), (wide, high) = layout.corners[index], layout.map_size
    upright = layout.turned and sum(map(stands_upright, layout.columns)) > len(layout.columns) / 2
    columns = [
        "<br>".join(map(_text, label)) if upright and stands_upright(label) else _text(label)
        for label in layout.columns
    ]
    rows = list(map(_text, layout.rows))
    return {
        f"xaxis{name}": _axis(columns, layout.stride, layout.labels_columns(index), f"y{name}")
        | {
            "domain": [left / layout.width, (left + wide) / layout.width],
            "range": [-0.5, len(columns) - 0.5],
            "tickangle": -90 if layout.turned and not upright else 0,
        },
        f"yaxis{name}": _axis(rows, layout.stride, layout.labels_rows(index), f"x{name}")
        | {
            "domain": [1 - (top + high) / layout.height, 1 - top / layout.height],
            "range": [len(rows) - 0.5, -0.5],
        },
    }


def _mask(masked: Array, name: str) -> dict[str, Any]:
    """One shape over the masked cells, so that `z` can stay the weights themselves."""
    edges = np.argwhere(np.diff(masked, axis=1, prepend=False, append=False)) - 0.5
    runs = edges.reshape(-1, 4).tolist()
    path = "".join(f"M{a},{row}H{b}V{row + 1}H{a}Z" for row, a, _, b in runs)
    style = {"fillcolor": MASKED, "line": {"width": 0}, "opacity": 1}
    return {"type": "path", "path": path, "xref": f"x{name}", "yref": f"y{name}", **style}


def _annotation(label: Label, layout: Layout) -> dict[str, Any]:
    rise = BASELINE * label.size
    return {
        "text": _text(label.text),
        "x": (label.x - rise * label.turned) / layout.width,
        "y": 1 - (label.y - rise * (not label.turned)) / layout.height,
        "xanchor": {"start": "left", "middle": "center", "end": "right"}[label.anchor],
        "textangle": -90 * label.turned,
        **{"xref": "paper", "yref": "paper", "yanchor": "middle", "showarrow": False},
    }


def _swatch(box: Box, layout: Layout) -> dict[str, Any]:
    return {
        **{"x0": box.x / layout.width, "x1": (box.x + box.width) / layout.width},
        **{"y0": 1 - box.y / layout.height, "y1": 1 - (box.y + box.height) / layout.height},
        **{"xref": "paper", "yref": "paper", "fillcolor": box.colour, "line": {"width": 0}},
    }


def plotly_figure(panel: HeadPanel, size: str) -> go.Figure:
    layout = lay_out(panel, size)
    numbers, (bar, legend) = layout.number_size, scale_box(panel, layout)
    links = None
    if panel.values.size <= _MOST_HOVER_LABELS:
        links = [[_text(f"{row} → {column}") for column in panel.columns] for row in panel.rows]
    heatmaps = []
    axes: dict[str, Any] = {}
    shapes = [_swatch(mark, layout) for mark in legend if isinstance(mark, Box)]
    for index, (values, masked) in enumerate(zip(panel.values, panel.masked, strict=True)):
        name = str(index + 1) if index else ""
        heatmap = go.Heatmap(z=values, coloraxis="coloraxis", xaxis=f"x{name}", yaxis=f"y{name}")
        heatmap.customdata = np.array(links) if links else None
        heatmap.hovertemplate = "%{customdata}: " * bool(links) + "%{z:.4f}<extra></extra>"
        if numbers:
            heatmap.text = np.where(masked, "", np.char.mod("%.2f", values))
            heatmap.update(texttemplate="%{text}", textfont={"size": numbers * _PIXELS})
        heatmaps.append(heatmap)
        axes |= _axes(layout, index, name)
        shapes += [_mask(masked, name)] if masked.any() else []
    labels = [*headings(layout), *(mark for mark in legend if isinstance(mark, Label))]
    colour_bar = {
        **{"x": bar.x / layout.width, "xanchor": "left", "len": bar.width / layout.width},
        **{"y": 1 - bar.y / layout.height, "yanchor": "top", "thickness": bar.height * _PIXELS},
        **{"orientation": "h", "showticklabels": False, "xpad": 0, "ypad": 0, "outlinewidth": 0},
    }
    scale = list(zip(STOPS, COLOURS, strict=True))
    page = {
        "width": round(layout.width * _PIXELS),
        "height": round(layout.height * _PIXELS),
        "margin": {"l": 0, "r": 0, "t": 0, "b": 0, "autoexpand": False},
        "font": {"family": FAMILY, "size": layout.type_size * _PIXELS, "color": INK},
        "template": "none",
        "coloraxis": {"cmin": 0, "cmax": panel.top, "colorscale": scale, "colorbar": colour_bar},
        "annotations": [_annotation(label, layout) for label in labels],
        "shapes": shapes,
    }
    return go.Figure(heatmaps, page | axes)
