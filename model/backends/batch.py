"""Many sentences through our Transformer at once, with nothing recorded."""

from collections.abc import Sequence
from typing import Any

from model.decoding import greedy
from model.probe import Site
from model.support.pausing import pause_point
from model.tokenizer import END, pad
from model.trace.probes import Experiment
from model.trace.request import MAX_NEW_TOKENS, Switches
from model.transformer import Transformer

BATCH_TOKENS = 1500
Decoded = tuple[list[int], list[float]]  # the output's ids, END included, and their probabilities


def output_limit(source_tokens: int) -> int:
    """Room for any sensible translation, while still stopping one that repeats itself."""
    return min(2 * source_tokens + 16, MAX_NEW_TOKENS)


class _Pausing(Experiment):
    """Lets the server pause or cancel the loop before each step."""

    def record(self, site: Site, **values: Any) -> None:
        if site[0] == "decoder.input":
            pause_point()


def decode_batch(
    network: Transformer,
    sources: Sequence[Sequence[int]],
    limits: Sequence[int],
    switches: Switches = Switches(),
) -> list[Decoded]:
    """Run `greedy`, and cut each row after its END or at its own limit."""
    ids = pad(sources).to(network.embedding.device)
    outputs, probabilities = greedy(network, ids, max(limits), _Pausing(switches))
    decoded = []
    for row, chances, limit in zip(outputs.tolist(), probabilities.tolist(), limits, strict=True):
        length = min(limit, row.index(END) + 1) if END in row else limit
        decoded.append((row[:length], chances[:length]))
    return decoded


def translate_ids(network: Transformer, sources: Sequence[Sequence[int]]) -> list[Decoded]:
    """Sources of like length share a batch, so that little is spent on padding."""
    batches: list[list[int]] = []
    for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
        if not batches or (len(batches[-1]) + 1) * len(sources[index]) > BATCH_TOKENS:
            batches.append([])
        batches[-1].append(index)
    decoded: dict[int, Decoded] = {}
    for batch in batches:
        rows = [sources[index] for index in batch]
        limits = [output_limit(len(row)) for row in rows]
        decoded |= zip(batch, decode_batch(network, rows, limits), strict=True)
    return [decoded[index] for index in range(len(sources))]
