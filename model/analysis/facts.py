"""What the lesson is told about a model. This module does not import torch."""

from typing import Literal

from msgspec import Struct

from model.analysis.heads import HeadScore
from model.analysis.openings import Opening, Point
from model.trace.records import Candidate
from model.trace.tokens import Token

Stream = Literal["input", "attended", "fed", "output"]
CopyingHead = Literal["previous", "induction"]
HeadsOff = Literal[CopyingHead, "others"]


class SenseSentence(Struct):
    text: str
    tokens: tuple[Token, ...]


class SenseReading(Struct):
    weights: list[float]  # [key]: from the word, in the head that is shown
    output: str
    sense: str  # the output token that attends to the word most


class SenseOutcome(Struct):
    readings: list[SenseReading]  # [sentence]
    apart: float  # the distance between the word's two vectors as they leave the encoder


class SensesFacts(Struct):
    sentences: list[SenseSentence]
    word: int  # its position
    clue: int  # that of the token in which the sentences differ
    layer: int  # of the head that links those two most in both sentences
    head: int
    apart: float  # the distance between the word's two vectors as they enter the encoder
    intact: SenseOutcome
    cut: list[SenseOutcome]  # [key]: with the word's link to it blocked in every encoder head


class AnatomyFacts(Struct):
    ours: dict[str, int]  # sizes, and parameter counts by part
    paper: dict[str, int]
    neighbours: list[list[tuple[str, float]]]  # [source token]: labels and cosines, nearest first
    openings: dict[Point, Opening]
    logits: list[list[float]]  # [step][candidate]


class LeakFacts(Struct):
    layer: int  # of the head that puts most weight on the token that it has to predict
    head: int
    row: int  # where it does so


class AlignmentEffects(Struct):
    alignment: list[float]  # [head]: its alignment score
    effects: list[float]  # [head]: the log-probability that the output loses without it


class UncertainStep(Struct):
    position: int
    labels: list[str]  # the likeliest tokens there


class ExampleHead(Struct):
    layer: int
    head: int
    query: int
    key: int
    scale: float


class ChatSizes(Struct, rename="camel"):
    layers: int
    heads: int
    kv_heads: int
    width: int


class FirstToken(Struct):
    shares: list[float]  # [layer]: the attention that it gets
    even: float  # what it would get if attention were uniform
    value: float  # its value's length, over that of the other tokens' values


class ChatHeader(Struct):
    tokens: tuple[Token, ...]  # the prompt and then the reply
    prompt: int  # the prompt's length
    expected: list[tuple[Candidate, ...]]  # [position]: the likeliest next tokens
    actual: list[float]  # [position]: the probability of the real one
    choice: UncertainStep
    place: ExampleHead
    sizes: ChatSizes
    opened: list[int]  # the blocks whose insides are sent
    lengths: dict[Stream, list[float]]  # [layer]
    guesses: list[Candidate]  # [layer]: the logit lens
    sink: FirstToken
    cut: bool = False  # the message was too long, and only its start was read


class CopyingHeader(Struct):
    tokens: tuple[Token, ...]
    best: dict[CopyingHead, HeadScore]
    counts: tuple[int, ...]  # of heads switched off
    without: dict[HeadsOff, list[list[float]]]  # [count][position]: the right token's probability
