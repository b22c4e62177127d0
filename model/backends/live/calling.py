"""Calling a user's code: the module is left as it was, and an error names the user's own line."""

import contextlib
import os
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from model.support.errors import HeedmapError
from model.support.wording import counted, reason_of

# One for all modules, since two may share layers, and all share torch's random generator.
_ONE_AT_A_TIME = threading.RLock()
_OURS = f"{Path(__file__).parents[2]}{os.sep}"
_LIBRARIES = (_OURS, sysconfig.get_path("stdlib"), "site-packages", "dist-packages")


@contextlib.contextmanager
def reporting(what: str, advice: Mapping[type, str] | None = None) -> Iterator[None]:
    """Turn an exception into a message that a page can show. It stays chained, for debuggers."""
    try:
        yield
    except HeedmapError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if not any(folder in f.filename for folder in _LIBRARIES)]
        said = reason_of(error) if str(error).strip() else ""
        message = f"{what} raised {type(error).__name__}{': ' * bool(said)}{said}."
        message += (advice or {}).get(type(error), "")
        if own:
            file, last = Path(own[-1].filename), own[-1]
            name = "a cell" if file.stem.isdigit() or "ipython-input" in file.name else file.name
            message += f" See line {last.lineno} of {name}, in {last.name}: {last.line}"
        raise HeedmapError(message.rstrip(": ")) from error


@contextlib.contextmanager
def _borrowed(module: nn.Module) -> Iterator[None]:
    """Evaluation mode, on copies of the buffers and lists. Afterwards every attribute is put back.

    It does not call `eval`, which a class may override to change its weights.
    """
    saved = [(vars(each), dict(vars(each))) for each in module.modules()]
    try:
        for now, before in saved:
            now |= {name: list(value) for name, value in before.items() if type(value) is list}
            buffers = before["_buffers"].items()
            now["_buffers"] = {name: b if b is None else b.clone() for name, b in buffers}
            now["training"] = False
        yield
    finally:
        for now, before in saved:
            now |= before
            for name in now.keys() - before.keys():
                del now[name]


def _logits_in(output: Any, length: int) -> Tensor:
    """[position, vocabulary], for every position or only the last."""
    named = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", None)
    each: Any
    for each in (named, *(output if isinstance(output, tuple | list) else [output])):
        is_real = isinstance(each, Tensor) and each.is_floating_point() and each.ndim
        if is_real and each.shape[:-1].numel() in (1, length) and each.shape[-1] > 1:
            logits: Tensor = each.reshape(-1, each.shape[-1]).to("cpu", torch.float32, copy=True)
            is_softmax = logits.min() >= 0 and (logits.sum(-1) - 1).abs().max() < 1e-2
            return logits.clamp(min=1e-38).log() if is_softmax else logits
    got = f"shape {list(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
    raise HeedmapError(
        f"No logits were found in the module's output ({got}). Give wrap() a forward= function "
        f"that returns them as [batch, token, vocabulary], here [1, {length}, vocabulary]."
    )


class UserModule:
    """The module, and the way to call it."""

    def __init__(self, module: nn.Module, forward: Callable[..., Any] | None) -> None:
        self.module: nn.Module = getattr(module, "_orig_mod", module)  # torch.compile wraps it
        self.name = type(self.module).__name__
        self._forward = forward or self.module
        self._longest = 0  # of the passes that worked

    @torch.no_grad()
    def fingerprint(self) -> int:
        """It changes with the weights. torch's own counter misses a write through `.data`."""
        with _ONE_AT_A_TIME:
            tensors = [*self.module.parameters(), *self.module.buffers()]
            return hash(str([(t.is_inference() or t._version, t.sum().item()) for t in tensors]))

    def logits(
        self,
        source: Sequence[int],
        ids: Sequence[int],
        *watching: contextlib.AbstractContextManager[object],
    ) -> Tensor:
        """One pass on a batch of one, inside `watching`. With no encoder, `source` is empty."""
        with _ONE_AT_A_TIME, contextlib.ExitStack() as stack:
            device = next((each.device for each in self.module.parameters()), torch.device("cpu"))
            stack.enter_context(torch.inference_mode(False))  # what it caches may be trained on
            stack.enter_context(torch.no_grad())
            stack.enter_context(torch.random.fork_rng([device] if device.type == "cuda" else []))
            torch.default_generator.manual_seed(0)
            stack.enter_context(_borrowed(self.module))
            rows = [torch.tensor([list(each)], device=device) for each in (source, ids) if each]
            # Any function mode keeps nn.Transformer off its fused path, which hides the heads.
            for each in (torch.overrides.BaseTorchFunctionMode(), *watching):
                stack.enter_context(each)
            shapes = " and ".join(str([*row.shape]) for row in rows)
            with reporting(f"On ids of shape {shapes}, {self.name}", self._advice(rows)):
                output = self._forward(*rows)
            self._longest = max(self._longest, len(source), len(ids))
        return _logits_in(output, len(ids))

    def _advice(self, rows: Sequence[Tensor]) -> dict[type, str]:
        """The argument of `wrap` that may be at fault, by the kind of error."""
        length = max(row.shape[1] for row in rows)
        if not self._longest:
            return {
                TypeError: " For an encoder-decoder give start=, and for other arguments forward=."
            }
        shorter = f" If it takes fewer than {counted(length, 'position')}, lower context=."
        kinds = (IndexError, RuntimeError, AssertionError) if length > self._longest else ()
        return dict.fromkeys(kinds, shorter)
