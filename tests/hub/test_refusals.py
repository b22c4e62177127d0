import json
import shutil
import sys

import pytest
import transformers as hf

import heedmap
from model.backends import hub
from tests.helpers import close, run
from tests.hub.mock_hub import save_tiny_gpt2
from tests.hub.tiny import PLAIN, TWO_STACKS, VOCABULARY, family, word_tokenizer


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_tiny_gpt2(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my model")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_folder_opens_with_a_tilde_and_spaces(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder.parent))
    assert heedmap.load("~/my model").trace("Hi").kinds == ("decoder",)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"), "pickle"),
        (lambda f: (f / "model.safetensors").write_bytes(b"oops"), "model.safetensors is damaged"),
        (
            lambda f: edit_config(f, model_type="novel", auto_map={"AutoModel": "x.Y"}),
            "remote code",
        ),
        (lambda f: edit_config(f, model_type="vit", image_size=224), "not a text model"),
        (lambda f: edit_config(f, n_layer=3), "lacks weights"),
        (lambda f: (f / "tokenizer.json").unlink(), "tokenizer"),
    ],
)
def test_each_unusable_folder_has_its_own_message(folder, spoil, message):
    spoil(folder)
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.load(folder)


def test_a_t5_saved_without_its_tokenizer_is_refused(tmp_path):
    family("T5")[0].save_pretrained(tmp_path)
    with pytest.raises(heedmap.HeedmapError, match="tokenizer knows no words"):
        heedmap.load(tmp_path)


def test_a_llama_saved_without_its_tokenizer_is_refused(tmp_path):
    family("Llama")[0].save_pretrained(tmp_path)
    with pytest.raises(heedmap.HeedmapError, match="tokenizer knows no words"):
        heedmap.load(tmp_path)


def test_an_open_model_keeps_its_weights_when_their_file_changes(folder, tmp_path):
    model, weights = heedmap.load(folder), folder / "model.safetensors"
    before = model.trace("Hi").logits
    newer = save_tiny_gpt2(tmp_path / "newer", initializer_range=0.5)
    weights.write_bytes((newer / weights.name).read_bytes())  # in place, as cp does
    close(model.trace("Hi").logits, before, 0)
    close(heedmap.load(folder).trace("Hi").logits, heedmap.load(newer).trace("Hi").logits, 0)
    weights.write_bytes(b"")
    close(model.trace("Hi").logits, before, 0)


def test_a_folder_that_is_not_a_model_says_what_it_holds(folder, tmp_path):
    with pytest.raises(heedmap.HeedmapError, match=r"but holds one\. Give .*my model\."):
        heedmap.load(folder.parent)
    (out := tmp_path / "out").mkdir()
    (out / "ckpt.pt").touch()
    with pytest.raises(heedmap.HeedmapError, match=r"ckpt\.pt.*heedmap\.wrap"):
        heedmap.load(out)


def joined(decoder_words=VOCABULARY):
    sizes = PLAIN | {"max_position_embeddings": 40}
    stacks = (hf.BertConfig(vocab_size=words, **sizes) for words in (VOCABULARY, decoder_words))
    ids = {"decoder_start_token_id": 2, "pad_token_id": 0, "eos_token_id": 3}
    config = hf.EncoderDecoderConfig.from_encoder_decoder_configs(*stacks, **ids)
    return hf.EncoderDecoderModel(config).eval()


def test_bert_to_bert_opens_and_writes_what_it_would_generate(tmp_path):
    hf.set_seed(0)
    for part in (network := joined(), tokenizer := word_tokenizer()):
        part.save_pretrained(tmp_path)
    model = heedmap.load(tmp_path)
    ids = tokenizer("the cat sat", return_tensors="pt").input_ids
    expected = network.generate(ids, max_new_tokens=5)[0, 1:].tolist()
    trace = model.trace("the cat sat", max_new_tokens=5)
    assert [token.id for token in trace.predicted] == expected
    with pytest.raises(heedmap.HeedmapError, match="this model takes at most 40"):
        model.trace("the " * 40)


def fsmt():
    words = {"src_vocab_size": VOCABULARY, "tgt_vocab_size": VOCABULARY}
    return hf.FSMTForConditionalGeneration(hf.FSMTConfig(langs=["en", "de"], **words, **TWO_STACKS))


@pytest.mark.parametrize(
    ("make", "message"), [(fsmt, "an FSMT model"), (lambda: joined(400), "different vocabularies")]
)
def test_a_text_model_that_cannot_be_drawn_is_refused_for_its_true_cause(tmp_path, make, message):
    (network := make()).save_pretrained(tmp_path)
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.load(tmp_path)
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.wrap(network, word_tokenizer())


def test_quantization_is_named_when_it_stops_a_model(folder):
    settings = {"quant_method": "bitsandbytes", "load_in_8bit": True}
    network, tokenizer = family("GPT-2")
    network.config.quantization_config = settings
    network.transformer.h[0].mlp.register_forward_pre_hook(lambda module, _: module.c_fc.weight.CB)
    with pytest.raises(heedmap.HeedmapError, match="quantized with bitsandbytes"):
        heedmap.wrap(network, tokenizer)
    edit_config(folder, quantization_config=settings)
    with pytest.raises(heedmap.HeedmapError, match="bitsandbytes"):
        heedmap.load(folder)


@pytest.mark.parametrize(
    ("positions", "message"),
    [(8192, "Heedmap draws at most 512 tokens"), (512, "this model takes at most 512")],
)
def test_a_text_that_is_too_long_says_whose_limit_it_is(positions, message):
    model = heedmap.wrap(*family("Llama", max_position_embeddings=positions))
    with pytest.raises(heedmap.HeedmapError, match=f"801 tokens long.*{message}"):
        model.trace([5] * 801)


def test_an_old_transformers_is_named(monkeypatch):
    monkeypatch.setattr(hub, "version", lambda _: "4.57.6")
    monkeypatch.setattr(hub, "_is_recent", hub._is_recent.__wrapped__)
    assert not hub.has_extra()
    with pytest.raises(heedmap.HeedmapError, match=r"transformers 5\.\d+ or later.* 4\.57\.6"):
        heedmap.wrap(*family("GPT-2"))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("model.backends.hub.find_spec", lambda _: None)
    with pytest.raises(heedmap.HeedmapError, match=r"\[hub\]"):
        heedmap.load("gpt2")


@pytest.mark.full
def test_the_bundled_model_uses_neither_transformers_nor_the_network():
    script = (
        "import sys; sys.addaudithook(lambda event, _:"
        "event in ('socket.connect', 'socket.getaddrinfo') and print(event));"
        "import heedmap; heedmap.load().trace('Hi'); print('transformers' in sys.modules)"
    )
    assert run("-c", script, command=[sys.executable])[1] == "False\n"
