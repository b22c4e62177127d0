"""What the lesson's steps ask."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from model.backends.hub.suggested import TIRED, WIDE
from model.backends.locate import DEFAULT_MODEL
from model.trace.request import Index, Request, Switches
from viz.answers.chat import CHAT_MODEL, PHRASE
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.lesson import load_chapters
from viz.lesson.code import code_by_step
from viz.wire import pack

if TYPE_CHECKING:
    from model.backends.base import Description

# Chapter 3 can run on two words. Which pair is two tokens depends on the vocabulary.
TWO_WORDS = ("Thinking Machines", "Good morning", "Thank you", "I know")
SHUFFLE_DIMENSIONS = 24  # any of them tell the story, and this few can be compared by eye


def demo_sentences(english: Subject) -> dict[str, str]:
    """The English sentences that steps bring with them."""
    from model.analysis.anatomy import fewest_tokens

    return {"short": fewest_tokens(english.backend, TWO_WORDS), "tired": TIRED, "wide": WIDE}


class Demos(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        sentences = demo_sentences(subject.bundled(DEFAULT_MODEL))
        return pack({"model": DEFAULT_MODEL, "chat": CHAT_MODEL, "phrase": PHRASE, **sentences})


class Anatomy(ModelQuestion):
    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import overview

        return pack(overview(subject.backend, subject.trace(self.request)))

    def extra_runs(self, about: "Description") -> float:
        return 0.5


@dataclass(frozen=True, kw_only=True)
class EncoderWeights(ModelQuestion):
    layer: Index = 0

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import encoder_weights

        return pack({}, encoder_weights(subject.backend, self.layer))


@dataclass(frozen=True, kw_only=True)
class Shuffle(ModelQuestion):
    seed: Index = 0

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import require_paper, shuffled_outputs, text_to_shuffle

        require_paper(subject.backend)
        own = subject.trace(self.request).request.text
        text = text_to_shuffle(subject.backend, own)
        trace = subject.trace(Request(text))
        order, outputs = shuffled_outputs(subject.backend, trace, self.seed)
        largest = {}
        for mode in ("on", "off"):
            change = outputs[f"{mode}/shuffled"] - outputs[f"{mode}/original"][order]
            outputs[f"{mode}/change"] = change
            largest[mode] = float(np.linalg.norm(change, axis=1).max())
        header = {
            "borrowed": "" if text == own else text,
            "tokens": trace.attention("encoder").keys,
            "order": order,
            "largest": largest,
        }
        return pack(header, {name: rows[:, :SHUFFLE_DIMENSIONS] for name, rows in outputs.items()})

    def extra_runs(self, about: "Description") -> float:
        return 1


class Leak(ModelQuestion):
    """What the decoder's heads do once the mask is gone."""

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import leak, require_paper

        require_paper(subject.backend)
        found, weights = leak(subject.trace(replace(self.request, switches=Switches(causal=False))))
        return pack(found, {"weights": weights})

    def extra_runs(self, about: "Description") -> float:
        return 1.5


@dataclass(frozen=True, kw_only=True)
class LooksAndEffects(ModelQuestion):
    """For each cross-attention head of a layer: how it looks, and what losing it costs."""

    layer: Index = 0

    def answer(self, subject: Subject) -> bytes:
        from model.analysis.anatomy import looks_and_effects

        return pack(looks_and_effects(subject.backend, subject.trace(self.request), self.layer))

    def extra_runs(self, about: "Description") -> float:
        return (1 + about.heads.get("cross", 0)) / 3  # a forced output takes a single pass


@dataclass(frozen=True, kw_only=True)
class Chapters(PlainQuestion):
    language: str = "en"

    def answer(self) -> bytes:
        return pack(load_chapters(self.language))


class Code(PlainQuestion):
    def answer(self) -> bytes:
        return pack(code_by_step())


QUESTIONS: Questions = {
    "demos": Demos,
    "anatomy": Anatomy,
    "weights": EncoderWeights,
    "shuffle": Shuffle,
    "leak": Leak,
    "looks": LooksAndEffects,
    "chapters": Chapters,
    "code": Code,
}
