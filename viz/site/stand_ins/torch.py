"""The functions of `torch` itself."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np

from viz.site.stand_ins import nn as nn
from viz.site.stand_ins.tensor import Tensor, lifted, missing

inf, float32, bool = np.inf, np.float32, np.bool
Size, device = tuple, str
from_numpy, where, zeros_like = Tensor, lifted(np.where), lifted(np.zeros_like)
random = SimpleNamespace(fork_rng=lambda devices: nullcontext())


def __getattr__(name: str) -> Any:
    raise missing(f"torch.{name}", "torch.py")


def inference_mode() -> Callable[[Any], Any]:
    return lambda function: function


def tensor(values: Any) -> Tensor:
    array = np.array(values)
    return Tensor(array.astype(float32) if array.dtype == np.float64 else array)


def arange(*limits: int, dtype: Any = None, device: str = "cpu") -> Tensor:
    return Tensor(np.array(range(*limits), dtype))


def zeros(*shape: int) -> Tensor:
    return Tensor(np.zeros(shape, float32))


empty = zeros


def ones(*shape: int, dtype: Any, device: str = "cpu") -> Tensor:
    return Tensor(np.ones(shape, dtype))


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return Tensor(np.concatenate([each.array for each in tensors], dim))


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return Tensor(np.stack([each.array for each in tensors], dim))
