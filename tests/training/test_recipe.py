import random
from collections import Counter

import pytest

from recipes.en_fr.corpus import everyday_french, french_spacing, is_sound
from recipes.en_fr.english import frame_missing_words, most_useful, tidy


def test_lines_are_chosen_for_their_common_unseen_words():
    lines = ["the the the", "the kettle", "a kettle", "the zarf", "the spoon"]
    frequency = {"the": 5e-2, "a": 2e-2, "kettle": 1e-5, "spoon": 8e-6, "zarf": 1e-9}
    seen = Counter(the=10**6, a=10**6)
    chosen = most_useful(lines, seen, frequency, 2)
    assert [line.split()[1] for line in chosen] == ["kettle", "spoon"] and seen["spoon"] == 1


def test_a_missing_word_takes_the_place_of_one_that_ends_alike():
    lines = ["We are rowing today.", "We saw Oslo today.", "It is a kettle."]
    spelling = {"lima": "Lima", "skiing": "skiing", "seen": "seen"}.get
    framed = frame_missing_words(
        ["skiing", "lima", "seen"], lines, Counter(seen=9), spelling, random.Random(0)
    )
    assert framed == ["We are skiing today.", "We saw Lima today."]


def test_a_request_is_tidied_and_a_definition_stays_a_phrase():
    assert tidy("clinc", "can i go") == "Can I go?"
    assert tidy("wordnet-gloss", "a small boat") == "A small boat"


@pytest.mark.parametrize(
    ("french", "confidence", "sound"),
    [
        ("Nous avons vendu 12 bateaux au printemps.", -0.2, True),
        ("Nous avons vendu 12 bateaux au printemps.", -0.9, False),
        ("Nous avons vendu 13 bateaux au printemps.", -0.2, False),
        ("<unk> présent, nous vendons 12 bateaux.", -0.2, False),
        ("Nous avons vendu 12 bateaux et bateaux.", -0.2, False),
        ("We sold 12 boats in the spring.", -0.2, False),
        ("12 bateaux.", -0.2, False),
    ],
)
def test_the_teachers_failures_are_dropped(french, confidence, sound):
    assert is_sound("We sold 12 boats in the spring.", french, confidence) == sound


def test_the_french_is_of_one_style():
    assert french_spacing("«Quoi?» À 9:30: oui!") == "« Quoi ? » À 9:30 : oui !"
    spoken, literary = (("We ate.", french) for french in ("Nous avons mangé.", "Nous mangeâmes."))
    assert list(everyday_french([literary, spoken])) == [spoken]
