"""What the views can ask, and how each question is answered."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

import segno
from msgspec import Meta

from model.analysis.heads import rank_links
from model.support.errors import HeedmapError
from model.trace.file import trace_bytes
from model.trace.records import Trace
from model.trace.request import Index, Kind, Request, Switches
from viz import bundle
from viz.export.table import weights_csv
from viz.lesson import load_captions, load_chapters
from viz.server.catalog import CATALOG
from viz.wire import pack

MOST_QR_CHARACTERS = 2000


@dataclass(frozen=True)
class Question:
    """The arguments of any question. Each uses a few."""

    model: str = ""
    request: Request = Request("")
    names: Annotated[tuple[str, ...], Meta(max_length=256)] = ()
    kind: Kind = "encoder"
    layer: Index = 0
    head: Index | None = None
    query: Index = 0
    key: Index = 0
    seed: Index = 0
    text: str = ""
    language: str = "en"

    def trace(self) -> Trace:
        return CATALOG.trace(self.model, self.request)


Answer = Callable[[Question], bytes]


# torch is imported inside these functions so that the server can start before it has loaded.
def _anatomy(q: Question) -> bytes:
    from model.analysis.anatomy import overview

    return pack(overview(CATALOG.backend(q.model), q.trace()))


def _weights(q: Question) -> bytes:
    from model.analysis.anatomy import encoder_weights

    return pack({}, encoder_weights(CATALOG.backend(q.model), q.layer))


def _shuffle(q: Question) -> bytes:
    from model.analysis.anatomy import shuffled_outputs

    return pack(*shuffled_outputs(CATALOG.backend(q.model), q.trace(), q.seed))


def _sweep(q: Question) -> bytes:
    from model.analysis.experiments import head_effects

    return pack(head_effects(CATALOG.backend(q.model), q.trace(), q.kind, q.layer))


def _lens(q: Question) -> bytes:
    from model.analysis.experiments import logit_lens

    return pack(logit_lens(CATALOG.backend(q.model), q.trace()))


def _rescore(q: Question) -> bytes:
    """How likely the intact model's output is once the request's switches are on."""
    from model.analysis.experiments import output_log_probabilities

    intact = CATALOG.trace(q.model, replace(q.request, switches=Switches()))
    return pack(output_log_probabilities(CATALOG.backend(q.model), intact, q.request.switches))


def _probe(q: Question) -> bytes:
    from model.analysis.experiments import find_heads

    return pack(find_heads(CATALOG.backend(q.model), q.text))


def _page(q: Question) -> bytes:
    from viz.export.page import explore_html

    return explore_html(q.trace()).encode()


def _lesson(q: Question) -> bytes:
    from viz.export.lesson import lesson_html

    return lesson_html(q.model, [q.request.text]).encode()


def _qr_code(q: Question) -> bytes:
    if len(q.text.encode()) > MOST_QR_CHARACTERS:
        raise HeedmapError("This link is too long for a QR code. Copy it instead.")
    image = io.BytesIO()
    segno.make_qr(q.text, error="l").save(image, kind="png", scale=6)
    return image.getvalue()


# These run the model once, or not at all when the trace is cached.
QUICK: dict[str, Answer] = {
    "trace": lambda q: bundle.first_view(q.trace()),
    "arrays": lambda q: bundle.more_arrays(q.trace(), q.names),
    "links": lambda q: pack(rank_links(q.trace(), q.kind, q.query, q.key)),
    "anatomy": _anatomy,
    "weights": _weights,
    "shuffle": _shuffle,
    "lens": _lens,
    "rescore": _rescore,
    "csv": lambda q: weights_csv(q.trace().attention(q.kind, q.layer), q.head),
}
SLOW: dict[str, Answer] = {
    "sweep": _sweep,
    "probe": _probe,
    "page": _page,
    "lesson": _lesson,
    "file": lambda q: trace_bytes(q.trace()),
}
WITHOUT_MODEL: dict[str, Answer] = {
    "captions": lambda q: pack(load_captions(q.language)),
    "chapters": lambda q: pack(load_chapters(q.language)),
    "qr": _qr_code,
}
