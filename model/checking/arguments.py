"""Which arguments hold tokens, along which axes, and which of those tokens are padding."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from model.checking.sandbox import Change, Sandbox, is_dense, noise
from model.trace.request import Kind

_MASK = re.compile(r"mask|pad(?!ded)")
_NO_PADDING = re.compile(r"loss|label|type|segment|special|global|prefix|masked|mlm")
_LENGTHS = re.compile(r"(?<![a-z])len(s|gths?)?(?![a-z])")
_TARGET = re.compile(r"tgt|trg|target|dec")
Axes = tuple[int | None, int | None]  # of the items, and of the tokens


@dataclass(frozen=True, eq=False)
class Tokens:
    """One argument, of ids or of vectors."""

    name: str
    numbers: tuple[int, ...]  # its places among the arguments: self-attention may take x, x, x
    tensor: Tensor
    kind: Kind | None = None  # of the first attention that it reaches
    length: int = 0  # how many positions that attention has
    axes: Axes = (None, None)

    @property
    def are_ids(self) -> bool:
        return not self.tensor.is_floating_point()

    def by_token(self, tensor: Tensor) -> Tensor:
        """A view as [item, token, ...], of a tensor that is shaped like this argument."""
        batch, token = self.axes
        if token is None:
            return tensor[None, None] if batch is None else tensor[:, None]
        return tensor[None] if batch is None else tensor.movedim((batch, token), (0, 1))

    def grid(self) -> Tensor:
        """[item, token], all False."""
        return torch.zeros(self.by_token(self.tensor).shape[:2], dtype=torch.bool)

    def among(self, ids: set[int]) -> Tensor:
        """[item, token]: where it holds one of these ids."""
        if self.by_token(self.tensor).ndim > 2:
            return self.grid()
        return torch.isin(self.by_token(self.tensor).cpu(), torch.tensor([*ids], dtype=torch.long))

    def replaced(self, tensor: Tensor) -> Change:
        return Change(values=dict.fromkeys(self.numbers, tensor))

    def changes(self, grid: Tensor, special: set[int]) -> list[Change]:
        """Ways to change these [item, token] places: other values, or for ids other embeddings."""
        where = torch.zeros_like(self.tensor, dtype=torch.bool)
        self.by_token(where)[grid.to(where.device)] = True
        if not self.are_ids:
            return [self.replaced(self.tensor + noise(self.tensor) * where)]
        # Each becomes the next of the ids in use, as those are surely in the vocabulary.
        ids = sorted(each for each in set(self.tensor.unique().tolist()) - special if each >= 0)
        pool = torch.tensor(ids if len(ids) > 1 else [0, 1]).to(self.tensor)
        other = pool[torch.searchsorted(pool, self.tensor, right=True) % len(pool)]
        values = torch.where(where & (self.tensor >= 0), other, self.tensor)
        return [self.replaced(values), Change(embedded={self.numbers[0]: where})]

    def possible_axes(self, items: int) -> list[Axes]:
        """Those that agree best with the attention's batch and length, the more usual first."""
        shape = self.tensor.shape
        usual: dict[int, list[Axes]] = {
            1: [(None, 0)],
            2: [(0, 1), (1, 0)] if self.are_ids else [(None, 0), (0, 1)],
            3: [(0, 1), (1, 0), (0, 2)],
        }

        def fit(axes: Axes) -> tuple[bool, ...]:
            batch, tokens = (1 if axis is None else shape[axis] for axis in axes)
            return batch == items, tokens == self.length

        found = usual.get(len(shape), [(0, None)])
        return [axes for axes in found if fit(axes) == max(map(fit, found))]


def _tensors(sandbox: Sandbox) -> Iterator[tuple[int, str, Tensor]]:
    for number, (name, leaf) in enumerate(zip(sandbox.names, sandbox.leaves, strict=True)):
        if is_dense(leaf) and leaf.ndim and leaf.numel() and not leaf.is_complex():
            yield number, name, leaf


def token_arguments(sandbox: Sandbox) -> list[Tokens]:
    """Every tensor but the masks and the lengths."""
    found: dict[int, list[tuple[int, str, Tensor]]] = {}
    for number, name, tensor in _tensors(sandbox):
        describes = tensor.dtype == torch.bool or _MASK.search(name) or _LENGTHS.search(name)
        if not describes:
            found.setdefault(id(tensor), []).append((number, name, tensor))
    return [Tokens(same[0][1], tuple(n for n, *_ in same), same[0][2]) for same in found.values()]


def _at_an_end(grid: Tensor) -> bool:
    """Whether some items have a run of True at one end, and each has a False."""
    steps = grid.int().diff(dim=1)
    return bool(grid.any() and not grid.all(dim=1).any() and not steps.max() > 0 > steps.min())


def _for_each_key(name: str, mask: Tensor, items: int, count: int) -> Tensor | None:
    """[item, token], from a mask of any usual shape, or from the items' lengths."""
    if _LENGTHS.search(name) and mask.shape == (items,):
        return torch.arange(count) >= mask[:, None]
    if _NO_PADDING.search(name) or not (_MASK.search(name) or mask.dtype == torch.bool):
        return None
    square = mask.shape[-2:] == (count, count)
    if square and (mask.ndim > 2 or not re.search("pad|attention_mask", name)):
        mask = mask.diagonal(dim1=-2, dim2=-1)  # a real token may always see itself
    if mask.ndim > 2 and len(mask) == items and mask.shape[-1] == count:
        mask = mask.reshape(items, -1, count)[:, -1]
    if mask.shape == (count, items) != (items, count):
        mask = mask.T
    fits = mask.numel() == items * count and items in (1, len(mask))
    return mask.reshape(items, count) if fits else None


def possible_padding(sandbox: Sandbox, tokens: Tokens, others: list[Tokens]) -> list[Tensor]:
    """[item, token] grids. There are two when nothing tells which of a mask's values means padding.

    A mask is not taken at its word, since it may be the wrong way round.
    """
    items, count = tokens.grid().shape
    if count < 2:
        return []
    values = tokens.by_token(tokens.tensor).cpu()
    rivals = [each for each in others if each is not tokens and each.grid().shape[1] == count]
    for _, name, mask in _tensors(sandbox):
        if rivals and bool(_TARGET.search(name)) != (tokens.kind == "decoder"):
            continue
        keys = _for_each_key(name, mask.cpu(), items, count)
        if keys is None or len(both := keys.unique()) != 2:
            continue
        if grids := [keys == value for value in both if _at_an_end(keys == value)]:
            alike = [g for g in grids if g.sum() > 1 and (values[g] == values[g][0]).all()]
            return alike or grids
    # With no mask, it is an id that the module singles out. One alone may be the end of a sentence.
    grids = [tokens.among({each}) for each in sorted(sandbox.special.get(tokens.numbers[0], ()))]
    return [g for g in grids if tokens.kind and _at_an_end(g) and g.sum(dim=1).max() > 1][:1]
