"""Excel workbooks."""

import datetime
import io
import warnings
from collections.abc import Callable
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from ..errors import InputError
from ..files.delimited import Row
from .columns import Unusable, Wanted, find_header


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """With their escapes. openpyxl undoes some, after which `_x000D_` may be one or be text."""
        if table := self.package.find(SHARED_STRINGS):
            entries = fromstring(self.archive.read(table.PartName[1:])).findall("{*}si")
            self.shared_strings = [Text.from_tree(entry).content for entry in entries]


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
        _Reader(io.BytesIO(content), read_only=True, data_only=flag) for flag in (True, False)
    )
    results.read()
    formulas.read()
    sheets = {}
    for shown, typed in zip(results.wb.worksheets, formulas.wb.worksheets, strict=True):
        shown.reset_dimensions()  # some writers declare too small a range
        typed.reset_dimensions()
        rows = (
            Row(number, [*map(_text, *cells)])
            for number, cells in enumerate(zip(shown.rows, typed.rows, strict=True), 1)
        )
        sheets[shown.title] = [row for row in rows if row.filled]
    return sheets


def _text(shown: Any, typed: Any) -> str:
    """A cell as near as can be to what the user sees. A formula never computed gives its text."""
    value = shown.value
    if shown.data_type == "e":
        cause = f"shows the error {value}: to keep text from being a formula, start it with '"
        return Unusable(value, cause)
    if value is None and shown.data_type != "str":  # which marks an empty result
        value = getattr(typed.value, "text", typed.value)  # an array formula is an object
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and set(shown.number_format) == {"0"}:
        return str(value).zfill(len(shown.number_format))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n")
