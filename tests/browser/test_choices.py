"""No choice outlives what it belongs to. tests/js/choices.test.js holds the rules themselves."""

import re

import pytest
from PIL import Image

from tests.browser.test_bar import CHAT, QUESTIONS
from tests.browser.test_lab import enter, finish, name_of
from tests.browser.test_lesson import exported, fact
from tests.browser.test_typing import OUTAGE, OWN
from tests.helpers import SENTENCE, close, download_models, free_port, no_downloads, serving

pytestmark = pytest.mark.full
# The token and the share that a block in Flow names.
NAMED = """(block) => { const { top, bottom } = block.getBoundingClientRect();
    return [...block.closest('svg').querySelectorAll('.detail')].find((each) => {
        const box = each.getBoundingClientRect(), middle = box.y + box.height / 2;
        return top < middle && middle < bottom; })?.textContent ?? ''; }"""


@pytest.fixture(scope="module", autouse=True)
def models():
    download_models(CHAT, QUESTIONS, "gpt2", "bert-base-uncased")


def click_block(tab, key, page):
    tab.page.locator(f'[data-key="{key}"]').click(position={"x": 4, "y": 3})
    tab.page.wait_for_selector(f".page-{page}")
    return tab.settle()


def assert_block_opens_its_number(tab, key):
    """Returns whether the block named a token."""
    said = tab.page.locator(f'[data-key="{key}"]').evaluate(NAMED)
    named = re.search(r"“(.+)” [<>]?([\d.]+)%", said)
    click_block(tab, key, "explore")
    if named:
        assert tab.text(".lead .role-k") == f"“{named[1]}”"
        assert tab.text(".lead .role-share").strip("<>%") == named[2]
    return bool(named)


def card(tab, title):
    tab.page.get_by_role("button", name=title).click()
    return tab


def test_the_lesson_opens_on_flows_token_and_decode_is_as_it_was_left(tab, trace):
    step = len(trace.steps) - 2
    before = tab.open("decode", step=step, head=3).link
    click_block(tab, "decoder/0/softmax", "lesson")
    assert tab.text('[data-shows="token"]') == trace.steps[step].candidates[0].label
    assert tab.link["token"] == str(step) and tab.go_to("Decode").link == before


def test_a_block_opens_on_its_own_number_whatever_explore_showed(tab, trace):
    tab.open(kind="decoder").click_cell(3, 0).options().choose("Colour", "rollout").go_to("Decode")
    assert assert_block_opens_its_number(tab.key("ArrowRight"), "decoder/1/cross")
    tab.press("Hide special tokens", "checkbox").press("Merge pieces", "checkbox")
    assert assert_block_opens_its_number(tab.go_to("Decode").key("End"), "decoder/0/cross")
    assert tab.text(".lead .role-q") == f"“{trace.predicted[-1].marked}”" == "“<end>”"


def test_the_head_stays_from_flow_to_matrices(tab):
    head = tab.open("decode").page.get_by_label("Head", exact=True)
    assert head.input_value() == "mean"
    tab.press("Matrices")
    assert head.input_value() == "mean"


def test_a_clicked_cell_stays_in_another_head(tab, trace):
    tab.open().click_cell(3, 1).press("Cross-attention, layer 0, head 2")
    weights = trace.attention("cross", 0).weights
    close(tab.numbers(".cell-calculation .stage b")[-1], weights[2, 3, 1], 0.0006)
    assert (tab.link["token"], tab.link["key"]) == ("3", "1")
    assert not {"token", "key"} & set(tab.press("Encoder self-attention, layer 0, head 2").link)


def test_an_experiments_settings_end_with_its_text_or_model(tab):
    card(tab.open("lab"), "Who gets the drink?").wait_for_link(model="gpt2", answer="Mary")
    tab.type_sentence("Hi").page.wait_for_selector(".measure:not(:empty)")
    assert not tab.texts(".notice") and "Mary" not in tab.text(".page") + tab.page.url
    card(tab.press("Experiments"), "Who gets the drink?").wait_for_link(answer="Mary")
    tab.pick_model("English → French")
    tab.wait_for_link(model="en-fr", answer=None, against=None, other=None, method=None)


def test_restore_after_two_experiments_and_a_reload_gives_the_intact_model(tab, model):
    card(tab.open("lab", text=OWN), "Take away word order").wait_for_link(off="positions")
    card(tab.press("Experiments"), "Tired or wide?").wait_for_link(tool="compare").page.reload()
    tab.settle().press("Restore my text").wait_for_link(text=OWN)
    assert tab.link == {"model": "en-fr", "text": OWN}
    assert tab.text(".output") == model.trace(OWN).output


def test_of_two_cards_clicked_while_a_model_opens_the_second_runs(tab):
    tab.open("lab").page.get_by_role("button", name="Who gets the drink?").evaluate(
        "(first) => { first.click(); setTimeout(() => first.parentNode.firstChild.click(), 50) }"
    )
    tab.wait_for_link(tool="break").go_to("Decode")
    assert tab.link == {"model": "en-fr", "text": SENTENCE, "off": "positions"}


def test_a_typed_passage_can_be_restored_after_the_same_question_is_picked(tab):
    tab.open().pick_model("Another model or folder…")
    tab.page.get_by_label("Model name or folder").fill(QUESTIONS)
    tab.key("Enter").wait_for_link(model=QUESTIONS)
    tab.page.get_by_label("Passage", exact=True).fill(OWN)
    tab.key("Enter").page.get_by_label("Examples").select_option(index=1)
    assert tab.settle().link["pair"] != OWN == tab.press("Restore my text").link["pair"]


def test_a_link_holds_only_what_its_page_shows(tab):
    enter(tab.open("lab", tool="compare"), "Text", "A secret.").go_to("Explore").type_sentence(OWN)
    assert tab.link == {"model": "en-fr", "text": OWN}
    assert tab.go_to("Lab").link["text2"] == "A secret."


def test_a_new_sentence_has_its_own_top_head(tab, model):
    count = len(effects := model.head_effects(OWN))
    finish(card(tab.open("lab"), "Which heads matter?"), count)
    tab.page.locator(".lab-controls .bar").nth(1).click()
    tab.settle().press("Switch off").press("Reset").type_sentence(OWN)
    assert "head" not in tab.link
    title = finish(tab, count).press("Switch off").text(".closeup h2")
    assert title.startswith(f"{name_of(effects[0])} (switched off)")
    tab.press("Open in Explore").page.wait_for_selector(".page-explore")
    assert tab.settle().text(".detail h2").endswith(f"head {effects[0].head} (switched off)")


def test_a_head_that_is_off_ends_when_the_model_changes_in_the_lesson(tab, trace):
    tab.open("lab", model="gpt2", tool="break").press("Switch off decoder layer 0, head 1")
    assert tab.go_to("Lesson").go_to("Lab").link["ablate"] == "decoder.0.1"
    tab.go_to("Lesson").pick_model("English → French")
    tab.page.get_by_text("The lesson uses").wait_for(state="detached")
    assert tab.go_to("Lab").text(".output") == trace.output and not tab.texts(".experiment")


def test_find_heads_ignores_break_its_menus_and_reset_leaves_new_tokens(tab):
    menu = tab.open("lab", model="gpt2", tool="break", length=3).page.get_by_label("to", exact=True)
    menu.select_option(index=1)
    tab.settle().press("Switch off decoder layer 0, head 1").press("Find heads")
    assert tab.text('[aria-label="Find by"] [aria-pressed="true"]') == "By pattern"
    assert tab.press("Reset").page.get_by_label("New tokens").input_value() == "3"
    assert "ablate" not in tab.link


def test_break_it_says_that_both_outputs_are_forced(tab):
    enter(tab.open("lab", tool="steer"), "Target", "Hier,").press("Break it")
    assert tab.texts(".panel > h3") == [
        "Intact, output forced",
        "With your switches, output forced",
    ]


def test_each_step_of_the_lesson_states_and_owns_its_temperature(tab):
    slider = tab.open("lesson", at="temperature").page.get_by_label("Temperature", exact=True)
    slider = slider.and_(tab.page.locator("input"))
    slider.fill("2")
    assert tab.wait_for_link(**{"lesson.temperature": "2"}).key("PageDown").link["at"] == "top-k"
    assert slider.input_value() == "1"
    assert fact(tab.press("Question: how many are kept?"), "temperature") == 1


def test_an_answered_question_stays_answered(tab):
    tab.open("lesson", at="box-quiz").page.locator(".quiz-options button").first.click()
    marked = tab.settle().texts(".quiz :is(.wrong, .right)")
    tab.key("PageDown").press("Question: how many tokens?").key("PageDown")
    tab.choose("Chapter", "1. The black box").press("Question: how many heads?")
    assert tab.texts(".quiz :is(.wrong, .right)") == marked and len(marked) == 2
    tab.page.reload()
    assert tab.settle().texts(".quiz :is(.wrong, .right)") == marked


def test_an_experiment_on_another_model_brings_a_sentence_that_fits(tab):
    long = "the small boat left " * 75
    card(tab.open("lab", model="bert-base-uncased", text=long), "Watch beam search")
    assert tab.wait_for_link(model="en-fr").texts(".branch") and not tab.texts(".notice.error")
    tab.press("Restore my text").wait_for_link(model="bert-base-uncased", text=long)


def test_after_a_restart_a_trace_is_asked_again_and_a_run_is_said_to_be_gone(new_tab, model):
    port = free_port()
    with serving(port=port) as url:
        typist, trainer = new_tab(url).open(), new_tab(url).open("train").press("Train")
        trainer.page.get_by_text(re.compile(r"Training\. Step [1-9]")).wait_for()
        trainer.press("Stop").page.get_by_text("Stopped. Step").wait_for()
    typist.sentence.fill(OWN)
    typist.sentence.press("Enter")
    typist.page.get_by_text("cannot be reached").wait_for()
    with serving(port=port):
        typist.page.get_by_text("cannot be reached").wait_for(state="detached")
        assert typist.settle().text(".output") == model.trace(OWN).output
        for name in ("Explore", "Download"):
            with trainer.page.expect_response("**/ask/training"):
                trainer.press(name)
            trainer.page.get_by_text("That run is no longer on the server").wait_for()
        assert trainer.texts(".page-train")
        for tab in (typist, trainer):
            tab.page.close()
            tab.problems[:] = [each for each in tab.problems if not OUTAGE.search(each)]


def test_back_returns_to_the_step_in_an_exported_lesson(new_tab, tmp_path):
    tab = exported(new_tab, tmp_path / "lesson.html", "Hi", env=no_downloads(tmp_path))
    tab.choose("Chapter", "12. What attention does not tell you").press("Somewhere to rest")
    step = tab.page.url
    assert "colour=value" in tab.press("colour by weight and value together", "link").page.url
    tab.page.go_back()
    tab.page.wait_for_selector('[data-scene="sinks"]')
    assert tab.settle().page.url == step


@pytest.mark.parametrize("picture", ["flow", "matrices"])
def test_a_gif_is_drawn_without_moving_the_player(tab, trace, picture):
    tab.open("decode", step=2, picture=picture).press("Export")
    before = tab.download("PNG").read_bytes()
    with tab.page.expect_download(lambda file: file.suggested_filename.endswith("gif")) as gif:
        with tab.page.expect_download(lambda file: file.suggested_filename.endswith("png")) as png:
            tab.page.locator(".formats").evaluate(
                """(list) => ["GIF", "PNG"].forEach((name, i) =>
                    setTimeout(() => list.querySelector(`[data-key=${name}]`).click(), 20 * i))"""
            )
        assert png.value.path().read_bytes() == before
    frames = Image.open(gif.value.path())
    assert frames.n_frames == len(trace.steps) and len(tab.texts(".player")) == 1


def test_a_new_sentence_aborts_a_slow_answer(tab, model):
    held = []
    tab.open().page.route("**/ask/trace", lambda route: held.append(route), times=1)
    tab.sentence.fill("This one is slow.")
    with tab.page.expect_request("**/ask/trace"):
        tab.sentence.press("Enter")
    with tab.page.expect_event("requestfailed") as failed:
        assert tab.type_sentence(OWN).text(".output") == model.trace(OWN).output
    assert "slow" in failed.value.post_data and not tab.texts(".notice.error")
