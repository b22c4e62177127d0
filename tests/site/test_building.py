"""What `heedmap site` refuses, fetches and replaces. The browser's tests build a whole site."""

import hashlib
import io
import shutil
import sys

import pytest

from heedmap.cli import main
from model.backends.checkpoint import load_checkpoint
from model.support.errors import HeedmapError
from tests.helpers import FIXTURES
from viz.site import archives, build, packages


@pytest.fixture(autouse=True)
def new_home(tmp_path, monkeypatch):
    """With nothing fetched, and no npm."""
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["new"], "needs npm"),
        (["mine"], "index.html is not part of a Heedmap site"),
        (["mine/index.html/deeper"], "index.html is a file"),
        (["new", "--model", "gpt2"], "only those run in a browser"),
        (["new", "--model", "./absent"], "There is no folder"),
        (["new", "--model", "./mine"], "config.json is missing"),
        (["new", "--model", "./en-fr"], "Two models would be called en-fr"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(words, reason, tmp_path, capsys):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/index.html").write_text("My course")
    shutil.copytree(FIXTURES / "checkpoint-v1", "en-fr")
    before = set(tmp_path.rglob("*"))
    assert main(["site", *words]) == 1 and reason in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before


def test_a_package_is_checked_and_fetched_once(monkeypatch):
    pinned = packages.Package("mock", "1.0", hashlib.sha256(b"right").hexdigest())
    monkeypatch.setattr(packages, "FROM_NPM", ())
    monkeypatch.setattr(packages, "WHEELS", (pinned,))

    def fetch(script):
        monkeypatch.setattr(packages, "_command", lambda _: [sys.executable, "-c", script])
        return packages.fetched_packages(print)[pinned]

    with pytest.raises(HeedmapError, match=r"mock 1\.0 could not be fetched \(ERROR: offline\)"):
        fetch("raise SystemExit('ERROR: offline')")
    with pytest.raises(HeedmapError, match="not the one that Heedmap was tested with"):
        fetch("open('mock.whl', 'w').write('other')")
    fetch("open('mock.whl', 'w').write('right')").write_text("damaged since")
    fetch("open('mock.whl', 'w').write('right')")
    assert fetch("raise SystemExit(1)").read_text() == "right"


def test_building_again_replaces_only_the_sites_own_files(tmp_path):
    old, new = (f"{digit * 20}.bin" for digit in "12")
    build._write(tmp_path, {old: b"old"}, {"index.html": b"old"})
    for name in ("CNAME", "parts/notes.bin"):
        (tmp_path / name).touch()
    build._write(tmp_path, {new: b"new"}, {"index.html": b"new"})
    names = {path.name for path in tmp_path.rglob("*")}
    assert names == {"index.html", "parts", new, "CNAME", "notes.bin"}


def test_nothing_else_in_a_models_folder_is_published(tmp_path):
    folder = shutil.copytree(FIXTURES / "checkpoint-v1", tmp_path / "mine")
    (folder / "private corpus.tsv").touch()
    archive = archives.model_archive(folder, load_checkpoint(folder))
    names = set(dict(archives.unzipped(io.BytesIO(archive))))
    assert names == {"config.json", "model.safetensors", "tokenizer.model", "tokenizer.json"}
