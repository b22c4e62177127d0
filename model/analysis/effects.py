"""Which heads cause an answer: zero each head, patch it from another text, or read it directly."""

import difflib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from model.analysis.direct import direct_contributions
from model.analysis.effects_options import EffectsOptions
from model.analysis.heads import HeadScore
from model.analysis.measure import choose_measure
from model.analysis.replay import Tape
from model.backends.base import Backend, Reading
from model.probe import Site
from model.support.errors import HeedmapError
from model.support.pausing import pause_point
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Trace
from model.trace.request import KINDS, Kind, Request, Switches
from model.trace.running import run_trace
from model.trace.tokens import Piece, label_tokens

BATCH_TOKENS = 400  # heads share a pass up to this many tokens in all, which bounds its memory
_MOST_DIFFERENCES = 3


@dataclass(frozen=True)
class Batch:
    """Heads of one layer that are tested in a single pass, each in its own copy of the input."""

    kind: Kind
    layer: int
    heads: range


class _Outputs(Experiment):
    """Keeps each attention layer's z, and how many layers had finished before it."""

    def __init__(self, switches: Switches, tape: Tape) -> None:
        super().__init__(switches)
        self.tape = tape
        self.z: dict[Site, Tensor] = {}  # [head, query, d_k]
        self.layers_before: dict[Site, int] = {}

    def edit(self, site: Site, name: str, value: Any) -> Any:
        value = super().edit(site, name, value)
        if name == "z":
            self.z[site], self.layers_before[site] = value[0], len(self.tape.outputs)
        return value


class _Swap(Experiment):
    """In copy i of the input, the batch's head i puts out the substitute, or else zeros."""

    def __init__(self, switches: Switches, batch: Batch, substitute: Tensor | None) -> None:
        super().__init__(switches)
        self.site, self.heads = (batch.kind, batch.layer), list(batch.heads)
        self.substitute = substitute

    def edit(self, site: Site, name: str, value: Any) -> Any:
        value = super().edit(site, name, value)
        if name == "z" and site == self.site:  # [copy, head, query, d_k]
            value = value.clone()
            swapped = 0.0 if self.substitute is None else self.substitute[self.heads]
            value[range(len(self.heads)), self.heads] = swapped
        return value


class EffectsRun:
    """The intact run, from which the heads are then tested a batch at a time.

    It does not hold the model, so caching it never keeps a closed model in memory.
    """

    @torch.inference_mode()
    def __init__(
        self,
        backend: Backend,
        request: Request,
        options: EffectsOptions,
        traced: Callable[[], Trace],
    ) -> None:
        self.switches, self.reading = request.switches, read_request(backend, request)
        other = _other_reading(backend, request, self.reading, options)
        self.measure = measure = choose_measure(backend, request, options, traced)
        self.tape = Tape()
        intact = _Outputs(self.switches, self.tape)
        with self.tape.recording(backend.network):
            self.value = measure.of(measure.logits(backend, self.reading, intact)).item()
        if not intact.z:
            raise HeedmapError(
                f"{backend.description.name} shows only its attention weights, so its heads' "
                "outputs cannot be changed. Choose another model."
            )
        self.layers_before = intact.layers_before
        tokens = len(self.reading.source) + len(self.reading.opening) + len(measure.written)
        self.batches = _batches(intact.z, max(1, BATCH_TOKENS // tokens))
        self.scores: dict[Batch, list[float]] = {}
        self.substitutes: dict[Site, Tensor] = {}
        self.value_on_other: float | None = None

        if options.method == "direct":
            direct = direct_contributions(backend, measure, intact.z, self.tape)
            self.batches = _batches({site: intact.z[site] for site in direct}, math.inf)
            self.scores = {each: direct[each.kind, each.layer] for each in self.batches}
            return
        if other:
            donor = _Outputs(self.switches, Tape())
            self.value_on_other = measure.of(measure.logits(backend, other, donor)).item()
            self.substitutes = donor.z
        if not self._can_skip(backend):
            self.layers_before = dict.fromkeys(self.layers_before, 0)

    def _can_skip(self, backend: Backend) -> bool:
        """Whether a replay gives the same value. It fails if layers share state, such as keys."""
        try:
            with self.tape.replaying(max(self.layers_before.values()), 1):
                logits = self.measure.logits(backend, self.reading, Experiment(self.switches))
        except Exception:  # the missing state can cause any sort of error
            return False
        return math.isclose(self.measure.of(logits).item(), self.value, rel_tol=1e-5, abs_tol=1e-5)

    @property
    def size_in_bytes(self) -> int:
        return self.tape.size_in_bytes + sum(z.nbytes for z in self.substitutes.values())

    @torch.inference_mode()
    def test(self, backend: Backend, batch: Batch) -> list[HeadScore]:
        if batch not in self.scores:
            pause_point()
            site, copies = (batch.kind, batch.layer), len(batch.heads)
            swap = _Swap(self.switches, batch, self.substitutes.get(site))
            with self.tape.replaying(self.layers_before[site], copies):
                logits = self.measure.logits(backend, self.reading, swap, copies)
            self.scores[batch] = (self.value - self.measure.of(logits)).tolist()
        pairs = zip(batch.heads, self.scores[batch], strict=True)
        return [HeadScore(batch.kind, batch.layer, head, score) for head, score in pairs]


def _batches(outputs: dict[Site, Tensor], most: float) -> list[Batch]:
    batches = []
    for kind in KINDS:
        for layer in sorted(layer for found, layer in outputs if found == kind):
            heads = len(outputs[kind, layer])
            size = math.ceil(heads / max(1, math.ceil(heads / most)))  # batches of equal size
            starts = range(0, heads, size)
            batches += [Batch(kind, layer, range(at, min(heads, at + size))) for at in starts]
    return batches


def _other_reading(
    backend: Backend, request: Request, reading: Reading, options: EffectsOptions
) -> Reading | None:
    if options.method != "patch":
        if options.other:
            raise HeedmapError("The other text only applies with method='patch'.")
        return None
    if not options.other.strip():
        raise HeedmapError(
            "Patching needs another text to take each head's output from. "
            "Give the same text with one word changed."
        )
    try:
        other = read_request(backend, replace(request, text=options.other, ids=()))
    except HeedmapError as error:
        raise HeedmapError(f"The other text cannot be used. {error}") from None
    ours, theirs = (each.source or each.opening for each in (reading, other))
    if len(ours) != len(theirs):
        raise HeedmapError(
            f"Patching needs texts of as many tokens, and these have {len(ours)} and "
            f"{len(theirs)}. {_differences(ours, theirs)} Reword one of them."
        )
    if [piece.id for piece in ours] == [piece.id for piece in theirs]:
        raise HeedmapError("The model reads both texts as the same tokens. Change a word in one.")
    mask = backend.description.mask_token
    if mask and request.text.count(mask) != options.other.count(mask):
        raise HeedmapError(f"Both texts need {mask} as many times. Reword one of them.")
    return other


def _differences(ours: Sequence[Piece], theirs: Sequence[Piece]) -> str:
    first, second = ([token.marked for token in label_tokens(each)] for each in (ours, theirs))

    def spelled(tokens: list[str]) -> str:
        shown = " ".join(tokens[:8]) + " …" * (len(tokens) > 8)
        return f"“{shown}” ({len(tokens)})" if tokens else "nothing"

    edits = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    uneven = [
        f"At token {start}, {spelled(first[start:end])} becomes {spelled(second[begin:finish])}."
        for _, start, end, begin, finish in edits
        if end - start != finish - begin
    ]
    return " ".join(uneven[:_MOST_DIFFERENCES])


def head_effects(
    backend: Backend,
    subject: Request | Trace,
    options: EffectsOptions,
    on_progress: Callable[[float], object] | None = None,
) -> list[HeadScore]:
    """Every head's effect, largest first. `on_progress` is told the share done, and may raise."""
    request = subject.request if isinstance(subject, Trace) else subject

    def traced() -> Trace:
        return subject if isinstance(subject, Trace) else run_trace(backend, request)

    run = EffectsRun(backend, request, options, traced)
    total = sum(len(batch.heads) for batch in run.batches)
    scores: list[HeadScore] = []
    for batch in run.batches:
        scores += run.test(backend, batch)
        if on_progress:
            on_progress(len(scores) / total)
    return sorted(scores, key=lambda head: -head.score)
