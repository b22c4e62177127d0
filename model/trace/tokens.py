"""Readable labels and word boundaries for the tokens of any tokenizer."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

_VISIBLE_SPACE = str.maketrans({" ": "␣", "\n": "↵", "\r": "↵", "\t": "⇥"})
_JOINERS = "'-"  # inside a word, as in "didn't" and "après-midi"


@dataclass(frozen=True)
class Piece:
    """A vocabulary entry as the UTF-8 bytes it stands for, with its leading space if any."""

    id: int
    data: bytes
    special: bool = False
    remark: str = ""  # shown after the label, as in "熊 [UNK]"
    template: bool = False  # a chat template wrote it


@dataclass(frozen=True)
class Token:
    id: int
    label: str
    text: str  # its share of the running text; a character belongs to its first byte's token
    continues: bool  # it belongs to the same word as the token before it
    special: bool
    template: bool = False  # a chat template wrote it, and not the user or the model
    character: bool = False  # every token of its text is one character

    @property
    def marked(self) -> str:
        """The label, with a dot in front when it continues a word, unless nearly all would."""
        return f"·{self.label}" if self.continues and not self.character else self.label


def _characters(data: bytes) -> Iterator[tuple[str, int, int]]:
    """Yield (character, first byte, byte count). A stray byte is spelled in hexadecimal."""
    start = 0
    for character in data.decode("utf-8", "surrogateescape"):
        stray = "\udc80" <= character <= "\udcff"
        size = 1 if stray else len(character.encode())
        yield (f"<0x{data[start]:02X}>" if stray else character), start, size
        start += size


def in_word(character: str) -> bool:
    """True for letters and digits of scripts that put spaces between their words."""
    if character < "\u0080":
        return character.isalnum()
    unspaced = unicodedata.name(character, "").startswith(("CJK", "HIRAGANA", "KATAKANA"))
    return unicodedata.category(character)[0] in "LNM" and not unspaced


def _same_word(text: str, at: int) -> bool:
    """Whether a word runs across the boundary before text[at]."""
    before, after = text[max(0, at - 2) : at].rjust(2), text[at : at + 2].ljust(2)
    left = in_word(before[1]) or (before[1] in _JOINERS and in_word(before[0]))
    if after[0] in _JOINERS:
        return in_word(before[1]) and in_word(after[1])
    return left and in_word(after[0])


def _printable(label: str) -> str:
    label = (label.lstrip(" ") or label).translate(_VISIBLE_SPACE)
    if not label.isprintable():
        label = "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in label)
    return label or "∅"


def _spell(pieces: Sequence[Piece]) -> tuple[list[str], list[str], list[bool]]:
    """Each piece's label, its share of the text, and whether it starts inside a character."""
    with suppress(UnicodeDecodeError):  # usually every piece is whole characters
        whole = [piece.data.decode() for piece in pieces]
        return whole, whole, [False] * len(pieces)
    owners = [index for index, piece in enumerate(pieces) for _ in piece.data]
    labels, texts = [""] * len(pieces), [""] * len(pieces)
    inside_character = [False] * len(pieces)
    for character, start, size in _characters(b"".join(piece.data for piece in pieces)):
        sharers = sorted(set(owners[start : start + size]))
        texts[sharers[0]] += character
        for part, index in enumerate(sharers):
            labels[index] += character + (f"({part + 1}/{len(sharers)})" if sharers[1:] else "")
            inside_character[index] |= part > 0
    return labels, texts, inside_character


def label_tokens(pieces: Sequence[Piece], first: int = 0) -> tuple[Token, ...]:
    """Label a sequence from `first` on. A byte is named after the character that it is part of."""
    labels, texts, inside_character = _spell(pieces)
    ordinary = [label for label, piece in zip(labels, pieces, strict=True) if not piece.special]
    spelled = len(ordinary) > 1 and all(len(label) == 1 for label in ordinary)
    text, at, tokens = "".join(texts), sum(map(len, texts[:first])), []
    for index, piece in enumerate(pieces[first:], first):
        continues = False
        before = pieces[index - 1]
        if index and not (piece.special or before.special) and piece.template == before.template:
            after_lone_space = texts[index - 1] == " " and not texts[index].startswith(" ")
            continues = inside_character[index] or after_lone_space or _same_word(text, at)
        label = f"{_printable(labels[index])} {piece.remark}".rstrip()
        tokens.append(
            Token(piece.id, label, texts[index], continues, piece.special, piece.template, spelled)
        )
        at += len(texts[index])
    return tuple(tokens)


def output_text(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens if not token.special)


def label_alone(piece: Piece) -> str:
    """Label a vocabulary entry with no context, such as an embedding's neighbour."""
    text = "".join(character for character, _, _ in _characters(piece.data))
    continues = not piece.special and bool(text) and in_word(text[0])
    return ("·" if continues else "") + _printable(text)


def sentencepiece_bytes(piece: str) -> bytes:
    """The bytes behind a SentencePiece spelling such as "▁chat" or "<0xE7>"."""
    if len(piece) == 6 and piece.startswith("<0x") and piece.endswith(">"):
        return bytes.fromhex(piece[3:5])
    return piece.replace("▁", " ").encode()
