import errno
import os
import pty
import socket
import subprocess
import termios

import pytest

from heedmap import train
from heedmap.cli import main
from heedmap.console import quoted
from model.backends.lines import write_lines
from tests.helpers import HEEDMAP, ROOT, SENTENCE, TIRED, run
from viz.export.page import explore_html


def test_translate_prints_one_line_per_line(model):
    lines = [SENTENCE, "", "very " * 5000, "I am a student."]
    status, output, error = run("translate", stdin="\r\n".join(lines).encode("utf-16"))
    assert output.splitlines() == [
        model.trace(lines[0]).output,
        "",
        "",
        model.trace(lines[3]).output,
    ]
    assert status == 1 and error.startswith("heedmap: line 3: The text is 5000 tokens long")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["translate", "no such file"], "no such file cannot be read"),
        (["export", "", "-o", "x.html"], "empty"),
        (["export", "two", "sentences"], "one sentence"),
        (["export", "Hi", "-o", "no/folder/x.html"], "could not be written"),
        (["export", "mine.heedmap"], "mine.heedmap cannot be read (No such file"),
        (["export", "mine.heedmap", "--lesson"], "Leave out --lesson"),
        (["--model", "./nowhere"], "no folder"),
        (["serve", "--port", "70000"], "no port"),
        (["train", "x.tsv"], "--out"),
        (["train", "x.tsv", "--out", "y", "--minutes", "nan"], "--minutes"),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_explained(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "--port", str(taken.getsockname()[1])]) == 1
    assert "Choose another host or port" in capsys.readouterr().err


def test_a_batch_gives_each_line_what_its_own_trace_gives(model):
    texts = [
        TIRED,
        "Hi",
        "no no no yes no",
        "熊猫 🐼",
        SENTENCE * 6,
        "The zygote is a quasar.",
        "a " * 40,
    ]
    traces = map(model.trace, texts)
    for line, trace in zip(write_lines(model._backend, texts), traces, strict=True):
        assert (line.text, line.notes) == (trace.output, trace.notes)


@pytest.mark.full
def test_a_typed_line_is_answered_before_the_next(model):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*HEEDMAP, "translate"], stdin=theirs, stdout=subprocess.PIPE, cwd=ROOT
    ) as process:
        os.write(ours, f"{SENTENCE}\n".encode())
        assert process.stdout.readline().decode().strip() == model.trace(SENTENCE).output
        os.write(ours, b"\x04")
        assert process.wait(60) == 0


@pytest.mark.full
def test_a_terminal_is_shown_progress():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(
        [*HEEDMAP, "translate"],
        input=b"Hi.\n" * 7,
        stdout=subprocess.PIPE,
        stderr=theirs,
        cwd=ROOT,
        check=True,
    )
    assert b"7/7" in os.read(ours, 10_000)


def test_output_that_cannot_be_written_is_one_line(tmp_path):
    pairs = tmp_path / "pairs.tsv"
    pairs.write_text("A cup.\tUne tasse.\n")
    with open(pairs, "rb") as unwritable:
        done = subprocess.run(
            [*HEEDMAP, "train", pairs, "--dry-run"],
            stdout=unwritable,
            stderr=subprocess.PIPE,
            cwd=ROOT,
        )
    assert (
        done.returncode == 1
        and done.stderr.count(b"\n") == 1
        and b"The output failed" in done.stderr
    )


@pytest.mark.parametrize("name", ["mine.heedmap", "mine"])
def test_export_takes_a_saved_trace_and_never_replaces_it(name, trace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trace.save(name)
    saved = (tmp_path / name).read_bytes()
    assert main(["export", name, "-o", "x.html"]) == 0
    assert (tmp_path / "x.html").read_bytes() == explore_html(trace).encode()
    assert main(["export", name, "-o", f"./{name}"]) == 1
    assert (tmp_path / name).read_bytes() == saved


def test_export_with_no_name_replaces_only_a_page_of_its_own(trace, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    trace.save("mine.heedmap")
    assert main(["export", "mine.heedmap"]) == main(["export", "mine.heedmap"]) == 0
    (tmp_path / "heedmap.html").write_text("<p>My page")
    assert main(["export", "mine.heedmap"]) == 1 and "Give -o" in capsys.readouterr().err
    assert (tmp_path / "heedmap.html").read_text() == "<p>My page"


def test_a_reader_that_leaves_on_windows_is_no_failure(monkeypatch):
    def closed(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    discarded = []
    monkeypatch.setattr("tqdm.tqdm.write", closed)
    monkeypatch.setattr("heedmap.train.train_command", closed)
    for module in ("cli", "train"):
        monkeypatch.setattr(f"heedmap.{module}.discard_output", lambda: discarded.append(1))
    train._say("step 1")
    assert main(["train", "x"]) == 0 and len(discarded) == 2


@pytest.mark.parametrize(("platform", "expected"), [("win32", '"a b"'), ("linux", "'a b'")])
def test_a_path_is_quoted_for_the_users_shell(platform, expected, monkeypatch):
    monkeypatch.setattr("sys.platform", platform)
    assert quoted("a b") == expected
