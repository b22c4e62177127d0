import csv
import json
import struct

import numpy as np
import pytest

from tests.helpers import SENTENCE, TIRED, WIDE, close, download_models, serving, unpack
from tests.hub import tiny

pytestmark = pytest.mark.full
LONG = "very " * 700
# `asked` becomes the number of requests that the page makes on reading its next answer.
COUNT_ASKED_AFTER_NEXT_ANSWER = """() => {
    const [send, read] = [fetch, Response.prototype.arrayBuffer];
    let count = 0;
    window.fetch = (...request) => (count++, send(...request));
    window.asked = new Promise((resolve) => (Response.prototype.arrayBuffer = function () {
        return read.call(this).finally(() => setTimeout(() => resolve(count)));
    }));
}"""
CLIPPED = """() => [...document.querySelectorAll(
    '.chip[aria-pressed="true"], .lens .chosen, mark, .changes tr:first-child td'
)].filter((each) => {
    const [a, b] = [each, each.closest(".chips, .scroller")].map((e) => e.getBoundingClientRect());
    return Math.max(b.top - a.top, a.bottom - b.bottom, b.left - a.left, a.right - b.right) > 1;
}).map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def hub_models():
    download_models("bert-base-uncased", "gpt2", "distilbert-sst-2", "t5-small")


def run_experiment(tab, title, **link):
    tab.open("lab", **link)
    assert len(tab.texts(".experiment-card")) == 6 and not tab.texts(".page select, .page input")
    tab.page.get_by_text(title).click()
    return tab.settle()


def finish(tab, count, what="heads tested"):
    tab.page.get_by_text(f"{count} of {count} {what}").wait_for(timeout=300_000)
    return tab.settle()


def enter(tab, label, text):
    tab.page.locator(".heedmap").get_by_label(label, exact=True).fill(text)
    return tab.key("Enter")


def name_of(head):
    return f"{head.kind} L{head.layer}H{head.head}"


def test_a_switch_reruns_the_model_follows_the_visitor_alone_and_resets(
    tab, new_tab, url, model, trace
):
    broken = model.trace(SENTENCE, positions=False)
    run_experiment(tab, "Take away word order")
    assert tab.text(".output") == broken.output != trace.output and tab.texts("mark")
    forced = model.trace(SENTENCE, positions=False, target=[t.id for t in trace.predicted])
    after = [float(text.strip("<%")) for text in tab.texts(".changes td:nth-child(3)")]
    close(after, [100 * step.chosen.probability for step in forced.steps], 0.51)
    for page in ("Decode", "Explore"):
        assert "no positional encoding" in tab.go_to(page).text(".experiment")
    assert new_tab(url).open().text(".output") == trace.output
    assert tab.press("Reset").text(".output") == trace.output and not tab.texts(".experiment")


def test_heads_and_links_are_switched_off_by_clicks(tab, model):
    tab.open("lab", tool="break", kind="cross", token=4, key=2)
    tab.press("Switch off cross layer 0, head 3").press("Block")
    broken = model.trace(SENTENCE, ablate=[("cross", 0, 3)], block=[("cross", 4, 2)])
    expected = broken.attention("cross", 2)
    tab.go_to("Explore").press("Cross-attention, layer 2, head 1")
    close(tab.drawn(), np.where(expected.mask, expected.weights[1], np.nan))
    assert len(tab.texts(".thumb.off")) == 1


def test_the_map_shows_every_heads_effect_and_marks_those_switched_off(tab, model, trace):
    effects = model.head_effects(SENTENCE)
    finish(run_experiment(tab, "Which heads matter?"), len(effects))
    in_order = sorted(effects, key=lambda h: (trace.kinds.index(h.kind), h.layer, h.head))
    close(tab.drawn().flatten(), [head.score for head in in_order], 1e-3)
    assert tab.text(".bar-label") == name_of(effects[0])
    assert tab.text(".measure b") == f"The answer loses most without {name_of(effects[0])}."
    assert tab.page.get_by_role("button", name="Direct").is_disabled()
    assert "Direct is not available" in tab.text(".lab-controls .hint")

    tab.click_cell(1, 2)
    close(tab.drawn(1), trace.attention("encoder", 1).weights[2])
    whole = tab.drawn()
    assert not tab.texts(".head-map .struck")
    assert "switched off" in tab.press("Switch off").text(".closeup h2")
    assert len(tab.texts(".head-map .struck")) == 1
    close(tab.drawn(), whole)
    tab.press("Export")
    with open(tab.download("CSV"), encoding="utf-8-sig") as file:
        close([float(row["effect"]) for row in csv.DictReader(file)], whole.flatten())


def test_a_word_of_the_output_is_clicked_or_typed_as_the_answer(tab, model):
    before = "J'ai acheté une voiture"
    effects = model.head_effects(SENTENCE, answer=f"{before} rouge", against=f"{before} bleue")
    finish(tab.open("lab", tool="sweep", answer="rouge", against="bleue"), len(effects))
    assert "at the start of the output" in tab.text(".measure")
    finish(tab.press("rouge"), len(effects))
    assert f"after “{before}”" in tab.text(".measure")
    close(tab.numbers(".bar-value")[0], effects[0].score, 0.006)
    enter(tab.press("the whole output"), "Answer", "voiture")
    assert tab.texts('.places [aria-pressed="true"]') == ["voiture"]


@pytest.mark.parametrize("width", [1280, 390])
def test_what_is_chosen_or_changed_in_a_long_output_is_in_view(new_tab, url, width):
    tab = new_tab(url, viewport={"width": width, "height": 720})
    tab.open("lab", tool="find", text=" ".join([TIRED] * 3), kind="encoder", token=38, key=36)
    assert len(tab.texts('.chip[aria-pressed="true"]')) == 2 and not tab.page.evaluate(CLIPPED)
    tab.press("Steer").page.locator(".chips button").last.click()
    assert not tab.settle().page.evaluate(CLIPPED)
    tab.press("Break it").press("No positional encoding", role="checkbox")
    assert tab.texts("mark") and not tab.page.evaluate(CLIPPED)


def test_patching_shows_where_texts_differ_and_can_be_stopped(tab, model):
    tab.open("lab", tool="sweep", text="The cat is black.").press("Patch")
    assert "Change a word" in tab.text(".lab-controls .notice")
    enter(tab, "Other text", "The cat is very black.")
    tab.page.get_by_text("nothing becomes “very”").wait_for()
    held = []
    tab.page.route("**/ask/effects", lambda route: held.append(route))
    enter(tab, "Other text", "The dog is black.").press("Stop")
    tab.page.evaluate(COUNT_ASKED_AFTER_NEXT_ANSWER)
    held[0].continue_()
    assert tab.page.evaluate("asked") == 0
    tab.page.unroute("**/ask/effects")
    effects = model.head_effects("The cat is black.", method="patch", other="The dog is black.")
    finish(tab.press("Go on"), len(effects))
    close(tab.numbers(".bar-value")[0], effects[0].score, 0.006)


def test_who_gets_the_drink_and_why_positive(tab, hub_models):
    finish(run_experiment(tab, "Who gets the drink?"), 144)
    assert tab.text(".bar-label") == "decoder L8H10" and "It is 2.01" in tab.text(".measure")
    close(tab.drawn()[[8, 7, 10], [10, 9, 7]], [1.114, 0.776, -0.881], 2e-3)
    finish(tab.press("Direct"), 144)
    close(tab.drawn()[[9, 10], [6, 7]], [1.162, -1.028], 2e-3)
    close(tab.drawn(1)[13, 1], 0.492, 1e-3)

    tab.press("Experiments").page.get_by_text("Why positive?").click()
    assert "“POSITIVE” − logit of “NEGATIVE”. It is 8.78" in finish(tab, 72).text(".measure")
    finish(tab.open("lab", tool="sweep", model="distilbert-sst-2"), 72)
    assert "logit of “NEGATIVE”" in tab.text(".measure") and tab.numbers(".bar-value")[0] > 0.1
    assert 0 < finish(tab.choose("against", "no rival"), 72).numbers(".bar-value")[0] < 0.01
    tab.press("Break it").press("Switch off encoder layer 5, head 0")
    assert tab.texts(".changes tbody th") == ["POSITIVE", "NEGATIVE"]


def test_beams_and_steering(tab, model, trace):
    run_experiment(tab, "Watch beam search")
    beams = model.trace(SENTENCE, strategy="beam")
    assert len(tab.texts(".branch.winner")) == len(beams.steps) and tab.texts(".branch.dropped")
    tab.press("Greedy").page.locator(".lab-controls .bar").nth(1).click()
    second = model.trace(SENTENCE, target=[trace.steps[0].candidates[1].id])
    assert tab.settle().text(".output") == second.output
    assert "Shorten" in enter(tab, "Target", LONG).text(".notice.error")
    assert tab.page.get_by_label("Target").input_value() == LONG
    hier = model.trace(SENTENCE, target="Hier,")
    assert enter(tab, "Target", "Hier,").text(".output") == hier.output
    assert len(tab.texts(".lens tbody tr")) == len(trace.layers("decoder"))

    keyboard = tab.press("Sampling").page.keyboard
    tab.page.get_by_label("Top-p").click(click_count=3)
    keyboard.type("0.9")
    keyboard.press("Tab")
    tab.wait_for_link(top_p="0.9")
    keyboard.type("42")
    tab.press("Beam search")  # the click that ends the typing must not be lost
    assert [tab.link[name] for name in ("top_p", "seed", "strategy")] == ["0.9", "42", "beam"]


def test_finding_heads_says_what_its_picture_is_of(tab, model, trace):
    ranked = model.find_heads("previous-token", SENTENCE)
    worst = ranked[-1]
    tab.open("lab", tool="find", kind=worst.kind, layer=worst.layer, head=worst.head)
    assert "You chose this head earlier, and it ranks" in tab.text(".closeup .hint")
    best = trace.attention(ranked[0].kind, ranked[0].layer)
    close(np.nan_to_num(tab.press("Show the best").drawn()), best.weights[ranked[0].head])
    assert "this picture is of your sentence" in tab.press("Built-in text").text(".closeup .hint")
    assert tab.text(".bar-label") == name_of(model.find_heads("previous-token")[0])

    tab.press("Which heads link these?").choose("Kind", "encoder")
    for side, word in (("From", "red"), ("To", "car")):
        tab.page.get_by_role("group", name=side, exact=True).get_by_text(word).click()
    links = model.find_links(trace, "red", "car", "encoder")
    close(tab.settle().numbers(".bar-value"), [link.score for link in links[:5]], 0.006)


def test_many_sentences_agree_with_python(tab, model):
    texts = ["The cat is black.", "<b>Hi</b> $x$", "We went to the airport yesterday."]
    box = tab.open("lab", tool="find").press("Many sentences").page.locator(".heedmap textarea")
    box.fill("Hi\n" * 201)
    assert "the Lab takes 200" in tab.press("Read these lines").text(".notice.error")
    box.fill("\n".join([texts[0], "", LONG, *texts[1:]]))
    finish(tab.press("Read these lines"), 4, "read")
    assert "Line 3 is left out" in tab.text(".lab-controls .notice")
    best = model.find_heads("previous-token", texts)[0]
    assert tab.text(".bar-label") == name_of(best)
    close(list(map(float, tab.text(".bar-value").split("±"))), [best.score, best.spread], 0.006)
    assert tab.texts(".strongest button span") == [text for text, _ in best.strongest]
    tab.page.locator(".strongest button").nth(1).click()
    second = model.trace(best.strongest[1][0]).attention(best.kind, best.layer)
    close(np.nan_to_num(tab.settle().drawn(-1)), second.weights[best.head])

    tab.choose("Share of attention on", "<end>")
    shares = [[a.weights[:, :, -1].mean() for a in model.trace(t).layers("encoder")] for t in texts]
    curve = "p => p.data.find(line => line.name === 'encoder' && !line.fill).y"
    close(tab.page.locator(".survey .plot").first.evaluate(curve), np.mean(shares, axis=0), 1e-4)


def test_lines_that_the_server_has_dropped_are_read_again(tab, model):
    texts = ["Hi", "我昨天买了一辆车。", "The cat is black."]
    box = tab.open("lab", tool="find").press("Many sentences").page.locator(".heedmap textarea")
    box.fill("\n".join(texts))
    finish(tab.press("Read these lines"), 3, "read")
    gone = json.dumps({"keys": ["gone"], "pattern": "self"})
    tab.page.route("**/ask/survey", lambda route: route.continue_(post_data=gone), times=1)
    assert "no longer has" in tab.choose("Pattern", "self").text(".lab-controls .notice")
    with tab.page.expect_request("**/ask/survey-line"):
        tab.press("Read these lines")
    assert finish(tab, 3, "read").text(".bar-label") == name_of(model.find_heads("self", texts)[0])


def test_tired_against_wide_finds_berts_head_and_gives_the_text_back(tab, hub_models):
    run_experiment(tab, "Tired or wide?", text="My own words.", text2="Mine too.")
    tab.page.get_by_text("B − A").wait_for()
    assert tab.settle().text(".bar-label") == "encoder L6H10"
    close([tab.drawn(0)[10, 2], tab.drawn(1)[10, 8]], [0.284, 0.590], 1e-3)
    close(tab.drawn(2), tab.drawn(1) - tab.drawn(0))
    tab.page.mouse.move(*tab.cell(10, 8))
    tab.page.wait_for_function("document.querySelectorAll('.hovertext').length === 3")
    assert all(text.startswith("\u200eit\u200e → street") for text in tab.texts(".hovertext"))

    grid = tab.press("Break it").page.locator(".head-grid")
    assert len(tab.texts(".head-grid .tick")) == 12
    assert grid.evaluate("g => g.scrollHeight <= g.clientHeight")
    tab.press("Restore my text").wait_for_link(text="My own words.")
    assert tab.press("Compare").link["text2"] == "Mine too."


def test_compare_is_honest_about_a_missing_b_and_a_blind_row(tab, hub_models):
    a, b = (text.replace("too", "so") for text in (TIRED, WIDE))
    tab.open("lab", tool="compare", model="gpt2", text=a, text2=b)
    assert "“it” cannot see later words" in tab.text(".compare-below .notice")
    assert not tab.texts(".compare-below .bar")
    tab.pick_model("distilbert-sst-2")
    tab.wait_for_link(model="distilbert-sst-2")
    assert tab.settle().sentence.input_value() == a
    assert tab.page.get_by_label("Text", exact=True).input_value() == b
    assert "There is no B" in enter(tab, "Text", LONG).text(".notice.error")
    assert [title[:2] for title in tab.texts(".panel > h3")] == ["A:"]


def test_another_model_gets_its_prefix_and_unrelated_outputs_no_difference(tab, hub_models):
    tab.open("lab", tool="compare", model2="t5-small", kind="cross")
    read, given = tab.texts(".compare-controls .hint b")
    assert read == f"translate English to French: {SENTENCE}" and "voiture" in given
    assert "<end> / </s>" in tab.texts(".ytick")
    enter(tab, "Text", f"translate English to German: {SENTENCE}")
    assert len(tab.texts(".panel > h3")) == 2 and "too few" in tab.text(".compare-below")


def without_lens(route):
    """Answer as the server would for a model whose lens had failed its check."""
    response = route.fetch()
    body = response.body()
    index = unpack(body)
    index["header"]["hidden"]["lens"] = "Its lens did not match."
    text = json.dumps(index).encode()
    text += b" " * (-len(text) % 4)
    arrays = body[4 + struct.unpack("<I", body[:4])[0] :]
    route.fulfill(response=response, body=struct.pack("<I", len(text)) + text + arrays)


def test_every_tool_copes_with_gaps_in_the_layers_and_with_weights_alone(new_tab, tmp_path):
    for name in ("LFM2", "Bloom"):
        for part in tiny.family(name):
            part.save_pretrained(tmp_path / name)
    flags = [word for name in ("LFM2", "Bloom") for word in ("--model", str(tmp_path / name))]
    with serving(*flags) as url:
        tab = new_tab(url)
        link = {"text": "the cat sat", "text2": "the dog sat", "length": 2, "token": 2}
        finish(tab.open("lab", model="LFM2", tool="sweep", **link), 8)
        assert sorted(tab.texts(".head-map .ytick")) == ["L1", "L3"]
        assert tab.click_cell(1, 2).text(".closeup h2").startswith("decoder L3H2")
        assert tab.press("Break it").texts(".head-grid .tick") == ["L1", "L3"]
        assert len(tab.press("Steer").texts(".lens tbody tr")) == 4
        assert "layer 3, head" in tab.press("Compare").choose("Layer", "3").text(".panel > h3")
        assert not tab.texts(".notice.error")

        tab.page.route("**/ask/trace", without_lens)
        tab.open("lab", model="Bloom", tool="steer", **link)
        assert tab.text(".lab-picture .notice") == "Its lens did not match."
        assert tab.press("Break it").page.locator(".head-grid button").first.is_disabled()
        close(np.nansum(tab.press("Compare").drawn(1), axis=1), 1)
        close(np.nansum(tab.press("Find heads").drawn(), axis=1), 1)
        tab.press("Many sentences").page.wait_for_selector(".survey .closeup .js-plotly-plot")
        assert not tab.texts(".notice.error")
        tab.press("Test every head").page.get_by_text("only its attention weights").wait_for()
        tab.page.close()
