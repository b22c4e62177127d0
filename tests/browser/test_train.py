import zipfile

import numpy as np
import pytest

import heedmap

pytestmark = pytest.mark.full


def test_two_runs_stand_side_by_side_each_with_its_recipe_and_model(tab, tmp_path):
    page = tab.open("train").page
    page.get_by_role("button", name="Train", exact=True).dblclick(delay=120)
    page.get_by_text("Training. Step").wait_for()
    # A poll that a proxy has lost, and each of its retries.
    page.route("**/ask/training", lambda route: route.fulfill(status=304), times=4)
    page.get_by_text("No word from the server").wait_for()
    page.get_by_text("Finished. Step").wait_for(timeout=200_000)
    learned = tab.settle().drawn(2)
    assert np.fliplr(learned[:8, :8]).diagonal().mean() > 2 / 9
    last = tab.text(".toy-run .toolbar .field-name")
    page.get_by_label("Moment of the run").click(position={"x": 2, "y": 8})
    assert tab.settle().text(".player-status").startswith("Looking back at step 0,")
    assert tab.drawn(2).std() < learned.std() / 2
    assert tab.text(".toy-run .toolbar .field-name") == last != "The model at step 0:"
    zipfile.ZipFile(tab.download("Download")).extractall(tmp_path)
    assert heedmap.load(tmp_path / "toy-reverse").trace("12345").output == "5 4 3 2 1"

    tab.choose("Layers", "3").press("Positions", role="checkbox").press("Train")
    page.get_by_text("Training. Step").wait_for()
    tab.press("Stop").page.get_by_text("Stopped. Step").wait_for()
    tab.go_to("Explore").go_to("Train").page.get_by_text("Finished. Step").wait_for()
    page.get_by_text("Stopped. Step").wait_for()
    assert tab.settle().texts(".toy-run h3") == [
        "Reverse, 2 heads, 3 layers, no positions",
        "Reverse, 2 heads, 1 layer, with positions",
    ]
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    assert download.value.suggested_filename.startswith("toy-reverse-3-layers-no-positions-step-")
    tab.press("Compare the two").page.wait_for_selector(".compare-controls")
    tab.settle().page.reload()
    listed = tab.settle().texts('[data-key="with"] option')
    toys = [name.rpartition(" (")[0] for name in listed if name.startswith("Toy")]
    assert toys == ["Toy: reverse, 3 layers, no positions", "Toy: reverse"]
    assert "6 2 9 5 7 4 1 3" in tab.text(".compare-controls .hint")
    tab.go_to("Train").page.get_by_text("Finished. Step").wait_for()
    page.get_by_role("button", name="Decode").last.click()
    page.wait_for_selector(".page-decode .bar")
    assert tab.text(".output") == "6 2 9 5 7 4 1 3"
