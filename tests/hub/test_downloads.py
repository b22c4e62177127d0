"""Downloads from a stand-in hub: a model is whole, and the one that was asked for."""

import contextlib
import errno
import json
import shutil
import sys
import threading
import time
from types import SimpleNamespace

import huggingface_hub as hub
import psutil
import pytest
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

import heedmap
from model.backends.hub.repository import download_size
from model.backends.hub.suggested import full_name
from model.backends.locate import find_folder, is_downloaded, load_backend
from tests.helpers import close, free_port, run
from tests.hub.mock_hub import CUT, mock_hub, save_tiny_gpt2
from tests.hub.test_refusals import edit_config
from tests.hub.tiny import CHATML, GROUPED, PLAIN, T5, build, byte_tokenizer, family

CASED = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Paris", "par", "##is"]
FILES = {
    "cased": [
        "added_tokens.json",
        "config.json",
        "model.safetensors",
        "tokenizer_config.json",
        "vocab.txt",
    ],
    "chat": [
        "chat_template.jinja",
        "config.json",
        "generation_config.json",
        "model-00001-of-00002.safetensors",
        "model-00002-of-00002.safetensors",
        "model.safetensors.index.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ],
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("hub")

    def copy(name, **changes):
        edit_config(folder := shutil.copytree(tiny, root / name), **changes)
        return folder

    tiny = save_tiny_gpt2(root / "tiny")
    save_tiny_gpt2(root / "tiny@step1", initializer_range=0.5)
    for name in ("cased", "bertweet"):
        build("BertForMaskedLM", PLAIN).save_pretrained(root / name)
    words = {"vocab.txt": "\n".join(CASED), "added_tokens.json": {"Zagreb": len(CASED)}}
    write(root / "cased", words | {"tokenizer_config.json": {"do_lower_case": False}})
    edit_config(root / "bertweet", tokenizer_class="BertweetTokenizer")
    write(root / "bertweet", {"vocab.txt": "a 1\nb 1\nab 1\n", "bpe.codes": "a b</w> 1\n"})
    build("LlamaForCausalLM", GROUPED).save_pretrained(root / "chat", max_shard_size="100KB")
    byte_tokenizer(chat_template=CHATML).save_pretrained(root / "chat")
    bytes_only = build("T5ForConditionalGeneration", T5 | {"decoder_start_token_id": 0}, 384)
    for part in (bytes_only, hf.ByT5Tokenizer()):
        part.save_pretrained(root / "byt5")
    (copy("pickled") / "model.safetensors").rename(root / "pickled" / "pytorch_model.bin")
    copy("huge"), copy("halved", dtype="bfloat16"), copy("nested/0_Transformer")
    write(root / "nested", {"modules.json": [{"path": "0_Transformer"}], "config.json": {}})
    copy("vit", model_type="vit", image_size=224)
    copy("whisper", model_type="whisper", num_mel_bins=80)
    index = {"metadata": {}, "weight_map": {"transformer.wte.weight": "gone.safetensors"}}
    for name in ("stale", "holed"):
        write(copy(name), {"model.safetensors.index.json": index})
    (root / "holed" / "model.safetensors").unlink()
    (root / "empty").mkdir()
    return {f"owner/{folder.name}": folder for folder in root.iterdir()}


@pytest.fixture
def serve(folders, tmp_path, monkeypatch):
    """Points the client, with an empty cache and no pause between tries, at a stand-in hub."""

    def point_at(address):
        monkeypatch.setattr(hub.constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    @contextlib.contextmanager
    def serving(more=None, **options):
        with mock_hub(folders | (more or {}), **options) as (address, requests):
            point_at(address)
            yield requests

    point_at(f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    hurried = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
    for module in ("utils._http", "file_download"):
        monkeypatch.setattr(sys.modules[f"huggingface_hub.{module}"], "time", hurried)
    return serving


def assert_same(source, folder):
    """The model from the hub reads and answers as the folder that the hub serves does."""
    models = [heedmap.load(each) for each in (source, folder)]
    chats = (folder / "chat_template.jinja").exists()
    text = [{"role": "user", "content": "Hi"}] if chats else "Paris Zagreb ab"
    ours, theirs = (model.trace(text).attentions[-1] for model in models)
    assert ours.key_tokens == theirs.key_tokens
    close(ours.weights, theirs.weights)
    return ours


@pytest.mark.parametrize("name", FILES)
def test_the_failures_below_cover_every_file(folders, name):
    assert sorted(path.name for path in folders[f"owner/{name}"].iterdir()) == FILES[name]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("name", "file"), [(n, file) for n in FILES for file in FILES[n]])
def test_a_file_that_fails_is_fetched_next_time(serve, folders, name, file, mirror):
    name = f"owner/{name}"
    troubles = [("HEAD", 500, "having trouble"), ("GET", CUT, "connection broke|be reached")]
    for method, trouble, message in troubles:
        fault = {(method, file): trouble}
        with (
            serve(fault=lambda *asked, fault=fault: fault.get(asked), mirror=mirror),
            pytest.raises(heedmap.HeedmapError, match=message),
        ):
            heedmap.load(name)
        assert not is_downloaded(name)
    with serve(mirror=mirror):
        heedmap.load(name)
    read = assert_same(name, folders[name]).key_tokens  # with the hub gone
    assert name == "owner/chat" or read[1:3] == ["Paris", "Zagreb"]


@pytest.mark.parametrize("file", ["added_tokens.json", "tokenizer_config.json", "vocab.txt"])
def test_weights_that_were_already_there_do_not_make_a_model_whole(serve, folders, file):
    with serve(fault=lambda *asked: 500 if asked == ("GET", file) else None):
        for each in ("config.json", "model.safetensors"):
            hub.hf_hub_download("owner/cased", each)
        with pytest.raises(heedmap.HeedmapError, match="having trouble"):
            heedmap.load("owner/cased")
    assert not is_downloaded("owner/cased")
    with serve() as requests:
        assert_same("owner/cased", folders["owner/cased"])
    assert not [path for path in requests if path.endswith(".safetensors")]


@pytest.mark.parametrize("file", FILES["cased"])
def test_a_snapshot_that_another_program_left_unfinished_is_finished(serve, folders, file):
    with serve():
        hub.snapshot_download("owner/cased", ignore_patterns=file)
        assert not is_downloaded("owner/cased")
        assert_same("owner/cased", folders["owner/cased"])


@pytest.mark.parametrize(
    ("method", "trouble"), [("HEAD", 503), ("HEAD", 429), ("GET", 429), ("GET", CUT)]
)
def test_passing_trouble_with_every_file_is_tried_again(serve, folders, method, trouble):
    once = {(method, file): trouble for file in FILES["chat"]}
    with serve(fault=lambda *asked: once.pop(asked, None)):
        assert_same("owner/chat", folders["owner/chat"])
    assert not once


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("name", ["stale", "nested", "byt5", "bertweet"])
def test_each_layout_opens_and_then_opens_offline(serve, folders, name, mirror):
    with serve(mirror=mirror):
        heedmap.load(name := f"owner/{name}")
    assert is_downloaded(name)
    assert_same(name, folders[name])


def test_the_size_is_what_will_be_fetched_and_progress_comes_on_the_callers_thread(serve, folders):
    sizes = {path.name: path.stat().st_size for path in folders["owner/cased"].iterdir()}
    seen = []
    with serve():
        assert download_size("owner/cased") == sum(sizes.values()) - sizes["config.json"]
        assert not is_downloaded("owner/cased")
        load_backend("owner/cased", lambda done: seen.append((done, threading.get_ident())))
    shares, threads = zip(*seen, strict=True)
    assert [*shares] == sorted(shares) and shares[0] < 0.1 and shares[-1] == 1
    assert {*threads} == {threading.get_ident()}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("owner/pickled", "pickle"),
        ("owner/huge", "too large"),
        ("owner/halved", "too large"),
        ("owner/vit", "not a text model"),
        ("owner/whisper", "not a text model"),
        ("owner/holed", "lacks its file gone"),
        ("owner/empty", "config.json"),
        ("owner/gated", "gated"),
        ("owner/typo", "no model named"),
        ("not a name", "no model named"),
        ("owner/tiny@step2", "no branch, tag or commit 'step2'"),
        ("hf.co/owner/tiny/tree/main/checkpoint-5", "checkpoint-5, a folder inside"),
        ("status/401", "refuses your token"),
        ("status/403", "forbidden"),
        ("status/429", "too many requests"),
        ("status/503", "having trouble"),
    ],
)
def test_what_would_not_open_is_refused_before_its_weights_come(serve, name, message):
    sizes = {"owner/huge": 10**13, "owner/halved": int(0.45 * psutil.virtual_memory().available)}
    asked = []
    with (
        serve(sizes=sizes, fault=lambda *request: asked.append(request)),
        pytest.raises(heedmap.HeedmapError, match=message),
    ):
        heedmap.load(name)
    assert ("GET", "model.safetensors") not in asked


def test_no_network_and_offline_mode_are_told_apart(serve, monkeypatch):
    with pytest.raises(heedmap.HeedmapError, match="cannot be reached"):
        heedmap.load("owner/tiny")
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    with serve(), pytest.raises(heedmap.HeedmapError, match="Unset HF_HUB_OFFLINE"):
        heedmap.load("owner/tiny")


def test_each_revision_is_its_own_model(serve, folders):
    address = "https://huggingface.co/owner/tiny/tree/step1"
    with serve():
        heedmap.load("owner/tiny")
        assert not is_downloaded(address)
        assert heedmap.load(address).name == "owner/tiny@step1"
    early, late = (assert_same(name, folders[name]) for name in ("owner/tiny@step1", "owner/tiny"))
    assert (
        early.weights.shape != late.weights.shape or abs(early.weights - late.weights).max() > 0.1
    )


@pytest.mark.full
def test_an_adapter_gets_the_revision_of_its_base_that_it_names(serve, folders, tmp_path):
    import peft

    network = family("GPT-2")[0]
    network.name_or_path = "owner/tiny"
    lora = peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)  # it changes nothing yet
    adapted = peft.get_peft_model(network, lora, revision="step1")
    adapted.save_pretrained(adapter := tmp_path / "lora", save_embedding_layers=False)
    with serve({"owner/lora": adapter}):
        heedmap.load("owner/tiny")
        with pytest.raises(
            heedmap.HeedmapError, match="adapter for owner/tiny@step1, which is not"
        ):
            heedmap.load(adapter)
        heedmap.load("owner/lora")
    for source in (adapter, "owner/lora"):
        assert_same(source, folders["owner/tiny@step1"])


@pytest.mark.full
@pytest.mark.parametrize("mirror", [False, True])
def test_what_transformers_has_cached_opens_offline(serve, folders, tmp_path, mirror):
    names = {f"owner/{name}": f"owner/{name}" for name in ("byt5", "cased", "tiny@step1")}
    names |= {"distilgpt2": "owner/tiny"} | ({} if mirror else {"owner/bertweet": "owner/bertweet"})
    script = """
import sys, transformers as hf
for name in sys.argv[1:]:
    name, _, revision = name.partition("@")
    for kind in (hf.AutoModel, hf.AutoTokenizer):
        kind.from_pretrained(name, revision=revision or "main")
"""
    with mock_hub(folders | {"distilgpt2": folders["owner/tiny"]}, mirror=mirror) as (address, _):
        env = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path / "cache")}
        status, _, errors = run("-c", script, *names, command=[sys.executable], env=env)
    assert status == 0, errors
    for name, served in names.items():
        assert_same(name, folders[served])
    assert is_downloaded("distilbert/distilgpt2") and not is_downloaded("stranger/distilgpt2")


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        RuntimeError("Data processing error: No space left on device (os error 28)"),
    ],
)
@pytest.mark.parametrize("on_progress", [None, lambda _: None])
def test_a_full_disk_is_named(serve, monkeypatch, error, on_progress):
    def get(url, *args, **options):
        if url.endswith(".safetensors"):
            raise error
        http_get(url, *args, **options)

    http_get = hub.file_download.http_get
    monkeypatch.setattr(hub.file_download, "http_get", get)
    with serve(), pytest.raises(heedmap.HeedmapError, match="no room"):
        load_backend("owner/tiny", on_progress)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://huggingface.co/FacebookAI/roberta-base", "FacebookAI/roberta-base"),
        ("huggingface.co/Qwen/Qwen2.5-0.5B/tree/main?x=1", "Qwen/Qwen2.5-0.5B"),
        ("https://hf.co/roberta-base/", "roberta-base"),
        ("https://huggingface.co/gpt2/tree/main", "openai-community/gpt2"),
        ("hf.co/EleutherAI/pythia-70m/tree/step1000", "EleutherAI/pythia-70m@step1000"),
        ("hf.co/a/b/blob/v1.0/config.json#L2", "a/b@v1.0"),
        ("hf.co/a/tree/tree/refs%2Fpr%2F3", "a/tree@refs/pr/3"),
        ("hf.co/a/b/tree/refs/pr/3", "a/b@refs/pr/3"),
        ("hf.co/a/b/discussions/3", "a/b"),
        ("a/b@refs/pr/3", "a/b@refs/pr/3"),
        ("gpt2@v1", "openai-community/gpt2@v1"),
        ("a/b@main", "a/b"),
    ],
)
def test_an_address_names_a_model_and_its_revision(address, name):
    assert find_folder(address) is None and full_name(address) == name


@given(
    st.lists(st.sampled_from(["hf.co/", "gpt2", "a", "/", "@", "tree", "main", "..", "\0", "%"]))
)
def test_any_name_can_be_looked_for_in_the_cache(parts):
    assert not is_downloaded("nobody" + "".join(parts))
    assert isinstance(is_downloaded("".join(parts)), bool)
