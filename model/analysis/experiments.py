"""Questions about a finished trace that take another kind of run to answer."""

from dataclasses import replace

import torch

from model.analysis.measure import one_pass
from model.backends.base import Backend, Reading, Writer
from model.support.errors import HeedmapError
from model.trace.assembly import top_candidates
from model.trace.naming import Names
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Candidate, Trace
from model.trace.request import Switches


@torch.inference_mode()
def output_log_probabilities(backend: Backend, trace: Trace, switches: Switches) -> list[float]:
    """The log-probability of each of the trace's chosen tokens, under other switches."""
    chosen = [step.chosen.id for step in trace.steps]
    if not chosen:
        raise HeedmapError(
            "This run predicts no token, so there is no output to measure. Put the model's mask "
            "token in the sentence, or choose a model that writes text."
        )
    reading = read_request(backend, replace(trace.request, switches=switches))
    logits = one_pass(backend, reading, Experiment(switches), chosen[:-1], len(chosen))[0]
    return logits.log_softmax(dim=-1)[range(len(chosen)), chosen].tolist()


def names_of(backend: Backend, reading: Reading, trace: Trace) -> Names:
    """For the decoder's opening and all that it wrote."""
    written = backend.pieces([token.id for token in trace.predicted])
    return Names([*reading.opening, *written], backend.piece)


@torch.inference_mode()
def logit_lens(backend: Backend, trace: Trace) -> list[list[Candidate]]:
    """[layer][step]: the token that would win if the decoder stopped at that layer."""
    if not isinstance(backend, Writer) or trace.decoder is None:
        raise HeedmapError(f"{trace.model} has no decoder that predicts tokens. Choose another.")
    if not trace.predicted:
        raise HeedmapError("This run writes no token to look at. Allow max_new_tokens=1 or more.")
    if reason := trace.hidden.get("lens"):
        raise HeedmapError(f"{trace.model} has no logit lens. {reason}")
    reading = read_request(backend, trace.request)
    logits = backend.layer_logits(reading, trace)
    names = names_of(backend, reading, trace)
    positions = [step.position + 1 for step in trace.steps]
    tops = (top_candidates(layer.softmax(dim=-1), names, positions, 1) for layer in logits)
    return [[best for (best,) in top] for top in tops]
