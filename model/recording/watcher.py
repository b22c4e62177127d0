"""Seeing every operation that torch runs on this thread, and changing none.

A dispatch mode sits below `@`, einsum and nn.MultiheadAttention, which all reach it as the same
few operations. Unlike a TorchFunctionMode or a hook, it does not turn nn.Transformer off its fused
path, which would change the output at padded positions.
"""

import contextlib
import functools
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from model.recording.follower import Follower
from model.recording.operations import Operation, tensors_in

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


class Watcher(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, follower: Follower) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._follower = follower

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        in_backward = torch._C._current_graph_task_id() != -1
        if in_backward or not isinstance(func, torch._ops.OpOverload):
            return func(*args, **kwargs)
        read: list[Tensor] = tensors_in((*args, *kwargs.values()))
        if _is_composite(func) and not any(tensor.is_nested for tensor in read):
            # Inference mode passes composite operations whole, so run torch's decomposition.
            with _as_the_caller_had_it(func), self:
                return func._op_dk(_COMPOSITE, *args, **kwargs)
        names = (argument.name for argument in func._schema.arguments)
        name = func.overloadpacket.__name__
        operation = Operation(name, dict(zip(names, args, strict=False)) | kwargs, read)
        self._follower.prepare(operation)
        result = func(*args, **kwargs)
        self._follower.follow(operation, tensors_in([result]))
        return result


def _as_the_caller_had_it(func: Any) -> contextlib.AbstractContextManager[object]:
    """Let autocast and autograd apply to the operations that a composite one breaks into.

    Not for views and in-place operations: torch has already applied both to those.
    """
    views = any(argument.alias_info for argument in func._schema.arguments)
    return contextlib.nullcontext() if views else torch.overrides.enable_reentrant_dispatch()


@functools.cache
def _is_composite(func: Any) -> bool:
    """In C++. Batch norm has such a kernel only in Python, and to call it in C++ is a segfault."""
    known = func.namespace == "aten" and torch._C._dispatch_has_kernel(func.name())
    return known and torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), _COMPOSITE)
