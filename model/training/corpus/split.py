"""Keeping the dev sentences out of training."""

import random
from collections import defaultdict
from collections.abc import Sequence

from model.support.text import FINAL_PUNCTUATION
from model.training.corpus.pairs import Pair

MOST_DEV_PAIRS = 2000
DEV_SHARE = 0.05


def _key(sentence: str) -> str:
    """Training drops case and final punctuation, so those do not make a sentence new."""
    return sentence.lower().rstrip(FINAL_PUNCTUATION)


def _linked_groups(pairs: Sequence[Pair]) -> list[list[int]]:
    """Groups of pairs linked by a shared sentence on either side, found by union-find."""
    parent = list(range(len(pairs)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first_seen: dict[str, int] = {}
    for index, pair in enumerate(pairs):
        for sentence in pair:
            other = first_seen.setdefault(_key(sentence), index)
            parent[root(index)] = root(other)
    groups = defaultdict(list)
    for index in range(len(pairs)):
        groups[root(index)].append(index)
    return list(groups.values())


def split_off_dev(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """(train, dev), with no sentence in both. The same pairs always split the same way."""
    wanted = max(1, min(MOST_DEV_PAIRS, round(DEV_SHARE * len(pairs))))
    groups = _linked_groups(pairs)
    random.Random(0).shuffle(groups)
    dev: set[int] = set()
    for group in groups:
        if len(dev) < wanted and len(group) <= wanted:
            dev.update(group)
    return [p for i, p in enumerate(pairs) if i not in dev], [pairs[i] for i in sorted(dev)]


def without_dev(pairs: Sequence[Pair], dev: Sequence[Pair]) -> list[Pair]:
    """The pairs that share no sentence with a dev set that the user supplied."""
    taken = {_key(sentence) for pair in dev for sentence in pair}
    return [pair for pair in pairs if taken.isdisjoint(map(_key, pair))]
