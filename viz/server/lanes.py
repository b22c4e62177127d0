"""Fair, bounded queues, so that a class working at once cannot freeze the app."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cachetools import LRUCache

from model.support.errors import HeedmapError
from model.support.pausing import AT_PAUSE_POINT
from model.support.threads import use_cores

T = TypeVar("T")
HALF_LIFE_SECONDS = 5  # a visitor's past use counts half as much after this long
LONGEST_PAUSE_SECONDS = 0.25  # so that a steady flow of quick jobs cannot starve a long one
_VISITORS_REMEMBERED = 4096


class Busy(HeedmapError):
    """The queue is full. Nothing is wrong with the request."""


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    future: Future[Any]
    cores: int | None
    seconds: float
    on_timed: Callable[[float], None] | None
    abandoned: bool = False


class Lane:
    """One worker, which serves next the waiting visitor who has had the least of its time.

    At each pause point, its job waits for the `quicker` lanes to empty.
    """

    def __init__(self, most_waiting: int, most_each: int, quicker: Sequence["Lane"] = ()) -> None:
        self.most_waiting, self.most_each, self._quicker = most_waiting, most_each, quicker
        self._waiting: dict[str, list[_Job]] = {}
        self._spent: LRUCache[str, tuple[float, float]] = LRUCache(_VISITORS_REMEMBERED)
        self._running: _Job | None = None
        self._changed = threading.Condition()
        self._worker: threading.Thread | None = None

    def submit(
        self,
        visitor: str,
        work: Callable[[], T],
        cores: int | None = 1,
        seconds: float = 0,
        on_timed: Callable[[float], None] | None = None,
    ) -> Future[T]:
        """Queue work of about `seconds`, to run on `cores` cores, or on all if that is None.

        If it succeeds, `on_timed` is given the CPU seconds that it took.
        """
        job = _Job(work, Future(), cores, seconds, on_timed)
        with self._changed:
            if len(self._waiting.get(visitor, ())) >= self.most_each:
                raise Busy("The server is busy with your earlier requests. Wait for them.")
            if sum(map(len, self._waiting.values())) >= self.most_waiting:
                raise Busy(
                    f"The server is busy: {self.most_waiting} jobs are waiting. Try again shortly."
                )
            self._waiting.setdefault(visitor, []).append(job)
            # For a cancelled job. Holding `job` here would keep its result alive in a cycle.
            job.future.add_done_callback(partial(self._remove, visitor))
            if self._worker is None:
                self._worker = threading.Thread(target=self._serve, daemon=True)
                self._worker.start()
            self._changed.notify_all()
        return job.future

    def abandon(self, future: Future[Any]) -> None:
        """Drop a job: at once if it is waiting, and at its next pause point if it has begun."""
        future.cancel()
        with self._changed:
            if self._running and self._running.future is future:
                self._running.abandoned = True

    def load_of(self, visitor: str) -> float:
        """The seconds that this visitor has lately used here, and has waiting."""
        with self._changed:
            return self._recent_seconds(visitor) + sum(
                j.seconds for j in self._waiting.get(visitor, ())
            )

    def ahead_of(self, visitor: str) -> int:
        with self._changed:
            order = sorted(self._waiting, key=self._rank)
        return order.index(visitor) + 1 if visitor in order else 0

    def _recent_seconds(self, visitor: str) -> float:
        seconds, when = self._spent.get(visitor, (0.0, 0.0))
        return seconds * math.exp2((when - time.monotonic()) / HALF_LIFE_SECONDS)

    def _rank(self, visitor: str) -> float:
        return self._recent_seconds(visitor) + self._waiting[visitor][0].seconds

    def _remove(self, visitor: str, future: Future[Any]) -> None:
        with self._changed:
            if jobs := [job for job in self._waiting.get(visitor, ()) if job.future is not future]:
                self._waiting[visitor] = jobs
            else:
                self._waiting.pop(visitor, None)

    def _wait_until_empty(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: not (self._running or self._waiting), LONGEST_PAUSE_SECONDS
            )

    def _pause_or_cancel(self) -> None:
        for lane in self._quicker:
            lane._wait_until_empty()
        if self._running and self._running.abandoned:
            raise CancelledError

    def _serve(self) -> None:
        AT_PAUSE_POINT.set(self._pause_or_cancel)
        while True:
            self._serve_one()

    def _serve_one(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            visitor = min(self._waiting, key=self._rank)
            job = self._running = self._waiting[visitor][0]
            self._remove(visitor, job.future)
        started = time.thread_time()
        if job.future.set_running_or_notify_cancel():
            try:
                self._pause_or_cancel()
                use_cores(job.cores)
                started = time.thread_time()  # importing torch is not the first job's cost
                result = job.work()
                if job.on_timed:
                    job.on_timed(time.thread_time() - started)
                job.future.set_result(result)
            except Exception as error:  # whoever waits on the future deals with it
                job.future.set_exception(error)
        with self._changed:
            used = time.thread_time() - started
            self._spent[visitor] = self._recent_seconds(visitor) + used, time.monotonic()
            self._running = None
            self._changed.notify_all()
