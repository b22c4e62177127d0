"""How a run of the model is watched.

Each run brings its own probe and passes it down through every layer. Nothing is stored on
the model, so many threads can share one.
"""

from typing import Literal

from torch import Tensor

Kind = Literal["encoder", "decoder", "cross"]
Site = tuple[str, int]  # (what, layer), such as ("cross", 2) or ("encoder.feed_forward", 0)


class Probe:
    """Watches nothing. Training and plain translation use it."""

    def record(self, site: Site, **tensors: Tensor) -> None:
        """Receive the named tensors that were just computed at `site`."""


class Recorder(Probe):
    """Keeps every tensor of one pass, by site and name."""

    def __init__(self) -> None:
        self.sites: dict[Site, dict[str, Tensor]] = {}

    def record(self, site: Site, **tensors: Tensor) -> None:
        self.sites.setdefault(site, {}).update(tensors)


NO_PROBE = Probe()
