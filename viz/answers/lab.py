"""What the Lab's tools ask."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from model.trace.request import Index, Kind, Switches
from viz.answers.question import ModelQuestion, Questions, Subject
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Description


@dataclass(frozen=True, kw_only=True)
class Sweep(ModelQuestion):
    kind: Kind = "encoder"
    layer: Index = 0

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.experiments import head_effects

        trace = subject.trace(self.request)
        return pack(head_effects(subject.backend, trace, self.kind, self.layer))

    def extra_runs(self, about: "Description") -> float:
        return (1 + about.heads.get(self.kind, 0)) / 3  # a forced output takes a single pass


class Lens(ModelQuestion):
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
        from model.analysis.experiments import find_heads

        return pack(find_heads(subject.backend, self.text))

    def extra_runs(self, about: "Description") -> float:
        return 20  # up to five traces of built-in text, each far longer than a sentence


QUESTIONS: Questions = {"sweep": Sweep, "lens": Lens, "rescore": Rescore, "probe": FindHeads}
