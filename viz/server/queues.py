"""What a job will cost, and so which lane it joins. A slower lane gives way to the quicker."""

import re
from typing import TYPE_CHECKING

from model.trace.request import MAX_NEW_TOKENS, Request
from viz.server.lanes import Lane

if TYPE_CHECKING:
    from model.backends.base import Description

QUICK = Lane(most_waiting=400, most_each=16)
MEDIUM = Lane(most_waiting=200, most_each=16, quicker=[QUICK])
SLOW = Lane(most_waiting=48, most_each=6, quicker=[QUICK, MEDIUM])
# A lane, its longest job, and the most that one visitor may lately have asked of it, in seconds.
_TIERS = ((QUICK, 0.15, 1.0), (MEDIUM, 2.0, 6.0))

# Round figures for one laptop core. They sort jobs, and promise nothing.
_SECONDS_PER_LAYER = 3e-4  # the overhead of one pass through one attention layer
_BYTES_PER_SECOND = 2e10  # each pass reads every weight
_TOKEN_BYTES_PER_SECOND = 4e10  # and multiplies it by every token
_SECONDS_PER_CELL = 2e-8  # recording, scoring and sending one attention weight
_USUAL_CONTINUATION = 32
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\S")


def _tokens(text: str, most: int) -> int:
    """About as many as a tokenizer would make, with no tokenizer to wait for."""
    return min(most, len(_TOKEN.findall(text[: 8 * most])))


def _lengths(about: "Description", request: Request) -> tuple[int, int, int]:
    """Tokens read, tokens of output that are dictated, and steps of decoding."""
    said = " ".join([request.text, request.pair, *(each.content for each in request.history)])
    read = min(about.max_tokens, len(request.ids)) or _tokens(said, about.max_tokens)
    if not about.decodes:
        return read, 0, 0
    target = request.target
    forced = _tokens(target, MAX_NEW_TOKENS) if isinstance(target, str) else len(target)
    steps = request.search.max_new_tokens
    if steps is None:
        steps = read + 2 if about.task == "translate" else _USUAL_CONTINUATION
    return read, min(forced, about.max_tokens), steps


def sending_seconds(about: "Description", request: Request) -> float:
    """What it costs to answer from a trace that is already there."""
    heads = sum(count * about.heads[kind] for kind, count in about.layers.items())
    return 0.005 + heads * sum(_lengths(about, request)) ** 2 * _SECONDS_PER_CELL


def running_seconds(about: "Description", size_in_bytes: int, request: Request) -> float:
    read, forced, steps = _lengths(about, request)
    width = request.search.beams if request.search.strategy == "beam" else 1
    one_pass = sum(about.layers.values()) * _SECONDS_PER_LAYER + size_in_bytes / _BYTES_PER_SECOND
    tokens = read + forced + steps * width
    return (1 + steps) * one_pass + tokens * size_in_bytes / _TOKEN_BYTES_PER_SECOND


def lane_for(visitor: str, seconds: float) -> Lane:
    """Many short jobs from one visitor count as a long one."""
    for lane, longest, allowance in _TIERS:
        if seconds <= longest and lane.load_of(visitor) <= allowance:
            return lane
    return SLOW
