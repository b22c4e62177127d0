from pathlib import Path

import numpy as np
import pytest

from tests.helpers import MARKUP, SENTENCE, close, no_downloads, run
from viz.lesson import load_chapters

pytestmark = pytest.mark.full

STEPS = [step for chapter in load_chapters("en")[:12] for step in chapter.steps]  # part one
FAULTS = Path(__file__).with_name("lesson_faults.js").read_text(encoding="utf-8")
EIGHT_WORDS = "My sister bought a small red car yesterday."
THIRTY_WORDS = (
    "When the rain stopped, my brother and I walked to the old station, bought two tickets from "
    "the teacher, and waited for the last train to take us back home."
)
CHINESE = {"model": "zh-en", "text": "我昨天买了一辆红色的车。"}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}


def scene_of(tab):
    return tab.page.locator(".stage-area").get_attribute("data-scene")


def move_on(tab):
    """To the next step. The first press may only give an answer."""
    scene = scene_of(tab)
    return tab.key("PageDown") if scene_of(tab.key("PageDown")) == scene else tab


def walk(tab, at_each=lambda step: None, steps=STEPS):
    """Go through every step. All that its text names must be in view, and nothing cut off."""
    faults = []
    for step in steps:
        assert scene_of(tab) == step.scene
        if step.answer:
            faults += tab.page.evaluate(FAULTS)
            assert not tab.texts(".solution") and tab.key("PageDown").texts(".quiz .right")
        elif tab.texts(".reveal"):
            faults += tab.page.evaluate(FAULTS)
            assert not tab.key("PageDown").texts(".reveal")
        faults += tab.page.evaluate(FAULTS)
        at_each(step)
        move_on(tab)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("link", "screen"),
    [
        pytest.param({"text": "Hi", "lang": "ko", "present": 1}, {}, id="1 word, Present"),
        pytest.param({"text": EIGHT_WORDS}, {}, id="8 words"),
        pytest.param({"text": THIRTY_WORDS}, {}, id="30 words"),
        pytest.param({"text": THIRTY_WORDS, "present": 1}, {}, id="30 words, Present"),
        pytest.param({"text": THIRTY_WORDS}, PHONE, id="30 words, 390 px"),
        pytest.param(CHINESE | {"lang": "zh"}, {}, id="the Chinese model"),
    ],
)
def test_every_step_shows_what_its_text_names(new_tab, url, link, screen):
    walk(new_tab(url, **screen).open("lesson", **link))


def test_the_check_notices_a_named_row_that_is_cut_off(tab):
    tab.open("lesson", at="softmax").page.add_style_tag(
        content=".working { max-height: 3em; overflow: auto }"
    )
    faults = " ".join(tab.page.evaluate(FAULTS))
    assert "the text's top" in faults and "cut off: <working" in faults


def exported(new_tab, path, *words, env=None, **screen):
    assert run("export", "--lesson", *words, "-o", path, env=env)[0] == 0
    return new_tab(path.as_uri(), offline=True, **screen).open()


def test_the_exported_lesson_has_every_step(new_tab, tmp_path):
    tab = exported(
        new_tab, tmp_path / "lesson.html", "I miss you.", THIRTY_WORDS, env=no_downloads(tmp_path)
    )
    tab.page.get_by_label("Sentence", exact=True).select_option(THIRTY_WORDS)
    assert tab.settle().text(".sentence-box") == THIRTY_WORDS
    walk(tab.choose("Language", "简体中文"))
    assert not tab.requests


def test_an_exported_lesson_asks_for_nothing_that_it_cannot_do(new_tab, tmp_path):
    tab = exported(
        new_tab,
        tmp_path / "lesson.html",
        CHINESE["text"],
        "--model",
        "zh-en",
        env=no_downloads(tmp_path),
    )

    def use_every_control(step):
        prose = tab.text(".prose")
        assert not any(word in prose for word in ("type ", "Enter", "Compare with BERT")), prose
        links = tab.page.locator(".prose a").evaluate_all("all => all.map((a) => a.href)")
        assert all("/explore?" in link for link in links)
        assert step.scene == "pencil" or not tab.texts(".stage-area input[type=text]")
        if step.scene == "schemes":
            assert "compare" not in prose and not tab.texts(".stage-area button")
        if step.scene == "senses":
            assert "en-fr" in tab.text(".example-label") and "droite" in prose
        if step.scene in ("cut", "roles", "qkv", "pronoun", "shuffle", "leak", "explanations"):
            buttons = tab.page.locator(".stage-area .toolbar button:not(.chip)")
            for index in range(buttons.count()):
                buttons.nth(index).click()
                assert not tab.settle().page.evaluate(FAULTS)
                assert "model list" not in tab.text(".stage-area")
            if tab.page.get_by_label("Layer", exact=True).count():
                assert not tab.choose("Layer", "0").page.evaluate(FAULTS)

    walk(tab, use_every_control)
    assert "This file was made without it" in tab.text(".absent")
    tab.choose("Chapter", "8. The decoder's mask").press("Show the code")
    assert "def causal_mask(" in tab.text("dialog")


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
    hidden = trace.feed_forward("encoder", 1).hidden[3]
    assert tab.key("PageDown").text(".stats") == f"{(hidden > 0).sum()} of them above 0"
    close(fact(tab.key("PageDown").key("PageDown"), "variance"), (10 * added).var(), 0.02)
    assert tab.text(".quiz .right") == "1.0"

    tab.open("lesson", at="concatenate", **place)
    shown = tab.texts(".vector-row .numbers")[-1].replace("−", "-").strip("[]").split(", ")[:3]
    close(list(map(float, shown)), a.output[3, :3], 0.006)


def test_the_pattern_is_the_models_own_encoding(tab, trace):
    width = trace.encoder.positions.shape[1]
    tab.open("lesson", at="pattern")
    assert tab.drawn().shape == (20, 512)
    tab.page.get_by_label("Width").fill(str(width))
    tab.page.wait_for_function(
        f"document.querySelector('.js-plotly-plot').data[0].z[0].length === {width}"
    )
    close(tab.drawn()[: len(trace.encoder.tokens)], trace.encoder.positions)


def test_the_reference_can_be_edited(tab, model):
    tab.open("lesson", at="teacher-forcing").page.get_by_label("Reference").fill("Hier, j'ai dormi")
    steps = model.trace(SENTENCE, target="Hier, j'ai dormi", carry_on=False).steps
    close(
        tab.key("Enter").numbers(".losses .weight-cell"),
        [-np.log(s.chosen.probability) for s in steps],
        0.006,
    )


def test_pencil_numbers_mean_what_was_typed_or_are_refused(tab):
    box = tab.open("lesson", at="pencil").press("Show the answer").page.get_by_label("k B 0")

    def type_in(text):
        box.click(click_count=3)
        box.press_sequentially(text)
        return tab.key("Tab").numbers("tbody .calc-dot")[1] - 2  # q of A is [1, 0, 2, 0]

    assert [type_in(text) for text in ("1/2", "-3", "0,5")] == [0.5, -3, 0.5]
    assert not tab.text(".stage-area .warning")
    for text in ("100", "abc"):
        assert type_in(text) == 0.5 and box.input_value() == "0.5"
        assert f"“{text}” is not a number from −99 to 99" in tab.text(".stage-area .warning")
    type_in("0")
    close(tab.numbers("tbody .calc-weight"), [0.5, 0.5])


def test_a_long_table_keeps_the_strongest_rows_and_still_adds_up(tab, model):
    tab.open("lesson", at="cross", text=THIRTY_WORDS, layer=0, head=1, token=5, present=1)
    weights = model.trace(THIRTY_WORDS).attention("cross", 0).weights[1, 5]
    *shown, rest = tab.numbers("tbody .calc-weight")
    assert tab.text(".rest th") == f"{len(weights) - len(shown)} others"
    close(sorted(shown), np.sort(weights)[-len(shown) :], 0.0006)
    close(rest, np.sort(weights)[: -len(shown)].sum(), 0.0006)


def test_the_residual_sum_adds_up_as_printed(tab, trace):
    tab.open("lesson", at="residual", layer=0)
    assert tab.texts(".map .lit") == ["Add & Norm"]
    for token in range(len(trace.encoder.tokens)):
        tab.page.locator(".stage-area .chip").nth(token).click()
        places, x, update, total = tab.settle().numbers(".numbers.columns > *").reshape(4, 3)
        close(x + update, total)
        close(
            total,
            trace.attention("encoder", 0).add_and_norm.added[token, places.astype(int)],
            0.006,
        )


def test_a_question_starts_afresh_for_another_token_and_next_gives_its_answer(tab):
    tab.open("lesson", at="sublayer-quiz", token=1).press("10.0")
    assert tab.texts(".solution")
    tab.key("PageUp").page.locator(".stage-area .chip").nth(2).click()
    assert tab.settle().press("Next ›").text(".quiz h3") == "Make your prediction"
    assert tab.press("Next ›").texts(".solution") and scene_of(tab.press("Next ›")) == "mask"


def test_blocking_one_link_merges_the_two_senses_and_no_other_does(tab):
    both = ["Nous devons avoir raison.", "Nous devons tourner à droite."]
    assert tab.open("lesson", at="clue").texts(".sense-output") == both
    assert tab.key("PageDown").texts(".sense-output") == [both[0]] * 2
    assert "same translation" in tab.text(".prose")
    assert tab.press("must").texts(".sense-output") == both and "survive" in tab.text(".prose")
    assert tab.key("PageDown").press("We must be right.").text('[data-fact="clue"]') == "be"


def test_an_exercise_hides_its_answer_until_asked_and_again_for_a_new_one(tab, trace):
    assert set(tab.open("lesson", at="pencil").texts(".working :is(tbody, tfoot) td")) == {"?", ""}
    assert tab.press("Show the answer").numbers("tbody .calc-dot").tolist() == [2, 4]
    assert tab.press("B").texts("tbody .calc-dot") == ["?", "?"]

    tab.open("lesson", at="call", step=3)
    for token in trace.predicted[3:5]:
        assert token.label not in tab.page.locator(".heedmap").inner_text().split()
        assert tab.key("PageDown").text(".chip.predicted") == token.marked
        tab.press("One token on")
    assert "A tired" not in tab.open("lesson", at="pronoun").text(".prose")
    assert len(tab.open("lesson", at="explanations").texts(".stage-area .bars")) == 1


def test_questions_follow_from_what_they_give(tab):
    tab.open("lesson", at="attention-quiz")
    ratio = np.exp(fact(tab, "firstScore") - fact(tab, "secondScore"))
    first, second = tab.key("PageDown").numbers(".bar-value")
    assert first / second == pytest.approx(ratio, rel=0.05)
    low, high = map(float, tab.text(".quiz .right").removesuffix(" ×").split("–"))
    assert low < ratio < high

    given = [
        each.split(": p = ") for each in tab.open("lesson", at="training-quiz").texts(".figure")
    ]
    least_sure = min(given, key=lambda each: float(each[1].strip("%<>")))[0]
    assert tab.key("PageDown").text(".quiz .right") == least_sure
    assert "own best guess" in tab.text(".solution")
    tab.open("lesson", at="training-quiz", **{"lesson.reference": "Il pleut."}).key("PageDown")
    assert "expected something else" in tab.text(".solution")

    weights, lengths = tab.open("lesson", at="limits-quiz").numbers(".given td").reshape(-1, 2).T
    best = (weights * lengths).argmax()
    assert tab.key("PageDown").text(".quiz .right") == tab.texts(".given tbody th")[best]
    assert best != weights.argmax()


def test_the_leak_is_a_cell_of_the_picture_with_the_mask_or_without(tab, trace):
    name = tab.open("lesson", at="leak").text('[data-fact="token"]')
    row = [token.marked for token in trace.predicted].index(name)
    close(fact(tab, "answer"), tab.drawn()[row, row + 1], 0.006)
    assert fact(tab.press("With the mask"), "answer") == 0 and "removed" not in tab.text(".prose")


def test_chapter_3_opens_on_two_words_if_it_is_given_one(tab):
    tab.open("lesson", at="softmax", text="Hello")
    assert tab.text('[data-fact="token"]') in tab.text('.segmented [aria-pressed="true"]').split()
    assert "Hello".startswith(tab.press("Your sentence").text('[data-fact="token"]'))


def test_steps_open_on_their_own_head_and_token_whatever_explore_showed(tab):
    place = '.stage-area [data-shows="token"], .stage-area [data-shows="weight"]'
    opening = tab.open("lesson", at="softmax").texts(place)
    tab.open(at="softmax", kind="cross", layer=0, head=0, token=0)
    assert tab.go_to("Lesson").texts(place) == opening


def test_the_two_word_sentence_gives_way_to_a_new_one(tab):
    tab.open("lesson", at="softmax", **{"lesson.demo": 1})
    assert len(tab.texts("tbody th")) == 3  # with the end token
    assert "miss" in "".join(tab.type_sentence("I miss you.").texts("tbody th"))


def test_the_text_follows_the_script_of_the_sentence(tab):
    prose = tab.open("lesson", at="pieces", **CHINESE).text(".prose")
    assert "without spaces" in prose and "Common words" not in prose and "dot" not in prose
    tab.press("Question: how many tokens?")
    assert f"characters in your sentence is {len(CHINESE['text'])}." in tab.text(".prose")


def test_the_heads_pictures_are_labelled_and_markup_stays_text(tab, model, trace):
    labels = tab.open("lesson", at="many-heads").texts(".gallery-item:last-child .edge text")
    assert labels == [token.marked for token in trace.encoder.tokens]
    tab.open("lesson", at="attention-quiz", text=MARKUP)
    assert tab.texts(".token-line > span") == [t.marked for t in model.trace(MARKUP).encoder.tokens]


def test_show_the_code_opens_over_the_slide_and_leaves_with_it(tab):
    tab.open("lesson", at="softmax", present=1).press("Show the code")
    assert "weights = masked_softmax(" in tab.text("dialog .lit")
    tab.key("Escape").page.wait_for_selector("dialog", state="detached")
    assert tab.texts(".presenting")
    tab.press("Show the code").key("PageDown").page.wait_for_selector("dialog", state="detached")


def test_changing_language_keeps_the_place_and_the_sentence(tab):
    tab.open("lesson", at="pieces", text="I miss you.").choose("Language", "한국어")
    assert (
        tab.text(".prose h2") == "텍스트가 토큰이 된다"
        and tab.text(".sentence-box") == "I miss you."
    )


def test_a_wrong_guess_is_corrected_and_links_lead_to_the_lab(tab, trace):
    of_one_kind = sum(len(layer.weights) for layer in trace.layers("encoder"))
    tab.open("lesson", at="box-quiz").press(str(of_one_kind))
    assert tab.numbers(".quiz .wrong, .quiz .right").tolist() == [of_one_kind, 3 * of_one_kind]
    tab.open("lesson", at="shuffle", present=1).page.get_by_role(
        "link", name="translate without"
    ).click()
    tab.page.wait_for_selector(".page-lab .changes")
    assert "no positional encoding" in tab.text(".experiment")


def test_the_sentence_can_change_while_presenting(tab):
    tab.open("lesson", present=1).page.get_by_label("Text", exact=True).fill("I miss you.")
    tab.key("Enter").page.locator(".sentence-box", has_text="I miss you.").wait_for()
    assert tab.settle().key("ArrowRight").text(".presenting .prose h2") == STEPS[1].title
    tab.key("ArrowLeft")

    tab.page.get_by_label("Text", exact=True).fill(" ")
    assert tab.key("Enter").text(".presenting .sentence-box") == "I miss you."
    assert tab.page.get_by_label("Text", exact=True).input_value() == "I miss you."
