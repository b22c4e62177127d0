"""The lines of model/ behind each step, read from the source that is running."""

import ast
import io
import keyword
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

MODEL = Path(__file__).resolve().parents[2] / "model"

_ATTEND = "attention.py:attend"
_HEADS = "transformer.py:MultiHeadAttention.forward"
_KEYS = "transformer.py:MultiHeadAttention.keys_and_values"
_EMBED = "transformer.py:Transformer.embed"
_DECODE = "transformer.py:Transformer.decode"
_DECODER_LAYER = "transformer.py:DecoderLayer.forward"
_ADD_AND_NORM = "transformer.py:AddAndNorm.forward"
_SAMPLE = "trace/search.py:sampling_probabilities"
_SINUSOIDS = "transformer.py:sinusoids"

# step -> {function: how the lines that the step is about begin}
PLACES: dict[str, dict[str, tuple[str, ...]]] = {
    "cut": {"attention.py:masked_softmax": ("weights =",)},
    "halves": {"transformer.py:Transformer.forward": ("memory =", "return")},
    "stacks": {"transformer.py:Transformer.encode": ("for layer", "x = layer")},
    "sublayers": {"transformer.py:EncoderLayer.forward": ("x =",), _DECODER_LAYER: ("x =",)},
    "vectors": {_EMBED: ("embeddings =",)},
    "layers": {"transformer.py:Transformer.encode": ("x =",)},
    "qkv": {_HEADS: ("q =",), _KEYS: ("k, v = self",)},
    "score": {_ATTEND: ("scores = q",)},
    "scale": {_ATTEND: ("scale = 1", "scores = q")},
    "softmax": {_ATTEND: ("weights =",), "attention.py:masked_softmax": ("return scores",)},
    "values": {_ATTEND: ("z = weights",)},
    "sum": {_ATTEND: ("z = weights",)},
    "project": {_HEADS: ("q =",)},
    "scores": {_ATTEND: ("scores = q",)},
    "mix": {_ATTEND: ("scores = q", "weights =", "z = weights")},
    "many-heads": {"transformer.py:MultiHeadAttention.split_heads": ("return",), _HEADS: ("z =",)},
    "concatenate": {_HEADS: ("concatenated =", "return")},
    "table": {_SINUSOIDS: ("frequencies =", "angles ="), _EMBED: ("x =",)},
    "pattern": {_SINUSOIDS: ("return",)},
    "residual": {_ADD_AND_NORM: ("added =",)},
    "layer-norm": {_ADD_AND_NORM: ("output =",)},
    "feed-forward": {"transformer.py:FeedForward.forward": ("hidden =", "return")},
    "mask": {
        "transformer.py:causal_mask": ("return",),
        "attention.py:masked_softmax": ("weights =",),
    },
    "cross": {_DECODER_LAYER: ("update = self.cross",), _KEYS: ("origin =", "k, v = self")},
    "logits": {_DECODE: ("return",)},
    "loop": {"decoding.py:greedy": ("for step", "logits =", "probability, token =", "output[")},
    "two-ways": {
        "transformer.py:Transformer.forward": ("return",),
        "decoding.py:greedy": ("for step",),
    },
    "temperature": {_SAMPLE: ("ordered, order =", "probabilities = ordered")},
    "top-k": {_SAMPLE: ("if search.top_k", "ordered[")},
    "top-p": {_SAMPLE: ("if search.top_p", "probabilities[")},
    "cache": {_KEYS: ("earlier =", "k, v = torch.cat", "cache[")},
}


@dataclass(frozen=True)
class CodeLine:
    number: int
    parts: tuple[tuple[str, str], ...]  # (text, "comment" | "string" | "keyword" | "")
    lit: bool


@dataclass(frozen=True)
class Excerpt:
    path: str
    name: str
    lines: tuple[CodeLine, ...]


def _colours(source: str) -> list[list[str]]:
    """[line][column]: what sort of token each character belongs to."""
    colours = [[""] * len(line) for line in source.split("\n")]
    sorts = {tokenize.COMMENT: "comment", tokenize.STRING: "string"}
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if sort := sorts.get(token.type, "keyword" * keyword.iskeyword(token.string)):
            for number in range(token.start[0], token.end[0] + 1):
                line = colours[number - 1]
                start = token.start[1] if number == token.start[0] else 0
                end = token.end[1] if number == token.end[0] else len(line)
                line[start:end] = [sort] * (end - start)
    return colours


@cache
def _read(path: Path) -> tuple[dict[str, ast.FunctionDef], list[str], list[list[str]]]:
    """A file's functions by dotted name, its lines, and their colours."""
    source = path.read_text(encoding="utf-8")
    top = ast.parse(source).body
    scopes = [("", top), *((f"{c.name}.", c.body) for c in top if isinstance(c, ast.ClassDef))]
    functions = {
        prefix + node.name: node
        for prefix, body in scopes
        for node in body
        if isinstance(node, ast.FunctionDef)
    }
    return functions, source.split("\n"), _colours(source)


def excerpt(path: Path, name: str, beginnings: tuple[str, ...]) -> Excerpt | None:
    """None if the function is not there: a student may be rewriting the model."""
    functions, lines, colours = _read(path)
    if (function := functions.get(name)) is None:
        return None

    def line(number: int) -> CodeLine:
        text, sorts = lines[number - 1], colours[number - 1]
        indent = min(function.col_offset, len(text) - len(text.lstrip()))
        characters = list(zip(text, sorts, strict=True))[indent:]
        runs = groupby(characters, key=lambda pair: pair[1])
        parts = tuple(("".join(character for character, _ in run), sort) for sort, run in runs)
        return CodeLine(number, parts, text.lstrip().startswith(beginnings))

    numbers = range(function.lineno, (function.end_lineno or function.lineno) + 1)
    return Excerpt(
        "model/" + path.as_posix().rpartition("/model/")[2], name, tuple(map(line, numbers))
    )


@cache
def code_by_step() -> dict[str, list[Excerpt]]:
    def excerpts(places: dict[str, tuple[str, ...]]) -> Iterator[Excerpt]:
        for place, beginnings in places.items():
            file, name = place.split(":")
            if found := excerpt(MODEL / file, name, beginnings):
                yield found

    return {step: list(excerpts(places)) for step, places in PLACES.items()}
