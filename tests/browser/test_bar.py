"""What the sentence bar and the output line offer for each sort of hub model."""

import json
import shutil

import pytest

import heedmap
from model.backends.hub.suggested import SUGGESTED
from tests.helpers import ROOT, download_models, serving
from tests.hub.test_text import multilingual
from tests.hub.tiny import TWO_STACKS, build

pytestmark = pytest.mark.full
CHAT, QUESTIONS = "SmolLM2-135M-Instruct", "distilbert-squad"
RARE = "The zygote is near the quasar."


@pytest.fixture(scope="module", autouse=True)
def models():
    download_models(CHAT, QUESTIONS, "distilgpt2", "t5-small")


def test_choosing_a_chat_model_turns_chat_on_and_a_link_without_it_stays_plain(tab):
    question, system = "What is the capital of France?", "Answer in French."
    assert "chat" not in tab.open(model=CHAT, text=question, length=3).link
    assert "output is empty" in tab.text(".notices") and "turn on Chat" in tab.text(".notices")
    tab.pick_model("English → French")
    tab.wait_for_link(model="en-fr").pick_model(CHAT)
    assert "Paris" in tab.wait_for_link(model=CHAT, chat="1").text(".output")
    tab.page.get_by_label("System prompt").fill(system)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    assert tab.key("Enter").text(".output") == heedmap.load(CHAT).trace(messages).output
    assert tab.link["system"] == system


def test_a_chat_takes_follow_ups_that_a_reload_and_an_export_keep(tab, new_tab, tmp_path):
    first, second = "My name is Priya.", "What is my name?"
    tab.open(model=CHAT, chat=1, length=8)
    reply = tab.type_sentence(first).text(".output")
    answer = tab.type_sentence(second).text(".output")
    assert "Priya" in answer and json.loads(tab.link["turns"]) == [[first, reply]]
    tab.page.reload()
    assert tab.settle().texts(".turns bdi") == [first, reply] and tab.text(".output") == answer
    page = shutil.copy(tab.press("Export").download("HTML"), tmp_path / "chat.html")
    exported = new_tab(page.as_uri()).open()
    assert exported.texts(".conversation bdi") == [first, reply, second]
    assert exported.text(".written") == answer
    tab.press("Close").press("Start again").wait_for_link(text="")
    assert not tab.texts(".turns") and tab.sentence.input_value() == ""
    assert tab.press("Restore my text").wait_for_link(text=second).text(".output") == answer
    tab.press("Forget turn 1").wait_for_link(turns=None)
    assert "Priya" not in tab.text(".output")


def test_a_reply_with_code_shows_whole_and_as_written_above_the_picture(tab):
    tab.open(model=CHAT, chat=1, text="Write a Python function that adds two numbers.")
    output = tab.page.locator("p.output")
    assert ":\n    return" in output.inner_text()
    assert output.evaluate("p => p.scrollHeight <= p.clientHeight + 1")
    picture = tab.page.locator(".nsewdrag").bounding_box()
    assert picture["y"] + picture["height"] < 720


def test_the_number_of_new_tokens_goes_down_to_none(tab):
    box = tab.open(model="distilgpt2", text="one two three", length=0).page.get_by_label(
        "New tokens"
    )
    usual = int(box.input_value())
    assert usual > 2 and len(tab.drawn()) == 3 + usual - 1
    box.fill("2")
    assert len(tab.key("Enter").drawn()) == 4 and not tab.texts(".notice.experiment")
    assert len(tab.key("ArrowDown").key("ArrowDown").drawn()) == 3
    assert tab.link["prompt_only"] == "1" and "prompt alone" in tab.text(".output")
    for page in ("Decode", "Lab"):
        assert not tab.go_to(page).texts(".notice.error")


def test_a_pasted_address_opens_a_model_that_answers_from_a_passage(tab):
    box = tab.open().page.get_by_role("combobox", name="Model")
    box.click()
    box.fill(f"https://huggingface.co/{SUGGESTED[QUESTIONS]}/tree/main")
    tab.key("Enter").wait_for_link(model=QUESTIONS)
    assert tab.page.locator(".heedmap-bar .field-name:visible").all_text_contents() == [
        "Question",
        "Passage",
    ]
    assert tab.page.get_by_label("Passage", exact=True).input_value() == tab.link["pair"] != ""
    tab.page.get_by_label("Passage", exact=True).fill(
        "Mira lives in Lisbon.\nHer brother is a cook."
    )
    tab.page.get_by_label("Question", exact=True).fill("Where does Mira live?")
    tab.key("Enter").wait_for_link(text="Where does Mira live?")
    assert tab.text(".output .answer.lit bdi") == "Lisbon"


def test_a_multilingual_translator_has_a_choice_of_languages(new_tab, tmp_path):
    tokenizer, folder = multilingual("NLLB", tmp_path), tmp_path / "many"
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    build("M2M100ForConditionalGeneration", TWO_STACKS | ids).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    with serving("--model", str(folder)) as url:
        tab = new_tab(url).open(text="the cat", kind="cross", length=3)
        source, target = (tab.page.get_by_label(name, exact=True) for name in ("From", "Into"))
        assert (source.input_value(), target.input_value()) == ("eng_Latn", "fra_Latn")
        source.select_option("deu_Latn")
        target.select_option("kor_Hang")
        assert tab.settle().link["languages"] == "deu_Latn,kor_Hang"
        assert "deu_Latn" in tab.text(".detail") and "kor_Hang" in tab.text(".detail")
        tab.page.close()


def test_a_doubtful_translation_can_be_tried_on_a_stronger_model(tab):
    assert "out of its depth" in tab.open(text=RARE).text(".notice.calm")
    tab.press("Try it on t5-small")
    tab.wait_for_link(model="t5-small", text=f"translate English to French: {RARE}")
    tab.pick_model("English → French")
    assert tab.wait_for_link(model="en-fr").link["text"] == RARE


def test_any_other_translator_doubts_with_no_offer(new_tab, tmp_path):
    folder = shutil.copytree(ROOT / "checkpoints" / "en-fr", tmp_path / "mine")
    with serving("--model", str(folder)) as url:
        tab = new_tab(url).open(model="mine", text=RARE)
        assert "out of its depth" in tab.text(".notice.calm")
        assert tab.link["model"] == "mine" and not tab.texts(".notice button")
        tab.page.close()


def test_text_in_the_other_models_script_offers_that_model(tab):
    weight = "p => getComputedStyle(p).fontWeight"
    tab.open().type_sentence("我喜欢 PyTorch。")
    assert tab.page.locator("p.output").evaluate(weight) == "400"
    tab.press("改用中译英 Chinese → English")
    assert tab.wait_for_link(model="zh-en").link["text"] == "我喜欢 PyTorch。"
    assert "reads" not in tab.text(".notices")
    assert tab.page.locator("p.output").evaluate(weight) == "600"
    tab.type_sentence("I like cats.").press("Use English → French")
    assert tab.wait_for_link(model="en-fr").link["text"] == "I like cats."
    assert "raw bytes" in tab.type_sentence("猫が好きです。").text(".notices")
