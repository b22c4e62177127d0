"""How wide text is. Figures are set in Helvetica, or a font that has its widths."""

import unicodedata

from fpdf.fonts import CORE_FONTS_CHARWIDTHS

FAMILY = "Helvetica, Arial, 'Liberation Sans', sans-serif"
_HELVETICA = CORE_FONTS_CHARWIDTHS["helvetica"]


def is_full_width(character: str) -> bool:
    """Chinese, Japanese and Korean characters, and emoji."""
    return unicodedata.east_asian_width(character) in "WF"


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    if is_full_width(character) or character == "…":
        return 1
    return _HELVETICA[character] / 1000 if character <= "\xff" else 0.65


def width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def cleaned(text: str) -> str:
    """XML cannot hold a control character or half of a surrogate pair."""
    text = " ".join(text.split())
    return "".join("�" if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in text)


def shortened(text: str, size: float, room: float) -> str:
    if width(text, size) <= room:
        return text
    used = size  # the ellipsis
    for count, character in enumerate(text):
        if (used := used + width(character, size)) > room:
            return text[: max(1, count)] + "…"
    return text


def wrapped(text: str, size: float, room: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and width(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(shortened(word, size, room))
    return lines
