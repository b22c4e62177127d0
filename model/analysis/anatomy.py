"""Facts about our own Transformer that the lesson draws and that no Trace holds."""

import random
from dataclasses import asdict

import numpy as np
import torch

from model.architecture import PAPER_BASE, Architecture
from model.backends.base import Backend
from model.backends.translator import Translator
from model.support.errors import HeedmapError
from model.trace.probes import Experiment
from model.trace.records import Array, Trace, checked_index
from model.trace.request import Switches
from model.transformer import Transformer

NEIGHBOURS = 6


def _network(backend: Backend) -> Transformer:
    if not isinstance(backend, Translator):
        raise HeedmapError("The lesson is taught on the paper's architecture. Choose en-fr.")
    return backend.network


def _sizes(size: Architecture) -> dict[str, int]:
    return asdict(size) | size.parameters_by_part() | {"d_k": size.d_k, "total": size.parameters}


def overview(backend: Backend, trace: Trace) -> dict[str, object]:
    """Sizes beside the paper's, and each source token's nearest embeddings by cosine."""
    network = _network(backend)
    ids = [token.id for token in trace.attention("encoder").keys]
    directions = torch.nn.functional.normalize(network.embedding)
    similarity = directions[ids] @ directions.T  # [token, vocab]
    similarity[range(len(ids)), ids] = -2  # a token is not its own neighbour
    top = similarity.topk(NEIGHBOURS)
    neighbours = [
        [(backend.label(token), value) for token, value in zip(tokens, values, strict=True)]
        for tokens, values in zip(top.indices.tolist(), top.values.tolist(), strict=True)
    ]
    return {"ours": _sizes(network.size), "paper": _sizes(PAPER_BASE), "neighbours": neighbours}


def encoder_weights(backend: Backend, layer: int) -> dict[str, Array]:
    """One encoder layer's projections as x W applies them, and its first LayerNorm."""
    network = _network(backend)
    weights = network.encoder[checked_index(layer, network.size.layers, "layer")].state_dict()
    names = {w: f"self_attention.{w}.weight" for w in ("w_q", "w_k", "w_v", "w_o")}
    names |= {"gain": "after_self_attention.norm.weight", "bias": "after_self_attention.norm.bias"}
    # Checkpoints store float16, so nothing is lost.
    return {name: weights[key].numpy().T.astype(np.float16) for name, key in names.items()}


@torch.inference_mode()
def shuffled_outputs(
    backend: Backend, trace: Trace, seed: int
) -> tuple[list[int], dict[str, Array]]:
    """A new order for the words, and the encoder's output both ways, with positions and without."""
    network, tokens = _network(backend), trace.attention("encoder").keys
    words: list[list[int]] = []
    for index, token in enumerate(tokens):
        if token.continues:
            words[-1].append(index)
        else:
            words.append([index])
    movable = words[:-1] if len(words) > 2 else words  # the end token stays last if it can
    rng, moved = random.Random(seed), movable
    while moved == movable:
        moved = rng.sample(movable, len(movable))
    order = [index for word in (*moved, *words[len(moved) :]) for index in word]
    ids = torch.tensor([[token.id for token in tokens], [tokens[index].id for index in order]])
    arrays = {}
    for name, positions in (("on", True), ("off", False)):
        outputs = network.encode(ids, probe=Experiment(Switches(positions=positions))).numpy()
        arrays[f"{name}/original"], arrays[f"{name}/shuffled"] = outputs
    return order, arrays
