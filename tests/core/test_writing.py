"""Writing a file: whole or not at all, and with nothing else about it changed."""

import errno
import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from model.support.errors import HeedmapError
from model.support.files import write_atomically


def test_threads_that_save_to_one_path_do_not_meet(tmp_path, monkeypatch):
    together = threading.Barrier(4)
    monkeypatch.setattr("os.fsync", lambda _: together.wait(30))
    contents = [bytes([number]) * (1000 + number) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_atomically, [tmp_path / "f"] * 4, contents))
    assert (tmp_path / "f").read_bytes() in contents and os.listdir(tmp_path) == ["f"]


def test_a_link_a_mode_and_a_neighbour_are_kept(tmp_path):
    real, link, neighbour = tmp_path / "real", tmp_path / "link", tmp_path / "link.partial"
    real.touch(0o600)
    link.symlink_to("real")
    neighbour.write_bytes(b"mine")
    write_atomically(link, b"new")
    assert link.is_symlink() and real.read_bytes() == b"new" and neighbour.read_bytes() == b"mine"
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


def test_a_new_file_has_the_usual_mode_and_may_have_the_longest_name(tmp_path):
    (tmp_path / "usual").touch()
    write_atomically(tmp_path / ("n" * 255), b"")
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "f").touch(0o444)
    # The superuser may write to any file, so answer as for its plain owner.
    monkeypatch.setattr("os.access", lambda path, _: os.stat(path).st_mode & stat.S_IWUSR)
    with pytest.raises(HeedmapError, match="read-only"):
        write_atomically(tmp_path / "f", b"new")
    assert (tmp_path / "f").read_bytes() == b"" and os.listdir(tmp_path) == ["f"]


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(tmp_path / "pipe", b"through")
        assert reader.read() == b"through" and (tmp_path / "pipe").is_fifo()


def test_a_scanner_is_waited_for_and_a_lasting_hold_is_named(tmp_path, monkeypatch):
    replace, holds = os.replace, iter([True] * 3 + [False])

    def held(*paths):
        if next(holds, True):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(*paths)

    monkeypatch.setattr("os.replace", held)
    monkeypatch.setattr("time.sleep", lambda _: None)
    write_atomically(tmp_path / "f", b"first")
    with pytest.raises(HeedmapError, match="close any program that has it open"):
        write_atomically(tmp_path / "f", b"second")
    assert (tmp_path / "f").read_bytes() == b"first" and os.listdir(tmp_path) == ["f"]
