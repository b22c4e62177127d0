"""What the user types or presses is theirs, whatever is redrawn meanwhile."""

from urllib.parse import parse_qsl, urlsplit

import pytest

pytestmark = pytest.mark.full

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
      div("drawn", ++state.drawn),
    )));
  };
  redraw();
}"""


def link_of(tab):
    return dict(parse_qsl(urlsplit(tab.page.url).query, keep_blank_values=True))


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
    assert (link_of(tab)["top_p"], link_of(tab)["seed"]) == ("0.9", "42")
