"""Downloads from a stand-in hub. The client reads its address at import, hence the subprocesses."""

import errno
import json
import shutil
import sys

import psutil
import pytest

import heedmap
from model.backends.hub import download
from model.backends.hub.suggested import full_name
from model.backends.locate import find_folder
from tests.helpers import free_port, run
from tests.hub.mock_hub import mock_hub, save_tiny_gpt2
from tests.hub.test_refusals import edit_config
from tests.hub.tiny import CHATML, byte_tokenizer, family

LOAD_EACH = """
import sys, threading, heedmap
from model.backends.locate import load_backend
for name in sys.argv[1:]:
    seen = []
    try: backend = load_backend(name, lambda done: seen.append((done, threading.get_ident())))
    except heedmap.HeedmapError as error: print(error); continue
    shares = [done for done, thread in seen if thread == threading.get_ident()]
    steady = len(seen) == len(shares) > 2 and shares == sorted(shares)
    steady = steady and 0 < shares[len(shares) // 2] < shares[-1] == 1
    about = backend.description
    print("opened", "with progress" * steady, "chats" * about.chats)
"""


def make_repositories(root):
    import peft

    def copy(name, **changes):
        edit_config(folder := shutil.copytree(tiny, root / name), **changes)
        return folder

    tiny = save_tiny_gpt2(root / "tiny")
    byte_tokenizer(chat_template=CHATML).save_pretrained(copy("chat"))
    (copy("pickled") / "model.safetensors").rename(root / "pickled" / "pytorch_model.bin")
    copy("huge"), copy("halved", dtype="bfloat16"), copy("base"), copy("nested/0_Transformer")
    (root / "nested" / "modules.json").write_text("[]")
    (
        copy("vit", model_type="vit", image_size=224),
        copy("whisper", model_type="whisper", num_mel_bins=80),
    )
    shard = "model.safetensors-00001-of-00001.safetensors"
    index = {"metadata": {}, "weight_map": {"transformer.wte.weight": shard}}
    for name in ("stale", "sharded"):
        (copy(name) / "model.safetensors.index.json").write_text(json.dumps(index))
    (root / "sharded" / "model.safetensors").rename(root / "sharded" / shard)
    network = family("GPT-2")[0]
    network.name_or_path = "owner/base"
    lora = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)
    peft.get_peft_model(network, lora).save_pretrained(root / "lora", save_embedding_layers=False)
    return {f"owner/{folder.name}": folder for folder in root.iterdir()}


@pytest.mark.full
def test_downloads_and_refusals(tmp_path):
    folders = make_repositories(tmp_path / "hub")
    sizes = {"owner/huge": 10**13, "owner/halved": int(0.75 * psutil.virtual_memory().available)}

    def load(address, *names):
        home = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "cache")}
        env = home | {"HF_ENDPOINT": address}
        _, out, errors = run("-c", LOAD_EACH, *names, command=[sys.executable], env=env)
        assert "Traceback" not in errors, errors
        return dict(zip(names, out.splitlines(), strict=True))

    opening = [f"owner/{name}" for name in ("tiny", "stale", "sharded", "nested", "lora")]
    expected = dict.fromkeys(opening, "opened with progress") | {
        "owner/chat": "chats",
        "owner/pickled": "pickle",
        "owner/huge": "too large",
        "owner/halved": "too large",
        "owner/vit": "not a text model",
        "owner/whisper": "not a text model",
        "owner/gated": "gated",
        "owner/typo": "no model named",
        "not a name": "no model named",
        "status/401": "refuses your token",
        "status/403": "forbidden",
        "status/429": "too many requests",
        "status/503": "having trouble",
    }
    with mock_hub(folders, sizes, pause=0.5) as (address, requests):
        said = load(address, *expected)
    assert {name: line for name, line in said.items() if expected[name] not in line} == {}
    fetched = {"/".join(path.split("/")[1:3]) for path in requests if path.endswith("safetensors")}
    assert fetched == {*opening, "owner/chat", "owner/base"}

    offline = load(f"http://127.0.0.1:{free_port()}", *opening, "owner/other")
    assert "cannot be reached" in offline.pop("owner/other")
    assert all(line.startswith("opened") for line in offline.values()), offline


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        RuntimeError("Data processing error: No space left on device (os error 28)"),
    ],
)
@pytest.mark.parametrize("on_progress", [None, lambda _: None])
def test_a_full_disk_is_named(monkeypatch, tmp_path, error, on_progress):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(download, "_repositories", lambda name: {name: {"model.safetensors": 1}})
    monkeypatch.setattr(download.hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(download.hub, "snapshot_download", fail)
    with pytest.raises(heedmap.HeedmapError, match="no room"):
        download.download("owner/tiny", on_progress)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://huggingface.co/FacebookAI/roberta-base", "FacebookAI/roberta-base"),
        ("huggingface.co/Qwen/Qwen2.5-0.5B/tree/main?x=1", "Qwen/Qwen2.5-0.5B"),
        ("https://hf.co/roberta-base/", "roberta-base"),
    ],
)
def test_the_address_of_a_models_page_names_it(address, name):
    assert find_folder(address) is None and full_name(address) == name
