"""torch.Tensor, around a NumPy array.

It is no subclass of ndarray, whose methods have torch's names and other meanings.
"""

import operator
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np


def missing(name: str, file: str) -> AttributeError:
    return AttributeError(
        f"The static site has no {name}. Add it, on NumPy, to viz/site/stand_ins/{file}."
    )


def plain(value: Any) -> Any:
    """The value with arrays in place of its tensors."""
    if isinstance(value, Tensor):
        return value.array
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def lifted(function: Any) -> Callable[..., "Tensor"]:
    """A function of arrays as one of tensors."""
    return lambda *arguments: Tensor(function(*map(plain, arguments)))


def _reduction(function: Any) -> Callable[..., "Tensor"]:
    return lambda self, dim=None: Tensor(function(self.array, axis=dim))


class Tensor:
    __slots__ = ("array",)
    device = "cpu"

    def __init__(self, array: Any) -> None:
        self.array: np.ndarray[Any, Any] = np.asarray(array)

    def __getattr__(self, name: str) -> Any:
        raise missing(f"Tensor.{name}", "tensor.py")

    shape = property(lambda self: self.array.shape)
    ndim = property(lambda self: self.array.ndim)
    nbytes = property(lambda self: self.array.nbytes)
    T = property(lambda self: Tensor(self.array.T))
    mT = property(lambda self: Tensor(self.array.mT))
    data = property(lambda self: self, lambda self, other: setattr(self, "array", other.array))

    __add__, __sub__, __mul__ = map(lifted, (operator.add, operator.sub, operator.mul))
    __truediv__, __neg__, __and__ = map(lifted, (operator.truediv, operator.neg, operator.and_))
    __eq__, __ne__, __ge__ = map(lifted, (operator.eq, operator.ne, operator.ge))  # type: ignore[assignment]
    __rsub__ = lifted(lambda array, number: number - array)
    __rpow__ = lifted(lambda exponent, base: base**exponent)
    __getitem__ = lifted(operator.getitem)
    # The browser's NumPy has no BLAS, and there einsum is twice as fast as matmul.
    __matmul__ = lifted(lambda a, b: np.einsum("...ik,...kj->...ij", a, b))

    sin, cos, tril, isfinite, clone = map(lifted, (np.sin, np.cos, np.tril, np.isfinite, np.copy))
    all, any, sum, cumsum = map(_reduction, (np.all, np.any, np.sum, np.cumsum))
    transpose = lifted(np.swapaxes)
    relu = lifted(lambda array: np.maximum(array, 0))
    double = lifted(lambda array: array.astype(np.float64))
    view = lifted(lambda array, *shape: array.reshape(shape))
    new_full = lifted(lambda array, shape, value: np.full(shape, value, array.dtype))
    contiguous = detach = lifted(np.asarray)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.array[plain(index)] = plain(value)

    def __len__(self) -> int:
        return len(self.array)

    def __iter__(self) -> Iterator["Tensor"]:
        return map(Tensor, self.array)

    def __bool__(self) -> bool:
        return bool(self.array)

    def numpy(self) -> Any:
        return self.array.view()  # the caller may make it read-only

    def tolist(self) -> Any:
        return self.array.tolist()

    def item(self) -> Any:
        return self.array.item()

    def numel(self) -> int:
        return self.array.size

    def to(self, like: "Tensor | str") -> "Tensor":
        return self if isinstance(like, str) else Tensor(np.asarray(self.array, like.array.dtype))

    def flatten(self, start_dim: int = 0) -> "Tensor":
        return self.view(*self.shape[:start_dim], -1)

    def unflatten(self, dim: int, sizes: tuple[int, ...]) -> "Tensor":
        return self.view(*self.shape[:dim], *sizes, *self.shape[dim:][1:])

    def repeat_interleave(self, repeats: int, dim: int) -> "Tensor":
        return Tensor(self.array.repeat(repeats, dim))

    def index_fill(self, dim: int, index: "Tensor", value: float) -> "Tensor":
        filled = self.array.copy()
        np.moveaxis(filled, dim, 0)[index.array] = value
        return Tensor(filled)

    def scatter(self, dim: int, index: "Tensor", values: "Tensor") -> "Tensor":
        filled = self.array.copy()
        np.put_along_axis(filled, index.array, values.array, dim)
        return Tensor(filled)

    def _below_top(self, dim: int) -> Any:
        with np.errstate(invalid="ignore"):  # a row of -∞ gives NaN, as in torch
            return self.array - self.array.max(dim, keepdims=True)

    def softmax(self, dim: int) -> "Tensor":
        powers = np.exp(self._below_top(dim))
        return Tensor(powers / powers.sum(dim, keepdims=True))

    def logsumexp(self, dim: int) -> "Tensor":
        return Tensor(np.log(np.exp(self._below_top(dim)).sum(dim)) + self.array.max(dim))

    def log_softmax(self, dim: int) -> "Tensor":
        return Tensor(self.array - np.expand_dims(self.logsumexp(dim).array, dim))

    def max(self, dim: int) -> tuple["Tensor", "Tensor"]:
        return Tensor(self.array.max(dim)), Tensor(self.array.argmax(dim))

    def sort(self, *, descending: bool, stable: bool) -> tuple["Tensor", "Tensor"]:
        order = np.argsort(-self.array if descending else self.array, stable=stable)
        return Tensor(np.take_along_axis(self.array, order, -1)), Tensor(order)

    def topk(self, k: int) -> SimpleNamespace:
        top = np.argpartition(self.array, -k)[..., -k:]
        values, order = Tensor(np.take_along_axis(self.array, top, -1)).sort(
            descending=True, stable=True
        )
        return SimpleNamespace(
            values=values, indices=Tensor(np.take_along_axis(top, order.array, -1))
        )


def _refusal(name: str) -> Callable[..., Any]:
    return lambda self, *_: self.__getattr__(name)


# Python does not ask `__getattr__` for an operator.
for _name in "radd rmul rtruediv pow floordiv mod or invert lt le gt abs int float".split():
    if f"__{_name}__" not in vars(Tensor):
        setattr(Tensor, f"__{_name}__", _refusal(f"__{_name}__"))
