"""How a run of the model is watched, and how experiments reach into it.

Each run brings its own probe and passes it down through every layer. Nothing is stored on
the model, so many threads can share one.
"""

from collections import defaultdict

import torch
from torch import Tensor

from model.trace.request import Switches

Site = tuple[str, int]  # (what, layer), such as ("cross", 2) or ("encoder.feed_forward", 0)


class Probe:
    """Applies an experiment's switches, if there are any, and records nothing."""

    def __init__(self, switches: Switches = Switches()) -> None:
        self.switches = switches
        self.positions = switches.positions
        self.first_query = 0  # the position of the first token in the current decoder pass

    def record(self, site: Site, **tensors: Tensor | None) -> None:
        """Receive the named tensors that were just computed at `site`."""

    def record_scale(self, site: Site, scale: float) -> None:
        """Receive the factor that was applied to q · k at `site`."""

    def edit_scale(self, scale: float) -> float:
        return scale if self.switches.scaling else 1.0

    def edit_mask(self, site: Site, mask: Tensor | None, scores: Tensor) -> Tensor | None:
        kind = site[0]
        if kind == "decoder" and not self.switches.causal:
            mask = None
        for blocked_kind, query, key in self.switches.block:
            row = query if kind == "encoder" else query - self.first_query
            queries, keys = scores.shape[-2:]
            if blocked_kind == kind and 0 <= row < queries and key < keys:
                allowed = torch.ones(1, 1, queries, keys, dtype=torch.bool)
                allowed[0, 0, row, key] = False
                mask = allowed if mask is None else mask & allowed
        return mask

    def edit_heads(self, site: Site, z: Tensor) -> Tensor:
        """Zero the outputs [batch, head, query, d_k] of the heads that are switched off."""
        if not self.switches.ablate:
            return z
        off = [head for kind, layer, head in self.switches.ablate if (kind, layer) == site]
        return z.index_fill(1, torch.tensor(off), 0.0) if off else z


class Recorder(Probe):
    """Keeps every tensor of a run on one sentence. Cached decoding delivers them in parts."""

    def __init__(self, switches: Switches = Switches()) -> None:
        super().__init__(switches)
        self.passes: defaultdict[Site, list[dict[str, Tensor | None]]] = defaultdict(list)
        self.scales: dict[Site, float] = {}

    def record(self, site: Site, **tensors: Tensor | None) -> None:
        self.passes[site].append(tensors)

    def record_scale(self, site: Site, scale: float) -> None:
        self.scales[site] = scale

    def parts(self, site: Site, name: str) -> list[Tensor]:
        """What each pass recorded under this name, in order."""
        found = (tensors.get(name) for tensors in self.passes.get(site, ()))
        return [tensor for tensor in found if tensor is not None]


NO_PROBE = Probe()
