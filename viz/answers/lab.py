"""What the Lab's tools ask."""

import threading
import weakref
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cachetools import LRUCache
from msgspec import Struct, convert

from model.analysis.effects_options import EffectsOptions
from model.analysis.heads import HeadScore
from model.support.errors import HeedmapError
from model.trace.records import Candidate
from model.trace.request import Index, Kind, Request, Search, Switches
from viz.answers.question import ModelQuestion, Questions, Subject
from viz.wire import Packed, pack

if TYPE_CHECKING:
    from model.analysis.effects import EffectsRun
    from model.backends.base import Backend

EFFECTS_CACHE_BYTES = 96 * 2**20
_SMALLEST_CHARGE = EFFECTS_CACHE_BYTES // 128
# Cached, so that later batches and other students reuse the intact run.
_RUNS: "LRUCache[tuple[weakref.ref[Backend], Request, EffectsOptions], EffectsRun]" = LRUCache(
    EFFECTS_CACHE_BYTES,
    lambda run: min(EFFECTS_CACHE_BYTES, max(_SMALLEST_CHARGE, run.size_in_bytes)),
)
_LOCK = threading.Lock()


class TestedLayer(Struct):
    kind: Kind
    layer: int
    heads: int


class EffectsBatch(Struct, rename="camel"):
    scores: list[HeadScore]  # all other fields are the same in every batch
    batches: int
    layers: list[TestedLayer]
    measure: str
    value: float
    value_on_other: float | None
    request: Request  # the run that was measured
    step: int | None  # its prediction when only one counts, or the first of a word's


def _effects_run(subject: Subject, request: Request, options: EffectsOptions) -> "EffectsRun":
    from model.analysis.effects import EffectsRun

    key = weakref.ref(subject.backend), request, options
    with _LOCK:
        run = _RUNS.get(key)
    if run is None:
        run = EffectsRun(subject.backend, request, options, lambda: subject.trace(request))
        with _LOCK:
            _RUNS[key] = run
    return run


@dataclass(frozen=True, kw_only=True)
class Effects(ModelQuestion):
    """One batch of heads. The browser asks for each in turn, so it can stop between any two."""

    options: EffectsOptions = field(default_factory=EffectsOptions)
    batch: Index = 0

    def answer(self, subject: Subject) -> Packed[EffectsBatch]:
        run = _effects_run(subject, self.request, self.options)
        if self.batch >= len(run.batches):
            raise HeedmapError("The page asked for heads that this model lacks. Reload it.")
        measure, measured = run.measure, self.request
        step = measure.rows[0]
        if subject.backend.description.decodes:
            output = (*measure.written, measure.answer[-1])
            step = len(output) - len(measure.rows)
            # Stop at the answer. With carry_on=False, a translator would be given an end token.
            stop = Search(max_new_tokens=1)
            measured = replace(measured, target=output, carry_on=True, search=stop)
        layers = {(each.kind, each.layer): each.heads.stop for each in run.batches}
        batch = EffectsBatch(
            scores=run.test(subject.backend, run.batches[self.batch]),
            batches=len(run.batches),
            layers=[TestedLayer(*site, heads) for site, heads in layers.items()],
            measure=measure.name,
            value=run.value,
            value_on_other=run.value_on_other,
            request=measured,
            step=step if len(measure.rows) == 1 or self.options.place else None,
        )
        return pack(batch)


class Profile(Struct):
    """The part of a Description that shapes a request. That class needs torch."""

    title: str
    task: str
    examples: tuple[str, ...]
    takes_pairs: bool
    chats: bool
    languages: tuple[str, ...]


class Describe(ModelQuestion):
    """For a model that a tool uses beside the page's own."""

    def answer(self, subject: Subject) -> Packed[Profile]:
        return pack(convert(subject.backend.description, Profile, from_attributes=True))


class DirectRefusal(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[str]:
        from model.analysis.direct import direct_refusal

        return pack(direct_refusal(subject.backend))


class LogitLens(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[list[list[Candidate]]]:
        from model.analysis.experiments import logit_lens

        return pack(logit_lens(subject.backend, subject.trace(self.request)))


class Rescore(ModelQuestion):
    """How likely the intact model's output is once the request's switches are on."""

    def answer(self, subject: Subject) -> Packed[list[float]]:
        from model.analysis.experiments import output_log_probabilities

        intact = subject.trace(replace(self.request, switches=Switches()))
        return pack(output_log_probabilities(subject.backend, intact, self.request.switches))


@dataclass(frozen=True, kw_only=True)
class FindHeads(ModelQuestion):
    """The ranking on built-in text."""

    pattern: str = ""

    def answer(self, subject: Subject) -> Packed[list[HeadScore]]:
        from model.analysis.finding import find_heads

        heads = find_heads(subject.backend, self.pattern)
        return pack([HeadScore(each.kind, each.layer, each.head, each.score) for each in heads])


QUESTIONS: Questions = {
    "effects": Effects,
    "about": Describe,
    "direct": DirectRefusal,
    "lens": LogitLens,
    "rescore": Rescore,
    "find-heads": FindHeads,
}
