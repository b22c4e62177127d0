"""What a network must offer to be traced. Our Transformer and hub models both do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor, nn

from model.probe import Probe, Site
from model.support.errors import HeedmapError
from model.trace.records import Answer, Array, Panel, Scheme, Step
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
    knows_english: bool = True  # if not, built-in English text is no test of it
    small: bool = False  # it answers in milliseconds, and fastest on one core
    chats: bool = False  # it has a chat template
    languages: tuple[str, ...] = ()  # what a multilingual translator can read and write
    usual_languages: tuple[str, str] | None = None  # its source and target unless told otherwise
    labels: tuple[str, ...] = ()  # what a classifier or a tagger can answer
    takes_pairs: bool = False
    example_pair: str = ""  # the passage that the examples ask about, if they are questions
    mask_token: str = ""
    vocabulary: str = ""  # a short fingerprint: token ids mean the same wherever it is the same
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
class Verdict:
    """What a model that answers in one pass has said."""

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
            f"{self.description.max_tokens} tokens. Shorten it, or split it into parts."
        )


class Writer(Backend):
    """A model that writes its output a token at a time."""

    end_ids: tuple[int, ...]
    banned_ids: tuple[int, ...] = ()  # never chosen, however likely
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
    def layer_logits(
        self, reading: Reading, ids: Sequence[int], keep: int, switches: Switches
    ) -> Tensor:
        """The logit lens: [layer, keep, vocab] for the last `keep` of the decoder's `ids`."""

    def doubts(
        self, reading: Reading, tokens: Sequence[Token], probabilities: Sequence[float]
    ) -> tuple[str, ...]:
        """Reasons to distrust an output that the intact model chose as its likeliest."""
        return ()


class Reader(Backend):
    """A model that answers in one pass, such as BERT."""

    @abstractmethod
    def answer_logits(self, reading: Reading, probe: Probe, copies: int = 1) -> Tensor | None:
        """Run the model on identical rows. Return [copy, row, choice], if it predicts anything.

        There is a row for each mask, one for a class, one for each token that is tagged, or two
        for where an answer starts and ends.
        """

    @abstractmethod
    def verdict(self, reading: Reading, logits: Tensor) -> Verdict:
        """Put one copy's logits into words."""
