"""Every view and export, on traces that have less than the bundled models' do, or more."""

import csv
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pytest

import heedmap
from model import attention
from tests import odd_traces
from tests.helpers import SENTENCE, close
from viz.export.page import explore_html

pytestmark = pytest.mark.full


@pytest.fixture
def show(new_tab, tmp_path):
    def open_page(trace, link=""):
        (tmp_path / "page.html").write_text(explore_html(trace, link), encoding="utf-8")
        return new_tab((tmp_path / "page.html").as_uri(), offline=True).open()

    return open_page


def test_a_students_module_is_shown_as_it_is(show):
    trace = odd_traces.students_module()
    tab = show(trace)
    assert [tick for tick in tab.texts(".tick") if tick[:1] == "L"] == ["L1", "L3", "L4", "L7"]
    assert len(tab.texts(".thumb")) == sum(len(layer.weights) + 1 for layer in trace.attentions)
    captions = {}
    for layer in trace.attentions:
        head = min(1, len(layer.weights) - 1)
        tab.press("Heatmap").press(f"Decoder self-attention, layer {layer.layer}, head {head}")
        close(tab.drawn(), np.where(layer.mask, layer.weights[head], np.nan))
        captions[layer.layer] = tab.text(".summary") + tab.text(".detail-foot .hint")
        assert layer.module in captions[layer.layer]
        with open(tab.press("Export").download("CSV"), encoding="utf-8-sig") as file:
            close([float(r["weight"]) for r in csv.DictReader(file)], layer.weights[head].ravel())
        tab.press("Close")
        for view in ("Lines", "Text", "Positions", "Q K V"):
            assert not tab.press(view).texts(".notice.error")
            assert ET.parse(tab.press("Export").download("SVG"))
            tab.press("Close")
        assert ("Only this layer's weights" in tab.text(".absence")) == (layer.q is None)
    assert "sums to 1" in captions[1] and "NaN" in captions[3] and "not to 1" in captions[4]
    assert not tab.page.get_by_role("button", name="Decode", exact=True).count()


def test_a_nan_under_the_mask_is_not_covered_up(show):
    weights = np.tri(3)[None] / np.arange(1, 4)[:, None]
    weights[0, 1] = np.nan
    trace = heedmap.from_weights(np.tri(3)[None] / np.arange(1, 4)[:, None], ["a", "b", "c"])
    layer = replace(trace.attentions[0], weights=weights.astype(np.float32))
    marks = show(replace(trace, attentions=(layer,))).texts(".cells text")
    assert (marks.count("NaN"), marks.count("×")) == (3, 2)


def test_a_soft_cap_and_a_sink_are_steps_of_the_calculation(show):
    layer = odd_traces.capped_with_sinks().attentions[0]
    tab = show(odd_traces.capped_with_sinks(), "head=0&token=4&key=2")
    close(tab.drawn(), np.where(layer.mask, layer.weights[0], np.nan))
    assert "the head's learned sink" in tab.text(".detail-foot .hint")
    close(tab.numbers(".stage b")[2:], [layer.scores[0, 4, 2], layer.weights[0, 4, 2]], 0.006)
    tab.press("Whole calculation")
    close(tab.numbers("tbody tr:not(.sink) .calc-cap"), layer.scores[0, 4], 0.006)
    close(tab.numbers(".sink .calc-weight"), 1 - layer.weights[0, 4].sum(), 0.0006)


def test_a_templates_tokens_are_dimmed_and_can_be_hidden(show):
    layer = odd_traces.chat().attentions[0]
    tab = show(odd_traces.chat(), "head=0&view=text")
    assert tab.texts(".passage .template") == [t.label for t in layer.keys if t.template]
    tab.press("Heatmap").options().press("Hide template", "checkbox")
    assert tab.texts(".xtick") == ["Hi", "there", "Hello"]
    left = layer.weights[0][np.ix_([2, 3, 6], [2, 3, 6])]
    close(np.nan_to_num(tab.drawn()), left / left.sum(1, keepdims=True))
    close(float(tab.text(".hidden-share").partition("%")[0]), 100 - 100 * left.sum(1).mean(), 0.51)


def test_a_classifier_shows_its_answers_and_why_panels_are_hidden(show, trace):
    tab = show(odd_traces.classifier(trace), "layer=1&head=2&colour=value")
    assert tab.texts(".answer") == ["joy90%", "surprise6.0%", "anger3.0%", "and 1 more"]
    close(tab.drawn(), trace.attention("encoder", 1).weights[2])
    assert tab.text(".absence") == odd_traces.HIDDEN["value"]
    for view, panel in (("Q K V", "qkv"), ("Positions", "positions")):
        assert tab.press(view).text(".absence") == odd_traces.HIDDEN[panel]
        assert not tab.texts(".js-plotly-plot")
    assert tab.press("Decode").texts(".bar-label") == ["joy", "surprise", "anger", "fear"]
    assert tab.texts(".flow .link") and not tab.texts(".guess")


def test_an_edited_attend_is_drawn_as_it_computes(show, model, monkeypatch):
    softmax = attention.masked_softmax
    monkeypatch.setattr(attention, "masked_softmax", lambda s, mask: softmax(s.tanh(), mask))
    trace = model.trace(SENTENCE)
    tab = show(trace, "kind=encoder&layer=1&head=2")
    close(tab.drawn(), trace.attention("encoder", 1).weights[2])
    assert any("model/attention.py no longer" in text for text in tab.texts(".notice"))
    assert "Q, K and V are not shown" in tab.press("Q K V").text(".absence")
    assert not tab.press("Decode").texts(".notice.error")
