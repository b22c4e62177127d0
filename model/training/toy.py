"""Tiny tasks on digits, which the same Transformer learns in seconds."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import torch

from model.architecture import Architecture
from model.backends.checkpoint import Checkpoint, Config
from model.backends.translator import piece_of
from model.support.pausing import pause_point
from model.tokenizer import PAD, Tokenizer, pad
from model.trace.probes import Recorder
from model.trace.tokens import label_alone
from model.training.batches import Example, encode_pairs
from model.training.toy_records import Recipe, Snapshot
from model.training.trainer import Trainer
from model.transformer import Transformer

TASKS: dict[str, Callable[[Sequence[str]], Sequence[str]]] = {
    "copy": lambda digits: digits,
    "reverse": lambda digits: digits[::-1],
    "sort": sorted,
}
SHORTEST, LONGEST = 4, 8
BATCH, HELD_OUT = 48, 400
STEPS, STEPS_PER_SNAPSHOT = 600, 15
MOST_SECONDS = 90
EXAMPLES = ("3 1 4 7 5 9 2 6", "8 0 5 2 7", "4 4 1 9 0 1")


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.learn([" ".join("0123456789")] * 10, 300, split_digits=False)


def random_digits(rng: random.Random) -> str:
    return " ".join(rng.choices("0123456789", k=rng.randint(SHORTEST, LONGEST)))


class ToyRun:
    def __init__(self, recipe: Recipe, seed: int = 0) -> None:
        self.recipe, self.rng = recipe, random.Random(seed)
        self.tokenizer = _tokenizer()
        size = Architecture(
            len(self.tokenizer), recipe.layers, 64, recipe.heads, 128, recipe.positions
        )
        torch.manual_seed(seed)
        self.trainer = Trainer(Transformer(size))
        self.held_out = [
            *EXAMPLES,
            *(random_digits(self.rng) for _ in range(HELD_OUT - len(EXAMPLES))),
        ]

    def solve(self, digits: str) -> str:
        return " ".join(TASKS[self.recipe.task](digits.split()))

    def encode(self, sources: Sequence[str]) -> list[Example]:
        return encode_pairs(((s, self.solve(s)) for s in sources), self.tokenizer, LONGEST)

    def training_batch(self) -> list[str]:
        unseen = set(self.held_out)
        return [s for s in (random_digits(self.rng) for _ in range(BATCH)) if s not in unseen]

    def train(self) -> Iterator[Snapshot]:
        """Yield a snapshot every few steps. Stop iterating to stop training."""
        started = time.monotonic()
        for step in range(STEPS + 1):
            paused = time.monotonic()
            pause_point()
            started += time.monotonic() - paused  # time spent paused is not training time
            seconds = time.monotonic() - started
            last = step == STEPS or seconds > MOST_SECONDS
            if last or step % STEPS_PER_SNAPSHOT == 0:
                yield self.snapshot(step, seconds)
            if last:
                return
            share_done = max(step / STEPS, seconds / MOST_SECONDS)
            self.trainer.step([self.encode(self.training_batch())], share_done)

    @torch.inference_mode()
    def snapshot(self, step: int, seconds: float) -> Snapshot:
        # If every teacher-forced prediction is right, greedy decoding gives the same sequence,
        # and if one is wrong it does not. So one parallel pass measures exact match.
        network, recorder = self.trainer.network, Recorder()
        source, target = map(pad, zip(*self.encode(self.held_out), strict=True))
        logits = network(source, target[:, :-1], recorder)
        wanted, guessed = target[:, 1:], logits.argmax(dim=-1)
        loss = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1), wanted.flatten(), ignore_index=PAD
        )
        accuracy = ((guessed == wanted) | (wanted == PAD)).all(dim=1).float().mean()
        layers = [recorder.parts(("cross", i), "weights")[0][0] for i in range(self.recipe.layers)]
        guesses = [label_alone(piece_of(self.tokenizer, token)) for token in guessed[0].tolist()]
        attention = torch.stack(layers).double().round(decimals=4).tolist()
        return Snapshot(step, seconds, loss.item(), accuracy.item(), guesses, attention)

    def checkpoint(self) -> Checkpoint:
        """The model so far, rounded as a saved copy will be, so that both behave alike."""
        network = self.trainer.network.half().float()
        network.zero_grad()
        title = ", ".join([f"Toy: {self.recipe.task}", *self.recipe.differences])
        config = Config(title, network.size, 32, LONGEST, EXAMPLES)
        return Checkpoint(config, network, self.tokenizer)
