"""The Train page's runs: queued, one at a time, and known only by an unguessable key."""

import io
import secrets
import threading
import zipfile
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

import msgspec
from cachetools import LRUCache

from model.support.errors import HeedmapError
from model.trace.request import Index, checked
from viz.server.catalog import CATALOG, MOST_TOY_MODELS
from viz.server.lanes import Lane
from viz.wire import pack

TRAINING = Lane(most_waiting=30, most_each=1)


@dataclass
class _Run:
    visitor: str
    about: dict[str, object]
    snapshots: list[bytes] = field(default_factory=list)  # as JSON, a tenth of the memory
    stop: threading.Event = field(default_factory=threading.Event)
    job: Future[None] = field(default_factory=Future)


@dataclass(frozen=True)
class _Which:
    run: str
    since: Index = 0


_RUNS: LRUCache[str, _Run] = LRUCache(MOST_TOY_MODELS)
_LOCK = threading.Lock()


def _find(key: str) -> _Run:
    with _LOCK:
        if key in _RUNS:
            return _RUNS[key]
    raise HeedmapError("That run is no longer on the server. Press Train to start another.")


def _start(visitor: str, fields: object) -> bytes:
    from model.backends.translator import Translator
    from model.training.toy import EXAMPLES, STEPS, TASKS, Recipe, ToyRun

    recipe = checked(fields, Recipe)
    key = f"toy-{recipe.task}-{secrets.token_hex(8)}"
    digits = EXAMPLES[0].split()
    about = {
        "recipe": recipe,
        "steps": STEPS,
        "source": digits,
        "target": TASKS[recipe.task](digits),
    }
    run = _Run(visitor, about)

    def train() -> None:
        toy = ToyRun(recipe)
        for snapshot in toy.train():
            run.snapshots.append(msgspec.json.encode(snapshot))
            if run.stop.is_set():
                break
        CATALOG.add_toy(key, Translator(key, toy.checkpoint()))

    with _LOCK:
        for earlier in _RUNS.values():
            if earlier.visitor == visitor:
                _halt(earlier)
        run.job = TRAINING.submit(visitor, train)
        _RUNS[key] = run
    return pack(key)


def _halt(run: _Run) -> None:
    run.stop.set()
    run.job.cancel()


def _stop(_: str, fields: object) -> bytes:
    _halt(_find(checked(fields, _Which).run))
    return pack(None)


def _status(_: str, fields: object) -> bytes:
    which = checked(fields, _Which)
    run = _find(which.run)
    state = "training" if run.job.running() else "waiting"
    if run.job.cancelled():
        state = "cancelled"
    elif run.job.done():
        run.job.result()  # raises what training raised
        state = "stopped" if run.stop.is_set() else "finished"
    snapshots = list(map(msgspec.Raw, run.snapshots[which.since :]))
    ahead = TRAINING.ahead_of(run.visitor)
    return pack(run.about | {"state": state, "ahead": ahead, "snapshots": snapshots})


def _download(_: str, fields: object) -> bytes:
    from model.backends.translator import Translator

    key = checked(fields, _Which).run
    backend = CATALOG.backend(key) if CATALOG.is_toy(key) else None
    if not isinstance(backend, Translator):
        raise HeedmapError("Only a model trained on this page can be downloaded. Press Train.")
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as folder:
        for name, content in backend.checkpoint.files().items():
            folder.writestr(f"{key.rpartition('-')[0]}/{name}", content)
    return archive.getvalue()


ACTIONS: dict[str, Callable[[str, object], bytes]] = {
    "train": _start,
    "training": _status,
    "stop": _stop,
    "download": _download,
}
