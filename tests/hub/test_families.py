"""Every family, as a tiny model built from its config."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers as hf

import heedmap
from model.analysis.experiments import logit_lens
from model.backends.locate import BUNDLED_FOLDER
from tests.helpers import SENTENCE, close
from tests.hub.reference import assert_matches_eager

BERT, GPT2, T5 = "google-bert/bert-base-uncased", "openai-community/gpt2", "google-t5/t5-small"
ROBERTA, XLMR = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
PLAIN = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 48,
    "initializer_range": 0.2,
}
TWO_STACKS = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 3,
    "encoder_attention_heads": 4,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "init_std": 0.2,
}
GROUPED = PLAIN | {"num_key_value_heads": 2}
FAMILIES = {
    "t5": (
        hf.T5ForConditionalGeneration,
        T5,
        {
            "d_model": 32,
            "d_kv": 8,
            "d_ff": 48,
            "num_layers": 2,
            "num_heads": 4,
            "decoder_start_token_id": 0,
        },
    ),
    "bart": (hf.BartForConditionalGeneration, ROBERTA, TWO_STACKS),
    "bart-classifier": (hf.BartForSequenceClassification, ROBERTA, TWO_STACKS),
    "marian": (
        hf.MarianMTModel,
        None,
        TWO_STACKS
        | {
            "pad_token_id": 0,
            "decoder_start_token_id": 0,
            "eos_token_id": 3,
            "scale_embedding": True,
        },
    ),
    "bert": (hf.BertForMaskedLM, BERT, PLAIN),
    "bert-classifier": (hf.BertForSequenceClassification, BERT, PLAIN),
    "distilbert": (
        hf.DistilBertForMaskedLM,
        BERT,
        {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48, "initializer_range": 0.2},
    ),
    "roberta": (hf.RobertaForMaskedLM, ROBERTA, PLAIN),
    "xlm-r": (hf.XLMRobertaForMaskedLM, XLMR, PLAIN),
    "gpt2": (
        hf.GPT2LMHeadModel,
        GPT2,
        {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    ),
    "llama": (hf.LlamaForCausalLM, GPT2, GROUPED),
    "qwen2": (hf.Qwen2ForCausalLM, GPT2, GROUPED),
}


@pytest.fixture
def build(tokenizer_of, tmp_path):
    def marian_tokenizer():
        pieces = heedmap.load()._backend.tokenizer.pieces
        (tmp_path / "vocab.json").write_text(
            json.dumps({pieces.id_to_piece(i): i for i in range(len(pieces))})
        )
        spm = str(BUNDLED_FOLDER / "en-fr" / "tokenizer.model")
        return hf.MarianTokenizer(spm, spm, str(tmp_path / "vocab.json"))

    def make(kind, name, sizes):
        tokenizer = tokenizer_of(name) if name else marian_tokenizer()
        torch.manual_seed(0)
        config = kind.config_class(vocab_size=len(tokenizer), attn_implementation="eager", **sizes)
        return kind(config).eval(), tokenizer

    return make


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_matches_eager_attention(build, family, tmp_path):
    network, tokenizer = build(*FAMILIES[family])
    model = heedmap.wrap(network, tokenizer)
    about = model._backend.description
    text = f"The {about.mask_token or 'cat'} sat on it."
    options = {"max_new_tokens": 4} if about.decodes else {}
    trace = assert_matches_eager(model, network, text, **options)
    assert bool(trace.steps) == ("classifier" not in family)
    for a in trace.attentions:  # the browser draws the weights from these
        close(a.weights, torch.tensor(np.where(a.mask, a.scores, -np.inf)).softmax(-1))
        assert a.value_norms.shape == a.k.shape[:2]
    if about.decodes:
        close(model.trace(text, **options).logits, trace.logits, 1e-4)
        last = logit_lens(model._backend, trace)[-1]
        close([c.probability for c in last], [s.candidates[0].probability for s in trace.steps])

    network.save_pretrained(tmp_path / "a folder")
    tokenizer.save_pretrained(tmp_path / "a folder")
    reopened = heedmap.load(tmp_path / "a folder").trace(text, **options)
    close(reopened.attentions[-1].weights, trace.attentions[-1].weights, 1e-4)


@torch.no_grad()
@pytest.mark.parametrize(
    "family", ["bert", "distilbert", "roberta", "gpt2", "marian", "bart", "t5", "llama"]
)
def test_the_recorded_input_is_what_the_first_layer_gets(build, family):
    network, tokenizer = build(*FAMILIES[family])
    trace = heedmap.wrap(network, tokenizer).trace(SENTENCE)
    read = trace.encoder or trace.decoder
    stack = network.get_encoder() if trace.encoder and trace.decoder else network.base_model
    expected = stack(
        torch.tensor([[t.id for t in read.tokens]]), output_hidden_states=True
    ).hidden_states[0][0]
    total = torch.tensor(read.sum)
    normed = family in ("bert", "distilbert", "roberta", "bart")
    close(
        torch.nn.functional.layer_norm(total, [32], eps=1e-7) if normed else total, expected, 1e-3
    )
    assert read.scheme == {"marian": "sinusoidal", "t5": "relative", "llama": "rotary"}.get(
        family, "learned"
    )


@torch.no_grad()
def test_wrapping_leaves_the_model_as_it_was(build):
    network, tokenizer = build(*FAMILIES["gpt2"])
    network.set_attn_implementation("sdpa")
    ids = tokenizer(SENTENCE, return_tensors="pt").input_ids
    before = network(ids).logits
    network.train()
    heedmap.wrap(network, tokenizer).trace(SENTENCE, ablate=[("decoder", 0, 0)])
    assert network.training and network.config._attn_implementation == "sdpa"
    assert all(p.requires_grad for p in network.parameters())
    assert torch.equal(network.eval()(ids).logits, before)


@torch.no_grad()
def test_ablation_equals_zeroing_w_o_with_grouped_heads(build):
    network, tokenizer = build(*FAMILIES["llama"])
    edited = copy.deepcopy(network)
    edited.model.layers[0].self_attn.o_proj.weight[:, 8:16] = 0
    ablated = heedmap.wrap(network, tokenizer).trace(SENTENCE, ablate=[("decoder", 0, 1)])
    close(ablated.logits, heedmap.wrap(edited, tokenizer).trace(SENTENCE).logits, 1e-4)


def test_threads_do_not_mix_their_traces(build):
    model = heedmap.wrap(*build(*FAMILIES["gpt2"]))
    texts = [f"word {'and ' * n}" for n in range(24)]

    def work(text):
        return model.trace(text, max_new_tokens=3).attention("decoder", 1).weights

    with ThreadPoolExecutor(8) as pool:
        for threaded, text in zip(list(pool.map(work, texts)), texts, strict=True):
            close(threaded, work(text))


@pytest.mark.parametrize("family", ["t5", "gpt2"])
def test_beam_search_keeps_each_beams_own_cache(build, family):
    trace = heedmap.wrap(*build(*FAMILIES[family])).trace(
        SENTENCE, strategy="beam", max_new_tokens=5
    )
    winner = [branch for level in trace.beams for branch in level if branch.winner][-1]
    close(
        winner.log_probability, sum(np.log(step.chosen.probability) for step in trace.steps), 1e-3
    )


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        (hf.BloomForCausalLM, {"hidden_size": 32, "n_layer": 2, "n_head": 4}),
        (hf.Gemma2ForCausalLM, GROUPED | {"head_dim": 8, "attn_logit_softcapping": 0.1}),
    ],
)
def test_a_model_that_would_be_drawn_wrongly_is_refused(build, kind, sizes):
    with pytest.raises(heedmap.HeedmapError, match=r"cannot draw .* truthfully"):
        heedmap.wrap(*build(kind, GPT2, sizes))


def test_limits_and_switches_that_cannot_be_honoured_say_why(build):
    model = heedmap.wrap(*build(hf.BertForMaskedLM, BERT, PLAIN | {"max_position_embeddings": 16}))
    for options, message in [
        ({"positions": False}, "own models"),
        ({"target": "a"}, "nothing to steer"),
        ({"ablate": [("cross", 0, 0)]}, "no cross"),
    ]:
        with pytest.raises(heedmap.HeedmapError, match=message):
            model.trace("Hi", **options)
    with pytest.raises(heedmap.HeedmapError, match=r"22 tokens.*at most 16"):
        model.trace("very " * 20)
