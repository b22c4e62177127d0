"""The screen, its arithmetic and every export agree, for each way of showing a head."""

import csv
import itertools
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from tests.helpers import close

pytestmark = pytest.mark.full

TEXT = "The unhelpful cat drinks."
SVG = "{http://www.w3.org/2000/svg}"
COLOURS = {"weights": "weight", "value": "weight × ‖value‖", "rollout": "rollout"}
REOPEN_EVERY = 5  # a page load is slow; this stride meets every value of every choice


def expected(trace, head, colour, merge, hide):
    """The cells of encoder layer 1, worked out from the Trace alone."""
    layer = trace.attention("encoder", 1)
    heads = slice(None) if head == "mean" else slice(head, head + 1)
    size = len(layer.keys)
    if colour == "rollout":
        first, second = (
            (a.weights.mean(0) + np.eye(size)) / 2 for a in trace.layers("encoder")[:2]
        )
        whole = second @ first
    elif colour == "value":
        carried = (layer.weights * layer.value_norms[:, None])[heads].mean(0)
        whole = carried / carried.sum(1, keepdims=True)
    else:
        whole = layer.weights[heads].mean(0)
    word = np.cumsum([not (merge and token.continues) for token in layer.keys])
    shown = sorted(
        {w for w, token in zip(word, layer.keys, strict=True) if not (hide and token.special)}
    )
    members = (np.array(shown)[:, None] == word).astype(float)  # [word, token]
    return members / members.sum(1, keepdims=True) @ whole @ members.T


def screen(tab):
    """Everything in the detail card that a reader could compare."""
    marks = tab.page.locator(".detail [data-weight], .detail .passage span").evaluate_all(
        "all => all.map(each => each.dataset.weight ?? each.title)"
    )
    plots = range(tab.page.locator(".js-plotly-plot").count())
    words = tab.texts(".detail :is(h2, .lead, .summary, .cell-calculation, .calculation)")
    return words, marks, [tab.drawn(index).tolist() for index in plots]


def exported(tab):
    """The CSV's rows, once the SVG's title and caption have been held to the screen."""
    tab.press("Export")
    drawing = ET.parse(tab.download("SVG")).getroot()
    written = " ".join(text.text for text in drawing.findall(f"{SVG}text"))
    assert drawing.findtext(f"{SVG}title") == tab.text(".detail h2")
    assert f"{tab.text('.detail h2')} {tab.text('.detail-foot .hint')}".startswith(written)
    with open(tab.download("CSV"), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check_reopened(tab, copy, folder):
    path = folder / f"{len(list(folder.iterdir()))}.html"
    path.write_bytes(tab.download("HTML").read_bytes())
    copy.page.goto(path.as_uri())
    (words, marks, plots), (own_words, own_marks, own_plots) = screen(copy.settle()), screen(tab)
    assert (words, marks) == (own_words, own_marks)
    np.testing.assert_equal(plots, own_plots)


def test_every_view_of_weights_is_exported_as_shown(tab, new_tab, model, tmp_path):
    trace, copy = model.trace(TEXT), new_tab("", offline=True)
    assert any(token.continues for token in trace.encoder.tokens)
    tab.open(text=TEXT, kind="encoder", token=1).options()
    both = (False, True)
    ways = itertools.product((3, "mean"), COLOURS, both, both, ("Heatmap", "Lines", "Text"))
    for count, (head, colour, merge, hide, view) in enumerate(ways):
        if view == "Heatmap":
            tab.page.locator(f'[data-head="encoder.1.{head}"]').click()
            tab.choose("Colour", COLOURS[colour])
            tab.page.get_by_label("Merge pieces").set_checked(merge)
            tab.page.get_by_label("Hide special tokens").set_checked(hide)
        cells = expected(trace, head, colour, merge, hide)
        title = tab.press(view).text(".detail h2")
        assert ("rollout" in title) == (colour == "rollout")
        assert ("head 3" in title) == (head == 3 and colour != "rollout")
        if view == "Heatmap":
            close(tab.drawn(), cells)
            close(float(tab.text(".lead .role-share").strip("<>%")), 100 * cells[1].max(), 0.51)
        elif view == "Lines":
            close(sorted(map(float, screen(tab)[1])), sorted(cells[1][cells[1] >= 0.02]))
        else:
            close(list(map(float, screen(tab)[1])), cells[1], 0.0001)
        rows = exported(tab)
        close([float(list(row.values())[-1]) for row in rows], cells.ravel())
        assert {row["head"] for row in rows} == {"mean" if colour == "rollout" else str(head)}
        if count % REOPEN_EVERY == 0:
            check_reopened(tab, copy, tmp_path)
        tab.press("Close")


def test_matrices_are_exported_as_shown(tab, new_tab, trace, tmp_path):
    copy, layer, read = new_tab("", offline=True), trace.attention("encoder", 1), trace.encoder
    tab.open(kind="encoder", layer=1, head="mean")
    for view, title, matrices in (
        ("Q K V", "Encoder self-attention, layer 1, head 0", (layer.q[0], layer.k[0], layer.v[0])),
        ("Positions", "What the encoder is given", (read.embeddings, read.positions, read.sum)),
    ):
        assert tab.press(view).text(".detail h2") == title
        close([float(row["value"]) for row in exported(tab)], np.ravel(matrices))
        check_reopened(tab, copy, tmp_path)
        tab.press("Close")


def test_decode_is_exported_at_its_step(tab, new_tab, trace, tmp_path):
    copy = new_tab("", offline=True)
    tab.open("decode", picture="matrices", layer=1, head=4, step=4).press("Export")
    said = " ".join(ET.parse(tab.download("SVG")).getroot().itertext())
    assert f"step 5 of {len(trace.steps)}" in said and said.count("layer 1, head 4") == 2
    check_reopened(tab, copy, tmp_path)
    assert copy.text(".scrubber .field-value").startswith("5 /")
