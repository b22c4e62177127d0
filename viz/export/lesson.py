"""The whole lesson as one file, with the answer to every question that its steps ask."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from model.backends.hub.suggested import TIRED, WIDE
from model.support.errors import HeedmapError
from model.trace.request import checked
from viz import bundle
from viz.answers import lab, lesson, views
from viz.answers.question import ModelQuestion, PlainQuestion, Subject
from viz.export.page import Recorded, standalone_html
from viz.lesson import LANGUAGES

if TYPE_CHECKING:
    from model.backends.base import Description

MOST_SENTENCES = 12
SHUFFLES = 4  # web/fields/lesson.js cycles through this many
DEMO = "Thinking Machines"
_QUESTIONS = views.QUESTIONS | lesson.QUESTIONS | lab.QUESTIONS


def _record(subject: Subject, name: str, **arguments: object) -> Recorded:
    question = checked(arguments, _QUESTIONS[name])
    if isinstance(question, PlainQuestion):
        return name, arguments, question.answer()
    assert isinstance(question, ModelQuestion)
    arguments["model"] = subject.name
    if name == "trace":
        return name, arguments, bundle.whole(subject.trace(question.request), for_lesson=True)
    return name, arguments, question.answer(subject)


def _answers(subject: Subject, sentences: Sequence[str]) -> Iterator[Recorded]:
    layers = range(subject.backend.description.layers["decoder"])
    for text in sentences:
        request = {"text": text}
        yield _record(subject, "trace", request=request)
        yield _record(subject, "trace", request=request | {"switches": {"causal": False}})
        yield _record(subject, "anatomy", request=request)
        yield from (_record(subject, "shuffle", request=request, seed=s) for s in range(SHUFFLES))
        yield from (
            _record(subject, "sweep", request=request, kind="cross", layer=i) for i in layers
        )
    english = subject.bundled("en-fr")
    for text in (DEMO, TIRED, WIDE):
        yield _record(english, "trace", request={"text": text})
    for each in dict.fromkeys((subject, english)):
        count = each.backend.description.layers["encoder"]
        yield from (_record(each, "weights", layer=layer) for layer in range(count))
    for language in LANGUAGES:
        yield from (_record(subject, name, language=language) for name in ("captions", "chapters"))


def lesson_file(subject: Subject, sentences: Sequence[str]) -> str:
    about = subject.backend.description
    if not about.teaches_lesson:
        raise HeedmapError(
            f"The lesson is taught on the paper's architecture, not {subject.name}. Use en-fr."
        )
    if len(sentences) > MOST_SENTENCES:
        raise HeedmapError(f"A lesson file holds at most {MOST_SENTENCES} sentences. Give fewer.")
    chosen = list(dict.fromkeys(sentences or about.examples[:3]))
    context: dict[str, object] = {"model": subject.name, "sentences": chosen}
    answers = list(_answers(subject, chosen))
    return standalone_html("Heedmap: the lesson", ("lesson", "explore", "decode"), context, answers)


def lesson_html(model: str, sentences: Sequence[str]) -> str:
    from viz.server.catalog import CATALOG

    return lesson_file(CATALOG.subject(model), sentences)


class LessonFile(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        return lesson_file(subject, [self.request.text]).encode()

    def extra_runs(self, about: "Description") -> float:
        return 30
