"""Putting messages through a chat template, and marking the tokens that it added."""

import re
from collections.abc import Sequence
from dataclasses import replace

from model.backends.hub.tokenizer import Encoded, HubTokenizer, Span
from model.support.errors import HeedmapError
from model.support.wording import reason_of
from model.trace.request import Message

_PLACEHOLDER = re.compile("\ue000(\\d+)\ue001")


def encode_chat(tokenizer: HubTokenizer, messages: Sequence[Message]) -> Encoded:
    """The ids of `apply_chat_template`, ready for the model's reply."""
    text = _render(tokenizer, messages)
    encoded = tokenizer.encode(text, add_special_tokens=False)
    placeholders = [replace(each, content=f"\ue000{i}\ue001") for i, each in enumerate(messages)]
    contents = _content_spans(text, _render(tokenizer, placeholders), messages)

    def in_content(span: Span) -> bool:
        return any(start < max(span[1], span[0] + 1) and span[0] < end for start, end in contents)

    pieces = (
        replace(piece, template=not in_content(span) if contents and span else piece.special)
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
        raise HeedmapError(
            f"This model's chat template refuses these messages ({reason_of(error)}). "
            "Change them, or leave out the system prompt."
        ) from None
    return str(text)


def _content_spans(text: str, skeleton: str, messages: Sequence[Message]) -> list[Span]:
    """Each message's span in `text`. `skeleton` is the same text with placeholders for them.

    Searching for a message itself would find "user" in the template. Empty if the two differ.
    """
    first, *rest = _PLACEHOLDER.split(skeleton)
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
