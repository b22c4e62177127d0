"""The NumPy draft may save time, and must change nothing."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from model.architecture import Architecture
from model.backends import translator
from model.draft import draft
from model.probe import Probe
from model.trace.request import Search
from model.trace.search import Plan, decode
from model.transformer import Transformer
from tests.helpers import SENTENCE, TIRED, close


def stepped(model, text, **options):
    return model.trace(text, strategy="sample", top_k=1, **options)  # greedy, never drafted


def assert_same(one, other):
    assert one.predicted == other.predicted and one.truncated == other.truncated
    assert [step.forced for step in one.steps] == [step.forced for step in other.steps]
    close(one.logits, other.logits, 1e-4)
    for a, b in zip(one.attentions, other.attentions, strict=True):
        close(a.weights, b.weights)


@settings(max_examples=25)
@given(st.integers(0, 999), st.booleans(), st.lists(st.integers(4, 29), max_size=3))
def test_the_draft_is_what_torch_decodes(seed, positions, forced):
    torch.manual_seed(seed)
    network = Transformer(Architecture(30, 2, 16, 4, 24, positions)).eval().requires_grad_(False)
    for weight in network.parameters():
        weight.add_(0.3 * torch.randn_like(weight))
    memory, plan = network.encode(torch.randint(30, (1, 5))), Plan((2,), tuple(forced), 12, (3,))
    expected, _ = decode(translator._Decoder(network, memory, Probe()), plan, Search())
    assert draft(network, memory, plan) == expected


@pytest.mark.parametrize("options", [{}, {"target": "Hier,"}, {"max_new_tokens": 3}])
def test_a_drafted_trace_takes_one_decoder_pass_and_equals_a_stepped_one(model, options):
    passes = []
    layer = model._backend.network.decoder[0]
    with layer.register_forward_hook(lambda *_: passes.append(1)):
        drafted = model.trace(TIRED, **options)
    assert len(passes) == 1
    assert_same(drafted, stepped(model, TIRED, **options))


@pytest.mark.parametrize("place", [0, 4, -1])
def test_a_wrong_draft_is_caught(model, monkeypatch, place):
    def wrong(*arguments):
        ids = draft(*arguments)
        ids[place] = 500
        return ids

    monkeypatch.setattr(translator, "draft", wrong)
    assert_same(model.trace(SENTENCE), stepped(model, SENTENCE))
