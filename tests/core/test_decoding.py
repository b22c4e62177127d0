import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from model.architecture import Architecture
from model.backends.translator import _Decoder
from model.probe import Probe
from model.trace.request import Search
from model.trace.search import OutputPlan, beam_search, sampling_probabilities
from model.transformer import Transformer
from tests.helpers import SENTENCE, close


@torch.no_grad()
@pytest.mark.parametrize("seed", range(8))
def test_a_wide_beam_finds_what_exhaustive_search_finds(seed):
    torch.manual_seed(seed)
    network = Transformer(Architecture(4, 1, 16, 2, 16))
    for weight in network.parameters():
        weight.add_(0.3 * torch.randn_like(weight))
    memory, end, limit = network.encode(torch.tensor([[1, 2, 0]])), seed % 4, 4

    def total(output):
        logits = network.decode(torch.tensor([[2, *output[:-1]]]), memory)[0]
        return logits.log_softmax(-1)[range(len(output)), output].sum()

    every = (
        list(ids) for n in range(1, limit + 1) for ids in itertools.product(range(4), repeat=n)
    )
    whole = [ids for ids in every if end not in ids[:-1] and (ids[-1] == end or len(ids) == limit)]
    output, tree = beam_search(
        _Decoder(network, memory, Probe()),
        OutputPlan((2,), (), limit, (end,)),
        4**limit,
        lambda ids: str(ids[-1]),
    )
    assert output == max(whole, key=total)
    path = [branch for level in tree for branch in level if branch.winner]
    assert [int(branch.label) for branch in path] == output
    close(path[-1].log_probability, total(output), 1e-4)


def test_one_beam_is_greedy_and_more_keep_as_many(model, trace):
    assert model.trace(SENTENCE, strategy="beam", beams=1).output == trace.output
    levels = model.trace(SENTENCE, strategy="beam", beams=3).beams
    assert [b.fate for b in levels[1]] == ["kept"] * 3 + ["dropped"] * 3


@given(st.integers(0, 999), st.floats(0.2, 3), st.integers(1, 20), st.floats(0.05, 0.99))
def test_sampling_filters_equal_transformers(seed, temperature, top_k, top_p):
    logits = expected = torch.randn(1, 20, generator=torch.Generator().manual_seed(seed))
    for warper in (
        TemperatureLogitsWarper(temperature),
        TopKLogitsWarper(top_k),
        TopPLogitsWarper(top_p),
    ):
        expected = warper(None, expected)
    search = Search("sample", None, temperature, top_k, top_p)
    close(sampling_probabilities(logits[0], search), expected[0].softmax(-1))


def test_sampling_follows_its_seed(model):
    outputs = [
        model.trace(SENTENCE, strategy="sample", temperature=2, seed=s).output for s in (1, 1, 2)
    ]
    assert outputs[0] == outputs[1] != outputs[2]


def test_a_target_is_carried_on_unless_it_ends_a_sentence(model):
    begun = model.trace(SENTENCE, target="Hier,")
    assert begun.output.startswith("Hier,") and "voiture" in begun.output
    assert begun.steps[0].forced and not begun.steps[-1].forced
    assert model.trace(SENTENCE, target="Le chat dort.").output == "Le chat dort."
    assert model.trace(SENTENCE, target="Hier,", carry_on=False).output == "Hier,"


def test_another_candidate_can_be_forced(model, trace):
    second = trace.steps[0].candidates[1]
    assert model.trace(SENTENCE, target=[second.id]).steps[0].chosen.probability == pytest.approx(
        second.probability, abs=1e-5
    )
