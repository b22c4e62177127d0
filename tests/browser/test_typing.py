"""What the user types or presses is theirs, whatever is redrawn meanwhile."""

import re

import pytest

from tests.helpers import FIXTURES, free_port, serving

pytestmark = pytest.mark.full
# As the console reports one.
OUTAGE = re.compile("ERR_|WebSocket|Client Error|not responding|when disconnected")
OWN = "My uncle repairs old clocks."

# A form of the shared controls that redraws itself at once on each change, and on demand.
FORM = """async (root) => {
  const { div, fill } = await import(root + "core/dom.js");
  const c = await import(root + "draw/controls.js");
  const state = (window.state = { a: "", b: 0, slid: 0, clicks: 0, drawn: 0 });
  const host = div("heedmap");
  host.style = "position: fixed; inset: 0; z-index: 9999999; background: white";
  document.body.append(host);
  const set = (changes) => (Object.assign(state, changes), redraw());
  window.redraw = (changes) => {
    const { a, b, slid, clicks } = Object.assign(state, changes);
    fill(host, div("", c.toolbar(
      c.textBox("A", a, (a) => set({ a })),
      c.numberBox("B", b, { min: 0, max: 999, step: 1 }, (b) => set({ b })),
      c.button("Count", () => set({ clicks: clicks + 1 })),
      c.slider("Slide", { min: 0, max: 100, value: slid }, (slid) => set({ slid })),
      c.textArea("Long", "start", (long) => set({ long })),
      div("drawn", ++state.drawn),
    )));
  };
  redraw();
}"""


def test_a_control_in_use_outlives_any_redraw(new_tab, url):
    tab = new_tab(url, has_touch=True).open()
    page, keys = tab.page, tab.page.keyboard
    page.evaluate(FORM, f"{url}_heedmap/web/")
    first = page.get_by_label("A", exact=True)
    count = page.get_by_role("button", name="Count")

    def state(*names):
        return [page.evaluate("state")[name] for name in names]

    first.click()
    keys.type("ac")
    keys.press("ArrowLeft")
    page.evaluate("redraw({a: 'from elsewhere'})")
    keys.type("b")
    keys.press("Tab")
    page.evaluate("redraw()")
    keys.type("42")
    count.click(delay=50)
    assert state("a", "b", "clicks") == ["abc", 42, 1]

    first.fill("by touch")
    count.tap()
    assert state("a", "clicks") == ["by touch", 2]

    count.hover()
    page.mouse.down()
    page.evaluate("redraw({clicks: 10})")
    page.mouse.up()
    assert state("clicks") == [11]  # the newest listener ran, and only that one

    first.focus()
    page.evaluate("redraw({a: 'reset'})")
    assert first.input_value() == "reset"

    page.get_by_label("Long").select_text()
    page.evaluate("redraw()")
    keys.type("over")
    keys.press("Control+Enter")
    assert state("long") == ["over"]

    box = page.get_by_label("Slide", exact=True).bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=6)
    page.mouse.up()
    assert state("slid") == [100]
    assert tab.texts(".drawn") == [str(*state("drawn"))]


def test_tab_then_typing_sets_the_next_box_in_the_lab(tab):
    tab.open("lab", tool="steer", strategy="sample")
    tab.page.get_by_label("Top-p").fill("0.9")
    tab.key("Tab")
    tab.page.keyboard.type("42")
    tab.key("Enter")
    assert (tab.link["top_p"], tab.link["seed"]) == ("0.9", "42")


def test_a_sentence_is_taken_by_enter_by_tab_and_by_a_tap_elsewhere(new_tab, url, model):
    tab = new_tab(url, has_touch=True, viewport={"width": 390, "height": 800}).open(text="")
    keys = tab.page.keyboard
    tab.sentence.tap()
    keys.type("I miss")
    tab.page.set_viewport_size({"width": 390, "height": 500})  # a phone's keyboard opens
    tab.settle()
    keys.type(" you.")
    keys.press("Shift+Enter")
    keys.type("Come home.")
    assert tab.key("Enter").link["text"] == "I miss you.\nCome home."
    assert tab.text(".output") == model.trace("I miss you.\nCome home.").output
    keys.type("!")
    assert tab.key("Tab").link["text"].endswith("home.!")
    tab.sentence.fill(OWN)
    tab.page.get_by_role("button", name="Share").tap()
    tab.page.get_by_role("dialog").wait_for()
    assert tab.settle().link["text"] == OWN


def test_the_sentence_and_the_model_outlive_a_restart(new_tab):
    port = free_port()
    with serving(port=port) as url:
        tab = new_tab(url).open()
        tab.page.get_by_role("combobox", name="Model").click()
        tab.page.get_by_role("combobox", name="Model").fill(str(FIXTURES / "checkpoint-v1"))
        tab.key("Enter").wait_for_link(model="checkpoint-v1").type_sentence("2 7 1")
        before = tab.press("Lines").link
    with serving(port=port):
        tab.type_sentence("3 1 4 1").page.get_by_text("1 4 1 3", exact=True).wait_for()
        tab.type_sentence("2 7 1")
        assert tab.go_to("Decode").text(".output") == "1 7 2"
        assert tab.go_to("Explore").link == before
        assert tab.sentence.input_value() == "2 7 1" and not tab.texts(".notice")
        tab.page.close()
    tab.problems[:] = [each for each in tab.problems if not OUTAGE.search(each)]


def test_a_dropped_request_is_sent_again_and_a_dead_server_is_asked_again(tab, model):
    drops = [1]

    def drop(route):
        drops[0] -= 1
        route.abort() if drops[0] >= 0 else route.continue_()

    tab.open().page.route("**/ask/trace", drop)
    assert tab.type_sentence(OWN).text(".output") == model.trace(OWN).output
    drops[0] = 99
    assert "cannot be reached" in tab.type_sentence("Hello.").text(".notice.error")
    drops[0] = 0
    tab.page.wait_for_selector(".notice.error", state="detached")
    assert tab.settle().text(".output") == model.trace("Hello.").output
    tab.problems[:] = [each for each in tab.problems if not OUTAGE.search(each)]


def test_own_text_carries_over_to_another_model_and_an_example_gives_way(tab):
    english = tab.open().link["text"]
    tab.pick_model("Chinese → English")
    assert tab.wait_for_link(model="zh-en").link["text"] != english
    tab.type_sentence("你好").pick_model("English → French")
    assert tab.wait_for_link(model="en-fr").link["text"] == "你好"
    tab.page.get_by_label("Examples").select_option(index=1)
    assert tab.settle().link["text"] == english
    assert tab.press("Restore my text").sentence.input_value() == "你好"


def test_one_click_undoes_a_ready_experiment(tab):
    tab.open("lab", tool="compare", text=OWN, text2="Side B", model="zh-en").press("Experiments")
    tab.page.get_by_role("button", name="Tired or wide?").click()
    tab.page.get_by_role("button", name="Restore my text").click()
    assert (
        tab.wait_for_link(text=OWN, model="zh-en", tool=None).press("Compare").link["text2"]
        == "Side B"
    )
    assert tab.sentence.input_value() == OWN


def test_a_refused_target_keeps_its_box(tab, trace):
    box = tab.open("lab", tool="steer").page.get_by_label("Target")
    box.fill("très " * 400)
    assert "Shorten" in tab.key("Enter").text(".notice.error")
    assert box.input_value() == "très " * 400 and tab.text(".output") == trace.output
    assert not tab.texts(".notice.experiment")


def test_the_labs_bar_is_not_on_the_slides_after_back(tab):
    tab.open("lesson", off="positions").go_to("Lab")
    assert tab.texts(".notice.experiment")
    tab.page.go_back()
    tab.page.wait_for_selector(".page-lesson")
    assert not tab.settle().texts(".notice.experiment")
