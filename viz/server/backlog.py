"""The requests that are waiting, so that sentences for one model can be decoded together."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from model.trace.request import Request

if TYPE_CHECKING:
    from model.backends.base import Backend

Wanted = tuple[str, Request]  # a model's key, and what it is asked


@dataclass
class _Waiting:
    visitors: list[str] = field(default_factory=list)
    # The output that another's batch found, and the backend that it ran on.
    decoded: "tuple[Backend, Sequence[int]] | None" = None


class Backlog:
    """The first job that has to decode takes others along, and leaves their outputs here."""

    def __init__(self) -> None:
        self._waiting: dict[Wanted, _Waiting] = {}
        self._lock = threading.Lock()

    def __contains__(self, wanted: Wanted) -> bool:
        return wanted in self._waiting

    @contextmanager
    def waiting(self, wanted: Wanted, visitor: str) -> Iterator[None]:
        with self._lock:
            entry = self._waiting.setdefault(wanted, _Waiting())
            entry.visitors.append(visitor)
        try:
            yield
        finally:
            with self._lock:
                entry.visitors.remove(visitor)
                if not entry.visitors:
                    del self._waiting[wanted]

    def output(
        self, wanted: Wanted, backend: "Backend", is_traced: Callable[[Wanted], bool]
    ) -> Sequence[int] | None:
        """The request's greedy output, if it shares a batch with others."""
        from model.trace.batching import decode_together

        key, request = wanted
        with self._lock:
            own = self._waiting.get(wanted)
            if own and own.decoded and own.decoded[0] is backend:
                return own.decoded[1]
            # One for each visitor, so that nobody's flood slows the batches of the rest.
            others = {
                entry.visitors[0]: other
                for other, entry in self._waiting.items()
                if other[0] == key and not (entry is own or entry.decoded or is_traced(other))
            }
        if not others:
            return None
        outputs = decode_together(backend, request, [other for _, other in others.values()])
        with self._lock:
            for other, output in outputs.items():
                if entry := self._waiting.get((key, other)):
                    entry.decoded = backend, output
        return outputs.get(request)
