"""Traces of weights that were computed elsewhere."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import heedmap
from tests.helpers import close, run

WORDS = ["[CLS]", "the", "猫", "the"]


def softmax(*shape, causal=False):
    scores = torch.randn(*shape, generator=torch.Generator().manual_seed(0))
    return (scores + causal * torch.full(shape[-2:], -1e9).triu(1)).softmax(-1)


@pytest.mark.parametrize(
    "form",
    [
        lambda w: w,
        lambda w: w.numpy().astype(float),
        lambda w: w.tolist(),
        lambda w: w.clone().requires_grad_(),
        lambda w: w[:, None],
        lambda w: tuple(w[:, None]),
        lambda w: SimpleNamespace(attentions=tuple(w[:, None])),
        lambda w: [list(layer) for layer in w],
    ],
)
def test_weights_are_taken_in_every_usual_form(form):
    weights = softmax(2, 3, 4, 4)
    trace = heedmap.from_weights(form(weights), WORDS)
    assert trace.kinds == ("encoder",) and trace.notes == () and "qkv" in trace.hidden
    close([layer.weights for layer in trace.attentions], weights)
    last = trace.attention("encoder", 1)
    assert last.query_tokens == last.key_tokens == WORDS and last.q is last.scores is None
    assert [token.special for token in last.keys] == [True, False, False, False]
    assert last.keys[1].id == last.keys[3].id != last.keys[2].id


def test_one_layer_one_head_uneven_layers_and_gaps():
    assert heedmap.from_weights(softmax(3, 4, 4)).attention("encoder").weights.shape == (3, 4, 4)
    assert heedmap.from_weights(softmax(4, 4)).attention("encoder").key_tokens == list("0123")
    trace = heedmap.from_weights([softmax(3, 4, 4).bfloat16(), None, softmax(1, 4, 4)])
    assert [(a.layer, len(a.weights)) for a in trace.attentions] == [(0, 3), (2, 1)]
    assert trace.notes == ()


def test_the_kind_is_read_from_the_weights_and_labels():
    masked = heedmap.from_weights(softmax(2, 2, 4, 4, causal=True), WORDS).attention("decoder")
    assert (masked.mask == np.tri(4)).all()
    cross = heedmap.from_weights(softmax(1, 2, 4, 4), "a b c d", WORDS).attention("cross")
    assert (cross.query_tokens, cross.key_tokens) == (list("abcd"), WORDS)
    assert heedmap.from_weights([[1, 0], [1, 0]], ["hi", "<pad>"]).kinds == ("encoder",)


@pytest.mark.parametrize(
    ("given", "labels", "text"),
    [
        ("a b\n", ["a", "␣", "b", "↵"], "a b"),
        (["Un", "true", " cat", "."], ["Un", "true", "cat", "."], "Untrue cat."),
        (torch.tensor([[7, 8, 7, 9]]), ["7", "8", "7", "9"], "7 8 7 9"),
        ([b"a", b"\xe7", "", "\ud800"], ["a", "\\xe7", "∅", "?"], "a \\xe7 ?"),
    ],
)
def test_labels_may_be_characters_pieces_ids_or_bytes(given, labels, text):
    trace = heedmap.from_weights(softmax(4, 4), given)
    assert (trace.attentions[0].key_tokens, trace.request.text) == (labels, text)


def test_the_callers_array_stays_theirs():
    weights = softmax(1, 1, 4, 4).numpy()
    kept = heedmap.from_weights(weights).attentions[0].weights
    weights[:] = 0
    assert kept.sum() == pytest.approx(4) and not kept.flags.writeable


def test_bad_weights_are_noted_by_layer():
    weights = softmax(3, 2, 4, 4)
    weights[1] = weights[1].mT.clone()
    weights[2, 0, 3] = torch.nan
    sums, nan = heedmap.from_weights(weights).notes
    assert sums.startswith("In layer 1, the rows") and "over the queries" in sums
    assert nan.startswith("In layer 2, the weights hold NaN: 1 of 4 rows, first at position 3")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None, WORDS), "output_attentions=True"),
        (((), WORDS), "output_attentions=True"),
        (("text", WORDS), "not an array"),
        ((3, WORDS), "not an array"),
        (([[1.0], [0.5, 0.5]], WORDS), "not an array"),
        (([0.5, 0.5], WORDS), "has the shape"),
        ((np.zeros((1, 0, 4, 4)), WORDS), "has the shape"),
        (((softmax(2, 3, 4, 4),), WORDS), "a batch of 2"),
        ((softmax(4, 4).log(), WORDS), "negative"),
        (([softmax(1, 4, 4), softmax(1, 3, 3)], WORDS), "layers differ"),
        ((softmax(5, 5), WORDS), "4 labels, and the weights have 5 queries"),
        ((softmax(4, 5), WORDS), "key_tokens"),
        ((softmax(4, 4), 4), "cannot be 4"),
        ((softmax(1, 3000),), "limit is 2,048"),
        ((softmax(1, 1), ["a" * 10**6]), "label of 1,000,000 characters"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.from_weights(*arguments)


def test_labels_may_come_from_a_generator():
    trace = heedmap.from_weights(softmax(4, 4), (word for word in WORDS))
    assert trace.attention("encoder").key_tokens == WORDS


def test_weights_need_no_torch():
    script = "import heedmap, sys; heedmap.from_weights([[1]], 'a'); print('torch' in sys.modules)"
    assert run("-c", script, command=[sys.executable])[1] == "False\n"


def test_heads_are_found_in_a_trace_that_no_model_made(model):
    previous = np.eye(4, k=-1) + np.diag([1, 0, 0, 0])
    trace = heedmap.from_weights(np.array([[np.eye(4), previous]]))
    found = trace.find_heads("previous-token")
    assert [(each.head, each.score) for each in found] == [(1, 1), (0, 0)]
    assert model.find_heads("previous-token", trace) == found
