"""Heedmap shows a real Transformer at work. This is its whole public API: see docs/api.md."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from model.analysis.heads import HeadScore
from model.backends.hub import require_extra
from model.backends.locate import DEFAULT_MODEL, load_backend
from model.recording.weights import trace_from_weights
from model.support.errors import HeedmapError
from model.trace.file import load_trace
from model.trace.records import Attention, Trace

if TYPE_CHECKING:
    from heedmap.facade import Model
    from model.checking.report import Report
    from model.recording.recording import Recording

__all__ = [
    "Attention",
    "HeadScore",
    "HeedmapError",
    "Model",
    "Trace",
    "check",
    "from_weights",
    "load",
    "load_trace",
    "record",
    "wrap",
]


def load(model: str | os.PathLike[str] = DEFAULT_MODEL) -> "Model":
    """Load a bundled model ("en-fr", "zh-en"), a model's folder, or a Hugging Face model."""
    from heedmap.facade import Model

    return Model(load_backend(model))


def wrap(
    model: Any,
    tokenizer: Any = None,
    *,
    encode: Callable[[str], Any] | Sequence[Callable[[str], Any]] | None = None,
    decode: Callable[[list[int]], str] | Sequence[Callable[[list[int]], str]] | None = None,
    context: int | None = None,
    forward: Callable[..., Any] | None = None,
    start: int | None = None,
    end: int | None = None,
) -> "Model":
    """Run a model that is already in memory. It is not modified.

    A transformers model needs its `tokenizer`. Your own module needs `encode` (text to ids),
    `decode` (ids to text) and `context`, the most positions that it takes. docs/live.md has more.
    """
    from heedmap.facade import Model

    own = (encode, decode, context, forward, start, end)
    given = any(each is not None for each in own)
    if given and tokenizer is not None:
        raise HeedmapError("Give wrap() a tokenizer, or else encode= and decode=, but not both.")
    if given or (tokenizer is None and "transformers" not in sys.modules):
        from model.backends.live.backend import wrap_module

        return Model(wrap_module(model, *own))
    require_extra("a transformers model")
    from model.backends.hub.backend import wrap_model

    return Model(wrap_model(model, tokenizer))


def record(module: Any, *, max_bytes: float = 1e9) -> "Recording":
    """Watch a PyTorch module or function in a `with` block. Then the recording's `trace` shows it.

    It keeps as many items of the batch as fit in `max_bytes`.
    """
    from model.recording.recording import Recording

    return Recording(module, max_bytes)


def check(module: Any, /, *args: Any, **kwargs: Any) -> "Report":
    """Test a PyTorch module by experiment, on its usual arguments. It is left as it was.

    `causal=True` or `causal=False` says whether it should hide the future.
    """
    from model.checking.checker import check_module

    return check_module(module, args, kwargs)


def from_weights(weights: Any, tokens: Any = None, key_tokens: Any = None) -> Trace:
    """A trace of weights alone: [layer, head, query, key], or transformers' `attentions`.

    `tokens` labels the queries, and the keys too unless `key_tokens` does.
    """
    return trace_from_weights(weights, tokens, key_tokens)


def __getattr__(name: str) -> object:
    # Model brings in torch, which takes seconds and which a saved trace does not need.
    if name == "Model":
        from heedmap.facade import Model

        return Model
    raise AttributeError(f"module 'heedmap' has no attribute {name!r}")
