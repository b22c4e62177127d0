"""Fetching the files that a hub model lacks, and reporting how far that has come."""

import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

import huggingface_hub as hub

from model.backends.hub import folder as layout
from model.backends.hub.cache import note_absent
from model.backends.hub.download_errors import disk_full, explained
from model.backends.hub.repository import Plan, plans
from model.backends.hub.silent_bar import SilentBar
from model.backends.hub.suggested import split_revision
from model.support.errors import HeedmapError

OnProgress = Callable[[float], object]


def download(name: str, on_progress: OnProgress | None = None) -> Path:
    """Fetch the model, and its base if it is an adapter. With no `on_progress`, draw bars."""
    needed = plans(name)
    finished, total = 0, sum(sum(plan.missing.values()) for plan in needed)
    if total > shutil.disk_usage(needed[-1].snapshot).free:
        raise HeedmapError(disk_full(name))

    def report(received: float) -> None:
        if on_progress:
            on_progress(min(1.0, (finished + received) / total) if total else 1.0)

    for plan in needed:
        for path, size in plan.missing.items():
            _fetch(plan, path, report if on_progress else None)
            finished += size
            report(0)
        if (settings := plan.prefix + layout.TOKENIZER_CONFIG) not in plan.files:
            with explained(plan.name):
                note_absent(plan.snapshot, settings)
    return needed[-1].snapshot / needed[-1].prefix


def _fetch(plan: Plan, path: str, on_bytes: OnProgress | None) -> None:
    """huggingface_hub reports progress on other threads. `on_bytes` is called on the caller's."""
    repository = split_revision(plan.name)[0]

    def fetch(**options: Any) -> None:
        with explained(plan.name, fetching=True):
            hub.hf_hub_download(repository, path, revision=plan.snapshot.name, **options)

    if on_bytes is None:
        fetch()
        return
    bars: list[SilentBar] = []
    fetched: Future[None] = Future()

    class Counted(SilentBar):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options)
            bars.append(self)

    def work() -> None:
        try:
            fetch(tqdm_class=Counted)
            fetched.set_result(None)
        except HeedmapError as error:
            fetched.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not wait([fetched], timeout=0.1).done:
        on_bytes(max((bar.n for bar in bars), default=0))
    fetched.result()
