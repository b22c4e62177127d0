import pytest

from model.backends.doubts import OPENING, common_words, doubt_notes, rare_words, unsure_words
from model.trace.tokens import Piece, label_tokens
from tests.helpers import SENTENCE

RARE = "The axolotl is near the quasar."


def test_the_note_names_rare_words_and_an_easy_sentence_has_none(model):
    (note,) = model.trace(RARE).notes
    assert note.startswith(OPENING) and "never saw “axolotl” and “quasar” in" in note
    assert model.trace(SENTENCE).notes == ()


@pytest.mark.parametrize("options", [{"target": "Le"}, {"positions": False}])
def test_an_experiment_is_not_blamed_on_the_model(model, options):
    assert not any(note.startswith(OPENING) for note in model.trace(RARE, **options).notes)


def test_a_copied_name_is_no_doubt_and_a_garbled_one_is():
    common = common_words(["we met", "We met.", "we met!", "we met!", "once"])
    assert common == {"we", "met"}
    assert rare_words("We met Ngozi.", "On a vu Ngozi.", common) == []
    assert rare_words("We met Ngozi once.", "On a vu Ngo once.", common) == ["Ngozi", "once"]


def test_an_unsure_piece_names_its_whole_word():
    pieces = [Piece(0, data) for data in (b" Le", b" zy", b"go", b"te", b" .")]
    assert unsure_words(label_tokens(pieces), [0.9, 0.9, 0.01, 0.9, 0.01]) == ["zygote"]


def test_a_long_list_stays_one_short_line():
    (note,) = doubt_notes(list("abcdefgh"), ["x"])
    assert note.endswith("“e” and 3 more in training, and it is unsure of “x”.")
