from dataclasses import replace

import numpy as np
import pytest
import torch

import heedmap
from model.analysis.anatomy import shuffled_outputs
from model.analysis.experiments import output_log_probabilities
from model.analysis.heads import opening_head
from model.trace.request import Switches
from tests.helpers import SENTENCE, close


def ids(trace):
    return [token.id for token in trace.predicted]


@pytest.mark.parametrize(
    ("kind", "layer", "head"), [("cross", 2, 3), ("encoder", 0, 1), ("decoder", 1, 0)]
)
def test_ablation_equals_zeroing_the_heads_slice_of_w_o(model, trace, kind, layer, head):
    edited = heedmap.load()
    block = getattr(edited._backend.network, "encoder" if kind == "encoder" else "decoder")[layer]
    module = block.cross_attention if kind == "cross" else block.self_attention
    module.w_o.weight.chunk(module.heads, dim=1)[head].zero_()
    close(
        model.trace(SENTENCE, ablate=[(kind, layer, head)]).logits,
        edited.trace(SENTENCE).logits,
        1e-4,
    )

    forced = edited.trace(SENTENCE, target=ids(trace))
    switches = Switches(ablate=((kind, layer, head),))
    rescored = output_log_probabilities(model._backend, trace, switches)
    close(rescored, np.log([step.chosen.probability for step in forced.steps]), 1e-4)
    assert np.abs(forced.logits - trace.logits).max() > 1e-2


@pytest.mark.parametrize("kind", ["encoder", "decoder", "cross"])
def test_a_blocked_link_is_zero_and_the_row_still_sums_to_one(model, kind):
    for attention in model.trace(SENTENCE, block=[(kind, 4, 2)]).layers(kind):
        assert not attention.weights[:, 4, 2].any() and not attention.mask[4, 2]
        assert attention.weights[:, 3, 2].all()
        close(attention.weights.sum(-1), 1)


def test_a_link_outside_the_text_is_reported(model):
    assert "outside" in model.trace("Hi", block=[("cross", 99, 0)]).notes[0]


def test_without_positions_a_shuffle_only_shuffles(model, trace):
    order, outputs = shuffled_outputs(model._backend, trace, 0)
    assert order != sorted(order)
    close(outputs["off/shuffled"], outputs["off/original"][order], 1e-4)
    assert np.abs(outputs["on/shuffled"] - outputs["on/original"][order]).max() > 0.1
    assert not model.trace(SENTENCE, positions=False).encoder.positions.any()


def test_without_scaling_the_scores_are_plain_dot_products(model):
    a = model.trace(SENTENCE, scaling=False).attention("encoder")
    assert a.scale == 1
    close(a.weights, torch.tensor(a.q @ a.k.swapaxes(1, 2)).softmax(-1))


def test_without_the_causal_mask_the_future_leaks(model, trace):
    open_eyed = model.trace(SENTENCE, causal=False)
    assert open_eyed.output == trace.output
    assert np.triu(open_eyed.attention("decoder").weights, 1).sum() > 1
    assert not np.triu(trace.attention("decoder").weights, 1).any()


def test_the_lens_ends_at_the_real_prediction(model, trace):
    layers = model.logit_lens(trace)
    assert layers == model.logit_lens(SENTENCE)
    assert len(layers) == len(trace.layers("decoder")) and [c.id for c in layers[-1]] == ids(trace)
    first = (
        trace.feed_forward("decoder", 0).add_and_norm.output
        @ model._backend.network.embedding.numpy().T
    )
    assert [c.id for c in layers[0]] == first.argmax(-1).tolist()


def test_a_lens_that_failed_its_check_gives_the_reason(model, trace):
    with pytest.raises(heedmap.HeedmapError, match="It did not match"):
        model.logit_lens(replace(trace, hidden={"lens": "It did not match."}))


def test_value_norms_are_lengths_after_w_o(model, trace):
    a = trace.attention("cross", 1)
    w_o = model._backend.network.decoder[1].cross_attention.w_o.weight.numpy()
    close(
        a.value_norms[3],
        np.linalg.norm(a.v[3] @ np.split(w_o, len(a.v), axis=1)[3].T, axis=-1),
        1e-4,
    )


def test_the_opening_head_aligns_words(trace):
    best = opening_head(trace)
    a = trace.attention(best.kind, best.layer)
    strongest = (a.key_tokens[i] for i in a.weights[best.head].argmax(-1))
    links = dict(zip(map(str.lower, a.query_tokens), strongest, strict=True))
    assert [links[word] for word in ("voiture", "rouge", "hier")] == ["car", "red", "yesterday"]
