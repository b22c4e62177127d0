"""What a newcomer meets in Explore, and its picture alone in another page's frame."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from tests.browser.driver import PHONE
from tests.browser.test_every_screen import FAULTS
from tests.helpers import LONG, SENTENCE, close, until

pytestmark = pytest.mark.full
FRAME = {"viewport": {"width": 760, "height": 480}}
RINGED = """[...document.querySelectorAll('*')]
    .map((e) => [e, getComputedStyle(e)])
    .filter(([, style]) => /26, 157, 179/.test(style.outlineColor + style.stroke))
    .map(([e]) => e.ariaLabel ?? e.pathname?.split('/').pop() ?? e.getAttribute('class'))"""


def test_it_leads_with_one_word_and_keeps_the_rest_behind_a_button(tab, trace):
    weights = trace.attention("cross", 2).weights[1]
    tab.open(layer=2, head=1)
    assert (
        tab.text(".lead") == f"To write “voiture”, this head takes {weights[5, 4]:.0%} from “car”."
    )
    assert not tab.page.locator(".explore :is(select, input, .stage)").filter(visible=True).count()
    x, y = tab.cell(6, 0)
    tab.page.mouse.click(x - 60, y)  # on the row's label
    assert f"“rouge”, this head takes {weights[6, 3]:.0%} from “red”" in tab.settle().text(".lead")
    before = tab.cell(3, 2)
    assert tab.click_cell(3, 2).cell(3, 2) == before and tab.texts(".stage")
    assert tab.open(merge=1).page.get_by_label("Merge pieces").is_visible()


def test_the_guide_comes_once_points_at_the_screen_and_can_be_called_again(tab, new_tab, url):
    assert not new_tab(url).open(text=SENTENCE).page.locator(".guide").is_visible()
    tab.open()
    for target in ("Sentence", "lit-row", "All heads"):
        assert tab.page.evaluate(RINGED) == [target] and not tab.page.evaluate(FAULTS)
        tab.press("Next")
    assert tab.page.evaluate(RINGED) == ["lesson"]
    tab.press("Open the lesson").page.wait_for_selector(".page-lesson")
    assert not tab.open().page.locator(".guide").is_visible()
    assert tab.press("Positions").press("What am I looking at?").text(".guide-count") == "1 of 4"
    assert tab.press("Next").page.evaluate(RINGED) == ["lit-row"] and "view" not in tab.link
    assert (
        tab.press("What am I looking at?").type_sentence("Hello").text(".guide-count") == "2 of 4"
    )
    assert "“!”" not in tab.text(".lead")
    assert not tab.press("Close the guide").page.evaluate(RINGED)


def test_on_a_phone_the_guide_goes_to_the_heads(new_tab, url):
    tab = new_tab(url, **PHONE).open().press("Next").press("Next")
    until(lambda: 0 < tab.page.locator(".thumb").first.bounding_box()["y"] < 800)
    assert 0 < tab.page.locator(".guide").bounding_box()["y"] < 800


def test_on_a_phone_a_swipe_scrolls_a_double_tap_zooms_and_a_thumbnail_shows_its_head(new_tab, url):
    tab = new_tab(url, **PHONE).open(text=LONG, kind="encoder")
    plot, touch = tab.page.locator(".js-plotly-plot"), tab.context.new_cdp_session(tab.page)
    plot.scroll_into_view_if_needed()
    whole, (x, y) = tab.texts(".ytick"), tab.cell(15, 15)
    for kind, rise in [("touchStart", 0), *(("touchMove", 20 * i) for i in range(1, 6))]:
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - rise}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    until(lambda: tab.cell(15, 15)[1] < y - 40)
    assert tab.texts(".ytick") == whole
    tab.open(text=LONG, kind="encoder")
    plot.scroll_into_view_if_needed()
    tab.page.clock.install()  # a busy machine must not part the two taps
    tab.page.clock.pause_at(tab.page.evaluate("Date.now()") / 1000 + 5)
    for _ in range(2):
        tab.page.touchscreen.tap(*tab.cell(15, 15))
    tab.page.clock.run_for(1000)
    tab.page.clock.resume()
    tab.page.wait_for_selector(".cells text")
    assert "key" not in tab.link
    tab.page.get_by_role("button", name="Cross-attention, layer 2, head 0").tap()
    assert 0 <= tab.settle().page.locator(".lead").bounding_box()["y"] < 500


def test_a_long_texts_chosen_cell_is_in_view_and_named_in_every_view(tab):
    tab.open(text=LONG, layer=2, head=4, token=30, key=3)
    assert "roughly aligns" in tab.text(".summary") and "named)" in tab.texts(".marks text")[1]
    height = "(root) => (root.ariaBusy = 'true') && root.querySelector('.status').offsetHeight"
    idle = tab.page.locator(".status").bounding_box()["height"]
    assert abs(tab.page.locator(".heedmap").evaluate(height) - idle) < 1  # working moves nothing
    tab.page.locator(".heedmap").evaluate("(root) => (root.ariaBusy = 'false')")
    for view in ("Heatmap", "Lines", "Q K V", "Text"):
        assert not tab.press(view).page.evaluate(FAULTS), view
    assert not tab.open(text=LONG, token=30, merge=1, hide=1).page.evaluate(FAULTS)


def test_a_crowded_heatmap_prints_its_large_weights_and_the_chosen_row(tab, model):
    text = "My brother bought a red car yesterday and then we all went to see our friends."
    weights = model.trace(text).attention("encoder", 0).weights[1]
    least = np.where(np.arange(len(weights)) == 4, 0.005, 0.1)[:, None]
    tab.open(text=text, kind="encoder", layer=0, head=1, token=4)
    close(tab.numbers(".cells text"), weights[weights >= least], 0.0051)


def assert_fills_the_frame(frame):
    frame.wait_for_selector('.heedmap.bare[aria-busy="false"]')
    cells = frame.evaluate("document.querySelector('.nsewdrag').getBoundingClientRect().toJSON()")
    assert cells["height"] > 0.6 * 480 and cells["bottom"] < 480
    assert frame.locator(".ytick").count() == 10
    assert frame.evaluate("(root = document.querySelector('.bare')).scrollHeight <= innerHeight")
    assert not frame.locator(".thumb, .heedmap-bar, .status, h1").filter(visible=True).count()


def test_shares_frame_and_an_exported_file_show_the_picture_alone(tab, new_tab, trace, tmp_path):
    code = tab.open(layer=1, head=3).press("Share").page.get_by_label("Embed code").input_value()
    assert re.fullmatch(r'<iframe src="[^"<>]+bare=1"[^<>]+></iframe>', code)
    (tmp_path / "course.html").write_text(code)
    course = new_tab("")
    course.page.goto((tmp_path / "course.html").as_uri())
    assert_fills_the_frame(course.page.frames[1])

    (tmp_path / "file.html").write_bytes(
        tab.press("Close").press("Export").download("HTML").read_bytes()
    )
    saved = new_tab(f"{(tmp_path / 'file.html').as_uri()}#bare=1", **FRAME).open()
    assert_fills_the_frame(saved.page)
    close(saved.choose("Head", "5").drawn(), trace.attention("cross", 1).weights[5])
    saved.press("Options")
    for view in ("Lines", "Q K V", "Positions", "Text"):
        assert not saved.press(view).page.evaluate(FAULTS), view
        assert saved.page.evaluate("document.querySelector('.bare').scrollHeight") <= 480, view


def test_a_files_sum_row_lies_under_the_last_key(tab):
    tab.open(text=LONG, view="qkv", token=30).press("Export")
    texts = ET.parse(tab.download("SVG")).getroot().findall("./{*}g/{*}text")
    heights = {text.text: float(text.get("y")) for text in texts}
    assert heights["Key"] < heights["When"] < heights["<end>"] < heights["sum z"]


def test_share_says_when_others_cannot_open_the_model(tab, downloaded):
    assert "--model" not in tab.open().press("Share").text("dialog")
    said = tab.open(model="t5-small").press("Share").text("dialog")
    assert "Only you can open t5-small" in said and "--host 0.0.0.0 --model t5-small" in said


def test_a_framed_decode_stays_decode_and_both_its_pictures_open_on_one_layer(new_tab, url):
    text = "The children played in the garden while their mother cooked the dinner."
    tab = new_tab(url, **FRAME).open("decode", bare=1, text=text)
    assert tab.texts(".block.cross") and not tab.texts(".block.cross[role=link]")
    layer = tab.page.get_by_label("Layer", exact=True)
    before = layer.input_value()
    assert tab.press("Matrices") and layer.input_value() == before


def test_the_guide_does_not_paint_over_a_thin_row(tab):
    row = tab.open().type_sentence(LONG).page.locator(".lit-row")
    width = "row => getComputedStyle(row).strokeWidth"
    guided = row.evaluate(width)
    assert tab.page.evaluate(RINGED) == ["lit-row"]
    tab.press("Close the guide")
    assert guided == row.evaluate(width)
