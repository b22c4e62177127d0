"""The record of one run: plain, read-only NumPy arrays with no batch axis.

Layers, heads and positions count from 0. This module does not import torch.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from model.support.errors import HeedmapError
from model.support.wording import counted
from model.trace.request import KINDS, Kind, Request
from model.trace.tokens import Token

Array = np.ndarray[Any, Any]
Stack = Literal["encoder", "decoder"]
Scheme = Literal["sinusoidal", "learned", "relative", "rotary", "none", "unknown"]
Panel = Literal["qkv", "positions", "value", "lens"]


class FigureOptions(TypedDict, total=False):
    numbers: bool  # in the cells, where there is room
    title: bool
    merge: bool  # a word's pieces
    hide: str | Iterable[str]  # "special", "first" or "template"


@dataclass(frozen=True, eq=False, repr=False)
class Residual:
    """The residual step that closes a sublayer. Each array is [token, d_model]."""

    input: Array
    update: Array  # the sublayer's output
    added: Array  # input + update
    output: Array  # LayerNorm(added)


@dataclass(frozen=True, eq=False, repr=False)
class Attention:
    """All heads of one attention layer."""

    kind: Kind
    layer: int  # the model's own number, so a model with other sorts of layer leaves gaps
    # These four and z are None together, when only the weights are known.
    q: Array | None  # [head, query, d_k]
    k: Array | None  # [head, key, d_k]; heads that share keys each get a copy
    v: Array | None  # [head, key, d_k]
    scale: float | None  # the factor on q · k
    mask: Array  # [query, key], True where the query may look
    weights: Array  # [head, query, key]
    z: Array | None  # [head, query, d_k]: each head's output
    queries: tuple[Token, ...]  # in a translator's decoder, the tokens being predicted
    keys: tuple[Token, ...]
    bias: Array | None = None  # [head, query, key], added to the scores
    kv_heads: int = 0  # how many distinct sets of keys and values there are
    output_gram: Array | None = None  # [head, d_k, d_k]: W_O W_Oᵀ for each head's slice
    add_and_norm: Residual | None = None
    soft_cap: float | None = None  # c: each scaled score s became c · tanh(s / c)
    sinks: Array | None = None  # [head]: a learned score that joins the softmax and has no value
    module: str = ""  # in a user's own network, the name of the module that computed it

    @property
    def query_tokens(self) -> list[str]:
        return [token.label for token in self.queries]

    @property
    def key_tokens(self) -> list[str]:
        return [token.label for token in self.keys]

    @property
    def scores(self) -> Array | None:
        """[head, query, key], before the mask. Derived, since it is as large as the weights."""
        if self.q is None or self.k is None:
            return None
        scores: Array = self.q @ self.k.swapaxes(1, 2) * np.float32(self.scale)
        if self.soft_cap:
            scores = self.soft_cap * np.tanh(scores / self.soft_cap)
        return scores if self.bias is None else scores + self.bias

    @property
    def output(self) -> Array | None:
        """[query, d_model]: the heads concatenated and multiplied by W_O."""
        return self.add_and_norm.update if self.add_and_norm else None

    @property
    def value_norms(self) -> Array | None:
        """[head, key]: the norm of each value after its head's slice of W_O."""
        if self.output_gram is None or self.v is None:
            return None
        squares = ((self.v @ self.output_gram) * self.v).sum(axis=-1)
        norms: Array = np.sqrt(np.maximum(squares, 0))
        return norms

    def figure(
        self,
        head: int | Iterable[int] | None = None,
        *,
        size: str = "page",
        **options: Unpack[FigureOptions],
    ) -> Any:
        """A Plotly figure of one head, of several on one scale, or of the layer's mean."""
        from viz.figures.heatmap import plotly_figure
        from viz.figures.panel import attention_panel

        return plotly_figure(attention_panel(self, head, **options), size)

    def save_figure(
        self,
        path: str | os.PathLike[str],
        head: int | Iterable[int] | None = None,
        *,
        size: str = "page",
        **options: Unpack[FigureOptions],
    ) -> None:
        """Write that figure as vector SVG or PDF, for a "slide", a "page" or a "column"."""
        from viz.figures.files import save_figure
        from viz.figures.panel import attention_panel

        save_figure(attention_panel(self, head, **options), size, path)

    def __repr__(self) -> str:
        heads, queries, keys = self.weights.shape
        size = f"{counted(heads, 'head')}, {queries} x {keys}"
        return f"<Attention {self.kind} layer {self.layer}: {size}>"


@dataclass(frozen=True, eq=False, repr=False)
class FeedForwardActivations:
    stack: Stack
    layer: int
    hidden: Array  # [token, d_ff], after the ReLU
    add_and_norm: Residual


@dataclass(frozen=True, eq=False, repr=False)
class Input:
    """What the encoder or the decoder read. Of a user's module, only the tokens are known."""

    tokens: tuple[Token, ...]
    embeddings: Array | None  # [token, d_model], scaled as the model scales them
    scheme: Scheme  # how the model is told about positions
    positions: Array | None  # [token, d_model]; for "rotary", angles [token, d_k / 2]
    segments: Array | None  # [token, d_model]: which sentence of a pair each token is in
    sum: Array | None  # [token, d_model]: the embeddings plus whatever is added to them


@dataclass(frozen=True)
class Candidate:
    id: int
    label: str
    probability: float


@dataclass(frozen=True)
class Step:
    """One prediction: the next token, or in an encoder the token behind a mask."""

    position: int  # the row that made it
    chosen: Candidate
    candidates: tuple[Candidate, ...]  # the likeliest few, best first
    forced: bool = False  # the caller chose the token, not the model


@dataclass(frozen=True)
class Answer:
    """A fine-tuned model's prediction: a class, an entity, or the answer to a question."""

    label: str  # the class or the entity's type; empty for the answer to a question
    probability: float
    text: str = ""  # the words that it is about, unless that is the whole input
    span: tuple[int, int] | None = None  # their first and last token positions


@dataclass(frozen=True)
class Branch:
    """One continuation that beam search looked at."""

    parent: int  # index into the previous level; -1 on the first
    label: str
    log_probability: float  # of the sequence so far, but for any forced start
    fate: Literal["kept", "dropped", "finished"]
    winner: bool = False  # on the path that became the output


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    model: str
    request: Request
    output: str
    encoder: Input | None
    decoder: Input | None
    attentions: tuple[Attention, ...]
    feed_forwards: tuple[FeedForwardActivations, ...] = ()
    predicted: tuple[Token, ...] = ()  # the output tokens, one per decoding step
    steps: tuple[Step, ...] = ()
    logits: Array | None = None  # [step, vocabulary]
    beams: tuple[tuple[Branch, ...], ...] = ()  # [step][branch]
    truncated: bool = False  # the length limit stopped decoding, not the end token
    notes: tuple[str, ...] = ()  # warnings about this input
    answers: tuple[Answer, ...] = ()  # classes and answers likeliest first; entities in order
    hidden: dict[Panel, str] = field(default_factory=dict)  # what cannot be shown truly, and why

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(kind for kind in KINDS if self.layers(kind))

    def layers(self, kind: str) -> tuple[Attention, ...]:
        return tuple(attention for attention in self.attentions if attention.kind == kind)

    def attention(self, kind: str, layer: int = 0) -> Attention:
        layers = self.layers(kind)
        if not layers:
            choices = ", ".join(map(repr, self.kinds))
            raise HeedmapError(f"This trace has no {kind!r} attention. Choose from {choices}.")
        numbers = [attention.layer for attention in layers]
        return layers[checked_layer(layer, numbers, kind)]

    def feed_forward(self, stack: str, layer: int = 0) -> FeedForwardActivations:
        layers = [found for found in self.feed_forwards if found.stack == stack]
        if not layers:
            raise HeedmapError(
                f"This trace has no {stack!r} feed-forward layers. They are recorded for the "
                "'encoder' and 'decoder' of Heedmap's own models."
            )
        return layers[checked_index(layer, len(layers), f"{stack} layer")]

    def find_heads(self, pattern: Any) -> list[Any]:
        """Rank this trace's heads by a pattern, best first. It needs no model."""
        from model.analysis.finding import find_heads

        return find_heads(None, pattern, self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `heedmap.load_trace` opens without the model."""
        from model.trace.file import save_trace

        save_trace(self, path)

    def show(self) -> Path:
        """Open Explore in the browser, from a temporary file whose path is returned."""
        from viz.export.show import show_in_browser

        return show_in_browser(self)

    def _repr_html_(self) -> str:
        from viz.export.page import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return f"<Trace of {self.model}: {self.request.text!r} -> {self.output!r}>"


def head_weights(attention: Attention, head: int | None) -> Array:
    """[query, key] for one head, or for the layer's mean if `head` is None."""
    if head is None:
        return np.asarray(attention.weights.mean(axis=0))
    return np.asarray(attention.weights[checked_index(head, len(attention.weights), "head")])


def checked_layer(layer: object, numbers: Sequence[int], kind: str) -> int:
    """The index of this layer number in `numbers`, the layers that have attention."""
    if list(numbers) == list(range(len(numbers))):
        return checked_index(layer, len(numbers), f"{kind} layer")
    if not isinstance(layer, int | np.integer) or layer not in numbers:
        choices = ", ".join(map(str, numbers))
        raise HeedmapError(f"There is no {kind} layer {layer!r}. Choose from {choices}.")
    return numbers.index(layer)


def checked_index(index: object, count: int, what: str) -> int:
    if not isinstance(index, int | np.integer) or not 0 <= index < count:
        raise HeedmapError(f"There is no {what} {index!r}. Choose from 0 to {count - 1}.")
    return int(index)
