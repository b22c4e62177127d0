"""model/README.md invites students to edit `attend`."""

import numpy as np
import pytest

from model import attention, transformer
from tests.helpers import SENTENCE, TIRED, close, unpack
from viz.bundle import first_view

softmax, attend = attention.masked_softmax, attention.attend
EDITS = {
    "tanh": lambda scores, mask: softmax(scores.tanh(), mask),
    "warmer": lambda scores, mask: softmax(scores / 1.1, mask),
    "no softmax": lambda scores, mask: scores.sigmoid() * (1 if mask is None else mask),
    "long input only": lambda scores, mask: softmax(scores * (scores.shape[-1] < 12), mask),
}


@pytest.mark.parametrize("edit", EDITS)
def test_the_edited_codes_own_weights_are_sent_with_the_reason(model, monkeypatch, edit):
    computed = []

    def edited(scores, mask):
        computed.append(EDITS[edit](scores, mask))
        return computed[-1]

    monkeypatch.setattr(attention, "masked_softmax", edited)
    trace = model.trace(TIRED)
    first = trace.attention("encoder", 0)
    close(first.weights, computed[0][0])
    assert first.q is None and first.scores is None
    assert "model/attention.py no longer" in trace.hidden["qkv"] and "value" in trace.hidden
    assert any("weights that it does compute" in note for note in trace.notes)
    sent = unpack(first_view(trace))
    assert sent["header"]["kinds"]["encoder"]["byLayer"]["0"]["scale"] is None
    assert "encoder/0/0/weights" in str(sent) and "encoder/0/0/q" not in str(sent)


def test_a_weight_that_ignores_the_mask_is_not_drawn_as_masked(model, monkeypatch):
    monkeypatch.setattr(attention, "masked_softmax", lambda scores, _: softmax(scores, None))
    layer = model.trace(SENTENCE, target="J'ai acheté une voiture").attention("decoder", 0)
    assert np.triu(layer.weights, 1).any()
    assert not layer.weights[:, ~layer.mask].any()


def test_an_edited_sum_of_values_is_found(model, monkeypatch):
    class Doubling:
        def __init__(self, probe):
            self.record, self.probe = probe.record, probe

        def edit(self, site, name, value):
            return self.probe.edit(site, name, 2 * value if name == "z" else value)

    def doubled(q, k, v, mask, probe, site):
        return attend(q, k, v, mask, Doubling(probe), site)

    monkeypatch.setattr(transformer, "attend", doubled)
    assert "qkv" in model.trace(SENTENCE).hidden


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scaling": False},
        {"causal": False},
        {"positions": False},
        {"strategy": "beam"},
        {"ablate": [("cross", 1, 2), ("encoder", 0, 0)]},
        {"block": [("decoder", 0, 0), ("cross", 1, 2)]},
    ],
)
def test_the_labs_switches_are_no_edit(model, options):
    assert model.trace(" ".join([TIRED] * 4), **options).hidden == {}
