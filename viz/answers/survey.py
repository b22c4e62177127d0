"""What Find asks for many sentences: each is read on its own, and then they are summed up.

Summing up never runs the model, so it is quick, and the browser can ask after every sentence.
"""

import secrets
import threading
from dataclasses import dataclass
from typing import Annotated

from cachetools import LRUCache
from msgspec import Meta, Struct

from model.analysis.survey import (
    HeadSummary,
    LayerShare,
    SurveyedText,
    common_tokens,
    layer_shares,
    rank_heads,
)
from model.support.errors import HeedmapError
from model.trace.records import Trace
from model.trace.request import Request
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.wire import Packed, pack

MOST_LINES = 200
MOST_TOKENS = 100  # in the menu
CACHE_BYTES = 96 * 2**20


def _size_in_bytes(text: SurveyedText) -> int:
    """Roughly: small arrays for each layer, and a dictionary entry for each token in it."""
    return 2000 * len(text.scores) + 130 * sum(map(len, text.shares.values()))


# By a random key, so that nobody can find out what another visitor has read.
_TEXTS: LRUCache[str, SurveyedText] = LRUCache(CACHE_BYTES, _size_in_bytes)
_LOCK = threading.Lock()


class SurveyedLine(Struct):
    key: str
    request: Request


class SurveySummary(Struct):
    ranked: list[HeadSummary]
    tokens: list[str]  # to choose from, commonest first
    token: str  # the one that was asked for, or the commonest if no line has that
    shares: list[LayerShare]


def _check_output(trace: Trace) -> None:
    """A loop makes a perfect pattern, and would top every ranking."""
    written = [token.id for token in trace.predicted]
    if trace.truncated and 2 * len(set(written)) <= len(written):
        raise HeedmapError("The model repeats itself until the length limit stops it.")
    if written and not trace.output.strip():
        raise HeedmapError("The model writes only white space and special tokens for it.")


class SurveyLine(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[SurveyedLine]:
        from model.analysis.finding import text_alone
        from model.trace.running import run_trace

        # Not `subject.trace`, whose cache so many lines would flush.
        trace = run_trace(subject.backend, text_alone(subject.backend, self.request.text))
        _check_output(trace)
        key, text = secrets.token_hex(12), SurveyedText(trace)
        with _LOCK:
            _TEXTS[key] = text
        return pack(SurveyedLine(key, trace.request))


@dataclass(frozen=True, kw_only=True)
class Survey(PlainQuestion):
    keys: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MOST_LINES)]
    pattern: str
    token: str = ""

    def answer(self) -> Packed[SurveySummary]:
        with _LOCK:
            texts = [_TEXTS[key] for key in self.keys if key in _TEXTS]
        if len(texts) < len(self.keys):
            raise HeedmapError("The server no longer has these lines. Press Read these lines.")
        ranked = rank_heads(
            (text.text, layer, scores.get(self.pattern))
            for text in texts
            for layer, scores in text.scores.items()
        )
        tokens = common_tokens(texts)
        token = self.token if self.token in tokens else tokens[0]
        offered = list(dict.fromkeys([*tokens[:MOST_TOKENS], token]))
        return pack(SurveySummary(ranked, offered, token, layer_shares(texts, token)))

    def seconds(self) -> float:
        return 0.002 + len(self.keys) * 2e-4


QUESTIONS: Questions = {"survey-line": SurveyLine, "survey": Survey}
