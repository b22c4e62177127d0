"""What the server keeps of the Train page's runs."""

import io
import json
import zipfile
from concurrent.futures import Future

import pytest

import heedmap
from model.training import toy
from tests.helpers import unpack
from viz.server import toys
from viz.server.catalog import CATALOG


class HeldQueue:
    """A queue that runs each job when told to."""

    def __init__(self):
        self.jobs = []

    def submit(self, visitor, work):
        self.jobs.append((work, Future()))
        return self.jobs[-1][1]

    def ahead_of(self, visitor):
        return 0

    def finish(self):
        work, future = self.jobs[-1]
        future.set_running_or_notify_cancel()
        future.set_result(work())


@pytest.fixture
def queue(monkeypatch):
    monkeypatch.setattr(toys, "TRAINING", HeldQueue())
    monkeypatch.setattr(toys, "_RUNS", {})
    monkeypatch.setattr(toy, "STEPS", 1)
    monkeypatch.setattr(toy, "HELD_OUT", 4)
    yield toys.TRAINING
    for key in toys._RUNS:
        CATALOG.drop_toy(key)


def act(name, visitor="ada", **fields):
    return unpack(toys.ACTIONS[name](visitor, fields))["header"]


def test_a_flood_of_runs_evicts_only_that_visitors_and_never_their_finished_one(queue):
    kept = []
    for visitor in ("ada", "bob", "flood"):
        kept.append(act("train", visitor))
        queue.finish()
    flood = [act("train", "flood") for _ in range(300)]
    assert [act("training", run=key)["state"] for key in kept] == ["finished"] * 3
    assert all(map(CATALOG.is_toy, kept)) and len(toys._RUNS) == 2 + toys.MOST_RUNS_EACH
    with pytest.raises(heedmap.HeedmapError, match="no longer on the server"):
        act("training", run=flood[0])


def test_a_full_server_takes_from_whoever_has_most_and_drops_the_model(queue, monkeypatch):
    monkeypatch.setattr(toys, "MOST_RUNS", 4)
    keys = []
    for visitor in ("ada", "bob", "bob", "bob", "cyd"):
        keys.append(act("train", visitor))
        queue.finish()
    assert [CATALOG.is_toy(key) for key in keys] == [True, False, True, True, True]


def test_a_download_is_named_for_its_recipe_and_reads_digits_with_no_spaces(queue, tmp_path):
    key = act("train", task="sort", heads=1, positions=False)
    queue.finish()
    name = act("training", run=key)["name"]
    assert name == "toy-sort-1-head-no-positions"
    zipfile.ZipFile(io.BytesIO(toys.ACTIONS["download"]("ada", {"run": key}))).extractall(tmp_path)
    assert "Toy: sort, 1 head, no positions" in json.dumps(
        json.loads((tmp_path / name / "config.json").read_text())
    )
    model = heedmap.load(tmp_path / name)
    for typed in ("12345", "1, 2, 3, 4, 5", "１２ ３４５"):
        trace = model.trace(typed, max_new_tokens=1)
        assert trace.attention("encoder").key_tokens == [*"12345", "<end>"]


def test_a_stopped_run_says_how_far_it_came(queue):
    key = act("train")
    toys._RUNS[key].stop.set()
    queue.finish()
    status = act("training", run=key)
    assert (status["state"], status["name"]) == ("stopped", "toy-reverse-step-0")
