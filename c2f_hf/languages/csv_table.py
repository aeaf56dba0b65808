"""A CSV or TSV file as the one table of a SQLite database."""

import logging
import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from ..errors import MAX_CSV_BYTES, MAX_NAMES, InputError, check_limit
from ..files.delimited import Row, read_delimited
from ..files.text_encodings import decode
from .sql_schema import quoted

logger = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")

_MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])  # among numbers
_UNITS = str.maketrans("", "", "$€£¥%\u00a0\u202f")
# A leading zero, or more digits than a float holds, marks a code. The second has a decimal comma.
_NUMBERS = {
    ",": re.compile(
        r"-?(?:(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?|\.\d+)(?:[eE][-+]\d\d)?"
    ),
    ".": re.compile(r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"),
}


def load_csv(path: Path, connection: sqlite3.Connection) -> None:
    """The table is named after the file. Columns of numbers become numeric, and blanks NULL."""
    check_limit(path.stat().st_size, MAX_CSV_BYTES, "as CSV, it", "bytes")
    content = path.read_bytes()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("it is a workbook: save it as CSV")
    text = decode(content, None, lambda note: logger.warning("%s %s", path, note.split(";")[0]))
    rows, separator = read_delimited(text, lambda _: False)
    names, body = _header_and_body(rows, separator)
    columns = [_typed([row.cell(k).strip() for row in body], separator) for k in range(len(names))]
    declared = (f"{quoted(name)} {kind}" for name, (kind, _) in zip(names, columns, strict=True))
    table = quoted(re.sub("(?i)^sqlite_", "", path.stem.encode(errors="replace").decode()))
    connection.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
    with connection:
        cells = zip(*(cells for _, cells in columns), strict=True)
        connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(names))})", cells)


def _header_and_body(rows: list[Row], separator: str) -> tuple[list[str], list[Row]]:
    if not rows:
        raise InputError("it is empty")
    # A title fills one cell, above a table that fills more.
    is_wide = sum(row.filled > 1 for row in rows[:100]) > len(rows[:100]) / 2
    start = next(k for k, row in enumerate(rows) if row.filled > is_wide)
    header = rows[start]
    body = [row for row in rows[start + 1 :] if row.cells != header.cells]
    if not body:
        raise InputError("it has no rows below its header")
    if _typed(header.cells, separator)[0] != "TEXT":
        raise InputError(f"row {header.number} has numbers, where the columns' names are needed")
    check_limit(width := len(header.cells), MAX_NAMES - 1, "it", "columns")
    if long := next((row for row in body if "".join(row.cells[width:]).strip()), None):
        raise InputError(
            f"row {long.number} has {len(long.cells)} cells where {width} are expected: "
            f"put quotes around a cell that contains {separator!r}"
        )
    while not header.cell(width - 1).strip() and not any(r.cell(width - 1).strip() for r in body):
        width -= 1
    names: dict[str, str] = {}
    for number, cell in enumerate(header.cells[:width], 1):
        name = " ".join(cell.split()) or f"column {number}"
        while name.lower() in names:
            name += f" {number}"
        names[name.lower()] = name
    return list(names.values()), body


def _typed(cells: Sequence[str], separator: str) -> tuple[str, list[str | None]]:
    """A column's type, and its cells as SQLite is to read them."""
    distinct = {cell for cell in set(cells) if cell.lower() not in _MISSING}
    for thousands in ".," if separator == ";" and any("," in c for c in distinct) else ",.":
        bare = (cell.translate(_UNITS).strip() for cell in distinct)
        if distinct and all(map(_NUMBERS[thousands].fullmatch, bare)):
            numerals = {
                cell: cell.translate(_UNITS).strip().replace(thousands, "").replace(",", ".")
                for cell in distinct
            }
            is_whole = all(numeral.lstrip("-").isdigit() for numeral in numerals.values())
            return "INTEGER" if is_whole else "REAL", list(map(numerals.get, cells))
    return "TEXT", [cell or None for cell in cells]
