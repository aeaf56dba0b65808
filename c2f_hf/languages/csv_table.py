"""A CSV or TSV file as the one table of a SQLite database."""

import logging
import re
import sqlite3
from pathlib import Path

from ..errors import MAX_CSV_BYTES, MAX_NAMES, InputError, check_limit
from ..files.delimited import Row, read_delimited
from ..files.text_encodings import decode
from .csv_cells import typed
from .sql_schema import quoted

logger = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".tab", ".txt")


def load_csv(path: Path, connection: sqlite3.Connection) -> None:
    """The table is named after the file. Blank cells become NULL."""
    check_limit(path.stat().st_size, MAX_CSV_BYTES, "as CSV, it", "bytes")
    content = path.read_bytes()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("it is a workbook: save it as CSV")
    text = decode(content, None, lambda note: logger.warning("%s %s", path, note.split(";")[0]))
    rows, separator = read_delimited(text, lambda _: False)
    names, body = _header_and_body(rows, separator)
    columns = [typed([row.cell(k).strip() for row in body], separator) for k in range(len(names))]
    declared = []
    for name, column in zip(names, columns, strict=True):
        declared.append(f"{quoted(name)} {column.type}")
        if column.doubt:
            logger.warning("%s: the column %r is compared as text, as %s", path, name, column.doubt)
    table = quoted(re.sub("(?i)^sqlite_", "", path.stem.encode(errors="replace").decode()))
    connection.execute(f"CREATE TABLE {table} ({', '.join(declared)})")
    with connection:
        cells = zip(*(column.cells for column in columns), strict=True)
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
    if typed(header.cells, separator).type != "TEXT":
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
