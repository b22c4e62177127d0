"""Fair, bounded queues, so that a class working at once cannot freeze the app."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from model.support.errors import HeedmapError
from model.support.threads import use_cores

T = TypeVar("T")
Job = tuple[Callable[[], Any], Future[Any], int | None]


class Busy(HeedmapError):
    """The queue is full. Nothing is wrong with the request."""


class Lane:
    """One worker that takes a job from each waiting visitor in turn."""

    def __init__(self, most_waiting: int, most_each: int) -> None:
        self.most_waiting, self.most_each = most_waiting, most_each
        self.waiting: dict[str, deque[Job]] = {}  # in the order that visitors will be served
        self.changed = threading.Condition()
        self.worker: threading.Thread | None = None

    def submit(self, visitor: str, work: Callable[[], T], cores: int | None = 1) -> Future[T]:
        """Queue the work, to run on `cores` cores, or on all if that is None."""
        future: Future[T] = Future()
        with self.changed:
            live = {
                who: sum(not f.cancelled() for _, f, _ in jobs)
                for who, jobs in self.waiting.items()
            }
            if live.get(visitor, 0) >= self.most_each:
                raise Busy("The server is busy with your earlier requests. Wait for them.")
            if sum(live.values()) >= self.most_waiting:
                raise Busy(
                    f"The server is busy: {self.most_waiting} jobs are waiting. Try again shortly."
                )
            self.waiting.setdefault(visitor, deque()).append((work, future, cores))
            if self.worker is None:
                self.worker = threading.Thread(target=self._serve, daemon=True)
                self.worker.start()
            self.changed.notify()
        return future

    def ahead_of(self, visitor: str) -> int:
        with self.changed:
            order = list(self.waiting)
        return order.index(visitor) + 1 if visitor in order else 0

    def _next(self) -> Job:
        with self.changed:
            self.changed.wait_for(lambda: self.waiting)
            visitor = next(iter(self.waiting))
            jobs = self.waiting.pop(visitor)
            job = jobs.popleft()
            if jobs:
                self.waiting[visitor] = jobs  # to the back of the line
            return job

    def _serve(self) -> None:
        while True:
            self._run(*self._next())

    def _run(self, work: Callable[[], Any], future: Future[Any], cores: int | None) -> None:
        if future.set_running_or_notify_cancel():
            try:
                use_cores(cores)
                future.set_result(work())
            except Exception as error:  # whoever waits on the future deals with it
                future.set_exception(error)
