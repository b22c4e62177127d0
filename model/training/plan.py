"""A run's settings: fitted to the corpus and the time, and saved so that it can resume."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from model.architecture import Architecture
from model.tokenizer import BREAK, Tokenizer
from model.training.chinese import is_chinese, simplifications, split_characters
from model.training.corpus.pairs import Pair
from model.training.loop import Schedule

FORMAT = "heedmap-training-run"
VERSION = 1
MOST_EPOCHS = 40
FEWEST_STEPS = 600
TOKENIZER_PAIRS = 200_000
# Parameters times target tokens that two ordinary cores get through in a second.
_THROUGHPUT = 1.4e10


@dataclass(frozen=True)
class Plan:
    corpus: str  # a fingerprint of the training and dev pairs
    architecture: Architecture
    dropout: float
    schedule: Schedule
    format: str = FORMAT
    version: int = VERSION


def fingerprint(train: Sequence[Pair], dev: Sequence[Pair]) -> str:
    digest = hashlib.sha256()
    for source, target in (*train, ("", ""), *dev):
        digest.update(f"{source}\t{target}\n".encode())
    return digest.hexdigest()


def is_run_on(plan: Plan, train: Sequence[Pair], dev: Sequence[Pair]) -> bool:
    """A stored fingerprint may be of the pairs in full NFKC, in which m² is m2."""

    def folded(pairs: Sequence[Pair]) -> list[Pair]:
        return [
            (unicodedata.normalize("NFKC", a), unicodedata.normalize("NFKC", b)) for a, b in pairs
        ]

    return plan.corpus in (fingerprint(train, dev), fingerprint(folded(train), folded(dev)))


def usual_minutes(pairs: int) -> float:
    return min(90, max(2, round(pairs / 1500)))


def learn_tokenizer(pairs: Sequence[Pair]) -> Tokenizer:
    """One vocabulary for both languages, with room for merges however many characters they have."""
    sample = pairs[:: -(-len(pairs) // TOKENIZER_PAIRS)]
    sentences = [sentence for pair in sample for sentence in pair]
    folding = simplifications() if any(map(is_chinese, zip(*sample, strict=True))) else {}
    if folding:
        sentences = [BREAK.join(split_characters(sentence)) for sentence in sentences]
    characters = len({folding.get(c, c) for c in set().union(*sentences)})
    usual = min(4000, max(500, len(pairs) // 5))
    return Tokenizer.learn(sentences, max(usual, 260 + characters + usual // 2), folding=folding)


def fit_plan(
    train: Sequence[Pair], dev: Sequence[Pair], tokenizer: Tokenizer, minutes: float
) -> Plan:
    """A smaller model for less data or less time, and dropout when the data will repeat a lot."""
    size = Architecture(vocab_size=len(tokenizer))
    if len(train) < 5000 or minutes < 8:
        size = replace(size, layers=2, d_model=128, d_ff=256)
    elif len(train) < 80_000 or minutes < 30:
        size = replace(size, d_model=192, d_ff=384)
    sample = train[:: max(1, len(train) // 1000)]
    tokens = len(train) * sum(len(tokenizer.encode(t)) + 1 for _, t in sample) / len(sample)
    epochs = 60 * minutes * _THROUGHPUT / size.parameters / tokens
    chunks = {128: 1, 192: 2, 256: 4}[size.d_model]
    most_steps = max(FEWEST_STEPS, round(MOST_EPOCHS * tokens / (1000 * chunks)))
    schedule = Schedule(60 * minutes, chunks_per_step=chunks, most_steps=most_steps)
    return Plan(fingerprint(train, dev), size, 0.15 if epochs > 10 else 0.0, schedule)
