"""Our own Transformer with its tokenizer, as a Backend."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from model.backends.base import BatchWriter, Description, Reading
from model.backends.batch import decode_batch, output_limit
from model.backends.checkpoint import Checkpoint
from model.backends.doubts import doubt_notes, rare_words, unsure_words
from model.backends.vocabulary import store_column_major
from model.probe import Probe
from model.support.text import normalize
from model.tokenizer import END, PAD, START, UNKNOWN, Tokenizer
from model.trace.assembly import output_gram
from model.trace.records import Trace, checked_index
from model.trace.request import KINDS, Request, Switches
from model.trace.tokens import Piece, Token, sentencepiece_bytes
from model.transformer import KVCache, MultiHeadAttention, Transformer

MUCH_LONGER = 1.25  # times the longest input that was common in training
_SPECIAL_LABELS = {PAD: b"<pad>", UNKNOWN: b"<unk>", START: b"<start>", END: b"<end>"}


def piece_of(tokenizer: Tokenizer, token: int) -> Piece:
    if token in _SPECIAL_LABELS:
        return Piece(token, _SPECIAL_LABELS[token], special=True)
    return Piece(token, sentencepiece_bytes(tokenizer.spelling(token)))


class _Decoder:
    def __init__(self, network: Transformer, memory: Tensor, probe: Probe) -> None:
        self.network, self.memory, self.probe = network, memory, probe
        self.cache: KVCache = {}

    def feed(self, ids: Tensor, keep: int) -> Tensor:
        logits = self.network.decode(ids, self.memory, None, self.probe, self.cache)
        return logits[:, -keep:]

    def reorder(self, rows: Tensor) -> None:
        self.cache = {site: (k[rows], v[rows]) for site, (k, v) in self.cache.items()}


class Translator(BatchWriter):
    def __init__(self, name: str, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.checkpoint = checkpoint
        self.network: Transformer = checkpoint.network.eval().requires_grad_(False)
        store_column_major(self.network.embedding)
        self.tokenizer = checkpoint.tokenizer
        config, size = checkpoint.config, checkpoint.config.architecture
        self.description = Description(
            name=name,
            title=config.title,
            task="translate",
            layers=dict.fromkeys(KINDS, size.layers),
            heads=dict.fromkeys(KINDS, size.heads),
            scheme="sinusoidal" if size.positions else "none",
            max_tokens=config.max_tokens,
            examples=config.examples,
            teaches_lesson=True,
            knows_english=False,
            small=True,
            vocabulary=hashlib.sha256(self.tokenizer.serialized).hexdigest()[:8],
            refusals={} if size.positions else {"positions": "it was built without positions"},
        )
        self.vocab_size = size.vocab_size
        self.end_ids = (END,)
        self._pieces: dict[int, Piece] = {}
        digits = [re.fullmatch(r"\d( \d)+", each) for each in config.examples]
        self._reads_digits = bool(digits) and all(digits)
        attentions = [m for m in self.network.modules() if isinstance(m, MultiHeadAttention)]
        self.kv_heads = {m.site: size.heads for m in attentions}
        self.output_grams = {m.site: output_gram(m.w_o.weight, size.heads) for m in attentions}

    def _tidy(self, text: str) -> str:
        """A toy model knows digits one at a time, so "123" and "1,2,3" mean "1 2 3"."""
        text = normalize(text)
        if self._reads_digits and re.fullmatch(r"[\d ,]+", text) and text.strip(" ,"):
            return " ".join(re.findall(r"\d", text))
        return text

    def read_input(self, request: Request) -> Reading:
        if not request.ids:
            return self._read_text(self._tidy(request.text))
        if len(request.ids) > self.description.max_tokens + 1:  # and the end token
            raise self.too_long(f"{len(request.ids)} tokens")
        ids = (checked_index(token, self.vocab_size, "token id") for token in request.ids)
        return Reading(tuple(map(self.piece, ids)), (self.piece(START),))

    def _read_text(self, text: str) -> Reading:
        ids = self.tokenizer.encode(text)
        if len(ids) > self.description.max_tokens:
            raise self.too_long(f"{len(ids)} tokens")
        notes = []
        if self._reads_digits and not re.fullmatch(r"[0-9]( [0-9])*", text):
            notes.append(
                "This toy model knows only digits, so its output for this text means nothing. "
                f"Type digits, such as {self.description.examples[0]}."
            )
        elif unseen := self.tokenizer.unseen_characters(text):
            notes.append(
                f"This model was not trained on this script or these characters: "
                f"{' '.join(unseen[:8])}{' …' * (len(unseen) > 8)}. It reads them as raw bytes, "
                "so expect a poor translation."
            )
        usual = self.checkpoint.config.trained_tokens
        if len(ids) > usual * MUCH_LONGER:
            notes.append(
                f"This input has {len(ids)} tokens, much longer than what the model was trained "
                f"on (nearly all {usual} or fewer). It may drop or repeat parts."
            )
        source = tuple(map(self.piece, [*ids, END]))
        return Reading(source, (self.piece(START),), notes=tuple(notes))

    def read_target(self, text: str) -> list[int]:
        return self.tokenizer.encode(self._tidy(text))

    def piece(self, token: int) -> Piece:
        if token not in self._pieces:
            self._pieces[token] = piece_of(self.tokenizer, token)
        return self._pieces[token]

    def output_limits(self, reading: Reading) -> tuple[int, int]:
        most = 2 * self.description.max_tokens
        return min(most, output_limit(len(reading.source))), most

    def start(self, reading: Reading, probe: Probe, copies: int = 1) -> _Decoder:
        source = torch.tensor([[piece.id for piece in reading.source]] * copies)
        return _Decoder(self.network, self.network.encode(source, probe=probe), probe)

    def greedy(
        self, readings: Sequence[Reading], limits: Sequence[int], switches: Switches
    ) -> list[list[int]]:
        sources = [[piece.id for piece in reading.source] for reading in readings]
        return [ids for ids, _ in decode_batch(self.network, sources, limits, switches)]

    def layer_logits(self, reading: Reading, trace: Trace) -> Tensor:
        layers = (each for each in trace.feed_forwards if each.stack == "decoder")
        outputs = np.stack([layer.add_and_norm.output for layer in layers])
        return torch.from_numpy(outputs) @ self.network.embedding.T  # [layer, step, vocab]

    def doubts(
        self, reading: Reading, tokens: Sequence[Token], probabilities: Sequence[float]
    ) -> tuple[str, ...]:
        common = self.checkpoint.common_words
        if reading.notes:  # a note on the input has said more already
            return ()
        source = self.tokenizer.decode([piece.id for piece in reading.source])
        output = self.tokenizer.decode([token.id for token in tokens])
        rare = [] if common is None else rare_words(source, output, common)
        return doubt_notes(rare, unsure_words(tokens, probabilities))
