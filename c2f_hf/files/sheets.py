"""The sheets of an Excel workbook.

openpyxl comes through importlib, or transformers would demand it of every checkpoint.
"""

import datetime
import io
import warnings
from importlib import import_module
from typing import Any

from ..errors import InputError
from .delimited import Row, Unusable
from .spelled_json import JsonNumber


def read_sheets(content: bytes) -> dict[str, list[Row]]:
    """The non-empty rows of each sheet, by its title."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which don't matter here
            results, formulas = (_workbook(content, data_only) for data_only in (True, False))
            return {
                shown.title: _rows(shown, typed)
                for shown, typed in zip(results.worksheets, formulas.worksheets, strict=True)
            }
    except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
        raise InputError(f"is not a readable .xlsx workbook ({error})") from None


def _workbook(content: bytes, data_only: bool) -> Any:
    openpyxl = import_module("openpyxl")
    reader = openpyxl.reader.excel.ExcelReader(
        io.BytesIO(content), read_only=True, data_only=data_only
    )

    def read_strings() -> None:
        """With their escapes. openpyxl undoes some, after which `_x000D_` may be one or be text."""
        if table := reader.package.find(openpyxl.xml.constants.SHARED_STRINGS):
            root = openpyxl.xml.functions.fromstring(reader.archive.read(table.PartName[1:]))
            texts = map(openpyxl.cell.text.Text.from_tree, root.findall("{*}si"))
            reader.shared_strings = [text.content for text in texts]

    reader.read_strings = read_strings
    reader.read()
    return reader.wb


def _rows(shown: Any, typed: Any) -> list[Row]:
    shown.reset_dimensions()  # some writers declare too small a range
    typed.reset_dimensions()
    pairs = enumerate(zip(shown.rows, typed.rows, strict=True), 1)
    return [row for number, cells in pairs if (row := Row(number, [*map(_text, *cells)])).filled]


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
    if isinstance(value, int | float):
        return JsonNumber(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    unescape = import_module("openpyxl.utils.escape").unescape
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n")
