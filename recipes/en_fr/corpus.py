"""The pairs that the student learns from: Tatoeba's, and the teacher's less its failures."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import wordfreq

from model.support.text import normalize
from model.training.corpus.pairs import Pair
from model.training.scoring import references_by_source

LEAST_CONFIDENCE = -0.55  # the teacher's mean log-probability per token
MUCH_RARER = 0.8  # on wordfreq's scale, where 1 is a factor of ten


def _rarest(french: str) -> float:
    words = re.findall(r"[^\W\d]+", french)
    return min((wordfreq.zipf_frequency(word, "fr") for word in words), default=0)


def everyday_french(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Drop a translation that uses much rarer words than another of the same sentence.

    Most of those are in the literary past tense, which nobody would type.
    """
    for source, targets in references_by_source(pairs).items():
        commonness = [_rarest(target) for target in targets] if targets[1:] else [0]
        for target, own in zip(targets, commonness, strict=True):
            if own >= max(commonness) - MUCH_RARER:
                yield source, target


def french_spacing(text: str) -> str:
    """Space the teacher's punctuation as Tatoeba's contributors do."""
    return normalize(re.sub(r"([?!;]+|»|:(?!\S))", r" \1", text).replace("«", "« "))


def is_sound(english: str, french: str, confidence: float) -> bool:
    def repeats(text: str) -> int:
        words = re.findall(r"\w{4,}", text.lower())
        return len(words) - len(set(words))

    def digits(text: str) -> list[str]:
        return sorted(re.findall(r"\d", text))

    return (
        confidence >= LEAST_CONFIDENCE
        and "<" not in french  # <unk>: the teacher cannot write À, Ê or ï
        and french != english
        and 0.75 <= (len(french) + 8) / (len(english) + 8) <= 1.75
        and digits(french) == digits(english)
        and repeats(french) <= repeats(english) + len(english) // 60
        and not re.match(r"\w{1,3}\) ", french)  # it sometimes invents a list's "a)"
    )


def taught_pairs(work: Path) -> Iterator[Pair]:
    for shard in sorted((work / "taught").glob("*.tsv")):
        for line in shard.read_text(encoding="utf-8").splitlines():
            english, french, confidence = line.split("\t")
            if is_sound(english, french, float(confidence)):
                yield english, french_spacing(french)
