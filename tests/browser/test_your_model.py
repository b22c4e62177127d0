"""Recorded modules and the clean figure, in a real browser."""

import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import nbformat
import numpy as np
import pypdfium2
import pytest
import torch
from nbclient import NotebookClient

from tests.helpers import ROOT, SENTENCE, close
from tests.recording.helpers import IDS, recorded
from tests.recording.networks import Modern, ModulePerHead, Self, TinyGPT
from viz.export.page import explore_html

pytestmark = pytest.mark.full


def svg_texts(path):
    return [text.text for text in ET.parse(path).findall("{http://www.w3.org/2000/svg}text")]


def test_a_buggy_module_opens_with_its_notes_and_its_own_numbers(new_tab, tmp_path):
    torch.manual_seed(0)
    network = TinyGPT([ModulePerHead(), Modern(), Self(mask=lambda ones: ones.tril(-1))])
    network.layers[0].heads[1].masks = 0
    trace = recorded(network, IDS).trace(["<s>", "我", "<b>x", "a", "a"])
    (tmp_path / "page.html").write_text(explore_html(trace), encoding="utf-8")
    tab = new_tab((tmp_path / "page.html").as_uri(), offline=True).open()
    assert len(trace.notes) == 3 and tab.texts(".notice") == list(trace.notes)
    for layer in trace.attentions:
        tab.page.get_by_label(f"Decoder self-attention, layer {layer.layer}, head 1").click()
        expected = np.where(layer.mask, layer.weights[1], np.nan)
        close(tab.settle().drawn(), expected)
    for view in ("Lines", "Q K V", "Positions", "Text", "Heatmap"):
        tab.press(view)
    tab.press("Export").press("Figure")
    assert 'attention("decoder", 2).save_figure(' in tab.text("dialog code")


def test_the_figure_follows_the_screen(tab, model):
    tab.open(text=SENTENCE, kind="encoder", layer=0, head=1, hide=1).press("Export").press("Figure")
    dialog, ready = tab.page.locator("dialog"), '.figure-maker[aria-busy="false"] img'
    tab.page.wait_for_selector(ready)
    attention = model.trace(SENTENCE).attention("encoder")
    kept = [index for index, token in enumerate(attention.keys) if not token.special]
    texts = svg_texts(tab.download("SVG"))
    numbers = np.array(texts[: len(kept) ** 2], float).reshape(len(kept), -1)
    close(numbers, attention.weights[1][np.ix_(kept, kept)], 0.0051)
    share = attention.weights[1][kept, -1].mean()
    title = f"Encoder self-attention, layer 0, head 1, without “<end>” ({share:.0%} of the weight)"
    assert title in texts and "<end>" not in texts

    dialog.get_by_label("Layer").select_option(label="1")
    for name in ("Head 0", "One column"):
        dialog.get_by_role("button", name=name, exact=True).click()
    tab.page.wait_for_selector(ready)
    assert "3.25 ×" in dialog.text_content()
    page = pypdfium2.PdfDocument(tab.download("PDF"))[0]
    text = page.get_textpage().get_text_range()
    assert page.get_width() == 234 and "Layer 0, head 1" in text and "Layer 1, head 0" in text


def test_the_notebook_finds_its_bug():
    notebook = nbformat.read(ROOT / "examples" / "find_the_bug.ipynb", 4)
    client = NotebookClient(notebook, resources={"metadata": {"path": ROOT}})
    with ThreadPoolExecutor(1) as pool:  # this thread's event loop may be Playwright's
        pool.submit(client.execute).result()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    lines = "".join(output.get("text", "") for output in outputs).splitlines()
    cheating, honest = (float(line[5:]) for line in lines if line.startswith("loss "))
    assert cheating < 0.3 and 1 < honest < 1.2 and lines.count("notes: ()") == 2
    (leak,) = (line for line in lines if line.startswith("[future]"))
    assert "In blocks.1.attention, a later token" in leak and "passed: True []" in lines
    assert lines[1].startswith("In blocks.0.attention and blocks.1.attention, the decoder sees")
    shown = [output["data"] for output in outputs if "data" in output]
    assert sum(data.get("text/html", "").startswith("<iframe") for data in shown) == 2
    assert len(shown[-2]["application/vnd.plotly.v1+json"]["data"]) == 2
    assert "whole: 828172" in lines and "broken: 828172" not in lines
    assert "application/vnd.jupyter.widget-view+json" in shown[-1]
