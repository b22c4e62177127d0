"""A Trace from attention weights that were computed elsewhere. This does not import torch."""

from typing import Any

import numpy as np

from model.recording import findings
from model.recording.labels import as_labels, as_tokens, running_text
from model.support.errors import HeedmapError
from model.support.wording import counted
from model.trace.records import Array, Attention, Trace
from model.trace.request import Kind, Request
from model.trace.tokens import Token

MAX_POSITIONS = 2048
_PRECISION = 2.0**-7  # they may have been computed in bfloat16, whatever they are now
_SHAPES = "Give [layer, head, query, key], or the tuple that output_attentions=True returns."


def read_only(values: Array) -> Array:
    copy = np.array(values, dtype=bool if values.dtype == bool else np.float32, order="C")
    copy.flags.writeable = False
    return copy


def check_positions(count: int) -> None:
    if count > MAX_POSITIONS:
        raise HeedmapError(
            f"This attention has {count:,} positions, and the limit is {MAX_POSITIONS:,}. "
            "Use a shorter input."
        )


def _numbers(values: Any) -> Array:
    if hasattr(values, "detach"):  # a tensor, on any device and of any precision
        values = values.detach().cpu().float().numpy()
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [_numbers(each) for each in values]
    return np.asarray(values, np.float32)


def _layers(weights: Any) -> dict[int, Array]:
    """Each layer's [head, query, key], by its number. Layers may differ in their heads."""
    weights = getattr(weights, "attentions", weights)  # a transformers model's whole output
    if weights is None or (isinstance(weights, list | tuple) and all(w is None for w in weights)):
        raise HeedmapError(
            "There are no weights. With transformers, load the model with "
            "attn_implementation='eager' and call it with output_attentions=True."
        )
    try:
        parts = weights if isinstance(weights, list | tuple) else _numbers(weights)
        layers = {n: _numbers(part) for n, part in enumerate(parts) if part is not None}
        if all(layer.ndim in (1, 2) for layer in layers.values()):  # one head, or one layer
            layers = {0: np.array(list(layers.values()), ndmin=3)}
    except (TypeError, ValueError, RuntimeError):
        raise HeedmapError(f"The weights are not an array of numbers. {_SHAPES}") from None
    for number, layer in layers.items():
        if layer.ndim not in (3, 4) or not layer.size:
            raise HeedmapError(f"Layer {number} has the shape {list(layer.shape)}. {_SHAPES}")
        if layer.ndim == 4 and len(layer) > 1:
            raise HeedmapError(
                f"The weights hold a batch of {len(layer)}. Pick one item, as in "
                "[layer[0] for layer in weights]."
            )
        if (layer < 0).any():
            raise HeedmapError(
                f"Layer {number} has negative numbers, so these are not weights. "
                "If they are scores, take their softmax over the keys first."
            )
    if len(shapes := {layer.shape[-2:] for layer in layers.values()}) > 1:
        raise HeedmapError(
            f"The layers differ in their queries and keys: {findings.listed(map(str, shapes))}. "
            "Give one kind of attention at a time."
        )
    return {number: layer.reshape(layer.shape[-3:]) for number, layer in layers.items()}


def _tokens(given: Any, count: int, argument: str, axis: tuple[str, str]) -> tuple[Token, ...]:
    labels = as_labels(given, count, argument)
    if len(labels) != count:
        raise HeedmapError(
            f"`{argument}` has {counted(len(labels), 'label')}, and the weights have "
            f"{counted(count, *axis)}. Give one for each, special tokens and padding included."
        )
    return as_tokens(labels)


def trace_from_weights(weights: Any, tokens: Any, key_tokens: Any) -> Trace:
    layers = _layers(weights)
    _, rows, columns = next(iter(layers.values())).shape
    check_positions(max(rows, columns))
    if key_tokens is None and tokens is not None and rows != columns:
        raise HeedmapError(
            f"The weights have {counted(rows, 'query', 'queries')} and {counted(columns, 'key')}. "
            "Name the queries with `tokens`, and the keys with `key_tokens`."
        )
    queries = _tokens(tokens, rows, "tokens", ("query", "queries"))
    shared = key_tokens is None and rows == columns
    keys = queries if shared else _tokens(key_tokens, columns, "key_tokens", ("key", "keys"))
    kind: Kind = "encoder" if queries == keys else "cross"
    mask = np.ones((rows, columns), bool)
    looked = np.any([(layer > 0).any(axis=0) for layer in layers.values()], axis=0)
    # An encoder whose only other keys are padding also has nothing above the diagonal.
    if kind == "encoder" and looked[:, 1:].any() and not np.triu(looked, 1).any():
        kind, mask = "decoder", np.tril(mask)
    mask = read_only(mask)

    found = []
    for number, layer in layers.items():
        advice = "A row that is masked whole with -inf is the usual cause."
        found.append((f"layer {number}", findings.not_a_number(layer, advice)))
        found.append((f"layer {number}", findings.row_sums(layer, mask, _PRECISION)))
    attentions = tuple(
        Attention(kind, number, None, None, None, None, mask, read_only(layer), None, queries, keys)
        for number, layer in layers.items()
    )
    return Trace(
        model="Your weights",
        request=Request(running_text(keys)),
        output=running_text(queries) if kind == "cross" else "",
        encoder=None,
        decoder=None,
        attentions=attentions,
        notes=tuple(map(str, findings.as_notes(found))),
        hidden={"qkv": "Only the weights were given, so there is no Q, K or V to show."},
    )
