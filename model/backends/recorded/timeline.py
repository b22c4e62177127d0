"""Looks, in the order they happened, sorted into layers.

Several looks can be the heads of one layer, the steps of one generation, layers that share a
module, or the same layer called again. Their ancestry tells which.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from model.backends.recorded.callers import Call, Place
from model.backends.recorded.looks import MASKED, Look

Slot = tuple[str, int, int]  # the module, its earlier uses upstream, and those beside it


@dataclass(eq=False)
class Series:
    """The looks that together give some heads all of their rows."""

    module: str
    looks: list[Look]
    means_to_be_causal: bool
    replaces: int  # the serial number of the layer that had its place before; 0 for none
    lost_rows: bool  # it read keys from a cache whose queries were not recorded


@dataclass(eq=False)
class Layer:
    serial: int
    call: Call
    cross: bool
    before: "Layer | None"  # the layer that its queries last went through
    source: "Layer | None"  # in cross-attention, the one that its keys did
    signature: object  # equal for looks that are heads of one layer
    series: list[Series] = field(default_factory=list)

    def upstream(self) -> list["Layer"]:
        """This layer and those before it, newest first."""
        chain = [self]
        while chain[-1].before:
            chain.append(chain[-1].before)
        return chain

    def uses(self, module: str) -> int:
        return sum(series.module == module for series in self.series)


def _drop_unused_cache(look: Look) -> None:
    """A cache of fixed size has room at its end, which is masked."""
    seen = np.flatnonzero(~(look.scores <= MASKED).all(axis=(0, 1, 2)))
    count = max(look.weights.shape[2], seen[-1] + 1 if len(seen) else 0)
    look.weights, look.scores = look.weights[..., :count], look.scores[..., :count]
    look.k, look.v = (None if each is None else each[:, :, :count] for each in (look.k, look.v))


def _extends(last: Look, look: Look) -> bool:
    """Whether this is the next step with a KV cache: the old values, and one for each query."""
    *_, queries, keys = look.weights.shape
    if last.v is None or look.v is None or last.v.shape[2] != keys - queries:
        return False
    return look.matches(last.v, look.v[:, :, : keys - queries])


def _carry_on(series: Series, look: Look) -> list[Look]:
    series.looks[-1].v = None  # each step has its own copy, and the newest holds them all
    if (old := series.looks[-1].k) is not None and look.k is not None:
        shared = look.k[:, :, : old.shape[2]]
        if look.matches(old, shared):
            for earlier in series.looks:
                earlier.k = look.k[:, :, : earlier.weights.shape[3]]
    return [*series.looks, look]


class Timeline:
    def __init__(self) -> None:
        self._latest: dict[Slot, tuple[Layer, Series]] = {}
        self._by_serial: dict[int, Layer] = {}  # only those that can still be shown
        self._newest: Layer | None = None
        # A recurrent decoder asks the same values one question after another.
        self._recurrent: dict[tuple[str, int], tuple[Layer, Series]] = {}

    @property
    def serial(self) -> int:
        """That of the newest layer."""
        return self._newest.serial if self._newest else 0

    def add(self, look: Look, place: Place) -> int:
        """Returns the serial number of the look's layer."""
        own_sequence = look.asker.same_sequence(look.answerer)
        if own_sequence and look.weights.shape[3] > look.weights.shape[2]:
            _drop_unused_cache(look)
        if found := self._recurrent.get((place.name, look.values_identity)):
            layer, series = found
            if not np.array_equal(series.looks[0].weights, look.weights):  # or else it began again
                series.looks = _carry_on(series, look)
                own = all(each.asker.same_sequence(each.answerer) for each in series.looks)
                if own and len(series.looks) == look.weights.shape[3]:  # a loop over the queries
                    layer.cross, layer.before, layer.source = False, layer.source, None
                return layer.serial

        source = self._by_serial.get(look.answerer.layer)
        before = self._by_serial.get(look.asker.layer)
        earlier = [each for each in (before.upstream() if before else ()) if each.uses(place.name)]
        if any(each.call is not place.call for each in earlier):  # its own output was fed back
            before, earlier = None, []
        ancestries = [(each.layer, each.inputs) for each in (look.asker, look.answerer)]
        family = re.sub(r"\d+", "", place.name)  # heads.0 and heads.1, or head1 and head2
        signature = (place.call, family, ancestries, len(look.weights), look.weights.shape[2:])
        beside = self._newest if self._newest and self._newest.signature == signature else None
        if beside and look.reads_another_item(beside.series[0].looks[-1]):
            beside = None
        slot = (place.name, len(earlier), beside.uses(place.name) if beside else 0)
        former, old = self._latest.get(slot, (None, None))

        square = look.weights.shape[2] == look.weights.shape[3]
        if own_sequence:
            carries_on = bool(old and _extends(old.looks[-1], look))
        else:  # cross-attention steps along with the self-attention before it
            stepping = before and not before.cross and len(before.series[0].looks) > 1
            carries_on = bool(old and stepping and _same_keys(old.looks[-1], look))
        cross = not (own_sequence and (square or carries_on))
        was_self = bool(former and old and (old.lost_rows or not former.cross))
        cached = own_sequence and cross and (was_self or look.asker.inputs < look.answerer.inputs)
        series = Series(
            place.name,
            _carry_on(old, look) if old and carries_on else [look],
            look.met_triangle or place.means_to_be_causal(),
            replaces=old.replaces if old and carries_on else former.serial if former else 0,
            lost_rows=cached,
        )
        if cross and before is source:
            before = None
        serial = self.serial + 1
        layer = beside or Layer(
            serial, place.call, cross, before, source if cross else None, signature
        )
        layer.series.append(series)
        self._newest, self._latest[slot] = layer, (layer, series)
        # What it replaced may yet prove to be an encoder that shares the decoder's module.
        self._by_serial = {each.serial: each for each in (*self.layers(), former or layer)}
        self._recurrent = {
            key: found
            for key, found in self._recurrent.items()
            if cross and not cached and found[0].serial in self._by_serial
        }
        if cross and look.values_identity and not (carries_on or cached):
            self._recurrent[place.name, look.values_identity] = (layer, series)
        return layer.serial

    def ran_again(self) -> bool:
        """Whether some call was dropped for a later one."""
        layers = self.layers()
        kept = {0, *(layer.serial for layer in layers)}
        return any(series.replaces not in kept for layer in layers for series in layer.series)

    def layers(self) -> list[Layer]:
        """The last call of each layer, in the order they ran."""
        latest = {layer for layer, _ in self._latest.values()}
        # One module may serve both an encoder and a decoder.
        sources = {layer.source for layer in latest if layer.source}
        latest.update(layer for source in sources for layer in source.upstream())
        return sorted(latest, key=lambda layer: layer.serial)


def _same_keys(last: Look, look: Look) -> bool:
    return last.v is not None and look.v is not None and last.v.shape == look.v.shape
