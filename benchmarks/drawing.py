"""What a user waits for, measured in Chromium."""

import contextlib
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
from playwright.sync_api import Browser, Page, sync_playwright

import heedmap
from benchmarks.measure import Limit, Row, alternate, milliseconds, peak_megabytes, server_process
from tests.browser.driver import Tab, launch
from tests.helpers import ROOT, ask, serving, streamlit_run

BERT = "bert-base-uncased"
TWENTY_TOKENS = (
    "My brother bought a small red car yesterday and then we all went to see our best friends."
)
# Clicks, then waits until the picture has changed and the next frame has been painted.
CLICK_TO_PAINT = """async ([target, drawn]) => {
  const state = new Function(`return ${drawn}`), before = state(), started = performance.now();
  document.querySelectorAll(target[0])[target[1]].click();
  do await new Promise(requestAnimationFrame); while (!state() || state() === before);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - started;
}"""
# Presses Play, and gives the time between frames until the player stops.
FRAME_TIMES = """async () => {
  const play = () => document.querySelector('.play'), times = [];
  play().click();
  while (play().textContent === 'Play') await new Promise(requestAnimationFrame);
  while (play().textContent !== 'Play') times.push(await new Promise(requestAnimationFrame));
  return times.slice(1).map((time, i) => time - times[i]);
}"""
HEATMAP_IMAGE = "document.querySelector('.hm image')?.href.baseVal"
PEER_SCRIPTS = {
    "require": "requirejs/require.js",
    "d3": "d3/dist/d3.min.js",
    "jquery": "jquery/dist/jquery.min.js",
}


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield launch(playwright)


def peer_app() -> Any:
    return streamlit_run("benchmarks/peer_app.py")  # with this checkout's settings, as we run


def head_switch() -> Iterator[Row]:
    with chromium() as browser, serving() as url, peer_app() as peer_url:
        ours = Tab(browser, url).open(text=TWENTY_TOKENS, kind="encoder")
        peer = Tab(browser, peer_url).page
        peer.goto(peer_url)
        peer.wait_for_selector(".hm image")
        asked = len(ours.requests)

        def switcher(page: Page, selector: str) -> Callable[[], float]:
            heads = cycle((1, 2, 3, 4, 5, 6, 7, 0))

            def switch() -> float:
                page.bring_to_front()
                page.wait_for_timeout(300)
                return float(
                    page.evaluate(CLICK_TO_PAINT, [[selector, next(heads)], HEATMAP_IMAGE])
                )

            return switch

        times = alternate(switcher(ours.page, ".thumb"), switcher(peer, "input[type=radio]"), 24)
        assert len(ours.requests) == asked, "switching heads waited for the server"
        yield Row(f"Switch head, {len(ours.drawn())} tokens", *times, "ms", 1 / 3)


def flow_frames() -> Iterator[Row]:
    with chromium() as browser, serving() as url:
        tab = Tab(browser, url).open("decode", text=TWENTY_TOKENS)
        tokens = len(tab.texts(".flow-encoder .token"))
        frames = tab.page.evaluate(FRAME_TIMES)
    yield Limit(f"Flow playing {tokens} tokens, median frame", statistics.median(frames), 20, "ms")


def _passage(tokens: int, first: str = "the") -> str:
    words = cycle("small boat left the old harbour at dawn . the".split())
    return " ".join([first, *(next(words) for _ in range(tokens - 3))])


def _bertviz(browser: Browser, tokens: int) -> tuple[float, float]:
    """Milliseconds and bytes, from computed attention to its head view drawn."""
    from bertviz import head_view

    trace = heedmap.load(BERT).trace(_passage(tokens))
    attention = [torch.tensor(layer.weights)[None] for layer in trace.attentions]
    page = browser.new_page()

    def from_npm(route: Any) -> None:
        name = route.request.url.rpartition("/")[2].partition(".")[0]
        route.fulfill(path=ROOT / "node_modules" / PEER_SCRIPTS[name])

    page.route("http*://**/*", from_npm)  # it asks a CDN; no request leaves this machine
    with tempfile.TemporaryDirectory() as folder:
        path, started = Path(folder, "view.html"), time.perf_counter()
        html = head_view(
            attention, trace.attention("encoder").key_tokens, html_action="return"
        ).data
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri(), timeout=0)
        page.wait_for_function(
            f"document.querySelectorAll('line').length >= {12 * tokens**2}", timeout=0
        )
        elapsed = 1000 * (time.perf_counter() - started)
    page.close()
    return elapsed, len(html)


def _heedmap(tab: Any, tokens: int) -> tuple[float, float]:
    """The same, in the open app: the server has the trace, and the sentence is entered."""
    results = []
    for first in ("one", "that", "this"):
        text = _passage(tokens, first)
        ask(tab.url, "links", model=BERT, request={"text": text})
        tab.page.evaluate("performance.clearResourceTimings()")
        tab.sentence.fill(text)
        started = time.perf_counter()
        tab.page.keyboard.press("Enter")
        tab.page.wait_for_function(
            f"location.search.includes('text={first}+')"
            " && document.querySelector('.heedmap[aria-busy=false]')"
        )
        elapsed = 1000 * (time.perf_counter() - started)
        sent = "performance.getEntriesByType('resource').reduce((n, e) => n + e.transferSize, 0)"
        results.append((elapsed, float(tab.page.evaluate(sent))))
    return sorted(results)[1]


def long_input() -> Iterator[Row]:
    with chromium() as browser:
        with serving("--model", BERT) as url:
            tab = Tab(browser, url).open()
            (time_128, bytes_128), (time_512, bytes_512) = _heedmap(tab, 128), _heedmap(tab, 512)
            peak = peak_megabytes(server_process().pid)
        (peer_128, peer_bytes), (peer_64, _) = _bertviz(browser, 128), _bertviz(browser, 64)
    yield Row("BERT at 128 tokens beside BertViz, time", time_128, peer_128, "ms", 1 / 10)
    yield Row(
        "BERT at 128 tokens, our first view beside BertViz's whole data",
        bytes_128 / 1e3,
        peer_bytes / 1e3,
        "kB",
        1 / 50,
    )
    yield Row("BERT at 512 tokens beside BertViz at 64", time_512, peer_64, "ms", 1)
    yield Limit("BERT at 512 tokens, first view", bytes_512 / 1e3, 3000, "kB")
    yield Limit("BERT at 512 tokens, peak memory", peak, 2000, "MB")


def start_up() -> Iterator[Row]:
    def time_to(server: Any, query: str, selector: str) -> float:
        with contextlib.ExitStack() as stack:
            page = stack.enter_context(browser.new_page())

            def start() -> None:
                page.goto(stack.enter_context(server()) + query)
                page.wait_for_selector(selector)

            return milliseconds(start)

    with chromium() as browser:
        times = alternate(
            lambda: time_to(serving, "", ".hm image"),
            lambda: time_to(peer_app, "?bare", "[data-testid=stText]"),
            11,
        )
    yield Row("Command to first picture, beside a bare page", *times, "ms", 1.5)
