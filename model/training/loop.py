"""Epoch after epoch until the time is spent, saving often enough to resume."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from model.tokenizer import Tokenizer
from model.training.augment import Pair, augmented_epoch, find_names
from model.training.batches import encode_pairs, make_chunks
from model.training.trainer import Trainer

SAVE_EVERY_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    seconds: float
    max_tokens: int = 128
    chunk_tokens: int = 1000
    chunks_per_step: int = 4
    seed: int = 0


def train(
    trainer: Trainer, pairs: Sequence[Pair], tokenizer: Tokenizer, schedule: Schedule, state: Path
) -> Iterator[float]:
    """Train from wherever the trainer stands, yielding each step's loss."""
    names = find_names(pairs)
    progress = trainer.progress
    last_save = progress.seconds
    while progress.seconds < schedule.seconds:
        # Seeded by the epoch, so a resumed run rebuilds the same chunks and skips those it used.
        rng = random.Random(f"{schedule.seed}/{progress.epoch}")
        examples = encode_pairs(augmented_epoch(pairs, names, rng), tokenizer, schedule.max_tokens)
        chunks = make_chunks(examples, schedule.chunk_tokens, rng)
        while progress.chunk < len(chunks) and progress.seconds < schedule.seconds:
            started = time.monotonic()
            batch = chunks[progress.chunk : progress.chunk + schedule.chunks_per_step]
            loss = trainer.step(batch, progress.seconds / schedule.seconds)
            progress.chunk += len(batch)
            progress.seconds += time.monotonic() - started
            if progress.seconds - last_save >= SAVE_EVERY_SECONDS:
                trainer.save(state)
                last_save = progress.seconds
            yield loss
        if progress.chunk >= len(chunks):
            progress.epoch, progress.chunk = progress.epoch + 1, 0
    trainer.save(state)
