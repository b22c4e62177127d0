"""Saved traces: a safetensors file whose metadata holds everything that is not an array."""

import hashlib
import json
import os

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

from model.support.errors import HeedmapError
from model.support.files import checked_path, write_atomically
from model.trace.records import Array, Attention, Trace

FORMAT = "heedmap-trace"
VERSION = "2"
READABLE = ("1", VERSION)  # version 2 only added fields, and each has a default
MAX_STRUCTURE_BYTES = 95 * 10**6  # safetensors reads a header of 100 MB at most


def _digest(structure: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(structure.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def trace_bytes(trace: Trace) -> bytes:
    arrays: dict[str, Array] = {}

    def set_aside(array: Array) -> object:
        if isinstance(array, np.generic):
            return array.item()
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(array)
        return name

    # msgspec would write null for NaN and infinity, which a broken model can give.
    structure = json.dumps(msgspec.to_builtins(trace, enc_hook=set_aside), separators=(",", ":"))
    metadata = {"format": FORMAT, "version": VERSION, "trace": structure}
    try:
        if len(json.dumps(structure)) > MAX_STRUCTURE_BYTES:
            raise ValueError(f"its labels take over {MAX_STRUCTURE_BYTES // 10**6} MB")
        _rebuilt(structure, arrays)
    except (msgspec.MsgspecError, ValueError) as error:
        raise HeedmapError(
            f"This trace is not saved, as it would not open again: {error}. Make a new or a "
            "smaller one."
        ) from None
    return safetensors.numpy.save(arrays, metadata | {"sha256": _digest(structure, arrays)})


def save_trace(trace: Trace, path: str | os.PathLike[str]) -> None:
    write_atomically(checked_path(path), trace_bytes(trace))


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


def _rebuilt(structure: str, arrays: dict[str, Array]) -> Trace:
    trace = msgspec.convert(json.loads(structure), Trace, dec_hook=lambda _, name: arrays[name])
    # A file with a correct checksum can still have been written by something else.
    if not trace.attentions:
        raise ValueError("it holds no attention")
    for each in trace.attentions:
        if not _shapes_agree(each):
            raise ValueError(f"the shapes in {each.kind} layer {each.layer} disagree")
    return trace


def load_trace(path: str | os.PathLike[str]) -> Trace:
    """Open a trace that `Trace.save` wrote. Needs neither the model nor torch."""
    path = checked_path(path)
    try:
        path.open("rb").close()  # safetensors would not say why it cannot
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
        return _rebuilt(metadata["trace"], arrays)
    except OSError as error:
        reason = error.strerror or error
        raise HeedmapError(f"{path} cannot be read ({reason}). Check the path.") from None
    except (
        safetensors.SafetensorError,
        msgspec.MsgspecError,
        ValueError,
        LookupError,
        TypeError,
        RecursionError,
    ) as error:
        raise HeedmapError(
            f"{path} is damaged, or is not a saved trace ({error}). Save the trace again."
        ) from None
