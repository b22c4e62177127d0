"""The models that pages may use, by key. A key is never treated as a path or a download."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache

from model.backends.hub.suggested import SUGGESTED, full_name
from model.backends.locate import (
    BUNDLED_MODELS,
    DEFAULT_MODEL,
    find_folder,
    is_downloaded,
    load_backend,
)
from model.support.errors import HeedmapError
from model.trace.records import Array, Trace
from model.trace.request import Request
from viz.answers.chat import CHAT_MODEL
from viz.answers.question import Subject
from viz.server.backlog import Backlog
from viz.server.fair_cache import FairCache

if TYPE_CHECKING:
    from model.backends.base import Backend

TRACE_CACHE_BYTES = 320 * 2**20
SMALLEST_CHARGE = TRACE_CACHE_BYTES // 128  # so that at most 128 traces are kept
VISITORS_SHARE = 8  # past this part of a full cache, a visitor's own traces go first
MODEL_CACHE_BYTES = 1200 * 2**20  # for models opened from the picker


def _arrays(value: object) -> Iterator[Array]:
    if isinstance(value, np.ndarray):
        yield value
    elif is_dataclass(value):
        for name, part in vars(value).items():
            if name not in ("queries", "keys", "tokens", "steps", "beams", "output_gram"):
                yield from _arrays(part)
    elif isinstance(value, tuple):
        for part in value:
            yield from _arrays(part)


def _charge(trace: Trace) -> int:
    """Bytes held, counting once the arrays that layers share."""
    sizes = {array.ctypes.data: array.nbytes for array in _arrays(trace)}
    return max(SMALLEST_CHARGE, sum(sizes.values()))


@dataclass
class Settings:
    classroom: bool = False
    open_browser: bool | None = None  # None under `streamlit run`, which has flags of its own
    default_model: str = DEFAULT_MODEL


class Catalog:
    def __init__(self) -> None:
        self.settings = Settings()
        self._sources: dict[str, str | Path] = {name: name for name in BUNDLED_MODELS}
        self._kept: dict[str, Backend] = {}  # bundled, or given by the owner at the start
        self._opened: LRUCache[str, Backend] = LRUCache(
            MODEL_CACHE_BYTES, lambda backend: min(MODEL_CACHE_BYTES, backend.size_in_bytes)
        )
        self._toys: dict[str, Backend] = {}  # toys.py bounds these
        self.backlog = Backlog()
        self._traces: FairCache[tuple[str, Request], Trace] = FairCache(
            TRACE_CACHE_BYTES, TRACE_CACHE_BYTES // VISITORS_SHARE, self.backlog.__contains__
        )
        self._lock = threading.RLock()
        self._loading: dict[str, threading.Lock] = {}

    def shared_keys(self, look_in_cache: bool = False) -> list[str]:
        """What every visitor may use. A class also gets the lesson's chat model, if it is here."""
        has_chat = look_in_cache and self.settings.classroom and is_downloaded(CHAT_MODEL)
        return list(dict.fromkeys([*BUNDLED_MODELS, *self._kept, *[CHAT_MODEL] * has_chat]))

    def usable_keys(self, owner: bool, look_in_cache: bool) -> list[str]:
        """What can be opened with no download. Toy models are known only to their makers."""
        if not owner:
            return self.shared_keys(look_in_cache)
        downloaded = filter(is_downloaded, SUGGESTED if look_in_cache else ())
        return list(dict.fromkeys([*self._sources, *self._kept, *downloaded]))

    def teaches_lesson(self, key: str) -> bool:
        """Known without loading anything."""
        loaded = self.loaded(key)
        return loaded.description.teaches_lesson if loaded else key in BUNDLED_MODELS

    def knows(self, key: str, owner: bool) -> bool:
        if self.is_toy(key) or key in self.shared_keys(look_in_cache=key == CHAT_MODEL):
            return True
        return owner and (key in self._sources or (key in SUGGESTED and is_downloaded(key)))

    def source_of(self, key: str) -> str:
        """What `open` would take to open this model again. Nothing, for one given in memory."""
        return str(self._sources.get(key, "" if key in self._kept else key))

    def is_toy(self, key: str) -> bool:
        return key in self._toys

    def loaded(self, key: str) -> "Backend | None":
        with self._lock:
            return self._kept.get(key) or self._toys.get(key) or self._opened.get(key)

    def open(
        self, source: str, keep: bool = False, on_progress: Callable[[float], object] | None = None
    ) -> str:
        """Load what the owner named, downloading it if need be, and return its key."""
        folder = find_folder(source)
        if source in BUNDLED_MODELS:
            self.backend(source)
            return source
        origin = folder.resolve() if folder else short_name(source)
        backend = load_backend(origin, on_progress)
        with self._lock:
            key = base = origin.name if isinstance(origin, Path) else origin
            count = 1
            taken = dict.fromkeys(self._kept) | self._sources
            while taken.get(key, origin) != origin or (folder and key in SUGGESTED):
                count += 1
                key = f"{base} ({count})"
            self._sources[key] = origin
            (self._kept if keep else self._opened)[key] = backend
            self._traces.drop(lambda cached: cached[0] == key)
        return key

    def add(self, backend: "Backend") -> str:
        """Share a model that is in memory, and return its key."""
        with self._lock:
            key = backend.description.name
            while key in (*self._sources, *self._kept, *SUGGESTED):
                key += " (yours)"
            self._kept[key] = backend
        return key

    def add_toy(self, key: str, backend: "Backend") -> None:
        with self._lock:
            self._toys[key] = backend

    def drop_toy(self, key: str) -> None:
        with self._lock:
            self._toys.pop(key, None)
            self._traces.drop(lambda cached: cached[0] == key)

    def backend(self, key: str) -> "Backend":
        """The model behind a key that `knows` has accepted."""
        if found := self.loaded(key):
            return found
        if key not in self._sources and key not in SUGGESTED:
            raise unknown_model()
        with self._loading.setdefault(key, threading.Lock()):
            if (found := self.loaded(key)) is None:  # unless another thread has just loaded it
                found = load_backend(self._sources.get(key) or full_name(key))
                with self._lock:
                    (self._kept if key in BUNDLED_MODELS else self._opened)[key] = found
        return found

    def has_trace(self, key: str, request: Request) -> bool:
        return (key, request) in self._traces

    def trace(self, key: str, request: Request, visitor: str = "") -> Trace:
        from model.trace.running import run_trace

        with self._lock:
            trace = self._traces.get((key, request))
        if trace is None:
            backend = self.backend(key)
            batched = self.backlog.output((key, request), backend, self._traces.__contains__)
            trace = run_trace(backend, request, batched)
            size = _charge(trace)
            with self._lock:
                self._traces.put((key, request), trace, visitor, size)
        return trace

    def subject(self, key: str, visitor: str = "", owner: bool = False) -> Subject:
        if (kept := self._kept.get(key)) and (current := kept.current()) is not kept:
            with self._lock:
                self._kept[key] = current
                self._traces.drop(lambda cached: cached[0] == key)
        return _Shared(self, key, visitor, owner)


class _Shared(Subject):
    """A model whose traces all visitors share."""

    def __init__(self, catalog: Catalog, key: str, visitor: str, owner: bool) -> None:
        super().__init__(key, catalog.backend(key))
        self._catalog, self._visitor, self._owner = catalog, visitor, owner

    def trace(self, request: Request) -> Trace:
        return self._catalog.trace(self.name, request, self._visitor)

    def bundled(self, name: str) -> Subject:
        return self if name == self.name else self._catalog.subject(name, self._visitor)

    def if_downloaded(self, name: str) -> Subject | None:
        allowed = self._catalog.knows(name, self._owner)
        return self._catalog.subject(name, self._visitor) if allowed else None


def unknown_model() -> HeedmapError:
    return HeedmapError("That model is not open on this server. Choose one from the list.")


def short_name(name: str) -> str:
    whole = full_name(name)
    return next((short for short, full in SUGGESTED.items() if full == whole), whole)


CATALOG = Catalog()
