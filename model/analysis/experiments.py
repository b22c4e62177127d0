"""Questions that take more than one run, or another kind of run, to answer."""

import random
from dataclasses import replace

import torch

from model.analysis.heads import PATTERNS, HeadScore, Pattern, find_pattern, rank_heads
from model.backends.base import Backend, Reader, Reading, Writer
from model.support.errors import HeedmapError
from model.trace.assembly import top_candidates
from model.trace.probes import Experiment
from model.trace.records import Candidate, Trace
from model.trace.request import Kind, Request, Search, Switches, checked
from model.trace.running import forcing, plan_output, read_request, run_trace
from model.trace.search import decode
from model.trace.tokens import Piece

_PARAGRAPH = (
    "The ferry left the harbour a little after seven, while the town was still asleep. "
    "A woman on deck poured tea for her two children and pointed at the hills. By noon the "
    "wind had dropped, so the captain let them steer for a while, and nobody wanted the day to end."
)
_REPEATED_TOKENS = 25
_SEEDS = 5


def find_heads(backend: Backend, pattern: str, text: str | None = None) -> list[HeadScore]:
    """Rank the heads by a pattern, best first, on built-in probe text or on `text`."""
    wanted = find_pattern(pattern)
    if text is None:
        traces = probe_traces(backend, wanted)
    else:
        traces = [run_trace(backend, checked({"text": text}, Request))]
    ranked = rank_heads(traces, wanted)
    if not ranked:
        raise HeedmapError(
            f"No head can show the pattern {pattern!r} here. It is defined as: "
            f"{wanted.definition} Try another pattern, model or text."
        )
    return ranked


def probe_traces(backend: Backend, pattern: Pattern) -> list[Trace]:
    """Traces of built-in text on which the pattern can show."""
    about = backend.description
    brief = Search(max_new_tokens=1) if about.task == "continue" else Search()
    if pattern in (PATTERNS["induction"], PATTERNS["duplicate-token"]):
        return [_repeated_random_tokens(backend, seed) for seed in range(_SEEDS)]
    in_own_language = not about.knows_english or pattern is PATTERNS["alignment"]
    texts = about.examples if in_own_language else (_PARAGRAPH,)
    return [run_trace(backend, Request(text, search=brief)) for text in texts]


def _repeated_random_tokens(backend: Backend, seed: int) -> Trace:
    """Random tokens, twice. Only a head that looks back can profit from the repeat."""
    about = backend.description
    rng = random.Random(seed)
    pieces = map(backend.piece, rng.sample(range(backend.vocab_size), min(backend.vocab_size, 900)))
    words = [
        p for p in pieces if not p.special and p.data.strip().decode(errors="ignore").isalnum()
    ]
    noise = words[: min(_REPEATED_TOKENS, (about.max_tokens - 4) // 2)] * 2
    request = Request(about.examples[0])
    frame = read_request(backend, request)

    def around_noise(framed: tuple[Piece, ...]) -> tuple[Piece, ...]:
        first, last = ([piece] if piece.special else [] for piece in (framed[0], framed[-1]))
        return (*first, *noise, *last)

    if frame.source:
        reading = Reading(around_noise(frame.source), frame.opening)
    else:
        reading = Reading((), around_noise(frame.opening))
    if about.task == "translate":
        request = replace(request, target=tuple(piece.id for piece in noise), carry_on=False)
    elif about.task == "continue":
        request = replace(request, search=Search(max_new_tokens=1))
    return run_trace(backend, request, reading)


@torch.inference_mode()
def output_log_probabilities(backend: Backend, trace: Trace, switches: Switches) -> list[float]:
    """The log-probability of each of the trace's chosen tokens, under other switches."""
    request = replace(trace.request, switches=switches)
    reading = read_request(backend, request)
    chosen = [step.chosen.id for step in trace.steps]
    if not chosen:
        raise HeedmapError(
            "This run predicts no token, so there is no output to measure. Put the model's mask "
            "token in the sentence, or choose a model that writes text."
        )
    if isinstance(backend, Writer) and backend.description.decodes:
        plan = forcing(plan_output(backend, request, reading), chosen)
        _, logits = decode(backend.start(reading, Experiment(switches)), plan, Search())
    else:
        assert isinstance(backend, Reader)
        _, masked = backend.read_only(reading, Experiment(switches))
        assert masked is not None
        logits = masked
    return logits.log_softmax(dim=-1)[range(len(chosen)), chosen].tolist()


def head_effects(backend: Backend, trace: Trace, kind: Kind, layer: int) -> list[float]:
    """For each head of a layer, the log-probability that the output loses without it."""
    switches = trace.request.switches
    whole = sum(output_log_probabilities(backend, trace, switches))
    heads = len(trace.attention(kind, layer).weights)
    without = (replace(switches, ablate=(*switches.ablate, (kind, layer, h))) for h in range(heads))
    return [whole - sum(output_log_probabilities(backend, trace, each)) for each in without]


@torch.inference_mode()
def logit_lens(backend: Backend, trace: Trace) -> list[list[Candidate]]:
    """[layer][step]: the token that would win if the decoder stopped at that layer."""
    if not isinstance(backend, Writer) or trace.decoder is None or not trace.predicted:
        raise HeedmapError(f"{trace.model} has no decoder that predicts tokens. Choose another.")
    reading = read_request(backend, trace.request)
    ids = [token.id for token in trace.decoder.tokens]
    logits = backend.layer_logits(reading, ids, len(trace.steps), trace.request.switches)
    tops = (top_candidates(layer.softmax(dim=-1), backend.label, 1) for layer in logits)
    return [[best for (best,) in top] for top in tops]
