"""Excel workbooks."""

import datetime
import io
import warnings
from collections.abc import Callable
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from ..errors import InputError
from .columns import Row, Wanted, find_header


def read_workbook(content: bytes, wanted: Wanted, note: Callable[[str], None]) -> list[Row]:
    """The non-empty rows of the one sheet that holds pairs."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which don't matter here
            sheets = _read_sheets(content)
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise InputError(f"is not a readable .xlsx workbook ({error})") from None

    tables = [name for name, rows in sheets.items() if any(row.filled > 1 for row in rows)]
    chosen = [name for name in tables if find_header(sheets[name], wanted) is not None] or tables
    if len(chosen) > 1:
        raise InputError(f"has pairs on several sheets ({', '.join(chosen)}): save one to a file")
    if chosen and len(tables) > 1:
        note(f"only the sheet {chosen[0]!r} was read")
    return sheets[chosen[0]] if chosen else next(iter(sheets.values()), [])


def _read_sheets(content: bytes) -> dict[str, list[Row]]:
    results, formulas = (
        openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
        for data_only in (True, False)
    )
    sheets = {}
    for shown, typed in zip(results.worksheets, formulas.worksheets, strict=True):
        shown.reset_dimensions()  # some writers declare too small a range
        typed.reset_dimensions()
        rows = (
            Row(
                number,
                [_text(a if a.value is not None else b) for a, b in zip(*cells, strict=True)],
            )
            for number, cells in enumerate(zip(shown.rows, typed.rows, strict=True), 1)
        )
        sheets[shown.title] = [row for row in rows if row.filled]
    return sheets


def _text(cell: Any) -> str:
    """A cell as near as can be to what the user sees."""
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n")
