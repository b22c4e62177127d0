"""What the lesson's second part shows of a chat model, on one message."""

from typing import get_args

import numpy as np
import torch

from model.analysis.experiments import logit_lens, names_of
from model.analysis.facts import (
    ChatHeader,
    ChatSizes,
    ExampleHead,
    FirstToken,
    Stream,
    UncertainStep,
)
from model.analysis.measure import one_pass
from model.backends.base import Backend
from model.trace.assembly import top_candidates
from model.trace.naming import Names
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Array, Trace

CANDIDATES = 10
Arrays = dict[str, Array]


def uncertain_step(names: Names, trace: Trace) -> tuple[UncertainStep, Array]:
    """The reply's least certain step, with all of its logits, largest first."""
    assert trace.logits is not None
    step = int(np.argmin([each.chosen.probability for each in trace.steps]))
    order = np.argsort(-trace.logits[step], kind="stable")
    position = trace.steps[step].position
    labels = [names.at(position + 1, int(token)) for token in order[:CANDIDATES]]
    return UncertainStep(position, labels), trace.logits[step, order]


def example_step(trace: Trace) -> int:
    """A step that writes a long word, and is fairly sure of it."""
    worth = [
        step.chosen.probability**0.5 * len(token.label) * (not token.special)
        for step, token in zip(trace.steps, trace.predicted, strict=True)
    ]
    return int(np.argmax(worth))


def one_head(trace: Trace, query: int) -> tuple[ExampleHead, ChatSizes, Arrays]:
    """The head in which this query puts most weight on a word two or more tokens back."""
    layers = trace.layers("decoder")
    rows = np.stack([layer.weights[:, query] for layer in layers])  # [layer, head, key]
    wordy = [not key.special and key.text.strip().isalnum() for key in layers[0].keys]
    far = np.arange(len(wordy)) < query - 1
    index, head, key = map(int, np.unravel_index((rows * wordy * far).argmax(), rows.shape))
    layer, angles = layers[index], trace.decoder.positions if trace.decoder else None
    assert layer.q is not None and layer.k is not None and layer.scale is not None
    assert layer.v is not None and layer.z is not None and angles is not None
    return (
        ExampleHead(layer.layer, head, query, key, layer.scale),
        ChatSizes(len(layers), len(rows[0]), layer.kv_heads, layer.q.shape[-1]),
        {
            "queries": layer.q[:, query],  # [head, d_k]
            "keys": layer.k[:, key],
            "weights": rows[index, :, : query + 1],
            "k": layer.k[head],  # [token, d_k]
            "v": layer.v[head],
            "z": layer.z[head, query],
            "speeds": angles[1],  # radians per position, for each pair of dimensions
        },
    )


def first_token(trace: Trace) -> FirstToken:
    layers = trace.layers("decoder")
    norms = np.stack([np.linalg.norm(each.v, axis=-1) for each in layers if each.v is not None])
    return FirstToken(
        shares=[float(layer.weights[:, 1:, 0].mean()) for layer in layers],
        even=float((1 / layers[0].mask[1:].sum(axis=1)).mean()),
        value=float(norms[:, :, 0].mean() / norms[:, :, 1:].mean()),
    )


@torch.inference_mode()
def chat_facts(backend: Backend, trace: Trace) -> tuple[ChatHeader, Arrays]:
    from model.backends.hub.blocks import gated_blocks

    # A trace predicts only the reply's tokens. One more pass predicts the prompt's too.
    reading = read_request(backend, trace.request)
    names = names_of(backend, reading, trace)
    tokens = names.tokens
    ids, prompt = [token.id for token in tokens], len(reading.opening)
    logits = one_pass(backend, reading, Experiment(), ids[prompt:-1], len(ids) - 1)[0]
    probabilities = logits.softmax(dim=-1)  # [position, vocab]

    step = example_step(trace)
    query = trace.steps[step].position
    place, sizes, arrays = one_head(trace, query)
    choice, arrays["logits"] = uncertain_step(names, trace)
    blocks = gated_blocks(backend, ids[: query + 1])
    opened = sorted({0, len(blocks) // 2, len(blocks) - 1})
    for layer in opened:
        arrays |= {f"{layer}/{name}": part.numpy() for name, part in vars(blocks[layer]).items()}
    header = ChatHeader(
        tokens=tokens,
        prompt=prompt,
        expected=top_candidates(probabilities, names, range(1, len(tokens)), 5),
        actual=probabilities[range(len(logits)), ids[1:]].tolist(),
        choice=choice,
        place=place,
        sizes=sizes,
        opened=opened,
        lengths={n: [float(getattr(each, n).norm()) for each in blocks] for n in get_args(Stream)},
        guesses=[layer[step] for layer in logit_lens(backend, trace)],
        sink=first_token(trace),
    )
    return header, arrays
