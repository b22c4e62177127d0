"""Any transformers tokenizer, giving its own ids and the bytes that each one stands for."""

import copy
import hashlib
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from model.support.errors import HeedmapError
from model.trace.tokens import Piece, sentencepiece_bytes

_BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}
_SURROGATE = re.compile("[\ud800-\udfff]")
Span = tuple[int, int]


@dataclass(frozen=True)
class Encoded:
    pieces: tuple[Piece, ...]
    segments: tuple[int, ...] = ()
    text: str = ""  # all that was tokenized: a pair is joined by a line break
    spans: tuple[Span | None, ...] = ()  # where in it each token is, if the tokenizer can tell
    second: int | None = None  # the first token of a pair's second text, if the tokenizer can tell
    added_count: int = 0  # how many special tokens the tokenizer added


class HubTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        # A call changes a tokenizer's truncation settings, hence the copy and the lock.
        self.inner = copy.deepcopy(tokenizer)
        self.lock = threading.RLock()
        self.added = dict(getattr(self.inner, "added_tokens_decoder", {}))
        self.special_ids = {
            *self.inner.all_special_ids,
            *(i for i, token in self.added.items() if token.special),
        }
        self.mask_id: int | None = self.inner.mask_token_id
        # GPT-2 calls its end token the unknown one too, though it can spell everything.
        unknown = self.inner.unk_token_id
        self._unknown_id = None if unknown == self.inner.eos_token_id else unknown
        backend = getattr(self.inner, "backend_tokenizer", None)
        self.has_offsets = backend is not None
        self.is_wordpiece = backend is not None and type(backend.model).__name__ == "WordPiece"
        self.is_byte_level = any("Ġ" in token for token in self.inner.tokenize("a b"))
        # A Marian model may have two vocabularies, and convert_ids_to_tokens uses the target's.
        apart = getattr(self.inner, "separate_vocabs", False)
        self._source_spellings = {i: s for s, i in self.inner.encoder.items()} if apart else None

    def fingerprint(self) -> str:
        """The same for two tokenizers that give their tokens the same ids."""
        with self.lock:
            ids = sorted(self.inner.get_vocab().items())
        return hashlib.sha256(repr(ids).encode()).hexdigest()[:8]

    def piece(self, token: int) -> Piece:
        """A token that the model can write."""
        try:
            with self.lock:
                spelling = self.inner.convert_ids_to_tokens(token)
        except (IndexError, KeyError):
            spelling = None
        return self._spelled(token, spelling)

    def read_piece(self, token: int) -> Piece:
        if self._source_spellings is None:
            return self.piece(token)
        return self._spelled(token, self._source_spellings.get(token))

    def _spelled(self, token: int, spelling: str | None) -> Piece:
        if spelling is None:  # some embedding tables are padded past the vocabulary
            return Piece(token, f"<id {token}>".encode(), special=True)
        if token in self.special_ids:
            return Piece(token, spelling.encode(), special=True)
        if self.is_wordpiece:
            joined = spelling.startswith("##") and len(spelling) > 2
            return Piece(token, (spelling[2:] if joined else f" {spelling}").encode())
        in_bytes = self.is_byte_level and token not in self.added
        if in_bytes and all(character in _BYTE_OF for character in spelling):
            return Piece(token, bytes(_BYTE_OF[character] for character in spelling))
        return Piece(token, sentencepiece_bytes(spelling))

    def encode(self, text: str, pair: str = "", add_special_tokens: bool = True) -> Encoded:
        """Exactly `tokenizer(text, pair)`, with each token's bytes and span."""
        texts = [text, pair] if pair.strip() else [text]
        whole = _whole_characters("\n".join(texts))
        with self.lock:
            encoding = self.inner(
                *texts,
                add_special_tokens=add_special_tokens,
                return_special_tokens_mask=True,
                return_offsets_mapping=self.has_offsets,
                verbose=False,
            )
        ids, is_added = encoding["input_ids"], encoding["special_tokens_mask"]
        spans: list[Span | None] = [None] * len(ids)
        sentences = encoding.sequence_ids() if self.has_offsets else []
        for index, sentence in enumerate(sentences):
            if sentence is not None:
                start, end = encoding["offset_mapping"][index]
                spans[index] = start + sentence * (len(text) + 1), end + sentence * (len(text) + 1)
        pieces: list[Piece] = []
        for token, span, added in zip(ids, spans, is_added, strict=True):
            piece = self.read_piece(token)
            pieces.append(piece if added else self._as_typed(piece, whole, span, pieces[-1:]))
        segments = encoding.get("token_type_ids") or ()
        segments = tuple(segments) if any(segments) else ()
        second = sentences.index(1) if 1 in sentences else None
        return Encoded(tuple(pieces), segments, whole, tuple(spans), second, sum(is_added))

    def from_ids(self, ids: Sequence[int]) -> Encoded:
        pieces = map(self.read_piece, ids)
        return Encoded(tuple(self._as_typed(piece, "", None, ()) for piece in pieces))

    def _as_typed(
        self, piece: Piece, text: str, span: Span | None, before: Sequence[Piece]
    ) -> Piece:
        """Restore what an id loses: the text behind an unknown token, and a leading space."""
        start, end = span or (0, 0)
        typed = text[start:end]
        spaced = start == 0 or text[start - 1].isspace() or typed.startswith(" ")
        space = b" " if spaced and not any(p.data[-1:].isspace() for p in before) else b""
        if piece.id == self.mask_id:
            return Piece(piece.id, space + piece.data)
        if piece.id == self._unknown_id and piece.data != typed.strip().encode():
            return Piece(piece.id, space + typed.strip().encode(), remark=piece.data.decode())
        loses_its_space = self.is_wordpiece or piece.id in self.added
        if loses_its_space and span and not piece.special and piece.data.strip():
            return replace(piece, data=space + piece.data.lstrip())
        return piece

    def target_ids(self, text: str) -> list[int]:
        """Text as a translator's output, which may have a tokenizer of its own."""
        with self.lock:
            encoding = self.inner(
                text_target=_whole_characters(text), add_special_tokens=False, verbose=False
            )
        return list(encoding["input_ids"])

    def continuation_ids(self, text: str) -> list[int]:
        """Text that follows other text, so without the space that some tokenizers put first."""
        for anchor in ("\n", "."):
            before, both = (self.target_ids(each) for each in (anchor, anchor + text))
            if both[: len(before)] == before:
                return both[len(before) :]
        return self.target_ids(text)


def _whole_characters(text: str) -> str:
    if found := _SURROGATE.search(text):
        raise HeedmapError(
            f"The text holds half a character, U+{ord(found[0]):04X}, which no tokenizer reads. "
            "Remove it."
        )
    return text
