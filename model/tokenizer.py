"""Text to token ids and back, with SentencePiece."""

import io
from collections.abc import Iterable, Sequence

import sentencepiece

PAD, UNKNOWN, START, END = 0, 1, 2, 3


class Tokenizer:
    """Splits normalized text into pieces. Characters outside the vocabulary become bytes."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self.pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)

    @classmethod
    def learn(cls, sentences: Iterable[str], vocab_size: int) -> "Tokenizer":
        """Learn byte-pair merges from normalized sentences."""
        serialized = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=serialized,
            model_type="bpe",
            vocab_size=vocab_size,
            hard_vocab_limit=False,
            character_coverage=0.99995,
            byte_fallback=True,
            split_digits=True,
            normalization_rule_name="identity",
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            minloglevel=2,
        )
        return cls(serialized.getvalue())

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        return list(self.pieces.encode(text))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.pieces.decode(list(ids)))
