"""The first sheet of an xlsx workbook that has anything on it."""

import io
import warnings
from collections.abc import Callable

import openpyxl

from model.support.errors import HeedmapError
from model.training.corpus.tables import MOST_COLUMNS, Row, Table


def read_workbook(name: str, data: bytes, note: Callable[[str], object]) -> Table:
    rows: list[Row] = []
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                values = sheet.iter_rows(max_col=MOST_COLUMNS, max_row=2**20, values_only=True)
                for number, row in enumerate(values, 1):
                    if filled := [at for at, value in enumerate(row, 1) if value is not None]:
                        rows.append(
                            (number, ["" if v is None else str(v) for v in row[: filled[-1]]])
                        )
                if rows:
                    if len(book.worksheets) > 1:
                        note(f"only the sheet {sheet.title!r} was read")
                    break
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise HeedmapError(f"{name} is a damaged workbook ({error}). Save it again.") from None
    return Table(rows)
