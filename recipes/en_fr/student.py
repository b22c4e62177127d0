"""The student's shape and schedule, and its run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from model.architecture import Architecture
from model.backends.checkpoint import load_checkpoint
from model.tokenizer import Tokenizer
from model.training.corpus.pairs import Pair
from model.training.folder import RunFolder
from model.training.loop import Schedule
from model.training.plan import Plan, fingerprint
from model.training.trainer import Trainer
from model.transformer import MultiHeadAttention, Transformer
from recipes.en_fr.start import grown_embeddings

PIECES = 16_000
A_WEEK = 7 * 24 * 3600


@dataclass(frozen=True)
class Student:
    steps: int
    chunks_per_step: int
    start: Literal["meaning", "spelling"] = "meaning"


def _tokenizer(pairs: Sequence[Pair], size: int) -> Tokenizer:
    """English counts twice, as its pieces label more of the pictures."""
    sources, targets = (list(dict.fromkeys(side)) for side in zip(*pairs, strict=True))
    return Tokenizer.learn([*sources, *sources, *targets], size)


def _fresh_first_attention(size: Architecture) -> dict[str, Tensor]:
    """Early in the student's training, the encoder's first heads settle on <end>.

    A saturated softmax passes little gradient, so they would stay there. W_O starts at zero, to
    leave the layers above undisturbed.
    """
    attention = MultiHeadAttention(size, ("encoder", 0))
    torch.nn.init.zeros_(attention.w_o.weight)
    return attention.state_dict(prefix="encoder.0.self_attention.")


def prepare(
    student: Student, train: Sequence[Pair], dev: Sequence[Pair], first: Path, out: Path
) -> None:
    """Write the run's step 0, from which the ordinary training resumes.

    A `first` model that already has the student's number of pieces is trained further.
    """
    folder = RunFolder(out)
    folder.prepare()
    if folder.plan_file.exists():
        return
    checkpoint = load_checkpoint(first)
    tokenizer, weights = checkpoint.tokenizer, checkpoint.network.state_dict()
    torch.manual_seed(0)
    if len(tokenizer) >= PIECES:
        weights |= _fresh_first_attention(checkpoint.config.architecture)
    else:
        tokenizer = _tokenizer(train, PIECES)
        weights["embedding"] = grown_embeddings(checkpoint, tokenizer, student.start == "meaning")
    size = replace(checkpoint.config.architecture, vocab_size=len(tokenizer))
    network = Transformer(size)
    network.load_state_dict(weights)
    Trainer(network).save(folder.state_file)
    # Counted in steps, so that a slower or busier machine trains the same model.
    schedule = Schedule(A_WEEK, chunks_per_step=student.chunks_per_step, most_steps=student.steps)
    folder.save(Plan(fingerprint(train, dev), size, 0.0, schedule), tokenizer)
