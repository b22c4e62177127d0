"""Sentence pairs to padded tensors."""

import random
from collections.abc import Iterable, Sequence

from model.tokenizer import END, START, Tokenizer
from model.training.corpus.pairs import Pair

Example = tuple[list[int], list[int]]  # source + END, and START + target + END
Chunks = Sequence[Sequence[Example]]


def target_tokens(chunks: Chunks) -> int:
    return sum(len(target) - 1 for chunk in chunks for _, target in chunk)


def encode_pairs(pairs: Iterable[Pair], tokenizer: Tokenizer, max_tokens: int) -> list[Example]:
    """Tokenize the pairs, leaving out those longer than the model will accept."""
    encoded = ((tokenizer.encode(source), tokenizer.encode(target)) for source, target in pairs)
    return [
        ([*source, END], [START, *target, END])
        for source, target in encoded
        if max(len(source), len(target)) <= max_tokens
    ]


def make_chunks(examples: list[Example], tokens: int, rng: random.Random) -> list[list[Example]]:
    """Group examples of like length, about `tokens` target tokens each, in random order.

    Like lengths waste little on padding. An optimizer step sums several chunks, so it still
    sees a mix of lengths, and each chunk stays small enough for the processor's cache.
    """

    def by_length(example: Example) -> tuple[int, int]:
        source, target = map(len, example)
        return target, source if target % 2 else -source  # zigzag, to keep lengths close

    chunks: list[list[Example]] = []
    for example in sorted(examples, key=by_length):
        if not chunks or (len(chunks[-1]) + 1) * (len(example[1]) - 1) > tokens:
            chunks.append([])
        chunks[-1].append(example)
    rng.shuffle(chunks)
    return chunks
