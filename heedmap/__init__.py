"""Heedmap shows a real Transformer at work. This is its whole public API: see docs/api.md."""

import os
from typing import TYPE_CHECKING, Any

from model.analysis.heads import HeadScore
from model.backends.locate import DEFAULT_MODEL, load_backend
from model.backends.recorded.weights import trace_from_weights
from model.support.errors import HeedmapError
from model.trace.file import load_trace
from model.trace.records import Attention, Trace

if TYPE_CHECKING:
    from heedmap.facade import Model
    from model.backends.recorded.recording import Recording

__all__ = [
    "Attention",
    "HeadScore",
    "HeedmapError",
    "Model",
    "Trace",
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


def wrap(model: Any, tokenizer: Any = None) -> "Model":
    """Trace a transformers model that is already in memory. It keeps working as before."""
    from model.backends.hub import require_extra

    require_extra("a transformers model")
    from heedmap.facade import Model
    from model.backends.hub.backend import wrap_model

    return Model(wrap_model(model, tokenizer))


def record(module: Any) -> "Recording":
    """Watch any PyTorch module inside a `with` block. Then the recording's `trace` shows it."""
    from model.backends.recorded.recording import Recording

    return Recording(module)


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
