"""What a caller may ask of a model. Frozen and hashable, so a request is also a cache key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta

from model.support.errors import HeedmapError

Kind = Literal["encoder", "decoder", "cross"]
KINDS: tuple[Kind, ...] = ("encoder", "decoder", "cross")
Index = Annotated[int, Meta(ge=0, le=10**7)]
Language = Annotated[str, Meta(max_length=100)]
MAX_LENGTH = 100_000  # a text or a list that is longer is refused without being read
MAX_BEAMS = 8
MAX_NEW_TOKENS = 256
T = TypeVar("T")


@dataclass(frozen=True)
class Switches:
    """Ways to break the model on purpose. The defaults leave it intact."""

    ablate: Annotated[tuple[tuple[Kind, Index, Index], ...], Meta(max_length=4096)] = ()
    block: Annotated[tuple[tuple[Kind, Index, Index], ...], Meta(max_length=64)] = ()
    positions: bool = True
    scaling: bool = True
    causal: bool = True


@dataclass(frozen=True)
class Search:
    """How each output token is chosen."""

    strategy: Literal["greedy", "sample", "beam"] = "greedy"
    max_new_tokens: Annotated[int, Meta(ge=0, le=MAX_NEW_TOKENS)] | None = None  # 0: the prompt
    temperature: Annotated[float, Meta(ge=0.01, le=100)] = 1.0
    top_k: Index = 0  # 0 keeps every token
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    seed: Annotated[int, Meta(ge=0, lt=2**53)] = 0
    beams: Annotated[int, Meta(ge=1, le=MAX_BEAMS)] = 4


@dataclass(frozen=True)
class Message:
    role: str  # "system", "user" or "assistant"
    content: str


@dataclass(frozen=True)
class Request:
    text: str
    pair: str = ""
    target: str | tuple[Index, ...] = ""  # forced output, as text or as token ids
    carry_on: bool | None = None  # None: carry on unless the target ends a sentence
    search: Search = Search()
    switches: Switches = Switches()
    chat: bool = False  # the text is a user's message, to go through the chat template
    history: tuple[Message, ...] = ()  # with `chat`: what was said before it, a system prompt too
    ids: tuple[Index, ...] = ()  # read these tokens, and not the text
    languages: tuple[Language, Language] | None = None  # a translator's source and target


def _plain(value: object) -> object:
    """Let callers pass NumPy and torch numbers, and any iterable where JSON would have a list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = list(islice(value, MAX_LENGTH + 1))
        if len(items) > MAX_LENGTH:
            raise HeedmapError(f"A list is over the limit of {MAX_LENGTH:,} items. Shorten it.")
        return [_plain(item) for item in items]
    return value


def checked(value: object, expected: type[T]) -> T:
    """Build `expected` from plain data that a user supplied, or say which part is wrong."""
    try:
        return msgspec.convert(_plain(value), expected)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = str(error)
        for prefix in ("$.search.", "$.switches.", "$."):
            problem = problem.replace(prefix, "")
        raise HeedmapError(f"An option has a wrong value. {problem}.") from None


def _encoded_ids(encoding: dict[str, object]) -> object:
    """The ids in what a tokenizer returned. Only they are read, so the rest must add nothing."""
    for name, neutral in (("attention_mask", 1), ("token_type_ids", 0)):
        if (np.asarray(encoding.get(name, neutral), object) != neutral).any():
            raise HeedmapError(
                f"Only input_ids are read, and this {name} would be lost. Tokenize one text "
                "with no padding, or pass two texts as trace(text, pair=...)."
            )
    return encoding["input_ids"]


def input_fields(given: object) -> dict[str, object]:
    """A Request's fields for what a caller wants read: text, token ids or chat messages."""
    items = _plain(given)
    if isinstance(items, dict) and "input_ids" in items:
        items = _encoded_ids(items)
    if isinstance(items, list) and len(items) == 1 and isinstance(items[0], list):
        items = items[0]  # a batch of one, as a tokenizer returns it
    if isinstance(items, str) or items == []:
        return {"text": items or ""}
    if isinstance(items, list) and all(isinstance(item, int) for item in items):
        return {"text": "", "ids": items}
    if isinstance(items, list) and all(isinstance(item, dict) for item in items):
        used = (name for item in items for name, value in item.items() if value)
        if extra := next((name for name in used if name not in ("role", "content")), None):
            raise HeedmapError(
                f"A message has {extra!r}, and only its role and content can be read. Pass what "
                "tokenizer.apply_chat_template(messages, add_generation_prompt=True) returns."
            )
        *history, last = checked(items, tuple[Message, ...])
        if last.role != "user":
            raise HeedmapError(
                f"The last message is from {last.role!r}. End with the user's, and pass a reply "
                "that you want traced as target=."
            )
        return {"text": last.content, "chat": True, "history": items[: len(history)]}
    raise HeedmapError(
        "The input must be one text, one list of token ids, or one list of messages such as "
        "[{'role': 'user', 'content': 'Hi'}]. Trace several texts one at a time."
    )
