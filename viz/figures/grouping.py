"""Tokens as a figure's rows and columns: merged into words, or with some hidden.

The browser does the same in web/core/words.js, and a test holds the two together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from model.support.errors import HeedmapError
from model.trace.records import Array
from model.trace.tokens import Token

HIDEABLE = ("special", "first", "template")


@dataclass(frozen=True)
class Axis:
    labels: list[str]
    groups: list[list[int]]  # the positions of each label's tokens

    @property
    def kept(self) -> list[int]:
        return [position for group in self.groups for position in group]

    def add_up(self, values: Array, axis: int) -> Array:
        starts = np.cumsum([0, *map(len, self.groups[:-1])])
        return np.add.reduceat(values.take(self.kept, axis), starts, axis)


def checked_hide(hide: str | Iterable[str]) -> set[str]:
    names = list(hide) if isinstance(hide, Iterable) and not isinstance(hide, str) else [hide]
    if unknown := [name for name in names if not isinstance(name, str) or name not in HIDEABLE]:
        raise HeedmapError(f"Cannot hide {unknown[0]!r}. Choose from {', '.join(HIDEABLE)}.")
    return set(names)


def group_tokens(tokens: Sequence[Token], merge: bool, hide: set[str]) -> Axis:
    """Nothing is hidden if nothing would be left."""

    def is_hidden(position: int) -> bool:
        token = tokens[position]
        flags = {"special": token.special, "first": position == 0, "template": token.template}
        return any(flags[name] for name in hide)

    positions = range(len(tokens))
    groups: list[list[int]] = []
    for position in [each for each in positions if not is_hidden(each)] or positions:
        if merge and tokens[position].continues and groups and groups[-1][-1] == position - 1:
            groups[-1].append(position)
        else:
            groups.append([position])

    def label(group: list[int]) -> str:
        word = "".join(tokens[position].text for position in group).strip()
        return word if word and group[1:] else tokens[group[0]].marked

    return Axis(list(map(label, groups)), groups)


def regroup(values: Array, rows: Axis, columns: Axis) -> Array:
    """[..., query, key]. A word gets the sum of its pieces' weights, and gives their mean."""
    sizes = np.array([len(group) for group in rows.groups], np.float32)
    grouped: Array = columns.add_up(rows.add_up(values, -2), -1) / sizes[:, None]
    return grouped
