import numpy as np
import pytest

from model.analysis.heads import opening_head
from tests.helpers import INJECTION, MARKUP, TIRED, close

AWKWARD = [
    "no no no yes no",
    "7 20 300 1999",
    MARKUP,
    INJECTION,
    "熊猫 🐼 café",
    "مرحبا بالعالم",
    "Hi",
]


def test_it_opens_drawn_on_the_aligning_head_within_one_screen(tab, trace):
    best = opening_head(trace)
    tab.open()
    assert tab.text(".output") == trace.output and "aligns the output" in tab.text(".summary")
    assert len(tab.texts(".thumb")) == sum(len(layer.weights) + 1 for layer in trace.attentions)
    close(tab.drawn(), trace.attention("cross", best.layer).weights[best.head])
    assert tab.texts(".ytick")[::-1] == [token.marked for token in trace.predicted]
    assert tab.texts(".colorbar text")[:3] == ["0", "0.5", "1"]
    box = tab.page.locator(".explore").bounding_box()
    assert box["y"] + box["height"] <= 720


@pytest.mark.full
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
    assert f"{weights[5, 2]:.4f}" in tab.hover_cell(5, 2)
    close(tab.numbers(".cells text"), weights[weights >= 0.005], 0.0051)
    for _ in trace.layers("encoder")[1:]:
        tab.key("ArrowDown")
    assert all("(reads" in label for label in tab.key("ArrowLeft").texts(".ytick"))
    decoder = trace.attention("decoder", 0)
    close(tab.drawn(), np.where(decoder.mask, decoder.weights[2], np.nan))
    tab.press("Cross-attention, layer 2, mean of heads")
    close(tab.drawn(), trace.attention("cross", 2).weights.mean(0))
    assert not sent and tab.page.evaluate("plot.isConnected")


@pytest.mark.parametrize("kind", ["encoder", "decoder", "cross"])
@pytest.mark.full
def test_a_clicked_cell_opens_its_real_calculation(tab, trace, kind):
    a = trace.attention(kind, 1)
    assert f"{a.weights[4, 3, 2]:.4f}" in tab.open(kind=kind, layer=1, head=4).hover_cell(3, 2)
    tab.click_cell(3, 2)
    dots = a.q[4, 3] @ a.k[4].T
    close(
        tab.numbers(".cell-calculation .stage b"),
        [dots[2], dots[2] * a.scale, a.weights[4, 3, 2]],
        0.006,
    )
    tab.press("Whole calculation")
    for index, values in enumerate((a.q, a.k, a.v)):
        close(tab.drawn(index), values[4])
    reads = (a.keys if kind == "encoder" else trace.decoder.tokens)[3].marked
    assert tab.text(".vector-name") == f"q of “{reads}”"
    assert tab.text("tr.lit th") == a.keys[2].marked
    assert len(tab.texts(".ytick")) == len(a.queries) + 2 * len(a.keys)
    close(tab.numbers("tbody .calc-dot"), dots, 0.006)
    close(tab.numbers("tbody .calc-scaled"), a.scores[4, 3], 0.006)
    close(tab.numbers("tbody .calc-weight"), a.weights[4, 3], 0.0006)
    assert [text == "kept" for text in tab.texts("tbody .calc-mask")] == a.mask[3].tolist()
    z = tab.text(".calc-result").replace("−", "-").removeprefix("z = [").split(", ")[:6]
    close(list(map(float, z)), a.z[4, 3, :6], 0.006)


@pytest.mark.full
def test_lines_overlay_heads_and_isolate_a_token(tab, trace):
    weights = trace.attention("cross", 1).weights
    tab.open(view="lines", layer=1, head=0).press("Head 5")
    assert len(tab.texts("[data-link]")) == (weights[[0, 5]] >= 0.02).sum()
    tab.page.locator(".line-token").nth(3).hover()
    shown = tab.page.locator("[data-link]").evaluate_all(
        "paths => paths.map(p => +p.dataset.weight)"
    )
    close(sorted(shown), sorted(w for w in weights[[0, 5], 3].ravel() if w >= 0.02))


@pytest.mark.full
def test_positions_add_up(tab, trace):
    tab.open(view="positions", kind="encoder")
    close(tab.drawn(0), trace.encoder.embeddings)
    close(tab.drawn(0) + tab.drawn(1), tab.drawn(2))
    assert tab.page.locator(".js-plotly-plot").nth(1).evaluate("p => p.data[0].zmax") <= 1


@pytest.mark.full
def test_merging_keeps_row_sums_and_hiding_states_the_share(tab, model):
    weights = model.trace("unhelpfulness").attention("encoder", 0).weights[1]
    tab.open(text="unhelpfulness", kind="encoder", layer=0, head=1).options().press(
        "Merge pieces", "checkbox"
    )
    assert tab.texts(".xtick") == ["unhelpfulness", "<end>"]
    close(tab.drawn().sum(1), 1)
    tab.press("Hide special tokens", "checkbox")
    hidden = weights[:-1, -1].mean()
    close(tab.drawn(), [[1 - hidden]])
    close(float(tab.text(".hidden-share").partition("%")[0]), 100 * hidden, 0.51)


@pytest.mark.full
def test_awkward_text_is_shown_literally_in_every_view(tab, model):
    tab.open(kind="encoder").options()
    for text in AWKWARD:
        trace = model.trace(text)
        assert tab.type_sentence(text).text(".output") == trace.output
        assert tab.texts(".xtick") == [token.marked for token in trace.encoder.tokens]
        tab.press("Merge pieces", "checkbox")
        for view in ("Lines", "Q K V", "Positions", "Text"):
            assert not tab.press(view).texts(".heedmap img, .heedmap .error")
        passage = tab.text(".passage").replace(" ", "").replace("␣", "")
        assert passage == text.replace(" ", "") + "<end>"
        tab.press("Merge pieces", "checkbox").press("Heatmap")


@pytest.mark.full
def test_a_tap_picks_the_cell_under_the_finger(new_tab, url):
    tab = new_tab(url, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    rows, columns = tab.open().drawn().shape
    for row, column in ((3 * tap % rows, 5 * tap % columns) for tap in range(22)):
        tab.page.touchscreen.tap(*tab.cell(row, column))
        tab.page.wait_for_url(lambda url, key=column: f"key={key}" in url)
        assert f"token={row}&key={column}" in tab.settle().page.url


@pytest.mark.full
def test_long_text_zooms_and_lists_a_weak_cell_in_its_calculation(tab, model):
    text = "My brother bought a small red car yesterday and we went to see our friends. " * 4
    weights = model.trace(text).attention("encoder", 1).weights[2]
    key = int(weights[20, 10:25].argmin()) + 10
    assert len(weights) > 48 and key not in np.argsort(-weights[20])[:24]
    tab.open(text=text, kind="encoder", layer=1, head=2)
    tab.page.mouse.move(*tab.cell(15, 8))
    tab.page.mouse.down()
    tab.page.mouse.move(*tab.cell(26, 26), steps=4)
    tab.page.mouse.up()
    tab.page.wait_for_selector(".cells text")
    assert "token=" not in tab.page.url  # a drag is no click
    title = tab.page.locator(".marks text").first.bounding_box()
    tops = [label.bounding_box()["y"] for label in tab.page.locator(".xtick").all()]
    assert title["y"] + title["height"] <= min(tops)

    area = tab.page.locator(".nsewdrag").bounding_box()
    (left, right), (bottom, top) = tab.page.locator(".js-plotly-plot").evaluate(
        "p => [p.layout.xaxis.range, p.layout.yaxis.range]"
    )
    tab.page.mouse.click(
        area["x"] + area["width"] * (key - left) / (right - left),
        area["y"] + area["height"] * (20 - top) / (bottom - top),
    )
    tab.wait_for_link(token="20", key=str(key))
    close(tab.press("Whole calculation").numbers("tr.lit .calc-weight"), weights[20, key], 0.0006)


@pytest.mark.full
def test_a_right_to_left_text_keeps_its_order(tab):
    tab.open(text="ذهب الولد", kind="encoder", merge=1, token=0, key=0)
    query, key = (each.bounding_box()["x"] for each in tab.page.locator(".lead bdi").all()[::2])
    assert query < key and tab.hover_cell(0, 1).startswith("\u200eذهب\u200e → الولد")
    first, second = tab.press("Text").page.locator(".passage span").all()[:2]
    assert first.bounding_box()["x"] > second.bounding_box()["x"]


@pytest.mark.full
def test_a_merged_cell_says_that_it_opens_one_pair_of_pieces(tab, model):
    text = "Okonkwo gave my sister a green book."
    layer = model.trace(text).attention("encoder", 1)
    pieces = layer.key_tokens.index("gave")
    tab.open(text=text, kind="encoder", layer=1, head=4, merge=1)
    tab.click_cell(0, 0).press("Calculate its strongest pair of pieces")
    close(tab.numbers("tr.lit .calc-weight"), layer.weights[4, :pieces, :pieces].max(), 0.0006)


@pytest.mark.full
def test_empty_and_overlong_text_get_a_message_and_stay_in_the_box(tab):
    assert "Type a sentence" in tab.open().type_sentence(" \u200b").text(".notice")
    tab.sentence.fill("very " * 5000)
    assert "5000 tokens long, and this model takes at most" in tab.key("Enter").text(".error")
    assert tab.sentence.input_value() == "very " * 5000
    assert tab.type_sentence("I am a student.").text(".output").startswith("Je suis")
