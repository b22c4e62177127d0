"""Comparing two runs: whether a change moved more than it may, and in which module that began."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from model.checking.report import Untestable
from model.checking.sandbox import ModuleCall

ROUNDING = 5e-5  # in float32, as a share of a tensor's largest number


def moved(before: Tensor, after: Tensor, precision: float) -> Tensor:
    """Where they differ by more than rounding."""
    largest = float(before.nan_to_num(0, 0, 0).abs().max())
    near = max(ROUNDING, 4 * precision) * largest
    return ~torch.isclose(before, after, rtol=0, atol=near, equal_nan=True).cpu()


def _readings(changed: Tensor, grid: Tensor) -> Iterator[tuple[bool, bool]]:
    """For each way to lay the grid on a tensor's axes: is all change inside it, and is that sure?

    A last axis is usually the features, so its size may match by chance.
    """
    grid = grid.squeeze() if grid.numel() > 1 else grid.flatten()
    forms = [grid, grid.flatten(), grid.T.flatten()] if grid.ndim == 2 else [grid]
    for form in forms:
        for axes in itertools.permutations(range(changed.ndim), form.ndim):
            if tuple(changed.shape[axis] for axis in axes) == form.shape:
                leading = changed.movedim(axes, tuple(range(form.ndim)))
                found = leading.reshape(*form.shape, -1).any(dim=-1)
                yield not (found & ~form).any(), changed.ndim - 1 not in axes


@dataclass(frozen=True)
class Region:
    """What a change may move. Nothing says how a module lays out its tensors, so any way counts."""

    grids: Sequence[Tensor]  # [item, token] or [item]: True where it may
    precision: float
    pooled: int = 0  # the batch's size, if one vector for each item must not move either

    def strays(self, before: Sequence[Tensor], after: Sequence[Tensor]) -> bool | None:
        """None if no tensor has axes to judge it by."""
        verdicts = []
        for old, new in zip(before, after, strict=False):
            if old.shape != new.shape:
                continue
            changed = moved(old, new, self.precision)
            readings = [each for grid in self.grids for each in _readings(changed, grid)]
            vectors = old.ndim <= 2 and self.pooled in (len(old), len(torch.atleast_2d(old)))
            if vectors or any(sure or not old.is_floating_point() for _, sure in readings):
                verdicts.append(bool(changed.any()) and not any(inside for inside, _ in readings))
        return any(verdicts) if verdicts else None

    def first_leak(self, before: ModuleCall, after: ModuleCall) -> str | None:
        """The innermost module that took sound inputs and gave the first leaking output."""
        leaks = self._leaks(before, after)
        if leaks is None:
            raise Untestable("No output has an axis of the same length as the input's.")
        while leaks:
            inner = (pair for pair in _pairs(before, after) if self._leaks(*pair))
            old, new = next(inner, (None, None))
            if old is None or new is None or self.strays(old.inputs, new.inputs):
                return before.name
            before, after = old, new
        return None

    def _leaks(self, before: ModuleCall, after: ModuleCall) -> bool | None:
        """One that returns a loss, or only its last position, is judged by what came before."""
        verdict = self.strays(before.outputs, after.outputs)
        if verdict is not None:
            return verdict
        inner = (self._leaks(*pair) for pair in reversed(_pairs(before, after)))
        return next((verdict for verdict in inner if verdict is not None), None)


def _pairs(before: ModuleCall, after: ModuleCall) -> list[tuple[ModuleCall, ModuleCall]]:
    """A router may call other experts the second time."""
    pairs = zip(before.inner, after.inner, strict=False)
    return [(old, new) for old, new in pairs if old.name == new.name]
