"""Facts about our own Transformer that the lesson draws and that no Trace holds."""

import random
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch

from model.analysis.cause import Cause
from model.analysis.effects import Study
from model.analysis.heads import PATTERNS
from model.analysis.openings import openings
from model.architecture import PAPER_BASE, Architecture
from model.backends.base import Backend
from model.backends.translator import Translator
from model.support.errors import HeedmapError
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Array, Trace, checked_index
from model.trace.request import Kind, Request, Switches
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


def _received(trace: Trace, kind: Kind) -> dict[str, list[float]]:
    """For each key, its share of all attention of a kind, and the mean length of its values."""
    layers = trace.layers(kind)
    norms = [norms for layer in layers if (norms := layer.value_norms) is not None]
    return {
        "shares": np.mean([layer.weights for layer in layers], axis=(0, 1, 2)).tolist(),
        "lengths": np.mean(norms, axis=(0, 1)).tolist(),
    }


def overview(backend: Backend, trace: Trace) -> dict[str, object]:
    """What the steps need to know about the model and one sentence, beyond the heads."""
    size = require_paper(backend).size
    neighbours = _neighbours(backend, trace.attention("encoder").keys)
    assert trace.logits is not None
    return {
        "ours": _sizes(size),
        "paper": _sizes(PAPER_BASE),
        "neighbours": neighbours,
        "openings": openings(trace, np.array([each[0][1] for each in neighbours])),
        "received": {kind: _received(trace, kind) for kind in trace.kinds},
        "logits": [
            logits[[candidate.id for candidate in step.candidates]].tolist()
            for logits, step in zip(trace.logits, trace.steps, strict=True)
        ],
    }


def leak(unmasked: Trace) -> tuple[dict[str, float], Array]:
    """How much of the decoder's attention falls on later tokens, and the head that cheats most."""
    weights = np.stack([layer.weights for layer in unmasked.layers("decoder")])
    # Row i predicts the token that column i + 1 reads.
    peeks = np.diagonal(weights, 1, 2, 3)  # [layer, head, query - 1]
    on_answer = peeks.sum(axis=-1) / max(1, peeks.shape[-1])
    layer, head = map(int, np.unravel_index(on_answer.argmax(), on_answer.shape))
    future = float(np.triu(weights, 1).sum(axis=-1).mean())
    found = {"layer": layer, "head": head, "answer": float(on_answer[layer, head])}
    return found | {"future": future}, weights[layer, head]


def looks_and_effects(backend: Backend, trace: Trace, layer: int) -> dict[str, list[float]]:
    """How much each head of a cross layer looks like an alignment, and what losing it costs."""
    require_paper(backend)
    attention = trace.attention("cross", layer)
    looks = PATTERNS["alignment"].score(attention, trace)  # None if the output has no words
    study = Study(backend, trace.request, Cause(), lambda: trace)
    batches = [b for b in study.batches if (b.kind, b.layer) == ("cross", attention.layer)]
    return {
        "looks": [0.0] * len(attention.weights) if looks is None else looks.tolist(),
        "effects": [head.score for batch in batches for head in study.test(backend, batch)],
    }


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
