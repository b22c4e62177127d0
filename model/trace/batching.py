"""Decoding several requests in one batch, which costs little more than the longest alone."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from torch import Tensor

from model.backends.base import Backend, BatchWriter, Reading
from model.support.errors import HeedmapError
from model.trace.planning import read_request
from model.trace.request import Request, Switches

BATCH_TOKENS = 1000  # so that the request that starts a batch is not held up for long
LENGTH_RATIO = 2  # every row is padded to the longest
NEAR_TIE = 1e-3  # a batch moves a logit by about 1e-5


def _is_plain(request: Request) -> bool:
    return request == Request(request.text)


def decode_together(
    backend: Backend, first: Request, others: Iterable[Request]
) -> dict[Request, Sequence[int]]:
    """The greedy outputs of `first`, and of those others that suit its batch."""
    if not (isinstance(backend, BatchWriter) and _is_plain(first)):
        return {}
    batch: dict[Request, Reading] = {first: read_request(backend, first)}
    length = len(batch[first].source)
    room = BATCH_TOKENS - length
    # Characters stand in for tokens here, so that a long backlog is not tokenized for each batch.
    shortest, longest = len(first.text) / LENGTH_RATIO, len(first.text) * LENGTH_RATIO
    for request in others:
        if room < length:
            break
        if shortest <= len(request.text) <= longest and _is_plain(request):
            with suppress(HeedmapError):  # it is told so when its own turn comes
                reading = read_request(backend, request)
                if len(reading.source) <= min(room, length * LENGTH_RATIO):
                    batch[request] = reading
                    room -= len(reading.source)
    if len(batch) == 1:
        return {}
    readings = list(batch.values())
    limits = [backend.output_limits(reading)[0] for reading in readings]
    return dict(zip(batch, backend.greedy(readings, limits, Switches()), strict=True))


def wins_clearly(logits: Tensor, output: Sequence[int]) -> bool:
    """Whether each token leads its row of logits [step, vocab] by more than a batch can change."""
    scores = logits.numpy()
    chosen = scores[range(len(output)), output]
    return bool(((scores >= chosen[:, None] - NEAR_TIE).sum(axis=1) == 1).all())
