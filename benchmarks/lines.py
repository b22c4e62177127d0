"""`heedmap translate` on a file, beside one trace a line."""

import os
import random
from collections.abc import Iterator
from unittest.mock import patch

import torch

import heedmap
from benchmarks.measure import Row, milliseconds
from model.backends.lines import stream_lines
from model.backends.locate import load_backend
from model.backends.translator import Translator

LINES = 2000
_PARTS = (
    ("I", "She", "We", "The teacher", "My little brother", "Nobody", "Their new neighbours"),
    ("bought", "wanted", "didn't find", "will bring", "has never seen", "forgot"),
    ("a book", "the red car", "three old chairs", "it", "your keys", "a cup of hot tea"),
    ("", "yesterday", "at the station", "because it was raining", "before the end of the week"),
)


def batched() -> Iterator[Row]:
    torch.set_num_threads(1)
    rng = random.Random(0)
    texts = [" ".join(map(rng.choice, _PARTS)).strip() + "." for _ in range(LINES)]
    backend, model = load_backend("en-fr"), heedmap.load()
    assert isinstance(backend, Translator)
    ours: list[str] = []
    traced: list[str] = []
    with patch.dict(os.environ, MKL_NUM_THREADS="1"):
        together = milliseconds(
            lambda: ours.extend(line.text for line in stream_lines(backend, texts))
        )
    singly = milliseconds(lambda: traced.extend(model.trace(text).output for text in texts))
    assert ours == traced
    yield Row("Translating 2,000 lines, beside a trace a line", together, singly, "ms", 1 / 10)
