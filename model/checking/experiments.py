"""The experiments. Each takes one argument, and returns a problem or None, or is Untestable."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from model.checking.arguments import Tokens, possible_padding, token_arguments
from model.checking.leaks import Region, moved
from model.checking.report import Untestable
from model.checking.sandbox import Change, ModuleCall, Sandbox
from model.recording.attention_call import precision_of
from model.recording.findings import Finding, Problem, as_notes
from model.support.errors import HeedmapError
from model.support.wording import counted
from model.trace.records import Attention, Trace

Result = TypeVar("Result")
_RESHAPES = "a reshape where a transpose is needed"
_FUTURE = (
    f"Look for a missing mask, {_RESHAPES}, or a norm, mean or convolution along the tokens. "
    "If it is meant to see them, pass causal=False."
)
_BATCH = f"Look for {_RESHAPES}, or a softmax, norm or mean along the batch."
_PADDING = (
    "Hide padded keys from every attention, cross-attention too, and leave them out of any mean. "
    "Check which value of the mask means padding: a mask of floats is added to the scores."
)


def _problem(module: str, code: str, claim: str, advice: str) -> Problem:
    return as_notes([(module, Finding(code, claim, advice))])[0]


def _first_that_runs(run: Callable[[Change], Result], ways: Sequence[Change]) -> Result:
    for change in ways:
        try:
            return run(change)
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
    raise Untestable(f"The module could not be run on a changed input ({reason}).")


class Experiments:
    def __init__(
        self, sandbox: Sandbox, intact: ModuleCall, trace: Trace | None, items: int
    ) -> None:
        """`trace` is of the first item, and `items` is the batch's size as attention saw it."""
        self._sandbox, self._intact, self._trace, self._items = sandbox, intact, trace, items
        self._precision = precision_of(*(t for call in intact.walk() for t in call.outputs))

    @cached_property
    def arguments(self) -> list[Tokens]:
        """The argument that each stack reads, and those that go straight to cross-attention."""
        given = token_arguments(self._sandbox)
        if self._trace and {"decoder", "cross"} <= set(self._trace.kinds):
            # The same tensor may have been given as both the source and the target.
            names = self._sandbox.names
            given = [Tokens(names[n], (n,), each.tensor) for each in given for n in each.numbers]
        if not given:
            raise Untestable("No argument is a tensor of ids or vectors.")
        found: list[Tokens] = []
        for tokens in given if self._trace else ():
            layer = self._first_reached(tokens, alone=len(given) == 1)
            if layer and (layer.kind == "cross" or layer.kind not in [e.kind for e in found]):
                sizes = [size for size in layer.mask.shape if size in tokens.tensor.shape[:2]]
                found.append(
                    replace(tokens, kind=layer.kind, length=(sizes or layer.mask.shape)[0])
                )
        return [self._with_axes(tokens) for tokens in found or given[:1]]

    def _first_reached(self, tokens: Tokens, alone: bool) -> Attention | None:
        assert self._trace
        if alone:
            return self._trace.attentions[0]
        ways = tokens.changes(~tokens.grid(), self._special(tokens))
        changed = _first_that_runs(lambda change: self._sandbox.record(change).trace(), ways)
        for old, new in zip(self._trace.attentions, changed.attentions, strict=False):
            for one, other in ((old.weights, new.weights), (old.v, new.v)):
                if one is not None and other is not None and one.tobytes() != other.tobytes():
                    return old
        return None

    def _with_axes(self, tokens: Tokens) -> Tokens:
        """Where sizes do not settle it, the batch is the axis along which nothing mixes."""
        options = [replace(tokens, axes=axes) for axes in tokens.possible_axes(self._items)]
        for option in options if len(options) > 1 else ():
            try:
                if not self.batch(option):
                    return option
            except Untestable:
                return option
        return options[0]

    def _special(self, tokens: Tokens) -> set[int]:
        return self._sandbox.special.get(tokens.numbers[0], set())

    def _paddings(self, tokens: Tokens) -> list[Tensor]:
        return possible_padding(self._sandbox, tokens, self.arguments)

    def _unread(self, tokens: Tokens) -> Tensor:
        """[item, token]: whatever may be padding, whose own output nobody reads."""
        grids = self._paddings(tokens)
        if len(grids) > 1:  # padding is what does no harm
            grids = [grid for grid in grids if not self._padding_leak(tokens, grid, [])] or grids
        return (grids or [tokens.grid()])[0] | tokens.among(self._special(tokens))

    def _leak(self, ways: Sequence[Change], grids: Sequence[Tensor], pooled: int = 0) -> str | None:
        changed = _first_that_runs(self._sandbox.run, ways)
        return Region(grids, self._precision, pooled).first_leak(self._intact, changed)

    def future(self, tokens: Tokens) -> Problem | None:
        count = tokens.grid().shape[1]
        if count < 2 or 0 < tokens.length < count - 1:
            raise Untestable(f"`{tokens.name}` needs two tokens or more, each with its position.")
        if (unread := self._unread(tokens))[:, 1:].all():
            raise Untestable(f"`{tokens.name}` is nearly all padding. Give it other tokens.")
        for first in dict.fromkeys((count - 1, count // 2, 1)):
            later = (torch.arange(count) >= first).expand_as(unread)
            ways = tokens.changes(later & ~unread, self._special(tokens))
            if module := self._leak(ways, _as_attended(later | unread, tokens, spare=True)):
                claim = (
                    f"a later token reaches an earlier one: changing `{tokens.name}` from "
                    f"position {first} on moves an output before that"
                )
                return _problem(module, "future", claim, _FUTURE)
        return None

    def batch(self, tokens: Tokens) -> Problem | None:
        items, count = tokens.grid().shape
        if items < 2:
            raise Untestable("Give a batch of two items or more.")
        if tokens.among(self._special(tokens)).all():
            raise Untestable(f"`{tokens.name}` is all padding. Give it other tokens.")
        for item in (0, items - 1):
            chosen = torch.arange(items) == item
            grid = chosen[:, None].expand(items, count)
            ways = tokens.changes(
                grid & ~tokens.among(self._special(tokens)), self._special(tokens)
            )
            if module := self._leak(ways, [chosen, *_as_attended(grid, tokens)]):
                claim = f"item {item} of the batch changes the output of another item"
                return _problem(module, "batch", claim, _BATCH)
        return None

    def padding(self, tokens: Tokens) -> Problem | None:
        grids = self._paddings(tokens)
        if not grids:
            raise Untestable(
                "No padding was found. Pad an item by two tokens, with its mask if any."
            )
        others = [self._unread(each) for each in self.arguments if each is not tokens]
        others += [grid[:, :-1] for grid in others]  # the module may shift its target itself
        modules = [self._padding_leak(tokens, grid, others) for grid in grids]
        if not (modules[0] and all(modules)):
            return None
        claim = f"the padding of `{tokens.name}` changes the output for real tokens"
        return _problem(modules[0], "padding", claim, _PADDING)

    def _padding_leak(self, tokens: Tokens, grid: Tensor, others: list[Tensor]) -> str | None:
        # Another id would not be padding to a module that makes its own mask, so vectors go first.
        ways = tokens.changes(grid, set())[::-1]
        if (grid & tokens.among(self._special(tokens))).any():
            ways = ways[:1]
        return self._leak(ways, [*_as_attended(grid, tokens), *others], pooled=len(grid))

    def order(self, tokens: Tokens) -> Problem | None:
        """Without positions, each tensor holds the same numbers afterwards, in another order."""
        if not tokens.are_ids or tokens.kind != "encoder":
            raise Untestable("Only an encoder that reads ids must have positions of its own.")
        if self._precision > torch.finfo(torch.float32).eps:
            raise Untestable("Rounding would hide the answer. Check it in float32.")
        shuffled = tokens.tensor.clone()
        for ids, unread in zip(tokens.by_token(shuffled), self._unread(tokens), strict=True):
            inner = (~unread).nonzero()[1:-1, 0]  # a classifier may read the first or the last
            ids[inner] = ids[inner].roll(1, 0)
        if shuffled.equal(tokens.tensor):
            raise Untestable("Give an item of four different tokens or more.")
        changed = _first_that_runs(self._sandbox.run, [tokens.replaced(shuffled)])
        for old, new in zip(self._intact.walk(), changed.walk(), strict=False):
            before, after = ([t.flatten().sort().values for t in c.outputs] for c in (old, new))
            for one, other in zip(before, after, strict=False):
                if one.shape != other.shape or moved(one, other, self._precision).any():
                    return None
        claim = f"the order of the tokens in `{tokens.name}` makes no difference"
        advice = "Attention has no sense of order. Add a positional encoding to the embeddings."
        return _problem(self._intact.name, "order", claim, advice)

    def axes(self, tokens: Tokens) -> Problem | None:
        """Equal items must get equal queries, unless positions are counted along the batch."""
        items, count = tokens.grid().shape
        if not self._trace or tokens.kind in (None, "cross") or not 1 < items == self._items:
            raise Untestable("It needs self-attention over a batch of two items or more.")
        layer = self._trace.layers(str(tokens.kind))[0]
        read_as = f"{counted(items, 'item')} of length {layer.mask.shape[0]}"
        claim = f"attention reads `{tokens.name}` as {read_as}"
        if not (count == layer.mask.shape[0] == 1 and tokens.axes == (1, 0)):
            alone = len(token_arguments(self._sandbox)) <= len(self.arguments)
            if (
                self._sandbox.draws
                or not alone
                or any(g[:, 0].any() for g in self._paddings(tokens))
            ):
                raise Untestable("Noise, padding on the left or another argument sets items apart.")
            equal = tokens.tensor.clone()
            tokens.by_token(equal)[1:] = tokens.by_token(equal)[:1]
            recording = _first_that_runs(self._sandbox.record, [tokens.replaced(equal)])
            try:
                number = self._trace.attentions.index(layer)
                one, other = (recording.trace(item=n).attentions[number].q for n in (0, 1))
            except HeedmapError as error:
                raise Untestable(str(error)) from None
            if one is None or other is None:
                raise Untestable(f"No queries were found in {layer.module}.")
            if np.abs(one - other).max() <= max(1e-3, 4 * self._precision) * np.abs(one).max():
                return None
            claim += ", but equal items get different positions"
        advice = "Set batch_first to match your input, and add positions along the same axis."
        # [token, batch] is torch's default, so there batch_first was likely forgotten.
        at_fault = layer.module if tokens.axes == (1, 0) else self._intact.name
        return _problem(at_fault, "axes", claim, advice)


def _as_attended(grid: Tensor, tokens: Tokens, spare: bool = False) -> list[Tensor]:
    """The grid, and as it is if the module drops a last token, or adds tokens at either end.

    An added token may move if its whole item may, or with `spare` if it comes last.
    """
    extra = tokens.length - grid.shape[1]
    if extra <= 0:
        return [grid, grid[:, :-1]] if extra == -1 else [grid]
    whole = grid.all(dim=1, keepdim=True)
    before, after = functional.pad(grid, (extra, 0)), functional.pad(grid, (0, extra), value=spare)
    return [grid, before | whole, after | whole]
