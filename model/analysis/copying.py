"""How a language model copies a phrase that it has read once, and which heads it needs for that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from model.analysis.facts import CopyingHead, CopyingHeader, HeadsOff
from model.analysis.heads import HeadScore, all_scores
from model.analysis.measure import one_pass
from model.backends.base import Backend
from model.support.errors import HeedmapError
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Array, Trace
from model.trace.request import Request, Search, Switches

FEWEST_TOKENS, MOST_TOKENS = 4, 12
HEADS_OFF = (0, 2, 4, 8, 16)


def said_twice(backend: Backend, phrase: str) -> Request:
    """A line break to serve as the first token, then the phrase's tokens twice."""
    opening, once = (
        [piece.id for piece in read_request(backend, Request(text)).opening]
        for text in ("a\n", " " + " ".join(phrase.split()))
    )
    if not FEWEST_TOKENS <= len(once) <= MOST_TOKENS or len(set(once)) < len(once):
        raise HeedmapError(
            f"The phrase has {len(once)} tokens, {len(set(once))} of them different. Give "
            f"{FEWEST_TOKENS} to {MOST_TOKENS}, with none repeated: short, common English words."
        )
    return Request("", ids=(opening[-1], *once, *once), search=Search(max_new_tokens=0))


def _ranked(trace: Trace, pattern: str) -> list[HeadScore]:
    scored = (
        HeadScore("decoder", layer.layer, head, float(score))
        for layer in trace.layers("decoder")
        for head, score in enumerate(np.asarray(all_scores(layer, trace)[pattern]))
    )
    return sorted(scored, key=lambda each: -each.score)


def _controls(ranking: Sequence[HeadScore], count: int) -> list[HeadScore]:
    """As many other heads from the same layers: those least like the pattern."""
    spare = list(reversed(ranking[count:]))
    return [
        spare.pop(min(range(len(spare)), key=lambda i: abs(spare[i].layer - head.layer)))
        for head in ranking[:count]
    ]


@torch.inference_mode()
def _next_probabilities(
    backend: Backend, request: Request, off: Sequence[HeadScore]
) -> list[float]:
    """The probability that each position gives to the token that really follows it."""
    switches = Switches(ablate=tuple((each.kind, each.layer, each.head) for each in off))
    reading = read_request(backend, replace(request, switches=switches))
    logits = one_pass(backend, reading, Experiment(switches), [], len(request.ids))[0, :-1]
    return logits.softmax(dim=-1)[range(len(logits)), request.ids[1:]].tolist()


def copying_facts(backend: Backend, trace: Trace) -> tuple[CopyingHeader, dict[str, Array]]:
    """`trace` is of a request from `said_twice`."""
    previous, induction = (_ranked(trace, name) for name in ("previous-token", "induction"))
    intact = _next_probabilities(backend, trace.request, [])
    choices: dict[HeadsOff, list[list[HeadScore]]] = {
        "previous": [previous[:count] for count in HEADS_OFF],
        "induction": [induction[:count] for count in HEADS_OFF],
        "others": [_controls(induction, count) for count in HEADS_OFF],
    }
    without = {
        name: [_next_probabilities(backend, trace.request, off) if off else intact for off in sets]
        for name, sets in choices.items()
    }
    best: dict[CopyingHead, HeadScore] = {"previous": previous[0], "induction": induction[0]}
    return CopyingHeader(trace.attention("decoder").keys, best, HEADS_OFF, without), {
        name: trace.attention("decoder", head.layer).weights[head.head]
        for name, head in best.items()
    }
