"""Made-up names, so that a model learns to copy a name and not to remember it."""

import random
import re
import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from model.training.corpus.pairs import Pair

_LETTER = r"[^\W\u3400-\u9fff]"  # \b would not do: no space parts a name from Chinese
CAPITALISED = re.compile(rf"(?<!{_LETTER})[A-Z][a-z]{{2,}}(?!{_LETTER})")
_ONSETS = (
    "b c d f g h j k l m n p r s t v w x y z b d k l m n r s t "
    "br ch cl dr fr gr kh kr kw ll nd ng nk nt ph pr qu rt sh ss st th tr ts zh "
    "bh bj cz dj dm ff mb mm nn rg rz sch sk sw tt"
).split()
_VOWELS = "a e i o u a e i o u a e i o y ai ee ia ie io oo ou ua aa ao ei é ü".split()


@dataclass(frozen=True)
class Names:
    known: frozenset[str] = frozenset()  # capitalised words that translators nearly always copied
    words: tuple[str, ...] = ()  # the corpus's own words, to make new names from

    @classmethod
    def find(cls, pairs: Sequence[Pair]) -> "Names":
        seen: Counter[str] = Counter()
        copied: Counter[str] = Counter()
        for source, target in pairs:
            capitalised = set(CAPITALISED.findall(source))
            seen.update(capitalised)
            copied.update(capitalised.intersection(CAPITALISED.findall(target)))
        known = frozenset(word for word, count in copied.items() if count >= 0.8 * seen[word])
        sample = " ".join(" ".join(pair) for pair in pairs[:: len(pairs) // 100_000 + 1])
        return cls(known, tuple(sorted(set(re.findall(r"\b[A-Za-z]{4,12}\b", sample)))))

    def invent(self, rng: random.Random) -> str:
        """A person, a person with a surname, an acronym or a brand."""
        name, sort = self._word(rng), rng.random()
        acronym = "".join(rng.choices(string.ascii_uppercase, k=rng.randint(2, 4)))
        if sort < 0.6:
            return name
        if sort < 0.7 and self.words:  # as in "WordPress", where neither half is to be translated
            halves = (min(rng.choices(self.words, k=6), key=len) for _ in range(2))
            return "".join(map(str.capitalize, halves))
        if sort < 0.82:
            return name + rng.choice("    -") + self._word(rng)
        if sort < 0.88:
            return acronym
        return name[: rng.randint(3, 6)] + rng.choice((acronym, self._word(rng)[:6]))

    def _word(self, rng: random.Random) -> str:
        if self.words and rng.random() < 0.5:  # spliced words use every piece of the vocabulary
            first, second = rng.choices(self.words, k=2)
            return (first[: rng.randint(3, 7)] + second[-rng.randint(2, 6) :]).capitalize()
        name = rng.choice("aeiou") if rng.random() < 0.2 else ""
        for _ in range(rng.choice((1, 2, 2, 2, 3, 3, 4, 5))):
            name += rng.choice(_ONSETS) + rng.choice(_VOWELS)
        if len(name) < 3 or rng.random() < 0.5:
            name += rng.choice("bcdfghkllmmnnnprrssttvxz")
        return name.capitalize()
