"""An LRU cache that evicts first from visitors who hold more than their share."""

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
ALWAYS_KEPT = 2  # a visitor's newest entries are spared, however large, as Compare needs two


class _Entry(NamedTuple, Generic[V]):
    value: V
    visitor: str
    size: int


class FairCache(Generic[K, V]):
    """Least recently used, within `capacity`. The caller holds the lock."""

    def __init__(
        self, capacity: int, share: int, is_awaited: Callable[[K], bool] = lambda key: False
    ) -> None:
        self.capacity, self.share, self._is_awaited = capacity, share, is_awaited
        # Oldest first. An OrderedDict would hash every key each time that it is read through.
        self._entries: dict[K, _Entry[V]] = {}

    def __contains__(self, key: K) -> bool:
        return key in self._entries

    def get(self, key: K) -> V | None:
        if key not in self._entries:
            return None
        entry = self._entries[key] = self._entries.pop(key)
        return entry.value

    def put(self, key: K, value: V, visitor: str, size: int) -> None:
        self._entries.pop(key, None)
        self._entries[key] = _Entry(value, visitor, min(size, self.capacity))
        while sum(entry.size for entry in self._entries.values()) > self.capacity:
            del self._entries[self._next_to_evict()]

    def drop(self, is_stale: Callable[[K], bool]) -> None:
        for key in list(filter(is_stale, self._entries)):
            del self._entries[key]

    def _next_to_evict(self) -> K:
        held: Counter[str] = Counter()
        count = Counter(entry.visitor for entry in self._entries.values())
        for entry in self._entries.values():
            held[entry.visitor] += entry.size
        greedy = {who for who in held if held[who] > self.share and count[who] > ALWAYS_KEPT}
        excess = (key for key, entry in self._entries.items() if entry.visitor in greedy)
        # An entry that a waiting question is about would only be computed again.
        idle = (key for key in self._entries if not self._is_awaited(key))
        return next(chain(excess, idle, self._entries))
