"""A Trace as the browser views receive it.

Weights grow with the square of the length, so the browser repeats softmax(q · k × scale) from each
head's own Q and K, which gives them to about 1e-6. They are sent only where Q and K are not known.
"""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from model.analysis.heads import PATTERNS, HeadScore, all_scores, opening_head, sink_keys
from model.support.errors import HeedmapError
from model.trace.records import (
    Answer,
    Array,
    Attention,
    Branch,
    Input,
    Panel,
    Residual,
    Scheme,
    Step,
    Trace,
)
from model.trace.request import Kind, Request
from model.trace.tokens import Token
from viz.wire import Packed, pack

FIRST_VIEW_BYTES = 2_000_000  # past this, each head is fetched when it is opened
FULL_PRECISION_BYTES = 24_000_000  # past this, a file with everything in it uses float16
THUMBNAIL_EXACT, THUMBNAIL_POOLED = 48, 32
THUMBNAIL_NAN = 255  # the levels below it are weights


class LayerTokens(Struct):
    queries: tuple[Token, ...]
    keys: tuple[Token, ...]


class LayerInfo(Struct, rename="camel"):
    heads: int
    kv_heads: int
    scale: float | None  # None when only the weights are known
    soft_cap: float | None
    sinks: list[float] | None  # [head]: a learned score that joins the softmax
    sink_keys: list[int]  # the keys that the pattern "sink" counts
    module: str
    tokens: LayerTokens | None  # None when they are those of the kind's first layer
    mask: int | None  # the layer that this one's mask is sent with
    bias: int | None  # and its bias


class KindInfo(Struct, rename="camel"):
    layers: int
    numbers: list[int]  # the model's own layer numbers, which may have gaps
    heads: int  # the most that any layer has
    width: int
    queries: tuple[Token, ...]
    keys: tuple[Token, ...]
    reads: tuple[Token, ...] | None  # what each row reads, when rows are named by what they predict
    has_norms: bool
    by_layer: dict[int, LayerInfo]
    scores: dict[str, dict[int, list[float]]]  # [pattern][layer][head]


class InputInfo(Struct):
    tokens: tuple[Token, ...]
    scheme: Scheme
    segments: bool


class TraceHeader(Struct, rename="camel"):
    model: str
    request: Request
    output: str
    notes: tuple[str, ...]
    answers: tuple[Answer, ...]
    hidden: dict[Panel, str]
    truncated: bool
    encoder: InputInfo | None
    decoder: InputInfo | None
    kinds: dict[Kind, KindInfo]
    predicted: tuple[Token, ...]
    steps: tuple[Step, ...]
    beams: tuple[tuple[Branch, ...], ...]
    opening: HeadScore
    patterns: dict[str, tuple[str, str]]  # each one's badge and definition
    rounded: bool  # the arrays are float16
    only_means: bool  # no single head was sent


def thumbnails(weights: Array) -> Array:
    """[head, query, key] as bytes. Long axes keep each block's largest weight."""
    for axis in (1, 2):
        if (length := weights.shape[axis]) > THUMBNAIL_EXACT:
            starts = np.arange(THUMBNAIL_POOLED) * length // THUMBNAIL_POOLED
            blocks = np.split(weights, starts[1:], axis)
            weights = np.stack([block.max(axis) for block in blocks], axis)
    # The square root gives small weights finer levels.
    levels = np.rint(np.sqrt(weights.clip(0, 1)) * (THUMBNAIL_NAN - 1))
    return np.where(np.isfinite(weights), levels, THUMBNAIL_NAN).astype(np.uint8)


def _first_with_same(layers: tuple[Attention, ...], name: str) -> list[int | None]:
    """For each layer, the first of the consecutive layers that have the same mask, or bias."""
    owners: list[int | None] = []
    for index, layer in enumerate(layers):
        values = getattr(layer, name)
        same = index and np.array_equal(values, getattr(layers[index - 1], name))
        owners.append(None if values is None else owners[-1] if same else layer.layer)
    return owners


def _has_vectors(trace: Trace, layer: Attention) -> bool:
    return layer.q is not None and "qkv" not in trace.hidden


def _has_norms(trace: Trace, layer: Attention) -> bool:
    return layer.v is not None and layer.output_gram is not None and "value" not in trace.hidden


def _sources(trace: Trace, layer: Attention) -> dict[str, Array]:
    """What the browser gets a layer's weights from. Each array is [head, ...]."""
    names = ("q", "k", "v") if _has_vectors(trace, layer) else ("weights",)
    return {name: getattr(layer, name) for name in names}


def _head_arrays(trace: Trace) -> dict[str, Array]:
    arrays = {}
    for kind in trace.kinds:
        layers = trace.layers(kind)
        masks, biases = _first_with_same(layers, "mask"), _first_with_same(layers, "bias")
        for layer, mask, bias in zip(layers, masks, biases, strict=True):
            if mask == layer.layer:
                arrays[f"{kind}/{mask}/mask"] = layer.mask
            parts = _sources(trace, layer) | {
                "bias": layer.bias if bias == layer.layer else None,
                "norms": layer.value_norms if _has_norms(trace, layer) else None,
            }
            for name, values in parts.items():
                for head, one in enumerate(() if values is None else values):
                    arrays[f"{kind}/{layer.layer}/{head}/{name}"] = one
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
    if not trace.feed_forwards:
        return {}
    arrays = {"decoder/output": trace.feed_forwards[-1].add_and_norm.output}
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


def _describe_layer(
    trace: Trace, layer: Attention, first: Attention, mask: int | None, bias: int | None
) -> LayerInfo:
    same_tokens = (layer.queries, layer.keys) == (first.queries, first.keys)
    return LayerInfo(
        heads=len(layer.weights),
        kv_heads=layer.kv_heads or len(layer.weights),
        scale=layer.scale if _has_vectors(trace, layer) else None,
        soft_cap=layer.soft_cap,
        sinks=None if layer.sinks is None else layer.sinks.tolist(),
        sink_keys=sink_keys(layer),
        module=layer.module,
        tokens=None if same_tokens else LayerTokens(layer.queries, layer.keys),
        mask=mask,
        bias=bias,
    )


def _tokens_read(trace: Trace) -> tuple[Token, ...] | None:
    """What a translator's decoder read, if its rows are named by what it predicted."""
    if trace.predicted and trace.decoder:
        return trace.decoder.tokens
    return next((each.keys for each in trace.layers("decoder") if each.keys != each.queries), None)


def _describe_kind(trace: Trace, kind: Kind) -> KindInfo:
    layers = trace.layers(kind)
    first = layers[0]
    masks, biases = _first_with_same(layers, "mask"), _first_with_same(layers, "bias")
    scores: dict[str, dict[int, list[float]]] = {}
    for layer in layers:
        for name, found in all_scores(layer, trace).items():
            if found is not None:
                scores.setdefault(name, {})[layer.layer] = found.astype(float).round(4).tolist()
    return KindInfo(
        layers=len(layers),
        numbers=[layer.layer for layer in layers],
        heads=max(len(layer.weights) for layer in layers),
        width=0 if first.q is None else first.q.shape[-1],
        queries=first.queries,
        keys=first.keys,
        reads=_tokens_read(trace) if kind != "encoder" and "cross" in trace.kinds else None,
        has_norms=all(_has_norms(trace, layer) for layer in layers),
        by_layer={
            layer.layer: _describe_layer(trace, layer, first, mask, bias)
            for layer, mask, bias in zip(layers, masks, biases, strict=True)
        },
        scores={name: found for name, found in scores.items() if len(found) == len(layers)},
    )


def _describe_input(read: Input | None) -> InputInfo | None:
    return InputInfo(read.tokens, read.scheme, read.segments is not None) if read else None


def _header(trace: Trace, rounded: bool = False, only_means: bool = False) -> TraceHeader:
    return TraceHeader(
        model=trace.model,
        request=trace.request,
        output=trace.output,
        notes=trace.notes,
        answers=trace.answers,
        hidden=trace.hidden,
        truncated=trace.truncated,
        encoder=_describe_input(trace.encoder),
        decoder=_describe_input(trace.decoder),
        kinds={kind: _describe_kind(trace, kind) for kind in trace.kinds},
        predicted=trace.predicted,
        steps=trace.steps,
        beams=trace.beams,
        opening=opening_head(trace),
        patterns={name: (each.badge, each.definition) for name, each in PATTERNS.items()},
        rounded=rounded,
        only_means=only_means,
    )


def _pack_trace(
    trace: Trace, arrays: dict[str, Array], rounded: bool = False
) -> Packed[TraceHeader]:
    small = {
        f"{layer.kind}/{layer.layer}/thumbnails": thumbnails(layer.weights)
        for layer in trace.attentions
    }
    return pack(_header(trace, rounded), small | arrays)


def _size(arrays: dict[str, Array]) -> int:
    return sum(array.nbytes for array in arrays.values())


def first_view(trace: Trace) -> Packed[TraceHeader]:
    """Every head if that is small, else only the thumbnails. The rest comes by `more_arrays`."""
    # If Q, K and V alone are too large, the other arrays need not be computed.
    least = sum(_size(_sources(trace, layer)) for layer in trace.attentions)
    arrays = _head_arrays(trace) | _input_arrays(trace) if least < FIRST_VIEW_BYTES else {}
    return _pack_trace(trace, arrays if _size(arrays) < FIRST_VIEW_BYTES else {})


def means(trace: Trace) -> Packed[TraceHeader]:
    """Enough for Flow alone: each layer's mean of heads, and the masks."""
    arrays = {}
    for kind in trace.kinds:
        layers = trace.layers(kind)
        for layer, mask in zip(layers, _first_with_same(layers, "mask"), strict=True):
            arrays[f"{kind}/{layer.layer}/mean/weights"] = layer.weights.mean(axis=0)
            arrays[f"{kind}/{mask}/mask"] = layer.mask
    return pack(_header(trace, only_means=True), arrays)


def _halved(array: Array) -> Array:
    """As float16, unless it holds a value that float16 cannot: a huge one, or NaN."""
    fits = array.dtype == np.float32 and np.abs(array).max(initial=0) <= np.finfo(np.float16).max
    return array.astype(np.float16) if fits else array


def whole(trace: Trace, for_lesson: bool = False) -> Packed[TraceHeader]:
    """Everything the views may want, for a page that has no server."""
    arrays = _head_arrays(trace) | _input_arrays(trace)
    arrays |= _lesson_arrays(trace) if for_lesson else {}
    rounded = _size(arrays) > FULL_PRECISION_BYTES
    if rounded:
        arrays = {name: _halved(array) for name, array in arrays.items()}
    return _pack_trace(trace, arrays, rounded)


def more_arrays(trace: Trace, names: Iterable[str]) -> Packed[None]:
    others = _input_arrays(trace) | _lesson_arrays(trace)
    return pack(
        None, {name: others[name] if name in others else _find(trace, name) for name in names}
    )


def _find(trace: Trace, name: str) -> Array:
    try:
        match name.split("/"):
            case [kind, layer, "mask"]:
                return trace.attention(kind, int(layer)).mask
            case [kind, layer, head, "q" | "k" | "v" | "weights" | "bias" | "norms" as part]:
                attention = trace.attention(kind, int(layer))
                values: Array = getattr(attention, part.replace("norms", "value_norms"))[int(head)]
                return values
    except (ValueError, IndexError, TypeError):
        pass
    raise HeedmapError("The page asked for something this trace does not hold. Reload it.")
