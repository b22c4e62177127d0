"""Downloading from the app's model list, against a stand-in hub."""

import re

import pytest

from tests.helpers import serving
from tests.hub.mock_hub import CUT, mock_hub, save_tiny_gpt2

pytestmark = pytest.mark.full
WEIGHTS = ("GET", "model.safetensors")


def test_a_download_states_its_size_shows_progress_and_survives_a_cut(new_tab, tmp_path):
    # The client counts 10 MB at a time, and a long table of positions makes 26.
    folder = save_tiny_gpt2(tmp_path / "models" / "tiny", max_position_embeddings=200_000)
    size = f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:.0f} MB"
    asked, troubles = [], {WEIGHTS: CUT}

    def fault(*request):
        asked.append(request)
        return troubles.get(request)

    with mock_hub({"openai-community/gpt2": folder}, fault=fault) as (address, requests):
        home = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": str(tmp_path / "cache")}
        with serving(env=home | {"HF_ENDPOINT": address}) as url:
            tab = new_tab(url).open(model="gpt2")
            page = tab.page
            assert "not open here" in tab.text(".notice") and not requests
            tab.pick_model("gpt2")
            page.get_by_text(f"is a {size} download from 127.0.0.1").wait_for()
            assert all("config" in file for method, file in asked if method == "GET")

            button = page.get_by_role("button", name=f"Download {size}")
            button.click()
            page.get_by_text(re.compile(r"Downloading: [1-4]\d%")).wait_for()
            page.get_by_text("The connection broke").wait_for()
            assert not page.get_by_role("progressbar").count()

            troubles.clear()
            button.click()
            page.get_by_text("Decoder self-attention, layer").wait_for()
            assert asked.count(("GET", "tokenizer.json")) == 1

            tab.pick_model("Another model or folder…")
            box = page.get_by_label("Model name or folder")
            box.fill("./**no** `such` :red[folder]")
            box.press("Enter")
            page.get_by_text("There is no folder **no** `such` :red[folder]").wait_for()
            box.fill(str(folder.parent))
            box.press("Enter")
            page.get_by_text("is not a model, but holds one").wait_for()
            assert not page.get_by_text("Opening the model").count()
