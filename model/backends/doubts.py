"""Warnings of rare input words and low-probability output, for our own translators.

benchmarks/quality.py measures these thresholds' true and false positives.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from model.trace.tokens import Token

COMMON_FROM = 3  # occurrences in training
UNSURE_BELOW = 0.25  # the probability of a word's least likely piece
MOST_NAMED = 5
OPENING = "This small model may be out of its depth"  # the views know the note by this

# A Chinese character counts as a word. Elsewhere a word is a run of letters.
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+")


def common_words(sentences: Iterable[str]) -> frozenset[str]:
    counts = Counter(word for text in set(sentences) for word in _WORD.findall(text.lower()))
    return frozenset(word for word, count in counts.items() if count >= COMMON_FROM)


def rare_words(source: str, output: str, common: frozenset[str]) -> list[str]:
    """A name that came through unchanged is no cause for doubt."""
    copied = {word for word in _WORD.findall(output) if not word.islower()}
    words = dict.fromkeys(_WORD.findall(source))
    return [word for word in words if word.lower() not in common and word not in copied]


def unsure_words(tokens: Sequence[Token], probabilities: Sequence[float]) -> list[str]:
    words: list[tuple[str, float]] = []
    for token, probability in zip(tokens, probabilities, strict=True):
        text, least = words.pop() if token.continues and words else ("", 1.0)
        words.append((text + ("" if token.special else token.text), min(least, probability)))
    unsure = (text.strip() for text, least in words if least < UNSURE_BELOW and _WORD.search(text))
    return list(dict.fromkeys(unsure))


def _listed(words: Sequence[str]) -> str:
    quoted = [f"“{word}”" for word in words[:MOST_NAMED]]
    if words[MOST_NAMED:]:
        quoted.append(f"{len(words) - MOST_NAMED} more")
    return " and ".join(filter(None, (", ".join(quoted[:-1]), quoted[-1])))


def doubt_notes(rare: Sequence[str], unsure: Sequence[str]) -> tuple[str, ...]:
    """One line that names the words, or none."""
    reasons = [
        *([f"it seldom or never saw {_listed(rare)} in training"] if rare else []),
        *([f"it is unsure of {_listed(unsure)}"] if unsure else []),
    ]
    return (f"{OPENING}: {', and '.join(reasons)}.",) if reasons else ()
