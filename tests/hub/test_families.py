"""Every family, as a tiny model built from its config: each view is right, or hidden."""

import copy
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import heedmap
from model.backends.hub.network import Network
from model.trace.planning import read_request
from tests.helpers import ROOT, close
from tests.hub.reference import assert_matches_eager, assert_same_as_eager, inputs_of
from tests.hub.tiny import FAMILIES, PLAIN, TEXT, WINDOW, build, byte_tokenizer, family
from viz.bundle import first_view, whole

QUICK = ("T5", "BERT", "GPT-2", "Gemma 2", "gpt-oss", "LFM2", "Bloom")
EVERY = [pytest.param(n, marks=() if n in QUICK else pytest.mark.full) for n in FAMILIES]


@pytest.mark.parametrize("name", EVERY)
@torch.no_grad()
def test_each_family_is_right_or_hidden(name, tmp_path, monkeypatch):
    network, tokenizer = family(name)
    model = heedmap.wrap(network, tokenizer)
    about = model._backend.description
    text = TEXT.replace("cat", about.mask_token or "cat")
    options = {"max_new_tokens": 2 * WINDOW} if about.decodes else {}
    trace = assert_matches_eager(model, network, text, **options)
    assert sorted(trace.hidden) == sorted(FAMILIES[name][2].split())
    assert bool(trace.steps) == (name != "ELECTRA")
    assert len((trace.encoder or trace.decoder).tokens) > 2 * WINDOW
    if "qkv" in trace.hidden:
        assert all(a.q is None and a.value_norms is None for a in trace.attentions)
    else:
        assert_weights_follow_from_q_and_k(trace)
        assert_value_norms_are_after_w_o(model, trace)
    if "positions" not in trace.hidden:
        assert_input_is_what_the_model_gets(network, trace)
    if "positions" not in trace.hidden and about.scheme == "rotary":
        assert_angles_undo_the_rotation(network, trace, monkeypatch)
    if about.decodes:
        assert model._backend.steps_exactly == ("LongRoPE" not in name)
        assert_lens_is_the_model_cut_short(model, network, trace)

    trace.save(tmp_path / "saved")
    assert heedmap.load_trace(tmp_path / "saved").hidden == trace.hidden
    assert first_view(trace) and whole(trace)

    network.save_pretrained(tmp_path / "a folder")
    tokenizer.save_pretrained(tmp_path / "a folder")
    reopened = heedmap.load(tmp_path / "a folder").trace([*inputs_of(trace)["input_ids"][0]])
    close(reopened.attentions[0].weights[:, :5, :5], trace.attentions[0].weights[:, :5, :5], 1e-4)


def assert_weights_follow_from_q_and_k(trace):
    """The browser draws the weights from these."""
    for a in trace.attentions:
        scores = torch.tensor(np.where(a.mask, a.scores, -np.inf))
        if a.sinks is not None:
            sinks = torch.tensor(a.sinks)[:, None, None].expand(-1, scores.shape[1], 1)
            scores = torch.cat([scores, sinks], -1)
        close(a.weights, scores.softmax(-1)[..., : len(a.keys)])
        close(a.z, a.weights @ a.v, 1e-4)


def assert_value_norms_are_after_w_o(model, trace):
    for a in trace.attentions:
        w_o = model._backend.output_matrices[a.kind, a.layer].numpy()
        for head, part in enumerate(np.split(w_o, len(a.v), axis=1)):
            close(a.value_norms[head], np.linalg.norm(a.v[head] @ part.T, axis=-1), 1e-3)


def assert_input_is_what_the_model_gets(network, trace):
    """The sum goes to the first layer, or to a norm before it."""
    given = []
    hooks = [
        module.register_forward_pre_hook(lambda _, args: given.extend(args[:1]))
        for module in network.modules()
        if "Norm" in type(module).__name__ or isinstance(module, torch.nn.Linear)
    ]
    network(**inputs_of(trace))
    for hook in hooks:
        hook.remove()
    for read in filter(None, (trace.encoder, trace.decoder)):
        total = torch.tensor(read.sum)[None]
        assert any(x.shape == total.shape and x.allclose(total, atol=1e-5) for x in given)


def assert_angles_undo_the_rotation(network, trace, monkeypatch):
    source, before = sys.modules[type(network).__module__], []
    rotate = source.apply_rotary_pos_emb
    with monkeypatch.context() as patch:
        patch.setattr(
            source, "apply_rotary_pos_emb", lambda q, *rest: before.append(q[0]) or rotate(q, *rest)
        )
        network(**inputs_of(trace))
    turn = np.exp(-1j * trace.decoder.positions)
    half = turn.shape[1]
    for a, q in zip(trace.attentions, before, strict=True):
        undone = (a.q[..., :half] + 1j * a.q[..., half : 2 * half]) * turn
        close(np.concatenate([undone.real, undone.imag], -1), q[..., : 2 * half], 1e-4)


def assert_lens_is_the_model_cut_short(model, network, trace):
    backend, keep = model._backend, len(trace.steps)
    lens = backend.layer_logits(read_request(backend, trace.request), trace)
    short = copy.deepcopy(network)
    stack = short.get_decoder()
    blocks = next(m for m in stack.modules() if isinstance(m, torch.nn.ModuleList))
    assert len(lens) == len(blocks)
    for logits in lens.flip(0):
        close(logits, short(**inputs_of(trace), use_cache=False).logits[0, -keep:], 1e-4)
        del blocks[-1]


def test_every_family_is_in_the_manual():
    manual = (ROOT / "docs" / "models.md").read_text()
    assert [name for name in FAMILIES if name not in manual] == []


def test_layers_keep_the_models_own_numbers():
    model = heedmap.wrap(*family("LFM2"))
    trace = model.trace(TEXT, max_new_tokens=1, ablate=[("decoder", 3, 0)])
    assert [a.layer for a in trace.attentions] == [1, 3]
    assert not trace.attention("decoder", 3).z[0].any()
    with pytest.raises(heedmap.HeedmapError, match="Choose from 1, 3"):
        model.trace(TEXT, ablate=[("decoder", 0, 0)])


def test_the_check_runs_past_a_window_longer_than_its_probe(monkeypatch):
    """With transformers' own cache, which drops old keys, the check must give up on caching."""
    from transformers import DynamicCache

    monkeypatch.setattr(Network, "new_cache", lambda self: DynamicCache(config=self.config))
    network, tokenizer = family("Mistral", sliding_window=18)
    model = heedmap.wrap(network, tokenizer)
    assert not model._backend.steps_exactly
    trace = model.trace(TEXT, max_new_tokens=12, strategy="beam", beams=2)
    assert len(trace.decoder.tokens) > 18
    assert_same_as_eager(trace, network)


def test_a_lens_that_cannot_be_repeated_is_hidden(monkeypatch):
    monkeypatch.setattr("model.backends.hub.lens._FINAL_NORMS", ())
    model = heedmap.wrap(*family("Llama"))
    trace = model.trace(TEXT, max_new_tokens=1)
    assert list(trace.hidden) == ["lens"]
    with pytest.raises(heedmap.HeedmapError, match="lens is not shown"):
        model._backend.layer_logits(None, trace)


def test_attention_that_departs_in_an_unknown_way_opens_with_weights_alone(monkeypatch):
    from transformers.models.llama import modeling_llama

    eager = modeling_llama.eager_attention_forward
    monkeypatch.setattr(
        modeling_llama, "eager_attention_forward", lambda m, q, *r, **o: eager(m, q.tanh(), *r, **o)
    )
    network, tokenizer = family("Llama")
    model = heedmap.wrap(network, tokenizer)
    assert "qkv" in assert_matches_eager(model, network, TEXT, max_new_tokens=3).hidden
    with pytest.raises(heedmap.HeedmapError, match="cannot run with ablate"):
        model.trace(TEXT, ablate=[("decoder", 0, 0)])


@pytest.mark.full
def test_a_model_with_no_attention_is_refused():
    with pytest.raises(heedmap.HeedmapError, match=r"cannot draw .* no attention"):
        heedmap.wrap(build("MambaForCausalLM", PLAIN), byte_tokenizer())


@torch.no_grad()
def test_wrapping_leaves_the_model_as_it_was():
    network, tokenizer = family("GPT-2")
    network.set_attn_implementation("sdpa")
    ids = tokenizer(TEXT, return_tensors="pt").input_ids
    before = network(ids).logits
    network.train()
    heedmap.wrap(network, tokenizer).trace(TEXT, ablate=[("decoder", 0, 0)])
    assert network.training and network.config._attn_implementation == "sdpa"
    assert all(p.requires_grad for p in network.parameters())
    assert torch.equal(network.eval()(ids).logits, before)


@torch.no_grad()
@pytest.mark.parametrize("name", ["Llama", "gpt-oss"])
def test_ablation_equals_zeroing_w_o_with_grouped_heads(name):
    network, tokenizer = family(name)
    edited = copy.deepcopy(network)
    edited.model.layers[0].self_attn.o_proj.weight[:, 8:16] = 0
    model = heedmap.wrap(network, tokenizer)
    assert_same_as_eager(model.trace(TEXT, max_new_tokens=2), network)
    ablated = model.trace(TEXT, ablate=[("decoder", 0, 1)], max_new_tokens=2)
    close(ablated.logits, edited(**inputs_of(ablated)).logits[0, -2:], 1e-4)


@pytest.mark.parametrize(
    "name", ["GPT-2", pytest.param("Phi-3 with LongRoPE", marks=pytest.mark.full)]
)
def test_threads_do_not_mix_their_traces(name):
    model = heedmap.wrap(*family(name))
    texts = [f"cat{' and' * n}" for n in range(16)]

    def work(text):
        return model.trace(text, max_new_tokens=3).attention("decoder", 1).weights

    with ThreadPoolExecutor(8) as pool:
        for threaded, text in zip(list(pool.map(work, texts)), texts, strict=True):
            close(threaded, work(text))


@pytest.mark.parametrize("name", ["T5", "Mistral", "LFM2"])
def test_beam_search_keeps_each_beams_own_cache(name):
    trace = heedmap.wrap(*family(name)).trace(TEXT, strategy="beam", max_new_tokens=6)
    winner = [branch for level in trace.beams for branch in level if branch.winner][-1]
    total = sum(np.log(step.chosen.probability) for step in trace.steps)
    close(winner.log_probability, total, 1e-3)


@pytest.mark.parametrize(("name", "limit"), [("BERT", 16), ("CamemBERT", 15), ("MPNet", 14)])
def test_the_longest_input_runs_and_one_more_token_is_refused(name, limit):
    model = heedmap.wrap(*family(name, max_position_embeddings=16))
    assert len(model.trace("cat " * (limit - 2)).encoder.tokens) == limit
    with pytest.raises(heedmap.HeedmapError, match=f"{limit + 1} tokens.*at most {limit}"):
        model.trace("cat " * (limit - 1))


def test_switches_that_cannot_be_honoured_say_why():
    model = heedmap.wrap(*family("BERT"))
    for options, message in [
        ({"positions": False}, "own models"),
        ({"target": "a"}, "nothing to steer"),
        ({"ablate": [("cross", 0, 0)]}, "no cross"),
        ({"languages": ("en", "fr")}, "no choice of languages"),
    ]:
        with pytest.raises(heedmap.HeedmapError, match=message):
            model.trace("Hi", **options)
