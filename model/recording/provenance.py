"""Where each number in a tensor came from, through any reshaping and copying.

A number is known by its address: its offset in bytes in its tensor's storage. Views share their
addresses, so only an operation that writes adds a Provenance, which links to that of its input.
Following addresses back along this chain tells which axis holds the queries, the keys, the heads
and the batch, however the code arranged them.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from model.trace.records import Array

Effect = Literal["copy", "scale", "shift", "mask", "divide", "tanh", "drop", "other"]
MAX_DEPTH = 200  # a longer chain starts afresh, so that a long loop does not keep its whole past
SERIAL_SHIFT = 36  # a token's identity is its address, with its Provenance's serial in higher bits
_SERIALS = itertools.count(1)


class Stage(IntEnum):
    PLAIN = 0
    SCORES = 1  # after a product of two activations
    WEIGHTS = 2  # after a softmax


@dataclass(frozen=True)
class Addressing:
    start: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, tensor: Tensor) -> "Addressing":
        size = tensor.element_size()
        strides = tuple(stride * size for stride in tensor.stride())
        return cls(int(tensor.storage_offset()) * size, tuple(tensor.shape), strides)

    def at(self, coordinates: Array) -> Array:
        addresses: Array = self.start + coordinates @ np.array(self.strides, np.int64)
        return addresses

    def addresses(self) -> Array:
        return self.at(np.moveaxis(np.indices(self.shape), 0, -1))

    def coordinates(self, addresses: Array) -> Array:
        """The reverse of `at`: [..., axis]."""
        found = np.zeros((*addresses.shape, len(self.shape)), np.int64)
        rest = addresses - self.start
        for axis in sorted(range(len(self.shape)), key=lambda axis: -self.strides[axis]):
            if self.shape[axis] > 1 and self.strides[axis]:
                found[..., axis], rest = np.divmod(rest, self.strides[axis])
        return found

    def holds(self, address: Array) -> bool:
        found = self.coordinates(address)
        return bool(((found >= 0) & (found < self.shape)).all() and self.at(found) == address)


def whole_storage(tensor: Tensor) -> Tensor:
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    return tensor.detach().as_strided((count,), (1,), 0)


def numbers(tensor: Tensor) -> Array:
    """A copy that the module cannot change later."""
    return tensor.detach().to("cpu", torch.float32, copy=True).numpy()


def numbers_at(storage: Tensor, addresses: Array) -> Array:
    indices = torch.from_numpy(addresses // storage.element_size())
    return numbers(storage[indices.to(storage.device)])


class Provenance:
    """The last operation that wrote a tensor. The base class has no parent, and starts a chain."""

    def __init__(self, written: Tensor, features: int = -1, could_be_scores: bool = False) -> None:
        self.layout = Addressing.of(written)
        self.features = features  # the axis that runs along one token's vector
        self.could_be_scores = could_be_scores
        self.origin = self  # the latest operation in the chain that was not elementwise
        self.stage = Stage.PLAIN
        self.depth = 0
        self.serial = next(_SERIALS)
        self.met_triangle = False  # something shaped like a causal mask was applied to it
        self.weak_fill: float | None = None  # a mask set some of it to this, which hides nothing
        self.sum_of: Provenance | None = None  # the scores, if this is a sum of their weights


class Pointwise(Provenance):
    """An elementwise operation on the tensor `read`, which is None if it worked in place."""

    def __init__(
        self,
        written: Tensor,
        parent: Provenance,
        read: Tensor | None,
        effect: Effect = "other",
        factor: float = 1.0,
        before: Tensor
        | None = None,  # the input's storage, kept for scores and pre-dropout weights
    ) -> None:
        super().__init__(written)
        self.parent, self.effect, self.factor, self.before = parent, effect, factor, before
        self.read = None if read is None else Addressing.of(read.expand(written.shape))
        self.origin, self.stage, self.depth = parent.origin, parent.stage, parent.depth + 1

    def back(self, addresses: Array) -> Array:
        if self.read is None or self.read == self.layout:
            return addresses
        return self.read.at(self.layout.coordinates(addresses))


@dataclass
class Normaliser:
    """The axis of a softmax. For a bare exp it is only known once the result is summed."""

    axis: int | None
    by_hand: bool


class Softmax(Pointwise):
    def __init__(
        self,
        written: Tensor,
        parent: Provenance,
        read: Tensor | None,
        scores: Tensor,
        axis: int | None,
    ) -> None:
        super().__init__(written, parent, read, before=scores)
        self.stage = Stage.WEIGHTS
        self.normaliser = Normaliser(axis, by_hand=axis is None)
        self.used: set[int] = set()  # start addresses of the slices already multiplied by values


class Projection(Pointwise):
    """An activation times a parameter, as in nn.Linear. Output row i comes from input row i."""

    def __init__(
        self, written: Tensor, parent: Provenance, read: Tensor, learned_axis: int
    ) -> None:
        super().__init__(written, parent, read)
        self.origin, self.stage, self.could_be_scores = self, Stage.PLAIN, True
        self.learned_axis = self.features = learned_axis


class Join(Provenance):
    """A concatenation. With one part, it is that part padded at its end."""

    def __init__(
        self, written: Tensor, parts: Sequence[tuple[Provenance, Tensor]], axis: int
    ) -> None:
        scores = any(provenance.stage == Stage.SCORES for provenance, _ in parts)
        super().__init__(written, could_be_scores=scores)
        self.parts = [(provenance, Addressing.of(tensor)) for provenance, tensor in parts]
        self.axis = axis
        self.depth = 1 + max(provenance.depth for provenance, _ in parts)


def walk(provenance: Provenance, addresses: Array) -> Iterator[tuple[Provenance, Array]]:
    """Each operation in the chain, newest first, with the matching addresses in its output."""
    yield provenance, addresses
    while isinstance(provenance, Pointwise):
        addresses = provenance.back(addresses)
        provenance = provenance.parent
        yield provenance, addresses


def since_origin(provenance: Provenance) -> Iterator[Pointwise]:
    while isinstance(provenance, Pointwise) and provenance is not provenance.origin:
        yield provenance
        provenance = provenance.parent


def at_origin(provenance: Provenance, addresses: Array) -> Array:
    """The coordinates that these numbers had in the output of `provenance.origin`."""
    found = next(found for link, found in walk(provenance, addresses) if link is provenance.origin)
    return provenance.origin.layout.coordinates(found)


def token_identities(provenance: Provenance, addresses: Array, projected: bool = False) -> Array:
    """Numbers that are equal where two addresses lead back to the same token of the same item.

    With `projected`, a token is a row of the last projection, whatever that was made from.
    """
    start, addresses = next(
        (step, reached)
        for step, reached in walk(provenance, addresses)
        if not isinstance(step, Pointwise) or (projected and isinstance(step, Projection))
    )
    coordinates = start.layout.coordinates(addresses)
    if isinstance(start, Join):
        found = np.zeros_like(addresses)
        for part, layout in start.parts:
            along = coordinates[..., start.axis]
            inside = (along >= 0) & (along < layout.shape[start.axis])
            if inside.any():
                found[inside] = token_identities(part, layout.at(coordinates[inside]), projected)
            along -= layout.shape[start.axis]
        return found
    if start.layout.shape:
        coordinates[..., start.features] = 0
    return start.layout.at(coordinates) + (start.serial << SERIAL_SHIFT)


def factors(provenance: Provenance, address: Array) -> tuple[float, float]:
    """What a number was multiplied by: in its last run of scalings, and in all since `origin`."""
    latest, total, unbroken = 1.0, 1.0, True
    for step in since_origin(provenance):
        if step.read is not None or step.layout.holds(address):  # `q *= scale` leaves k alone
            unbroken &= step.effect in ("copy", "scale")
            latest, total = latest * (step.factor if unbroken else 1), total * step.factor
        address = step.back(address)
    return latest, total
