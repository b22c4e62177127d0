"""The Train page's runs: queued, one at a time, and known only by an unguessable key."""

import io
import secrets
import threading
import zipfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from model.support.errors import HeedmapError
from model.trace.request import Index, checked
from model.training.toy_records import Recipe, Snapshot
from viz.server.catalog import CATALOG
from viz.server.costs import QUICK
from viz.server.lanes import Lane
from viz.wire import Packed, pack

MOST_RUNS, MOST_RUNS_EACH = 200, 6
TRAINING = Lane(most_waiting=30, most_each=1, quicker=[QUICK])
RunState = Literal["waiting", "training", "cancelled", "stopped", "finished"]


class RunStatus(msgspec.Struct):
    name: str  # what it is downloaded as
    recipe: Recipe
    steps: int
    source: list[str]  # the example that the snapshots are of
    target: list[str]
    state: RunState = "waiting"
    ahead: int = 0  # runs before it in the queue
    snapshots: tuple[Snapshot, ...] = ()


@dataclass
class _Run:
    visitor: str
    about: RunStatus
    snapshots: list[bytes] = field(default_factory=list)  # as JSON, a tenth of the memory
    cut_short: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    job: Future[None] = field(default_factory=Future)


@dataclass(frozen=True)
class _RunQuery:
    run: str
    since: Index = 0


_RUNS: dict[str, _Run] = {}  # oldest first
_LOCK = threading.Lock()


def _find(key: str) -> _Run:
    with _LOCK:
        if key in _RUNS:
            return _RUNS[key]
    raise HeedmapError("That run is no longer on the server. Press Train to start another.")


def _start(visitor: str, fields: object) -> Packed[str]:
    from model.backends.translator import Translator
    from model.training.toy import EXAMPLES, STEPS, TASKS, ToyRun

    recipe = checked(fields, Recipe)
    key = f"toy-{recipe.task}-{secrets.token_hex(8)}"
    digits = EXAMPLES[0].split()
    target = list(TASKS[recipe.task](digits))
    run = _Run(visitor, RunStatus(recipe.file_name, recipe, STEPS, digits, target))

    def train() -> None:
        toy = ToyRun(recipe)
        for snapshot in toy.train():
            run.snapshots.append(msgspec.json.encode(snapshot))
            if run.stop.is_set() and snapshot.step < STEPS:
                run.about.name += f"-step-{snapshot.step}"
                run.cut_short = True
                break
        model = Translator(key, toy.checkpoint())
        with _LOCK:
            if key in _RUNS:
                CATALOG.add_toy(key, model)

    with _LOCK:
        for earlier in _RUNS.values():
            if earlier.visitor == visitor:
                _halt(earlier)
        run.job = TRAINING.submit(visitor, train)
        _RUNS[key] = run
        _make_room(visitor, key)
    return pack(key)


def _make_room(visitor: str, newest: str) -> None:
    """Over a limit, drop a run of this visitor if they have over two, else of who has most."""
    counts = Counter(run.visitor for run in _RUNS.values())
    if counts[visitor] <= MOST_RUNS_EACH and len(_RUNS) <= MOST_RUNS:
        return
    loser = visitor if counts[visitor] > 2 else counts.most_common(1)[0][0]
    theirs = [key for key, run in _RUNS.items() if run.visitor == loser and key != newest]
    key = min(theirs, key=lambda key: not _RUNS[key].job.cancelled())  # else the oldest
    _halt(_RUNS.pop(key))
    CATALOG.drop_toy(key)


def _halt(run: _Run) -> None:
    run.stop.set()
    run.job.cancel()


def _stop(_: str, fields: object) -> Packed[None]:
    _halt(_find(checked(fields, _RunQuery).run))
    return pack(None)


def _status(_: str, fields: object) -> Packed[RunStatus]:
    query = checked(fields, _RunQuery)
    run = _find(query.run)
    state: RunState = "training" if run.job.running() else "waiting"
    if run.job.cancelled():
        state = "cancelled"
    elif run.job.done():
        run.job.result()  # raises what training raised
        state = "stopped" if run.cut_short else "finished"
    snapshots = tuple(msgspec.json.decode(s, type=Snapshot) for s in run.snapshots[query.since :])
    ahead = TRAINING.ahead_of(run.visitor)
    return pack(msgspec.structs.replace(run.about, state=state, ahead=ahead, snapshots=snapshots))


def _download(_: str, fields: object) -> bytes:
    from model.backends.translator import Translator

    key = checked(fields, _RunQuery).run
    backend = CATALOG.backend(key) if CATALOG.is_toy(key) else None
    if not isinstance(backend, Translator):
        raise HeedmapError("Only a model trained on this page can be downloaded. Press Train.")
    archive, folder_name = io.BytesIO(), _find(key).about.name
    with zipfile.ZipFile(archive, "w") as folder:
        for name, content in backend.checkpoint.files().items():
            folder.writestr(f"{folder_name}/{name}", content)
    return archive.getvalue()


ACTIONS: dict[str, Callable[[str, object], bytes]] = {
    "train": _start,
    "training": _status,
    "stop": _stop,
    "download": _download,
}
