"""Heedmap shows a real Transformer at work. This is its whole public API: see docs/api.md."""

import os
from typing import TYPE_CHECKING, Any

from model.errors import HeedmapError
from model.heads import HeadScore
from model.locate import DEFAULT_MODEL, load_backend
from model.trace import Attention, Trace
from model.trace_file import load_trace

if TYPE_CHECKING:
    from model.model import Model

__all__ = ["Attention", "HeadScore", "HeedmapError", "Model", "Trace", "load", "load_trace", "wrap"]


def load(model: str | os.PathLike[str] = DEFAULT_MODEL) -> "Model":
    """Load a bundled model ("en-fr", "zh-en"), a model's folder, or a Hugging Face model."""
    from model.model import Model

    return Model(load_backend(model))


def wrap(model: Any, tokenizer: Any) -> "Model":
    """Trace a transformers model that is already in memory. It keeps working as before."""
    from model.hub import require_extra

    require_extra("a transformers model")
    from model.hub.backend import wrap_model
    from model.model import Model

    return Model(wrap_model(model, tokenizer))


def __getattr__(name: str) -> object:
    # Model brings in torch, which takes seconds and which a saved trace does not need.
    if name == "Model":
        from model.model import Model

        return Model
    raise AttributeError(f"module 'heedmap' has no attribute {name!r}")
