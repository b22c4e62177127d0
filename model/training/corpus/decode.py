"""From a user's file to text: gzip, encodings and line ends."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from pathlib import Path

from model.support.errors import HeedmapError

MAX_FILE_BYTES = 256 * 2**20  # after unpacking
_MARKS = (  # UTF-32 first: its little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SAMPLE = 2**22


def _read_bytes(name: str) -> bytes:
    too_large = HeedmapError(
        f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB, unpacked. Use a part of it."
    )
    try:
        if name == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            path = Path(os.path.expanduser(name))
            if path.stat().st_size > MAX_FILE_BYTES:
                raise too_large
            with path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise HeedmapError(f"{name} is a damaged gzip file. Get a complete copy.") from None
    except OSError as error:
        raise HeedmapError(f"{name} cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise too_large
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise HeedmapError(f"{name} is a zip archive or a workbook. Unzip it, or save it as CSV.")
    return data


def _looks_western(sample: bytes) -> bool:
    """Accented letters stand alone among ASCII. Chinese or Cyrillic bytes come in runs."""
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    in_long_runs, in_any_runs = (sum(n for n in runs if n >= least) for least in (4, 2))
    # As Windows-1252 these are unassigned or rare, while Mac Roman and DOS use them for é and à.
    unlikely = len(re.findall(rb"[\x81-\x84\x86-\x8b\x8d-\x90\x9d]", sample))
    return max(in_long_runs, unlikely) <= 0.1 * sum(runs) and in_any_runs <= 0.7 * sum(runs)


def _guess_encoding(name: str, data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    sample = data[:_SAMPLE]
    # UTF-16 has NULs all through. One at a line's end is only an export's padding.
    padding = len(re.findall(rb"(?m)(?<=[^\0][^\0])\0\r?$", sample))
    if sample.count(0) - padding > 0.02 * len(sample):
        even, odd = sample[::2].count(0), sample[1::2].count(0)
        if min(even, odd) > 0.3 * max(even, odd):
            raise HeedmapError(f"{name} is not a text file. Save it as UTF-8 text.")
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError as error:
        sample = data[max(0, error.start - _SAMPLE) : error.start + _SAMPLE]
    else:
        return "utf-8"
    text = sample.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) - broken > broken:
        return "utf-8"  # mostly valid, so decoding will name the line that is not
    if not _looks_western(sample):
        raise HeedmapError(
            f"{name} is not UTF-8, and its encoding is ambiguous: it could be GBK, Windows-1252 "
            "or another. Name it, as in --encoding gbk or --encoding cp1252."
        )
    return "cp1252"


def read_text(name: str, encoding: str | None = None) -> tuple[str, str]:
    """The text with "\\n" line ends, and the encoding used. "-" is standard input."""
    data = _read_bytes(name)
    encoding = encoding or _guess_encoding(name, data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise HeedmapError(
            f"{name}, line {line}, is not valid {encoding}. Mend that line, or name the file's "
            "encoding with --encoding."
        ) from None
    except (LookupError, UnicodeError):
        raise HeedmapError(f"--encoding {encoding} is unknown. Try utf-8, gbk or cp1252.") from None
    return re.sub(r"\r\r?\n|\r", "\n", text.removeprefix("\ufeff").rstrip("\x1a\0")), encoding


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, this leaves form feeds and U+2028 inside their line."""
    return text.removesuffix("\n").split("\n") if text else []


def read_lines(name: str, encoding: str | None = None) -> list[str]:
    return split_lines(read_text(name, encoding)[0])
