import xml.etree.ElementTree as ET
from itertools import pairwise

import numpy as np
import pytest
import torch

import heedmap
from tests.browser.test_bar import CHAT
from tests.browser.test_lesson import CHINESE, PHONE, THIRTY_WORDS
from tests.helpers import MARKUP, close, download_models

# Each link's name, and its weight as read off its width.
LINKS = """(all) => all.map((link) => [link.dataset.link, link.getAttribute('stroke-width')
    / 0.85 / parseFloat(getComputedStyle(link.closest('.flow')).fontSize)])"""
BOXES = "(all) => all.map((part) => part.getBoundingClientRect().toJSON())"


def links(tab, kind, layer, shape):
    drawn = np.zeros(shape)
    for name, weight in tab.page.locator(f'[data-link^="{kind}/{layer}/"]').evaluate_all(LINKS):
        drawn[tuple(map(int, name.split("/")[2:]))] = weight
    return drawn


def assert_links(tab, attention, head=None, query=None):
    """With a `query`, only its row may be drawn. Links under 2% are left out."""
    weights = attention.weights.mean(0) if head is None else attention.weights[head]
    expected = np.where(weights >= 0.02, weights, 0)
    if query is not None:
        expected[np.arange(len(expected)) != query] = 0
    close(links(tab, attention.kind, attention.layer, weights.shape), expected, 1e-4)


def percents(tab):
    return [
        0 if "<" in text else float(text[:-1]) / 100 for text in tab.texts(".flow-odds .bar-value")
    ]


def test_every_link_is_as_wide_as_its_weight(tab, trace):
    tab.open("decode", step=0)
    for index, step in enumerate(trace.steps):
        for attention in trace.attentions:
            assert_links(tab, attention, query=None if attention.kind == "encoder" else index)
        assert tab.text(".flow .token.next") == trace.predicted[index].marked
        assert (
            tab.texts(".guess")[-1] == tab.text(".bar.lit .bar-label") == step.candidates[0].label
        )
        tab.key("ArrowRight")
    assert_links(tab.choose("Head", "5"), trace.attention("cross", 1), 5, len(trace.steps) - 1)


def test_the_bars_follow_the_temperature_with_no_request(tab, trace):
    tab.open("decode", step=3)
    asked = len(tab.requests)
    slider = tab.page.get_by_label("Temperature").bounding_box()
    middle = slider["y"] + slider["height"] / 2
    tab.page.mouse.move(slider["x"] + slider["width"] / 3, middle)
    tab.page.mouse.down()
    tab.page.mouse.move(slider["x"] + slider["width"], middle, steps=4)
    tab.page.mouse.up()
    *shown, rest = percents(tab.wait_for_link(bar_temperature="3"))
    expected = (torch.tensor(trace.logits[3]) / 3).softmax(0).topk(len(shown)).values
    close([*shown, rest], [*expected, 1 - expected.sum()], 0.0051)
    assert sum(shown) + rest == pytest.approx(1)
    assert len(tab.requests) == asked and tab.text(".output") == trace.output


def test_the_page_can_be_left_while_flow_waits_for_its_answer(tab):
    held = []
    tab.open().page.route("**/ask/flow", lambda route: held.append(route))
    with tab.page.expect_request("**/ask/flow"):
        tab.page.get_by_role("link", name="Decode", exact=True).click()
    left = tab.page.wait_for_selector(".flow", state="attached")
    tab.go_to("Explore")
    held[0].continue_()
    tab.page.wait_for_function("(flow) => flow.querySelector('[data-link]')", arg=left)
    assert not tab.problems


@pytest.mark.full
def test_a_token_can_be_followed_and_a_block_opened(tab, trace):
    tab.open("decode", step=3).page.locator('[data-token="encoder.1"]').hover()
    assert trace.encoder.tokens[1].marked in tab.text(".flow-story")
    assert "(layer 0)" in tab.text(".flow-story")
    lit = tab.page.locator(".flow-encoder .link.lit").evaluate_all(LINKS)
    assert {name.split("/")[2] for name, _ in lit} == {"1"}

    tab.page.locator('[data-key="decoder/1/cross"]').click(position={"x": 4, "y": 3})
    tab.page.get_by_role("heading", name="Cross-attention, layer 1").wait_for()
    close(tab.settle().drawn(), trace.attention("cross", 1).weights.mean(0))
    tab.go_to("Decode").page.locator('[data-key="encoder/0/feed"]').press("Enter")
    tab.page.wait_for_selector('[data-scene="feed-forward"]')


@pytest.mark.full
@pytest.mark.parametrize(("motion", "moves"), [("no-preference", True), ("reduce", False)])
def test_a_step_moves_unless_motion_is_reduced_and_ends_as_it_is_drawn(new_tab, url, motion, moves):
    tab = new_tab(url, reduced_motion=motion).open("decode", speed=0.5).press("Step forward")
    running = "document.querySelector('.flow').getAnimations({subtree: true}).length"
    assert (tab.page.evaluate(running) > 0) == moves
    tab.page.wait_for_function(f"!{running}")
    assert tab.text(".flow") == new_tab(tab.page.url).open().text(".flow")


@pytest.mark.full
@pytest.mark.parametrize("screen", [{}, PHONE], ids=["1280 px", "390 px"])
def test_labels_read_in_order_whole_and_on_the_screen(new_tab, url, screen):
    tab = new_tab(url, **screen)
    for link in ({"text": "Hi"}, {"text": THIRTY_WORDS}, {"text": MARKUP}, CHINESE):
        tab.open("decode", step=999, **link)
        size = tab.page.viewport_size
        for stack in (".flow-encoder", ".flow-main"):
            boxes = tab.page.locator(f"{stack} .token rect").evaluate_all(BOXES)
            assert all(box["left"] >= 0 and box["right"] <= size["width"] for box in boxes)
            for a, b in pairwise(boxes):
                assert a["right"] <= b["left"] + 1 and a["top"] == b["top"]
            assert "…" not in "".join(tab.texts(f"{stack} .token"))
            assert screen or max(box["bottom"] for box in boxes) <= size["height"]
        assert tab.page.evaluate("document.querySelector('.heedmap').scrollWidth") <= size["width"]


@pytest.mark.full
def test_twelve_words_all_show_whole(tab, model):
    text = "The old woman reads a very interesting book in the garden today."
    trace = model.trace(text)
    tab.open("decode", text=text, step=999)
    assert tab.texts(".flow-encoder .token") == [token.marked for token in trace.encoder.tokens]
    assert tab.texts(".flow-main .token")[1:] == [token.marked for token in trace.predicted]


@pytest.mark.full
def test_the_token_that_a_block_names_is_lit_and_never_folded(tab, model):
    trace = model.trace(THIRTY_WORDS)
    tab.open("decode", text=THIRTY_WORDS, step=4)
    assert any(label.startswith("+") for label in tab.texts(".flow-encoder .token"))
    for layer in trace.layers("cross"):
        weights = layer.weights[:, 4].mean(0)
        name = layer.keys[weights.argmax()].marked
        tab.choose("Layer", str(layer.layer))
        assert f"“{name}” {weights.max():.0%}" in tab.texts(".focus .detail")
        assert tab.texts(".token.lit") == [name]
        assert f"takes {weights.max():.0%} from “{name}”" in tab.text(".player-status")


@pytest.mark.full
def test_the_svg_holds_the_links_and_the_words(tab, trace):
    drawing = ET.parse(tab.open("decode", step=4).press("Export").download("SVG")).getroot()
    tags = [element.tag.rpartition("}")[2] for element in drawing.iter()]
    assert tags.count("path") >= len(tab.texts(".link")) > 50 and "image" not in tags
    assert {token.marked for token in trace.encoder.tokens} <= set(drawing.itertext())


@pytest.mark.full
def test_an_export_in_mid_step_hides_the_rising_dot(tab):
    tab.open("decode", step=3).page.evaluate("""() => {
        const animate = Element.prototype.animate;
        Element.prototype.animate = function (frames, timing) {
            return animate.call(this, frames, { ...timing, duration: 1e6 });
        };
    }""")
    drawing = ET.parse(tab.key("ArrowRight").press("Export").download("SVG"))
    assert [dots.get("opacity") for dots in drawing.iterfind(".//*[@class='pulse']")] == ["0"]


@pytest.mark.full
def test_models_with_one_stack_fold_their_layers(tab, downloaded):
    trace = heedmap.load("distilgpt2").trace("The cat sat on the")
    tab.open("decode", model="distilgpt2", text="The cat sat on the", layer=1)
    assert_links(tab, trace.attention("decoder", 1), query=4)
    assert not tab.texts(".flow-encoder *")

    text = "Paris is in [MASK]."
    trace = heedmap.load("bert-base-uncased").trace(text)
    tab.open("decode", model="bert-base-uncased", text=text, layer=7)
    assert not tab.texts('[data-link^="encoder/0/"]')
    tab.page.locator(".block.fold").first.press("Enter")
    assert_links(tab.wait_for_link(layer="0"), trace.attention("encoder", 0))


@pytest.mark.full
def test_the_first_token_can_be_hidden_and_the_rest_are_rescaled(tab, downloaded):
    text = "The cat sat on the"
    weights = heedmap.load("distilgpt2").trace(text).attention("decoder", 4).weights[:, 4].mean(0)
    rest = weights[1:5] / weights[1:5].sum()
    tab.open("decode", model="distilgpt2", text=text).press("Hide first token", "checkbox")
    assert tab.texts(".token")[:4] == text.split()[1:]
    close(links(tab, "decoder", 4, (4, 4))[3], np.where(rest >= 0.02, rest, 0), 1e-3)
    assert f"hidden tokens take {weights[0]:.0%}" in tab.text(".player-status")
    close(tab.press("Matrices").choose("Layer", "4").drawn()[3, :4], rest, 1e-3)
    tab.press("Flow").page.locator('[data-key="decoder/4/masked"]').press("Enter")
    tab.page.wait_for_selector(".page-explore")
    close(tab.settle().drawn()[3, :4], rest, 1e-3)


@pytest.mark.full
def test_a_hidden_template_is_named_nowhere(tab):
    download_models(CHAT)
    tab.open("decode", model=CHAT, text="Name a fruit.", chat=1, length=4, step=1, hide_template=1)
    assert "fruit" in tab.texts(".token") and "<|im_start|>" not in tab.text(".player-picture")
    assert "<|im_start|>" not in tab.press("Matrices").text(".player-picture")
