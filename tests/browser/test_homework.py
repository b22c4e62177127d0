"""The homework in the app. test_site.py does the same sheet on the static site."""

import csv
import re

import pytest

from heedmap.cli import main
from tests.browser.driver import PHONE
from tests.browser.test_access import serious_faults
from tests.browser.test_every_screen import FAULTS
from tests.helpers import INJECTION

pytestmark = pytest.mark.full


def begin(tab, name):
    tab.page.locator(".homework-top input").fill(name)
    return tab.key("Enter")


def card(tab, number):
    return tab.page.locator(".task").nth(number - 1)


def visit(tab, number):
    """Open a task's view, and return the numbers and words that its banner names."""
    card(tab, number).locator("button.link").click()
    tab.page.wait_for_selector(".open-task")
    tab.settle()
    return tab.texts(".open-task b")


def come_back(tab, number, *answer):
    """The task's first control has the focus, so the answer is typed with no click."""
    tab.page.locator(".open-task .primary").click()
    tab.page.wait_for_selector(".task")
    assert tab.settle() and card(tab, number).locator(":focus").count() == 1
    for part in answer:
        tab.page.keyboard.type(str(part))
        tab.key("Tab")


def best_head(tab):
    tab.page.wait_for_selector('[data-key="job"]', state="detached")
    name = tab.settle().text(".lab-controls button.bar")
    return re.search(r"(encoder|decoder|cross)\D+(\d)\D+(\d)", name).groups()


def do_the_sheet(tab):
    """Each answer is worked by hand, or read off the view that its task opens."""
    q, k = ([int(n) for n in re.findall(r"-?\d", each.replace("−", "-"))] for each in visit(tab, 1))
    come_back(tab, 1, sum(a * b for a, b in zip(q, k, strict=True)) / 2)
    powers = [2.718 ** float(n) for n in visit(tab, 2)[0].replace("−", "-")[1:-1].split(",")]
    come_back(tab, 2, f"{powers[1] / sum(powers):.2f}".replace(".", ","))

    text, _, _, word = visit(tab, 3)
    come_back(tab, 3, f"{tab.settle().drawn()[text[:-1].split().index(word)].max():.2f}")
    visit(tab, 4)
    rows = len(tab.drawn())
    come_back(tab, 4, rows * (rows - 1) // 2)

    for group, word in zip(("From", "To"), visit(tab, 5)[1:], strict=True):
        chips = tab.page.get_by_role("group", name=group, exact=True)
        chips.get_by_role("button", name=word, exact=True).click()
    come_back(tab, 5, *best_head(tab)[1:])
    word = visit(tab, 6)[1]
    while f"write “{word}”" not in tab.text(".player-picture"):
        tab.press("Step forward")
    come_back(tab, 6, re.search(rf"{word}([\d.]+%)", tab.text(".player-picture"))[1])
    visit(tab, 7)
    kind, layer, head = best_head(tab)
    come_back(tab, 7, kind[0], layer, head)

    layers, _, shared, width, tokens = map(int, visit(tab, 8))
    assert tab.texts(".calculator")
    come_back(tab, 8, f"{2 * 2 * layers * shared * width * tokens / 1e6:.0f} MB")


def mark(tab, folder):
    handed_in = tab.download("Hand in")
    assert main(["mark", str(handed_in), "-o", str(folder / "marks.csv")]) == 0
    (row,) = csv.DictReader((folder / "marks.csv").read_text("utf-8-sig").splitlines())
    return row


def test_a_sheet_done_from_its_views_gets_full_marks(tab, tmp_path):
    tab.open(model="zh-en", off="positions").go_to("Homework")
    do_the_sheet(begin(tab, "Noor 2027"))
    tab.page.reload()
    assert "8 of 8" in tab.settle().text(".homework-foot")
    assert "Noor" not in tab.page.url
    row = mark(tab, tmp_path)
    assert (row["name"], row["mark"]) == ("'Noor 2027", "8"), row


def test_answers_outlast_a_mistyped_name_and_a_language_until_they_are_cleared(new_tab, url):
    tab = begin(new_tab(url, **PHONE, color_scheme="dark").open("homework"), INJECTION)
    assert not tab.page.evaluate(FAULTS)
    card(tab, 1).get_by_label("Answer").tap()
    tab.page.keyboard.type("seven")
    tab.key("Tab").page.wait_for_selector(".task .notice.error")
    assert not serious_faults(tab)
    card(tab, 2).get_by_label("Answer").fill("0.2")  # and the box is never left
    tab.page.reload()
    assert "1 of 8" in tab.settle().text(".homework-foot")
    tab.download("Hand in")
    assert "marked: 1, 3, 4, 5, 6, 7, 8." in tab.text(".homework > :last-child")

    tab.page.locator(".homework-top input").fill("Another")
    assert card(tab.key("Tab"), 2).get_by_label("Answer").input_value() == "0.2"
    assert "0 of 8" in tab.press("Get my tasks").text(".homework-foot")
    tab.press(INJECTION).choose("Language", "한국어")
    assert card(tab, 2).get_by_label("답").input_value() == "0.2"
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390

    assert tab.press("이 컴퓨터에서 지우기").press("취소").texts(".task")
    assert not tab.press("이 컴퓨터에서 지우기").press("지우기").texts(".task")
    stored = tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert "heedmap-homework" not in stored and "seven" not in stored and "script" not in stored
    assert tab.page.locator(".homework-top input").input_value() == ""


def test_a_task_notices_another_sentence_and_outlasts_back_and_forward(tab):
    text, *_ = visit(begin(tab.open("homework"), "Kim"), 3)
    link, stray = tab.link, tab.page.get_by_role("button", name="another sentence or model")
    assert not stray.count() and tab.type_sentence("Hello")
    stray.click()
    assert tab.wait_for_link(text=text).link == link
    tab.page.go_back()
    tab.page.wait_for_selector(".task")
    tab.page.go_forward()
    assert text in tab.text(".open-task")
    assert not tab.press("Hide the task").texts(".open-task")
