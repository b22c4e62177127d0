import json
import shutil
import sys

import pytest

import heedmap
from tests.helpers import run
from tests.hub.mock_hub import save_tiny_gpt2
from tests.hub.tiny import family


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
