"""The clean figure. PDFs are read back by PDFium, and SVGs by an XML parser."""

import base64
import io
import itertools
import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import heedmap
from model.trace.request import checked
from tests.helpers import INJECTION, MARKUP, close, run
from tests.odd_traces import chat
from viz.answers.figure import Figure
from viz.figures import fonts, marks, panel
from viz.figures.layout import SIZES, lay_out
from viz.figures.text_metrics import width

WORDS = ["<s>", "the", "cat", "the", "été"]
POINTS = {"slide": 960, "page": 6.5 * 72, "column": 3.25 * 72}


def layer(tokens=WORDS, heads=3, causal=True):
    count = len(tokens)
    weights = np.random.default_rng(0).random((heads, count, count)) ** 4
    weights *= np.tri(count) if causal else 1
    return heedmap.from_weights(weights / weights.sum(-1, keepdims=True), tokens).attentions[0]


def elements(path, tag):
    return ET.parse(path).findall(f"{{http://www.w3.org/2000/svg}}{tag}")


@pytest.mark.parametrize("size", SIZES)
def test_both_files_are_vectors_of_the_stated_size(size, tmp_path):
    for name in ("f.svg", "f.PDF"):
        layer().save_figure(tmp_path / name, head=[2, 0], size=size)
    root = ET.parse(tmp_path / "f.svg").getroot()
    assert root.get("width") == f"{POINTS[size]:g}pt"
    assert root.get("viewBox").split()[2] == f"{POINTS[size]:g}"
    assert {each.tag.split("}")[1] for each in root} == {"title", "rect", "text"}
    assert min(float(text.get("font-size")) for text in elements(tmp_path / "f.svg", "text")) >= 7

    page = pypdfium2.PdfDocument(tmp_path / "f.PDF")[0]
    objects = list(page.get_objects())
    assert page.get_width() == pytest.approx(POINTS[size])
    assert not [each for each in objects if isinstance(each, pypdfium2.PdfImage)]
    assert min(o.get_font_size() for o in objects if isinstance(o, pypdfium2.PdfTextObj)) >= 7
    text = page.get_textpage().get_text_range()
    assert all(word in text for word in (*WORDS, "Head 2", "Head 0", "layer 0", "masked"))


def test_each_cell_of_the_pdf_has_its_weights_colour_on_one_scale(tmp_path):
    attention = layer()
    attention.save_figure(tmp_path / "f.pdf", head=[2, 0], size="column")
    pixels = pypdfium2.PdfDocument(tmp_path / "f.pdf")[0].render(4).to_pil().convert("RGB")
    layout = lay_out(panel.attention_panel(attention, [2, 0]), "column")
    scale = np.array([list(bytes.fromhex(colour[1:])) for colour in panel.COLOURS])
    for head, (left, top) in zip([2, 0], layout.corners, strict=True):
        for (row, column), weight in np.ndenumerate(attention.weights[head]):
            x, y = left + (column + 0.5) * layout.cell, top + (row + 0.12) * layout.cell
            expected = [np.interp(weight, panel.STOPS, channel) for channel in scale.T]
            close(
                pixels.getpixel((4 * x, 4 * y)), expected if column <= row else (217, 220, 224), 3
            )


def test_plotly_gets_the_same_panel():
    attention = layer()
    figure = attention.figure(head=np.array([2, 0]), size="column")
    layout = lay_out(panel.attention_panel(attention, [2, 0]), "column")
    close([heatmap.z for heatmap in figure.data], attention.weights[[2, 0]])
    assert {heatmap.coloraxis for heatmap in figure.data} == {"coloraxis"}
    assert (figure.layout.coloraxis.cmin, figure.layout.coloraxis.cmax) == (0, 1)
    assert figure.layout.width == 3.25 * 96 and figure.layout.font.size >= 7 * 96 / 72
    assert figure.layout.xaxis2.domain[0] * layout.width == pytest.approx(layout.corners[1][0])
    assert figure.layout.yaxis.ticktext[:2] == ("&lt;s&gt;", "the")
    assert {"Head 2", "Head 0"} < {note.text for note in figure.layout.annotations}


def test_users_text_stays_text(tmp_path):
    tokens = [*MARKUP.split(), *INJECTION.split(), "{nb}", "(\\)"]
    for name in ("f.svg", "f.pdf"):
        layer(tokens).save_figure(tmp_path / name, size="slide")
    assert set(tokens) < {text.text for text in elements(tmp_path / "f.svg", "text")}
    text = pypdfium2.PdfDocument(tmp_path / "f.pdf")[0].get_textpage().get_text_range()
    assert [token for token in tokens if token not in text] == []


@pytest.mark.full
def test_chinese_is_embedded_as_text_and_stands_upright(tmp_path):
    for name in ("f.svg", "f.pdf"):
        layer([*"我们明天去", "图书馆", "한국어", "Привет"] * 2).save_figure(
            tmp_path / name, size="column"
        )
    assert not [
        t for t in elements(tmp_path / "f.svg", "text") if t.get("transform") and "图" in t.text
    ]
    page = pypdfium2.PdfDocument(tmp_path / "f.pdf")[0]
    assert all(
        word in page.get_textpage().get_text_range() for word in ("图书馆", "한국어", "Привет")
    )
    used = [o.get_font() for o in page.get_objects() if isinstance(o, pypdfium2.PdfTextObj)]
    assert all(font.is_embedded for font in used)


@pytest.mark.parametrize("installed", [fonts.installed_faces, list])
def test_a_pdf_embeds_its_fonts_and_none_is_type_3(installed, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "installed_faces", installed)
    layer(["été", "Привет", "🐼", "❤️", "2³"]).save_figure(tmp_path / "f.pdf")
    page = pypdfium2.PdfDocument(tmp_path / "f.pdf")[0]
    assert all(word in page.get_textpage().get_text_range() for word in ("été", "Привет", "🐼"))
    used = [o.get_font() for o in page.get_objects() if isinstance(o, pypdfium2.PdfTextObj)]
    assert all(font.is_embedded for font in used)
    kinds = set(re.findall(rb"/Subtype /(Type\d)", (tmp_path / "f.pdf").read_bytes()))
    assert kinds == {b"Type0"}


def test_a_character_that_no_font_has_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "installed_faces", list)
    with pytest.raises(heedmap.HeedmapError, match=r"has 猫\. Install.*SVG"):
        layer(["a", "猫"]).save_figure(tmp_path / "f.pdf")


@settings(max_examples=25)
@given(
    st.lists(st.text("iW猫·\x00 ", min_size=1, max_size=30), min_size=1, max_size=40),
    st.integers(1, 12),
    st.sampled_from(list(SIZES)),
)
def test_everything_stays_on_the_page_and_no_labels_collide(tokens, heads, size):
    shown = panel.attention_panel(layer(tokens, heads, causal=False), range(heads))
    layout, boxes = lay_out(shown, size), []
    assert layout.height <= SIZES[size].height + 1e-6
    for mark in marks.all_marks(shown, layout):
        if isinstance(mark, marks.Box):
            assert mark.x >= 0 and mark.x + mark.width <= layout.width + 1e-6
        elif not re.fullmatch(r"\d\.\d\d", mark.text):
            length = width(mark.text, mark.size)
            start = -length * {"start": 0, "middle": 0.5, "end": 1}[mark.anchor]
            along, across = np.array([start, start + length]), np.array([-0.8, 0.15]) * mark.size
            x, y = (across, -along[::-1]) if mark.turned else (along, across)
            boxes.append([*(mark.x + x), *(mark.y + y)])
            assert mark.size >= 7
    left, right, top, bottom = np.array(boxes).T
    assert min(*left, *top) >= 0 and max(right) <= layout.width and max(bottom) <= layout.height
    apart = (right[:, None] <= left + 1e-6) | (bottom[:, None] <= top + 1e-6)
    assert (apart | apart.T | np.eye(len(boxes), dtype=bool)).all()


def test_faulty_weights_stretch_the_scale_and_nan_is_marked(tmp_path):
    trace = heedmap.from_weights([[2.5, 0.5], [np.nan, np.nan]])
    trace.attentions[0].save_figure(tmp_path / "f.svg")
    texts = [text.text for text in elements(tmp_path / "f.svg", "text")]
    assert texts.count("NaN") == 3 and {"2.50", "2.5"} < set(texts)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("f.png", {}, r"\.svg or \.pdf"),
        ("f.svg", {"head": []}, "empty"),
        ("f.svg", {"head": [0, 3]}, "no head 3"),
        ("f.svg", {"head": "01"}, "no head '01'"),
        ("f.svg", {"size": "poster"}, "slide, page, column"),
        ("f.svg", {"head": [0] * 200, "size": "column"}, "200 heads do not fit"),
        ("f.svg", {"head": [0] * 5000}, "at most 256 heads"),
        ("f.svg", {"head": itertools.repeat(0)}, "at most 256 heads"),
        ("no/f.svg", {}, "could not be written"),
    ],
)
def test_a_mistake_is_explained(name, options, message, tmp_path):
    with pytest.raises(heedmap.HeedmapError, match=message):
        layer().save_figure(tmp_path / name, **options)


def test_a_buffer_is_not_a_path():
    with pytest.raises(heedmap.HeedmapError, match="BytesIO is not a path"):
        layer().save_figure(io.BytesIO())


def test_the_limit_on_cells_is_stated(tmp_path):
    with pytest.raises(heedmap.HeedmapError, match="160,000 cells, and the limit is 150,000"):
        layer(["a"] * 400, 1).save_figure(tmp_path / "f.svg")


def test_the_dialogs_question_is_checked_and_cleaned():
    cells = base64.b64encode(np.float32([0.25, -1]).tobytes()).decode()
    fields = {"format": "svg", "size": "page", "title": "a\x00", "legend": "weight", "names": []}
    fields |= {"rows": ["\x08<"], "columns": ["", "b"], "cells": cells}
    svg = re.search(rb"<svg.*</svg>", checked(fields, Figure).answer(), re.DOTALL)[0]
    assert {"0.25", "masked", "�<"} < set(ET.fromstring(svg).itertext())
    with pytest.raises(heedmap.HeedmapError, match="do not match"):
        checked(fields | {"rows": ["a", "b"]}, Figure).answer()


def test_a_quiz_has_no_numbers_and_no_title(tmp_path):
    def written(**options):
        layer().save_figure(tmp_path / "f.svg", head=1, **options)
        return (tmp_path / "f.svg").read_text(encoding="utf-8")

    assert "1.00" in written() and "layer 0" in written()
    assert "1.00" not in written(numbers=False) and "layer 0" not in written(title=False)
    assert layer().figure(1, numbers=False).data[0].text is None


@pytest.mark.parametrize("options", [{"hide": ["sink"]}, {"hide": True}, {"numbers": "no"}])
def test_a_wrong_option_says_what_would_do(options):
    with pytest.raises(heedmap.HeedmapError, match=r"special, first, template|True or False"):
        layer().figure(**options)


def test_merging_and_hiding_give_the_apps_cells(model):
    trace = model.trace("Okonkwo didn't see unhelpfulness.")
    layers = [*(trace.attention(kind, 1) for kind in panel.KIND_NAMES), chat().attentions[0]]
    ways = [
        (each, merge, hide)
        for each in layers
        for merge in (False, True)
        for count in range(4)
        for hide in itertools.combinations(("special", "first", "template"), count)
    ]
    names = {"special": "hide", "first": "hide_first", "template": "hide_template"}
    questions = [
        [
            each.kind,
            {"queries": list(map(vars, each.queries)), "keys": list(map(vars, each.keys))},
            {"merge": merge} | {names[name]: True for name in hide},
            each.weights[0].tolist(),
        ]
        for each, merge, hide in ways
    ]
    script = """const { arrange } = await import('./viz/web/core/words.js');
        const { fromRows } = await import('./viz/web/core/math.js');
        const questions = JSON.parse((await import('node:fs')).readFileSync(0));
        console.log(JSON.stringify(questions.map(([kind, tokens, options, weights]) => {
          const { rows, cols, rescaled, cells } = arrange(kind, tokens, options);
          const labels = [rows, cols].map((groups) => groups.map(({ label }) => label));
          return [labels, rescaled, [...cells(fromRows(weights)).data]];
        })))"""
    sent = json.dumps(questions).encode()
    status, output, errors = run("--input-type=module", "-e", script, command=["node"], stdin=sent)
    assert status == 0, errors
    for (each, merge, hide), app in zip(ways, json.loads(output), strict=True):
        drawn = panel.attention_panel(each, 0, merge=merge, hide=hide)
        assert [[drawn.rows, drawn.columns], "rescaled" in drawn.legend] == app[:2]
        close(drawn.values.ravel(), app[2])


def test_the_title_names_what_is_hidden_and_its_share(trace):
    cross = trace.attention("cross", 2)
    title = panel.attention_panel(cross, 1, hide="first").title
    assert title.endswith(f"without “I” ({cross.weights[1, :, 0].mean():.0%} of the weight)")
