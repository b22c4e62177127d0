"""The tasks, seeded by the student's name. Their wording is in viz/lesson/*/homework.md.

A file that was handed in is marked by setting its tasks again. So a change to what a name gives
is a new version of that file, and the old tasks must be kept for the old version.
"""

import hashlib
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlencode

import msgspec
import numpy as np
from msgspec import Struct

from model.analysis.effects_options import EffectsOptions
from model.analysis.heads import rank_links
from model.support.errors import HeedmapError
from model.support.text import normalize
from model.trace.records import Trace
from model.trace.request import Kind, Request
from model.trace.tokens import Token
from viz.homework.keys import HeadKey, Key, NumberKey

if TYPE_CHECKING:
    from model.backends.base import Backend

LONGEST_NAME = 80
TWO_DECIMALS = 0.011  # allows for rounding on the way, as well as at the end
_SENTENCE_PARTS = (
    "I|We|They|She|He|My brother|My sister|The teacher|Her father|Our friends",
    "bought|found|lost|sold|wanted|saw",
    "a|the|this|that",
    "red|black|white|green|blue|yellow|small|new",
    "car|house|table|door|book|bag|hat|boat|chair|box|dress|shirt",
    "|yesterday|last week|in the village|for the children|on Monday morning"
    "|before the end of the year|when it was raining|at the station two days ago",
)
_TRIES, _SURE_ENOUGH = 5, 0.25  # a less sure output gets a warning, which would unsettle a student
_ADJECTIVES, _NOUNS = (part.split("|") for part in _SENTENCE_PARTS[3:5])


class Task(Struct):
    """What the student sees. It does not hold the answer."""

    name: str
    slots: dict[str, str]  # for its wording
    view: str  # the parameters of the link that it opens
    kinds: tuple[Kind, ...] = ()  # the answer is a head of one of these, or else a number


@dataclass(frozen=True)
class SetTask:
    task: Task
    key: Callable[[], Key]  # called only to mark, as it may take an experiment


def identity(name: str) -> str:
    """The same for "Ada Lovelace" and " ada  LOVELACE"."""
    plain = normalize(name).casefold()
    if not plain:
        raise HeedmapError("The name is empty. Type your name or student number.")
    if len(name) > LONGEST_NAME:
        raise HeedmapError(f"A name has at most {LONGEST_NAME} characters. Shorten it.")
    return plain


def _view(page: Literal["explore", "decode", "lesson", "lab"], **choices: object) -> str:
    return urlencode({"page": page, **choices})


def _listed(numbers: Sequence[float]) -> str:
    return f"[{', '.join(f'{number:g}' for number in numbers)}]".replace("-", "−")


def _words(tokens: Sequence[Token]) -> list[int]:
    """The positions of the tokens that are a whole word, of three letters or more, said once."""
    labels = [token.label.lower() for token in tokens]
    return [
        at
        for at, token in enumerate(tokens[:-1])
        if token.label.isalpha() and len(token.label) > 2 and labels.count(labels[at]) == 1
        if not (token.continues or tokens[at + 1].continues)
    ]


class _Setter:
    def __init__(self, backend: "Backend", name: str) -> None:
        self.backend, self.random = backend, random.Random(identity(name))

    def sentence(self) -> tuple[str, Trace]:
        from model.trace.running import run_trace

        for _ in range(_TRIES):
            words = (self.random.choice(part.split("|")) for part in _SENTENCE_PARTS)
            text = " ".join(words).strip() + "."
            trace = run_trace(self.backend, Request(text))
            if all(step.chosen.probability > _SURE_ENOUGH for step in trace.steps):
                break
        return text, trace

    def score(self) -> SetTask:
        q, k = ([self.random.choice((-3, -2, -1, 1, 2, 3, 4, 5)) for _ in range(4)] for _ in "qk")
        task = Task("score", {"q": _listed(q), "k": _listed(k)}, _view("lesson", at="scale"))
        return SetTask(task, lambda: NumberKey(np.dot(q, k) / math.sqrt(len(q)), TWO_DECIMALS))

    def softmax(self) -> SetTask:
        scores = [tenths / 10 for tenths in self.random.sample(range(-5, 21), 3)]
        task = Task("softmax", {"scores": _listed(scores)}, _view("lesson", at="softmax"))
        weight = math.exp(scores[1]) / sum(map(math.exp, scores))
        return SetTask(task, lambda: NumberKey(weight, TWO_DECIMALS, is_share=True))

    def weight(self) -> SetTask:
        text, trace = self.sentence()
        layers, tokens = trace.layers("encoder"), trace.attention("encoder").queries
        words = _words(tokens)
        rows = [
            (each.layer, head, word, float(weights[word].max()))
            for each in layers
            for head, weights in enumerate(each.weights)
            for word in words
        ]
        self.random.shuffle(rows)
        # Many rows put nearly all their weight in one place, and that could be guessed.
        layer, head, word, most = next((row for row in rows if 0.2 < row[3] < 0.9), rows[0])
        slots = {"text": text, "layer": str(layer), "head": str(head), "word": tokens[word].label}
        task = Task(
            "weight", slots, _view("explore", text=text, kind="encoder", layer=layer, head=head)
        )
        return SetTask(task, lambda: NumberKey(most, TWO_DECIMALS, is_share=True))

    def mask(self) -> SetTask:
        text, trace = self.sentence()
        task = Task("mask", {"text": text}, _view("explore", text=text, kind="decoder"))
        return SetTask(task, lambda: NumberKey(int((~trace.attention("decoder").mask).sum()), 0))

    def alignment(self) -> SetTask:
        text, trace = self.sentence()
        cross = trace.attention("cross")
        mean = np.mean([each.weights for each in trace.layers("cross")], axis=(0, 1))
        wanted = self.random.choice((_ADJECTIVES, _NOUNS))
        source = next(at for at, token in enumerate(cross.keys) if token.label in wanted)
        output = int(mean[:-1, source].argmax())  # of the output's tokens, the one that reads it
        slots = {
            "text": text,
            "output": cross.queries[output].marked,
            "source": cross.keys[source].marked,
        }
        view = _view("lab", text=text, tool="find", kind="cross", token=0, key=0)
        return SetTask(
            Task("alignment", slots, view, ("cross",)),
            lambda: HeadKey(rank_links(trace, "cross", output, source), margin=0.02),
        )

    def probability(self) -> SetTask:
        text, trace = self.sentence()
        steps = (trace.steps[at] for at in _words(trace.predicted))
        least = min((step.chosen for step in steps), key=lambda chosen: chosen.probability)
        task = Task(
            "probability", {"text": text, "word": least.label}, _view("decode", text=text, step=0)
        )
        return SetTask(task, lambda: NumberKey(least.probability, TWO_DECIMALS, is_share=True))

    def effect(self) -> SetTask:
        from model.analysis.effects import head_effects

        text, trace = self.sentence()
        step = self.random.choice(_words(trace.predicted))

        def key() -> HeadKey:
            ranked = head_effects(self.backend, trace, EffectsOptions(place=(step, step + 1)))
            return HeadKey(ranked, margin=0.1 * abs(ranked[0].score))

        slots = {"text": text, "word": trace.predicted[step].label}
        view = _view("lab", text=text, tool="sweep", step=step)
        return SetTask(Task("effect", slots, view, trace.kinds), key)

    def cache(self) -> SetTask:
        sizes = {
            "layers": self.random.randrange(12, 50, 2),
            "shared": self.random.choice((2, 4, 8)),
            "width": self.random.choice((64, 96, 128)),
            "tokens": self.random.choice((512, 1024, 2048, 4096)),
        }
        megabytes = 2 * 2 * math.prod(sizes.values()) / 1e6  # a key and a value, of 2-byte numbers
        slots = {name: str(size) for name, size in sizes.items()}
        slots["heads"] = str(sizes["shared"] * self.random.choice((3, 4, 8)))
        task = Task("cache", slots, _view("lesson", at="cost"))
        return SetTask(task, lambda: NumberKey(megabytes, max(0.5, megabytes / 100)))


TASKS = (
    _Setter.score,
    _Setter.softmax,
    _Setter.weight,
    _Setter.mask,
    _Setter.alignment,
    _Setter.probability,
    _Setter.effect,
    _Setter.cache,
)


def set_tasks(backend: "Backend", name: str) -> list[SetTask]:
    setter = _Setter(backend, name)
    return [task(setter) for task in TASKS]


def tasks_digest(tasks: Sequence[SetTask]) -> str:
    """Equal for sheets that ask the same. It leaves out the views, whose links may change."""
    asked = msgspec.json.encode([(each.task.name, each.task.slots) for each in tasks])
    return hashlib.sha256(asked).hexdigest()[:16]


def weights_digest(backend: "Backend") -> str:
    from model.backends.checkpoint import WEIGHTS
    from model.backends.translator import Translator

    if not isinstance(backend, Translator):
        raise HeedmapError(f"Homework is set on en-fr, and not on {backend.description.name}.")
    return backend.checkpoint.config.sha256[WEIGHTS][:16]
