"""What the Lab's tools ask."""

import threading
import weakref
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cachetools import LRUCache

from model.analysis.cause import Cause
from model.analysis.heads import all_scores
from model.support.errors import HeedmapError
from model.trace.request import Index, Request, Search, Switches
from viz.answers.question import ModelQuestion, Questions, Subject
from viz.wire import pack

if TYPE_CHECKING:
    from model.analysis.effects import Study
    from model.backends.base import Backend, Description

STUDY_CACHE_BYTES = 96 * 2**20
_SMALLEST_CHARGE = STUDY_CACHE_BYTES // 128
# A study outlives its request, so that the next batch, and the next student, start from it.
_STUDIES: "LRUCache[tuple[weakref.ref[Backend], Request, Cause], Study]" = LRUCache(
    STUDY_CACHE_BYTES,
    lambda study: min(STUDY_CACHE_BYTES, max(_SMALLEST_CHARGE, study.size_in_bytes)),
)
_LOCK = threading.Lock()


def _study(subject: Subject, request: Request, cause: Cause) -> "Study":
    from model.analysis.effects import Study

    key = weakref.ref(subject.backend), request, cause
    with _LOCK:
        study = _STUDIES.get(key)
    if study is None:
        study = Study(subject.backend, request, cause, lambda: subject.trace(request))
        with _LOCK:
            _STUDIES[key] = study
    return study


@dataclass(frozen=True, kw_only=True)
class Effects(ModelQuestion):
    """One batch of heads. The browser asks for each in turn, and stops by not asking."""

    cause: Cause = field(default_factory=Cause)
    batch: Index = 0

    def answer(self, subject: Subject) -> bytes:
        study = _study(subject, self.request, self.cause)
        if self.batch >= len(study.batches):
            raise HeedmapError("The page asked for heads that this model lacks. Reload it.")
        measure, measured = study.measure, self.request
        step = measure.rows[0]
        if subject.backend.description.decodes:
            output, step = (*measure.written, measure.answer[-1]), len(measure.written)
            measured = replace(measured, target=output, carry_on=False, search=Search())
        layers = {(each.kind, each.layer): each.heads.stop for each in study.batches}
        return pack(
            {
                "scores": study.test(subject.backend, study.batches[self.batch]),
                "batches": len(study.batches),
                "layers": [{"kind": k, "layer": n, "heads": h} for (k, n), h in layers.items()],
                "measure": measure.name,
                "value": study.value,
                "value_on_other": study.value_on_other,
                "request": measured,
                "step": step if len(measure.rows) == 1 else None,
            }
        )

    def extra_runs(self, about: "Description") -> float:
        # Copies share each pass over the weights, and an output is read at once, not written.
        return max(about.heads.values()) / (8 if about.decodes else 2)


class DirectRefusal(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.analysis.direct import direct_refusal

        return pack(direct_refusal(subject.backend))

    def extra_runs(self, about: "Description") -> float:
        return 0.1


class Survey(ModelQuestion):
    """What every head does on one sentence of many. Its trace is not kept."""

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.finding import text_alone
        from model.trace.running import run_trace

        request = text_alone(subject.backend, self.request.text)
        trace = run_trace(subject.backend, request)
        layers = [
            {
                "kind": layer.kind,
                "layer": layer.layer,
                "scores": {
                    name: scores.astype(float).round(4).tolist()
                    for name, scores in all_scores(layer, trace).items()
                    if scores is not None
                },
                "shares": layer.weights.mean(axis=(0, 1), dtype=float).round(5).tolist(),
            }
            for layer in trace.attentions
        ]
        keys = {layer.kind: [token.marked for token in layer.keys] for layer in trace.attentions}
        return pack({"request": request, "keys": keys, "layers": layers})


class LogitLens(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.analysis.experiments import logit_lens

        return pack(logit_lens(subject.backend, subject.trace(self.request)))

    def extra_runs(self, about: "Description") -> float:
        return 0.5


class Rescore(ModelQuestion):
    """How likely the intact model's output is once the request's switches are on."""

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.experiments import output_log_probabilities

        intact = subject.trace(replace(self.request, switches=Switches()))
        return pack(output_log_probabilities(subject.backend, intact, self.request.switches))

    def extra_runs(self, about: "Description") -> float:
        return 1


@dataclass(frozen=True, kw_only=True)
class FindHeads(ModelQuestion):
    text: str = ""  # the pattern's name

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.finding import find_heads

        return pack(find_heads(subject.backend, self.text))

    def extra_runs(self, about: "Description") -> float:
        return 20  # up to five traces of built-in text, each far longer than a sentence


QUESTIONS: Questions = {
    "effects": Effects,
    "direct": DirectRefusal,
    "survey": Survey,
    "lens": LogitLens,
    "rescore": Rescore,
    "probe": FindHeads,
}
