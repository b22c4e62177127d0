"""Text to token ids and back, with SentencePiece."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sentencepiece
import torch
from torch import Tensor

PAD, UNKNOWN, START, END = 0, 1, 2, 3
BREAK = "|||"  # in the sentences that a Chinese tokenizer learns from: never merge across this
_SPACE_BEFORE_CHINESE = re.compile(" (?=[\u3000-\u9fff])")
_LATIN_AFTER_CHINESE = re.compile("([\u3000-\u9fff][,:;?!]?)(?=[A-Za-z0-9])")


def pad(rows: Sequence[Sequence[int]]) -> Tensor:
    """Rows of unequal length -> ids [batch, token]."""
    width = max(map(len, rows))
    return torch.tensor([[*row, *[PAD] * (width - len(row))] for row in rows])


class Tokenizer:
    """Splits normalized text into pieces. Characters outside the vocabulary become bytes."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self.pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)
        self._adds_first_space = self.pieces.normalize("a") != "a"

    @classmethod
    def learn(
        cls,
        sentences: Iterable[str],
        vocab_size: int,
        split_digits: bool = True,
        folding: Mapping[str, str] | None = None,
    ) -> "Tokenizer":
        """Learn byte-pair merges. `folding` maps characters to the ones to read in their place."""
        serialized = io.BytesIO()
        sentencepiece.set_min_log_level(2)
        rules: dict[str, Any] = {"normalization_rule_name": "identity"}
        if folding:
            normalizer = sentencepiece.SentencePieceNormalizer(
                norm_map=list(folding.items()),
                add_dummy_prefix=True,
                escape_whitespaces=True,
                remove_extra_whitespaces=True,
            )
            rules = {"normalizer": normalizer, "pretokenization_delimiter": BREAK}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=serialized,
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            character_coverage=0.99995,
            max_sentence_length=100_000,
            byte_fallback=True,
            split_digits=split_digits,
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            minloglevel=2,
            **rules,
        )
        return cls(serialized.getvalue())

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        if text and not self._adds_first_space:
            # A vocabulary of Chinese words: they take no space, and a Latin word always takes
            # one, so that "Python" is the same token inside Chinese as in English.
            text = _SPACE_BEFORE_CHINESE.sub("", _LATIN_AFTER_CHINESE.sub(r"\1 ", " " + text))
        return list(self.pieces.encode(text))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.pieces.decode(list(ids))).removeprefix(" ")

    def spelling(self, token: int) -> str:
        """A token as SentencePiece writes it: "▁chat" starts a word, and "<0xE7>" is a byte."""
        return str(self.pieces.id_to_piece(token))

    def unseen_characters(self, text: str) -> list[str]:
        """Characters that split into several bytes, being too rare to have earned a token."""
        wide = (c for c in dict.fromkeys(text) if not c.isascii())
        return [c for c in wide if self.pieces.is_byte(self.encode(c)[-1])]
