"""The bytes that carry an answer to the browser. web/core/wire.js reads them.

Four bytes of header length, a JSON header, then each array's bytes at a multiple of four. The
browser uses those in place; as base64 inside the JSON they would be a third larger, and slow.
"""

import struct
from collections.abc import Mapping
from typing import Generic, TypeVar

import msgspec
import numpy as np

from model.trace.records import Array

_TYPES = {np.dtype(name): name for name in ("uint8", "float16", "float32")}
T = TypeVar("T")


class Packed(bytes, Generic[T]):
    """An answer whose header is a T. viz/browser_types.py gives the browser that type."""


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % 4)


def pack(header: T, arrays: Mapping[str, Array] | None = None) -> Packed[T]:
    index, blocks, offset = {}, [], 0
    for name, array in (arrays or {}).items():
        sent = array
        if array.dtype not in _TYPES:
            sent = array.astype(np.uint8 if array.dtype == bool else np.float32)
        block = _padded(sent.tobytes(), b"\0")
        rows, columns = sent.size // max(1, sent.shape[-1]), sent.shape[-1]
        index[name] = (_TYPES[sent.dtype], rows, columns, offset)
        blocks.append(block)
        offset += len(block)
    text = _padded(msgspec.json.encode({"header": header, "arrays": index}), b" ")
    return Packed(b"".join([struct.pack("<I", len(text)), text, *blocks]))
