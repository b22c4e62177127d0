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
from model.trace.records import Array, Attention, Trace

FORMAT = "heedmap-trace"
VERSION = "2"
READABLE = ("1", VERSION)  # version 2 only added fields, and each has a default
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


def _shapes_agree(each: Attention) -> bool:
    heads, queries, keys = each.weights.shape
    pairs: list[tuple[object, object]] = [
        (each.mask.shape, (queries, keys)),
        ((len(each.queries), len(each.keys)), (queries, keys)),
    ]
    if each.q is not None and each.k is not None and each.v is not None and each.z is not None:
        d_k, d_v = each.q.shape[-1], each.v.shape[-1]
        pairs += [
            (each.q.shape, (heads, queries, d_k)),
            (each.k.shape, (heads, keys, d_k)),
            (each.v.shape, (heads, keys, d_v)),
            (each.z.shape, (heads, queries, d_v)),
        ]
    if each.bias is not None:
        pairs.append((each.bias.shape, each.weights.shape))
    if each.sinks is not None:
        pairs.append((each.sinks.shape, (heads,)))
    all_or_none = len({part is None for part in (each.q, each.k, each.v, each.z, each.scale)}) == 1
    return all_or_none and each.weights.size > 0 and all(a == b for a, b in pairs)


def _check_shapes(trace: Trace) -> None:
    """A file with a correct checksum can still have been written by something else."""
    if not trace.attentions:
        raise ValueError("it holds no attention")
    for each in trace.attentions:
        if not _shapes_agree(each):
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
            if metadata.get("version") not in READABLE:
                raise HeedmapError(
                    f"{path} has format version {metadata.get('version')}, and this Heedmap "
                    f"reads up to version {VERSION}. Upgrade Heedmap."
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
        LookupError,
        TypeError,
    ) as error:
        raise HeedmapError(
            f"{path} is damaged, or is not a saved trace ({error}). Save the trace again."
        ) from None
    return trace
