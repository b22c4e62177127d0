"""Putting messages through a chat template, and telling its words from the speakers'."""

import re
from collections.abc import Sequence
from dataclasses import replace

from model.backends.hub.tokenizer import Encoded, HubTokenizer, Span
from model.support.errors import HeedmapError
from model.trace.request import Message

_PLACEHOLDER = re.compile("\ue000(\\d+)\ue001")


def encode_chat(tokenizer: HubTokenizer, messages: Sequence[Message]) -> Encoded:
    """The ids of `apply_chat_template`, ready for the model's reply."""
    text = _render(tokenizer, messages)
    encoded = tokenizer.encode(text, framed=False)
    blanks = [replace(each, content=f"\ue000{i}\ue001") for i, each in enumerate(messages)]
    spoken = _spoken(text, _render(tokenizer, blanks), messages)

    def is_spoken(span: Span) -> bool:
        return any(start < max(span[1], span[0] + 1) and span[0] < end for start, end in spoken)

    pieces = (
        replace(piece, template=not is_spoken(span) if spoken and span else piece.special)
        for piece, span in zip(encoded.pieces, encoded.spans, strict=True)
    )
    return replace(encoded, pieces=tuple(pieces))


def _render(tokenizer: HubTokenizer, messages: Sequence[Message]) -> str:
    conversation = [{"role": each.role, "content": each.content} for each in messages]
    try:
        with tokenizer.lock:
            text = tokenizer.inner.apply_chat_template(
                conversation, tokenize=False, add_generation_prompt=True
            )
    except Exception as error:  # a template raises what it likes
        reason = str(error).strip().partition("\n")[0]
        raise HeedmapError(
            f"This model's chat template refuses these messages ({reason}). Change them, or "
            "leave out the system prompt."
        ) from None
    return str(text)


def _spoken(text: str, form: str, messages: Sequence[Message]) -> list[Span]:
    """Where the messages stand in `text`. `form` is the same text with blanks in their place.

    Searching for a message itself would find "user" in the template. Empty if the two differ.
    """
    first, *rest = _PLACEHOLDER.split(form)
    if not text.startswith(first):
        return []
    spans, start = [], len(first)
    for number, fixed in zip(rest[::2], rest[1::2], strict=True):
        content = messages[int(number)].content
        kept = next((c for c in (content, content.strip()) if text.startswith(c, start)), "")
        if (end := text.find(fixed, start + len(kept))) < 0:
            return []
        spans += [(start, end)] if end > start else []
        start = end + len(fixed)
    return spans
