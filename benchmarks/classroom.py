"""Many visitors, and many sentences, against one server on loopback."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

import heedmap
from benchmarks.measure import Limit, Row, alternate, milliseconds, server_process
from model.trace.request import MAX_BEAMS, MAX_NEW_TOKENS
from tests.helpers import Refused, ask, ask_bytes, serving

WINDOW_SECONDS = 20
ALONE = 100  # sentences that one visitor enters, for the figure to compare with
HOGS_CONNECTIONS = 18
BACKLOG, ROUNDS = 100, 3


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


def enter(url: str, visitor: str, text: str) -> tuple[float, str]:
    """A new sentence in an open page, which costs the server this one request."""
    started = time.perf_counter()
    trace = ask(url, "trace", visitor=visitor, model="en-fr", request={"text": text})
    return 1000 * (time.perf_counter() - started), trace["output"]


@contextmanager
def hogging(url: str) -> Iterator[None]:
    """One visitor keeps many connections busy with the heaviest requests, no two alike."""
    stop, answered = threading.Event(), threading.Event()
    search = {"strategy": "beam", "beams": MAX_BEAMS, "max_new_tokens": MAX_NEW_TOKENS}

    def keep_asking(seed: int) -> None:
        rng = random.Random(seed)
        while not stop.is_set():
            text = " ".join(rng.choices("0123456789", k=63))  # a digit and a space are two tokens
            try:
                ask_bytes(
                    url, "trace", "hog", model="en-fr", request={"text": text, "search": search}
                )
                answered.set()
            except Refused as refusal:
                assert "busy" in str(refusal), refusal
                stop.wait(0.25)

    with ThreadPoolExecutor(HOGS_CONNECTIONS) as pool:
        clients = [pool.submit(keep_asking, seed) for seed in range(HOGS_CONNECTIONS)]
        try:
            assert answered.wait(120), "the hog was never served"
            yield
        finally:
            stop.set()
    for client in clients:
        client.result()


def together_and_alone(count: int, with_hog: bool = False) -> tuple[float, float]:
    """The p95 of `count` visitors who each enter a sentence within the window, and of one alone."""
    every, rng = sentences(count + ALONE + 1), random.Random(0)
    texts, delays = every[:count], [rng.uniform(0, WINDOW_SECONDS) for _ in range(count)]
    with serving("--classroom") as url, ThreadPoolExecutor(count) as pool:
        alone = []
        for index, text in enumerate(every[count:]):
            # Each under a new name, or this pace would be taken for a hog's.
            alone.append(enter(url, f"alone {index}", text)[0])
            time.sleep(0.05)

        def act(index: int) -> tuple[float, str]:
            time.sleep(delays[index])
            return enter(url, f"visitor {index}", texts[index])

        company: AbstractContextManager[None] = hogging(url) if with_hog else nullcontext()
        with company:
            times, outputs = zip(*pool.map(act, range(count)), strict=True)
    model = heedmap.load()
    assert list(outputs) == [model.trace(text).output for text in texts]
    return float(np.percentile(times, 95)), float(np.percentile(alone[1:], 95))


def backlog() -> Iterator[Row]:
    every = sentences(2 * BACKLOG * ROUNDS + 2 * BACKLOG)
    texts, outputs = iter(every), {}
    with serving("--classroom") as url, ThreadPoolExecutor(BACKLOG) as pool:

        def ask_for(text: str) -> None:
            outputs[text] = enter(url, text, text)[1]  # each from a visitor of its own

        def per_sentence(each: Callable[..., Iterable[None]]) -> float:
            turn = list(itertools.islice(texts, BACKLOG))
            return milliseconds(lambda: list(each(ask_for, turn))) / BACKLOG

        times = alternate(lambda: per_sentence(pool.map), lambda: per_sentence(map), ROUNDS)
    model = heedmap.load()
    assert all(outputs[text] == model.trace(text).output for text in every[::5])
    yield Row(f"A sentence in a backlog of {BACKLOG}, beside one at a time", *times, "ms", 1 / 2)


def visitors() -> Iterator[Row]:
    yield Row("100 visitors in 20 s beside one alone, p95", *together_and_alone(100), "ms", 3)


def hog() -> Iterator[Row]:
    work = "100 visitors in 20 s, with one more hogging, beside one alone, p95"
    yield Row(work, *together_and_alone(100, with_hog=True), "ms", 4)


def crowd() -> Iterator[Row]:
    yield Row("300 visitors in 20 s beside one alone, p95", *together_and_alone(300), "ms", 5)


def memory() -> Iterator[Row]:
    sizes = []
    with serving() as url:
        for count, text in enumerate(sentences(5000), 1):
            ask_bytes(url, "trace", model="en-fr", request={"text": text})
            if count in (500, 5000):
                sizes.append(server_process().memory_info().rss / 1e6)
    yield Row("Memory after 5,000 sentences beside 500", sizes[1], sizes[0], "MB", 1.2)
    yield Limit("Memory after 5,000 sentences", sizes[1], 1000, "MB")
