"""Reading a checkpoint's float16 weights, whose checksum has been checked."""

import json
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from viz.site.stand_ins.tensor import Tensor

torch = sys.modules[__name__]  # for `safetensors.torch.load`
SafetensorError = ValueError


def _header(content: bytes) -> tuple[dict[str, Any], int]:
    """The index of the tensors, and where their bytes begin."""
    end = 8 + int.from_bytes(content[:8], "little")
    return json.loads(content[8:end]), end


def load(content: bytes) -> dict[str, Tensor]:
    index, start = _header(content)
    index.pop("__metadata__", None)
    types = {"F16": "<f2", "F32": "<f4"}
    data = memoryview(content)[start:]
    return {
        name: Tensor(np.ndarray(each["shape"], types[each["dtype"]], data, each["data_offsets"][0]))
        for name, each in index.items()
    }


def safe_open(path: Path, framework: str) -> AbstractContextManager[Any]:
    index, _ = _header(path.read_bytes())
    return nullcontext(SimpleNamespace(metadata=lambda: index.get("__metadata__")))
