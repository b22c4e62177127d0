"""Variations on the training pairs, so that the model copes with how people type.

A corpus has one tidy sentence per line about the same few people. Users leave out capitals
and full stops, type several sentences, and mention names that the model never saw.
"""

import random
import re
from collections.abc import Iterator, Sequence

from model.support.text import FINAL_PUNCTUATION
from model.training.chinese import has_han
from model.training.corpus.pairs import Pair
from model.training.names import CAPITALISED, Names

NEW_NAME_RATE = 0.5  # of the pairs with a name in them
NEW_NUMBER_RATE = 0.5
LOWER_CASE_RATE = 0.2
UNPUNCTUATED_RATE = 0.2
TITLE_CASE_RATE = 0.02
SENTENCES_PER_INPUT = {1: 0.78, 2: 0.19, 3: 0.02, 4: 0.007, 6: 0.003}

_NUMBER = re.compile(r"\d+")


def strip_final_punctuation(text: str) -> str:
    return text.rstrip(FINAL_PUNCTUATION) or text


def swap_names_and_numbers(pair: Pair, names: Names, rng: random.Random) -> Pair:
    """Change what both sides share, so that copying it is the only way to get it right."""
    source, target = pair

    def swap(pattern: re.Pattern[str], new: dict[str, str]) -> Pair:
        first, second = (
            pattern.sub(lambda found: new.get(found[0], found[0]), side)
            for side in (source, target)
        )
        return first, second

    def shared(pattern: re.Pattern[str]) -> list[str]:
        return sorted(set(pattern.findall(source)) & set(pattern.findall(target)))

    if rng.random() < NEW_NAME_RATE:
        new_names = {word: names.invent(rng) for word in shared(CAPITALISED) if word in names.known}
        source, target = swap(CAPITALISED, new_names)
    if rng.random() < NEW_NUMBER_RATE:
        new_numbers = {n: str(rng.randrange(2, 10 ** len(n))) for n in shared(_NUMBER) if n != "1"}
        source, target = swap(_NUMBER, new_numbers)
    return source, target


def _join(sentences: Sequence[str]) -> str:
    return ("" if has_han(sentences[0]) else " ").join(sentences)


def augmented_epoch(pairs: Sequence[Pair], names: Names, rng: random.Random) -> Iterator[Pair]:
    """Every pair once, in a new order, some of them joined and some typed carelessly."""
    remaining = rng.sample(pairs, len(pairs))
    counts, shares = zip(*SENTENCES_PER_INPUT.items(), strict=True)
    while remaining:
        count = min(rng.choices(counts, shares)[0], len(remaining))
        group = [swap_names_and_numbers(remaining.pop(), names, rng) for _ in range(count)]
        source, target = map(_join, zip(*group, strict=True))
        # People who skip capitals often skip the full stop too, so one draw decides both.
        carelessness = rng.random()
        if carelessness < LOWER_CASE_RATE:
            source = source.lower()
        elif carelessness > 1 - TITLE_CASE_RATE:
            source = " ".join(word[0].upper() + word[1:] for word in source.split())
        if 0 <= carelessness - LOWER_CASE_RATE / 4 < UNPUNCTUATED_RATE:
            source = strip_final_punctuation(source)
        yield source, target
