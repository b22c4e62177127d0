"""A user's module in the app that `serve` starts, and in a cell of a real JupyterLab."""

import copy
import sys

import nbformat
import numpy as np
import pytest
import torch

import heedmap
from tests.helpers import ROOT, TOKEN, close, free_port, running
from tests.live.networks import GPT, decode, generate, log_probability, without, wrapped

pytestmark = pytest.mark.full
TEXT, OFF = "the cat", [("decoder", 0, 1)]
SET_UP = """
import threading, torch
from tests.live.networks import GPT, wrapped
torch.manual_seed(0)
module = GPT()
model = wrapped(module)
"""
# A cell may be training the module, so only the cells' own thread may call it.
ONLY_BETWEEN_CELLS = (
    "module.returns = lambda x: {threading.main_thread(): x}[threading.current_thread()]\n"
)


@pytest.fixture
def module():
    torch.manual_seed(0)
    return GPT().eval()


def enter(view, label, text):
    box = view.page.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")
    return view.settle()


def shows_output(view, module):
    expected = decode(generate(module, TEXT, 20)[0])
    view.page.locator(".output").get_by_text(expected).wait_for()
    return view.settle()


def use_every_tool(view, go_to, module):
    model = wrapped(module)
    assert view.sentence.input_value() == "The cat sat on the mat."
    assert "LETTERS.index(letter)" in enter(view, "Sentence", "猫").text(".notice.error")
    assert "at most 32 tokens" in enter(view, "Sentence", "word " * 30).text(".notice.error")
    shows_output(enter(view, "Sentence", TEXT), module)
    trace = model.trace(TEXT)
    layer = trace.attention("decoder", 1)
    view.press("Decoder self-attention, layer 1, head 2")
    close(view.drawn(), np.where(layer.mask, layer.weights[2], np.nan))
    for name in ("Q K V", "Positions", "Heatmap"):
        assert not view.press(name).texts(".notice.error")

    go_to("Decode").press("Step forward")
    assert view.texts(".flow .link") and not view.texts(".notice.error")

    go_to("Lab").press("Test every head").page.get_by_text("6 of 6 heads tested").wait_for()
    ids = [token.id for token in trace.predicted]
    left = [
        log_probability(without(module, [("decoder", *divmod(i, 3))]), TEXT, ids) for i in range(6)
    ]
    close(view.settle().drawn().ravel(), log_probability(module, TEXT, ids) - np.array(left), 1e-3)
    assert view.page.get_by_role("button", name="Direct").is_disabled()

    view.press("Break it").press("Switch off decoder layer 0, head 1")
    assert shows_output(view, without(module, OFF)).page.get_by_label("No causal").is_disabled()
    view.press("Reset").press("Find heads")
    best = model.find_heads("previous-token", TEXT)[0]
    assert view.text(".bar-label") == f"decoder L{best.layer}H{best.head}"

    enter(view.press("Compare"), "Text", "the dog")
    assert not view.texts(".notice.error") and view.drawn(1).shape == view.drawn(0).shape
    view.press("Steer").page.get_by_role("group", name="Step").get_by_role("button").first.click()
    view.settle().page.locator(".lab-controls .bar").nth(1).click()
    second = model.trace(TEXT, target=[trace.steps[0].candidates[1].id])
    view.page.locator(".output").get_by_text(second.output).wait_for()
    view.settle().press("Reset")


def test_a_script_serves_its_module(new_tab, module, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    (script := tmp_path / "mine.py").write_text(f"{SET_UP}model.serve(port={port}, browser=False)")
    env = {"PYTHONPATH": str(ROOT)}
    with running([sys.executable, script], f"{url}_stcore/health", tmp_path, env):
        tab = new_tab(url, owner=False).open()
        assert tab.link["model"] == "GPT"
        use_every_tool(tab, tab.go_to, module)
        tab.page.close()


def test_a_notebook_cell_is_live_and_follows_training(new_tab, module, tmp_path):
    cells = [f"{SET_UP}{ONLY_BETWEEN_CELLS}model", "module.place.weight.data *= -3"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *(f"--port={port}", "--ServerApp.port_retries=0", f"--IdentityProvider.token={TOKEN}"),
        # None of these three is to ask the internet.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = {name: str(tmp_path / f".{name}") for name in folders} | {"PYTHONPATH": str(ROOT)}
    with running(command, f"{url}api", tmp_path, env):
        tab = new_tab(url, owner=False, viewport={"width": 1400, "height": 1200})
        tab.page.goto(f"{url}doc/tree/mine.ipynb?token={TOKEN}")
        tab.page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()

        def run_cell(index):
            tab.page.locator(".jp-Cell .cm-content").nth(index).press("Control+Enter")

        run_cell(0)
        view = copy.copy(tab)
        view.page = tab.page.wait_for_selector("iframe[title=Heedmap]").content_frame()
        use_every_tool(view.settle(), view.press, module)

        view.press("Explore")
        run_cell(1)
        module.place.weight.data *= -3
        shows_output(view, module).press("Export")
        with tab.page.expect_download() as download:
            view.page.get_by_role("button", name="Trace", exact=True).click()
        close(heedmap.load_trace(download.value.path()).logits, generate(module, TEXT, 20)[1], 1e-4)
        assert all(f"127.0.0.1:{port}/" in each for each in tab.requests)
        tab.page.close()
