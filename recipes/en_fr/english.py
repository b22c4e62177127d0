"""The English that the teacher translates, chosen so that each common word is seen often."""

import heapq
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

WORD = re.compile(r"[A-Za-z]+(?:'[a-z]+)?")
FEWEST_SIGHTINGS = 4
FRAME_WORDS = range(3, 8)
ENDING = 3  # letters; words that end alike are usually the same part of speech

_QUESTION = re.compile(
    r"(what|where|when|why|who|which|how|is|are|am|was|were|do|does|did|can|could|will|would|should)"
    r"\b"
)


def words_of(text: str) -> list[str]:
    return WORD.findall(text.lower())


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def tidy(origin: str, text: str) -> str:
    """Add the capitals and full stops that some sources lack. The teacher does better with them."""
    text = re.sub(r"\bi\b", "I", text)
    if text[-1].isalnum() and not origin.startswith("wordnet"):  # those are mostly phrases
        text += "?" if _QUESTION.match(text.lower()) else "."
    return capitalised(text)


def most_useful(
    lines: Sequence[str], seen: Counter[str], frequency: Mapping[str, float], count: int
) -> list[str]:
    """Greedily take the lines that add most for their length, and add their words to `seen`.

    A word is worth more the commoner it is in English, and less with every sighting.
    """
    words = [words_of(line) for line in lines]

    def worth(index: int) -> float:
        gain: float = sum(frequency.get(w, 0) ** 0.5 / (2 + seen[w]) for w in set(words[index]))
        return gain / (len(words[index]) + 4)

    heap = [(-worth(index), index) for index in range(len(lines))]
    heapq.heapify(heap)
    chosen: list[str] = []
    while heap and len(chosen) < count:
        _, index = heapq.heappop(heap)
        now = worth(index)  # it can only have fallen, so the others need no second look
        if heap and now < -0.9 * heap[0][0]:
            heapq.heappush(heap, (-now, index))
        else:
            chosen.append(lines[index])
            seen.update(words[index])
    return chosen


def frame_missing_words(
    wanted: Iterable[str],
    lines: Sequence[str],
    seen: Counter[str],
    usual_spelling: Callable[[str], str],
    rng: random.Random,
) -> list[str]:
    """Put each word that is still too rare into short lines, in place of one that ends alike."""
    slots: defaultdict[tuple[bool, str], list[tuple[str, str]]] = defaultdict(list)
    for line in lines:
        found = list(WORD.finditer(line))
        for slot in found[1:] if len(found) in FRAME_WORDS else ():
            if seen[slot[0].lower()] < 150:  # not a word that holds the grammar together
                slots[_kind(slot[0])].append((line[: slot.start()], line[slot.end() :]))
    framed = []
    for word in wanted:
        if (missing := FEWEST_SIGHTINGS - seen[word]) > 0:
            spelled = usual_spelling(word)
            frames = slots[_kind(spelled)]
            for before, after in rng.sample(frames, min(missing, len(frames))):
                framed.append(before + spelled + after)
    return framed


def _kind(word: str) -> tuple[bool, str]:
    return (True, "") if word[0].isupper() else (False, word[-ENDING:])
