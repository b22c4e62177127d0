"""Saved traces: a safetensors file whose metadata holds everything that is not an array."""

import hashlib
import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from model.support.errors import HeedmapError
from model.support.files import write_atomically
from model.trace.records import Array, Trace

FORMAT = "heedmap-trace"
VERSION = "1"
MAX_BYTES = 2**31


def _digest(structure: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(structure.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def trace_bytes(trace: Trace) -> bytes:
    arrays: dict[str, Array] = {}

    def set_aside(array: Array) -> str:
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(array)
        return name

    structure = msgspec.json.encode(trace, enc_hook=set_aside).decode()
    metadata = {"format": FORMAT, "version": VERSION, "trace": structure}
    return safetensors.numpy.save(arrays, metadata | {"sha256": _digest(structure, arrays)})


def save_trace(trace: Trace, path: str | os.PathLike[str]) -> None:
    write_atomically(Path(path).expanduser(), trace_bytes(trace))


def _check_shapes(trace: Trace) -> None:
    """A file with a correct checksum can still have been written by something else."""
    if not trace.attentions:
        raise ValueError("it holds no attention")
    for each in trace.attentions:
        heads, queries, keys = each.weights.shape
        found = (each.q.shape[:2], each.k.shape[:2], each.v.shape[:2], each.mask.shape)
        expected = ((heads, queries), (heads, keys), (heads, keys), (queries, keys))
        if found != expected or (len(each.queries), len(each.keys)) != (queries, keys):
            raise ValueError(f"the shapes in {each.kind} layer {each.layer} disagree")


def load_trace(path: str | os.PathLike[str]) -> Trace:
    """Open a trace that `Trace.save` wrote. Needs neither the model nor torch."""
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise HeedmapError(f"{path} is over the limit of {MAX_BYTES >> 30} GB for a trace.")
        with safetensors.safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise ValueError("it is some other safetensors file")
            if metadata.get("version") != VERSION:
                raise HeedmapError(
                    f"{path} has format version {metadata.get('version')}, and this Heedmap "
                    f"reads version {VERSION}. Upgrade Heedmap."
                )
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        if _digest(metadata["trace"], arrays) != metadata["sha256"]:
            raise ValueError("its checksum is wrong")
        for array in arrays.values():
            array.flags.writeable = False

        def fetch(_: type, name: Any) -> Array:
            array: Array = arrays[name]
            return array

        trace = msgspec.json.decode(metadata["trace"], type=Trace, dec_hook=fetch)
        _check_shapes(trace)
    except OSError as error:
        reason = error.strerror or error
        raise HeedmapError(f"{path} cannot be read ({reason}). Check the path.") from None
    except (
        safetensors.SafetensorError,
        msgspec.MsgspecError,
        ValueError,
        KeyError,
        TypeError,
    ) as error:
        raise HeedmapError(
            f"{path} is damaged, or is not a saved trace ({error}). Save the trace again."
        ) from None
    return trace
