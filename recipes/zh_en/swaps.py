"""New pairs from old: a word and its translation give way to a similar entry of the dictionary.

The result may be odd, but it is a true translation. So the model meets rare words in
sentences, and cannot guess them from the rest.
"""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch

from model.training.corpus.pairs import Pair
from model.training.names import Names
from recipes.en_fr.english import capitalised
from recipes.start import meanings
from recipes.zh_en.dictionary import Entry, inflections, segment

MOST_FRAME_WORDS = 14
MOST_SWAPS = 2  # in one sentence
NEIGHBOURS = 60
RAREST = 4e-7  # a word's share of all Chinese text
QUOTED_RATE = 0.05  # how often a name says the sentence: the corpus has few quotations
LATIN_RATE = {"name": 0.3, "noun": 0.03}  # how often a made-up Latin name fills a slot
_NUMBERS = dict(
    zip("两三四五六七八九十", "two three four five six seven eight nine ten".split(), strict=True)
)
_NUMBER = re.compile(
    "(?<![一二两三四五六七八九十百千万第期周])[两三四五六七八九十](?![一二两三四五六七八九十百千万点])"
)
_SPEECH = (
    ("说", "said"),
    ("表示", "said"),
    ("补充说", "added"),
    ("写道", "wrote"),
    ("解释说", "explained"),
)


@dataclass(frozen=True)
class Slot:
    chinese: str
    english: str
    word_class: str
    tag: str  # how the English is inflected


def _whole(english: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'-])(?P<article>[Aa]n? )?{english}(?![\w-])(?!'t)")


def find_slots(pair: Pair, dictionary: Mapping[str, Entry]) -> list[Slot]:
    """The words that stand exactly once on each side. Single characters have too many uses."""
    chinese, english = pair
    slots: list[Slot] = []
    for word in segment(chinese):
        entry = dictionary.get(word)
        if entry and entry.word_class and len(word) > 1 and chinese.count(word) == 1:
            forms = (inflections(gloss, entry.word_class) for gloss in entry.glosses[:3])
            for tag, form in (item for each in forms for item in each.items()):
                alone = not any(form in slot.english or slot.english in form for slot in slots)
                if alone and english.count(form) == 1 and _whole(form).search(english):
                    slots.append(Slot(word, form, entry.word_class, tag))
                    break
    if len(numerals := _NUMBER.findall(chinese)) == 1 and chinese.count(numerals[0]) == 1:
        spelled = _NUMBERS[numerals[0]]
        if english.count(spelled) == 1 and _whole(spelled).search(english):
            slots.append(Slot(numerals[0], spelled, "number", ""))
    return slots


def fill(pair: Pair, slot: Slot, chinese: str, english: str) -> Pair:
    def with_article(found: re.Match[str]) -> str:
        article = found["article"] and found["article"][0] + "n" * (english[0] in "aeioAEIO") + " "
        return (article or "") + english

    target = _whole(slot.english).sub(with_article, pair[1], count=1)
    return pair[0].replace(slot.chinese, chinese, 1), capitalised(target)


def _number(rng: random.Random) -> str:
    number = rng.randrange(2, 10 ** rng.choice((1, 2, 2, 2, 3, 3, 4, 5)))
    return rng.choice((str(number), str(number), f"{number:,}", str(number), f"{number / 10}"))


def similar_words(dictionary: Mapping[str, Entry], pool: Sequence[str]) -> dict[str, list[str]]:
    """For each word of the pool, the others whose translations are nearest in meaning."""
    vectors = meanings([dictionary[word].glosses[0] for word in pool])
    count = min(NEIGHBOURS + 1, len(pool))
    nearest = torch.cat([(rows @ vectors.T).topk(count).indices for rows in vectors.split(1000)])
    return {
        word: [pool[index] for index in row if pool[index] != word]
        for word, row in zip(pool, nearest.tolist(), strict=True)
    }


def swapped_pairs(
    pairs: Sequence[Pair],
    dictionary: Mapping[str, Entry],
    frequency: Mapping[str, float],
    rng: random.Random,
) -> Iterator[Pair]:
    """Endless. A word is drawn more the commoner it is in Chinese, and the rarer in the pairs."""
    seen = Counter(word for chinese, _ in pairs for word in segment(chinese))
    short = (pair for pair in pairs if len(pair[1].split()) <= MOST_FRAME_WORDS)
    frames = [(pair, slots) for pair in short if (slots := find_slots(pair, dictionary))]
    pools: defaultdict[str, list[str]] = defaultdict(list)
    for word, entry in dictionary.items():
        if len(word) > 1 and (frequency.get(word, 0) > RAREST or entry.word_class == "name"):
            pools[entry.word_class].append(word)
    similar: dict[str, list[str]] = {}
    for word_class in ("noun", "verb", "adjective"):
        similar |= similar_words(dictionary, pools[word_class])

    def weight(word: str) -> float:
        return math.sqrt(frequency.get(word, RAREST / 20) / (5 + seen[word]))

    names, name_weights = Names.find(pairs), list(accumulate(map(weight, pools["name"])))

    def draw(slot: Slot) -> tuple[str, str | None]:
        if slot.word_class == "number":
            return (number := _number(rng)), number
        if rng.random() < LATIN_RATE.get(slot.word_class, 0):
            return (name := names.invent(rng)), name
        if slot.word_class == "name":
            [word] = rng.choices(pools["name"], cum_weights=name_weights)
        else:
            near = similar.get(slot.chinese, [slot.chinese])
            [word] = rng.choices(near, list(map(weight, near)))
        return word, inflections(dictionary[word].glosses[0], slot.word_class).get(slot.tag)

    while True:
        original, slots = rng.choice(frames)
        pair = original
        for slot in rng.sample(slots, min(len(slots), MOST_SWAPS)):
            chinese, english = draw(slot)
            if english and pair[0].count(slot.chinese) == pair[1].count(slot.english) == 1:
                pair = fill(pair, slot, chinese, english)
        if rng.random() < QUOTED_RATE and pair[1].endswith("."):
            (chinese, english), verb = draw(Slot("", "", "name", "")), rng.choice(_SPEECH)
            pair = rng.choice(
                (
                    (f'{chinese}{verb[0]}:"{pair[0]}"', f'{english} {verb[1]}: "{pair[1]}"'),
                    (f'"{pair[0]}"{chinese}{verb[0]}。', f'"{pair[1][:-1]}," {english} {verb[1]}.'),
                )
            )
        if pair != original:
            yield pair
