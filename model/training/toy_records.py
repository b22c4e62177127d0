"""What a toy run is asked for, and what it reports. This module does not import torch."""

from dataclasses import dataclass
from typing import Literal

TaskName = Literal["copy", "reverse", "sort"]


@dataclass(frozen=True)
class Recipe:
    task: TaskName = "reverse"
    heads: Literal[1, 2, 4, 8] = 2
    layers: Literal[1, 2, 3] = 1
    positions: bool = True

    @property
    def differences(self) -> list[str]:
        """What sets it apart from the default recipe, in words."""
        counted = {"head": (self.heads, Recipe.heads), "layer": (self.layers, Recipe.layers)}
        words = [f"{n} {part}{'s' * (n > 1)}" for part, (n, usual) in counted.items() if n != usual]
        return words if self.positions else [*words, "no positions"]

    @property
    def file_name(self) -> str:
        return "-".join(["toy", self.task, *self.differences]).replace(" ", "-")


@dataclass(frozen=True)
class Snapshot:
    step: int
    seconds: float
    loss: float  # per token, on held-out sequences
    accuracy: float  # the share of held-out sequences that are right in every token
    guesses: list[str]  # on the first example, each given the right tokens before it
    attention: list[list[list[list[float]]]]  # cross-attention on it: [layer][head][query][key]
