"""A seeded random walk through the app. After each step the link, the page and the API agree."""

import random
from difflib import unified_diff
from functools import cache
from pprint import pformat
from urllib.parse import urlsplit

import pytest

import heedmap
from tests.browser.test_choices import assert_block_opens_its_number
from tests.browser.test_links import LOOK
from tests.helpers import no_downloads, serving

pytestmark = pytest.mark.full
STEPS = 45  # for each seed
MODELS = {"en-fr": "English → French", "zh-en": "Chinese → English"}
TEXTS = ["I miss you.", "The cat is black.", "我是学生。"]
CARDS = ["Take away word order", "Which heads matter?", "Watch beam search"]
# The controls that leave the page as a link can give it. A guess, say, is in no link.
BUTTONS = """.page :is(.segmented button, .thumb, .head-grid button, .lab-controls button.bar,
    .lab-tools button, .dots button, .chips button, [aria-label="Step forward"],
    [type=checkbox]):enabled, .notice.experiment button, .heedmap-bar button"""
load = cache(heedmap.load)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """Compare lists the downloaded models, so another test's download would change the walk."""
    with serving(env=no_downloads(tmp_path_factory.mktemp("cache"))) as address:
        yield address


def output_of(link):
    """What the API writes for the request that a link describes."""
    options = {name: False for name in link.get("off", "").split(",") if name}
    for name in ("ablate", "block"):
        triples = [each.split(".") for each in link.get(name, "").split(",") if each]
        options[name] = [(kind, int(a), int(b)) for kind, a, b in triples]
    forced = [int(each) for each in link.get("forced", "").split(",") if each]
    options |= {"strategy": link.get("strategy", "greedy"), "target": forced or link.get("target")}
    return load(link["model"]).trace(link["text"], **options).output


class Walker:
    def __init__(self, tab, seed):
        self.tab, self.random = tab, random.Random(seed)
        self.visited = []  # the pages that Back leads to
        self.numbers_opened = 0

    @property
    def page(self):
        return urlsplit(self.tab.page.url).path.strip("/") or "explore"

    def visit(self, page):
        if page != self.page:
            self.visited.append(self.page)
            self.tab.go_to(page.title())

    def any_of(self, selector):
        found = self.tab.page.locator(selector).filter(visible=True)
        return found.nth(self.random.randrange(found.count())) if found.count() else None

    def turn_page(self):
        self.visit(self.random.choice(["explore", "decode", "lesson", "lab"]))

    def type(self):
        self.tab.type_sentence(self.random.choice(TEXTS))

    def change_model(self):
        (other,) = set(MODELS) - {self.tab.link["model"]}
        self.tab.pick_model(MODELS[other])
        self.tab.wait_for_link(model=other)

    def click(self):
        if button := self.any_of(BUTTONS):
            button.click()

    def choose(self):
        if menu := self.any_of(".page select"):
            menu.select_option(index=self.random.randrange(menu.locator("option").count()))

    def use_tool(self):
        self.visit("lab")
        self.any_of(".lab-tabs button, .lab-tools button").click()

    def experiment(self):
        self.visit("lab")
        if "tool" in self.tab.link:
            self.tab.press("Experiments")
        self.tab.page.get_by_role("button", name=self.random.choice(CARDS)).click()

    def open_block(self):
        self.visit("decode")
        self.tab.press("Flow")
        block = self.any_of(".flow-main :is(.block.cross, .block.masked)")
        self.numbers_opened += assert_block_opens_its_number(
            self.tab, block.get_attribute("data-key")
        )
        self.visited.append("decode")

    def back(self):
        if self.visited:
            self.tab.page.go_back()
            self.tab.page.wait_for_selector(f".page-{self.visited.pop()}", state="attached")

    def reload(self):
        before = self.tab.link
        self.tab.page.reload()
        assert self.tab.settle().link == before


def look(tab):
    tab.settle().page.wait_for_selector('[data-key="job"]', state="detached")
    return tab.settle().page.evaluate(LOOK, ".heedmap .page"), tab.text(".output")


def differences(one, other):
    lines = (pformat(each, width=200).splitlines() for each in (one, other))
    return "\n".join(unified_diff(*lines, n=1))


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_random_walk(tab, new_tab, url, seed):
    walker, fresh, done = (
        Walker(tab.open().press("Close the guide").options(), seed),
        new_tab(url),
        [],
    )
    moves = [walker.turn_page, walker.type, walker.change_model, walker.use_tool, walker.back]
    moves += [walker.experiment, walker.open_block, walker.reload]
    moves += [walker.click] * 5 + [walker.choose] * 2
    while len(done) < STEPS:
        for move in walker.random.sample(moves, len(moves)):
            move()
            shown = look(tab)
            done.append(f"{move.__name__}: {tab.page.url}")
            fresh.page.goto(tab.page.url)
            changed = differences(shown, look(fresh))
            assert not changed, "\n".join([*done, changed])
            fresh.page.evaluate("sessionStorage.clear()")
            assert not tab.texts(".notice.error"), done
            assert walker.page == "lesson" or shown[1] == output_of(tab.link), done
    assert walker.numbers_opened
