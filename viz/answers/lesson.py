"""What the lesson's steps ask."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct

from model.analysis.facts import AlignmentEffects, AnatomyFacts, LeakFacts, SensesFacts
from model.backends.hub.suggested import TIRED, WIDE
from model.backends.locate import DEFAULT_MODEL
from model.support.errors import HeedmapError
from model.trace.request import Index, Request, Switches
from model.trace.tokens import Token
from viz.answers.chat import CHAT_MODEL, PHRASE
from viz.answers.question import ModelQuestion, PlainQuestion, Questions, Subject
from viz.lesson import Chapter, load_chapters
from viz.lesson.code import Excerpt, code_by_step
from viz.wire import Packed, pack

# Chapter 3 can run on two words. Which pair is two tokens depends on the vocabulary.
TWO_WORDS = ("Thinking Machines", "Good morning", "Thank you", "I know")
SHUFFLE_DIMENSIONS = 24  # any subset shows the effect, and 24 can be compared by eye


class DemoTexts(Struct):
    short: str
    tired: str
    wide: str
    model: str = DEFAULT_MODEL
    chat: str = CHAT_MODEL  # part two's model
    phrase: str = PHRASE  # and what it copies


class ShuffleHeader(Struct):
    borrowed: str  # the example that is used if the reader's text is one word, or else ""
    tokens: tuple[Token, ...]
    order: list[int]
    largest: dict[str, float]  # the largest change in an output, with positions "on" and "off"


def demo_sentences(english: Subject) -> dict[str, str]:
    """The fixed English sentences that some steps use in place of the reader's."""
    from model.analysis.anatomy import fewest_tokens

    return {"short": fewest_tokens(english.backend, TWO_WORDS), "tired": TIRED, "wide": WIDE}


class Demos(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[DemoTexts]:
        return pack(DemoTexts(**demo_sentences(subject.bundled(DEFAULT_MODEL))))


class Senses(ModelQuestion):
    """The example of one word in two senses, which is English whatever the lesson's model."""

    def answer(self, subject: Subject) -> Packed[SensesFacts]:
        from model.analysis.senses import two_senses

        return pack(two_senses(subject.bundled(DEFAULT_MODEL).trace))


class Anatomy(ModelQuestion):
    def answer(self, subject: Subject) -> Packed[AnatomyFacts]:
        from model.analysis.anatomy import overview, require_paper

        require_paper(subject.backend)
        trace = subject.trace(self.request)
        if len(trace.attention("encoder").keys) < 2:
            raise HeedmapError("The lesson needs two tokens or more. Type a sentence.")
        return pack(overview(subject.backend, trace))


@dataclass(frozen=True, kw_only=True)
class EncoderWeights(ModelQuestion):
    layer: Index = 0

    def answer(self, subject: Subject) -> Packed[None]:
        from model.analysis.anatomy import encoder_weights

        return pack(None, encoder_weights(subject.backend, self.layer))


@dataclass(frozen=True, kw_only=True)
class Shuffle(ModelQuestion):
    seed: Index = 0

    def answer(self, subject: Subject) -> Packed[ShuffleHeader]:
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
        tokens = trace.attention("encoder").keys
        header = ShuffleHeader("" if text == own else text, tokens, order, largest)
        return pack(header, {name: rows[:, :SHUFFLE_DIMENSIONS] for name, rows in outputs.items()})


class Leak(ModelQuestion):
    """What the decoder's heads do once the mask is gone."""

    def answer(self, subject: Subject) -> Packed[LeakFacts]:
        from model.analysis.anatomy import leak, require_paper

        require_paper(subject.backend)
        found, weights = leak(subject.trace(replace(self.request, switches=Switches(causal=False))))
        return pack(found, {"weights": weights})


@dataclass(frozen=True, kw_only=True)
class AlignmentAndEffects(ModelQuestion):
    """For each cross-attention head of a layer: its alignment score, and its effect."""

    layer: Index = 0

    def answer(self, subject: Subject) -> Packed[AlignmentEffects]:
        from model.analysis.anatomy import alignment_and_effects

        return pack(alignment_and_effects(subject.backend, subject.trace(self.request), self.layer))


@dataclass(frozen=True, kw_only=True)
class Chapters(PlainQuestion):
    language: str = "en"

    def answer(self) -> Packed[tuple[Chapter, ...]]:
        return pack(load_chapters(self.language))


class Code(PlainQuestion):
    def answer(self) -> Packed[dict[str, list[Excerpt]]]:
        return pack(code_by_step())


QUESTIONS: Questions = {
    "demos": Demos,
    "senses": Senses,
    "anatomy": Anatomy,
    "weights": EncoderWeights,
    "shuffle": Shuffle,
    "leak": Leak,
    "alignment-effects": AlignmentAndEffects,
    "chapters": Chapters,
    "code": Code,
}
