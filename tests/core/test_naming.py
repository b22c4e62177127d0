"""Candidates' names, and the wording of messages."""

import pytest

import heedmap
from model.support.wording import counted, reason_of
from model.trace.naming import Names
from model.trace.tokens import Piece, label_tokens
from tests.helpers import FIXTURES, SENTENCE

SPELLINGS = [b"\n", b" ", b"2", b"The", b" The", b"re", b"\xe6", b"\xa1", b"\x8c", b"b", b"e"]


def piece(token):
    return Piece(token, SPELLINGS[token])


def names(*spellings):
    return Names([piece(SPELLINGS.index(each)) for each in spellings], piece)


@pytest.mark.parametrize(
    ("text", "position", "candidate", "name"),
    [
        ((b"\n", b"The"), 1, b"2", "2"),
        ((b"The", b"\n"), 1, b"re", "·re"),
        ((b"\n", b"The"), 1, b" The", "␣The"),
        ((b"\n", b"\xe6", b"\xa1", b"\x8c"), 1, b"\xe6", "桌(1/3)"),
        ((b"\xe6", b"\xa1", b"2"), 2, b"\x8c", "·桌(3/3)"),
        ((b"b", b"e", b"e"), 1, b"b", "b"),
    ],
)
def test_a_candidate_is_named_where_it_would_stand(text, position, candidate, name):
    assert names(*text).at(position, SPELLINGS.index(candidate)) == name


def test_a_text_of_single_characters_has_no_dots_but_keeps_its_words():
    tokens = label_tokens([Piece(0, letter.encode()) for letter in "to be"])
    assert [token.marked for token in tokens] == ["t", "o", "␣", "b", "e"]
    assert tokens[1].continues


@pytest.mark.parametrize("options", [{"target": "J'ai lu 桌子"}, {"strategy": "beam"}])
def test_steps_beams_and_the_lens_call_a_token_by_one_name(model, options):
    trace = model.trace(SENTENCE, **options)
    lens = model.logit_lens(trace)
    for index, step in enumerate(trace.steps):
        named = {}
        for each in (step.chosen, *step.candidates, *(layer[index] for layer in lens)):
            assert named.setdefault(each.id, each.label) == each.label
    winners = [branch.label for level in trace.beams for branch in level if branch.winner]
    assert winners == [token.marked for token in trace.predicted if trace.beams]


def test_one_of_anything_is_singular(model):
    assert "after 1 token," in model.trace(SENTENCE, max_new_tokens=1).notes[0]
    assert [counted(n, "query", "queries") for n in (0, 1, 1200)] == [
        "0 queries",
        "1 query",
        "1,200 queries",
    ]


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("It broke.\nMore.", "It broke"),
        (
            "It cannot be built from one of: \n(1) a file,\n(2) a class.",
            "It cannot be built from one of: (1) a file",
        ),
        ("It broke. Choose from:\n(1) a file", "It broke"),
        ("", "ValueError"),
    ],
)
def test_another_librarys_error_does_not_stop_in_mid_sentence(said, reason):
    assert reason_of(ValueError(said)) == reason


def test_a_toy_model_says_that_it_reads_only_digits():
    toy = heedmap.load(FIXTURES / "checkpoint-v1")
    assert "only digits" in toy.trace("hello").notes[0]
    assert not toy.trace("2,7,1").notes
