"""Attention calls, in the order they happened, sorted into layers.

Several calls can be the heads of one layer, the steps of one generation, layers that share a
module, or the same layer called again. Their ancestry tells which.
"""

import re
from dataclasses import dataclass, field

import numpy as np

from model.recording.attention_call import MASKED, AttentionCall
from model.recording.budget import Budget
from model.recording.callers import ForwardPass, Place
from model.trace.records import Array

Slot = tuple[str, int, int]  # the module's name, its uses in earlier layers, and in this one


@dataclass(eq=False)
class Series:
    """One module's attention calls over the steps of a generation; or a single call."""

    module: str
    calls: list[AttentionCall]
    means_to_be_causal: bool
    replaces: int  # the serial number of the layer that had its place before; 0 for none
    lost_rows: bool  # it read keys from a cache whose queries were not recorded
    continues: bool  # it read the ids of the call that it replaces, and one more


@dataclass(eq=False)
class Layer:
    serial: int
    forward_pass: ForwardPass
    cross: bool
    before: "Layer | None"  # the layer that its queries last went through
    source: "Layer | None"  # in cross-attention, the layer that its keys last went through
    signature: object  # equal for calls that are heads of one layer
    series: list[Series] = field(default_factory=list)

    def upstream(self) -> list["Layer"]:
        """This layer and those before it, newest first."""
        chain = [self]
        while chain[-1].before:
            chain.append(chain[-1].before)
        return chain

    def uses(self, module: str) -> int:
        return sum(series.module == module for series in self.series)


def _drop_unused_cache(call: AttentionCall) -> None:
    """A cache of fixed size has room at its end, which is masked."""
    seen = np.flatnonzero(~(call.scores <= MASKED).all(axis=(0, 1, 2)))
    count = max(call.weights.shape[2], seen[-1] + 1 if len(seen) else 0)
    call.weights, call.scores = call.weights[..., :count], call.scores[..., :count]
    call.k, call.v = (None if each is None else each[:, :, :count] for each in (call.k, call.v))


def _extends(last: AttentionCall, call: AttentionCall) -> bool:
    """Whether this is the next step with a KV cache: its values begin with the last step's."""
    *_, queries, keys = call.weights.shape
    if last.v is None or call.v is None or last.v.shape[2] != keys - queries:
        return False
    return call.matches(last.v, call.v[:, :, : keys - queries])


def _continues(old: Array | None, new: Array | None) -> bool:
    """As in generation with no cache, whose oldest ids may have left the context."""
    if old is None or new is None or not 0 <= new.shape[1] - old.shape[1] <= 1 < new.shape[1]:
        return False
    return np.array_equal(old[:, 1 - new.shape[1] :], new[:, :-1])


def _carry_on(series: Series, call: AttentionCall) -> list[AttentionCall]:
    series.calls[-1].v = None  # the new step's values include the old ones
    if (old := series.calls[-1].k) is not None and call.k is not None:
        shared = call.k[:, :, : old.shape[2]]
        if call.matches(old, shared):
            for earlier in series.calls:
                earlier.k = call.k[:, :, : earlier.weights.shape[3]]
    return [*series.calls, call]


class Timeline:
    def __init__(self, max_bytes: float) -> None:
        self.budget = Budget(max_bytes)
        self._latest: dict[Slot, tuple[Layer, Series]] = {}
        self._by_serial: dict[int, Layer] = {}  # only those that can still be shown
        self._newest: Layer | None = None
        # A recurrent decoder attends to the same values at every step, with one new query.
        self._recurrent: dict[tuple[str, int], tuple[Layer, Series]] = {}

    @property
    def serial(self) -> int:
        """The newest layer's serial number."""
        return self._newest.serial if self._newest else 0

    def add(self, call: AttentionCall, place: Place) -> int:
        """Returns the serial number of the call's layer."""
        self.budget.admit(call)
        serial = self._file(call, place)
        self.budget.enforce([series.calls for layer in self.layers() for series in layer.series])
        return serial

    def _file(self, call: AttentionCall, place: Place) -> int:
        own_sequence = call.query_origin.same_sequence(call.key_origin)
        if own_sequence and call.weights.shape[3] > call.weights.shape[2]:
            _drop_unused_cache(call)
        if found := self._recurrent.get((place.name, call.values_identity)):
            layer, series = found
            if not np.array_equal(series.calls[0].weights, call.weights):  # equal means a new run
                series.calls = _carry_on(series, call)
                own = all(each.query_origin.same_sequence(each.key_origin) for each in series.calls)
                if own and len(series.calls) == call.weights.shape[3]:  # a loop over the queries
                    layer.cross, layer.before, layer.source = False, layer.source, None
                return layer.serial

        source = self._by_serial.get(call.key_origin.layer)
        before = self._by_serial.get(call.query_origin.layer)
        earlier = [each for each in (before.upstream() if before else ()) if each.uses(place.name)]
        if any(
            each.forward_pass is not place.forward_pass for each in earlier
        ):  # its own output was fed back
            before, earlier = None, []
        ancestries = [(each.layer, each.inputs) for each in (call.query_origin, call.key_origin)]
        family = re.sub(r"\d+", "", place.name)  # heads.0 and heads.1, or head1 and head2
        signature = (place.forward_pass, family, ancestries, call.items, call.weights.shape[2:])
        beside = self._newest if self._newest and self._newest.signature == signature else None
        if beside and call.reads_another_item(beside.series[0].calls[-1]):
            beside = None
        slot = (place.name, len(earlier), beside.uses(place.name) if beside else 0)
        former, old = self._latest.get(slot, (None, None))

        square = call.weights.shape[2] == call.weights.shape[3]
        if own_sequence:
            carries_on = bool(old and _extends(old.calls[-1], call))
        else:  # cross-attention steps along with the self-attention before it
            stepping = before and not before.cross and len(before.series[0].calls) > 1
            carries_on = bool(old and stepping and _same_keys(old.calls[-1], call))
        cross = not (own_sequence and (square or carries_on))
        was_self = bool(former and old and (old.lost_rows or not former.cross))
        cached = (
            own_sequence
            and cross
            and (was_self or call.query_origin.inputs < call.key_origin.inputs)
        )
        series = Series(
            place.name,
            _carry_on(old, call) if old and carries_on else [call],
            call.met_triangle or place.means_to_be_causal(),
            replaces=old.replaces if old and carries_on else former.serial if former else 0,
            lost_rows=cached,
            continues=bool(old and _continues(old.calls[-1].ids, call.ids)),
        )
        if cross and before is source:
            before = None
        serial = self.serial + 1
        layer = beside or Layer(
            serial, place.forward_pass, cross, before, source if cross else None, signature
        )
        layer.series.append(series)
        self._newest, self._latest[slot] = layer, (layer, series)
        # Keep the replaced layer too: it may be an encoder that shares the decoder's module.
        self._by_serial = {each.serial: each for each in (*self.layers(), former or layer)}
        self._recurrent = {
            key: found
            for key, found in self._recurrent.items()
            if cross and not cached and found[0].serial in self._by_serial
        }
        if cross and call.values_identity and not (carries_on or cached):
            self._recurrent[place.name, call.values_identity] = (layer, series)
        return layer.serial

    def ran_again(self) -> bool:
        """Whether some call was dropped for a later one, other than a step of a generation."""
        layers = self.layers()
        if any(series.continues for layer in layers for series in layer.series):
            return False
        kept = {0, *(layer.serial for layer in layers)}
        return any(series.replaces not in kept for layer in layers for series in layer.series)

    def layers(self) -> list[Layer]:
        """The last call of each layer, in the order they ran."""
        latest = {layer for layer, _ in self._latest.values()}
        # One module may serve both an encoder and a decoder.
        sources = {layer.source for layer in latest if layer.source}
        latest.update(layer for source in sources for layer in source.upstream())
        return sorted(latest, key=lambda layer: layer.serial)


def _same_keys(last: AttentionCall, call: AttentionCall) -> bool:
    return last.v is not None and call.v is not None and last.v.shape == call.v.shape
