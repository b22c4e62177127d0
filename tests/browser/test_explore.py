import io

import numpy as np
import pytest
from PIL import Image

from model.analysis.heads import opening_head
from tests.helpers import INJECTION, MARKUP, TIRED, close


def test_it_opens_drawn_on_the_aligning_head_within_one_screen(tab, trace):
    best = opening_head(trace)
    tab.open()
    assert tab.text(".output") == trace.output and len(tab.texts(".thumb")) == 9 * 9
    close(tab.drawn(), trace.attention("cross", best.layer).weights[best.head])
    box = tab.page.locator(".explore").bounding_box()
    assert box["y"] + box["height"] <= 720


def test_every_file_is_asked_for_once_and_before_the_model_is(tab):
    asked = [url.partition("_heedmap/")[2] for url in tab.open().requests]
    files = [name for name in asked if name.startswith("web/")]
    assert len(files) == len(set(files)) and "web/plotly.min.js" in files
    socket = next(i for i, url in enumerate(tab.requests) if url.startswith("ws:"))
    assert not [name for name in asked[socket:] if name.startswith("web/")]


def test_typing_clicking_and_keys_draw_the_traces_values_with_no_request(tab, model):
    trace = model.trace(TIRED)
    tab.open().type_sentence(TIRED)
    sent = []
    tab.page.on("request", lambda r: r.url.startswith("data:") or sent.append(r.url))
    tab.page.evaluate("window.plot = document.querySelector('.js-plotly-plot')")
    tab.press("Encoder self-attention, layer 0, head 0").press(
        "Encoder self-attention, layer 1, head 3"
    )
    close(tab.drawn(), trace.attention("encoder", 1).weights[3])
    weights = trace.attention("encoder", 1).weights[3]
    tab.page.mouse.move(*tab.cell(5, 2))
    assert f"{weights[5, 2]:.4f}" in tab.text(".hovertext")
    close(tab.numbers(".cells text"), weights[weights >= 0.005], 0.0051)
    tab.key("ArrowDown").key("ArrowDown").key("ArrowLeft")
    decoder = trace.attention("decoder", 0)
    close(tab.drawn(), np.where(decoder.mask, decoder.weights[2], np.nan))
    tab.press("Cross-attention, layer 2, mean of heads")
    close(tab.drawn(), trace.attention("cross", 2).weights.mean(0))
    assert not sent and tab.page.evaluate("plot.isConnected")


@pytest.mark.parametrize("kind", ["encoder", "decoder", "cross"])
def test_a_clicked_cell_opens_its_real_calculation(tab, trace, kind):
    a = trace.attention(kind, 1)
    tab.open(kind=kind, layer=1, head=4).click_cell(3, 2)
    assert f"{a.weights[4, 3, 2]:.4f}" in tab.text(".hovertext")
    dots = a.q[4, 3] @ a.k[4].T
    close(
        tab.numbers(".cell-calculation .stage b"),
        [dots[2], dots[2] * a.scale, a.weights[4, 3, 2]],
        0.006,
    )
    tab.press("Whole calculation")
    for index, values in enumerate((a.q, a.k, a.v)):
        close(tab.drawn(index), values[4])
    close(tab.numbers("tbody .calc-dot"), dots, 0.006)
    close(tab.numbers("tbody .calc-scaled"), a.scores[4, 3], 0.006)
    close(tab.numbers("tbody .calc-weight"), a.weights[4, 3], 0.0006)
    assert [text == "kept" for text in tab.texts("tbody .calc-mask")] == a.mask[3].tolist()
    z = tab.text(".calc-result").replace("−", "-").removeprefix("z = [").split(", ")[:6]
    close(list(map(float, z)), a.z[4, 3, :6], 0.006)


def test_lines_overlay_heads_and_isolate_a_token(tab, trace):
    weights = trace.attention("cross", 1).weights
    tab.open(view="lines", layer=1, head=0).press("Head 5")
    assert len(tab.texts("[data-link]")) == (weights[[0, 5]] >= 0.02).sum()
    tab.page.locator(".line-token").nth(3).hover()
    shown = tab.page.locator("[data-link]").evaluate_all(
        "paths => paths.map(p => +p.dataset.weight)"
    )
    close(sorted(shown), sorted(w for w in weights[[0, 5], 3].ravel() if w >= 0.02))


@pytest.mark.parametrize("kind", ["decoder", "cross"])
def test_a_switched_head_looks_the_same_as_one_opened_directly(tab, kind):
    def picture():
        tab.page.mouse.move(0, 0)
        return np.array(
            Image.open(io.BytesIO(tab.page.locator(".js-plotly-plot").screenshot())), int
        )

    tab.open(kind=kind, layer=1, head=2).key("ArrowRight")
    switched = picture()
    tab.open(kind=kind, layer=1, head=3)
    assert np.abs(switched - picture()).max() < 12


def test_positions_add_up(tab, trace):
    tab.open(view="positions", kind="encoder")
    close(tab.drawn(0), trace.encoder.embeddings)
    close(tab.drawn(0) + tab.drawn(1), tab.drawn(2))


def test_merging_keeps_row_sums_and_hiding_states_the_share(tab, model):
    weights = model.trace("unhelpfulness").attention("encoder", 0).weights[1]
    tab.open(text="unhelpfulness", kind="encoder", layer=0, head=1).press(
        "Merge pieces", "checkbox"
    )
    assert tab.texts(".xtick") == ["unhelpfulness", "<end>"]
    close(tab.drawn().sum(1), 1)
    tab.press("Hide special tokens", "checkbox")
    hidden = weights[:-1, -1].mean()
    close(tab.drawn(), [[1 - hidden]])
    close(float(tab.text(".hidden-share").partition("%")[0]), 100 * hidden, 0.51)


def test_value_weighting_and_rollout_follow_their_papers(tab, trace):
    a = trace.attention("encoder", 2)
    tab.open(kind="encoder", layer=2, head=6, colour="value")
    carried = a.weights[6] * a.value_norms[6]
    close(tab.drawn(), carried / carried.sum(1, keepdims=True))
    tab.choose("Colour", "rollout")
    steps = [(layer.weights.mean(0) + np.eye(len(a.keys))) / 2 for layer in trace.layers("encoder")]
    close(tab.drawn(), steps[2] @ steps[1] @ steps[0])


@pytest.mark.parametrize(
    "text",
    ["no no no yes no", "7 20 300 1999", MARKUP, INJECTION, "熊猫 🐼 café", "مرحبا بالعالم", "Hi"],
)
def test_awkward_text_is_shown_literally_in_every_view(tab, model, text):
    trace = model.trace(text)
    tab.open(text=text, kind="encoder")
    assert tab.text(".output") == trace.output
    assert tab.texts(".xtick") == [token.marked for token in trace.encoder.tokens]
    tab.press("Merge pieces", "checkbox")
    for view in ("Lines", "Q K V", "Positions", "Text"):
        tab.press(view)
    assert tab.text(".passage").replace(" ", "").replace("␣", "") == text.replace(" ", "") + "<end>"
    assert not tab.texts(".heedmap img, .heedmap .error")


def test_empty_and_overlong_text_get_a_message_and_stay_in_the_box(tab):
    assert "Type a sentence" in tab.open().type_sentence(" \u200b").text(".notice")
    tab.type_sentence("very " * 5000)
    assert "5000 tokens long, and this model takes at most 128" in tab.text(".notice")
    assert tab.page.get_by_label("Sentence", exact=True).input_value() == "very " * 5000
    assert tab.type_sentence("I am a student.").text(".output").startswith("Je suis")
