"""How soon the toy task is learned, and how `heedmap train` grows with its corpus."""

import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.measure import Limit, Row, peak_megabytes
from model.training.toy import ToyRun
from model.training.toy_records import Recipe
from tests.helpers import HEEDMAP

EN_FR_PAIRS = 163_073


def toy() -> Iterator[Row]:
    torch.set_num_threads(1)
    learned = (each.seconds for each in ToyRun(Recipe("reverse")).train() if each.accuracy >= 0.99)
    yield Limit("Reverse to 99% on one core", next(learned, float("inf")), 60, "s")


def _until_first_step(pairs: int) -> tuple[float, float]:
    """Seconds and peak megabytes to read, split, tokenize and batch made-up pairs."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinsrl", k=rng.randint(2, 7))) for _ in range(3000)]
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "pairs.tsv")
        with corpus.open("w") as file:
            for _ in range(pairs):
                print(
                    *(" ".join(rng.choices(words, k=rng.randint(4, 9))) + "." for _ in "st"),
                    sep="\t",
                    file=file,
                )
        started = time.perf_counter()
        command = [*HEEDMAP, "train", str(corpus), "--out", f"{folder}/out"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert process.stdout and any("min left" in line for line in process.stdout)
        measured = time.perf_counter() - started, peak_megabytes(process.pid)
        process.kill()
        process.wait()
        return measured


def corpus_scaling() -> Iterator[Row]:
    small, large = _until_first_step(EN_FR_PAIRS), _until_first_step(10 * EN_FR_PAIRS)
    yield Row("1.6 M pairs beside 163 k, time to the first step", large[0], small[0], "s", 10)
    yield Row("1.6 M pairs beside 163 k, peak memory", large[1], small[1], "MB", 10)
