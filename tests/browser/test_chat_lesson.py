"""The lesson's second part, with its chat model and without."""

import numpy as np
import pytest
import torch
import transformers as hf

from tests.browser.test_access import serious_faults
from tests.browser.test_lesson import (
    CHINESE,
    FAULTS,
    PHONE,
    THIRTY_WORDS,
    exported,
    fact,
    move_on,
    walk,
)
from tests.browser.test_lesson_frame import FIFTY_CHARACTERS
from tests.browser.test_links import use_every_control
from tests.helpers import SENTENCE, close, download_models, no_downloads, serving
from tests.hub import tiny
from tests.hub.mock_hub import mock_hub
from viz.answers.chat import CHAT_MODEL, PHRASE
from viz.lesson import load_chapters

pytestmark = pytest.mark.full

STEPS = [step for chapter in load_chapters("en")[12:] for step in chapter.steps]
NAME = f"HuggingFaceTB/{CHAT_MODEL}"


@pytest.fixture(scope="module", autouse=True)
def chat_model():
    download_models(CHAT_MODEL)


@pytest.mark.parametrize(
    ("link", "screen"),
    [
        pytest.param({"text": "Hi", "lang": "ko", "present": 1}, {}, id="1 word, Present"),
        pytest.param({"text": THIRTY_WORDS}, {}, id="30 words"),
        pytest.param(CHINESE | {"lang": "zh"}, PHONE, id="Chinese, 390 px"),
    ],
)
def test_every_step_shows_what_its_text_names(new_tab, url, link, screen):
    tab = new_tab(url, **screen).open("lesson", at=STEPS[0].scene, **link)
    walk(tab, steps=STEPS)
    assert tab.page.locator('[data-key="next"]').is_disabled()


def test_every_control_is_in_the_link(tab, new_tab, url):
    assert use_every_control(tab, new_tab(url), STEPS) >= 15


def test_an_exported_lesson_carries_it_and_is_accessible_in_the_dark(new_tab, tmp_path):
    tab = exported(new_tab, tmp_path / "lesson.html", SENTENCE, color_scheme="dark")

    def check(step):
        assert not tab.texts(".absent") and not serious_faults(tab), step.scene

    walk(tab.choose("Chapter", "13. Drop the encoder"), check, STEPS)
    assert not tab.requests


def test_the_printed_numbers_are_transformers_own(tab):
    tokenizer = hf.AutoTokenizer.from_pretrained(NAME)
    network = hf.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    message = [{"role": "user", "content": SENTENCE}]
    prompt = tokenizer.apply_chat_template(message, add_generation_prompt=True, return_tensors="pt")
    reply = network.generate(
        **prompt, max_new_tokens=16, output_logits=True, return_dict_in_generate=True
    )
    tab.open("lesson", at="template", text=SENTENCE)
    assert not tab.texts('.sequence .by-frame, [data-fact="frame"]')
    tab.press("Show the answer")
    assert fact(tab, "message") + fact(tab, "frame") == prompt.input_ids.shape[1]

    open_choice = min(reply.logits, key=lambda logits: logits.softmax(-1).max())
    tab.open("lesson", at="top-p", **{"lesson.top_p": 0.6, "lesson.temperature": 0.8})
    kept = hf.TopPLogitsWarper(0.6)(None, open_choice / 0.8).isfinite().sum()
    assert fact(tab, "kept") == kept > 1

    cached = sum(2 * layer.keys[0, :, 0].numel() for layer in reply.past_key_values.layers)
    assert tab.open("lesson", at="cache-quiz").key("PageDown").text(".right") == f"{cached:,}"
    size = network.config
    sizes = [size.num_hidden_layers, size.num_attention_heads, size.num_key_value_heads]
    boxes = tab.open("lesson", at="cost").page.locator(".calculator input").all()
    assert [int(box.input_value()) for box in boxes] == [*sizes, size.head_dim]


def test_the_text_follows_the_picture_to_its_extremes(tab):
    tab.open("lesson", at="template", text="Hello").key("PageDown")
    assert tab.texts(".sequence .by-reply")[-1] == "<|im_end|>" and "so far" not in tab.text(
        ".prose"
    )

    tab.choose("Chapter", "15. The KV cache, and what attention costs").press("FlashAttention")
    assert fact(tab, "gap") > 0.1 and tab.texts("tbody .flash-top").count("") >= 3
    assert "add the remaining" in tab.text(".prose")
    tab.page.get_by_label("Blocks read").press("End")
    assert fact(tab, "gap") == 0 and "add the remaining" not in tab.text(".prose")

    tab.key("PageUp").page.get_by_label("Window", exact=True).press("Home")
    assert "no news travels" in tab.text(".prose") and "still travels" not in tab.text(".prose")

    tab.choose("Chapter", "16. Rotary positions").page.get_by_label("Position of q").press("End")
    assert tab.text('[data-fact="between"]') == "30°"
    alone, both = curves(tab.press("Only distance counts"))
    assert np.ptp(both) < 0.01 and np.ptp(alone) > 0.1 * abs(both[0])

    stream = curves(tab.choose("Chapter", "17. Today's block").press("The stream, bottom to top"))[
        0
    ]
    close([fact(tab, "bottom"), fact(tab, "top")], [stream[0], stream[-1]], 0.051)


def curves(tab):
    return tab.page.locator(".js-plotly-plot").evaluate("p => p.data.map((line) => line.y)")


def test_the_calculator_takes_typed_sizes_and_refuses_uneven_groups(tab):
    tab.open("lesson", at="cost", **{"lesson.log_tokens": 12})

    def enter(label, number):
        tab.page.get_by_label(label).click(click_count=3)
        tab.page.keyboard.type(str(number))
        return tab.key("Enter")

    enter("Query heads", 64)
    assert "1, 2, 4, 8, 16, 32, 64" in enter("K/V heads", 7).text(".stage-area .notice")
    assert not tab.texts(".prose [data-fact], .js-plotly-plot")
    enter("K/V heads", 8)
    enter("Layers", 32)
    assert tab.text('[data-fact="cache"]') == f"{2 * 2 * 32 * 8 * 64 * 4096 / 1e6:.0f} MB"


def test_a_whole_reply_is_sampled_from_the_chat_model_at_the_class_settings(tab):
    tab.open("lesson", at="top-p", text=SENTENCE, **{"lesson.temperature": 1.5})
    tab.page.get_by_label("p", exact=True).press("ArrowLeft")
    tab.press("sample a whole reply", "link").wait_for_link(
        model=CHAT_MODEL, text=SENTENCE, chat="1", top_p="0.85", temperature="1.5"
    )


def test_the_questions_can_be_worked_out_from_what_they_give(tab):
    last_column = "tbody td:last-child"
    assert tab.open("lesson", at="sampling-pencil").texts(last_column) == ["?"] * 5
    close(tab.key("PageDown").numbers(last_column).sum(), 1, 0.002)

    tab.key("PageDown")
    shares = [float(text.strip("<>%")) for text in tab.texts('.given [data-shows^="top"]')]
    by_hand = np.searchsorted(np.cumsum(shares), 100 * fact(tab, "p")) + 1
    assert tab.key("PageDown").text(".right") == str(by_hand)

    tab.choose("Chapter", "17. Today's block").press("Question: a longer stream").key("PageDown")
    assert fact(tab, "answer") == fact(tab, "read")

    tab.choose("Chapter", "18. What heads learn").press("Switch them off")
    assert not tab.texts('[data-shows="induction"]')  # the class votes first
    words, word = PHRASE.split(), tab.key("PageDown").text('[data-fact="token"]')
    assert word in tab.texts(".quiz-options button")
    assert tab.key("PageDown").text(".right") == words[words.index(word) + 1]


def test_a_slow_step_shows_its_text_and_a_sign_of_work_and_can_be_left(tab):
    held = []
    tab.page.route("**/ask/chat", lambda route: held.append(route))
    tab.open("lesson", at="cost", present=1).page.keyboard.press("PageUp")
    tab.page.locator(".prose", has_text="grouped-query attention").wait_for()
    tab.page.get_by_text("The model is working…").wait_for()
    assert tab.key("PageDown").texts(".calculator")
    tab.page.keyboard.press("PageUp")
    tab.page.locator(".prose .gap").first.wait_for()
    (request,) = held
    request.continue_()
    assert tab.settle().texts(".sharers") and not tab.texts(".gap")


def test_it_takes_a_text_that_is_too_long_for_the_translator(tab):
    tab.open("lesson", at="template", text=FIFTY_CHARACTERS, present=1).key("PageDown")
    assert "".join(tab.texts(".sequence .by-message")).count("我") > 1
    assert not tab.texts(".notice") and not tab.page.evaluate(FAULTS)
    assert not tab.choose("Chapter", "17. Today's block").page.evaluate(FAULTS)


def test_a_phrase_that_will_not_do_is_explained_and_can_be_mended(tab):
    box = tab.open("lesson", at="induction").page.get_by_label("Phrase")
    box.fill("no no no no")
    assert "none repeated" in tab.key("Enter").text(".stage-area .notice")
    assert box.input_value() == "no no no no"
    box.fill("red door fish moon")
    assert tab.key("Enter").drawn().shape == (9, 9) and not tab.texts(".notice")
    tab.choose("Language", "简体中文").page.get_by_label("英语短语").fill("苹果 月亮 狗")
    assert "英语单词" in tab.key("Enter").text(".stage-area .notice")


def test_without_the_model_it_says_so_and_the_owner_is_asked_first(new_tab, tmp_path):
    network, _ = tiny.family("Llama", max_position_embeddings=512)
    for part in (network, tiny.byte_tokenizer(chat_template=tiny.CHATML)):
        part.save_pretrained(tmp_path / "tiny")
    with mock_hub({NAME: tmp_path / "tiny"}) as (address, requests):
        env = no_downloads(tmp_path) | {"HF_ENDPOINT": address}
        with serving(env=env) as url:
            tab, working = new_tab(url).open("lesson", at=STEPS[0].scene), []
            for step in STEPS:
                assert tab.page.locator(".stage-area").get_attribute("data-scene") == step.scene
                assert not tab.page.evaluate(FAULTS) and tab.texts(".prose p")
                working += [] if tab.texts(".absent") else [step.scene]
                move_on(tab)
            assert working == ["sampling-pencil", "cost", "window", "rotary-pencil"]
            assert not requests

            tab.open("lesson", at="template").page.get_by_text("Get the model…").click()
            tab.page.get_by_text("MB download").wait_for()
            tab.page.get_by_role("button", name="Download").click()
            tab.page.wait_for_selector(".sequence .by-message")
            assert tab.settle().link["model"] == "en-fr"
            tab.page.close()
