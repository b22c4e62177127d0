"""Any transformers tokenizer, giving ids and the bytes that each one stands for."""

import copy
import threading
from dataclasses import replace
from typing import Any

from transformers.convert_slow_tokenizer import bytes_to_unicode

from model.support.text import normalize
from model.trace.tokens import Piece, sentencepiece_bytes

_BYTE_OF = {character: byte for byte, character in bytes_to_unicode().items()}


class HubTokenizer:
    def __init__(self, tokenizer: Any) -> None:
        # A call changes a tokenizer's truncation settings, hence the copy and the lock.
        self.inner = copy.deepcopy(tokenizer)
        self.lock = threading.Lock()
        added = getattr(self.inner, "added_tokens_decoder", {})
        self.special_ids = {
            *self.inner.all_special_ids,
            *(i for i, t in added.items() if t.special),
        }
        self.mask_id = self.inner.mask_token_id
        backend = getattr(self.inner, "backend_tokenizer", None)
        self.has_offsets = backend is not None
        self.is_wordpiece = backend is not None and type(backend.model).__name__ == "WordPiece"
        self.is_byte_level = any("Ġ" in token for token in self.inner.tokenize("a b"))

    def piece(self, token: int) -> Piece:
        with self.lock:
            spelling = self.inner.convert_ids_to_tokens(token)
        if spelling is None:  # some embedding tables are padded past the vocabulary
            return Piece(token, f"<id {token}>".encode(), special=True)
        if token in self.special_ids:
            return Piece(token, spelling.encode(), special=True)
        if self.is_wordpiece:
            joined = spelling.startswith("##") and len(spelling) > 2
            return Piece(token, (spelling[2:] if joined else f" {spelling}").encode())
        if self.is_byte_level and all(character in _BYTE_OF for character in spelling):
            return Piece(token, bytes(_BYTE_OF[character] for character in spelling))
        return Piece(token, sentencepiece_bytes(spelling))

    def read(self, text: str, pair: str = "", framed: bool = True) -> list[tuple[Piece, int]]:
        """(piece, segment) for each token, with the model's special tokens if `framed`."""
        texts = [_tidy(text), _tidy(pair)] if normalize(pair) else [_tidy(text)]
        with self.lock:
            encoding = self.inner(
                *texts,
                add_special_tokens=framed,
                return_special_tokens_mask=True,
                return_offsets_mapping=self.has_offsets,
                verbose=False,
            )
        ids = encoding["input_ids"]
        segments = encoding.get("token_type_ids") or [0] * len(ids)
        result = []
        for index, token in enumerate(ids):
            piece, typed, spaced = self.piece(token), "", True
            if self.has_offsets and not encoding["special_tokens_mask"][index]:
                start, end = encoding["offset_mapping"][index]
                sentence = texts[encoding.sequence_ids()[index] or 0]
                typed, spaced = sentence[start:end], start == 0 or sentence[start - 1].isspace()
            from_user = not encoding["special_tokens_mask"][index]
            pieces = self._as_typed(piece, typed, spaced) if from_user else [piece]
            result += [(each, segments[index]) for each in pieces]
        return result

    def _as_typed(self, piece: Piece, typed: str, spaced: bool) -> list[Piece]:
        """Correct a piece of the user's text in the ways that its id alone cannot tell."""
        space = b" " if spaced or typed.startswith(" ") else b""
        if not piece.special:
            return (
                [replace(piece, data=space + piece.data.lstrip())] if self.is_wordpiece else [piece]
            )
        spelling = piece.data.decode()
        if piece.id == self.mask_id:
            return [Piece(piece.id, space + piece.data)]
        if piece.id == self.inner.unk_token_id and typed.strip() != spelling:
            return [Piece(piece.id, space + typed.strip().encode(), remark=spelling)]
        return [self._character(character) for character in spelling]  # a typed "</s>" is text

    def _character(self, character: str) -> Piece:
        with self.lock:
            token = self.inner.convert_tokens_to_ids(character)
            if token in (None, self.inner.unk_token_id):
                token = self.inner.encode(character, add_special_tokens=False)[-1]
        remark = self.inner.unk_token if token == self.inner.unk_token_id else ""
        return Piece(token, character.encode(), remark=remark)


def _tidy(text: str) -> str:
    """Our usual spelling, but with line breaks kept: they mean something to a language model."""
    return "\n".join(map(normalize, text.strip().splitlines()))
