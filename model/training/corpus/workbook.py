"""The first sheet of an xlsx workbook that has two columns of text."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import openpyxl

from model.support.errors import HeedmapError
from model.training.corpus.columns import is_metadata
from model.training.corpus.tables import MOST_COLUMNS, Row, Table


def _read_sheet(sheet: Any) -> tuple[list[Row], bool]:
    """Its filled rows, and whether any has cells past the last column that is read."""
    rows: list[Row] = []
    cut = False
    sheet.reset_dimensions()  # or each row is padded to the width that the file claims
    for number, row in enumerate(sheet.iter_rows(max_row=2**20, values_only=True), 1):
        row, beyond = row[:MOST_COLUMNS], row[MOST_COLUMNS:]
        cut |= beyond.count(None) < len(beyond)
        if filled := [at for at, value in enumerate(row, 1) if value is not None]:
            rows.append((number, ["" if v is None else str(v) for v in row[: filled[-1]]]))
    return rows, cut


def _has_pairs(rows: list[Row]) -> bool:
    texts = (sum(not is_metadata(cell) for cell in cells) for _, cells in rows)
    return 2 * sum(count > 1 for count in texts) > len(rows)


def read_workbook(name: str, data: bytes, note: Callable[[str], object]) -> Table:
    """If no sheet has pairs, the first filled one is read, since --columns may pick numbers."""
    title, rows, cut = "", list[Row](), False
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                found, is_cut = _read_sheet(sheet)
                if (has_pairs := _has_pairs(found)) or not (rows or cut):
                    title, rows, cut = sheet.title, found, is_cut
                if has_pairs:
                    break
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise HeedmapError(f"{name} is a damaged workbook ({error}). Save it again.") from None
    if len(book.worksheets) > 1:
        note(f"only the sheet {title!r} was read")
    if cut:
        if not _has_pairs(rows):
            raise HeedmapError(
                f"{name} has cells past column {MOST_COLUMNS}, which is the last that is read. "
                "Move the sentences into the first columns."
            )
        note(f"only the first {MOST_COLUMNS} columns were read")
    return Table(rows)
