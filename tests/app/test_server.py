import csv
import io
import re
import threading
import urllib.error
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from model.support.text import normalize
from model.trace.request import Request
from tests.helpers import (
    FIXTURES,
    HEEDMAP,
    SENTENCE,
    Refused,
    ask,
    ask_bytes,
    close,
    fetch,
    free_port,
    running,
    serving,
)
from viz.export.page import explore_html
from viz.export.table import weights_csv
from viz.server import catalog
from viz.server.access import is_owner
from viz.server.lanes import Busy, Lane


@pytest.fixture(scope="module")
def classroom():
    with serving("--classroom", "--model", str(FIXTURES / "checkpoint-v1")) as url:
        yield url


def test_visitors_get_the_named_models_and_nothing_else(classroom):
    assert (
        ask(classroom, "trace", model="checkpoint-v1", request={"text": "3 1 4 2"})["output"]
        == "2 4 1 3"
    )
    for name in (
        "gpt2",
        "openai-community/gpt2",
        str(FIXTURES / "checkpoint-v1"),
        "checkpoints/en-fr",
        "toy-reverse-0",
    ):
        with pytest.raises(Refused, match="not open on this server"):
            ask(classroom, "trace", model=name, request={"text": "Hi"})
    with pytest.raises(Refused, match="trained on this page"):
        ask(classroom, "download", run="checkpoint-v1")


def test_listening_on_every_interface_is_classroom_mode():
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    command = [*HEEDMAP, "--host", "0.0.0.0", "--port", str(port), "--no-browser"]
    with running(command, f"{url}_stcore/health") as log:
        assert re.search(rf"Students join at http://[\d.]+:{port}/", log.read_text())
        with pytest.raises(Refused, match="not open on this server"):
            ask(url, "trace", model="gpt2", request={"text": "Hi"})


def test_only_our_pages_may_ask_and_only_listed_files_are_served(classroom):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        fetch(f"{classroom}_heedmap/ask/trace", b"{}")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"{classroom}_heedmap/web/types.d.ts")


@pytest.mark.parametrize(
    ("headers", "owner"),
    [
        ({"host": "127.0.0.1:8501"}, True),
        ({"host": "localhost"}, True),
        ({"host": "[::1]:1"}, True),
        ({"host": "class.example"}, False),
        ({"host": "127.0.0.1", "x-forwarded-for": "x"}, False),
        ({}, False),
    ],
)
def test_the_owner_is_whoever_comes_straight_to_loopback(headers, owner):
    assert is_owner(headers) == owner


def test_visitors_at_once_each_get_their_own_result(classroom, model):
    def work(number):
        request = {"text": f"I have {number} cats.", "switches": {"positions": bool(number % 2)}}
        return ask(classroom, "trace", visitor=str(number), model="en-fr", request=request)[
            "output"
        ]

    with ThreadPoolExecutor(20) as pool:
        outputs = list(pool.map(work, range(40)))
    assert outputs == [
        model.trace(f"I have {n} cats.", positions=bool(n % 2)).output for n in range(40)
    ]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 99) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3),
)


@settings(max_examples=150)
@given(
    st.sampled_from(
        [
            "trace",
            "arrays",
            "links",
            "weights",
            "shuffle",
            "lens",
            "csv",
            "probe",
            "captions",
            "qr",
            "gif",
            "stop",
            "x",
        ]
    ),
    st.dictionaries(
        st.sampled_from(["names", "kind", "layer", "head", "query", "seed", "text", "language"]),
        JUNK,
        max_size=2,
    ),
    st.dictionaries(
        st.sampled_from(["text", "pair", "target", "carry_on", "search", "switches"]),
        JUNK,
        max_size=1,
    ),
)
def test_any_question_is_answered_or_refused_but_never_fails(classroom, question, arguments, asked):
    try:
        assert ask_bytes(
            classroom, question, model="en-fr", request={"text": "Hi"} | asked, **arguments
        )
    except Refused as refusal:
        assert str(refusal).endswith(".")


def test_a_lane_takes_visitors_in_turn_and_says_busy_past_its_bounds():
    lane, started, gate, order = Lane(4, 3), threading.Event(), threading.Event(), []
    lane.submit("first", lambda: (started.set(), gate.wait()))
    started.wait()
    jobs = [lane.submit(who, lambda who=who: order.append(who)) for who in "aaa"]
    with pytest.raises(Busy, match="your earlier requests"):
        lane.submit("a", print)
    jobs.append(lane.submit("b", lambda: order.append("b")))
    with pytest.raises(Busy, match="4 jobs are waiting"):
        lane.submit("c", print)
    gate.set()
    for job in jobs:
        job.result(30)
    assert order == list("abaa")


def test_the_trace_cache_is_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(catalog, "TRACE_CACHE_BYTES", 10 * 2**20)
    small = catalog.Catalog()
    first = small.trace("en-fr", Request(SENTENCE))
    assert small.trace("en-fr", Request(SENTENCE)) is first
    small.trace("en-fr", Request("very " * 120))
    assert small.trace("en-fr", Request(SENTENCE)) is not first


def read_csv(attention, head):
    return list(csv.DictReader(io.StringIO(weights_csv(attention, head).decode("utf-8-sig"))))


def test_csv_has_a_row_per_position_pair_and_no_formulas(model):
    attention = model.trace("=1+1 @me -2").attention("cross", 1)
    rows = read_csv(attention, 2)
    close([float(row["weight"]) for row in rows], attention.weights[2].ravel(), 1e-7)
    assert {"'=", "'+", "'@", "'-", "'1"} <= {row["key"] for row in rows}


@settings(max_examples=15)
@given(st.text(max_size=8).map(lambda text: f"</script>{text}"))
def test_any_text_stays_text_in_exports(model, text):
    assume(normalize(text))
    trace = model.trace(text, max_new_tokens=2)
    page = explore_html(trace)
    assert page.count("<script") == page.count("</script") == 3 and "<!--" not in page
    keys = [
        row["key"]
        for row in read_csv(trace.attention("encoder"), None)
        if row["query_position"] == "0"
    ]
    assert [key.removeprefix("'") for key in keys] == trace.attention("encoder").key_tokens
    assert not any(key[0] in "=+-@" for key in keys)
