import socket

import pytest

from heedmap.cli import main
from tests.helpers import SENTENCE, run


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
    assert "Choose another --host or --port" in capsys.readouterr().err
