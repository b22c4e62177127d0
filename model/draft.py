"""A quick guess at the greedy output, for the real model to check in one parallel pass.

For a single token, torch spends more time starting each operation than doing it. So the guess
is made in NumPy, from the same weights, and records nothing. No number on screen comes from
here, and a wrong guess costs only time. To learn how the model works, read transformer.py.
"""

import math
from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
from torch import Tensor

from model.trace.records import Array
from model.trace.search import Plan
from model.transformer import (
    AddAndNorm,
    DecoderLayer,
    FeedForward,
    MultiHeadAttention,
    Transformer,
    sinusoids,
)

Sublayer = Callable[[Array, int], Array]  # (x [d_model], its position) -> update [d_model]

# Products use vecdot and not @, which would wake BLAS's threads for every small matrix.


def _attention(module: MultiHeadAttention, memory: Tensor | None, length: int) -> Sublayer:
    w_q, w_k, w_v, w_o = (
        w.weight.numpy() for w in (module.w_q, module.w_k, module.w_v, module.w_o)
    )
    heads, scale = module.heads, module.scale
    if memory is None:
        k, v = np.empty((2, heads, length, len(w_q) // heads), np.float32)  # filled as we go
    else:
        k, v = (part[0].numpy() for part in module.keys_and_values(memory, memory, None))

    def run(x: Array, position: int) -> Array:
        keys = k.shape[1]
        if memory is None:
            keys = position + 1
            k[:, position] = np.vecdot(w_k, x).reshape(heads, -1)
            v[:, position] = np.vecdot(w_v, x).reshape(heads, -1)
        q = np.vecdot(w_q, x).reshape(heads, 1, -1) * scale
        scores = q @ k[:, :keys].mT  # [head, 1, key]
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        z = weights @ v[:, :keys] / weights.sum(axis=-1, keepdims=True)
        return np.asarray(np.vecdot(w_o, z.ravel()))

    return run


def _feed_forward(module: FeedForward) -> Sublayer:
    w_1, b_1, w_2, b_2 = (p.numpy() for w in (module.w_1, module.w_2) for p in (w.weight, w.bias))
    return lambda x, _: np.vecdot(w_2, np.maximum(np.vecdot(w_1, x) + b_1, 0)) + b_2


def _add_and_norm(module: AddAndNorm, sublayer: Sublayer) -> Sublayer:
    gain, bias, eps = module.norm.weight.numpy(), module.norm.bias.numpy(), module.norm.eps

    def run(x: Array, position: int) -> Array:
        x = x + sublayer(x, position)
        x -= x.sum() / len(x)
        return np.asarray(x * (gain / math.sqrt(x.dot(x) / len(x) + eps)) + bias)

    return run


def _sublayers(layer: DecoderLayer, memory: Tensor, length: int) -> list[Sublayer]:
    return [
        _add_and_norm(layer.after_self_attention, _attention(layer.self_attention, None, length)),
        _add_and_norm(
            layer.after_cross_attention, _attention(layer.cross_attention, memory, length)
        ),
        _add_and_norm(layer.after_feed_forward, _feed_forward(layer.feed_forward)),
    ]


@np.errstate(all="ignore")
def draft(network: Transformer, memory: Tensor, plan: Plan) -> list[int]:
    """Decode greedily from the encoder's `memory` [1, token, d_model], with no switch set."""
    size, table = network.size, network.embedding.numpy()
    length = len(plan.opening) + plan.limit
    layers = cast(Iterable[DecoderLayer], network.decoder)
    sublayers = [sublayer for layer in layers for sublayer in _sublayers(layer, memory, length)]
    positions = sinusoids(0, length, size.d_model).numpy() * size.positions
    ids, position = [*plan.opening, *plan.forced], 0
    while not plan.is_over(ids[len(plan.opening) :]):
        x = table[ids[position]] * math.sqrt(size.d_model) + positions[position]
        for sublayer in sublayers:
            x = sublayer(x, position)
        position += 1
        if position == len(ids):
            ids.append(int(np.vecdot(table, x).argmax()))
    return ids[len(plan.opening) :]
