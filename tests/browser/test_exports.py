import csv
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbclient import NotebookClient
from PIL import Image

import heedmap
from tests.helpers import INJECTION, ROOT, close, run

pytestmark = pytest.mark.full


def test_every_format_saves_from_the_app(tab, trace):
    tab.open(layer=1, head=3).press("Export")
    assert Image.open(tab.download("PNG")).width > 1000
    assert (
        len(tab.download("CSV").read_text().splitlines()) == 1 + trace.attention("cross").mask.size
    )
    close(heedmap.load_trace(tab.download("Trace")).logits, trace.logits, 1e-4)
    assert b"heedmap-data" in tab.download("HTML").read_bytes()
    tab.press("Close").go_to("Decode").press("Export")
    assert Image.open(tab.download("GIF")).n_frames == len(trace.steps)


def test_svg_is_vectors_and_text_with_the_screens_marks_and_no_buttons(tab, trace):
    tab.open(kind="encoder", layer=1, head=2, overlay="5")
    drawings = {}
    for view in ("Heatmap", "Lines", "Q K V", "Positions", "Text"):
        drawing = drawings[view] = ET.parse(
            tab.press(view).press("Export").download("SVG")
        ).getroot()
        tags = [element.tag.rpartition("}")[2] for element in drawing.iter()]
        assert not {"image", "foreignObject", "script"} & set(tags) and tags.count("path") > 8
        assert trace.encoder.tokens[0].label in drawing.itertext()
        tab.press("Close")
    lines = set(drawings["Lines"].itertext())
    assert {"Encoder self-attention, layer 1, heads 2, 5", "Head 2", "Head 5"} <= lines
    assert not {"All", "7"} & lines
    assert len(drawings["Text"].findall(".//*[@class='outline']")) == 1


def test_awkward_tokens_stay_text_in_a_csv(tab, model):
    text = '=1+1 @me -2, "so"'
    with open(tab.open(text=text).press("Export").download("CSV"), encoding="utf-8-sig") as file:
        keys = [row["key"] for row in csv.DictReader(file) if row["query_position"] == "0"]
    assert [key.removeprefix("'") for key in keys] == model.trace(text).attention(
        "cross"
    ).key_tokens
    assert not any(key[0] in "=+-@" or key[0].isdigit() for key in keys)


def test_share_offers_the_link_and_a_qr_code(tab):
    tab.open(head=3).press("Share")
    assert tab.page.get_by_label("Link", exact=True).input_value() == tab.page.url
    tab.page.wait_for_function("document.querySelector('.qr img')?.naturalWidth > 100")


def test_an_exported_page_works_with_no_server(new_tab, model, tmp_path):
    assert run("export", INJECTION, "-o", tmp_path / "page.html")[0] == 0
    trace = model.trace(INJECTION)
    tab = new_tab((tmp_path / "page.html").as_uri(), offline=True).open()
    assert tab.text(".sentence") == INJECTION and not tab.texts("img")
    assert tab.page.evaluate("[...document.fonts].map(font => font.status)") == ["loaded"]
    assert "SIL OPEN FONT LICENSE" in (tmp_path / "page.html").read_text(encoding="utf-8")
    close(
        tab.press("Encoder self-attention, layer 2, head 0").drawn(),
        trace.attention("encoder", 2).weights[0],
    )
    for view in ("Lines", "Q K V", "Positions", "Decode", "Back to the start", "Step forward"):
        assert not tab.press(view).texts(".notice.error")
    assert tab.texts(".bar-label")[0] == trace.steps[1].candidates[0].label and not tab.requests


def test_the_lesson_page_exports_the_lesson(tab, new_tab, tmp_path):
    tab.open("lesson", text="I miss you.").press("Export")
    (tmp_path / "lesson.html").write_bytes(tab.download("Lesson").read_bytes())
    copy = new_tab((tmp_path / "lesson.html").as_uri(), offline=True).open()
    assert copy.press("Encoder and decoder").texts(".sentence-box") == tab.texts(".sentence-box")


def test_the_example_notebook_runs_and_its_two_traces_do_not_clash(new_tab, tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", 4)
    with ThreadPoolExecutor(1) as pool:  # this thread's event loop is Playwright's
        pool.submit(
            NotebookClient(notebook, resources={"metadata": {"path": ROOT}}).execute
        ).result()
    outputs = [o.get("data", {}) for cell in notebook.cells for o in cell.get("outputs", ())]
    assert any("application/vnd.plotly.v1+json" in data for data in outputs)
    frames = [
        data["text/html"] for data in outputs if data.get("text/html", "").startswith("<iframe")
    ]
    (tmp_path / "page.html").write_text(
        '<meta charset="utf-8">' + "".join(frames), encoding="utf-8"
    )
    tab = new_tab("", offline=True)
    tab.page.goto((tmp_path / "page.html").as_uri())
    first, second = (frame.content_frame for frame in tab.page.locator("iframe").all())
    first.get_by_label("Encoder self-attention, layer 0, head 0").click()
    first.get_by_role("heading", name="Encoder self-attention, layer 0").wait_for()
    second.locator(".js-plotly-plot").wait_for()
    assert second.locator(".detail h2").text_content().startswith("Cross-attention")
    assert "8 heads off" in second.locator(".experiment").text_content() and not tab.requests
