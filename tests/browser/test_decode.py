import numpy as np
import pytest

from tests.browser.test_lesson import THIRTY_WORDS
from tests.helpers import close


def test_each_step_shows_the_traces_values(tab, trace):
    tab.open("decode", picture="matrices", layer=1, head=2, step=0)
    cross, own = (trace.attention(kind, 1) for kind in ("cross", "decoder"))
    for index, step in enumerate(trace.steps):
        assert tab.texts(".bar-label") == [candidate.label for candidate in step.candidates]
        assert tab.texts(".player-line:nth-child(2) .chip") == [
            t.marked for t in (*own.keys[: index + 1], trace.predicted[index])
        ]
        close(tab.drawn(0)[index, : index + 1], own.weights[2, index, : index + 1])
        close(tab.drawn(1)[: index + 1], cross.weights[2, : index + 1])
        assert np.isnan(tab.drawn(1)[index + 1 :]).all()
        tab.key("ArrowRight")
    assert "is the end token" in tab.text(".player-status")


def test_it_opens_on_a_word_and_plays_from_the_beginning(tab, trace):
    word = max((token.label for token in trace.predicted[:-1]), key=len)
    assert tab.open("decode", speed=0.5).text(".player-status").startswith(f"To write “{word}”")
    first = "(play) => (play.click(), play.click())"  # with no time for a second step
    tab.page.locator(".play").evaluate(first)
    assert tab.wait_for_link(step="0").text(".scrubber .field-value").startswith("1 /")


@pytest.mark.full
@pytest.mark.parametrize(("width", "height", "bare"), [(1280, 720, 0), (760, 480, 1)])
def test_both_pictures_fit_the_screen(new_tab, url, width, height, bare):
    tab = new_tab(url, viewport={"width": width, "height": height})
    tab.open("decode", text=THIRTY_WORDS, step=20, bare=bare)
    for picture in ("Flow", "Matrices"):
        status = tab.press(picture).page.locator(".player-status").bounding_box()
        assert 0.85 * height < status["y"] + status["height"] <= height
        root = tab.page.locator(".page-decode")
        assert root.evaluate(
            "(e) => e.scrollHeight <= e.clientHeight && e.scrollWidth <= e.clientWidth"
        )
        assert tab.page.locator(".card > .hint").is_visible() != bool(bare)


@pytest.mark.full
def test_it_plays_to_the_end_through_a_change_of_head(tab, trace):
    tab.open("decode").press("Matrices").choose("Speed", "2×").press("Play")
    tab.choose("Layer", "0").choose("Head", "6")
    tab.page.get_by_text("is the end token").wait_for()
    close(tab.settle().drawn(1), trace.attention("cross", 0).weights[6])
    assert tab.text(".play") == "Play"
    assert (
        tab.press("Step back")
        .text(".scrubber .field-value")
        .startswith(f"{len(trace.steps) - 1} /")
    )


@pytest.mark.parametrize(("motion", "flights"), [("no-preference", 1), ("reduce", 0)])
@pytest.mark.full
def test_the_chosen_token_flies_unless_motion_is_reduced(new_tab, url, motion, flights):
    tab = new_tab(url, reduced_motion=motion).open("decode", picture="matrices")
    tab.page.evaluate("() => { window.flights = 0; Element.prototype.animate = () => flights++ }")
    assert tab.press("Step forward").page.evaluate("flights") == flights


@pytest.mark.full
def test_the_length_limit_is_announced(tab):
    assert "length limit" in tab.open("decode", length=2, step=1).text(".player-status")


@pytest.mark.full
def test_space_and_arrows_reach_the_player_from_the_top_bar_and_the_menus(tab):
    tab.open(head=2, picture="matrices").go_to("Decode").choose("Speed", "0.5×")
    tab.page.get_by_role("link", name="Decode", exact=True).focus()
    assert tab.key("Space").text(".play") == "Pause"
    tab.key("Home").page.get_by_label("Head", exact=True).focus()
    tab.key("ArrowDown").key("ArrowRight")
    assert tab.text(".scrubber .field-value").startswith("2 /") and "head 3" in tab.text(".place")


@pytest.mark.full
def test_space_plays_after_a_click_on_any_control(tab):
    for control in ('[aria-label="Step back"]', ".scrubber input", "button:text('Matrices')"):
        tab.open("decode", step=3, speed=0.5).page.locator(control).click()
        assert tab.settle().key("Space").text(".play") == "Pause"


@pytest.mark.full
def test_a_head_that_is_off_is_marked_wherever_it_is_drawn(tab):
    tab.open("decode", layer=1, head=2, ablate="cross.1.2")
    assert tab.text(".flow").count("(switched off)") == 1
    tab.press("Matrices")
    assert [text.endswith("(switched off)") for text in tab.texts(".panel h3")] == [0, 1, 0]
    assert tab.go_to("Explore").text(".detail h2").endswith("head 2 (switched off)")
    assert tab.press("Lines").texts(".head-toggle.off") == ["2"] and tab.texts(".thumb.off")
