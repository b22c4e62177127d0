"""What the sentence bar and the output line offer for each sort of hub model."""

import pytest

import heedmap
from tests.helpers import download_models, serving
from tests.hub.test_text import multilingual
from tests.hub.tiny import TWO_STACKS, build

pytestmark = pytest.mark.full
CHAT, QUESTIONS = "SmolLM2-135M-Instruct", "distilbert/distilbert-base-cased-distilled-squad"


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
    tab.open().pick_model("Another model or folder…")
    tab.page.get_by_label("Model name or folder").fill(
        f"https://huggingface.co/{QUESTIONS}/tree/main"
    )
    tab.key("Enter").wait_for_link(model=QUESTIONS)
    assert tab.page.get_by_label("Passage", exact=True).input_value() == tab.link["pair"] != ""
    tab.page.get_by_label("Passage", exact=True).fill(
        "Mira lives in Lisbon.\nHer brother is a cook."
    )
    tab.type_sentence("Where does Mira live?")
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
    text = "The zygote is near the quasar."
    assert "out of its depth" in tab.open(text=text).text(".notice.calm")
    tab.press("Try it on t5-small")
    tab.wait_for_link(model="t5-small", text=f"translate English to French: {text}")
    tab.pick_model("English → French")
    assert tab.wait_for_link(model="en-fr").link["text"] == text
