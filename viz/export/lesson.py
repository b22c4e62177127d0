"""The whole lesson as one file, with the answer to every question that its steps ask."""

from collections.abc import Iterator, Sequence

from model.backends.hub.suggested import TIRED, WIDE
from model.support.errors import HeedmapError
from model.trace.request import checked
from viz import bundle
from viz.export.page import Recorded, standalone_html
from viz.lesson import LANGUAGES
from viz.server.catalog import CATALOG
from viz.server.questions import QUICK, SLOW, WITHOUT_MODEL, Question

MOST_SENTENCES = 12
SHUFFLES = 4  # web/lesson/position.js cycles through this many
DEMO = "Thinking Machines"


def _record(name: str, **arguments: object) -> Recorded:
    question = checked(arguments, Question)
    if name == "trace":
        return name, arguments, bundle.whole(question.trace(), for_lesson=True)
    return name, arguments, (QUICK | SLOW | WITHOUT_MODEL)[name](question)


def _answers(model: str, sentences: Sequence[str]) -> Iterator[Recorded]:
    layers = range(CATALOG.backend(model).description.layers["encoder"])
    for text in sentences:
        request = {"text": text}
        yield _record("trace", model=model, request=request)
        yield _record("trace", model=model, request=request | {"switches": {"causal": False}})
        yield _record("anatomy", model=model, request=request)
        yield from (
            _record("shuffle", model=model, request=request, seed=s) for s in range(SHUFFLES)
        )
        yield from (
            _record("sweep", model=model, request=request, kind="cross", layer=i) for i in layers
        )
    for text in (DEMO, TIRED, WIDE):
        yield _record("trace", model="en-fr", request={"text": text})
    for each in dict.fromkeys((model, "en-fr")):
        count = CATALOG.backend(each).description.layers["encoder"]
        yield from (_record("weights", model=each, layer=layer) for layer in range(count))
    for language in LANGUAGES:
        yield from (_record(name, language=language) for name in ("captions", "chapters"))


def lesson_html(model: str, sentences: Sequence[str]) -> str:
    about = CATALOG.backend(model).description
    if not about.teaches_lesson:
        raise HeedmapError(
            f"The lesson is taught on the paper's architecture, not {model}. Use en-fr."
        )
    if len(sentences) > MOST_SENTENCES:
        raise HeedmapError(f"A lesson file holds at most {MOST_SENTENCES} sentences. Give fewer.")
    chosen = list(dict.fromkeys(sentences or about.examples[:3]))
    context: dict[str, object] = {"model": model, "sentences": chosen}
    answers = list(_answers(model, chosen))
    return standalone_html("Heedmap: the lesson", ("lesson", "explore", "decode"), context, answers)
