"""From bytes to text, and from text to lines."""

import re
from collections.abc import Callable

import chardet

from model.support.errors import HeedmapError

MAX_LINE_CHARACTERS = 20_000


def decode(name: str, data: bytes, encoding: str | None, note: Callable[[str], object]) -> str:
    """`note` is told of any guess of a legacy encoding."""
    web = chardet.EncodingEra.MODERN_WEB  # DOS and Mac code pages would only be wrong guesses
    chosen = (
        encoding
        or chardet.detect(data, encoding_era=web, max_bytes=len(data) + 1, prefer_superset=True)[
            "encoding"
        ]
    )
    if chosen is None:
        raise HeedmapError(
            f"{name} does not look like text. Save it as CSV or xlsx or, if it is text, name its "
            "encoding, as in --encoding utf-8."
        )
    try:
        text = data.decode(chosen)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(chosen, "replace").count("\n") + 1
        raise HeedmapError(
            f"{name}, line {line}, is not valid {chosen}. Mend that line, or name the file's "
            "encoding with --encoding."
        ) from None
    except (LookupError, UnicodeError):
        raise HeedmapError(f"--encoding {chosen} is unknown. Try utf-8, gbk or cp1252.") from None
    if not (encoding or data.isascii()) and not chosen.lower().startswith("utf"):
        note(f"{name} was read as {chosen}. If its letters look wrong, use --encoding.")
    text = re.sub(r"\r\r?\n", "\n", text.removeprefix("\ufeff").rstrip("\x1a\0"))
    # If CRs outnumber LFs, they are the line endings. Otherwise one may be inside a sentence.
    return text.replace("\r", "\n") if text.count("\r") > text.count("\n") else text


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, this leaves returns, form feeds and U+2028 inside their line."""
    return text.removesuffix("\n").split("\n") if text else []


def checked_lines(name: str, text: str) -> list[str]:
    lines = split_lines(text)
    if max(map(len, lines), default=0) > MAX_LINE_CHARACTERS:
        number, line = next(each for each in enumerate(lines, 1) if each[1][MAX_LINE_CHARACTERS:])
        raise HeedmapError(
            f"{name}, line {number}, has {len(line)} characters, and the limit is "
            f"{MAX_LINE_CHARACTERS}. Put one sentence pair on each line."
        )
    return lines
