"""A Look: one computation of attention, copied out of torch for the whole batch."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from model.backends.recorded.ancestry import Ancestry, Operand
from model.backends.recorded.findings import is_usual_scale
from model.backends.recorded.trails import (
    SERIAL_SHIFT,
    Addressing,
    Normaliser,
    factors,
    token_identities,
)
from model.backends.recorded.weights import check_positions
from model.support.errors import HeedmapError
from model.trace.records import Array

MAX_WEIGHTS = 2**26  # in one layer, over the whole batch
FAR_BELOW = -99.0  # added to a score, this already leaves a weight of 0 in float32
MASKED = -9e3  # code that avoids -inf adds -1e4 or less


@dataclass(eq=False)
class Look:
    """Each array is [item, head, ...]."""

    weights: Array  # [.., query, key], before any dropout
    scores: Array  # [.., query, key], as the softmax read them
    precision: float  # of the roughest type of number on the way
    asker: Ancestry  # of the queries
    answerer: Ancestry  # of the keys
    q: Array | None = None  # as they were before any scaling
    k: Array | None = None
    v: Array | None = None
    scale: float = 1.0
    linear: bool = True  # the scores were only scaled, added to and masked
    shifted: bool = True  # something was added to them
    met_triangle: bool = False
    scrambled: bool = False  # one token's vector was dealt out to several positions
    first_tokens: tuple[int, ...] = ()  # the identities of its first query and first value
    values_identity: int = 0  # equal in two looks that read the very same values
    normaliser: Normaliser | None = None  # for an exp that was not divided by anything
    weak_fill: float | None = None  # what a mask set scores to, if that is too high to hide them

    def reads_another_item(self, other: "Look") -> bool:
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
    return max(torch.finfo(dtype).eps for dtype in (torch.float32, *(t.dtype for t in tensors)))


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
    both = [factors(each.trail, np.array(Addressing.of(each.tensor).start)) for each in (q, k)]
    latest, total = zip(*both, strict=True)
    for of_q, of_k in ((1.0, 1.0), latest, total):
        if is_usual_scale(scale * of_q * of_k, d_k):
            return of_q, of_k
    return (latest[0], latest[1]) if all(latest) else (1.0, 1.0)


def row_identities(operand: Operand, last: int = 0) -> Array:
    """[matrix, row] for [..., row, feature]: which token of which item each row stands for.

    `last` keeps only that many rows, since the older ones in a cache have long trails.
    """
    addresses = Addressing.of(operand.tensor[..., -last:, 0]).addresses()
    return token_identities(operand.trail, addresses.reshape(-1, addresses.shape[-1]))


def is_scrambled(*identities: Array) -> bool:
    return all(rows.shape[1] > 1 and (rows[:, 0] == rows[:, 1]).any() for rows in identities)


def batch_order(*identities: Array) -> Array:
    """[item, head]: the number of each matrix. An item's heads read the same tokens.

    An operation that a trail cannot cross makes heads look like items, so the fewest items win.
    """
    orders = []
    for rows in identities:
        items: dict[tuple[int, int], list[int]] = {}
        for matrix, (first, last) in enumerate(rows[:, [0, -1]].tolist()):
            items.setdefault((first, last), []).append(matrix)
        if len({len(heads) for heads in items.values()}) == 1:
            orders.append(np.array(list(items.values())))
    return min(orders, key=len, default=np.arange(len(identities[0]))[:, None])


def _apart(look: Look, queries: Array, values: Array) -> bool:
    """Whether queries and values are different slices of one tensor that the caller passed."""
    starts = {int(rows[0, 0]) >> SERIAL_SHIFT for rows in (queries, values)}
    return len(starts) == 1 and starts <= look.asker.inputs and not np.isin(queries, values).any()


def arrange(look: Look, queries: Array | None, values: Array, batch: int) -> Look:
    """Turn a look's [matrix, ...] arrays into [item, head, ...], given its rows' identities.

    `batch` is a guess from the shapes, for when the identities are themselves the bug.
    """
    square = look.weights.shape[-2] == look.weights.shape[-1]
    if square and queries is not None and _apart(look, queries, values):
        look.answerer = replace(look.answerer, inputs=frozenset([int(values[0, 0])]))
    if queries is None or look.asker.fixed:
        order = batch_order(values)
    elif not look.asker.same_sequence(look.answerer):
        order = batch_order(queries)  # a whole batch may share one set of keys
    elif is_scrambled(queries, values):
        order, look.scrambled = np.arange(len(values)).reshape(batch, -1), True
    else:
        order = batch_order(queries, values)
    look.first_tokens = tuple(int(rows[0, 0]) for rows in (queries, values) if rows is not None)
    if look.v is not None and look.weights.shape[-2] == 1:
        look.values_identity = hash((int(values[0, -1]), look.v.tobytes()))
    for name in ("weights", "scores", "q", "k", "v"):
        if (array := getattr(look, name)) is not None:
            setattr(look, name, array[order])
    return look
