"""The lesson's second part, with its chat model and without."""

import pytest
import torch
import transformers as hf

from tests.browser.test_access import serious_faults
from tests.browser.test_lesson import CHINESE, FAULTS, PHONE, THIRTY_WORDS, exported, fact, walk
from tests.browser.test_links import use_every_control
from tests.helpers import SENTENCE, close, download_models, serving
from tests.hub import tiny
from tests.hub.mock_hub import mock_hub
from viz.answers.chat import CHAT_MODEL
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
    assert fact(tab, "message") + fact(tab, "frame") == prompt.input_ids.shape[1]

    open_choice = min(reply.logits, key=lambda logits: logits.softmax(-1).max())
    tab.open("lesson", at="top-p", **{"lesson.top_p": 0.6, "lesson.temperature": 0.8})
    kept = hf.TopPLogitsWarper(0.6)(None, open_choice / 0.8).isfinite().sum()
    assert fact(tab, "kept") == kept > 1

    cached = sum(2 * layer.keys[0, :, 0].numel() for layer in reply.past_key_values.layers)
    assert tab.open("lesson", at="cache-quiz").key("PageDown").text(".right") == f"{cached:,}"
    size = network.config
    sizes = [size.num_hidden_layers, size.num_attention_heads, size.num_key_value_heads]
    shown = tab.open("lesson", at="cost").texts(".calculator .field-value")
    assert shown[1:] == [*map(str, sizes), str(size.head_dim)]

    tab.open("lesson", at="flash", **{"lesson.blocks": 1})
    assert fact(tab, "gap") > 0.1
    tab.page.get_by_label("Blocks read").press("End")
    close(fact(tab, "gap"), 0)


def test_a_phrase_that_will_not_do_is_explained_and_can_be_mended(tab):
    box = tab.open("lesson", at="induction").page.get_by_label("Phrase")
    box.fill("no no no no")
    assert "none repeated" in tab.key("Enter").text(".stage-area .notice")
    assert box.input_value() == "no no no no"
    box.fill("red door fish moon")
    assert tab.key("Enter").drawn().shape == (9, 9) and not tab.texts(".notice")


def test_without_the_model_it_says_so_and_the_owner_is_asked_first(new_tab, tmp_path):
    network, _ = tiny.family("Llama", max_position_embeddings=512)
    for part in (network, tiny.byte_tokenizer(chat_template=tiny.CHATML)):
        part.save_pretrained(tmp_path / "tiny")
    with mock_hub({NAME: tmp_path / "tiny"}) as (address, requests):
        env = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
        with serving(env=env) as url:
            tab, working = new_tab(url).open("lesson", at=STEPS[0].scene), []
            for step in STEPS:
                assert tab.page.locator(".stage-area").get_attribute("data-scene") == step.scene
                assert not tab.page.evaluate(FAULTS) and tab.texts(".prose p")
                working += [] if tab.texts(".absent") else [step.scene]
                tab.key("PageDown")
            assert working == ["sampling-pencil", "cost", "window", "rotary-pencil"]
            assert not requests

            tab.open("lesson", at="template").page.get_by_text("Get the model…").click()
            tab.page.get_by_text("MB download").wait_for()
            tab.page.get_by_role("button", name="Download").click()
            tab.page.wait_for_selector(".sequence .by-message")
            assert tab.settle().link["model"] == "en-fr"
            tab.page.close()
