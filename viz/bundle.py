"""A Trace as the browser views receive it.

Weights are not sent. They grow with the square of the length, so the browser repeats
softmax(q · k × scale) from each head's own Q and K, which gives them to about 1e-6.
"""

from collections.abc import Iterable

import numpy as np

from model.analysis.heads import PATTERNS, all_scores, opening_head
from model.support.errors import HeedmapError
from model.trace.records import Array, Attention, Input, Residual, Trace
from viz.wire import pack

FIRST_VIEW_BYTES = 2_000_000  # past this, each head is fetched when it is opened
FULL_PRECISION_BYTES = 24_000_000  # past this, a file with everything in it uses float16
THUMBNAIL_EXACT, THUMBNAIL_POOLED = 48, 32


def thumbnails(weights: Array) -> Array:
    """[head, query, key] as bytes. Long axes keep each block's largest weight."""
    for axis in (1, 2):
        if (length := weights.shape[axis]) > THUMBNAIL_EXACT:
            starts = np.arange(THUMBNAIL_POOLED) * length // THUMBNAIL_POOLED
            blocks = np.split(weights, starts[1:], axis)
            weights = np.stack([block.max(axis) for block in blocks], axis)
    # The square root spends more of the 256 levels on small weights.
    levels: Array = np.rint(np.sqrt(weights) * 255).astype(np.uint8)
    return levels


def _first_with_same(layers: tuple[Attention, ...], name: str) -> list[int | None]:
    """For each layer, the earliest of the run of layers that share its mask or its bias."""
    owners: list[int | None] = []
    for index, layer in enumerate(layers):
        values = getattr(layer, name)
        same = index and np.array_equal(values, getattr(layers[index - 1], name))
        owners.append(None if values is None else owners[-1] if same else index)
    return owners


def _head_arrays(trace: Trace) -> dict[str, Array]:
    arrays = {}
    for kind in trace.kinds:
        layers = trace.layers(kind)
        masks, biases = _first_with_same(layers, "mask"), _first_with_same(layers, "bias")
        for index, layer in enumerate(layers):
            if masks[index] == index:
                arrays[f"{kind}/{index}/mask"] = layer.mask
            bias = layer.bias if biases[index] == index else None
            parts = {"q": layer.q, "k": layer.k, "v": layer.v, "bias": bias}
            for name, values in (parts | {"norms": layer.value_norms}).items():
                for head, one in enumerate(() if values is None else values):
                    arrays[f"{kind}/{index}/{head}/{name}"] = one
    return arrays


def _input_arrays(trace: Trace) -> dict[str, Array]:
    return {
        f"{stack}/{name}": values
        for stack, read in (("encoder", trace.encoder), ("decoder", trace.decoder))
        for name in ("embeddings", "positions", "segments", "sum")
        if (values := getattr(read, name, None)) is not None
    }


def _lesson_arrays(trace: Trace) -> dict[str, Array]:
    """The encoder's insides and the decoder's last step, which only the lesson draws."""
    if not trace.feed_forwards or trace.logits is None:
        return {}
    arrays = {"logits": trace.logits, "decoder/output": trace.feed_forwards[-1].add_and_norm.output}
    for attention in trace.layers("encoder"):
        feed_forward = trace.feed_forward("encoder", attention.layer)
        prefix = f"encoder/{attention.layer}"
        arrays[f"{prefix}/feed_forward/hidden"] = feed_forward.hidden
        steps: dict[str, Residual | None] = {
            "attention": attention.add_and_norm,
            "feed_forward": feed_forward.add_and_norm,
        }
        for sublayer, step in steps.items():
            arrays |= {f"{prefix}/{sublayer}/{name}": v for name, v in vars(step).items()}
    return arrays


def _describe_kind(trace: Trace, kind: str) -> dict[str, object]:
    layers = trace.layers(kind)
    first = layers[0]
    by_prediction = kind != "encoder" and "cross" in trace.kinds and bool(trace.predicted)
    by_layer = [all_scores(layer, trace) for layer in layers]
    scores = {name: [each[name] for each in by_layer] for name in PATTERNS}
    return {
        "layers": len(layers),
        "heads": len(first.q),
        "kvHeads": first.kv_heads,
        "width": first.q.shape[-1],
        "queries": first.queries,
        "keys": first.keys,
        "reads": trace.decoder.tokens if by_prediction and trace.decoder else None,
        "scales": [layer.scale for layer in layers],
        "masks": _first_with_same(layers, "mask"),
        "biases": _first_with_same(layers, "bias"),
        "hasNorms": all(layer.output_gram is not None for layer in layers),
        "scores": {
            name: np.array(found, float).round(4).tolist()
            for name, found in scores.items()
            if all(score is not None for score in found)
        },
    }


def _describe_input(read: Input | None) -> dict[str, object] | None:
    if read is None:
        return None
    return {"tokens": read.tokens, "scheme": read.scheme, "segments": read.segments is not None}


def _pack_trace(trace: Trace, arrays: dict[str, Array], rounded: bool = False) -> bytes:
    header = {
        "model": trace.model,
        "request": trace.request,
        "output": trace.output,
        "notes": trace.notes,
        "truncated": trace.truncated,
        "rounded": rounded,
        "encoder": _describe_input(trace.encoder),
        "decoder": _describe_input(trace.decoder),
        "kinds": {kind: _describe_kind(trace, kind) for kind in trace.kinds},
        "predicted": trace.predicted,
        "steps": trace.steps,
        "beams": trace.beams,
        "opening": opening_head(trace),
        "patterns": {name: (each.badge, each.definition) for name, each in PATTERNS.items()},
    }
    small = {
        f"{kind}/thumbnails": np.stack([thumbnails(layer.weights) for layer in trace.layers(kind)])
        for kind in trace.kinds
    }
    return pack(header, small | arrays)


def _size(arrays: dict[str, Array]) -> int:
    return sum(array.nbytes for array in arrays.values())


def first_view(trace: Trace) -> bytes:
    """Every head if that is small, else only the thumbnails. The rest comes by `more_arrays`."""
    # Q, K and V alone rule out long input, before the rest is computed.
    floats = sum(each.q.size + each.k.size + each.v.size for each in trace.attentions)
    arrays = _head_arrays(trace) | _input_arrays(trace) if 4 * floats < FIRST_VIEW_BYTES else {}
    return _pack_trace(trace, arrays if _size(arrays) < FIRST_VIEW_BYTES else {})


def whole(trace: Trace, for_lesson: bool = False) -> bytes:
    """Everything the views may want, for a page that has no server."""
    arrays = _head_arrays(trace) | _input_arrays(trace)
    arrays |= _lesson_arrays(trace) if for_lesson else {}
    rounded = _size(arrays) > FULL_PRECISION_BYTES
    if rounded:
        arrays = {
            n: a.astype(np.float16) if a.dtype == np.float32 else a for n, a in arrays.items()
        }
    return _pack_trace(trace, arrays, rounded)


def more_arrays(trace: Trace, names: Iterable[str]) -> bytes:
    others = _input_arrays(trace) | _lesson_arrays(trace)
    return pack(
        {}, {name: others[name] if name in others else _find(trace, name) for name in names}
    )


def _find(trace: Trace, name: str) -> Array:
    try:
        match name.split("/"):
            case [kind, layer, "mask"]:
                return trace.attention(kind, int(layer)).mask
            case [kind, layer, head, "q" | "k" | "v" | "bias" | "norms" as part]:
                attention = trace.attention(kind, int(layer))
                values: Array = getattr(attention, part.replace("norms", "value_norms"))[int(head)]
                return values
    except (ValueError, IndexError, TypeError):
        pass
    raise HeedmapError("The page asked for something this trace does not hold. Reload it.")
