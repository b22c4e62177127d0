import gc
import json
import socket
import threading
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from urllib.parse import urlsplit

import pytest
import uvicorn
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from starlette.applications import Starlette

from model.support.pausing import pause_point
from model.support.text import normalize
from model.trace.request import KINDS
from tests.helpers import (
    FIXTURES,
    ROOT,
    Refused,
    ask,
    ask_bytes,
    download_models,
    fetch,
    get,
    owner_cookie,
    serving,
    until,
)
from viz.answers.question import PlainQuestion
from viz.export.page import explore_html
from viz.server import costs, outbox, routes
from viz.server.access import OWNER, AccessMiddleware
from viz.server.catalog import Catalog
from viz.server.questions import QUESTIONS

TINY = FIXTURES / "checkpoint-v1"


@pytest.fixture(scope="module")
def url():
    """The routes alone, in this process, with a catalogue of their own."""
    config = uvicorn.Config(
        AccessMiddleware(Starlette(routes=routes.ROUTES)), log_config=None, ws="none"
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "CATALOG", Catalog())
        routes.CATALOG.open(str(TINY), keep=True)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


def as_owner(url):
    return {"Cookie": "=".join(owner_cookie(url, OWNER.token))}


def test_a_model_that_the_owner_opened_is_not_the_visitors(url):
    key = routes.CATALOG.open(str(ROOT / "checkpoints" / "zh-en"))  # under a key of its own
    asked = {"model": key, "request": {"text": "你好"}}
    assert ask(url, "trace", headers=as_owner(url), **asked)["output"]
    with pytest.raises(Refused, match="not open on this server"):
        ask(url, "trace", **asked)
    shared = ask(url, "trace", model=TINY.name, request={"text": "3 1 4 2"})
    assert shared["output"] == "2 4 1 3"


def test_a_key_is_never_a_path_even_for_the_owner(url):
    for name in (str(TINY), "checkpoints/en-fr", "toy-reverse-0"):
        with pytest.raises(Refused, match="not open on this server"):
            ask(url, "trace", headers=as_owner(url), model=name, request={"text": "Hi"})
    with pytest.raises(Refused):
        ask(url, "download", run=TINY.name)


@pytest.mark.full
def test_a_class_gets_the_named_models_and_the_lecturer_gets_the_rest():
    download_models("distilgpt2")
    asked = {"request": {"text": "Hi", "search": {"max_new_tokens": 1}}}
    with serving("--classroom", "--model", str(TINY)) as url:
        assert ask(url, "trace", model=TINY.name, request={"text": "3 1 4"})["output"] == "4 1 3"
        lecturer = {"Cookie": "=".join(owner_cookie(url))}
        assert ask(url, "trace", headers=lecturer, model="distilgpt2", **asked)["output"]
        for name in ("distilgpt2", "distilbert/distilgpt2"):
            with pytest.raises(Refused, match="not open on this server"):
                ask(url, "trace", model=name, **asked)


def test_no_response_lets_a_link_into_a_referer(url):
    for path in ("?owner=wrong", f"?owner={OWNER.token}", "nowhere", "_heedmap/web/shell.js"):
        assert get(url + path).headers["Referrer-Policy"] == "no-referrer"


def test_a_failure_is_logged_without_the_visitors_text(url, monkeypatch, caplog):
    def fail(question, _):
        raise KeyError(question.request.text)

    monkeypatch.setattr(QUESTIONS["trace"], "answer", fail)
    for text, headers in (("a student's", {}), ("the lecturer's", as_owner(url))):
        with pytest.raises(urllib.error.HTTPError, match="500"):
            ask(url, "trace", headers=headers, model=TINY.name, request={"text": f"{text} words"})
    assert caplog.text.count("in fail") == 2 and "the lecturer's words" in caplog.text
    assert "a student's" not in caplog.text


def test_only_our_pages_may_ask_and_only_listed_files_are_served(url):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        fetch(f"{url}_heedmap/ask/trace", b"{}")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"{url}_heedmap/web/types.d.ts")


def test_the_time_that_an_answer_took_sets_the_next_estimate(url):
    timings = costs.costs_of(routes.CATALOG.backend(TINY.name))
    timings._ratios.clear()
    ask(url, "survey-line", model=TINY.name, request={"text": "9 9 8"})
    assert list(map(len, timings._ratios.values())) == [1]


def test_visitors_at_once_each_get_their_own_result(url, model):
    def work(number):
        request = {"text": f"I have {number} cats.", "switches": {"positions": bool(number % 2)}}
        return ask(url, "trace", visitor=str(number), model="en-fr", request=request)["output"]

    with ThreadPoolExecutor(10) as pool:
        outputs = list(pool.map(work, range(20)))
    assert outputs == [
        model.trace(f"I have {n} cats.", positions=bool(n % 2)).output for n in range(20)
    ]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 99) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3),
)
SMALL = st.integers(0, 1)
TRIPLES = st.lists(st.tuples(st.sampled_from(KINDS), st.just(0), SMALL), max_size=2)
SEARCHES = st.fixed_dictionaries(
    {"strategy": st.sampled_from(["greedy", "sample", "beam"])},
    optional={
        "max_new_tokens": st.integers(0, 6),
        "temperature": st.floats(0.01, 100),
        "top_k": st.integers(0, 99),
        "top_p": st.floats(0.001, 1),
        "beams": st.integers(1, 8),
    },
)
SWITCHES = st.fixed_dictionaries(
    {"ablate": TRIPLES, "block": TRIPLES},
    optional=dict.fromkeys(("positions", "scaling", "causal"), st.booleans()),
)
IDS = st.lists(st.integers(0, 20), max_size=3)
REQUESTS = st.fixed_dictionaries(
    {"text": st.just("3 1 4"), "search": SEARCHES, "switches": SWITCHES},
    optional={"target": st.just("4") | IDS, "ids": IDS},
)


def test_any_question_is_answered_or_refused_but_never_fails(url):
    answered = []

    @settings(max_examples=150)
    @given(st.sampled_from(sorted(set(QUESTIONS) - {"lesson", "page"})), REQUESTS, st.data())
    def check(name, request, data):
        arguments = {"model": TINY.name, "request": request}
        if data.draw(st.booleans(), "spoil an argument"):
            names = ["model", *(field.name for field in fields(QUESTIONS[name]))]
            holder, choices = data.draw(
                st.sampled_from([(arguments, names), (request, [*request])])
            )
            holder[data.draw(st.sampled_from(choices))] = data.draw(JUNK)
        try:  # a failure is a 500, which raises
            assert ask_bytes(url, name, **arguments)
        except Refused as refusal:
            assert str(refusal).endswith(".")
        else:
            if not issubclass(QUESTIONS[name], PlainQuestion):
                answered.append(request)

    check()
    assert {each["search"]["strategy"] for each in answered} == {"greedy", "sample", "beam"}
    assert any(each["switches"]["ablate"] for each in answered)


@pytest.mark.parametrize("name", sorted(set(QUESTIONS) - {"lesson", "page"}))
def test_a_single_token_is_answered_or_refused(url, name):
    body = {"model": TINY.name, "request": {"text": "", "ids": [0]}}
    content, headers = fetch(
        f"{url}_heedmap/ask/{name}", json.dumps(body).encode(), {"X-Heedmap-Visitor": name}
    )
    assert content.endswith(b".") if "X-Heedmap-Refusal" in headers else content
    assert name != "anatomy" or b"two tokens or more" in content


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("trace", b'{"request":' + b"[" * 600 + b"]" * 600 + b"}"),
        ("trace", b'{"unknown":' + b"[" * 200_000 + b"]" * 200_000 + b"}"),
        ("train", b'{"task":' + b"[" * 400 + b"]" * 400 + b"}"),
        ("gif", b"[" + b"[]," * 10**6 + b"[]]"),
        ("gif", b"[[]]"),
        ("trace", b"\xff"),
        ("nothing", b"{}"),
    ],
    ids=range(7),
)
def test_a_malformed_body_is_refused_before_it_is_queued(url, name, body, monkeypatch):
    monkeypatch.delattr(costs, "lane_for")
    _, headers = fetch(f"{url}_heedmap/ask/{name}", body, {"X-Heedmap-Visitor": "a"})
    assert headers["X-Heedmap-Refusal"] == "input"


def send(url, question):
    """Ask, and leave the answer unread."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port))
    head = f"POST /_heedmap/ask/{question} HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Heedmap-Visitor: gone"
    connection.sendall(f"{head}\r\nContent-Length: 2\r\n\r\n{{}}".encode())
    return connection


@pytest.fixture
def freed(monkeypatch):
    """Adds the question "large", and lists its answers as they are freed, with no collector."""
    freed = []

    class Content(bytes):
        def __del__(self):
            freed.append(len(self))

    class Large(PlainQuestion):
        def answer(self):
            return Content(2**25)

    monkeypatch.setitem(QUESTIONS, "large", Large)
    monkeypatch.setattr(outbox, "MOST_UNSENT_BYTES", 2**24)
    gc.disable()
    yield freed
    gc.enable()


def test_an_unread_answer_counts_against_a_bound_and_holds_up_no_view(url, freed):
    with send(url, "large") as unread:
        assert unread.recv(12) == b"HTTP/1.1 200"
        with pytest.raises(Refused, match="busy sending"):
            ask_bytes(url, "large")
        until(lambda: len(freed) == 1, seconds=10)
        assert ask(url, "trace", model=TINY.name, request={"text": "3 1"})["output"]
    until(lambda: len(freed) == 2, seconds=10)
    assert ask_bytes(url, "large") == bytes(2**25)


def test_a_reader_who_stalls_is_given_up(url, freed, monkeypatch):
    monkeypatch.setattr(outbox, "SEND_TIMEOUT_SECONDS", 0.05)
    with send(url, "large") as stalled:
        until(lambda: freed, seconds=10)
        assert 0 < len(stalled.makefile("rb").read()) < 2**25


def test_jobs_are_dropped_when_their_asker_goes(url, monkeypatch):
    begun, ended = [], []

    class Endless(PlainQuestion):
        def answer(self):
            begun.append(self)
            try:
                until(pause_point)
            finally:
                ended.append(self)

        def seconds(self):
            return 60

    monkeypatch.setitem(QUESTIONS, "endless", Endless)
    with send(url, "endless"):
        until(lambda: begun)
        with send(url, "endless"), send(url, "endless"):
            until(lambda: costs.SLOW.load_of("gone") >= 120)
        until(lambda: not costs.SLOW.ahead_of("gone"))
        assert not ended
    until(lambda: ended, seconds=10)
    assert len(begun) == 1


@settings(max_examples=15)
@given(st.text(max_size=8).map(lambda text: f"</script>{text}"))
def test_any_text_stays_text_in_an_exported_page(model, text):
    assume(normalize(text))
    trace = model.trace(text, max_new_tokens=2)
    page = explore_html(trace)
    assert page.count("<script") == page.count("</script") == 3 and "<!--" not in page
