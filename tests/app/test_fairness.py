"""No visitor can take the server's time or memory from the others."""

import threading
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from model.support.pausing import pause_point
from model.trace.request import Request, Search
from tests.helpers import SENTENCE, until
from viz.answers.lab import FindHeads
from viz.answers.views import FirstView, Flow
from viz.server import catalog, costs, lanes
from viz.server.fair_cache import FairCache
from viz.server.lanes import Busy, Lane


@contextmanager
def held(lane):
    """Keep the lane's worker occupied."""
    started, gate = threading.Event(), threading.Event()
    lane.submit("holder", lambda: (started.set(), gate.wait()))
    started.wait()
    try:
        yield
    finally:
        gate.set()


def test_a_lane_serves_first_whoever_has_had_least_and_says_busy_past_its_bounds():
    lane, order = Lane(5, 3), []

    def submit(who, seconds=0):
        return lane.submit(who, lambda: order.append(who), seconds=seconds)

    with held(lane):
        jobs = [submit("L", seconds=9), *map(submit, "aaa")]
        with pytest.raises(Busy, match="your earlier requests"):
            submit("a")
        jobs.append(submit("b"))
        with pytest.raises(Busy, match="5 jobs are waiting"):
            submit("c")
        jobs.pop(1).cancel()
        jobs.append(submit("c"))
    for job in jobs:
        job.result(30)
    assert "".join(order) == "abcaL"


def test_a_slow_job_waits_at_its_pause_points_for_quicker_ones(monkeypatch):
    monkeypatch.setattr(lanes, "LONGEST_PAUSE_SECONDS", 60)
    quick, steps, go_on = Lane(9, 9), [], threading.Event()

    def work():
        steps.append("first")
        go_on.wait()
        pause_point()
        steps.append("second")

    job = Lane(9, 9, quicker=[quick]).submit("hog", work)
    until(lambda: steps)
    with held(quick):
        quick.submit("student", lambda: steps.append("quick"))
        go_on.set()
        with pytest.raises(TimeoutError):
            job.result(0.1)
    job.result(30)
    assert steps == ["first", "quick", "second"]


def test_a_slow_job_still_moves_while_the_quick_lane_is_never_empty():
    quick = Lane(9, 9)
    with held(quick):
        assert Lane(9, 9, quicker=[quick]).submit("patient", lambda: 7).result(30) == 7


def test_jobs_are_sorted_by_what_they_have_cost_scaled_by_length(model):
    timings = costs.ModelCosts(model._backend)

    def lane(question, request=Request(SENTENCE), took=None):
        seconds, on_timed = timings.estimate(question(request=request), is_traced=False)
        if took:
            on_timed(took)
        return costs.lane_for("new", seconds)

    assert lane(FirstView, took=0.05) is lane(FindHeads, took=5) is costs.MEDIUM  # not yet timed
    assert lane(FirstView) is costs.QUICK and lane(FindHeads) is costs.SLOW
    lane(Flow, took=0.2)
    assert lane(Flow) is costs.QUICK and lane(Flow, Request(SENTENCE * 4)) is costs.MEDIUM

    heaviest = Request("1 " * 127, search=Search("beam", 256, beams=8))
    for _ in range(20):
        assert lane(FirstView, heaviest, took=0.001) is not costs.QUICK


def test_one_slow_first_answer_is_outweighed_by_the_next(model):
    timings, question = costs.ModelCosts(model._backend), FirstView(request=Request(SENTENCE))
    for took in (9, 0.02):
        timings.estimate(question, is_traced=True)[1](took)
    assert timings.estimate(question, is_traced=True)[0] == pytest.approx(0.02)


def test_only_a_job_that_succeeds_is_timed():
    lane, timed = Lane(9, 9), []
    assert lane.submit("a", lambda: 1 / 0, on_timed=timed.append).exception(30)
    assert lane.submit("a", lambda: sum(range(10**5)), on_timed=timed.append).result(30)
    assert len(timed) == 1


def test_many_short_jobs_count_as_a_long_one():
    with held(costs.QUICK):
        jobs = [costs.QUICK.submit("many", int, seconds=0.1) for _ in range(11)]
        assert costs.lane_for("many", 0.1) is costs.MEDIUM
        assert costs.lane_for("another", 0.1) is costs.QUICK
    assert [job.result(30) for job in jobs] == [0] * 11


@given(st.lists(st.integers(1, 20), min_size=1, max_size=60))
def test_a_greedy_visitor_pushes_out_only_their_own_entries(sizes):
    cache = FairCache(capacity=100, share=12)
    for student in range(10):
        cache.put(student, "theirs", f"student {student}", 5)
    for index, size in enumerate(sizes):
        cache.put(("hog", index), "big", "hog", size)
    assert all(student in cache for student in range(10)) and ("hog", len(sizes) - 1) in cache
    assert sum(size for index, size in enumerate(sizes) if ("hog", index) in cache) <= 50


def test_the_trace_cache_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(catalog, "TRACE_CACHE_BYTES", 10 * 2**20)
    small = catalog.Catalog()
    first = small.trace("en-fr", Request(SENTENCE))
    assert small.trace("en-fr", Request(SENTENCE)) is first
    small.trace("en-fr", Request("very " * 120, target=(9,) * 120, carry_on=False))
    assert small.trace("en-fr", Request(SENTENCE)) is not first
