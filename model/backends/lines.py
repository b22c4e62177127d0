"""A model's output for each of many lines, with nothing recorded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from model.backends.base import Reading, Writer
from model.backends.batch import translate_ids
from model.backends.translator import Translator
from model.support.errors import HeedmapError
from model.support.text import normalize
from model.trace.planning import read_request
from model.trace.request import Request
from model.trace.running import cut_note, generate_text
from model.trace.tokens import label_tokens, output_text


@dataclass(frozen=True)
class Line:
    text: str = ""
    notes: tuple[str, ...] = ()
    refused: bool = False


def write_lines(backend: Writer, texts: Sequence[str]) -> Iterator[Line]:
    """Our own Transformer takes them in batches, and any other model one at a time."""
    readings: dict[int, Reading] = {}
    settled: dict[int, Line] = {}
    for index, text in enumerate(texts):
        try:
            if normalize(text):
                readings[index] = read_request(backend, Request(text))
            else:
                settled[index] = Line()
        except HeedmapError as error:
            settled[index] = Line(notes=(str(error),), refused=True)
    if isinstance(backend, Translator):
        settled |= zip(readings, _batched(backend, list(readings.values())), strict=True)
    for index, text in enumerate(texts):
        yield settled.get(index) or Line(*generate_text(backend, Request(text)))


def _batched(backend: Translator, readings: Sequence[Reading]) -> Iterator[Line]:
    sources = [[piece.id for piece in reading.source] for reading in readings]
    written = translate_ids(backend.network, sources)
    for reading, (ids, probabilities) in zip(readings, written, strict=True):
        tokens = label_tokens([backend.piece(token) for token in ids])
        cut = () if ids[-1] in backend.end_ids else (cut_note(len(ids)),)
        doubts = backend.doubts(reading, tokens, probabilities)
        yield Line(output_text(tokens).strip(), reading.notes + cut + doubts)
