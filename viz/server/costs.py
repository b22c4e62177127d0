"""What a job will cost, and so which lane it joins. Slower lanes pause for quicker ones."""

import re
from collections import defaultdict, deque
from collections.abc import Callable
from statistics import median_low
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from model.trace.request import MAX_NEW_TOKENS, Request
from viz.answers.question import ModelQuestion
from viz.server.lanes import Lane

if TYPE_CHECKING:
    from model.backends.base import Backend, Description

QUICK = Lane(most_waiting=400, most_each=16)
MEDIUM = Lane(most_waiting=200, most_each=16, quicker=[QUICK])
SLOW = Lane(most_waiting=48, most_each=6, quicker=[QUICK, MEDIUM])
# (lane, its longest job, the most recent and waiting work that one visitor may have), in seconds.
_TIERS = ((QUICK, 0.25, 1.0), (MEDIUM, 2.0, 6.0))

_UNTIMED_SECONDS = 0.3  # for a question not yet timed on its model: too long for the quick lane
_TIMINGS_KEPT = 9

# Round figures for a trace on one laptop core. They say how its time grows with the request.
_SECONDS_PER_LAYER = 3e-4  # the overhead of one pass through one attention layer
_BYTES_PER_SECOND = 2e10  # each pass reads every weight
_TOKEN_BYTES_PER_SECOND = 4e10  # and multiplies it by every token
_SECONDS_PER_CELL = 2e-8  # recording, scoring and sending one attention weight
_USUAL_CONTINUATION = 32
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\S")


def _tokens(text: str, most: int) -> int:
    """A rough token count. The real tokenizer is too slow to run on the event loop."""
    return min(most, len(_TOKEN.findall(text[: 8 * most])))


def _lengths(about: "Description", request: Request) -> tuple[int, int, int]:
    """Tokens read, tokens of forced output, and steps of decoding."""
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


def _sending_seconds(about: "Description", request: Request) -> float:
    """What it costs to answer from a trace that is already there."""
    heads = sum(count * about.heads[kind] for kind, count in about.layers.items())
    return 0.005 + heads * sum(_lengths(about, request)) ** 2 * _SECONDS_PER_CELL


def _running_seconds(about: "Description", size_in_bytes: int, request: Request) -> float:
    read, forced, steps = _lengths(about, request)
    width = request.search.beams if request.search.strategy == "beam" else 1
    one_pass = sum(about.layers.values()) * _SECONDS_PER_LAYER + size_in_bytes / _BYTES_PER_SECOND
    tokens = read + forced + steps * width
    return (1 + steps) * one_pass + tokens * size_in_bytes / _TOKEN_BYTES_PER_SECOND


class ModelCosts:
    """Each question's recent times on one model, as ratios to the estimated time of its trace."""

    def __init__(self, backend: "Backend") -> None:
        self._about, self._size = backend.description, backend.size_in_bytes
        self._ratios: dict[tuple[type, bool], deque[float]] = defaultdict(
            lambda: deque(maxlen=_TIMINGS_KEPT)
        )

    def estimate(
        self, question: ModelQuestion, is_traced: bool
    ) -> tuple[float, Callable[[float], None]]:
        """The seconds to expect, and a function to call with the seconds that it really took."""
        running = _running_seconds(self._about, self._size, question.request)
        sending = _sending_seconds(self._about, question.request)
        ratios = self._ratios[type(question), is_traced]
        expected = median_low(ratios.copy()) * (running + sending) if ratios else _UNTIMED_SECONDS
        # Outputs that happened to end early must not make the next long one look cheap.
        least = sending if is_traced else running + sending
        return max(expected, least), lambda seconds: ratios.append(seconds / (running + sending))


_COSTS: WeakKeyDictionary["Backend", ModelCosts] = WeakKeyDictionary()


def costs_of(backend: "Backend") -> ModelCosts:
    if backend not in _COSTS:
        _COSTS[backend] = ModelCosts(backend)
    return _COSTS[backend]


def lane_for(visitor: str, seconds: float) -> Lane:
    """Many short jobs from one visitor count as a long one."""
    for lane, longest, allowance in _TIERS:
        if seconds <= longest and lane.load_of(visitor) <= allowance:
            return lane
    return SLOW
