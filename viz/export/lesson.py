"""The whole lesson as one file, with the answer to every question that its steps ask."""

from collections.abc import Iterator, Sequence

import msgspec

from model.backends.locate import DEFAULT_MODEL
from model.support.errors import HeedmapError
from model.trace.request import Request, checked
from viz import bundle
from viz.answers import chat, lesson, views
from viz.answers.question import ModelQuestion, PlainQuestion, Subject
from viz.export.page import Recorded, standalone_html
from viz.lesson import LANGUAGES

MOST_SENTENCES = 12
MOST_TOKENS = 400  # in all sentences together: each token adds about 0.1 MB to the file
SHUFFLES = 4
_QUESTIONS = views.QUESTIONS | lesson.QUESTIONS | chat.QUESTIONS


def _record(subject: Subject, name: str, **arguments: object) -> Recorded:
    question = checked(arguments, _QUESTIONS[name])
    if isinstance(question, PlainQuestion):
        return name, arguments, question.answer()
    assert isinstance(question, ModelQuestion)
    arguments["model"] = subject.name
    if name == "trace":
        return name, arguments, bundle.whole(subject.trace(question.request), for_lesson=True)
    return name, arguments, question.answer(subject)


def recorded_answers(subject: Subject, sentences: Sequence[str]) -> Iterator[Recorded]:
    layers = range(subject.backend.description.layers["cross"])
    for text in sentences:
        request = {"text": text}
        for name in ("trace", "flow", "anatomy", "leak"):
            yield _record(subject, name, request=request)
        yield from (_record(subject, "shuffle", request=request, seed=s) for s in range(SHUFFLES))
        yield from (_record(subject, "alignment-effects", request=request, layer=i) for i in layers)

    english = subject.bundled(DEFAULT_MODEL)
    demos = lesson.demo_sentences(english)
    yield from (_record(subject, name) for name in ("demos", "senses"))
    yield _record(english, "anatomy", request={"text": demos["short"]})
    yield from (_record(english, "trace", request={"text": text}) for text in demos.values())
    for each in dict.fromkeys((subject, english)):
        count = each.backend.description.layers["encoder"]
        yield from (_record(each, "weights", layer=layer) for layer in range(count))
    yield _record(subject, "code")
    for language in LANGUAGES:
        yield from (_record(subject, name, language=language) for name in ("captions", "chapters"))


def chat_answers(subject: Subject, sentences: Sequence[str]) -> Iterator[Recorded]:
    """Part two. `subject` is its chat model."""
    for text in sentences:
        yield from (
            _record(subject, name, request={"text": text}) for name in ("chat-trace", "chat")
        )
        yield _record(subject, "flow", request=msgspec.to_builtins(chat.as_message(text)))
    yield _record(subject, "copying", request={"text": chat.PHRASE})


def _check_size(subject: Subject, sentences: Sequence[str]) -> None:
    from model.trace.planning import read_request

    if len(sentences) > MOST_SENTENCES:
        raise HeedmapError(
            f"A lesson file holds at most {MOST_SENTENCES} sentences, and these are "
            f"{len(sentences)}. Give fewer."
        )
    tokens = sum(len(read_request(subject.backend, Request(text)).source) for text in sentences)
    if tokens > MOST_TOKENS:
        raise HeedmapError(
            f"A lesson file holds at most {MOST_TOKENS} tokens in all, and these sentences have "
            f"{tokens}. Give fewer sentences, or shorter ones."
        )


def lesson_file(subject: Subject, sentences: Sequence[str]) -> str:
    about = subject.backend.description
    if not about.teaches_lesson:
        raise HeedmapError(
            f"The lesson is taught on the paper's architecture, not {subject.name}. "
            f"Use {DEFAULT_MODEL}."
        )
    chosen = list(dict.fromkeys(sentences or about.examples[:3]))
    _check_size(subject, chosen)
    answers = list(recorded_answers(subject, chosen))
    if chat_model := subject.if_downloaded(chat.CHAT_MODEL):
        answers += chat_answers(chat_model, chosen)
    context = {
        "model": subject.name,
        "sentences": chosen,
        "chatTexts": chosen if chat_model else [],
    }
    return standalone_html("Heedmap: the lesson", ("lesson", "explore", "decode"), context, answers)


class LessonFile(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        return lesson_file(subject, [self.request.text]).encode()
