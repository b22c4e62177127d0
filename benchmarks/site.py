"""The static site beside the server and an exported file, and marking its homework.

python -m benchmarks.site EN_FR_DEV EN_ZH_DEV compares its numbers with torch's, on dev sentences.
"""

import gzip
import json
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import heedmap
from benchmarks.classroom import sentences
from benchmarks.drawing import chromium
from benchmarks.measure import Limit, Row, alternate, milliseconds
from model.backends.locate import BUNDLED_MODELS, load_backend
from recipes.recipe import read_pairs
from tests.browser.driver import SiteTab, Tab
from tests.helpers import SENTENCE, run, serving, static_host
from viz.homework.file import HandedIn, homework_bytes
from viz.homework.tasks import set_tasks, tasks_digest, weights_digest

FILES = DEV_SENTENCES = 200
ENTER_TO_PAINT = """async (text) => {
  const image = () => document.querySelector('.hm image').href.baseVal, before = image();
  const box = document.querySelector('.heedmap-bar textarea'), started = performance.now();
  box.value = text;
  box.dispatchEvent(new Event('change'));
  do await new Promise(requestAnimationFrame); while (image() === before);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - started;
}"""
# The page's own modules give the weights that it would draw, from its model in a new Worker.
WEIGHTS = """async ([model, text]) => {
  const names = ['frame/packed', 'site/engine', 'core/server', 'core/trace'];
  const [{ embedded }, { Engine }, { remembering }, { Trace }] =
    await Promise.all(names.map((name) => import(`heedmap/${name}.js`)));
  window.engine ??= new Engine(embedded);
  const server = remembering((question, args) => engine.ask(model, question, args));
  const trace = await Trace.load(server, model, { text });
  const heads = trace.kinds.flatMap((kind) => trace.headsOf(kind));
  const weights = await Promise.all(heads.map((id) => trace.weights(id)));
  return JSON.stringify([trace.info.output, weights.flatMap(({ data }) => [...data])]);
}"""


@cache
def _built() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    assert run("site", folder.name)[0] == 0
    assert run("export", SENTENCE, "-o", Path(folder.name, "exported.html"))[0] == 0
    return folder


@contextmanager
def _hosted() -> Iterator[tuple[Any, str]]:
    with chromium() as browser, static_host(_built().name) as (url, _):
        yield browser, url


def _megabytes(browser: Any, url: str, model: str) -> float:
    tab = SiteTab(browser, url).open(model=model).wait_for_model()
    paths = {urlsplit(request).path[1:] or "index.html" for request in tab.requests}
    tab.context.close()
    files = (Path(_built().name, path) for path in paths)
    sizes = (
        f.stat().st_size if f.suffix == ".bin" else len(gzip.compress(f.read_bytes()))
        for f in files
    )
    return sum(sizes) / 1e6


def loading() -> Iterator[Row]:
    def time_to(address: Callable[[ExitStack], str], selector: str) -> float:
        with ExitStack() as stack:
            page = stack.enter_context(browser.new_page())

            def start() -> None:
                page.goto(address(stack), wait_until="commit")
                page.wait_for_selector(selector, state="attached")

            return milliseconds(start)

    def first_picture(path: str) -> Callable[[], float]:
        return lambda: time_to(lambda _: url + path, ".hm image")

    with _hosted() as (browser, url):
        for model in BUNDLED_MODELS:
            yield Limit(f"Site, download for {model}", _megabytes(browser, url, model), 30, "MB")
        times = alternate(first_picture(""), first_picture("exported.html"), 7)
        yield Row("Site, first picture, beside an exported file", *times, "ms", 1.5)
        times = alternate(
            lambda: time_to(lambda _: url, '.site-progress[aria-busy="false"]:empty'),
            lambda: time_to(lambda stack: stack.enter_context(serving()), ".hm image"),
            5,
        )
        yield Row("Site, ready for a new sentence, beside starting the server", *times, "ms", 1.5)


def new_sentence() -> Iterator[Row]:
    texts = [f"Then {text[:-1]} in the old village" for text in sentences(60)]
    texts = [" ".join(text.split()[:10]) + "." for text in texts]
    with _hosted() as (browser, url), serving() as server:

        def typist(tab: Tab) -> Callable[[], float]:
            remaining = iter(texts)

            def enter() -> float:
                tab.page.bring_to_front()
                tab.page.wait_for_timeout(300)
                return float(tab.page.evaluate(ENTER_TO_PAINT, next(remaining)))

            return enter

        tabs = SiteTab(browser, url).open().wait_for_model(), Tab(browser, server).open()
        times = alternate(typist(tabs[0]), typist(tabs[1]), 21)
    yield Row("Site, a new sentence of 10 words, beside the server", *times, "ms", 3)


def agreement(name: str, texts: list[str]) -> tuple[int, float]:
    """How many outputs differ from torch's, and the largest difference in a weight of the rest."""
    model, different, largest = heedmap.load(name), 0, 0.0
    with _hosted() as (browser, url):
        page = SiteTab(browser, url).open(bare=1).page
        for text in texts:
            trace, (output, weights) = (
                model.trace(text),
                json.loads(page.evaluate(WEIGHTS, [name, text])),
            )
            layers = (layer for kind in trace.kinds for layer in trace.layers(kind))
            real = np.concatenate([layer.weights.ravel() for layer in layers])
            if output == trace.output:
                largest = max(largest, float(np.abs(real - weights).max()))
            different += output != trace.output
    return different, largest


def marking() -> Iterator[Row]:
    backend = load_backend("en-fr")
    with tempfile.TemporaryDirectory() as folder:
        for name in map(str, range(FILES)):
            digests = weights_digest(backend), tasks_digest(set_tasks(backend, name))
            Path(folder, name).write_bytes(homework_bytes(HandedIn(name, "", *digests, {})))
        said: list[str] = []
        taken = milliseconds(lambda: said.append(run("mark", folder, "-o", f"{folder}/m.csv")[1]))
    assert f"Marked {FILES} of" in said[0]
    yield Limit(f"Marking {FILES} homework files", taken / 1000, 300, "s")


def main(*dev_files: str) -> int:
    agrees = True
    for name, column, file in zip(BUNDLED_MODELS, (0, 1), dev_files, strict=True):
        sources = list(
            dict.fromkeys(pair[0] for pair in read_pairs(Path(file), column, 1 - column))
        )
        different, largest = agreement(name, random.Random(0).sample(sources, DEV_SENTENCES))
        print(f"{name}: {different} of {DEV_SENTENCES} outputs differ; weights by {largest:.1e}")
        agrees &= not different and largest <= 1e-4
    return int(not agrees)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
