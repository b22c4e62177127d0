"""What the lesson's second part shows of a chat model, on one message."""

import numpy as np
import torch

from model.analysis.experiments import logit_lens
from model.analysis.measure import one_pass
from model.backends.base import Backend
from model.trace.assembly import top_candidates
from model.trace.planning import read_request
from model.trace.probes import Experiment
from model.trace.records import Array, Trace

CANDIDATES = 10
Facts = tuple[dict[str, object], dict[str, Array]]  # plain data, and arrays by name


@torch.inference_mode()
def predictions(backend: Backend, trace: Trace) -> Facts:
    """What every position expects next, in the prompt as in the reply."""
    reading = read_request(backend, trace.request)
    tokens = (*trace.attention("decoder").keys, trace.predicted[-1])
    ids = [token.id for token in tokens]
    reply = ids[len(reading.opening) : -1]
    logits = one_pass(backend, reading, Experiment(), reply, len(ids) - 1)[0]
    probabilities = logits.softmax(dim=-1)  # [position, vocab]
    return {
        "tokens": tokens,
        "prompt": len(reading.opening),
        "expected": top_candidates(probabilities, backend.label, 5),
        "actual": probabilities[range(len(logits)), ids[1:]].tolist(),
    }, {}


def open_choice(backend: Backend, trace: Trace) -> Facts:
    """The step of the reply whose favourite is weakest, with all of its logits."""
    assert trace.logits is not None
    step = int(np.argmin([each.chosen.probability for each in trace.steps]))
    order = np.argsort(-trace.logits[step], kind="stable")
    labels = [backend.label(int(token)) for token in order[:CANDIDATES]]
    choice = {"position": trace.steps[step].position, "labels": labels}
    return {"choice": choice}, {"logits": trace.logits[step, order]}


def telling_step(trace: Trace) -> int:
    """A step that writes a long word, and is fairly sure of it."""
    worth = [
        step.chosen.probability**0.5 * len(token.label) * (not token.special)
        for step, token in zip(trace.steps, trace.predicted, strict=True)
    ]
    return int(np.argmax(worth))


def one_head(trace: Trace, query: int) -> Facts:
    """The head in which this query looks hardest at a word some way back."""
    layers = trace.layers("decoder")
    rows = np.stack([layer.weights[:, query] for layer in layers])  # [layer, head, key]
    wordy = [not key.special and key.text.strip().isalnum() for key in layers[0].keys]
    far = np.arange(len(wordy)) < query - 1
    index, head, key = map(int, np.unravel_index((rows * wordy * far).argmax(), rows.shape))
    layer, angles = layers[index], trace.decoder.positions if trace.decoder else None
    assert layer.q is not None and layer.k is not None
    assert layer.v is not None and layer.z is not None and angles is not None
    place = {"layer": layer.layer, "head": head, "query": query, "key": key, "scale": layer.scale}
    sizes = {"layers": len(layers), "heads": len(rows[0]), "kvHeads": layer.kv_heads}
    return (
        {"place": place, "sizes": sizes | {"width": layer.q.shape[-1]}},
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


def blocks(backend: Backend, trace: Trace, step: int) -> Facts:
    """The residual stream at every layer, and all that three of the blocks do to it."""
    from model.backends.hub.blocks import gated_blocks

    read = trace.attention("decoder").keys[: trace.steps[step].position + 1]
    found = gated_blocks(backend, [token.id for token in read])
    opened = sorted({0, len(found) // 2, len(found) - 1})
    lengths = {
        name: [float(getattr(block, name).norm()) for block in found]
        for name in ("input", "attended", "fed", "output")
    }
    guesses = [layer[step] for layer in logit_lens(backend, trace)]
    return {"opened": opened, "lengths": lengths, "guesses": guesses}, {
        f"{layer}/{name}": values.numpy()
        for layer in opened
        for name, values in vars(found[layer]).items()
    }


def first_token(trace: Trace) -> Facts:
    """The attention that the first token gets in each layer, and how short its value is."""
    layers = trace.layers("decoder")
    norms = np.stack([np.linalg.norm(each.v, axis=-1) for each in layers if each.v is not None])
    return {
        "sink": {
            "shares": [float(layer.weights[:, 1:, 0].mean()) for layer in layers],
            "even": float((1 / layers[0].mask[1:].sum(axis=1)).mean()),
            "value": float(norms[:, :, 0].mean() / norms[:, :, 1:].mean()),
        }
    }, {}


def chat_facts(backend: Backend, trace: Trace) -> Facts:
    step = telling_step(trace)
    parts = (
        predictions(backend, trace),
        open_choice(backend, trace),
        one_head(trace, trace.steps[step].position),
        blocks(backend, trace, step),
        first_token(trace),
    )
    return (
        {name: value for header, _ in parts for name, value in header.items()},
        {name: value for _, arrays in parts for name, value in arrays.items()},
    )
