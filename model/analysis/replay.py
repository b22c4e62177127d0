"""Skipping the first layers of a run, in any network.

A change to one layer cannot alter the layers before it. So the intact run is taped once, and in
later runs those layers hand back their taped output without computing anything.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, cast

from torch import Tensor, nn

# Wraps each call of a layer. A context variable, because threads share the network.
_STAND_IN: ContextVar[Callable[[Callable[[], Any]], Any] | None] = ContextVar("tape", default=None)
_PREPARING = threading.Lock()


class _Skippable(nn.Module):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        call, stand_in = super().__call__, _STAND_IN.get()
        if stand_in is None:
            return call(*arguments, **named)
        return stand_in(lambda: call(*arguments, **named))


@cache
def _skippable(layer_class: type) -> type:
    return type(layer_class.__name__, (_Skippable, layer_class), {})


def _layers(module: nn.Module) -> Iterator[nn.Module]:
    """The members of the outermost module lists, which is where networks keep their layers."""
    for child in module.children():
        yield from child if isinstance(child, nn.ModuleList) else _layers(child)


def _tensors(output: Any) -> Iterator[Tensor]:
    if isinstance(output, Tensor):
        yield output
    elif isinstance(output, tuple):
        for part in output:
            yield from _tensors(part)


def _repeated(output: Any, copies: int) -> Any:
    """A layer's output for a batch of one, as a new output for a batch of `copies`."""
    if isinstance(output, Tensor):
        batched = output.ndim > 1 and len(output) == 1
        return output.repeat_interleave(copies if batched else 1, dim=0)
    if isinstance(output, tuple):
        return tuple(_repeated(part, copies) for part in output)
    return output


@contextmanager
def _standing_in(stand_in: Callable[[Callable[[], Any]], Any]) -> Iterator[None]:
    token = _STAND_IN.set(stand_in)
    try:
        yield
    finally:
        _STAND_IN.reset(token)


class Tape:
    """What each layer returned in one run, in the order of the calls."""

    def __init__(self) -> None:
        self.outputs: list[Any] = []

    @property
    def size_in_bytes(self) -> int:
        return sum(tensor.nbytes for tensor in _tensors(tuple(self.outputs)))

    @property
    def last_stream(self) -> Tensor:
        """[token, d_model]: the residual stream as the last layer left it."""
        return next(_tensors(self.outputs[-1]))[0]

    @contextmanager
    def recording(self, network: nn.Module) -> Iterator[None]:
        # A hook cannot skip a call, so each layer's class is swapped for a subclass that can.
        with _PREPARING:
            for layer in _layers(network):
                if not isinstance(layer, _Skippable):
                    layer.__class__ = _skippable(cast(type, type(layer)))

        def record(call: Callable[[], Any]) -> Any:
            output = call()
            self.outputs.append(_repeated(output, 1))  # later layers may change it in place
            return output

        with _standing_in(record):
            yield

    @contextmanager
    def replaying(self, layers: int, copies: int) -> Iterator[None]:
        """The first `layers` calls of a layer are answered from the tape."""
        taped = self.outputs[:layers]
        with _standing_in(lambda call: _repeated(taped.pop(0), copies) if taped else call()):
            yield
