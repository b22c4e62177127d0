"""What is known of each tensor, for as long as it lives. Views share their storage's entry."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage, nn

from model.backends.recorded import operations as ops
from model.backends.recorded.ancestry import Ancestry, Operand
from model.backends.recorded.operations import Operation
from model.backends.recorded.trails import MAX_DEPTH, Stage, Trail

NO_STRIDES = torch.zeros(())  # stands in for a nested tensor in a trail


@dataclass
class Known:
    trail: Trail
    ancestry: Ancestry
    parameter: bool = False
    uniform: bool = False  # random numbers, drawn inside the module
    drop_rate: float | None = None  # it is a random mask; 0 if the rate is not known


class Ledger:
    def __init__(self, own: Iterable[Tensor]) -> None:
        """`own` are the module's tensors. Any other that is met for the first time is an input."""
        self._known: WeakKeyDictionary[UntypedStorage, Known] = WeakKeyDictionary()
        for tensor in own:
            with contextlib.suppress(RuntimeError, ValueError):  # sparse, or not yet initialised
                self._known[tensor.untyped_storage()] = Known(
                    Trail(tensor), Ancestry(), parameter=isinstance(tensor, nn.Parameter)
                )

    def enter(self, tensor: Tensor, known: Known) -> None:
        self._known[tensor.untyped_storage()] = known

    def of(self, tensor: Tensor) -> Known:
        storage = tensor.untyped_storage()
        if storage not in self._known:
            trail = Trail(NO_STRIDES if tensor.is_nested else tensor)
            parameter = isinstance(tensor, nn.Parameter)
            constant = parameter or (tensor.numel() == 1 and tensor.is_floating_point())
            ancestry = Ancestry() if constant else Ancestry(frozenset([trail.serial]), fixed=False)
            self._known[storage] = Known(trail, ancestry, parameter)
        return self._known[storage]

    def operand(self, tensor: Tensor) -> Operand:
        known = self.of(tensor)
        if known.trail.depth > MAX_DEPTH and known.trail.stage == Stage.PLAIN:
            known.trail = Trail(tensor)
        return Operand(tensor.detach(), known.trail, known.ancestry, known.parameter)

    def matrices(self, op: Operation) -> tuple[Operand, Operand]:
        """A product's operands, each with three axes."""
        left, right = (self.operand(op.arguments[name]) for name in ops.PRODUCTS[op.name])
        if right.tensor.ndim == 1:
            right = right.viewed(right.tensor[:, None])
        if left.tensor.ndim == 2:
            left, right = left.viewed(left.tensor[None]), right.viewed(right.tensor[None])
        return left, right
