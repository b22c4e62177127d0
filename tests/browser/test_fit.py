"""The picture fills the room below Streamlit's frame, in whatever order their parts arrive."""

import pytest

pytestmark = pytest.mark.full
HEIGHT = "document.querySelector('.js-plotly-plot').layout.height"
NOTE_BUSY = """() => { window.busyWas = [];
  new MutationObserver((changes) => busyWas.push(...changes.map((each) => each.oldValue))).observe(
    document.querySelector(".heedmap"), {attributeFilter: ["aria-busy"], attributeOldValue: true});
}"""


def test_the_first_picture_does_not_wait_for_streamlit_to_add_our_style(new_tab, url):
    usual = new_tab(url).open(kind="decoder").page.evaluate(HEIGHT)
    slow, held = new_tab(url), []
    slow.page.route("**/static/js/Html.*.js", lambda route: held.append(route))
    assert slow.open(kind="decoder").page.evaluate(HEIGHT) == usual
    assert held, "Streamlit no longer loads st.html's code by this name."


def test_the_picture_is_fitted_again_when_what_is_above_it_grows_or_shrinks(tab):
    usual = tab.open(kind="decoder").page.evaluate(HEIGHT)
    style = tab.page.add_style_tag(content=".st-key-sentence-bar { padding-top: 80px }")
    tab.page.wait_for_function(f"{HEIGHT} === {usual - 80}")
    style.evaluate("style => style.remove()")
    tab.page.wait_for_function(f"{HEIGHT} === {usual}")


def test_a_taller_window_redraws_the_picture_once(tab):
    usual = tab.open(kind="decoder").page.evaluate(HEIGHT)
    tab.page.evaluate(NOTE_BUSY)
    tab.page.set_viewport_size({"width": 1280, "height": tab.page.viewport_size["height"] + 40})
    tab.page.wait_for_function(f"{HEIGHT} === {usual + 40}")
    assert tab.settle().page.evaluate("busyWas") == ["false", "true"]
