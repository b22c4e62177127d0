"""What differs between the two bundled translators."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
from torch import Tensor

from model.backends.checkpoint import Checkpoint
from model.support.files import write_atomically
from model.support.text import normalize
from model.tokenizer import Tokenizer
from model.training.corpus.pairs import Pair

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    corpora: Path
    work: Path
    cores: int
    lines: int  # how many pairs the recipe makes itself
    seed: int


@dataclass(frozen=True)
class Data:
    train: Sequence[Pair]  # a pair that is to count more is repeated
    dev: Sequence[Pair]
    news: Sequence[Pair]


@dataclass(frozen=True)
class Recipe:
    title: str
    credit: str
    examples: tuple[str, ...]
    lines: int  # the default for Settings.lines
    data: Callable[[Settings], Data]
    parent: Callable[[Settings], Path]  # the model whose layers a new one starts from
    vocabulary: Callable[[Sequence[Pair], Checkpoint, Settings], tuple[Tokenizer, Tensor]]


def kept(path: Path, kind: type[T], make: Callable[[], T]) -> T:
    """What `make` returns, saved so that a resumed run has the same at once."""
    if not path.exists():
        write_atomically(path, msgspec.json.encode(make()))
    return msgspec.json.decode(path.read_bytes(), type=kind)


def read_rows(path: Path) -> list[list[str]]:
    """One of the recipe's own tab-separated files, which may be gzipped."""
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [list(map(normalize, line.split("\t"))) for line in content.decode().split("\n") if line]


def read_pairs(path: Path, source: int = 0, target: int = 1) -> list[Pair]:
    return [(row[source], row[target]) for row in read_rows(path)]
