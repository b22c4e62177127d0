"""The marks as a spreadsheet, with one row for each file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from viz.homework.marking import Marked
from viz.homework.tasks import TASKS

Row = list[str | int | None]
# What a spreadsheet would take for a formula, a number, a date or a truth value.
_NOT_TEXT = re.compile(r"^[\s=+\-@'#]|\d|^(true|false)$", re.IGNORECASE)
_UNPRINTABLE = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def _rows(marks: Sequence[Marked]) -> Iterator[Row]:
    names = [task.__name__ for task in TASKS]
    details = (f"{name}: {part}" for name in names for part in ("given", "right"))
    yield ["name", "mark", "out of", "problem", "file", "saved", *names, *details]
    for each in marks:
        name, saved = (each.work.name, each.work.saved) if each.work else ("", "")
        points = [int(answer.is_right) for answer in each.answers]
        total = (sum(points), len(points)) if points else (None, None)
        texts = (text for answer in each.answers for text in (answer.given, answer.expected))
        row: Row = [name, *total, each.problem, str(each.path), saved, *points, *texts]
        yield [_UNPRINTABLE.sub(" ", cell) if isinstance(cell, str) else cell for cell in row]


def _as_text(cell: str | int | None, is_name: bool) -> str | int | None:
    """A digit matters only in a name, where 0042 would lose its zeros and 3-14 become a date."""
    if not isinstance(cell, str) or (not is_name and re.fullmatch(r"-?[\d.]+", cell)):
        return cell
    return f"'{cell}" if (_NOT_TEXT.search if is_name else _NOT_TEXT.match)(cell) else cell


def marks_csv(marks: Sequence[Marked]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_as_text(cell, is_name=not column) for column, cell in enumerate(row)]
        for row in _rows(marks)
    )
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel guesses the encoding


def marks_workbook(marks: Sequence[Marked]) -> bytes:
    from openpyxl import Workbook

    book, content = Workbook(), io.BytesIO()
    for number, row in enumerate(_rows(marks), 1):
        for column, value in enumerate(row, 1):
            cell = book.worksheets[0].cell(number, column, value)
            if isinstance(value, str):
                cell.data_type = "s"  # openpyxl takes a leading = for a formula
    book.worksheets[0].freeze_panes = "B2"
    for letter in "ADEF":  # the name, the problem, the file and its time
        book.worksheets[0].column_dimensions[letter].width = 28
    book.save(content)
    return content.getvalue()
