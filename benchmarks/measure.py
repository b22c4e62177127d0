"""Rows of the results table, and measuring two things fairly."""

import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    peer: float
    unit: str
    at_most: float  # the target for ours / peer

    @property
    def met(self) -> bool:
        return self.ours <= self.at_most * self.peer

    def __str__(self) -> str:
        def spelled(ratio: float) -> str:
            return f"{1 / ratio:.2f}x less" if ratio < 1 else f"{ratio:.2f}x"

        values = (
            f"{value:,.{0 if value >= 100 else 2}f} {self.unit}" for value in (self.ours, self.peer)
        )
        ratios = map(spelled, (self.ours / self.peer, self.at_most))
        return f"| {' | '.join([self.work, *values, *ratios, 'met' if self.met else 'MISSED'])} |"


class Limit(Row):
    """A figure beside a limit that we set, and not beside a peer."""

    def __init__(self, work: str, ours: float, limit: float, unit: str) -> None:
        super().__init__(work, ours, limit, unit, 1)


def milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def alternate(
    ours: Callable[[], float], peer: Callable[[], float], rounds: int
) -> tuple[float, float]:
    """Median of each, taken in turns after one warm-up, so that drift touches both alike."""
    pairs = [(ours(), peer()) for _ in range(rounds + 1)][1:]
    return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)


def server_process() -> psutil.Process:
    return next(child for child in psutil.Process().children() if "serve" in child.cmdline())


def peak_megabytes(pid: int) -> float:
    """Linux's high-water mark for a live process. Unlike ru_maxrss, it leaves out the parent's."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6
