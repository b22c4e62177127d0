"""Traces of the sorts that users' own networks and unusual hub models give, made by hand."""

from dataclasses import replace

import numpy as np
import torch

from model.trace.records import Answer, Attention, Trace
from model.trace.request import Request
from model.trace.tokens import Token

WORDS = "the cat sat on the mat".split()
HIDDEN = {
    "qkv": "Q and K do not give this model's weights.",
    "positions": "This model's rotation could not be checked.",
    "value": "This model's output projection was not found.",
}


def tokens(words, template=()):
    return tuple(
        Token(words.index(word), word, f" {word}", False, word[0] == "<", index in template)
        for index, word in enumerate(words)
    )


def layer(number, heads, words=WORDS, soft_cap=None, sinks=None, seed=0):
    """A causal layer whose weights come from torch's softmax."""
    size = len(words)
    q, k, v = 2 * torch.randn(3, heads, size, 4, generator=torch.Generator().manual_seed(seed))
    mask = torch.ones(size, size).tril().bool()
    scores = q @ k.mT / 2
    if soft_cap:
        scores = soft_cap * torch.tanh(scores / soft_cap)
    scores = scores.masked_fill(~mask, -torch.inf)
    if sinks is not None:
        scores = torch.cat([scores, torch.tensor(sinks)[:, None, None].expand(-1, size, 1)], -1)
    weights = scores.softmax(-1)[..., :size]
    q, k, v, mask, weights, z = (each.numpy() for each in (q, k, v, mask, weights, weights @ v))
    return Attention(
        *("decoder", number, q, k, v, 0.5, mask, weights, z, tokens(words), tokens(words)),
        soft_cap=soft_cap,
        sinks=None if sinks is None else np.float32(sinks),
        module=f"blocks.{number}.attention",
    )


def weights_alone(attention, **changes):
    return replace(attention, q=None, k=None, v=None, z=None, scale=None, **changes)


def of_layers(*attentions, **changes):
    return Trace("a module", Request(" ".join(WORDS)), "", None, None, attentions, **changes)


def students_module():
    """Gaps in the layer numbers, other heads and tokens in each layer, and two planted bugs."""
    broken, by_column = layer(3, 3, seed=1), layer(4, 2, seed=2)
    with_nan = broken.weights.copy()
    with_nan[1, 2] = np.nan
    return of_layers(
        layer(1, 2),
        weights_alone(broken, weights=with_nan),
        weights_alone(
            by_column,
            weights=by_column.weights.swapaxes(1, 2)[:, ::-1] * 1.5,
            mask=by_column.mask.T[::-1],
        ),
        weights_alone(layer(7, 1, WORDS[:4])),
    )


def capped_with_sinks():
    return of_layers(layer(0, 2, soft_cap=3.0, sinks=[1.5, -1.0]))


def chat():
    words = ["<start>", "user", "Hi", "there", "<stop>", "assistant", "Hello"]
    marked = tokens(words, template=(0, 1, 4, 5))
    return of_layers(replace(layer(0, 2, words), queries=marked, keys=marked))


def classifier(trace):
    """An encoder whose panels failed their checks, and which answers with classes."""
    classes = zip("joy surprise anger fear".split(), (0.9, 0.06, 0.03, 0.01), strict=True)
    return replace(
        trace,
        output="joy",
        decoder=None,
        attentions=trace.layers("encoder"),
        predicted=(),
        steps=(),
        logits=None,
        answers=tuple(Answer(*each) for each in classes),
        hidden=HIDDEN,
    )
