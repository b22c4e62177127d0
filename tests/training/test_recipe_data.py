"""What the bundled translators learn from."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recipes.classroom import classroom_rows
from recipes.screening import HELD_OUT, is_rude, screened
from recipes.zh_en.dictionary import Entry, glosses_of
from recipes.zh_en.recipe import is_sound, punctuated
from recipes.zh_en.swaps import fill, find_slots
from recipes.zh_en.vocabulary import unigram_tokenizer

DICTIONARY = {
    "苹果": Entry(("apple",), "noun"),
    "购买": Entry(("buy",), "verb"),
    "香蕉": Entry(("banana",), "noun"),
}


@pytest.mark.parametrize(
    "text", ["Merde !", "Je m'en fous.", "Oh, SHIT.", "你這個雜種", "Quel con !"]
)
def test_obscenities_are_found_in_any_case_and_script(text):
    assert is_rude(text)


@pytest.mark.parametrize(
    "text", ["La mer.", "A class assembly", "Un concert", "Grapes", "妈妈的书"]
)
def test_a_word_that_only_holds_one_is_innocent(text):
    assert not is_rude(text)


def test_dev_and_shown_sentences_are_screened_out_however_they_are_written():
    kept = [("I like tea.", "J'aime le thé.")] * 2
    dropped = [
        ("we are HERE", "Nous voici."),
        ("Here we all are.", "Nous sommes là !"),
        ("World, hello!", "Salut, le monde !"),
        ("She said: may the force be with you!", "Elle l'a dit."),
        ("考試太難了", "The exam is too hard."),
        ("Close the red door.", "Fermez."),
        ("Oh no!", "Merde !"),
    ]
    dev = [("We are here.", "Nous sommes là.")]
    assert screened([*dropped, *kept], dev, ["Close the red door."]) == kept


def test_the_written_rows_are_whole_and_clean():
    rows = list(classroom_rows(random.Random(0), 1))
    assert len(rows) > 3000 and {len(row) for row in rows} == {3}
    assert not [row for row in rows if is_rude(" | ".join(row)) or "{" in "".join(row)]
    assert not [
        french for _, french, _ in rows if re.search(r"\b(de|à) les? (?!faire|redémarrer)", french)
    ]
    held_out = HELD_OUT.read_text(encoding="utf-8").splitlines()
    trained = screened([(english, french) for english, french, _ in rows], [], [])
    assert not set(held_out) & {english for english, _ in trained}


def test_a_swap_changes_both_sides_and_mends_the_article():
    pair = ("他购买了一个苹果。", "He bought an apple.")
    verb, noun = find_slots(pair, DICTIONARY)
    assert (verb.english, verb.tag, noun.english) == ("bought", "VBD", "apple")
    assert fill(pair, noun, "香蕉", "banana") == ("他购买了一个香蕉。", "He bought a banana.")


def test_a_word_that_stands_twice_is_no_slot():
    assert find_slots(("苹果就是苹果。", "An apple is an apple."), DICTIONARY) == []


def test_a_dictionary_entry_gives_its_short_translations():
    definitions = ["to run (fast)", "variant of 跑", "a way of going very fast", "race"]
    entry = {"pinyin": "pao3", "definitions": definitions}
    assert list(glosses_of(entry)) == [("run", True), ("race", False)]


def test_chinese_pairs_are_tidied_and_the_unsound_ones_dropped():
    assert punctuated("幾點了", "what time is it") == ("几点了?", "What time is it?")
    assert is_sound("我有12本书。", "I have 12 books.")
    assert not is_sound("我有12本书。", "I have 21 books.")


@pytest.fixture(scope="module")
def tokenizer():
    pieces = ["我", "喜欢", "喜", "欢", "学习", "▁Python", "▁", "▁I", "。", *"abP"]
    return unigram_tokenizer(dict.fromkeys(pieces, 1.0))


@pytest.mark.parametrize(
    "text", ["我喜欢Python学习。", "我喜歡 Python 學習。", "我 喜欢 Python学习。"]
)
def test_a_latin_word_is_one_token_however_the_chinese_is_spaced(tokenizer, text):
    spelled = [tokenizer.spelling(token) for token in tokenizer.encode(text)]
    assert spelled == ["我", "喜欢", "▁Python", "学习", "。"]


@given(st.text("我喜欢鱼abP1é。", min_size=1))
def test_the_word_tokenizer_changes_only_spaces(tokenizer, text):
    decoded = tokenizer.decode(tokenizer.encode(text))
    assert decoded.replace(" ", "") == text and decoded == decoded.strip()
