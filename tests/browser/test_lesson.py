import numpy as np
import pytest

from tests.helpers import SENTENCE, close
from viz.lesson import load_chapters

STEPS = [step for chapter in load_chapters("en") for step in chapter.steps]
FORTY_TOKENS = (
    "When the rain stopped, my brother and I walked to the old station, bought two tickets, "
    "and waited for the last train to take us back home to our small house by the sea."
)
OVERFLOW = """() => [...document.querySelectorAll('.stage-area, .prose')].some((e) =>
    e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1)
    || document.querySelector('.map').getBoundingClientRect().bottom > innerHeight"""


def walk(tab, must_fit=True):
    for step in STEPS:
        assert tab.page.locator(".stage-area").get_attribute("data-scene") == step.scene
        if step.answer:
            assert not tab.texts(".answer") and tab.key("PageDown").texts(".quiz .right")
        assert not tab.texts(".notice.error, [data-fact]:empty"), step.scene
        assert not any(junk in tab.text(".lesson") for junk in ("NaN", "undefined", "{{", "**")), (
            step.scene
        )
        assert not (must_fit and tab.page.evaluate(OVERFLOW)), step.scene
        assert tab.page.evaluate("document.querySelector('.lesson').scrollWidth <= innerWidth")
        tab.key("PageDown")


@pytest.mark.parametrize(
    "link",
    [
        {},
        {"present": 1},
        {"text": "Hi", "lang": "zh"},
        {"text": FORTY_TOKENS},
        {"lang": "ko", "present": 1},
    ],
    ids=["default", "presenting", "one word, in Chinese", "40 tokens", "presenting in Korean"],
)
def test_every_step_draws_and_fits(tab, model, link):
    assert len(model.trace(FORTY_TOKENS).encoder.tokens) >= 40
    walk(tab.open("lesson", **link))


def test_every_step_draws_on_a_phone(new_tab, url):
    walk(new_tab(url, viewport={"width": 390, "height": 800}).open("lesson"), must_fit=False)


def fact(tab, name):
    return tab.numbers(f'[data-fact="{name}"]')[0]


def test_the_printed_arithmetic_is_the_traces(tab, trace):
    a, place = trace.attention("encoder", 1), {"layer": 1, "head": 2, "token": 3}
    tab.open("lesson", at="softmax", **place)
    close(tab.numbers("tbody .calc-dot"), a.q[2, 3] @ a.k[2].T, 0.006)
    close(tab.numbers("tbody .calc-weight"), a.weights[2, 3], 0.0006)
    assert tab.text('[data-fact="top"]') == a.keys[a.weights[2, 3].argmax()].marked

    tab.open("lesson", at="project", **place)
    for expected in (a.q[2], a.q[2] @ a.k[2].T, a.z[2]):
        tab.page.locator(".product [role=application]").hover()
        row, column = map(
            int, tab.page.locator("[data-cell]").get_attribute("data-cell").split(",")
        )
        close(tab.numbers("[data-cell]"), [expected[row, column]], 0.001)
        tab.key("PageDown")

    tab.open("lesson", at="layer-norm", **place)
    added = a.add_and_norm.added[3]
    close(
        [fact(tab, name) for name in ("mean", "variance", "newMean", "newVariance")],
        [added.mean(), added.var(), 0, 1],
        0.006,
    )
    tab.key("PageDown")
    hidden = trace.feed_forward("encoder", 1).hidden[3]
    assert fact(tab.key("PageDown").key("PageDown"), "active") == (hidden > 0).sum()

    tab.open("lesson", at="concatenate", **place)
    shown = tab.texts(".vector-row .numbers")[-1].replace("−", "-").strip("[]").split(", ")[:3]
    close(list(map(float, shown)), a.output[3, :3], 0.006)


def test_the_pattern_is_the_models_own_encoding(tab, trace):
    tab.open("lesson", at="pattern")
    assert tab.drawn().shape == (20, 512)
    tab.page.get_by_label("Width").fill("256")
    tab.page.wait_for_function(
        "document.querySelector('.js-plotly-plot').data[0].z[0].length === 256"
    )
    close(tab.drawn()[: len(trace.encoder.tokens)], trace.encoder.positions)


def test_the_reference_and_the_toy_numbers_can_be_edited(tab, model):
    tab.open("lesson", at="teacher-forcing").page.get_by_label("Reference").fill("Hier, j'ai dormi")
    steps = model.trace(SENTENCE, target="Hier, j'ai dormi", carry_on=False).steps
    close(
        tab.key("Enter").numbers(".losses .weight-cell"),
        [-np.log(s.chosen.probability) for s in steps],
        0.006,
    )

    tab.open("lesson", at="pencil").page.get_by_label("k B 0").fill("0")
    close(tab.numbers("tbody .calc-weight"), [0.5, 0.5])


def test_changing_language_keeps_the_place_and_the_sentence(tab):
    tab.open("lesson", at="pieces", text="I miss you.").choose("Language", "한국어")
    assert (
        tab.text(".prose h2") == "텍스트가 토큰이 된다"
        and tab.text(".sentence-box") == "I miss you."
    )


def test_a_wrong_guess_is_corrected_and_links_lead_to_the_lab(tab):
    assert tab.open("lesson", at="box-quiz").press("24").texts(".quiz .wrong, .quiz .right") == [
        "24",
        "72",
    ]
    tab.open("lesson", at="shuffle", present=1).page.get_by_role(
        "link", name="translate without"
    ).click()
    tab.page.wait_for_selector(".page-lab .changes")
    assert "no positional encoding" in tab.text(".experiment")


def test_the_sentence_can_change_while_presenting(tab):
    tab.open("lesson", present=1).page.get_by_label("Text", exact=True).fill("I miss you.")
    tab.key("Enter").page.locator(".sentence-box", has_text="I miss you.").wait_for()
    assert tab.settle().key("ArrowRight").text(".presenting .prose h2") == STEPS[1].title

    tab.page.get_by_label("Text", exact=True).fill("very " * 200)
    tab.key("Enter").page.locator(".notice.error").wait_for()
    assert not tab.texts(".presenting")
    assert tab.type_sentence("Hi").text(".presenting .sentence-box") == "Hi"
