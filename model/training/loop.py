"""Epoch after epoch until the time is spent, saving often enough to resume."""

import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from model.tokenizer import Tokenizer
from model.training.augment import augmented_epoch
from model.training.batches import encode_pairs, make_chunks
from model.training.corpus.pairs import Pair
from model.training.names import Names
from model.training.shortlist import chances
from model.training.trainer import Progress, Trainer

SAVE_EVERY_SECONDS = 30
LARGE_VOCABULARY = 8000


@dataclass(frozen=True)
class Schedule:
    seconds: float
    max_tokens: int = 128
    chunk_tokens: int = 1000
    chunks_per_step: int = 4
    most_steps: int = 10**9  # ends a run on a small corpus before its time is up
    seed: int = 0

    def share_done(self, progress: Progress) -> float:
        return max(progress.seconds / self.seconds, progress.step / self.most_steps)


def train(
    trainer: Trainer, pairs: Sequence[Pair], tokenizer: Tokenizer, schedule: Schedule, state: Path
) -> Iterator[float]:
    """Train from wherever the trainer stands, yielding each step's loss."""
    names = Names.find(pairs)
    progress = trainer.progress
    last_save = progress.seconds
    while schedule.share_done(progress) < 1:
        # Seeded by the epoch, so a resumed run rebuilds the same chunks and skips those it used.
        rng = random.Random(f"{schedule.seed}/{progress.epoch}")
        examples = encode_pairs(augmented_epoch(pairs, names, rng), tokenizer, schedule.max_tokens)
        chunks = make_chunks(examples, schedule.chunk_tokens, rng)
        large = len(tokenizer) > LARGE_VOCABULARY
        sample = chances(examples, len(tokenizer)) if large else None
        while progress.chunk < len(chunks) and schedule.share_done(progress) < 1:
            started, started_working = time.monotonic(), time.process_time()
            batch = chunks[progress.chunk : progress.chunk + schedule.chunks_per_step]
            loss = trainer.step(batch, schedule.share_done(progress), sample)
            progress.chunk += len(batch)
            # Wall time far above CPU time means that the computer slept, which does not count.
            worked = time.process_time() - started_working
            progress.seconds += min(time.monotonic() - started, 4 * worked + 0.5)
            if progress.seconds - last_save >= SAVE_EVERY_SECONDS:
                trainer.save(state)
                last_save = progress.seconds
            yield loss
        if progress.chunk >= len(chunks):
            progress.epoch, progress.chunk = progress.epoch + 1, 0
    trainer.save(state)
