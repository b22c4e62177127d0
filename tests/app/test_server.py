import re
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
    HEEDMAP,
    ROOT,
    Refused,
    ask,
    ask_bytes,
    download_models,
    fetch,
    free_port,
    running,
    serving,
    until,
)
from viz.answers.question import PlainQuestion
from viz.export.page import explore_html
from viz.server import queues, routes
from viz.server.access import is_owner
from viz.server.catalog import Catalog
from viz.server.questions import QUESTIONS

TINY = FIXTURES / "checkpoint-v1"
PROXIED = {"X-Forwarded-For": "127.0.0.1"}


@pytest.fixture(scope="module")
def url():
    """The routes alone, in this process, with a catalogue of their own."""
    config = uvicorn.Config(Starlette(routes=routes.ROUTES), log_config=None, ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "CATALOG", Catalog())
        routes.CATALOG.open(str(TINY), keep=True)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        server.should_exit = True
        thread.join()


def test_a_model_that_the_owner_opened_is_not_the_visitors(url):
    key = routes.CATALOG.open(str(ROOT / "checkpoints" / "zh-en"))  # under a key of its own
    asked = {"model": key, "request": {"text": "你好"}}
    assert ask(url, "trace", **asked)["output"]
    with pytest.raises(Refused, match="not open on this server"):
        ask(url, "trace", headers=PROXIED, **asked)
    shared = ask(url, "trace", headers=PROXIED, model=TINY.name, request={"text": "3 1 4 2"})
    assert shared["output"] == "2 4 1 3"


def test_a_key_is_never_a_path_even_for_the_owner(url):
    for name in (str(TINY), "checkpoints/en-fr", "toy-reverse-0"):
        with pytest.raises(Refused, match="not open on this server"):
            ask(url, "trace", model=name, request={"text": "Hi"})
    with pytest.raises(Refused):
        ask(url, "download", run=TINY.name)


def assert_refuses_a_downloaded_model(url):
    download_models("distilgpt2")
    assert Catalog().knows("distilgpt2", owner=True)
    for name in ("distilgpt2", "distilbert/distilgpt2"):
        with pytest.raises(Refused, match="not open on this server"):
            ask(url, "trace", model=name, request={"text": "Hi"})


@pytest.mark.full
def test_a_class_gets_the_named_models_and_nothing_else():
    with serving("--classroom", "--model", str(TINY)) as url:
        assert ask(url, "trace", model=TINY.name, request={"text": "3 1 4"})["output"] == "4 1 3"
        assert_refuses_a_downloaded_model(url)


@pytest.mark.full
def test_listening_on_every_interface_is_classroom_mode():
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    command = [*HEEDMAP, "--host", "0.0.0.0", "--port", str(port), "--no-browser"]
    with running(command, f"{url}_stcore/health") as log:
        assert re.search(rf"Students join at http://[\d.]+:{port}/", log.read_text())
        assert_refuses_a_downloaded_model(url)


def test_only_our_pages_may_ask_and_only_listed_files_are_served(url):
    with pytest.raises(urllib.error.HTTPError, match="403"):
        fetch(f"{url}_heedmap/ask/trace", b"{}")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"{url}_heedmap/web/types.d.ts")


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
REQUESTS = st.fixed_dictionaries(
    {"text": st.just("3 1 4"), "search": SEARCHES, "switches": SWITCHES},
    optional={"target": st.just("4") | st.lists(st.integers(0, 20), max_size=3)},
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
    monkeypatch.delattr(queues, "lane_for")
    _, headers = fetch(f"{url}_heedmap/ask/{name}", body, {"X-Heedmap-Visitor": "a"})
    assert headers["X-Heedmap-Refusal"] == "input"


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

    def send():
        connection = socket.create_connection(("127.0.0.1", urlsplit(url).port))
        head = "POST /_heedmap/ask/endless HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Heedmap-Visitor: gone"
        connection.sendall(f"{head}\r\nContent-Length: 2\r\n\r\n{{}}".encode())
        return connection

    monkeypatch.setitem(QUESTIONS, "endless", Endless)
    with send():
        until(lambda: begun)
        with send(), send():
            until(lambda: queues.SLOW.load_of("gone") >= 120)
        until(lambda: not queues.SLOW.ahead_of("gone"))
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
