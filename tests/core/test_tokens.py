import itertools
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import heedmap
from model.support.text import normalize
from model.tokenizer import END, UNKNOWN
from model.trace.tokens import Piece, label_tokens
from tests.helpers import INJECTION, MARKUP

ANY_TEXT = st.text(st.characters(), max_size=25)


def source(model, text):
    return model.trace(text, max_new_tokens=1).encoder.tokens


def words(tokens):
    found = []
    for token in tokens:
        found.append(found.pop() + token.text if token.continues else token.text)
    return [word.strip() for word in found]


@pytest.mark.parametrize(
    "text",
    [
        "no no no yes no",
        "7 20 300 1999",
        MARKUP,
        INJECTION,
        "=1+1 @me -2",
        "熊猫 🐼 café",
        "우리는 학교에 갑니다",
        "مرحبا بالعالم",
        "Priya met Okonkwo in Zagreb.",
        "Hi",
    ],
)
def test_tokens_spell_the_text_in_order_and_only_the_last_is_special(model, text):
    *typed, last = source(model, text)
    assert "".join(token.text for token in typed).strip() == text
    assert last.id == END and not any(token.special or token.id == UNKNOWN for token in typed)
    assert not any("\ufffd" in token.label or "0x" in token.label for token in typed)


def test_every_occurrence_has_its_own_row(model):
    attention = model.trace("no no no yes no").attention("encoder")
    assert words(attention.keys) == ["no", "no", "no", "yes", "no", "<end>"]
    assert attention.weights.shape[1:] == (len(attention.keys),) * 2


def test_bytes_name_their_character_and_the_model_warns(model):
    trace = model.trace("熊猫 🐼 café", max_new_tokens=1)
    assert trace.attention("encoder").key_tokens[1:4] == ["熊(1/3)", "熊(2/3)", "熊(3/3)"]
    assert "not trained on this script" in trace.notes[0] and "é" not in trace.notes[0]
    assert not model.trace("I have 7 cats.").notes


def test_curly_quotes_and_odd_spaces_change_nothing(model):
    assert source(model, "I didn’t see  the “cat”.\u00a0") == source(
        model, 'I didn\'t see the "cat".'
    )


def test_pieces_merge_into_words(model):
    tokens = source(model, "unhelpfulness, didn't 1999")
    assert sum(token.continues for token in tokens) > 2
    assert words(tokens) == ["unhelpfulness", ",", "didn't", "1999", "<end>"]


def test_careless_typing_is_translated_as_well(model):
    tidy = model.trace("The black cat is on the table.").output
    assert model.trace("the black cat is on the table").output == tidy
    assert "chat noir" in tidy


def test_both_sentences_are_translated(model):
    output = model.trace("It is cold.\r\nClose the window.").output
    assert "froid" in output and "fenêtre" in output


def test_unknown_names_are_mostly_copied(model):
    names = ["Priya", "Okonkwo", "Zagreb", "Siobhan", "Takumi", "Ingrid", "Mateo", "Farouk"]
    assert sum(name in model.trace(f"I saw {name} yesterday.").output for name in names) >= 6


def test_simplified_and_traditional_chinese_read_alike():
    chinese = heedmap.load("zh-en")
    simplified, traditional = map(chinese.trace, ("我昨天买了一本书。", "我昨天買了一本書。"))
    assert simplified.output == traditional.output
    assert "book" in simplified.output and "yesterday" in simplified.output
    assert not traditional.notes


@given(ANY_TEXT)
def test_any_text_survives_the_tokenizer_with_printable_labels(model, text):
    text = normalize(text)
    assume(text)
    tokenizer = model._backend.tokenizer
    tokens = label_tokens([model._backend.piece(i) for i in tokenizer.encode(text)])
    assert "".join(token.text for token in tokens).strip() == text
    assert all(token.label and token.label.isprintable() for token in tokens)


@given(st.lists(st.binary(min_size=1, max_size=4), max_size=8))
def test_stray_bytes_are_labelled_too(chunks):
    tokens = label_tokens([Piece(0, chunk) for chunk in chunks])
    assert len(tokens) == len(chunks) and all(token.label.isprintable() for token in tokens)


@given(ANY_TEXT)
def test_normalizing_twice_changes_nothing(text):
    assert normalize(normalize(text)) == normalize(text)


@pytest.mark.parametrize("text", ["The answer is 2³.", "H₂O", "1½ cups", "2ⁿ xᵢ", "1② 10⁻⁴"])
def test_superscripts_subscripts_and_fractions_survive(model, text):
    assert "".join(token.text for token in source(model, text)[:-1]).strip() == text


def test_a_unit_keeps_its_power():
    assert normalize("１０㎡ ﬁne cafe\u0301") == "10m² fine café"


def test_no_character_becomes_a_digit_unless_it_is_one():
    for character in map(chr, range(0x20000)):
        if unicodedata.category(character) != "Nd":
            assert not normalize(f"1{character}1").isdecimal() or not normalize(character)


@given(ANY_TEXT)
def test_normalizing_differs_from_nfkc_only_in_what_it_keeps(text):
    def folded(each):
        return normalize(unicodedata.normalize("NFKC", each))

    assert folded(normalize(text)) == folded(text)


@pytest.mark.parametrize("marks", ["\u0301\u0323", "\u0301\u200b\u0323", "\u0301\uff9e", "\u0f73"])
@pytest.mark.parametrize("field", ["text", "target", "pair"])
def test_a_pile_of_marks_is_refused_before_it_is_sorted(model, marks, field, monkeypatch):
    real = unicodedata.normalize

    def only_short(form, text):
        assert len(text) < 100
        return real(form, text)

    monkeypatch.setattr(unicodedata, "normalize", only_short)
    with pytest.raises(heedmap.HeedmapError, match="60,000 combining marks"):
        model.trace(**{"text": "Hi", field: "a" + marks * 30_000})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": "ﷺ" * 10_000}, "180000 characters"),
        ({"target": "ﷺ" * 10_000}, "180000 characters"),
        ({"text": itertools.count()}, "100,000 items"),
        ({"ablate": itertools.repeat(("cross", 0, 0))}, "100,000 items"),
        ({"target": [5] * 50_000}, "50000 tokens"),
        ({"languages": ("a" * 10**6, "b")}, "length <= 100"),
        ({"text": [{"role": "user", "content": ""}] * 5000}, "5000 messages"),
        ({"text": [{"role": r, "content": "a"} for r in ("b" * 10**6, "user")]}, "characters"),
    ],
)
def test_every_oversized_field_is_refused(model, fields, message):
    with pytest.raises(heedmap.HeedmapError, match=message):
        model.trace(**{"text": "Hi"} | fields)
