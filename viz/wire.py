"""The bytes that carry an answer to the browser. web/core/wire.js reads them.

Four bytes of header length, a JSON header, then each array's bytes at a multiple of four.
"""

import struct
from collections.abc import Mapping

import msgspec

from model.trace.records import Array

_TYPES = ("uint8", "float16", "float32")


def _sent_as(array: Array) -> str:
    return "uint8" if array.dtype == bool else "float32"


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % 4)


def pack(header: object, arrays: Mapping[str, Array] | None = None) -> bytes:
    index, blocks, offset = {}, [], 0
    for name, array in (arrays or {}).items():
        sent = array if array.dtype.name in _TYPES else array.astype(_sent_as(array))
        block = _padded(sent.tobytes(), b"\0")
        rows, columns = sent.size // max(1, sent.shape[-1]), sent.shape[-1]
        index[name] = (sent.dtype.name, rows, columns, offset)
        blocks.append(block)
        offset += len(block)
    text = _padded(msgspec.json.encode({"header": header, "arrays": index}), b" ")
    return b"".join([struct.pack("<I", len(text)), text, *blocks])
