"""The sheet of a workbook that holds pairs."""

from collections.abc import Callable

from ..errors import InputError
from ..files.delimited import Row
from ..files.sheets import read_sheets
from .columns import Wanted, find_header


def read_workbook(content: bytes, wanted: Wanted, note: Callable[[str], None]) -> list[Row]:
    """Its non-empty rows."""
    sheets = read_sheets(content)
    tables = [name for name, rows in sheets.items() if any(row.filled > 1 for row in rows)]
    chosen = [name for name in tables if find_header(sheets[name], wanted) is not None] or tables
    if len(chosen) > 1:
        raise InputError(f"has pairs on several sheets ({', '.join(chosen)}): save one to a file")
    if chosen and len(tables) > 1:
        note(f"only the sheet {chosen[0]!r} was read")
    return sheets[chosen[0]] if chosen else next(iter(sheets.values()), [])
