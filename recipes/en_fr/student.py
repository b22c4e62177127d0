"""The student's shape and schedule, and its run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from model.architecture import Architecture
from model.tokenizer import Tokenizer
from model.training.corpus.pairs import Pair
from model.training.folder import RunFolder
from model.training.loop import Schedule
from model.training.plan import Plan, fingerprint
from model.training.trainer import Trainer
from model.transformer import Transformer
from recipes.en_fr.start import pretrained_start

A_WEEK = 7 * 24 * 3600


@dataclass(frozen=True)
class Student:
    size: Architecture
    dropout: float
    steps: int
    chunks_per_step: int
    pretrained: bool = True


def _tokenizer(pairs: Sequence[Pair], size: int) -> Tokenizer:
    """English counts twice, as its pieces label more of the pictures."""
    sources, targets = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    return Tokenizer.learn([*sources, *sources, *targets], size)


def prepare(student: Student, train: Sequence[Pair], dev: Sequence[Pair], out: Path) -> None:
    """Write the run's step 0, from which the ordinary training resumes."""
    folder = RunFolder(out)
    folder.prepare()
    if folder.plan_file.exists():
        return
    tokenizer = _tokenizer(train, student.size.vocab_size)
    torch.manual_seed(0)
    network = Transformer(student.size)
    if student.pretrained:
        network.embedding.data = pretrained_start(tokenizer, network.embedding.data)
    Trainer(network).save(folder.state_file)
    # Counted in steps, so that a slower or busier machine trains the same model.
    schedule = Schedule(A_WEEK, chunks_per_step=student.chunks_per_step, most_steps=student.steps)
    folder.save(Plan(fingerprint(train, dev), student.size, student.dropout, schedule), tokenizer)
