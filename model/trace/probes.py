"""The probes that apply an experiment's switches and keep what a run computes."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from model.probe import Probe, Site
from model.support.pausing import pause_point
from model.trace.request import Switches


class Experiment(Probe):
    """Applies the switches, and records nothing."""

    def __init__(self, switches: Switches = Switches()) -> None:
        pause_point()  # every run starts here
        self.switches = switches
        self._intact = switches == Switches()
        self._grid = torch.Size()  # [query, key] of the attention being computed
        self._first_query = 0  # the position of the first token in the current decoder pass

    def edit(self, site: Site, name: str, value: Any) -> Any:
        if self._intact:
            return value
        match name:
            case "positions" if not self.switches.positions:
                return torch.zeros_like(value)
            case "scale" if not self.switches.scaling:
                return 1.0
            case "scores":
                queries, keys = self._grid = value.shape[-2:]
                if site[0] == "decoder":  # the keys beyond the queries came from the cache
                    self._first_query = keys - queries
            case "mask":
                return self._edited_mask(site[0], value)
            case "z":  # [batch, head, query, d_k]
                off = [head for kind, layer, head in self.switches.ablate if (kind, layer) == site]
                return value.index_fill(1, torch.tensor(off), 0.0) if off else value
        return value

    def _edited_mask(self, kind: str, mask: Tensor | None) -> Tensor | None:
        if kind == "decoder" and not self.switches.causal:
            mask = None
        queries, keys = self._grid
        for blocked_kind, query, key in self.switches.block:
            row = query if kind == "encoder" else query - self._first_query
            if blocked_kind == kind and 0 <= row < queries and key < keys:
                allowed = torch.ones(1, 1, queries, keys, dtype=torch.bool)
                allowed[0, 0, row, key] = False
                mask = allowed if mask is None else mask & allowed
        return mask


class Recorder(Experiment):
    """Keeps every value of a run on one sentence. Cached decoding delivers them in parts."""

    def __init__(self, switches: Switches = Switches()) -> None:
        super().__init__(switches)
        self.passes: defaultdict[Site, list[dict[str, Any]]] = defaultdict(list)

    def record(self, site: Site, **values: Any) -> None:
        self.passes[site].append(values)

    def parts(self, site: Site, name: str) -> list[Any]:
        """What each pass recorded under this name, in order."""
        found = (values.get(name) for values in self.passes.get(site, ()))
        return [value for value in found if value is not None]
