"""TSV, CSV, JSON Lines and TMX, each read into the same numbered rows of cells."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

import defusedxml.sax

from model.support.errors import HeedmapError
from model.training.corpus.decode import split_lines

MAX_LINE_CHARACTERS = 20_000
SAMPLE_ROWS = 2000
Row = tuple[int, list[str] | str]  # its line number, and its cells or why it has none


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    names: list[str] | None = None  # known for JSON and TMX; in TSV and CSV they may be a row


def checked_lines(name: str, text: str) -> list[str]:
    lines = split_lines(text)
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise HeedmapError(
                f"{name}, line {number}, has {len(line)} characters, and the limit is "
                f"{MAX_LINE_CHARACTERS}. Put one sentence pair on each line."
            )
    return lines


def detect_format(name: str, text: str) -> str:
    lines = [line.strip(" ") for line in split_lines(text[:200_000]) if line.strip()][:SAMPLE_ROWS]
    if re.search(r"<tmx[\s>]", text[:2000]) and lines[0].startswith("<"):
        return "tmx"
    records = sum(line.startswith("{") and line.rstrip(" ,").endswith("}") for line in lines)
    if 2 * records > len(lines) or name.lower().removesuffix(".gz").endswith((".jsonl", ".json")):
        return "jsonl"
    tabbed = sum("\t" in line for line in lines)
    named_tsv = name.lower().removesuffix(".gz").endswith(".tsv")
    return "tsv" if 2 * tabbed > len(lines) or (tabbed and named_tsv) else "csv"


def read_tsv(name: str, text: str) -> Table:
    """A quote mark is text here, as it is in every published corpus."""
    return Table([(i, line.split("\t")) for i, line in enumerate(checked_lines(name, text), 1)])


def _csv_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _regularity(text: str, delimiter: str) -> float:
    """The share of rows that have the commonest width, if that is at least two cells."""
    widths: Counter[int] = Counter()
    try:
        widths.update(
            len(cells) for _, cells in islice(_csv_rows(text, delimiter), SAMPLE_ROWS) if cells
        )
    except csv.Error:
        widths[1] += 1
    return max((n for width, n in widths.items() if width > 1), default=0) / max(1, widths.total())


def read_csv(name: str, text: str) -> Table:
    checked_lines(name, text)
    # Sentences are full of commas and seldom hold the others, so on a tie the others win.
    delimiter = max("\t;|,", key=lambda each: _regularity(text[: 2**20], each))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own first line
        delimiter, text = declared[1], "\n" + text[declared.end() :]
    try:
        return Table(list(_csv_rows(text, delimiter)))
    except csv.Error as error:
        raise HeedmapError(
            f"{name}, line {error}, has a quote mark that does not close its cell. Double the "
            "quote marks inside a quoted cell, or use --format tsv if the cells are split by tabs."
        ) from None


def _by_name(records: list[tuple[int, dict[str, str] | str]], first: str = "") -> Table:
    seen = Counter(key for _, record in records if isinstance(record, dict) for key in record)
    common = {key for key, _ in seen.most_common(64)}  # so that odd keys cannot widen every row
    names = sorted((key for key in seen if key in common), key=lambda key: key != first)
    return Table(
        [(n, [r.get(key, "") for key in names] if isinstance(r, dict) else r) for n, r in records],
        names,
    )


def _text_fields(record: Any) -> dict[str, str] | str:
    if isinstance(record, dict) and isinstance(record.get("translation"), dict):
        record = record["translation"]
    if not isinstance(record, dict):
        return "not a JSON object"
    return {key: value for key, value in record.items() if isinstance(value, str)}


def read_jsonl(name: str, text: str) -> Table:
    if text.lstrip().startswith("["):
        raise HeedmapError(f"{name} is one JSON array. Write it as JSON Lines: an object per line.")
    records: list[tuple[int, dict[str, str] | str]] = []
    for number, line in enumerate(checked_lines(name, text), 1):
        if line := line.strip("\ufeff \t,"):
            try:
                records.append((number, _text_fields(json.loads(line, strict=False))))
            except (ValueError, RecursionError):
                records.append((number, "not valid JSON"))
    return _by_name(records)


class _TmxUnits(ContentHandler):
    CODES = ("bpt", "ept", "ph", "it", "ut")  # the original document's markup, not its words

    def __init__(self) -> None:
        super().__init__()
        self.units: list[tuple[int, dict[str, str]]] = []
        self.open: list[str] = []
        self.language = self.source_language = ""
        self.words: list[str] = []

    def setDocumentLocator(self, locator: Any) -> None:
        self.place = locator

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.open.append(name)
        if name == "header":
            self.source_language = attrs.get("srclang", "").lower()
        elif name == "tu":
            self.units.append((self.place.getLineNumber(), {}))
        elif name == "tuv":
            self.language, self.words = (attrs.get("xml:lang") or attrs.get("lang", "")).lower(), []

    def characters(self, content: str) -> None:
        if self.open[-1] in ("seg", "hi") and not any(code in self.open for code in self.CODES):
            self.words.append(content)

    def endElement(self, name: str) -> None:
        if self.open.pop() == "tuv" and self.units:
            self.units[-1][1][self.language] = "".join(self.words)


def read_tmx(name: str, text: str) -> Table:
    handler = _TmxUnits()
    parser = defusedxml.sax.make_parser()
    parser.forbid_external = False  # TMX files name a DTD; the parser never fetches it
    parser.setContentHandler(handler)
    try:
        parser.parse(io.StringIO(text.lstrip()))
    except SAXParseException as error:
        raise HeedmapError(
            f"{name}, line {error.getLineNumber()}, is not valid XML ({error.getMessage()}). Mend "
            "it, or export the TMX file again."
        ) from None
    except defusedxml.DefusedXmlException:
        raise HeedmapError(
            f"{name} defines XML entities, which are refused. Remove them."
        ) from None
    # en-US and en-GB count as one language, unless they are all that the file has.
    tags = {tag for _, unit in handler.units for tag in unit}
    short = {tag: re.split("[-_]", tag)[0] if len(tags) > 2 else tag for tag in tags}
    source = next(
        (short[tag] for tag in sorted(tags) if tag.startswith(handler.source_language or "*")), ""
    )
    return _by_name(
        [(n, {short[tag]: v for tag, v in unit.items()}) for n, unit in handler.units], source
    )


READERS = {"tsv": read_tsv, "csv": read_csv, "jsonl": read_jsonl, "tmx": read_tmx}
