"""What a network must offer to be traced. Ours, hub models and users' modules all do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from torch import Tensor, nn

from model.probe import Probe, Site
from model.support.errors import HeedmapError
from model.support.wording import counted
from model.trace.records import Answer, Array, Panel, Scheme, Step, Trace
from model.trace.request import Kind, Request, Switches
from model.trace.search import DecoderRun
from model.trace.tokens import Piece, Token, label_alone

Task = Literal["translate", "continue", "fill", "classify", "tag", "answer", "read"]


@dataclass(frozen=True)
class Description:
    """What pages need to know about a model before it runs."""

    name: str
    title: str
    task: Task  # "read": the model has no layer that predicts anything
    layers: dict[Kind, int]  # how many have attention; Backend.layer_numbers says which
    heads: dict[Kind, int]
    scheme: Scheme
    max_tokens: int
    examples: tuple[str, ...]
    teaches_lesson: bool = False  # it is model/transformer.py, with every sublayer recorded
    knows_english: bool = True  # if not, patterns are scored on its own examples
    small: bool = False  # it answers in milliseconds, and fastest on one core
    chats: bool = False  # it has a chat template
    languages: tuple[str, ...] = ()  # what a multilingual translator can read and write
    usual_languages: tuple[str, str] | None = None  # its source and target unless told otherwise
    labels: tuple[str, ...] = ()  # what a classifier or a tagger can answer
    takes_pairs: bool = False
    example_pair: str = ""  # the passage that the examples ask about, if they are questions
    mask_token: str = ""
    vocabulary: str = ""  # a short hash, equal for models whose token ids mean the same
    refusals: dict[str, str] = field(default_factory=dict)  # switch -> why it cannot be honoured

    @property
    def decodes(self) -> bool:
        return self.task in ("translate", "continue")


@dataclass(frozen=True)
class Reading:
    """The user's text as a model will read it."""

    source: tuple[Piece, ...]  # for the encoder; empty if there is none
    opening: tuple[Piece, ...]  # the decoder's start token or prompt; empty if there is none
    segments: tuple[int, ...] = ()  # for a pair: which sentence each source token is in
    notes: tuple[str, ...] = ()
    forced_start: tuple[int, ...] = ()  # the output begins with these, such as its language


@dataclass(frozen=True)
class Prediction:
    """The result of a model that answers in one pass."""

    output: str
    answers: tuple[Answer, ...] = ()
    steps: tuple[Step, ...] = ()  # one for each mask that it filled
    notes: tuple[str, ...] = ()


class Backend(ABC):
    """A network with its tokenizer. To be run, it is also a Writer or a Reader, not both."""

    description: Description
    network: nn.Module
    vocab_size: int
    kv_heads: dict[Site, int]  # for every attention layer, in order
    output_grams: dict[Site, Array]

    def __init__(self) -> None:
        self.hidden: dict[Panel, str] = {}  # what cannot be shown truly of this model, and why
        self._labels: dict[int, str] = {}

    @abstractmethod
    def read_input(self, request: Request) -> Reading:
        """Tokenize the request's text or take its ids, or refuse them."""

    @abstractmethod
    def piece(self, token: int) -> Piece: ...

    @property
    def size_in_bytes(self) -> int:
        return sum(parameter.nbytes for parameter in self.network.parameters())

    @property
    def shared_ids(self) -> int:
        """Ids below this can be read as well as written. A source may have its own vocabulary."""
        return self.vocab_size

    def current(self) -> Self:
        """Itself, or a copy if its weights have changed, so that cached answers are not reused."""
        return self

    def watch(
        self, source: Sequence[Token], read: Sequence[Token], switches: Switches
    ) -> Trace | None:
        """For a network that does not call `attend`: a recording of one pass over these tokens."""
        return None

    def pieces(self, ids: Sequence[int]) -> list[Piece]:
        return [self.piece(token) for token in ids]

    def layer_numbers(self, kind: Kind) -> list[int]:
        """The layers that have this attention. A model with other sorts of layer leaves gaps."""
        return [layer for found, layer in self.kv_heads if found == kind]

    def label(self, token: int) -> str:
        if token not in self._labels:
            self._labels[token] = label_alone(self.piece(token))
        return self._labels[token]

    def too_long(self, length: str) -> HeedmapError:
        return HeedmapError(
            f"The text is {length} long, and this model takes at most "
            f"{counted(self.description.max_tokens, 'token')}. Shorten it, or split it into parts."
        )


class Writer(Backend):
    """A model that writes its output a token at a time."""

    end_ids: tuple[int, ...]
    banned_ids: tuple[int, ...] = ()  # never chosen, however likely
    spaces_words = True  # a word's first token holds the space before it
    steps_exactly = True  # decoding step by step gives what one pass over the output gives

    @abstractmethod
    def read_target(self, text: str) -> list[int]:
        """Tokenize text that the caller wants as the output."""

    @abstractmethod
    def output_limits(self, reading: Reading) -> tuple[int, int]:
        """The usual number of output tokens to allow, and the most that can be."""

    @abstractmethod
    def start(self, reading: Reading, probe: Probe, copies: int = 1) -> DecoderRun:
        """Run any encoder on `copies` identical rows. Return a decoder with an empty cache."""

    @abstractmethod
    def layer_logits(self, reading: Reading, trace: Trace) -> Tensor:
        """The logit lens: [layer, step, vocab]."""

    def doubts(
        self, reading: Reading, tokens: Sequence[Token], probabilities: Sequence[float]
    ) -> tuple[str, ...]:
        """Reasons to distrust an output that the intact model chose as its likeliest."""
        return ()


class BatchWriter(Writer):
    """A Writer that can decode different texts side by side."""

    @abstractmethod
    def greedy(
        self, readings: Sequence[Reading], limits: Sequence[int], switches: Switches
    ) -> list[list[int]]:
        """Each reading's likeliest tokens, up to its end token or its limit."""


class Reader(Backend):
    """A model that answers in one pass, such as BERT."""

    @abstractmethod
    def answer_logits(self, reading: Reading, probe: Probe, copies: int = 1) -> Tensor | None:
        """Run the model on identical rows. Return [copy, row, choice], if it predicts anything.

        There is a row for each mask, one for a class, one for each token that is tagged, or two
        for where an answer starts and ends.
        """

    @abstractmethod
    def prediction(self, reading: Reading, logits: Tensor) -> Prediction:
        """Read one copy's logits as classes, entities, an answer or filled masks."""
