"""Checkpoints and saved traces: released versions open, and damaged ones are refused."""

import dataclasses
import json
import shutil
import sys

import numpy as np
import pytest
import safetensors
from hypothesis import example, given, settings
from hypothesis import strategies as st

import heedmap
from heedmap.cli import main
from model.backends.checkpoint import load_checkpoint
from model.trace import file as trace_file
from model.trace.records import Answer
from tests.helpers import FIXTURES, close, run

FILES = ["config.json", "model.safetensors", "tokenizer.model"]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "checkpoint-v1", tmp_path / "my model")


def test_version_1_files_open_and_agree_with_each_other(folder):
    saved = heedmap.load_trace(FIXTURES / "trace-v1.heedmap")
    fresh = heedmap.load(folder).trace("3 1 4 2")
    assert saved.output == fresh.output == "2 4 1 3"
    close(saved.attention("cross").weights, fresh.attention("cross").weights, 1e-4)
    assert saved.attention("cross").key_tokens == ["3", "1", "4", "2", "<end>"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "altered"])
def test_a_damaged_checkpoint_names_the_file(folder, name, damage):
    data = (folder / name).read_bytes()
    spoiled = {
        "empty": b"",
        "truncated": data[: len(data) // 2],
        "altered": data[:-2] + b"\xff\xff",
    }
    (folder / name).unlink()
    if damage != "missing":
        (folder / name).write_bytes(spoiled[damage])
    with pytest.raises(heedmap.HeedmapError, match=f"my model.{name}"):
        heedmap.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"d_model": 2**20}, "do not fit"),
        ({"layers": 10**9}, "damaged"),
        ({"heads": 0}, "damaged"),
        ({"heads": "8"}, "damaged"),
    ],
)
def test_altered_sizes_are_refused_before_anything_is_built(folder, change, message):
    config = json.loads((folder / "config.json").read_text())
    config["architecture"] |= change
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(heedmap.HeedmapError, match=message):
        heedmap.load(folder)


def test_a_config_with_no_example_is_refused(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"examples": []}))
    with pytest.raises(heedmap.HeedmapError, match=r"config\.json is damaged.*examples"):
        heedmap.load(folder)


def test_a_later_version_asks_for_an_upgrade(folder):
    path = folder / "config.json"
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(heedmap.HeedmapError, match="Upgrade"):
        heedmap.load(folder)


def test_a_saved_trace_opens_whole_and_without_torch(model, tmp_path):
    trace = model.trace("熊猫 is here", strategy="beam", ablate=[("cross", 0, 1)])
    trace.save(tmp_path / "t")
    loaded = heedmap.load_trace(tmp_path / "t")
    for name in ("request", "output", "steps", "beams", "notes", "predicted"):
        assert getattr(loaded, name) == getattr(trace, name)
    for one, other in zip(loaded.attentions, trace.attentions, strict=True):
        assert (one.weights == other.weights).all() and (one.output == other.output).all()
    script = (
        "import heedmap, sys; heedmap.load_trace(sys.argv[1])._repr_html_();"
        "print('torch' in sys.modules)"
    )
    assert run("-c", script, tmp_path / "t", command=[sys.executable])[1] == "False\n"


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_truncated_or_altered_trace_is_refused(tmp_path, where, truncate):
    data = bytearray((FIXTURES / "trace-v1.heedmap").read_bytes())
    at = int(where**3 * len(data))  # favour the header
    data[at] ^= 0x55
    (tmp_path / "t").write_bytes(data[:at] if truncate else data)
    with pytest.raises(heedmap.HeedmapError, match=r"damaged|Upgrade"):
        heedmap.load_trace(tmp_path / "t")


def test_unreachable_paths_are_explained(trace, tmp_path):
    with pytest.raises(heedmap.HeedmapError, match="could not be written"):
        trace.save(tmp_path / "no" / "t")
    with pytest.raises(heedmap.HeedmapError, match="cannot be read"):
        heedmap.load_trace(tmp_path / "no")


def assert_same(one, other):
    if isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, strict=True)
        assert not other.flags.writeable
    elif dataclasses.is_dataclass(one):
        assert_same(tuple(vars(one).values()), tuple(vars(other).values()))
    elif isinstance(one, tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        assert one == other


@pytest.mark.parametrize("name", ["trace-v1", "trace-v2", "trace-v2-weights"])
def test_every_field_of_a_released_trace_is_still_read(name, tmp_path):
    def same_fields(stored, read):
        if isinstance(read, np.ndarray):
            np.testing.assert_array_equal(read, file.get_tensor(stored))
        elif dataclasses.is_dataclass(read):
            for field, value in stored.items():
                same_fields(value, getattr(read, field))
        elif isinstance(stored, list):
            for pair in zip(stored, read, strict=True):
                same_fields(*pair)
        else:
            assert stored == read

    trace = heedmap.load_trace(FIXTURES / f"{name}.heedmap")
    with safetensors.safe_open(FIXTURES / f"{name}.heedmap", "np") as file:
        assert file.metadata()["version"] == name[len("trace-v")]
        same_fields(json.loads(file.metadata()["trace"]), trace)
    trace.save(tmp_path / "again")
    assert_same(trace, heedmap.load_trace(tmp_path / "again"))


def test_a_later_trace_asks_for_an_upgrade(tmp_path):
    data = (FIXTURES / "trace-v2.heedmap").read_bytes()
    (tmp_path / "t").write_bytes(data.replace(b'"version":"2"', b'"version":"3"'))
    with pytest.raises(heedmap.HeedmapError, match=r"version 3.*up to version 2\. Upgrade"):
        heedmap.load_trace(tmp_path / "t")


@pytest.mark.parametrize(
    "change", [{"k": None}, {"scale": None}, {"v": np.ones((1, 1, 1))}, {"sinks": np.ones(99)}]
)
def test_a_trace_whose_parts_disagree_is_refused(trace, tmp_path, change, monkeypatch):
    spoiled = dataclasses.replace(trace.attentions[0], **change)
    spoiled = dataclasses.replace(trace, attentions=(spoiled,))
    with pytest.raises(heedmap.HeedmapError, match=r"not saved.*encoder layer 0 disagree"):
        spoiled.save(tmp_path / "t")
    with monkeypatch.context() as unchecked:
        unchecked.setattr(trace_file, "_rebuilt", lambda *_: None)
        spoiled.save(tmp_path / "t")
    with pytest.raises(heedmap.HeedmapError, match=r"damaged.*encoder layer 0 disagree"):
        heedmap.load_trace(tmp_path / "t")


@settings(max_examples=15)
@given(st.floats(width=32), st.text(st.characters(), max_size=5))
@example(float("nan"), "\ud800")
@example(-float("inf"), "")
def test_any_number_and_any_text_come_back(tmp_path, number, text):
    trace = heedmap.from_weights([[1]])
    answers = (Answer(text, number), Answer(text, np.float32(number)))
    dataclasses.replace(trace, answers=answers).save(tmp_path / "t")
    assert repr(heedmap.load_trace(tmp_path / "t").answers) == repr(answers[:1] * 2)


def test_labels_that_would_not_open_are_not_saved(trace, tmp_path):
    with pytest.raises(heedmap.HeedmapError, match="labels take over 95 MB"):
        dataclasses.replace(trace, output="猫" * 14_000_000).save(tmp_path / "t")


@pytest.mark.full
def test_a_trace_of_over_2_gb_opens(tmp_path):
    small = heedmap.from_weights(np.eye(2048))
    weights = np.zeros((129, 2048, 2048), np.float32)
    large = dataclasses.replace(small.attentions[0], weights=weights)
    dataclasses.replace(small, attentions=(large,)).save(tmp_path / "t")
    assert heedmap.load_trace(tmp_path / "t").attentions[0].weights.nbytes > 2**31
    (tmp_path / "t").unlink()


def test_a_trace_is_taken_only_by_a_model_with_its_vocabulary(model, folder):
    toy, saved = heedmap.load(folder), heedmap.load_trace(FIXTURES / "trace-v1.heedmap")
    assert toy.logit_lens(dataclasses.replace(saved, model=toy.name))
    for reader, made in ((model, saved), (toy, model.trace("3 1 4 2"))):
        for ask in (reader.logit_lens, reader.head_effects):
            with pytest.raises(heedmap.HeedmapError, match="vocabulary differs"):
                ask(dataclasses.replace(made, model=reader.name))


def test_weights_that_would_not_open_are_not_saved(folder, tmp_path):
    checkpoint = load_checkpoint(folder)
    next(checkpoint.network.parameters()).data[0] = 1e6  # too large for float16
    with pytest.raises(heedmap.HeedmapError, match="not finite in float16"):
        checkpoint.save(tmp_path / "again")


def test_progress_needs_a_function(model, trace):
    with pytest.raises(heedmap.HeedmapError, match="on_progress must be a function"):
        model.head_effects(trace, on_progress=5)


@pytest.mark.parametrize(("opens", "said"), [(True, "Opened"), (False, "No browser")])
def test_show_hands_a_page_to_the_browser(opens, said, tmp_path, monkeypatch, capsys):
    addresses = []
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", lambda address: addresses.append(address) or opens)
    assert main(["show", str(FIXTURES / "trace-v2-weights.heedmap")]) == 0
    (page,) = tmp_path.glob("*/trace.html")
    assert addresses == [page.as_uri()] and page.read_text("utf-8").startswith("<!doctype html>")
    printed = capsys.readouterr().out
    assert printed.startswith(said) and str(page) in printed
    assert main(["show", str(page)]) == 1 and "not a saved trace" in capsys.readouterr().err


def test_a_snap_is_given_a_private_page_that_it_may_read(tmp_path, monkeypatch):
    (tmp_path / "snap").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", bool)
    page = heedmap.from_weights([[1]]).show()
    assert page.relative_to(tmp_path).parts[0] == "heedmap-pages"
    assert page.parent.stat().st_mode & 0o077 == 0
