import numpy as np
import pytest

from tests.helpers import close


def test_each_step_shows_the_traces_values(tab, trace):
    tab.open("decode", picture="matrices", layer=1, head=2)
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
def test_a_head_that_is_off_is_marked_wherever_it_is_drawn(tab):
    tab.open("decode", layer=1, head=2, ablate="cross.1.2")
    assert tab.text(".flow").count("(switched off)") == 1
    tab.press("Matrices")
    assert [text.endswith("(switched off)") for text in tab.texts(".panel h3")] == [0, 1, 0]
    assert tab.go_to("Explore").text(".detail h2").endswith("head 2 (switched off)")
    assert tab.press("Lines").texts(".head-toggle.off") == ["2"] and tab.texts(".thumb.off")
