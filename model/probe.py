"""How a run of the model is watched, and how an experiment reaches into it.

Each run passes its own probe down through the layers. Nothing is stored on the model, so many
threads can share one. This probe does nothing; those in trace/probes.py do the work.
"""

from typing import Any, TypeVar

Site = tuple[str, int]  # (what, layer), such as ("cross", 2) or ("encoder.feed_forward", 0)
T = TypeVar("T")


class Probe:
    def record(self, site: Site, **values: Any) -> None:
        """See the values that were just computed at `site`."""

    def edit(self, site: Site, name: str, value: T) -> T:
        """Return the value that the model is to go on with."""
        return value


NO_PROBE = Probe()
