"""Many visitors, and many sentences, against one server on loopback."""

import itertools
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import msgspec
import numpy as np
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

import heedmap
from benchmarks.measure import Row, server_process
from tests.helpers import ask, ask_bytes, serving

VISITORS, WINDOW_SECONDS = 100, 20


def sentences(count: int) -> list[str]:
    parts = (
        "I|We|They|My sister|Tom|The teacher|Her friend|Nobody|You|The boy",
        "bought|saw|found|lost|wanted|sold|took|needed",
        "a red|a small|an old|the new|that big|a blue|my|another",
        "car|book|house|dog|bag|table|bicycle|watch",
        "yesterday.|today.|last week.",
    )
    every = [" ".join(words) for words in itertools.product(*(part.split("|") for part in parts))]
    return random.Random(0).sample(every, count)


class Visitor:
    """Does what a browser does: a rerun over the websocket, then a request for the trace."""

    def __init__(self, url: str, stack: ExitStack) -> None:
        self.url, self.box = url, ""
        self.socket = stack.enter_context(
            connect(f"ws{url[4:]}_stcore/stream", proxy=None, max_size=None)
        )
        self._rerun(None)

    def _rerun(self, text: str | None) -> Any:
        message, context = BackMsg(), None
        message.rerun_script.SetInParent()
        if text:
            message.rerun_script.widget_states.widgets.add(id=self.box, string_value=text)
        self.socket.send(message.SerializeToString())
        while True:
            reply = ForwardMsg.FromString(bytes(self.socket.recv(60, decode=False)))
            element = reply.delta.new_element
            assert not element.HasField("exception")
            if element.HasField("text_input"):
                self.box = element.text_input.id
            elif element.HasField("bidi_component"):
                context = msgspec.json.decode(element.bidi_component.json)
            elif reply.HasField("script_finished"):
                return context

    def enter(self, text: str) -> tuple[float, str]:
        started = time.perf_counter()
        context = self._rerun(text)
        request = {"text": context["text"]}
        trace = ask(
            self.url, "trace", visitor=context["visitor"], model=context["model"], request=request
        )
        return 1000 * (time.perf_counter() - started), trace["output"]


def visitors() -> Iterator[Row]:
    texts, rng = sentences(2 * VISITORS), random.Random(0)
    with serving("--classroom") as url, ExitStack() as stack, ThreadPoolExecutor(VISITORS) as pool:
        crowd = [Visitor(url, stack) for _ in range(VISITORS)]
        alone = []
        for text in texts[VISITORS:]:
            alone.append(crowd[0].enter(text)[0])
            time.sleep(0.05)

        def act(visitor: Visitor, text: str, delay: float) -> tuple[float, str]:
            time.sleep(delay)
            return visitor.enter(text)

        together = list(
            pool.map(act, crowd, texts, [rng.uniform(0, WINDOW_SECONDS) for _ in crowd])
        )
    model = heedmap.load()
    assert [output for _, output in together] == [
        model.trace(text).output for text in texts[:VISITORS]
    ]
    ours, peer = (float(np.percentile(times, 95)) for times in ([t for t, _ in together], alone))
    yield Row("100 visitors in 20 s beside one alone, p95", ours, peer, "ms", 3)


def memory() -> Iterator[Row]:
    sizes = []
    with serving() as url:
        for count, text in enumerate(sentences(5000), 1):
            ask_bytes(url, "trace", model="en-fr", request={"text": text})
            if count in (500, 5000):
                sizes.append(server_process().memory_info().rss / 1e6)
    yield Row("Memory after 5,000 sentences beside 500", sizes[1], sizes[0], "MB", 1.2)
    yield Row("Memory after 5,000 sentences beside its limit", sizes[1], 1000, "MB", 1)
