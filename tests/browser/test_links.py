"""The address bar reproduces every view, and no link breaks a page."""

import random
import re
from functools import cache

import pytest

from tests.browser.test_lesson import STEPS, move_on
from tests.helpers import MARKUP, javascript_export, run
from viz.server.catalog import Catalog

pytestmark = pytest.mark.full
CONTROLS = ".stage-area :is(.segmented, input)"
# What a reader would see: the words, the controls' values and the plotted numbers.
LOOK = """(selector) => { const root = document.querySelector(selector);
  const shown = (what) => [...root.querySelectorAll(what)].filter((e) => !e.closest('[hidden]'));
  return [
    shown(':not(svg, svg *, style)').map((e) =>
        [e.childElementCount ? '' : e.textContent, e.value, e.checked, e.ariaPressed].join()),
    shown('.js-plotly-plot').map((p) =>
        JSON.stringify(p.data.map((d) => d.z ?? d.y))),
] }"""
HOSTILE = ["", "-1", "0", "7", "9999999", "mean", "constructor", "__proto__", "cross.1.2"]
HOSTILE += ["cross.99.0", "beam", "1,2", "1", "2", "\u202e%", MARKUP]


@cache
def parameter_names():
    names = javascript_export("core/store.js", "PARAMETERS")
    return [name for name in names if name not in ("text", "model")]


def assert_reproduced(tab, other, selector):
    other.page.goto(tab.page.url)
    assert other.settle().page.evaluate(LOOK, selector) == tab.page.evaluate(LOOK, selector)
    assert not other.texts(".notice")


def change(control):
    sort = control.get_attribute("type")
    if sort is None:
        control.locator('[aria-pressed="false"]').last.click()
    else:
        most = control.get_attribute("max") or "Hier, j'ai dormi"
        least = control.get_attribute("min") or "Demain, je dormirai"
        control.fill(least if control.input_value() == most else most)
        control.blur()


def test_the_address_bar_reproduces_the_view_across_pages(tab, new_tab):
    tab.open().type_sentence("Hello & goodbye?").press("Cross-attention, layer 0, head 2")
    tab.click_cell(1, 0).go_to("Decode").press("Back to the start")
    tab.press("Step forward").choose("Speed", "2×")
    other = new_tab(tab.page.url).open()
    assert other.text(".scrubber .field-value").startswith("2 /")
    assert other.page.get_by_label("Speed").input_value() == "2×"
    other = new_tab(tab.go_to("Explore").page.url).open()
    assert other.page.get_by_label("Sentence", exact=True).input_value() == "Hello & goodbye?"
    assert other.text(".detail h2") == "Cross-attention, layer 0, head 2"
    assert other.text(".cell-calculation") == tab.text(".cell-calculation")


def use_every_control(tab, other, steps):
    """Each step's link must then show the same in `other`. Returns how many had controls."""
    changed = 0
    tab.open("lesson", at=steps[0].scene)
    for step in steps:
        controls, before = tab.page.locator(CONTROLS), tab.page.url
        for index in reversed(range(controls.count())):
            change(controls.nth(index))
            tab.settle()
        if controls.count():
            changed += 1
            assert tab.page.url != before, step.scene
            assert_reproduced(tab, other, ".lesson")
        move_on(tab)
    return changed


def test_every_control_of_the_lesson_is_in_the_link(tab, new_tab, url, downloaded):
    assert use_every_control(tab, new_tab(url), STEPS) >= 15
    assert "lesson." not in tab.go_to("Explore").page.url


def test_a_new_sentence_drops_the_edited_reference(tab, model):
    tab.open("lesson", at="teacher-forcing", **{"lesson.reference": "Non."})
    reference = tab.type_sentence("I miss you.").page.get_by_label("Reference").input_value()
    assert reference == model.trace("I miss you.").output


def test_the_lab_and_a_training_run_are_in_the_link(tab, new_tab, url):
    other = new_tab(url)
    assert_reproduced(tab.open("lab", tool="find").press("Built-in text"), other, ".page")

    tab.open("train").press("Copy").choose("Heads", "4").choose("Layers", "2").press("Train")
    tab.page.get_by_text(re.compile(r"Training\. Step [1-9]")).wait_for()
    tab.press("Stop").page.get_by_text("Stopped. Step").wait_for()
    tab.choose("Layer", "0").choose("Head", "3").page.get_by_label("Moment of the run").fill("0")
    other.page.goto(tab.settle().page.url)
    other.page.get_by_text("Looking back at step 0,").wait_for()
    assert other.settle().page.evaluate(LOOK, ".page") == tab.page.evaluate(LOOK, ".page")


def test_a_link_into_an_exported_file_works_while_the_file_is_open(new_tab, tmp_path):
    assert run("export", "I miss you.", "-o", tmp_path / "page.html")[0] == 0
    tab = new_tab((tmp_path / "page.html").as_uri(), offline=True).open()
    tab.page.evaluate("location.hash = 'kind=decoder&layer=1&head=5'")
    tab.page.get_by_role("heading", name=re.compile("layer 1, head 5")).wait_for()


def test_a_text_too_long_for_a_link_is_left_out_and_both_ends_are_told(tab, new_tab, url):
    long = "我们明天去图书馆。" * 106
    tab.open(model="zh-en").sentence.fill(long)
    tab.key("Enter").wait_for_link(left_out="text")
    assert len(tab.page.url) < 8000 and "too long for a link" in tab.text(".notices")
    other = new_tab(tab.page.url).open()
    assert "text was too long for it" in other.text(".notices") and other.drawn().size
    tab.page.reload()
    assert tab.settle().sentence.input_value() == long
    assert new_tab(url).open(text=long).sentence.input_value() == long  # an older, longer link


def test_forced_ids_are_never_read_in_another_vocabulary(tab, trace):
    own = Catalog().backend("en-fr").description.vocabulary
    link = {"text": trace.request.text, "forced": trace.steps[0].candidates[1].id}
    assert tab.open(**link, vocab=own).text(".output") != trace.output and tab.link["vocab"] == own
    for mark in ({"vocab": "00000000"}, {"model": "not-here"}, {}):
        assert tab.open(**link, **mark).text(".output") == trace.output
        assert "another vocabulary" in tab.text(".notices") and "forced" not in tab.link
    notices = tab.open(model="zh-en", forced=9).text(".notices")
    assert "another vocabulary" in notices and "output forced" not in notices


def test_stale_links_open_with_a_note(tab, trace):
    tab.open(model="../model", layer=99, head="x", view="<b>")
    assert len(tab.texts(".notice")) == 3 and not tab.texts(".notice.error")
    assert f"layer {trace.attentions[-1].layer}" in tab.text(".detail h2")
    tab.open(ablate="cross.9.9")
    assert "ignored" in tab.text(".notice") and tab.drawn().size
    tab.open("lesson", at="pencil", **{"lesson.pencil": "1,2", "lesson.pencil_query": 2})
    assert "ignored: lesson.pencil." in tab.text(".notice") and tab.texts(".calc-weight")


PLACES = [("", {}), ("decode", {}), ("train", {"run": ""})]
PLACES += [("lab", {"tool": tool}) for tool in ("find", "compare", "break", "steer")]
PLACES += [("lesson", {"at": at}) for at in ("?", "pencil", "waves", "two-ways", "pronoun")]


@pytest.mark.parametrize(("page", "fixed"), PLACES)
def test_mangled_links_never_break_a_page(tab, page, fixed):
    rng = random.Random(f"{page}{fixed}")
    link = {name: rng.choice(HOSTILE) for name in parameter_names()}
    tab.open(page, **(link | fixed))
    assert tab.page.locator(".heedmap .page").is_visible() and not tab.texts(".notice.error")


def test_the_home_page_also_opens_by_its_name(tab, url):
    tab.open("explore", text="Is 1 & 1 two?", head=3)
    assert tab.page.url.startswith(f"{url}?") and "head=3" in tab.page.url
    assert tab.page.get_by_label("Sentence", exact=True).input_value() == "Is 1 & 1 two?"
    assert not tab.page.get_by_role("dialog").count()
