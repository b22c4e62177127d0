"""What the lesson's steps ask."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from model.trace.request import Index
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.lesson import load_chapters
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Description


class Anatomy(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import overview

        return pack(overview(subject.backend, subject.trace(self.request)))


@dataclass(frozen=True, kw_only=True)
class EncoderWeights(ModelQuestion):
    layer: Index = 0

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import encoder_weights

        return pack({}, encoder_weights(subject.backend, self.layer))


@dataclass(frozen=True, kw_only=True)
class Shuffle(ModelQuestion):
    seed: Index = 0

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import shuffled_outputs

        return pack(*shuffled_outputs(subject.backend, subject.trace(self.request), self.seed))

    def extra_runs(self, about: "Description") -> float:
        return 1


@dataclass(frozen=True, kw_only=True)
class Chapters(PlainQuestion):
    language: str = "en"

    def answer(self) -> bytes:
        return pack(load_chapters(self.language))


QUESTIONS: Questions = {
    "anatomy": Anatomy,
    "weights": EncoderWeights,
    "shuffle": Shuffle,
    "chapters": Chapters,
}
