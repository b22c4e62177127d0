"""Reading attention that is written out as a product, a softmax and another product.

A softmax counts as attention when its weights go on to mix activations, and when its axis runs
over tokens. In a classifier or a mixture of experts it runs over the outputs of a learned matrix.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from model.recording.ancestry import Operand
from model.recording.attention_call import (
    AttentionCall,
    arrange,
    check_size,
    earlier_scaling,
    precision_of,
    row_identities,
)
from model.recording.provenance import (
    Addressing,
    Join,
    Pointwise,
    Projection,
    Provenance,
    Softmax,
    Stage,
    at_origin,
    factors,
    numbers,
    numbers_at,
    since_origin,
    walk,
    whole_storage,
)
from model.trace.records import Array


class Product(Provenance):
    """[matrix, row, inner] times [matrix, inner, column], where neither is a parameter."""

    def __init__(self, written: Tensor, left: Operand, right: Operand, factor: float) -> None:
        super().__init__(written, could_be_scores=True)
        self.stage, self.factor, self.shifted = Stage.SCORES, factor, False
        self.sides = (left, right.viewed(right.tensor.mT))  # both [matrix, token, inner]
        self.depth = 1 + max(left.provenance.depth, right.provenance.depth)
        fixed = (left.ancestry.fixed, right.ancestry.fixed)
        self.learned_axis = 1 + fixed.index(True) if sum(fixed) == 1 else None


@dataclass(frozen=True)
class _Grid:
    """The addresses of [matrix, query, key] numbers, by their first column and first row."""

    rows: Array  # [matrix, query]
    columns: Array  # [key]

    def back_to(self, start: Provenance, link: Provenance) -> "_Grid":
        both = np.concatenate([self.rows.ravel(), self.columns])
        found = next(addresses for each, addresses in walk(start, both) if each is link)
        return _Grid(found[: self.rows.size].reshape(self.rows.shape), found[self.rows.size :])

    def read(self, storage: Tensor) -> Array:
        return numbers_at(storage, self.rows[..., None] + (self.columns - self.columns[0]))

    def read_before(self, start: Provenance, step: Pointwise) -> Array:
        assert step.before is not None
        return self.back_to(start, step.parent).read(step.before)


def softmax_of(provenance: Provenance) -> Softmax:
    return next(step for step in since_origin(provenance) if isinstance(step, Softmax))


def _since_weights(provenance: Provenance) -> Iterator[Pointwise]:
    return itertools.takewhile(lambda step: not isinstance(step, Softmax), since_origin(provenance))


def _moving_axes(layout: Addressing, addresses: Array) -> list[int]:
    coordinates = layout.coordinates(addresses)
    return np.flatnonzero((coordinates != coordinates[0]).any(axis=0)).tolist()


def _runs_over_tokens(softmax: Softmax, axis: int) -> bool:
    origin = softmax.origin
    if not isinstance(origin, Product | Projection) or origin.learned_axis is None:
        return True
    layout = softmax.layout
    two = layout.start + layout.strides[axis] * np.arange(min(2, layout.shape[axis]))
    moved = np.ptp(at_origin(softmax, two), axis=0)
    return bool(moved.any() and not moved[origin.learned_axis])


def _query_order(softmax: Softmax, addresses: Array, key_axis: int) -> Array:
    """[group, query] over one matrix's rows. An einsum stacks the heads that share their keys."""
    shape, count = softmax.layout.shape, len(addresses)
    axes = _moving_axes(softmax.layout, addresses)
    if len(shape) > 3 and key_axis == len(shape) - 1 and shape[-2] == 1:
        return np.arange(count)[:, None]
    if len(axes) < 2:
        return np.arange(count)[None]
    axis = max(axes, key=lambda axis: (shape[axis] == shape[key_axis], axis))
    positions = softmax.layout.coordinates(addresses)[:, axis]
    return np.argsort(positions, kind="stable").reshape(shape[axis], -1).T


def _dot_product(call: AttentionCall, softmax: Softmax, grid: _Grid) -> Array | None:
    """Fill in Q, K and the scale, and return the queries' identities. `grid` is in the softmax."""
    product = softmax.origin
    if isinstance(product, Join) and isinstance(scores := product.parts[0][0].origin, Product):
        call.query_origin = scores.sides[0].ancestry  # as with a sink: the mask is no sequence
    if not isinstance(product, Product):
        return None
    rows, columns = at_origin(softmax, grid.rows), at_origin(softmax, grid.columns)
    key_side = 0 if np.ptp(columns[:, 1]) or np.ptp(rows[0, :, 2]) else 1
    keys, queries = product.sides[key_side], product.sides[1 - key_side]
    made_by = [step.effect for step in since_origin(keys.provenance) if step.effect != "copy"]
    if np.ptp(columns[:, 0]) or (queries.ancestry.fixed and made_by[:1] == ["tanh"]):
        return None  # additive attention ends in a product too, but not of a query and a key
    chosen = (rows[..., 0], rows[..., 2 - key_side])
    key_rows = rows[:, :1, 1 + key_side] + columns[:, 1 + key_side] - columns[0, 1 + key_side]
    scale = product.factor * factors(softmax, grid.columns[0])[1]
    of_q, of_k = earlier_scaling(queries, keys, scale, keys.tensor.shape[-1])
    call.q = numbers(queries.tensor)[chosen] / np.float32(of_q)
    call.k = numbers(keys.tensor)[rows[:, :1, 0], key_rows] / np.float32(of_k)
    call.scale = scale * of_q * of_k
    call.query_origin, call.key_origin = queries.ancestry, keys.ancestry
    call.precision = max(call.precision, precision_of(queries.tensor))
    effects = {step.effect for step in since_origin(softmax.parent)}
    call.linear = effects <= {"copy", "scale", "shift", "mask"}
    call.shifted = product.shifted or "shift" in effects
    return row_identities(queries)[chosen]


def _compares_a_sequence_with_itself(product: Provenance) -> bool:
    """Whether the sides are two projections of the same tokens, unlike in a contrastive loss."""
    assert isinstance(product, Product)
    left, right = product.sides
    projected = left.tensor.data_ptr() != right.tensor.data_ptr()
    return projected and np.array_equal(row_identities(left), row_identities(right))


def read_mixing(weights: Operand, values: Operand | None) -> AttentionCall | None:
    """`weights` is [..., query, key] and `values` [..., key, width]. None if it is no attention."""
    provenance, softmax = weights.provenance, softmax_of(weights.provenance)
    *_, count, keys = weights.tensor.shape
    first_row = weights.tensor[(0,) * (weights.tensor.ndim - 1)]
    rows = Addressing.of(weights.tensor[..., 0]).addresses().reshape(-1, count)
    grid = _Grid(rows, Addressing.of(first_row).addresses())
    inside = grid.back_to(provenance, softmax)
    normaliser, shape = softmax.normaliser, softmax.layout.shape
    after = list(_since_weights(provenance))

    axes = _moving_axes(softmax.layout, inside.columns)
    key_axis = axes[0] if axes else -1 if normaliser.axis is None else normaliser.axis
    if (keys == 1 < shape[key_axis]) or len(axes) > 1:
        return None
    if normaliser.axis is None and softmax.parent.stage != Stage.SCORES:
        return None  # just an exp
    if (part := int(inside.rows.min())) in softmax.used or not _runs_over_tokens(softmax, key_axis):
        return None
    softmax.used.add(part)

    order = _query_order(softmax, inside.rows[0], key_axis)
    groups, queries = order.shape
    check_size(len(rows) * groups, queries, keys)
    grid, inside = (replace(g, rows=g.rows[:, order].reshape(-1, queries)) for g in (grid, inside))
    drops = [step for step in after if step.effect == "drop"]
    assert softmax.before is not None
    call = AttentionCall(
        weights=grid.read_before(provenance, drops[-1])
        if drops
        else grid.read(whole_storage(weights.tensor)),
        scores=grid.read_before(provenance, softmax),
        precision=precision_of(weights.tensor, softmax.before),
        query_origin=weights.ancestry,
        key_origin=(values or weights).ancestry,
        met_triangle=softmax.origin.met_triangle,
        weak_fill=softmax.origin.weak_fill,
    )
    if normaliser.by_hand and not any(step.effect == "divide" for step in after):
        call.normaliser = normaliser
    before = {step.effect for step in _since_weights(softmax.parent)}
    call.twice = softmax.parent.stage == Stage.WEIGHTS and before <= {"copy", "drop"}
    query_rows = _dot_product(call, softmax, inside)
    if values is None:
        if query_rows is None or not _compares_a_sequence_with_itself(softmax.origin):
            return None
        assert isinstance(softmax.origin, Product)
        return arrange(call, query_rows, query_rows, 1, softmax.origin.sides[0])
    call.v = numbers(values.tensor).reshape(len(rows), keys, -1).repeat(groups, axis=0)
    batch = shape[0] if len(shape) > 3 and len(call.v) % shape[0] == 0 else 1
    value_rows = row_identities(values, queries).repeat(groups, axis=0)
    return arrange(call, query_rows, value_rows, batch, values)


def read_weighting(
    weights: Operand, values: Operand, shape: tuple[int, ...]
) -> AttentionCall | None:
    """The same for `(weights[..., None] * values).sum(...)`, at the multiplication."""
    softmax = softmax_of(weights.provenance)
    w, v = weights.tensor.expand(shape), values.tensor.expand(shape)
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    features = [axis for axis in axes if v.stride(axis) and not w.stride(axis)]
    if len(features) != 1 or (over := softmax.normaliser.axis) is None:
        return None
    layout = Addressing.of(w)
    ends = _Grid(np.array([[layout.start]]), layout.start + np.array(layout.strides)[axes])
    ends = ends.back_to(weights.provenance, softmax)
    moved = softmax.layout.coordinates(ends.columns) != softmax.layout.coordinates(ends.rows[0])
    key = [axis for axis, along in zip(axes, moved[:, over], strict=True) if along][:1]
    if key and not v.stride(key[0]):
        return None
    query = [axis for axis in axes if w.stride(axis) and not v.stride(axis)][-1:]
    rest = [axis for axis in range(len(shape)) if axis not in (*query, *key, *features)]

    def arranged(tensor: Tensor) -> Tensor:  # [..., query, key, feature]
        tensor = tensor.permute(*rest, *query, *key, *features)
        tensor = tensor if key else tensor.unsqueeze(-2)
        return tensor if query else tensor.unsqueeze(-3)

    return read_mixing(
        weights.viewed(arranged(w)[..., 0]), values.viewed(arranged(v)[..., 0, :, :])
    )
