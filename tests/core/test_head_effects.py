"""Head effects of the bundled translator, beside plain passes with a hook on W_O."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import heedmap
from model.analysis import effects
from model.tokenizer import END, START
from tests.helpers import close

TEXT, OTHER = "The cat is black.", "The dog is black."


def w_o(network, kind, layer):
    block = (network.encoder if kind == "encoder" else network.decoder)[layer]
    return (block.cross_attention if kind == "cross" else block.self_attention).w_o


@torch.inference_mode()
def hooked_drop(model, head, output, measure, other=None):
    network, tokenizer = model._backend.network, model._backend.tokenizer
    module, donors = w_o(network, head.kind, head.layer), []

    def run(text):
        source = torch.tensor([[*tokenizer.encode(text), END]])
        return measure(network(source, torch.tensor([[START, *output]]))[0])

    def swap(_, inputs):
        z, heads = inputs[0].clone(), network.size.heads
        z.chunk(heads, -1)[head.head][:] = donors[0].chunk(heads, -1)[head.head] if other else 0
        return z

    with module.register_forward_pre_hook(lambda _, inputs: donors.append(inputs[0])):
        run(other or TEXT)
    whole = run(TEXT)
    with module.register_forward_pre_hook(swap):
        return float(whole - run(TEXT))


def strongest_of_each_layer(heads):
    return {(h.kind, h.layer): h for h in sorted(heads, key=lambda h: abs(h.score))}.values()


def test_by_default_each_head_is_zeroed_and_the_models_own_output_measured(model):
    trace, shares = model.trace(TEXT), []
    output = [token.id for token in trace.predicted]
    heads = model.head_effects(TEXT, on_progress=shares.append)
    assert len(heads) == sum(len(layer.weights) for layer in trace.attentions)
    assert shares == sorted(set(shares)) and shares[-1] == 1 and heads[0].score > 0.01

    def log_probability(logits):
        return logits.log_softmax(-1)[range(len(output)), output].sum()

    for head in strongest_of_each_layer(heads):
        close(head.score, hooked_drop(model, head, output[:-1], log_probability), 1e-3)


def test_patching_is_measured_where_the_two_answers_part(model, monkeypatch):
    monkeypatch.setattr(effects, "BATCH_TOKENS", 30)  # so that a layer takes several batches
    heads = model.head_effects(
        TEXT, method="patch", answer="Le chat", against="Le chien", other=OTHER
    )
    (le, chat), (_, chien, *_) = map(model._backend.read_target, ("Le chat", "Le chien"))
    assert len({(h.kind, h.layer, h.head) for h in heads}) == len(heads) and heads[0].score > 0.5
    for head in strongest_of_each_layer(heads):
        expected = hooked_drop(model, head, [le], lambda x: x[-1, chat] - x[-1, chien], OTHER)
        close(head.score, expected, 1e-3)


@given(st.integers(1, 64), st.integers(1, 400))
def test_batches_hold_each_head_once_and_keep_to_the_limit(heads, most):
    batches = effects._batches({("cross", 3): torch.empty(heads, 0)}, most)
    assert [head for batch in batches for head in batch.heads] == list(range(heads))
    assert all(0 < len(batch.heads) <= most for batch in batches)


def test_a_traces_switches_hold_while_its_heads_are_tested(model):
    best = model.head_effects("Hi")[0]
    without = model.trace("Hi", ablate=[(best.kind, best.layer, best.head)], max_new_tokens=2)
    scores = {(h.kind, h.layer, h.head): h.score for h in model.head_effects(without)}
    close(scores[best.kind, best.layer, best.head], 0, 1e-4)


def test_raising_in_the_progress_function_stops_it_and_leaves_the_model_whole(model):
    def stop(share):
        raise KeyboardInterrupt(share)

    before = model.trace(TEXT).logits
    with pytest.raises(KeyboardInterrupt) as stopped:
        model.head_effects(TEXT, on_progress=stop)
    assert stopped.value.args[0] < 0.5
    close(model.trace(TEXT).logits, before, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "patch"}, "needs another text"),
        ({"method": "patch", "other": TEXT}, "same tokens"),
        (
            {"method": "patch", "other": "The cat is very black."},
            r"3, nothing becomes “very” \(1\)",
        ),
        ({"method": "patch", "other": "very " * 5000}, "The other text cannot be used"),
        ({"other": OTHER}, "only applies with method='patch'"),
        ({"method": "direct"}, "no direct method here: this model normalises"),
        ({"method": "guess"}, "wrong value"),
        ({"answer": 7}, "wrong value"),
        ({"answer": " "}, "no tokens"),
        ({"answer": "chat " * 700}, "cannot write “chat.*700 tokens long"),
        ({"answer": "Le", "against": "Le chat"}, "merely continues"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_the_reason(model, options, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        model.head_effects(TEXT, **options)


def test_another_models_trace_is_refused(trace):
    with pytest.raises(heedmap.HeedmapError, match="is of en-fr"):
        heedmap.load("zh-en").head_effects(trace)
