"""What Chinese text needs: it has no spaces, and two ways to write many characters."""

import re
from collections.abc import Sequence

import opencc

_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")


def has_han(text: str) -> bool:
    return bool(_HAN.search(text))


def is_chinese(sentences: Sequence[str]) -> bool:
    """Japanese has the same characters, but kana too, and must not be simplified."""
    sample = sentences[:: max(1, len(sentences) // 1000)]
    return sum(has_han(text) and not _KANA.search(text) for text in sample) > len(sample) / 2


def split_characters(text: str) -> list[str]:
    """Cut after each character. On a small corpus, merges would learn phrases, not words."""
    return re.split("(?<=[\u3400-\u9fff])(?=.)", text)


def simplifications() -> dict[str, str]:
    """Traditional character -> simplified, by OpenCC's tables."""
    convert = opencc.OpenCC("t2s").convert
    table = {chr(code): convert(chr(code)) for code in range(0x3400, 0xA000)} | {"妳": "你"}
    return {old: new for old, new in table.items() if new != old and has_han(new)}
