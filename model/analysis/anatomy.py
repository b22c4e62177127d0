"""Facts about our own Transformer that the lesson draws and that no Trace holds."""

import random
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from model.analysis.effects import EffectsRun
from model.analysis.effects_options import EffectsOptions
from model.analysis.facts import AlignmentEffects, AnatomyFacts, LeakFacts
from model.analysis.heads import PATTERNS
from model.analysis.openings import clearest_leak, openings
from model.architecture import PAPER_BASE, Architecture
from model.backends.base import Backend
from model.backends.translator import Translator
from model.support.errors import HeedmapError
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Array, Trace, checked_index
from model.trace.request import Request, Switches
from model.trace.tokens import Token, label_tokens
from model.transformer import Transformer

NEIGHBOURS = 6


def require_paper(backend: Backend) -> Transformer:
    """The backend's network, if it is the one that the lesson teaches."""
    if not isinstance(backend, Translator):
        raise HeedmapError("The lesson is taught on the paper's architecture. Choose en-fr.")
    return backend.network


def _sizes(size: Architecture) -> dict[str, int]:
    return asdict(size) | size.parameters_by_part() | {"d_k": size.d_k, "total": size.parameters}


def _neighbours(backend: Backend, tokens: Sequence[Token]) -> list[list[tuple[str, float]]]:
    """Each token's nearest embeddings, with their cosines."""
    directions = torch.nn.functional.normalize(require_paper(backend).embedding)
    similarity = directions[[token.id for token in tokens]] @ directions.T  # [token, vocab]
    top = similarity.topk(min(3 * NEIGHBOURS, len(directions)))
    found = []
    for token, ids, cosines in zip(tokens, top.indices.tolist(), top.values.tolist(), strict=True):
        # A piece after a space and the same piece without one are two tokens that read alike.
        spelled = {backend.label(token.id).removeprefix("·")}
        others = []
        for label, cosine in zip(map(backend.label, ids), cosines, strict=True):
            if (spelling := label.removeprefix("·")) not in spelled:
                spelled.add(spelling)
                others.append((label, cosine))
        found.append(others[:NEIGHBOURS])
    return found


def overview(backend: Backend, trace: Trace) -> AnatomyFacts:
    """What the steps need to know about the model and one sentence, beyond the heads."""
    size = require_paper(backend).size
    neighbours = _neighbours(backend, trace.attention("encoder").keys)
    assert trace.logits is not None
    return AnatomyFacts(
        ours=_sizes(size),
        paper=_sizes(PAPER_BASE),
        neighbours=neighbours,
        openings=openings(trace, np.array([each[0][1] for each in neighbours])),
        logits=[
            logits[[candidate.id for candidate in step.candidates]].tolist()
            for logits, step in zip(trace.logits, trace.steps, strict=True)
        ],
    )


def leak(unmasked: Trace) -> tuple[LeakFacts, Array]:
    """Where an unmasked decoder sees most of the token that it has to predict, and that head."""
    at = clearest_leak(unmasked)
    weights = unmasked.attention("decoder", at.layer).weights[at.head]
    return LeakFacts(at.layer, at.head, at.token), weights


def alignment_and_effects(backend: Backend, trace: Trace, layer: int) -> AlignmentEffects:
    """For each head of a cross layer: its alignment score, and the effect of ablating it."""
    require_paper(backend)
    attention = trace.attention("cross", layer)
    scores = PATTERNS["alignment"].score(attention, trace)  # None if the output has no words
    run = EffectsRun(backend, trace.request, EffectsOptions(), lambda: trace)
    batches = [b for b in run.batches if (b.kind, b.layer) == ("cross", attention.layer)]
    return AlignmentEffects(
        alignment=[0.0] * len(attention.weights) if scores is None else scores.tolist(),
        effects=[head.score for batch in batches for head in run.test(backend, batch)],
    )


def fewest_tokens(backend: Backend, texts: Sequence[str]) -> str:
    """The first of the texts that the model splits least."""
    return min(texts, key=lambda text: len(read_request(backend, Request(text)).source))


def encoder_weights(backend: Backend, layer: int) -> dict[str, Array]:
    """One encoder layer's projections as x W applies them, and its first LayerNorm."""
    network = require_paper(backend)
    weights = network.encoder[checked_index(layer, network.size.layers, "layer")].state_dict()
    names = {w: f"self_attention.{w}.weight" for w in ("w_q", "w_k", "w_v", "w_o")}
    names |= {"gain": "after_self_attention.norm.weight", "bias": "after_self_attention.norm.bias"}
    # Checkpoints store float16, so nothing is lost.
    return {name: weights[key].numpy().T.astype(np.float16) for name, key in names.items()}


def _words(tokens: Sequence[Token]) -> list[list[int]]:
    """The positions of each word's tokens, without the end token."""
    words: list[list[int]] = []
    for index, token in enumerate(tokens[:-1]):
        if token.continues:
            words[-1].append(index)
        else:
            words.append([index])
    return words


def text_to_shuffle(backend: Backend, text: str) -> str:
    """The text if it has two words or more, and else an example that has."""
    examples = backend.description.examples
    return next(
        each
        for each in (text, *examples, f"{text} {examples[0]}")
        if len(_words(label_tokens(read_request(backend, Request(each)).source))) > 1
    )


@torch.inference_mode()
def shuffled_outputs(
    backend: Backend, trace: Trace, seed: int
) -> tuple[list[int], dict[str, Array]]:
    """A new order for the words, and the encoder's output both ways, with positions and without."""
    network, tokens = require_paper(backend), trace.attention("encoder").keys
    rng = random.Random(seed)
    moved = words = _words(tokens)
    while moved == words and len(words) > 1:
        moved = rng.sample(words, len(words))
    order = [*(index for word in moved for index in word), len(tokens) - 1]
    ids = torch.tensor([[token.id for token in tokens], [tokens[index].id for index in order]])
    arrays = {}
    for name, positions in (("on", True), ("off", False)):
        outputs = network.encode(ids, probe=Experiment(Switches(positions=positions))).numpy()
        arrays[f"{name}/original"], arrays[f"{name}/shuffled"] = outputs
    return order, arrays
