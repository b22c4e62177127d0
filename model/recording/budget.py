"""Keeping a recording within its memory, by dropping the last items of the batch."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from model.recording.attention_call import ARRAYS, AttentionCall


def _own_arrays(calls: Sequence[AttentionCall]) -> Iterator[tuple[AttentionCall, str]]:
    """In a generation, the earlier steps' keys are views of the last step's."""
    last = calls[-1]
    for call in calls:
        for name in ARRAYS:
            array = getattr(call, name)
            view = name == "k" and call is not last and np.may_share_memory(array, last.k)
            if array is not None and not view:
                yield call, name


def _size(calls: Sequence[AttentionCall]) -> int:
    return sum(getattr(call, name).nbytes for call, name in _own_arrays(calls))


def _keep_first(calls: Sequence[AttentionCall], items: int) -> None:
    own = list(_own_arrays(calls))
    views = set(calls) - {call for call, name in own if name == "k"}
    for call, name in own:
        if len(array := getattr(call, name)) > items:
            setattr(call, name, array[:items].copy())
    for call in views:
        if call.k is not None and (keys := calls[-1].k) is not None:
            call.k = keys[:, :, : call.k.shape[2]]


class Budget:
    def __init__(self, max_bytes: float) -> None:
        self.max_bytes = max_bytes
        self.items: float = math.inf  # how many are kept; 0 once even the first does not fit
        self._at_most = 0  # an upper bound on the bytes held, as an exact count is slow

    def admit(self, call: AttentionCall) -> None:
        call.items = len(call.weights)
        _keep_first([call], int(min(call.items, self.items)))
        self._at_most += _size([call])

    def enforce(self, held: Sequence[Sequence[AttentionCall]]) -> None:
        """`held` has the calls of every series."""
        while self._at_most > self.max_bytes:
            self._at_most = sum(map(_size, held))
            if self._at_most > self.max_bytes:
                self.items = fewer = max(len(calls[-1].weights) for calls in held) // 2
                for calls in held:
                    _keep_first(calls, fewer)
