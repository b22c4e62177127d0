"""Finding heads by what they attend to: a pattern over any number of texts, or one link."""

import inspect
import itertools
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from model.analysis.heads import PATTERNS, HeadScore, Pattern, Scorer, find_pattern, rank_links
from model.analysis.survey import HeadSummary, rank_heads
from model.backends.base import Backend
from model.support.errors import HeedmapError
from model.support.text import normalize
from model.trace.planning import read_request
from model.trace.records import Array, Attention, Trace
from model.trace.request import Request, Search, checked
from model.trace.running import run_trace
from model.trace.tokens import Token

MOST_TEXTS = 10_000
_PARAGRAPH = (
    "The ferry left the harbour a little after seven, while the town was still asleep. "
    "A woman on deck poured tea for her two children and pointed at the hills. By noon the "
    "wind had dropped, so the captain let them steer for a while, and nobody wanted the day to end."
)
_REPEATED_TOKENS = 25
_SEEDS = 5


def find_heads(
    backend: Backend | None, pattern: str | Scorer, text: str | Iterable[str] | Trace | None = None
) -> list[HeadSummary]:
    """Rank the heads by a pattern, best first, on built-in text, one text, many, or a trace."""
    named: Pattern | None = None
    if callable(pattern):
        scorer = _checked_scorer(pattern)
    else:
        named = find_pattern(pattern)
        scorer = named.score
    heads = rank_heads(
        (trace.request.text, (attention.kind, attention.layer), scorer(attention, trace))
        for trace in _traces(backend, named, text)  # one at a time, and none is kept
        for attention in trace.attentions
    )
    if not heads:
        if named is None:
            raise HeedmapError("Your pattern gave only None or NaN. Try it on other text.")
        raise HeedmapError(
            f"No head can show the pattern {pattern!r} here. It is defined as: "
            f"{named.definition} Try another pattern, model or text."
        )
    return [replace(head, strongest=()) for head in heads] if text is None else heads


def _checked_scorer(function: Scorer) -> Scorer:
    usage = "A pattern is a function (attention, trace) that returns a number for each head"
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        raise HeedmapError(f"{usage}. Yours does not take these two arguments.") from None

    def score(attention: Attention, trace: Trace) -> Array | None:
        result = function(attention, trace)
        if result is None:
            return None
        try:
            scores: Array = np.asarray(result, dtype=float)
        except (TypeError, ValueError):
            raise HeedmapError(f"{usage}. Yours returned a {type(result).__name__}.") from None
        if scores.shape != (heads := attention.weights.shape[:1]):
            raise HeedmapError(f"{usage}: shape {heads}. Yours returned shape {scores.shape}.")
        return scores

    return score


def text_alone(backend: Backend, text: str) -> Request:
    """The request for one text of many. A language model reads it, and writes nothing more."""
    continues = backend.description.task == "continue"
    return Request(text, search=Search(max_new_tokens=0) if continues else Search())


def _traces(backend: Backend | None, pattern: Pattern | None, text: object) -> Iterator[Trace]:
    if isinstance(text, Trace):
        return iter([text])
    assert backend
    if text is None:
        return _built_in_traces(backend, pattern)
    if isinstance(text, str | bytes) or not isinstance(text, Iterable):
        return iter([run_trace(backend, checked({"text": text}, Request))])
    return (run_trace(backend, text_alone(backend, each)) for each in _checked_texts(backend, text))


def _checked_texts(backend: Backend, given: Iterable[object]) -> list[str]:
    """Refuse a bad text now, and not after an hour's work on the others."""
    texts = list(itertools.islice(given, MOST_TEXTS + 1))
    if len(texts) > MOST_TEXTS:
        raise HeedmapError(f"find_heads takes at most {MOST_TEXTS:,} texts. Pass a sample.")
    usable = []
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise HeedmapError(f"Text {index} is a {type(text).__name__}. Pass only strings.")
        if normalize(text):  # the lines of a file may be blank, and end in a line break
            usable.append(text.rstrip("\r\n"))
            try:
                read_request(backend, checked({"text": usable[-1]}, Request))
            except HeedmapError as error:
                raise HeedmapError(f"Text {index}: {error}") from None
    if not usable:
        raise HeedmapError("There is no text in that list. Pass some sentences.")
    return usable


def _built_in_traces(backend: Backend, pattern: Pattern | None) -> Iterator[Trace]:
    """Traces of built-in text on which the pattern can show."""
    about = backend.description
    if pattern in (PATTERNS["induction"], PATTERNS["duplicate-token"]):
        return (_repeated_random_tokens(backend, seed) for seed in range(_SEEDS))
    in_own_language = not about.knows_english or pattern is PATTERNS["alignment"]
    texts = about.examples if in_own_language else (_PARAGRAPH,)
    return (run_trace(backend, text_alone(backend, text)) for text in texts)


def _repeated_random_tokens(backend: Backend, seed: int) -> Trace:
    """Random tokens, twice: the usual test for induction and duplicate-token heads."""
    about = backend.description
    rng = random.Random(seed)
    pieces = map(backend.piece, rng.sample(range(backend.shared_ids), min(backend.shared_ids, 900)))
    words = [
        p.id for p in pieces if not p.special and p.data.strip().decode(errors="ignore").isalnum()
    ]
    noise = words[: min(_REPEATED_TOKENS, (about.max_tokens - 4) // 2)] * 2
    request = text_alone(backend, about.examples[0])
    frame = read_request(backend, request)
    framed = frame.source or frame.opening
    first, last = ([piece.id] if piece.special else [] for piece in (framed[0], framed[-1]))
    request = replace(request, ids=(*first, *noise, *last))
    if about.task == "translate":
        request = replace(request, target=tuple(noise), carry_on=False)
    return run_trace(backend, request)


def find_links(
    trace: Trace, query: int | str, key: int | str, kind: str | None = None
) -> list[HeadScore]:
    """Heads by their weight from one token to another. Each is a position or a token's text."""
    kinds = [each for each in trace.kinds if kind in (None, each)]
    if not kinds:
        choices = ", ".join(map(repr, trace.kinds))
        raise HeedmapError(f"This trace has no {kind!r} attention. Choose from {choices}.")
    if len(kinds) > 1 and not (isinstance(query, str) and isinstance(key, str)):
        raise HeedmapError(f"A position needs a kind. Choose from {', '.join(map(repr, kinds))}.")
    ranked: list[HeadScore] = []
    tokens: dict[str, None] = {}
    for each in kinds:
        layer = trace.layers(each)[0]
        tokens |= dict.fromkeys(token.label for token in (*layer.queries, *layer.keys))
        rows, columns = _positions(query, layer.queries), _positions(key, layer.keys)
        for name, found in ((query, rows), (key, columns)) if rows and columns else ():
            if len(found) > 1:
                raise HeedmapError(
                    f"{name!r} is at {each} positions {', '.join(map(str, found))}. "
                    f"Pass the one you mean, with kind={each!r}."
                )
        if rows and columns:
            ranked += rank_links(trace, each, rows[0], columns[0])
    if not ranked:
        raise HeedmapError(
            f"No {' or '.join(kinds)} attention goes from {query!r} to {key!r}. "
            f"The tokens are: {' '.join(tokens)}"
        )
    return sorted(ranked, key=lambda head: -head.score)


def _positions(wanted: int | str, tokens: tuple[Token, ...]) -> list[int]:
    if not isinstance(wanted, str):
        return [wanted]
    word = wanted.strip()
    exact = [at for at, token in enumerate(tokens) if word in (token.label, token.marked)]
    return exact or [at for at, token in enumerate(tokens) if token.label.lower() == word.lower()]
