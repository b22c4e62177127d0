"""The notes on a recorded module: every check, run on every layer that is shown."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from model.recording import findings
from model.recording.explain import Heads
from model.recording.findings import Finding, Problem
from model.recording.kinds import read_rows
from model.recording.timeline import Layer, Series
from model.trace.records import Attention

_SCRAMBLED = Finding(
    "head-split",
    "one token's vector is dealt out to several positions of a head",
    "Split the heads with view(batch, tokens, heads, d_k), and then transpose.",
)
_UNUSED = Finding(
    "unused-weights",
    "the values are not mixed by the weights",
    "Multiply the softmax's output by V, and not the scores. In an einsum, the weights and V need "
    "the same letter for their keys.",
)
_TWICE = Finding(
    "softmax-twice",
    "the softmax is taken twice",
    "The second evens the weights out, and gives weight to masked keys. Take it once.",
)
LOST_ROWS = Finding(
    "",
    "the keys come from a cache whose earlier steps were not recorded, or were cut or reordered",
    "Only the last step is kept, as cross-attention. To see it all, record a call with no cache.",
)
_ALONE = Finding(
    "", "no Q, K and V were found that reproduce the weights", "The weights are shown alone."
)


@dataclass(frozen=True)
class Shown:
    layer: Layer
    parts: Sequence[Heads]  # one for each of the layer's series
    attention: Attention


def layer_name(layer: Layer, title: str) -> str:
    """The module that holds all of its heads."""
    paths = [series.module.split(".") for series in layer.series]
    shared = [
        names[0]
        for names in itertools.takewhile(
            lambda names: len(set(names)) == 1, zip(*paths, strict=False)
        )
    ]
    if len(shared) > 1 and len(shared) == len(paths[0]) - 1 and paths[0][-1].isdigit():
        shared.pop()  # a ModuleList
    return ".".join(shared) or title


def _check(series: Series, heads: Heads, shown: Shown, future: bool) -> Iterator[Finding | None]:
    call = series.calls[-1]
    if call.unused or call.twice:  # anything else would only follow from this
        yield _UNUSED if call.unused else _TWICE
        return
    yield findings.row_sums(heads.weights, heads.mask, call.precision)
    # Learned queries can learn any scale, and in a soft cap the factors are not the scale.
    if call.q is not None and call.linear and not call.query_origin.fixed:
        yield findings.wrong_scale(call.scale, call.q.shape[-1])
    # Nor do they have an order, as in DETR.
    learned = shown.layer.upstream()[-1].series[0].calls[-1].query_origin.fixed
    if future and shown.attention.kind == "decoder" and not learned:
        labels = shown.attention.key_tokens
        yield findings.sees_future(heads.weights, read_rows(heads), labels, call.weak_fill)
    yield _SCRAMBLED if call.scrambled else None


def _by_module(shown: Shown, future: bool) -> Iterator[tuple[str, Finding]]:
    """What holds for all of a layer's modules is said of the layer."""
    found = [
        (series.module, finding)
        for series, heads in zip(shown.layer.series, shown.parts, strict=True)
        for finding in _check(series, heads, shown, future)
        if finding
    ]
    for module, finding in found:
        everywhere = sum(other.claim == finding.claim for _, other in found) == len(shown.parts)
        yield (shown.attention.module if everywhere else module), finding


def _nan_note(layers: Sequence[Shown]) -> list[Problem]:
    """Only where it begins, since every later layer inherits it."""
    origin = next(
        (each.layer.forward_pass.nan for each in layers if each.layer.forward_pass.nan), ""
    )
    for each in layers:
        for series, heads in zip(each.layer.series, each.parts, strict=True):
            if (heads.void & ~(heads.weights == heads.weights).all(axis=(0, 2))).any():
                advice = "Every key of such a row is masked with -inf. Leave each query one key."
            elif origin and origin != series.module:
                advice = f"It first appears in {origin}."
            else:
                advice = "Look for an overflow, a division by 0, or 0 times -inf in a mask."
            if finding := findings.not_a_number(heads.weights, advice):
                return findings.as_notes([(series.module, finding)])
    if origin:
        finding = Finding("nan", "NaN appears", "It does not reach the weights that are shown.")
        return findings.as_notes([(origin, finding)])
    return []


def review(layers: Sequence[Shown], future: bool) -> list[Problem]:
    found = [pair for each in layers for pair in _by_module(each, future)]
    for forward_pass in dict.fromkeys(each.layer.forward_pass for each in layers):
        found += [(name, findings.dropout(rate)) for name, rate in forward_pass.dropouts.items()]
    explained = {name for name, finding in found if finding in (_UNUSED, _TWICE)}
    alone = (each.attention.module for each in layers if each.attention.q is None)
    found += [(name, _ALONE) for name in alone if name not in explained]
    return _nan_note(layers) + findings.as_notes(found)
