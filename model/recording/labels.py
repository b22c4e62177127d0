"""Tokens from whatever a caller has to name positions with: words, characters, ids or nothing."""

import re
from dataclasses import replace
from typing import Any

from model.support.errors import HeedmapError
from model.trace.tokens import Piece, Token, label_tokens

LONGEST_LABEL = 1000
_SPECIAL = re.compile(r"<\|?/?[A-Za-z_]\w*\|?>|\[[A-Z_]+\]")


def as_labels(given: Any, count: int, argument: str, item: int = 0, most: float = 0) -> list[str]:
    """`count` only decides how a string is cut up, and how many positions stand for None.

    A string of `count` to `most` characters, with too few words, is cut into characters.
    """
    labels = _listed(given, count, argument, item, max(count, most))
    if (longest := max(map(len, labels), default=0)) > LONGEST_LABEL:
        raise HeedmapError(
            f"`{argument}` has a label of {longest:,} characters, and the limit is "
            f"{LONGEST_LABEL:,}. Give one token for each position."
        )
    return labels


def _listed(given: Any, count: int, argument: str, item: int, most: float) -> list[str]:
    if given is None:
        return [str(position) for position in range(count)]
    if isinstance(given, str):
        words = given.split()
        return list(given) if len(words) < count <= len(given) <= most else words
    try:
        labels = list(given.tolist() if hasattr(given, "tolist") else given)
    except TypeError:
        raise HeedmapError(
            f"`{argument}` cannot be {given!r}. Give a list with a label for each position."
        ) from None
    if labels and all(isinstance(row, list | tuple) for row in labels):  # a whole batch
        if len(labels) == count != len(labels[0]):  # sequence first
            labels = list(zip(*labels, strict=False))
        labels = list(labels[item if item < len(labels) else 0])
    return [_spelled(label) for label in labels]


def _spelled(label: Any) -> str:
    if isinstance(label, bytes):
        return label.decode("utf-8", "backslashreplace")
    return str(label.tolist() if hasattr(label, "tolist") else label)


def could_name(labels: list[str], ids: list[int]) -> bool:
    """Whether the labels repeat just where the ids do."""
    if len(labels) != len(ids):
        return False
    return len(set(labels)) == len(set(ids)) == len(set(zip(labels, ids, strict=True)))


def as_tokens(labels: list[str]) -> tuple[Token, ...]:
    """Labels that bring their own spaces are pieces of a running text. Others are whole words."""
    running = any(label.startswith(" ") for label in labels)
    ids: dict[str, int] = {}  # equal labels share one, which is how repeats are found
    pieces = [
        Piece(
            ids.setdefault(label, len(ids)),
            (label if running or not label else f" {label}").encode("utf-8", "replace"),
            special=bool(_SPECIAL.fullmatch(label)),
        )
        for label in labels
    ]
    tokens = label_tokens(pieces)
    return tokens if running else tuple(replace(token, continues=False) for token in tokens)


def running_text(tokens: tuple[Token, ...]) -> str:
    return "".join(token.text for token in tokens).strip()
