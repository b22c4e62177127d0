"""What is known of each tensor, for as long as it lives. Views share their storage's entry."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, UntypedStorage, nn

from model.recording import operations as ops
from model.recording.ancestry import Ancestry, Operand
from model.recording.operations import Operation
from model.recording.provenance import MAX_DEPTH, Provenance, Stage

NO_STRIDES = torch.zeros(())  # stands in for a nested tensor, which has no strides


@dataclass
class Known:
    provenance: Provenance
    ancestry: Ancestry
    parameter: bool = False
    uniform: bool = False  # random numbers, drawn inside the module
    drop_rate: float | None = None  # it is a random mask; 0 if the rate is not known


class TensorTable:
    def __init__(self, own: Iterable[Tensor]) -> None:
        """`own` are the module's tensors. Any other that is met for the first time is an input."""
        self._known: WeakKeyDictionary[UntypedStorage, Known] = WeakKeyDictionary()
        for tensor in own:
            with contextlib.suppress(RuntimeError, ValueError):  # sparse, or not yet initialised
                self._known[tensor.untyped_storage()] = Known(
                    Provenance(tensor), Ancestry(), parameter=isinstance(tensor, nn.Parameter)
                )

    def enter(self, tensor: Tensor, known: Known) -> None:
        self._known[tensor.untyped_storage()] = known

    def of(self, tensor: Tensor) -> Known:
        storage = tensor.untyped_storage()
        if storage not in self._known:
            provenance = Provenance(NO_STRIDES if tensor.is_nested else tensor)
            parameter = isinstance(tensor, nn.Parameter)
            constant = parameter or (tensor.numel() == 1 and tensor.is_floating_point())
            ancestry = (
                Ancestry() if constant else Ancestry(frozenset([provenance.serial]), fixed=False)
            )
            self._known[storage] = Known(provenance, ancestry, parameter)
        return self._known[storage]

    def operand(self, tensor: Tensor) -> Operand:
        known = self.of(tensor)
        if known.provenance.depth > MAX_DEPTH and known.provenance.stage == Stage.PLAIN:
            known.provenance = Provenance(tensor)
        return Operand(tensor.detach(), known.provenance, known.ancestry, known.parameter)

    def matrices(self, op: Operation) -> tuple[Operand, Operand]:
        """A product's operands, each with three axes."""
        left, right = (self.operand(op.arguments[name]) for name in ops.PRODUCTS[op.name])
        if right.tensor.ndim == 1:
            right = right.viewed(right.tensor[:, None])
        if left.tensor.ndim == 2:
            left, right = left.viewed(left.tensor[None]), right.viewed(right.tensor[None])
        return left, right
