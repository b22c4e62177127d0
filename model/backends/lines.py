"""A model's output for each of many lines, with nothing recorded."""

import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass

from model.backends.base import Reading, Writer
from model.backends.batch import translate_ids
from model.backends.translator import Translator
from model.support.errors import HeedmapError
from model.support.pausing import AT_PAUSE_POINT
from model.support.text import normalize
from model.support.threads import usable_cores, use_cores
from model.trace.planning import read_request
from model.trace.request import Request
from model.trace.running import cut_note, generate_text
from model.trace.tokens import label_tokens, output_text

FEWEST_AT_ONCE, MOST_AT_ONCE = 16, 1000  # lines that one thread sorts into batches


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


def _groups(texts: Sequence[str], workers: int) -> Iterator[Sequence[str]]:
    """Small at first, so that output starts soon, and at the end, so that threads end together."""
    done = 0
    while (left := len(texts) - done) > 0:
        size = min(MOST_AT_ONCE, max(FEWEST_AT_ONCE, min(done, left // workers)))
        yield texts[done : done + size]
        done += size


def stream_lines(backend: Writer, texts: Sequence[str]) -> Generator[Line, None, None]:
    """`write_lines` on every core, in order. Closing the generator stops the work.

    Each thread takes its own lines. With torch's intra-op threads, all would stall whenever
    another program took one of their cores.
    """
    workers, closed = usable_cores(), threading.Event()

    def stop_if_closed() -> None:
        if closed.is_set():
            raise CancelledError

    def write(group: Sequence[str]) -> list[Line]:
        use_cores(1)
        AT_PAUSE_POINT.set(stop_if_closed)
        return list(write_lines(backend, group))

    batches = isinstance(backend, Translator)
    pool = ThreadPoolExecutor(workers)
    try:
        for lines in pool.map(write, _groups(texts, workers) if batches else zip(texts)):
            yield from lines
    finally:
        closed.set()
        pool.shutdown(cancel_futures=True)


def _batched(backend: Translator, readings: Sequence[Reading]) -> Iterator[Line]:
    sources = [[piece.id for piece in reading.source] for reading in readings]
    written = translate_ids(backend.network, sources)
    for reading, (ids, probabilities) in zip(readings, written, strict=True):
        tokens = label_tokens([backend.piece(token) for token in ids])
        cut = () if ids[-1] in backend.end_ids else (cut_note(len(ids)),)
        doubts = backend.doubts(reading, tokens, probabilities)
        yield Line(output_text(tokens).strip(), reading.notes + cut + doubts)
