"""One head as a plain Plotly figure, for a user's own page or paper."""

import html

import numpy as np
import plotly.graph_objects as go

from model.trace.records import Attention, head_weights

KIND_NAMES = {
    "encoder": "Encoder self-attention",
    "decoder": "Decoder self-attention",
    "cross": "Cross-attention",
}
MOST_TOKENS_WITH_NUMBERS = 16
MOST_TICKS = 64


def _axis(title: str, labels: list[str]) -> dict[str, object]:
    # Integer positions, because Plotly merges repeated labels and reads digits as a scale.
    stride = -(-len(labels) // MOST_TICKS)
    ticks = list(range(0, len(labels), stride))
    return {"title": title, "tickvals": ticks, "ticktext": labels[::stride], "automargin": True}


def attention_figure(attention: Attention, head: int | None) -> go.Figure:
    weights = head_weights(attention, head)
    which = "mean of all heads" if head is None else f"head {head}"
    queries = [html.escape(label, quote=False) for label in attention.query_tokens]
    keys = [html.escape(label, quote=False) for label in attention.key_tokens]
    fits = max(weights.shape) <= MOST_TOKENS_WITH_NUMBERS
    heatmap = go.Heatmap(
        z=weights,
        zmin=0,
        zmax=1,
        colorscale="YlGnBu",
        colorbar={"title": "weight"},
        customdata=np.array([[f"{query} → {key}" for key in keys] for query in queries]),
        hovertemplate="%{customdata}: %{z:.4f}<extra></extra>",
        text=np.where(attention.mask, np.char.mod("%.2f", weights), "×") if fits else None,
        texttemplate="%{text}" if fits else None,
    )
    layout = {
        "title": f"{KIND_NAMES[attention.kind]}, layer {attention.layer}, {which}",
        "xaxis": _axis("Key", keys),
        "yaxis": _axis("Query", queries) | {"autorange": "reversed"},
        "template": "plotly_white",
    }
    return go.Figure(heatmap, layout)
