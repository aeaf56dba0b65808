"""Loading a file's tables into SQLite, with numbers and dates in the form that it can compare."""

import logging
import re
import sqlite3
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..files.spelled_json import JsonNumber
from ..sql.sql_schema import Name, quoted
from .cell_dates import from_serial, read_dates
from .cell_numbers import NumberColumn, is_code, is_placeholder
from .table_files import TextTable, read_tables
from .totals import Cell, total_rows

logger = logging.getLogger(__name__)

_SERIAL_DAYS = 10_000, 80_000  # as spreadsheets count them, from 1927 to 2119
_names_a_date = re.compile(r"(?i:(?<![a-z])(?:date|datum|fecha|dob)(?![a-z]))|[a-z]Date\b").search


class _Column(NamedTuple):
    type: str
    cells: list[Cell]
    doubt: str = ""  # why it can't be compared or added up


def load_tables(path: Path, connection: sqlite3.Connection) -> dict[str, str]:
    """Returns, by their labels, why some columns can't be compared or added up."""

    def note(message: str) -> None:
        logger.warning("%s: %s", path, message)

    doubts: dict[str, str] = {}
    for table in read_tables(path, note):
        name, columns = re.sub("(?i)^sqlite_", "", table.name), _typed_columns(table, note)
        rows = list(zip(*(column.cells for column in columns), strict=True))
        totals = set(total_rows(rows, trusts_labels=True))
        if totals:
            numbers = ", ".join(str(table.rows[k].number) for k in sorted(totals)[:10])
            note(f"row {numbers} was set aside as a total")
            kept = [row for k, row in enumerate(table.rows) if k not in totals]
            columns = _typed_columns(table._replace(rows=kept), lambda _: None)
            rows = list(zip(*(column.cells for column in columns), strict=True))
        named = dict(zip(table.columns, columns, strict=True))
        declared = ", ".join(f"{quoted(title)} {column.type}" for title, column in named.items())
        connection.execute(f"CREATE TABLE {quoted(name)} ({declared})")
        with connection:
            holes = ",".join("?" * len(columns))
            connection.executemany(f"INSERT INTO {quoted(name)} VALUES ({holes})", rows)
        doubts |= {Name(name, title).label: c.doubt for title, c in named.items() if c.doubt}
    return doubts


def _typed_columns(table: TextTable, note: Callable[[str], None]) -> list[_Column]:
    cells = [[_tidy(row.cell(k)) for row in table.rows] for k in range(len(table.columns))]
    numbers = [
        NumberColumn({cell: None for cell in column if not isinstance(cell, JsonNumber)})
        for column in cells
    ]
    # What one column shows of the file's decimal mark holds for those that could have either.
    shown = {column.marks[0] for column in numbers if len(column.marks) == 1}
    columns = []
    for name, texts, amounts in zip(table.columns, cells, numbers, strict=True):
        has_commas = any("," in amount.digits for amount in amounts.amounts.values())
        usual = next(iter(shown)) if len(shown) == 1 else None
        usual = usual or ("." if has_commas and table.separator != ";" else None)
        columns.append(column := _typed(name, texts, amounts, usual))
        words = (c for c in column.cells if isinstance(c, str) and column.type != "TEXT")
        if not column.doubt and (word := next(words, None)):
            note(f"among the numbers of {name!r}, {word!r} counts as empty")
    return columns


def _tidy(cell: str) -> str:
    return cell if isinstance(cell, JsonNumber) else unicodedata.normalize("NFC", cell.strip())


def _typed(name: str, cells: Sequence[str], written: NumberColumn, mark: str | None) -> _Column:
    """A cell that can't be converted stays as it is, so nothing is lost."""
    typed = {cell: float(cell) for cell in cells if isinstance(cell, JsonNumber)}
    distinct = dict.fromkeys(cells)
    as_text = _Column("TEXT", [str(cell) or None for cell in cells])
    dates, doubt = read_dates(distinct)
    if dates:
        return _Column("TEXT", [dates.get(cell) or _word(cell) for cell in cells], doubt)
    is_typed = bool(typed) and len(typed) >= len(written.words)
    if doubt or not (written.marks or is_typed) or any(map(is_code, distinct)):
        return as_text._replace(doubt=doubt)
    numerals, doubt = written.numerals(mark) if written.marks else ({}, "")
    numbers = typed | {cell: float(numeral) for cell, numeral in numerals.items()}
    if not numbers:
        return as_text._replace(doubt=doubt)
    least, most = _SERIAL_DAYS
    if _names_a_date(name) and all(least < number < most for number in numbers.values()):
        days = {cell: from_serial(number) for cell, number in numbers.items()}
        return _Column("TEXT", [days.get(cell) or _word(cell) for cell in cells], doubt)
    is_whole = all(numeral.lstrip("-").isdecimal() for numeral in (*typed, *numerals.values()))
    converted = [numbers[cell] if cell in numbers else _word(cell) for cell in cells]
    return _Column("INTEGER" if is_whole else "REAL", converted, doubt)


def _word(cell: str) -> str | None:
    return None if is_placeholder(cell) else cell
