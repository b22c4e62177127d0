"""Which of the user's modules is running, read from Python's stack. Nothing is hooked."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from torch import Tensor, nn

from model.recording.attention_call import is_triangle

Recordable = Callable[..., Any]  # a module, or a plain function
_DECODER = re.compile(r"(?i:causal|gpt|decoder|languagemodel)|LM(?![a-z])")
_NO_DECODER = re.compile(r"(?i:encoder|bert|masked(lm|language)|bidirectional)|MLM|ViT")
_MASK_OPTION = re.compile(r"causal|mask|decoder")


@dataclass(eq=False)
class ForwardPass:
    """One call of the user's module, and what happened anywhere in it."""

    dropouts: dict[str, float | None] = field(default_factory=dict)  # module -> rate
    nan: str = ""  # the module in which NaN first appeared, if it went on to spread


@dataclass(frozen=True)
class Place:
    name: str
    forward_pass: ForwardPass
    modules: tuple[nn.Module, ...]  # innermost first

    def means_to_be_causal(self) -> bool:
        """With its mask forgotten, only its names and buffers tell a decoder from an encoder."""
        own = [each for each in self.modules if not type(each).__module__.startswith("torch.")]
        names = " ".join(type(each).__name__ for each in own)
        options = vars(self.modules[0]).items()
        declined = any(value is False and _MASK_OPTION.search(name) for name, value in options)
        if declined or _NO_DECODER.search(names):
            return False
        buffers = self.modules[0].buffers(recurse=False)
        return bool(_DECODER.search(names)) or any(map(is_triangle, buffers))


def module_names(root: nn.Module) -> list[tuple[str, nn.Module]]:
    """The root comes first, under the name of its class."""
    title = type(getattr(root, "_orig_mod", root)).__name__  # torch.compile wraps it
    return [
        (re.sub(r"\.?_orig_mod", "", n).lstrip(".") or title, m) for n, m in root.named_modules()
    ]


def _with_attached(value: object, depth: int = 3) -> Iterator[Tensor]:
    """A quantised weight carries its scales as attributes, or in an object that does."""
    if isinstance(value, Tensor):
        yield value
    for attached in getattr(value, "__dict__", {}).values() if depth else ():
        yield from _with_attached(attached, depth - 1)


class Callers:
    def __init__(self, root: Recordable) -> None:
        # A function is known by its code, and an empty module stands in for it.
        self._code = None if isinstance(root, nn.Module) else inspect.unwrap(root).__code__
        named = (
            module_names(root) if isinstance(root, nn.Module) else [(root.__name__, nn.Module())]
        )
        self._root = named[0]
        self.title = named[0][0]
        self._modules = {id(module): (name, module) for name, module in named}
        self._frame: FrameType | None = None
        self._forward_pass = ForwardPass()

    def tensors(self) -> list[Tensor]:
        """Parameters, buffers and plain attributes."""
        return [
            tensor
            for _, module in self._modules.values()
            for value in (*module.parameters(False), *module.buffers(False), *vars(module).values())
            if isinstance(value, Tensor)
            for tensor in _with_attached(value)
        ]

    def owner(self, parameter: Tensor) -> str | None:
        for name, module in self._modules.values():
            if any(parameter is own for own in module.parameters(False)):
                return name
        return None

    def place(self) -> Place | None:
        """None outside the module."""
        running: list[tuple[FrameType, str, nn.Module]] = []
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            if frame.f_code is self._code:
                running.append((frame, *self._root))
            elif frame.f_code.co_varnames[:1] == ("self",) and (
                known := self._modules.get(id(frame.f_locals.get("self")))
            ):
                running.append((frame, *known))
        if not running:
            return None
        # A `generate` method calls its own module many times, and each is a forward pass.
        outermost, _, outer = running[-1]
        forwards = [f for f, _, m in running if m is outer and f.f_code.co_name == "forward"]
        if (frame := (forwards or [outermost])[-1]) is not self._frame:
            self._frame, self._forward_pass = frame, ForwardPass()
        # A softmax or a product in a module of its own is part of the module around it.
        modules = [(n, m) for _, n, m in running if not isinstance(m, nn.Softmax | nn.LogSoftmax)]
        names, found = zip(*modules or [running[0][1:]], strict=True)
        return Place(names[0], self._forward_pass, found)
