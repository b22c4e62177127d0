"""SentencePiece's two ways to split text, on a table that the real library wrote out."""

from collections.abc import Sequence
from heapq import heappop, heappush

from msgspec import Struct

from model.trace.tokens import sentencepiece_bytes

SPACE = "▁"


class Table(Struct):
    pieces: list[str]
    scores: dict[str, float]  # of the ordinary pieces: not the bytes, nor the special tokens
    merges: bool  # byte-pair encoding, or else a unigram model
    adds_first_space: bool  # and then it removes extra spaces too
    folding: dict[int, str]  # characters, and what is read in their place


TABLES: dict[bytes, Table] = {}  # by the tokenizer's own file


def _merged(text: str, scores: dict[str, float]) -> list[str]:
    """Join the neighbours that make the best-scoring piece, again and again."""
    ends = {start: start + 1 for start in range(len(text))}  # of the parts so far
    starts = {end: start for start, end in ends.items()}
    pairs: list[tuple[float, int, int, int]] = []  # a heap, so that a pasted page is quick too

    def offer(middle: int) -> None:
        if middle in starts and middle in ends:
            start, end = starts[middle], ends[middle]
            if text[start:end] in scores:
                heappush(pairs, (-scores[text[start:end]], start, middle, end))

    for middle in range(len(text)):
        offer(middle)
    while pairs:
        _, start, middle, end = heappop(pairs)
        if ends.get(start) == middle and ends.get(middle) == end:
            del starts[middle], ends[middle]
            starts[end], ends[start] = start, end
            offer(start)
            offer(end)
    return [text[start:end] for start, end in ends.items()]


def _likeliest(text: str, scores: dict[str, float], longest: int, unknown: float) -> list[str]:
    """The split whose scores have the largest sum, by the Viterbi algorithm."""
    best = [(0.0, 0)]  # for each prefix: its best sum, and where its last piece starts
    for end in range(1, len(text) + 1):
        ways = [
            (best[start][0] + scores.get(text[start:end], unknown), start)
            for start in range(max(0, end - longest), end)
            if start == end - 1 or text[start:end] in scores
        ]
        best.append(max(ways, key=lambda way: way[0]))
    parts, end = [], len(text)
    while end:
        parts.append(text[best[end][1] : end])
        end = best[end][1]
    return parts[::-1]


class SentencePieceProcessor:
    def __init__(self, model_proto: bytes) -> None:
        self.table = table = TABLES[model_proto]
        self.ids = {piece: token for token, piece in enumerate(table.pieces)}
        self.longest, self.unknown = max(map(len, table.scores)), min(table.scores.values()) - 10

    def __len__(self) -> int:
        return len(self.table.pieces)

    def id_to_piece(self, token: int) -> str:
        return self.table.pieces[token]

    def is_byte(self, token: int) -> bool:
        return self.ids["<0x00>"] <= token <= self.ids["<0xFF>"]

    def normalize(self, text: str) -> str:
        text = text.translate(self.table.folding)
        if self.table.adds_first_space:
            return "".join(SPACE + word for word in text.split(" ") if word)
        return text.replace(" ", SPACE)

    def encode(self, text: str) -> list[int]:
        text, scores = self.normalize(text), self.table.scores
        if self.table.merges:
            parts = _merged(text, scores)
        else:
            parts = _likeliest(text, scores, self.longest, self.unknown)
        spelled = ([p] if p in scores else [f"<0x{b:02X}>" for b in p.encode()] for p in parts)
        return [self.ids[piece] for pieces in spelled for piece in pieces]

    def decode(self, ids: Sequence[int]) -> str:
        pieces = self.table.pieces
        shown = (pieces[i] for i in ids if pieces[i] in self.table.scores or self.is_byte(i))
        text = b"".join(map(sentencepiece_bytes, shown)).decode(errors="replace")
        return text.lstrip(" ") if self.table.adds_first_space else text
