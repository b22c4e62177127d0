"""TSV, CSV and JSON Lines, each read into the same numbered rows of cells."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from model.support.errors import HeedmapError
from model.training.corpus.text import checked_lines, split_lines

MOST_COLUMNS = 64
SAMPLE_ROWS = 2000
Row = tuple[int, list[str] | str]  # its line number, and its cells or why it has none


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    names: list[str] | None = None  # known for JSON and TMX; in TSV and CSV they may be a row


def _spreadsheet_quoted(text: str) -> bool:
    """Every tab-separated cell that opens with a quote mark is quoted as a spreadsheet does it."""
    quoted = re.findall(r'(?m)(?:^|\t)"((?:[^"\t]|"")*+)"(?=[\t\r]|$)', text)
    if len(quoted) < len(re.findall(r'(?m)(?:^|\t)"', text)):
        return False
    every_cell = not re.search(r'(?m)(?:^|\t)[^"\t\r\n\d]', text)
    return every_cell or any('""' in cell or "\n" in cell for cell in quoted)


def detect_format(name: str, text: str) -> str:
    lines = [line.strip(" ") for line in split_lines(text.lstrip()[:200_000]) if line.strip()][
        :SAMPLE_ROWS
    ]
    if re.search(r"<tmx[\s>]", text[:2000]) and lines[0].startswith("<"):
        return "tmx"
    records = sum(line.startswith("{") and line.rstrip(" ,").endswith("}") for line in lines)
    if 2 * records > len(lines) or name.lower().removesuffix(".gz").endswith((".jsonl", ".json")):
        return "jsonl"
    tabbed = sum("\t" in line for line in lines)
    named_tsv = name.lower().removesuffix(".gz").endswith(".tsv")
    with_tabs = 2 * tabbed > len(lines) or (tabbed and named_tsv)
    return "tsv" if with_tabs and not _spreadsheet_quoted(text) else "csv"


def _filled_lines(name: str, text: str, mark: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank. A lone CR splits one only if every part contains `mark`."""
    for number, line in enumerate(checked_lines(name, text), 1):
        if line.strip():
            parts = list(filter(None, line.split("\r")))
            yield from (
                (number, row) for row in (parts if all(mark in p for p in parts) else [line])
            )


def read_tsv(name: str, text: str) -> Table:
    """A quote mark is text here, as it is in every published corpus."""
    return Table([(i, line.split("\t")) for i, line in _filled_lines(name, text, "\t")])


def _csv_rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise csv.Error(line) from None


def _regularity(text: str, delimiter: str) -> float:
    """The share of rows that have the commonest width, if that is at least two cells."""
    widths: Counter[int] = Counter()
    try:
        widths.update(len(cells) for _, cells in islice(_csv_rows(text, delimiter), SAMPLE_ROWS))
    except csv.Error:
        widths[1] += 1
    return max((n for width, n in widths.items() if width > 1), default=0) / max(1, widths.total())


def read_csv(name: str, text: str) -> Table:
    checked_lines(name, text)
    # Sentences are full of commas and seldom hold the others, so on a tie the others win.
    delimiter = max("\t;|,", key=lambda each: _regularity(text.lstrip()[: 2**20], each))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's own first line
        delimiter, text = declared[1], "\n" + text[declared.end() :]
    try:
        return Table(list(_csv_rows(text, delimiter)))
    except csv.Error as error:
        raise HeedmapError(
            f"{name}, line {error}, has a quote mark that does not close its cell. Double the "
            "quote marks inside a quoted cell, or use --format tsv if the cells are split by tabs."
        ) from None


def table_by_name(records: list[tuple[int, dict[str, str] | str]], first: str = "") -> Table:
    seen = Counter(key for _, record in records if isinstance(record, dict) for key in record)
    common = {key for key, _ in seen.most_common(MOST_COLUMNS)}  # rare keys would widen every row
    fullest = max((r for _, r in records if isinstance(r, dict)), key=len, default={})
    names = [key for key in dict.fromkeys([first, *fullest, *seen]) if key in common]
    return Table(
        [(n, [r.get(key, "") for key in names] if isinstance(r, dict) else r) for n, r in records],
        names,
    )


def _text_fields(record: Any) -> dict[str, str] | str:
    if isinstance(record, dict) and isinstance(record.get("translation"), dict):
        record = record["translation"]
    if not isinstance(record, dict):
        return "not a JSON object"
    return {key: value or "" for key, value in record.items() if isinstance(value, str | None)}


def read_jsonl(name: str, text: str) -> Table:
    if text.lstrip().startswith("["):
        raise HeedmapError(f"{name} is one JSON array. Write it as JSON Lines: an object per line.")
    records: list[tuple[int, dict[str, str] | str]] = []
    for number, line in _filled_lines(name, text, "}"):
        if line := line.strip("\ufeff \t,"):
            try:
                records.append((number, _text_fields(json.loads(line, strict=False))))
            except (ValueError, RecursionError):
                records.append((number, "not valid JSON"))
    return table_by_name(records)


READERS = {"tsv": read_tsv, "csv": read_csv, "jsonl": read_jsonl}
