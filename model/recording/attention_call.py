"""One computation of attention, copied out of torch for the whole batch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from model.recording.ancestry import Ancestry, Operand
from model.recording.findings import is_usual_scale
from model.recording.provenance import (
    SERIAL_SHIFT,
    Addressing,
    Normaliser,
    factors,
    token_identities,
)
from model.recording.weights import check_positions
from model.support.errors import HeedmapError
from model.trace.records import Array

ARRAYS = ("weights", "scores", "q", "k", "v")
MAX_WEIGHTS = 2**26  # in one layer, over the whole batch
FAR_BELOW = -99.0  # added to a score, this already leaves a weight of 0 in float32
MASKED = -9e3  # code that avoids -inf adds -1e4 or less
_ROUNDED_LIKE = {"tf32": torch.float16, "bf16": torch.bfloat16}


@dataclass(eq=False)
class AttentionCall:
    """Each array is [item, head, ...]."""

    weights: Array  # [.., query, key], before any dropout
    scores: Array  # [.., query, key], as the softmax read them
    precision: float  # the epsilon of the least precise dtype that it used
    query_origin: Ancestry
    key_origin: Ancestry
    q: Array | None = None  # as they were before any scaling
    k: Array | None = None
    v: Array | None = None
    scale: float = 1.0
    linear: bool = True  # the scores were only scaled, added to and masked
    shifted: bool = True  # something was added to the scores
    met_triangle: bool = False  # a triangular mask was applied
    scrambled: bool = False  # heads were split without a transpose
    unused: bool = False  # something else took the weights' place beside the values
    twice: bool = False  # its softmax read the weights of another
    first_tokens: tuple[int, ...] = ()  # the identities of its first query and first value
    values_identity: int = 0  # equal in two calls that read the same values
    normaliser: Normaliser | None = None  # for an exp that was not divided by anything
    weak_fill: float | None = None  # what a mask set scores to, if that is too high to hide them
    items: int = 0  # the batch's size. To save memory, the arrays may hold only the first items

    @property
    def ids(self) -> Array | None:
        """[item, query]: the ids that its queries stand for, if they came from an embedding."""
        if (ids := self.query_origin.ids) is None:
            return None
        shape = (self.items, self.weights.shape[2])
        return next((each for each in (ids, ids.T, ids[None]) if each.shape == shape), None)

    def reads_another_item(self, other: "AttentionCall") -> bool:
        """Whether the two read different rows of the same tensors, as in a loop over the batch."""
        pairs = list(zip(self.first_tokens, other.first_tokens, strict=False))
        return bool(pairs) and all(a != b and (a ^ b) >> SERIAL_SHIFT == 0 for a, b in pairs)

    def matches(self, old: Array, new: Array) -> bool:
        """Keys or values that a later step computed again may differ in their rounding."""
        near = 1e-5 + 4 * self.precision
        return old.shape == new.shape and np.allclose(old, new, near, near, equal_nan=True)


def check_size(matrices: int, queries: int, keys: int) -> None:
    check_positions(max(queries, keys))
    if matrices * queries * keys > MAX_WEIGHTS:
        raise HeedmapError(
            f"One layer has {matrices * queries * keys:,} weights, and the limit is "
            f"{MAX_WEIGHTS:,}. Record a smaller batch."
        )


def precision_of(*tensors: Tensor) -> float:
    """The epsilon of their dtypes, or of the shorter one that torch is set to multiply in."""
    backend: Any = torch.backends.cuda if any(t.is_cuda for t in tensors) else torch.backends.mkldnn
    products = _ROUNDED_LIKE.get(backend.matmul.fp32_precision, torch.float32)
    return max(torch.finfo(dtype).eps for dtype in (products, *(t.dtype for t in tensors)))


def is_triangle(tensor: Tensor) -> bool:
    """Whether it has the shape of a causal mask, even one that is inverted or off by one."""
    if tensor.ndim < 2 or not 3 <= tensor.shape[-1] == tensor.shape[-2] or not tensor.numel():
        return False
    square = tensor[(0,) * (tensor.ndim - 2)]
    low, high = (square == square[-1, 0]), (square == square[0, -1])
    ones = torch.ones_like(low)
    return bool((low ^ high).all()) and any(low.equal(ones.tril(by)) for by in (-1, 0, 1))


def earlier_scaling(q: Operand, k: Operand, scale: float, d_k: int) -> tuple[float, float]:
    """The factors that q and k took before their product, which belong to the scale."""
    both = [factors(each.provenance, np.array(Addressing.of(each.tensor).start)) for each in (q, k)]
    latest, total = zip(*both, strict=True)
    for of_q, of_k in ((1.0, 1.0), latest, total):
        if is_usual_scale(scale * of_q * of_k, d_k):
            return of_q, of_k
    return (latest[0], latest[1]) if all(latest) else (1.0, 1.0)


def row_identities(operand: Operand, last: int = 0, projected: bool = False) -> Array:
    """[matrix, row] for [..., row, feature]: which token of which item each row stands for.

    `last` keeps only that many rows, since the older ones in a cache are slow to follow back.
    """
    addresses = Addressing.of(operand.tensor[..., -last:, 0]).addresses()
    return token_identities(
        operand.provenance, addresses.reshape(-1, addresses.shape[-1]), projected
    )


def is_scrambled(*identities: Array) -> bool:
    return all(rows.shape[1] > 1 and (rows[:, 0] == rows[:, 1]).any() for rows in identities)


def batch_order(*identities: Array) -> Array:
    """[item, head]: the number of each matrix. An item's heads read the same tokens.

    Where provenance is lost, heads look like items, so the grouping with the fewest items is taken.
    """
    orders = []
    for rows in identities:
        items: dict[tuple[int, int], list[int]] = {}
        for matrix, (first, last) in enumerate(rows[:, [0, -1]].tolist()):
            items.setdefault((first, last), []).append(matrix)
        if len({len(heads) for heads in items.values()}) == 1:
            orders.append(np.array(list(items.values())))
    return min(orders, key=len, default=np.arange(len(identities[0]))[:, None])


def _apart(call: AttentionCall, queries: Array, values: Array) -> bool:
    """Whether queries and values are different slices of one tensor that the caller passed."""
    starts = {int(rows[0, 0]) >> SERIAL_SHIFT for rows in (queries, values)}
    return (
        len(starts) == 1
        and starts <= call.query_origin.inputs
        and not np.isin(queries, values).any()
    )


def _given_as_heads(operand: Operand, batch: int) -> bool:
    """Whether the caller passed it as [item, head, token, width], with no tokens to follow back."""
    origin = operand.provenance.origin
    shape = origin.layout.shape
    return origin.serial in operand.ancestry.inputs and len(shape) == 4 and shape[0] == batch


def arrange(
    call: AttentionCall, queries: Array | None, values: Array, batch: int, operand: Operand
) -> AttentionCall:
    """Turn a call's [matrix, ...] arrays into [item, head, ...], given its rows' identities.

    `batch` is a guess from the shapes, used when the module split its heads wrongly.
    `operand` is the tensor that `values` describes.
    """
    square = call.weights.shape[-2] == call.weights.shape[-1]
    if square and queries is not None and _apart(call, queries, values):
        call.key_origin = replace(call.key_origin, inputs=frozenset([int(values[0, 0])]))
    if _given_as_heads(operand, batch):
        order = np.arange(len(values)).reshape(batch, -1)
    elif queries is None or call.query_origin.fixed:
        order = batch_order(values)
    elif not call.query_origin.same_sequence(call.key_origin):
        order = batch_order(queries)  # a whole batch may share one set of keys
    # Patches may well begin in one row of an image, so the cut must come after the projection.
    elif is_scrambled(queries, values, row_identities(operand, projected=True)):
        order, call.scrambled = np.arange(len(values)).reshape(batch, -1), True
    else:
        order = batch_order(queries, values)
    call.first_tokens = tuple(int(rows[0, 0]) for rows in (queries, values) if rows is not None)
    if call.v is not None and call.weights.shape[-2] == 1:
        call.values_identity = hash((int(values[0, -1]), call.v.tobytes()))
    for name in ARRAYS:
        if (array := getattr(call, name)) is not None:
            setattr(call, name, array[order])
    return call
