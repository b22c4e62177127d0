"""One test for each thing that viz/web/draw/plotly-internals.js relies on."""

import io
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from PIL import Image

from tests.helpers import close

pytestmark = pytest.mark.full


def test_swapped_values_look_and_hover_like_drawn_ones(tab, trace):
    def picture():
        tab.page.mouse.move(0, 0)
        plot = tab.page.locator(".js-plotly-plot")
        return np.array(Image.open(io.BytesIO(plot.screenshot())), int)

    tab.open(kind="decoder", layer=1, head=2)
    tab.page.evaluate("() => { Plotly.react = () => { throw new Error('It was drawn again.') } }")
    tab.key("ArrowRight")
    switched = picture()
    assert f"{trace.attention('decoder', 1).weights[3, 3, 1]:.4f}" in tab.hover_cell(3, 1)
    tab.open(kind="decoder", layer=1, head=3)
    assert np.abs(switched - picture()).max() < 12


def test_our_layers_lie_on_plotlys_cells_and_under_its_hover_label(tab):
    tab.open(kind="encoder").click_cell(2, 4)
    box = tab.page.locator(".lit-cell").bounding_box()
    close([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2], tab.cell(2, 4), 1)
    tab.hover_cell(2, 3)
    label = tab.page.locator(".marks ~ svg .hovertext path")
    assert label.evaluate("label => getComputedStyle(label).fill") == "rgb(255, 255, 255)"


def test_a_hover_label_can_be_shown_without_the_pointer(tab, trace):
    tab.open(kind="encoder", layer=0, head=0).page.locator(".js-plotly-plot").evaluate(
        "async (plot, url) => (await import(url)).hover(plot, [2, 1])",
        f"{tab.url}_heedmap/web/draw/plotly-internals.js",
    )
    assert f"{trace.attention('encoder', 0).weights[0, 2, 1]:.4f}" in tab.text(".hovertext")


def test_a_file_has_each_cell_as_a_shape_in_its_place(tab):
    tab.open(kind="encoder").press("Export")
    drawing = ET.parse(tab.download("SVG")).getroot()
    (cells,) = drawing.findall(".//*[@class='hm']/*")
    corners = [
        list(map(float, shape.partition("h")[0].split()))
        for path in cells
        for shape in path.get("d").split("M")[1:]
    ]
    area, size = tab.page.locator(".nsewdrag").bounding_box(), len(tab.drawn())
    assert len(corners) == size**2 and not drawing.findall(".//*[@class='draglayer']")
    close(np.max(corners, 0), np.array([area["width"], area["height"]]) * (size - 1) / size, 1)


def test_chinese_labels_stand_upright_and_apart(new_tab, url):
    text = "我们明天去图书馆看书，然后和朋友一起去饭馆吃晚饭，晚上再回家做作业，最后才睡觉。"
    tab = new_tab(url, viewport={"width": 1024, "height": 720})
    labels = tab.open(model="zh-en", text=text, kind="encoder").page.locator(".xtick text")
    looks = labels.evaluate_all(
        """all => all.map(label => {
          const {writingMode, fontSize} = getComputedStyle(label);
          const {x, width, bottom} = label.getBoundingClientRect();
          return [writingMode, label.getScreenCTM().b, parseFloat(fontSize), x + width / 2, bottom];
        })"""
    )
    modes, turns, sizes, centres, bottoms = zip(*looks, strict=True)
    assert len(looks) == len(tab.drawn()) and set(modes) == {"vertical-rl"} and not any(turns)
    assert np.diff(centres).min() >= 0.9 * max(sizes)
    assert max(bottoms) <= tab.page.locator(".nsewdrag").bounding_box()["y"]
