"""What a network must offer to be traced. Our Transformer and hub models both do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from torch import Tensor, nn

from model.probe import Probe, Site
from model.support.errors import HeedmapError
from model.trace.records import Array, Scheme
from model.trace.request import Kind
from model.trace.search import Decoder
from model.trace.tokens import Piece, label_alone

Task = Literal["translate", "continue", "fill", "read"]


@dataclass(frozen=True)
class Description:
    """What pages need to know about a model before it runs."""

    name: str
    title: str
    task: Task  # "read": the model has no layer that predicts tokens
    layers: dict[Kind, int]
    heads: dict[Kind, int]
    scheme: Scheme
    max_tokens: int
    examples: tuple[str, ...]
    follows_paper: bool = False  # it is model/transformer.py, with everything recorded
    takes_pairs: bool = False
    mask_token: str = ""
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


class Backend(ABC):
    description: Description
    network: nn.Module
    vocab_size: int
    end_ids: tuple[int, ...]
    forced_start: tuple[int, ...] = ()  # tokens that every output begins with
    kv_heads: dict[Site, int]
    output_grams: dict[Site, Array]

    def __init__(self) -> None:
        self._labels: dict[int, str] = {}

    @abstractmethod
    def read(self, text: str, pair: str) -> Reading:
        """Tokenize the input, or refuse it."""

    @abstractmethod
    def read_target(self, text: str) -> list[int]:
        """Tokenize text that the caller wants as the output."""

    @abstractmethod
    def piece(self, token: int) -> Piece: ...

    @abstractmethod
    def output_limits(self, reading: Reading) -> tuple[int, int]:
        """The usual number of output tokens to allow, and the most that can be."""

    @abstractmethod
    def start(self, reading: Reading, probe: Probe) -> Decoder:
        """Run the encoder, if any, and return a decoder with an empty cache."""

    @abstractmethod
    def layer_logits(self, reading: Reading, ids: Sequence[int], keep: int, probe: Probe) -> Tensor:
        """The logit lens: [layer, keep, vocab] for the last `keep` of the decoder's `ids`."""

    def read_only(self, reading: Reading, probe: Probe) -> tuple[list[int], Tensor | None]:
        """Run a model that does not decode. Return masked positions and their logits."""
        raise NotImplementedError

    @property
    def size_in_bytes(self) -> int:
        return sum(parameter.nbytes for parameter in self.network.parameters())

    def label(self, token: int) -> str:
        if token not in self._labels:
            self._labels[token] = label_alone(self.piece(token))
        return self._labels[token]

    def too_long(self, length: str) -> HeedmapError:
        return HeedmapError(
            f"The text is {length} long, and this model takes at most "
            f"{self.description.max_tokens} tokens. Shorten it, or split it into parts."
        )
