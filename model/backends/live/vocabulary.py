"""Tokens and example text, from nothing but a user's `encode` and `decode`."""

import contextlib
import hashlib
import itertools
import operator
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from model.backends.live.calling import reporting
from model.support.errors import HeedmapError
from model.trace.tokens import Piece

BROKEN = "\ufffd"  # what decoders write for part of a character
_SAMPLED_IDS = 2000
_SPECIAL = re.compile(r"(?i)(?!.unk.$)(<\|?/?[a-z]\w*\|?>|\[[a-z]+\])")
_SENTENCES = (
    "The cat sat on the mat.",
    "To be, or not to be",
    "the dog saw the cat",
    "I am a student.",
    "A man is riding a bike.",
)


class UserVocabulary:
    def __init__(
        self, encode: Callable[..., Any], decode: Callable[..., Any], framing: Collection[int]
    ) -> None:
        """`framing` has the start and end ids."""
        self._encode, self._decode, self._framing = encode, decode, framing
        self._anchor: list[int] = []
        self._anchor_text = ""
        sample = [self._text([token]) for token in range(_SAMPLED_IDS)]
        self._words = [i for i, t in enumerate(sample) if t.strip().isalnum() and i not in framing]
        if not self._words:
            self.decode([0])  # if it raises, that is the cause
            raise HeedmapError("decode gave no letter or digit for any id. Have it spell the ids.")
        self.known = self._words[-1] + 1  # the vocabulary has at least this many
        self.fingerprint = hashlib.sha256(ascii(sample).encode()).hexdigest()[:8]
        # A token that is decoded alone may lose the space before it, so each follows this one.
        self._anchor, self._anchor_text = self._words[:1], sample[self._words[0]]
        self._adds_spaces = self._text(self._anchor) == f" {self._anchor_text}"
        self.spaces_words = self._adds_spaces or any(sample[i][0] == " " for i in self._words)

    def encode(self, text: str) -> list[int]:
        with reporting("On this text, encode"):
            given = self._encode(text)
        with contextlib.suppress(TypeError):
            ids = given.flatten().tolist() if hasattr(given, "flatten") else given
            return [operator.index(each) for each in ids]
        raise HeedmapError(f"encode returned {given!r:.60}. It must return a list of token ids.")

    def decode(self, ids: Sequence[int]) -> str:
        with reporting(f"On the list {list(ids)!r:.60}, decode"):
            text = self._decode(list(ids))
        if not isinstance(text, str):
            raise HeedmapError(f"decode returned {text!r:.60}. It must return one string.")
        return text

    def _text(self, ids: Sequence[int]) -> str:
        """What these ids add to a running text."""
        try:
            text: str = self._decode([*self._anchor, *ids])
            return text.removeprefix(self._anchor_text).encode(errors="replace").decode()
        except Exception:  # a model may have more logits than its tokenizer has tokens
            return BROKEN

    def continuation(self, text: str) -> list[int]:
        """The ids of text that follows other text, without any that `encode` frames it with."""
        ids = self.encode(text.lstrip(" ") if self._adds_spaces else text) if text else []
        return [p.id for p in map(self.piece, ids) if not p.special or p.data.decode() in text]

    def piece(self, token: int) -> Piece:
        text = self._text([token])
        if not text or BROKEN in text:
            return Piece(token, f"<id {token}>".encode(), not text or token in self._framing)
        special = token in self._framing or bool(_SPECIAL.fullmatch(text.strip()))
        return Piece(token, (text.strip(" ") if special else text).encode(), special)

    def pieces(self, ids: Sequence[int]) -> list[Piece]:
        """Tokens that are parts of characters are decoded together."""
        pieces: list[Piece] = []
        for broken, group in itertools.groupby(ids, lambda token: BROKEN in self._text([token])):
            run = list(group)
            pieces += (broken and self._shared_out(run)) or map(self.piece, run)
        return pieces

    def _shared_out(self, ids: Sequence[int]) -> list[Piece]:
        """Each token gets the bytes of the characters that it ends, and one of any left open."""
        texts = [self._text(ids[: count + 1]) for count in range(len(ids))]
        whole, ends = max(reversed(texts), key=lambda text: len(text) - text.count(BROKEN)), [0]
        if not whole.strip(f"{BROKEN} "):
            return []
        for text in texts:
            done = len(text.rstrip(BROKEN).encode())
            ends.append(max(done + text.endswith(BROKEN), ends[-1] + 1))
        spans = zip(ids, ends, [*ends[1:-1], None], strict=False)
        shares = ((token, whole.encode()[start:end]) for token, start, end in spans)
        return [Piece(token, share) if share else self.piece(token) for token, share in shares]

    def examples(self, most: int) -> tuple[str, ...]:
        """Texts of at most `most` tokens: English if it can be spelled, or else its own words."""
        found = []
        for words in map(str.split, _SENTENCES):
            for text in (" ".join(words[:count]) for count in range(len(words), 1, -1)):
                with contextlib.suppress(HeedmapError):
                    ids = self.encode(text)
                    if len(ids) <= most and text.lower() in self.decode(ids).lower():
                        found.append(text)
                        break
        return tuple(found) or (self.decode(self._words[:16][-max(1, min(6, most - 2)) :]).strip(),)
