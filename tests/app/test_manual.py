"""The manual's own examples run, and what its tables name exists."""

import inspect
import re
import shlex
from unittest.mock import create_autospec

import pytest
import torch
from torch import nn

import heedmap
from heedmap.cli import _parser
from tests.helpers import ROOT
from tests.hub import tiny
from tests.live import networks

PAGES = {
    path.name: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    return [code for marked, code in found if re.fullmatch(language, marked)]


def table(heading):
    """The names in the first column of the table under one of api.md's headings."""
    section = PAGES["api.md"].split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    names = re.findall(r"`([\w-]+)[^`]*`", " ".join(cells))
    assert names
    return names


def stand_in(name="en-fr", load=heedmap.load):
    """A tiny model for each that would be a download."""
    if name == "en-fr":
        return load(name)
    family = {"gpt2": "GPT-2", "bert-base-uncased": "BERT"}[name]
    network, tokenizer = tiny.family(family, num_hidden_layers=7, max_position_embeddings=512)
    if name == "gpt2":
        tokenizer = tiny.byte_tokenizer()
        tokenizer.add_tokens([" Mary", " John", " it", " animal"])  # one token each, as in GPT-2
    return heedmap.wrap(network, tokenizer)


def readers_own(page):
    """What a page's examples take the reader to have already."""
    ids = torch.tensor([[5, 6, 7]])
    if page == "models.md":  # each of its lines is for another model, so only the calls are checked
        return {"model": create_autospec(heedmap.Model, instance=True)}
    if page == "live.md":
        return {"module": networks.GPT(), "encode": networks.encode, "decode": networks.decode}
    return {
        "my_module": nn.Sequential(
            nn.Embedding(9, 8), nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
        ),
        "module": nn.Transformer(8, 2, 1, 1, 8, batch_first=True),
        "src": torch.randn(1, 3, 8),
        "tgt": torch.randn(1, 4, 8),
        "bert": tiny.family("BERT")[0],
        "t5": tiny.family("T5")[0],
        "ids": ids,
        "inputs": {"input_ids": ids},
        "tokens": ["a", "b", "c"],
        "target_ids": ids[:, :2],
        "target_tokens": ["d", "e"],
    }


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", bool)
    monkeypatch.setattr(heedmap, "load", stand_in)
    monkeypatch.setattr(heedmap.Model, "serve", create_autospec(heedmap.Model.serve))
    (tmp_path / "sentences.txt").write_text("The cat sat.\nThe dog ran.\n")
    torch.manual_seed(0)
    names = {"heedmap": heedmap} | readers_own(page)
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec"), names)


def test_the_commands_are_understood():
    shell = "".join(code for page in PAGES for code in blocks(page, "sh|"))
    commands = re.findall(r"^heedmap (.*)", shell, re.MULTILINE)
    assert commands
    for command in commands:
        assert _parser().parse_args(shlex.split(command, comments=True)).run


def test_the_flags_of_train_exist(capsys):
    with pytest.raises(SystemExit):
        _parser().parse_args(["train", "--help"])
    section = PAGES["training.md"].split("\n## The bundled models")[0]
    named, known = (
        set(re.findall(r"--\w[\w-]*", text)) for text in (section, capsys.readouterr().out)
    )
    assert named - known == {"--model"}  # serve's


def test_what_the_api_tables_name_exists(model, trace):
    assert set(table("Options of `trace`")) <= set(inspect.signature(model.trace).parameters)
    for heading, result in (("Trace", trace), ("Attention", trace.attention("cross"))):
        assert [name for name in table(heading) if not hasattr(result, name)] == []
    for pattern in table("Patterns"):
        assert model.find_heads(pattern, "The cat saw the dog and the dog saw the cat.")


def test_links_lead_to_files_and_headings_that_exist():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "model/README.md"):
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            path = page.parent / name if name else page
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8")) if anchor else []
            anchors = ["", *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings)]
            if not path.exists() or anchor not in anchors:
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
