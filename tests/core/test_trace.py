from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import heedmap
from tests.helpers import MARKUP, SENTENCE, TIRED, close


def layer_norm(values, module):
    return module(torch.tensor(values)).numpy()


def test_the_recorded_pieces_reproduce_each_other_and_the_logits(model, trace):
    network = model._backend.network
    size = network.size
    memory = trace.feed_forward("encoder", size.layers - 1).add_and_norm.output
    for stack, layers in (("encoder", network.encoder), ("decoder", network.decoder)):
        read = getattr(trace, stack)
        close(read.embeddings, network.embedding[[t.id for t in read.tokens]] * size.d_model**0.5)
        x = read.embeddings + read.positions
        close(read.sum, x)
        for index, layer in enumerate(layers):
            steps = [(stack, layer.self_attention, layer.after_self_attention)]
            if stack == "decoder":
                steps.append(("cross", layer.cross_attention, layer.after_cross_attention))
            for kind, module, closing in steps:
                a = trace.attention(kind, index)
                origin = memory if kind == "cross" else x
                for ours, weight, rows in (
                    (a.q, module.w_q, x),
                    (a.k, module.w_k, origin),
                    (a.v, module.w_v, origin),
                ):
                    close(np.hstack(ours), rows @ weight.weight.numpy().T, 1e-4)
                assert a.scale == pytest.approx(size.d_k**-0.5)
                close(a.weights, torch.tensor(np.where(a.mask, a.scores, -np.inf)).softmax(-1))
                close(a.z, a.weights @ a.v)
                close(a.output, np.hstack(a.z) @ module.w_o.weight.numpy().T, 1e-4)
                close(a.add_and_norm.added, x + a.output)
                x = a.add_and_norm.output
                close(x, layer_norm(a.add_and_norm.added, closing.norm))
            f = trace.feed_forward(stack, index)
            close(f.hidden, layer.feed_forward.w_1(torch.tensor(x)).relu(), 1e-4)
            close(f.add_and_norm.update, layer.feed_forward.w_2(torch.tensor(f.hidden)), 1e-4)
            x = f.add_and_norm.output
            close(
                x,
                layer_norm(
                    f.add_and_norm.input + f.add_and_norm.update, layer.after_feed_forward.norm
                ),
            )
    close(trace.logits, x @ network.embedding.numpy().T, 1e-4)
    for step, probabilities in zip(
        trace.steps, torch.tensor(trace.logits).softmax(-1), strict=True
    ):
        assert step.chosen.id == step.candidates[0].id == probabilities.argmax()
        close([c.probability for c in step.candidates], probabilities.topk(8).values)


def test_cached_decoding_equals_one_teacher_forced_pass(model):
    stepped = model.trace(TIRED)
    forced = model.trace(TIRED, target=[token.id for token in stepped.predicted])
    assert all(step.forced for step in forced.steps)
    close(forced.logits, stepped.logits, 1e-4)
    for one, other in zip(stepped.attentions, forced.attentions, strict=True):
        close(one.weights, other.weights)
        assert (one.mask == other.mask).all()


def test_threads_sharing_a_model_get_the_serial_results(model):
    jobs = [(f"I have {n} cats.", [("cross", n % 3, n % 4)] * (n % 2)) for n in range(16)]

    def work(job):
        return model.trace(job[0], ablate=job[1])

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(work, jobs))
    for threaded, alone in zip(together, map(work, jobs), strict=True):
        close(threaded.logits, alone.logits, 1e-4)
        close(threaded.attention("cross", 2).weights, alone.attention("cross", 2).weights)


def test_rows_are_named_by_the_predicted_token(model):
    trace = model.trace("I am a student.")
    assert trace.output.startswith("Je suis")
    assert trace.attention("cross").key_tokens == ["I", "am", "a", "student", ".", "<end>"]
    decoder = trace.attention("decoder")
    assert decoder.key_tokens[:3] == ["<start>", "Je", "suis"]
    assert decoder.query_tokens == [*decoder.key_tokens[1:], "<end>"]


def test_token_ids_give_the_trace_of_their_text(model, trace):
    by_ids = model.trace([token.id for token in trace.encoder.tokens])
    assert (by_ids.request.text, by_ids.output) == (SENTENCE, trace.output)
    close(by_ids.logits, trace.logits)


def test_doubts_are_only_about_the_intact_models_likeliest_output(model, monkeypatch):
    monkeypatch.setattr(model._backend, "doubts", lambda *_: ("A doubt.",))
    for options in ({}, {"strategy": "beam"}):
        assert "A doubt." in model.trace("Hi", **options).notes
    for options in ({"strategy": "sample"}, {"target": "Le"}, {"ablate": [("cross", 0, 0)]}):
        assert "A doubt." not in model.trace("Hi", **options).notes


def test_a_trace_cannot_be_changed(trace):
    with pytest.raises(ValueError, match="read-only"):
        trace.attention("cross").weights[0, 0, 0] = 1
    with pytest.raises(AttributeError):
        trace.output = ""


def test_the_length_limit_says_so(model):
    trace = model.trace(SENTENCE, max_new_tokens=3)
    assert trace.truncated and len(trace.steps) == 3
    assert "length limit" in trace.notes[0]


def test_128_tokens_are_taken_with_a_warning_and_129_are_refused(model):
    trace = model.trace("very " * 128, max_new_tokens=1)
    assert len(trace.encoder.tokens) == 129 and "much longer" in trace.notes[0]
    with pytest.raises(heedmap.HeedmapError, match=r"129 tokens.*at most 128"):
        model.trace("very " * 129)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m, t: m.trace(""), "empty"),
        (lambda m, t: m.trace(" \u200b\t"), "empty"),
        (lambda m, t: m.trace("very " * 5000), "5000 tokens.*128"),
        (lambda m, t: m.trace("x" * 200_000), "200000 characters"),
        (lambda m, t: m.trace(None), "one text"),
        (lambda m, t: m.trace([10**6]), "token id"),
        (lambda m, t: m.trace([{"role": "user", "content": "Hi"}]), "no chat template"),
        (lambda m, t: m.trace("Hi", max_new_tokens=0), "no prompt"),
        (lambda m, t: m.trace("Hi", pair="Ho"), "pairs"),
        (lambda m, t: m.trace("Hi", strategy="best"), "strategy"),
        (lambda m, t: m.trace("Hi", temperature=0.5), "strategy='sample'"),
        (lambda m, t: m.trace("Hi", strategy="sample", top_p=float("nan")), "top_p"),
        (lambda m, t: m.trace("Hi", ablate=[("cross", 48, 0)]), "cross layer 48.*0 to {layer}"),
        (lambda m, t: m.trace("Hi", ablate=("cross", 0, 0)), "ablate"),
        (lambda m, t: m.trace("Hi", target=[10**6]), "token id"),
        (lambda m, t: m.trace("Hi", target="très " * 300), "target is 300 tokens"),
        (lambda m, t: m.find_heads("clever"), "previous-token"),
        (lambda m, t: t.attention("self"), "'encoder', 'decoder', 'cross'"),
        (lambda m, t: t.attention("cross", 48), "0 to {layer}"),
        (lambda m, t: t.attention("cross").figure(head=99), "0 to {head}"),
        (lambda m, t: heedmap.load("./nowhere"), "no folder"),
    ],
)
def test_mistakes_name_their_cause(model, trace, mistake, message):
    size = model._backend.network.size
    message = message.format(layer=size.layers - 1, head=size.heads - 1)
    with pytest.raises(heedmap.HeedmapError, match=message):
        mistake(model, trace)


def test_a_figure_keeps_tokens_apart_and_as_text(model):
    attention = model.trace(f"no no 7 {MARKUP}").attention("encoder", 1)
    figure = attention.figure(head=3)
    close(figure.data[0].z, attention.weights[3])
    assert list(figure.layout.xaxis.tickvals) == list(range(len(attention.keys)))
    assert figure.layout.xaxis.ticktext[:2] == ("no", "no")
    assert figure.layout.xaxis.ticktext[-1] == "&lt;end&gt;"
    close(attention.figure().data[0].z, attention.weights.mean(0))
