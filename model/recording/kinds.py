"""Which layers are an encoder's, a decoder's, or cross-attention."""

from collections.abc import Mapping

import numpy as np

from model.recording.explain import Heads
from model.recording.timeline import Layer
from model.trace.records import Array
from model.trace.request import Kind


def read_rows(heads: Heads) -> Array:
    """[query]: False for padding, which looks at nothing and which nothing looks at."""
    rows: Array = ~heads.void | heads.mask[~heads.void].any(axis=0)
    return rows


def _is_causal(heads: Heads) -> bool:
    mask = heads.mask & ~heads.void[:, None]
    # An encoder whose only other keys are padding also has nothing above the diagonal.
    return bool(mask[:, 1:].any() and not np.triu(mask, 1).any())


def _first_of_stack(layer: Layer) -> Layer:
    """Where ids join layers that read none, as text joins a vision tower, a new stack begins."""
    chain = layer.upstream()
    reads_ids = [each.series[0].calls[-1].query_origin.ids is not None for each in chain]
    stack = [each for each, reads in zip(chain, reads_ids, strict=True) if reads == reads_ids[0]]
    return stack[-1]


def sort_layers(layers: Mapping[Layer, Heads], causal: bool | None) -> dict[Layer, Kind]:
    """Layers that feed one another are of one kind, so a forgotten mask cannot hide a decoder."""
    first = {layer: _first_of_stack(layer) for layer in layers}
    give_queries = {first[layer] for layer in layers if layer.cross}
    give_keys = {
        _first_of_stack(up) for each in layers if each.source for up in each.source.upstream()
    }
    masked = {first[each] for each, heads in layers.items() if not each.cross and _is_causal(heads)}
    meant = {first[layer] for layer in layers if any(s.means_to_be_causal for s in layer.series)}
    decoders = (
        give_queries | masked | {None: meant, True: set(first.values()), False: set()}[causal]
    )
    return {
        layer: "cross"
        if layer.cross
        else "decoder"
        if first[layer] in decoders - give_keys
        else "encoder"
        for layer in layers
    }
