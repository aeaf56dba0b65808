"""What a parser knows of the tables that it is asked about, and reading that from a database."""

import math
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..errors import MAX_NAMES, InputError, check_limit
from ..languages.database import Database
from ..languages.sql_schema import (
    DATE,
    FLAG,
    NUMBER,
    TEXT,
    Name,
    Reference,
    Schema,
    quoted,
    type_declared,
)
from .cells import Cells

_MOST_READ = 12_000_000  # cells; past that, rows are skipped at even intervals
_MOST_VALUES = 1_000_000  # distinct ones, past which only columns with `_FEW` take more
_FEW = 2_000
_LONGEST_VALUE = 100  # bytes
_CELLS_AT_ONCE = 100_000
_SAMPLE = 200  # rows that tell a column's type
_ISO_DATE = re.compile(rb"\d{4}-\d\d-\d\d([T ].*)?")


class Catalog(NamedTuple):
    schema: Schema
    cells: Cells | None = None


_catalogs: WeakKeyDictionary[Database, Catalog] = WeakKeyDictionary()
_READING = threading.Lock()


def catalog_of(database: Database) -> Catalog:
    """It is read once for each version of the file."""
    if database not in _catalogs:
        with _READING, database.reading() as connection:
            if database not in _catalogs:
                _catalogs[database] = _read(connection)
    return _catalogs[database]


def _read(connection: sqlite3.Connection) -> Catalog:
    connection.execute("BEGIN")  # so that all is read from one state of the file
    stored, others = _tables(connection)
    columns = [name for table in stored for name in _declared(connection, table)]
    for table in others:
        with suppress(sqlite3.OperationalError):  # it needs a table or an extension that is gone
            columns += _declared(connection, table)
    if not columns:
        raise InputError("the database has no tables")
    check_limit(len(columns), MAX_NAMES, "the schema", "columns")
    references = [own for table in stored for own in _references(connection, table)]

    connection.text_factory = bytes
    typed, texts = list[Name](), dict[str, list[Name]]()
    for table, group in groupby(columns, key=lambda name: name.table):
        own = list(group)
        own = _with_true_types(connection, own) if table in stored else own
        typed += own
        if table in stored and (found := [name for name in own if name.type == TEXT]):
            texts[table] = found
    return Catalog(Schema(typed, references), _read_cells(connection, texts))


def _tables(connection: sqlite3.Connection) -> tuple[list[str], list[str]]:
    """The ordinary tables; and the views and virtual ones, whose rows may take any time to read."""
    listed = connection.execute(
        "SELECT name, type = 'view', sql LIKE 'CREATE VIRTUAL%' FROM sqlite_master "
        "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY rowid"
    ).fetchall()
    shadows = tuple(f"{name}_" for name, _, is_virtual in listed if is_virtual)
    stored = [name for name, *kinds in listed if not any(kinds) and not name.startswith(shadows)]
    return stored, [name for name, *kinds in listed if any(kinds)]


def _declared(connection: sqlite3.Connection, table: str) -> list[Name]:
    query = "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != 1"
    rows = connection.execute(query, [table])
    return [Name(table, name, type_declared(kind), bool(key)) for name, kind, key in rows]


def _references(connection: sqlite3.Connection, table: str) -> Iterator[Reference]:
    query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'
    for (_, other), rows in groupby(connection.execute(query, [table]), key=lambda row: row[:2]):
        _, _, columns, targets = zip(*rows, strict=True)
        yield Reference(table, columns, other, targets)


def _select(columns: Sequence[Name], cell: str) -> str:
    listed = ", ".join(cell.format(quoted(str(name.column))) for name in columns)
    return f"SELECT {listed} FROM {quoted(columns[0].table)}"


def _with_true_types(connection: sqlite3.Connection, columns: list[Name]) -> list[Name]:
    """SQLite keeps any value in any column, and dates as text, so the first rows have a say."""
    cell = "CASE typeof({0}) WHEN 'text' THEN substr({0}, 1, 40) "
    cell += "WHEN 'blob' THEN NULL ELSE {0} END"
    rows = connection.execute(f"{_select(columns, cell)} LIMIT {_SAMPLE}").fetchall()
    typed = []
    for k, column in enumerate(columns):
        sample = [row[k] for row in rows if row[k] not in (None, b"")]
        texts = [own for own in sample if isinstance(own, bytes)]
        if 2 * len(texts) > len(sample):
            column = column._replace(type=DATE if all(map(_ISO_DATE.fullmatch, texts)) else TEXT)
        elif sample and column.type != FLAG:
            column = column._replace(type=FLAG if {*sample} == {0, 1} else NUMBER)
        typed.append(column)
    return typed


def _read_cells(connection: sqlite3.Connection, texts: dict[str, list[Name]]) -> Cells:
    sizes = {
        table: connection.execute(f"SELECT count(*) FROM {quoted(table)}").fetchone()[0] * len(own)
        for table, own in texts.items()
    }
    values, whole = dict[Name, dict[bytes | None, None]](), set[Name]()
    budget, room = _MOST_READ, _MOST_VALUES
    for done, table in enumerate(sorted(texts, key=sizes.__getitem__)):  # small ones are whole
        step = math.ceil(max(sizes[table], 1) / (budget / (len(texts) - done)))
        budget -= sizes[table] // step
        found = {column: dict[bytes | None, None]() for column in texts[table]}
        whole.update(found if step == 1 else ())
        for rows in _batches(connection, texts[table], step, sizes[table] // len(found)):
            for (column, seen), cells in zip(found.items(), zip(*rows, strict=True), strict=True):
                if room > 0 or len(seen) < _FEW:
                    room += len(seen)
                    seen.update(dict.fromkeys(cells))
                    room -= len(seen)
                else:
                    whole.discard(column)
        values |= found
    whole -= {
        name for name, own in values.items() if any(len(v or "") > _LONGEST_VALUE for v in own)
    }
    return Cells({column: _texts(own) for column, own in values.items()}, whole)


def _batches(
    connection: sqlite3.Connection, columns: Sequence[Name], step: int, rows: int
) -> Iterator[list[tuple]]:
    """One row in every `step`. A table that has no row ids gives as many from its start."""
    query = _select(columns, f"substr({{}}, 1, {_LONGEST_VALUE + 1})")
    try:
        cursor = connection.execute(query + f" WHERE _rowid_ % {step} = 0" * (step > 1))
    except sqlite3.OperationalError:
        cursor = connection.execute(f"{query} LIMIT {rows // step}")
    return iter(lambda: cursor.fetchmany(_CELLS_AT_ONCE // len(columns)), [])


def _texts(cells: dict[bytes | None, None]) -> Iterator[str]:
    """They are given up as they are read, to spare memory."""
    for cell in cells:
        if cell and len(cell) <= _LONGEST_VALUE:
            with suppress(UnicodeDecodeError):
                yield cell.decode()
    cells.clear()
