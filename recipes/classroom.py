"""What a class types first: greetings, small talk and the course's own words.

The files in written/ are model-written and model-translated. Their columns are English, French
and Chinese. Frames put their phrases into many sentences.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from recipes.en_fr.english import capitalised
from recipes.recipe import read_rows

Row = tuple[str, ...]  # English, French, Chinese
WRITTEN = Path(__file__).parent / "written"
ADDRESSEES_PER_GREETING = 30
FRAMES_PER_SUBJECT = 8
_NAMES = "Anna Omar Lucas Mei Nadia Kenji Sofia Ivan Amina Diego".split()
_CONTRACTIONS = {"de le ": "du ", "de les ": "des ", "à le ": "au ", "à les ": "aux "}


def _rows(name: str) -> list[Row]:
    return [tuple(row) for row in read_rows(WRITTEN / f"{name}.tsv")]


def greetings(rng: random.Random) -> Iterator[Row]:
    """With and without the comma, which people leave out."""
    addressees = [*_rows("addressees"), *((name,) * 3 for name in _NAMES)]
    for index, (english, french, chinese) in enumerate(_rows("greetings")):
        yield f"{english}!", f"{french} !", f"{chinese}!"
        yield f"{english}.", f"{french}.", f"{chinese}。"
        everyone = index < 6  # the commonest greetings come first in the file
        for whom in addressees if everyone else rng.sample(addressees, ADDRESSEES_PER_GREETING):
            comma = rng.choice((",", ""))
            ends = rng.choice((("!", " !", "!"), (".", ".", "。")))
            order = rng.choice((f"{chinese},{whom[2]}", f"{whom[2]},{chinese}"))
            yield (
                f"{english}{comma} {whom[0]}{ends[0]}",
                f"{french}{comma} {whom[1]}{ends[1]}",
                order + ends[2],
            )


def subjects(rng: random.Random) -> Iterator[Row]:
    frames = _rows("frames")
    for subject in _rows("subjects"):
        yield subject
        for frame in rng.sample(frames, FRAMES_PER_SUBJECT):
            english, french, chinese = map(str.format, frame, subject)
            for apart, joined in _CONTRACTIONS.items():
                french = re.sub(rf"\b{apart}", joined, french)
            yield capitalised(english), capitalised(french), chinese


def classroom_rows(rng: random.Random, repeats: int) -> Iterator[Row]:
    """Each repeat has the same whole sentences, and frames of its own."""
    for _ in range(repeats):
        yield from (*_rows("everyday"), *_rows("course"), *greetings(rng), *subjects(rng))
