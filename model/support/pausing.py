"""Points at which the server's queues can pause or cancel a long run."""

from collections.abc import Callable
from contextvars import ContextVar

AT_PAUSE_POINT: ContextVar[Callable[[], None] | None] = ContextVar("at_pause_point", default=None)


def pause_point() -> None:
    """Call this between passes, holding no lock. It may wait, and it may raise."""
    if action := AT_PAUSE_POINT.get():
        action()
