"""Heedmap fits the cores and the descriptors that it is given."""

import os
import resource
import threading

import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from model.backends import lines
from model.support import threads
from model.support.pausing import pause_point
from tests.helpers import HEEDMAP, serving, until


@pytest.mark.parametrize(
    ("setting", "pinned", "files", "expected"),
    [
        ({}, 64, {}, 8),
        ({}, 1, {}, 1),
        ({"OMP_NUM_THREADS": "1"}, 4, {}, 1),
        ({"OMP_NUM_THREADS": "12,2"}, 64, {}, 12),
        ({"OMP_NUM_THREADS": "3", "MKL_NUM_THREADS": "2"}, 4, {}, 2),
        ({"OMP_NUM_THREADS": "many", "MKL_NUM_THREADS": "0"}, 4, {}, 4),
        ({}, 64, {"cpu.max": "250000 100000\n"}, 2),
        ({}, 64, {"cpu.max": "50000 100000\n"}, 1),
        ({}, 4, {"cpu.max": "max 100000\n"}, 4),
        ({}, 64, {"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({}, 4, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
    ],
)
def test_threads_follow_the_setting_the_affinity_and_the_quota(
    setting, pinned, files, expected, tmp_path, monkeypatch
):
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, setting.get(name, ""))
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(pinned)), raising=False)
    chosen = []
    monkeypatch.setattr(torch, "set_num_threads", chosen.append)
    threads.use_cores(None)
    assert chosen == [expected]


@pytest.mark.full
def test_the_server_raises_a_low_limit_on_descriptors():
    with serving(command=("sh", "-c", 'ulimit -Sn 256; exec "$@"', "sh", *HEEDMAP)) as url:
        port = url.rpartition(":")[2].strip("/")
        (server,) = (each for each in psutil.Process().children() if port in each.cmdline())
        soft, hard = server.rlimit(resource.RLIMIT_NOFILE)
    assert soft == min(10_240, hard)


@given(st.integers(0, 20_000), st.integers(1, 8))
def test_groups_hold_every_line_in_order_and_start_small(count, workers):
    groups = list(lines._groups(range(count), workers))
    assert [line for group in groups for line in group] == list(range(count))
    assert all(len(group) <= 16 for group in groups[:2])
    assert len(groups) < 20 + 8 * workers + count / 1000


def test_lines_on_several_threads_come_out_as_on_one(model, monkeypatch):
    monkeypatch.setattr(lines, "usable_cores", lambda: 3)
    texts = [f"I have {number} cats." if number % 9 else "" for number in range(40)]
    expected = list(lines.write_lines(model._backend, texts))
    assert list(lines.stream_lines(model._backend, texts)) == expected


def test_the_first_lines_come_before_the_rest_and_closing_stops_the_work(model, monkeypatch):
    running, each_uses = set(), set()

    def write_lines(_, group):
        running.add(threading.current_thread())
        each_uses.add(torch.get_num_threads())
        if group[0]:
            until(pause_point)  # only closing ends this
        return group

    monkeypatch.setattr(lines, "usable_cores", lambda: 2)
    monkeypatch.setattr(lines, "write_lines", write_lines)
    answers = lines.stream_lines(model._backend, range(5000))
    assert [next(answers), next(answers)] == [0, 1]
    until(lambda: len(running) == 2)
    answers.close()
    assert each_uses == {1} and not any(thread.is_alive() for thread in running)
