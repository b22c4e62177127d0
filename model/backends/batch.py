"""Many sentences through our Transformer at once, with nothing recorded."""

from collections.abc import Sequence

from model.decoding import greedy
from model.tokenizer import END, pad
from model.trace.request import MAX_NEW_TOKENS
from model.transformer import Transformer

BATCH_TOKENS = 1500
Written = tuple[list[int], list[float]]  # the output's ids, END included, and their probabilities


def output_limit(source_tokens: int) -> int:
    """Room for any sensible translation, while still stopping one that repeats itself."""
    return min(2 * source_tokens + 16, MAX_NEW_TOKENS)


def translate_ids(network: Transformer, sources: Sequence[Sequence[int]]) -> list[Written]:
    """Sources of like length share a batch, so that little is spent on padding."""
    batches: list[list[int]] = []
    for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
        if not batches or (len(batches[-1]) + 1) * len(sources[index]) > BATCH_TOKENS:
            batches.append([])
        batches[-1].append(index)
    written: dict[int, Written] = {}
    for batch in batches:
        limits = [output_limit(len(sources[index])) for index in batch]
        ids = pad([sources[index] for index in batch]).to(network.embedding.device)
        outputs, probabilities = (each.tolist() for each in greedy(network, ids, max(limits)))
        for index, row, chances, limit in zip(batch, outputs, probabilities, limits, strict=True):
            length = min(limit, row.index(END) + 1) if END in row else limit
            written[index] = row[:length], chances[:length]
    return [written[index] for index in range(len(sources))]
