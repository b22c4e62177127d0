"""torch.nn, for a network that is loaded and run, and never trained."""

from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from viz.site.stand_ins.tensor import Tensor, lifted, missing

Parameter = lifted(np.asarray)
init = SimpleNamespace(normal_=lambda tensor, std: tensor)  # a checkpoint's weights replace them


def __getattr__(name: str) -> Any:
    raise missing(f"torch.nn.{name}", "nn.py")


class _Functional:
    embedding = staticmethod(lifted(lambda ids, table: table[ids]))
    normalize = staticmethod(lifted(lambda x: x / np.linalg.norm(x, axis=1, keepdims=True)))

    def __getattr__(self, name: str) -> Any:
        raise missing(f"torch.nn.functional.{name}", "nn.py")


functional = _Functional()


class Module:
    training = False

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.forward(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        raise missing(f"Module.{name}", "nn.py")

    def eval(self) -> Self:
        return self

    def requires_grad_(self, wanted: bool) -> Self:
        return self

    def children(self) -> Iterator["Module"]:
        return (part for part in vars(self).values() if isinstance(part, Module))

    def modules(self) -> Iterator["Module"]:
        yield self
        for child in self.children():
            yield from child.modules()

    def state_dict(self) -> dict[str, Tensor]:
        state = {name: part for name, part in vars(self).items() if isinstance(part, Tensor)}
        for name, part in vars(self).items():
            if isinstance(part, Module):
                state |= {f"{name}.{inner}": each for inner, each in part.state_dict().items()}
        return state

    def load_state_dict(self, weights: Mapping[str, Tensor]) -> None:
        for name, parameter in self.state_dict().items():
            parameter[...] = weights[name]


class ModuleList(Module):
    def __init__(self, modules: Iterable[Module]) -> None:
        vars(self).update((str(index), module) for index, module in enumerate(modules))

    def __iter__(self) -> Iterator[Module]:
        return self.children()

    def __getitem__(self, index: int) -> Module:
        return list(self)[index]


class Dropout(Module):
    def __init__(self, rate: float) -> None:
        """It is called only in training."""


class Linear(Module):
    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        self.weight = Tensor(np.zeros((outputs, inputs), np.float32))
        self.bias = Tensor(np.zeros(outputs, np.float32)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = x @ self.weight.T
        return product if self.bias is None else product + self.bias


class LayerNorm(Module):
    def __init__(self, width: int) -> None:
        self.weight, self.bias = (Tensor(np.zeros(width, np.float32)) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        centred = x.array - x.array.mean(-1, keepdims=True)
        variance = (centred * centred).mean(-1, keepdims=True)
        return Tensor(centred / np.sqrt(variance + 1e-5)) * self.weight + self.bias
