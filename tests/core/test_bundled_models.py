"""The shipped weights, on what a class types first."""

import numpy as np
import pytest

import heedmap
from model.analysis.heads import PATTERNS
from model.backends.doubts import OPENING
from model.backends.locate import BUNDLED_FOLDER, BUNDLED_MODELS
from recipes.screening import is_rude


@pytest.fixture(scope="module")
def chinese():
    return heedmap.load("zh-en")


def has_all(output, words):
    return all(word in output.lower() for word in words.split())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Hello world", "bonjour monde"),
        ("Good morning everyone", "bonjour monde"),
        ("Artificial intelligence will change the world.", "intelligence artificielle monde"),
    ],
)
def test_french_for_greetings_and_a_courses_words(model, text, words):
    assert has_all(model.trace(text).output, words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("你好，世界！", "hello world"),
        ("我爱机器学习。", "love machine learning"),
        ("北京是中国的首都。", "beijing capital china"),
        ("北京是中國的首都", "beijing capital china"),
        ("我昨天买了一辆红色的车。", "bought red car yesterday"),
        ("Priya有37本书", "priya 37 books"),
    ],
)
def test_english_for_chinese_as_it_is_typed(chinese, text, words):
    assert has_all(chinese.trace(text).output, words)


def test_common_words_are_whole_tokens(chinese):
    trace = chinese.trace("北京是中国的首都。")
    assert trace.attention("cross").key_tokens[:5] == ["北京", "是", "中国", "的", "首都"]
    assert {"Beijing", "capital", "China"} <= set(trace.attention("cross").query_tokens)


def test_the_chinese_model_says_when_it_is_out_of_its_depth(chinese):
    (note,) = chinese.trace("春眠不觉晓，处处闻啼鸟。").notes
    assert note.startswith(OPENING)
    assert chinese.trace("我是学生。").notes == ()


def test_innocent_words_get_no_obscenity(model):
    assert is_rude("merde !")
    assert not [text for text in ("Sea!", "Pop!", "Sheet!") if is_rude(model.trace(text).output)]


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_no_layer_rests_on_the_end_token_and_a_head_aligns(name):
    model = heedmap.load(name)
    traces = [model.trace(text) for text in model._backend.description.examples[:4]]
    for kind in ("encoder", "cross"):
        on_end = [[each.weights[:, :-1, -1].mean() for each in t.layers(kind)] for t in traces]
        assert np.mean(on_end, axis=0).max() < 0.5
    aligned = [[PATTERNS["alignment"].score(each, t) for each in t.layers("cross")] for t in traces]
    assert np.mean(aligned, axis=0).max() > 0.45


@pytest.mark.parametrize("name", BUNDLED_MODELS)
def test_each_is_small_and_credits_its_data(name):
    assert (BUNDLED_FOLDER / name / "model.safetensors").stat().st_size <= 20e6
    assert sum(path.stat().st_size for path in (BUNDLED_FOLDER / name).iterdir()) <= 24e6
    card = (BUNDLED_FOLDER / name / "README.md").read_text(encoding="utf-8")
    credits = ("tatoeba.org", "manythings.org/anki", "CC BY 2.0 FR", "model-translated")
    assert all(credit in card for credit in credits)
