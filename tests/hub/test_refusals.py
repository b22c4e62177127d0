import json
import shutil
import sys

import pytest

import heedmap
from tests.helpers import free_port, run
from tests.hub.mock_hub import mock_hub, save_tiny_gpt2

LOAD_EACH = """
import sys, heedmap
for name in sys.argv[1:]:
    try: print(heedmap.load(name))
    except heedmap.HeedmapError as error: print(error)
"""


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
        (lambda f: edit_config(f, n_layer=2), "lacks weights"),
        (lambda f: (f / "tokenizer.json").unlink(), "tokenizer"),
    ],
)
def test_each_unusable_folder_has_its_own_message(folder, spoil, message):
    spoil(folder)
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.load(folder)


def test_hub_downloads_and_refusals(original, folder, tmp_path):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    folders = {"owner/tiny": original, "owner/pickled": folder, "owner/huge": original}

    def load(address, *names):
        env = {
            "HF_ENDPOINT": address,
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "cache"),
        }
        return run("-c", LOAD_EACH, *names, command=[sys.executable], env=env)[1].splitlines()

    with mock_hub(folders, {"owner/huge": 10**13}) as (address, requests):
        lines = load(address, *folders, "owner/gated", "owner/typo", "not a name")
    expected = [
        "<Model owner/tiny>",
        "pickle",
        "too large",
        "gated",
        "no model named",
        "no model named",
    ]
    assert all(part in line for part, line in zip(expected, lines, strict=True)), lines
    assert not [path for path in requests if "resolve" in path and "tiny" not in path]

    offline = load(f"http://127.0.0.1:{free_port()}", "owner/tiny", "owner/other")
    assert offline[0] == "<Model owner/tiny>" and "cannot be reached" in offline[1]


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("model.backends.hub.find_spec", lambda _: None)
    with pytest.raises(heedmap.HeedmapError, match=r"\[hub\]"):
        heedmap.load("gpt2")


def test_the_bundled_model_uses_neither_transformers_nor_the_network():
    script = (
        "import sys; sys.addaudithook(lambda event, _:"
        "event in ('socket.connect', 'socket.getaddrinfo') and print(event));"
        "import heedmap; heedmap.load().trace('Hi'); print('transformers' in sys.modules)"
    )
    assert run("-c", script, command=[sys.executable])[1] == "False\n"
