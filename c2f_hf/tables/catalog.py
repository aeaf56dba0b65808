"""What a parser knows of the tables that it is asked about, and reading that from a database."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..errors import MAX_NAMES, InputError, check_limit
from ..sql.sql_definitions import read_schema
from ..sql.sql_schema import (
    DATE,
    NUMBER,
    TEXT,
    Name,
    Reference,
    Schema,
    Storage,
    declared_as,
    quoted,
)
from .cells import Cells
from .column_types import ODD_CELLS, among_days, among_numbers, by_sample, of_texts
from .database import Database
from .stand_ins import compiles, stand_in

logger = logging.getLogger(__name__)

_MOST_READ = 12_000_000  # cells; past that, rows are skipped at even intervals
_MOST_VALUES = 1_000_000  # distinct ones, past which only columns with `_FEW` take more
_FEW = 2_000
_LONGEST_VALUE = 100  # characters
_CELLS_AT_ONCE = 100_000
_SAMPLE = 200  # cells that tell a column's type
_VIEW_SECONDS, _ALL_VIEWS_SECONDS = 2.0, 10.0  # as their rows may take any time to come


class Catalog(NamedTuple):
    schema: Schema
    cells: Cells | None = None


@dataclass
class _Table:
    """A table or a view, with what has been found out about it."""

    name: str
    columns: list[Name]
    is_stored: bool  # and so neither a view nor virtual
    rows: int = 0
    storage: dict[Name, Storage] = field(default_factory=dict)  # by the columns' first `Name`s
    texts: dict[Name, dict[str, None]] = field(default_factory=dict)
    whole: set[Name] = field(default_factory=set)
    definition: str = ""

    @property
    def source(self) -> str:
        """An index may need a collation that only the database's own program has."""
        return quoted(self.name) + (" NOT INDEXED" if self.is_stored else "")

    @property
    def text_columns(self) -> list[Name]:
        return [column for column in self.columns if column.type == TEXT]


_catalogs: WeakKeyDictionary[Database, Catalog] = WeakKeyDictionary()
_READING = threading.Lock()


def catalog_of(database: Database) -> Catalog:
    """It is read once for each version of the file."""
    if database not in _catalogs:
        with _READING, database.reading() as connection:
            if database not in _catalogs:
                _catalogs[database] = _Reader(connection).catalog(database.doubts)
    return _catalogs[database]


class _Reader:
    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN")  # so that all is read from one state of the file
        connection.text_factory = lambda text: text.decode(errors="surrogateescape")
        self._connection, self._run = connection, connection.execute
        self._view_seconds, self._room = _ALL_VIEWS_SECONDS, _MOST_VALUES

    def catalog(self, doubts: Mapping[str, str]) -> Catalog:
        if not (tables := list(self._tables())):
            raise InputError("the database has no tables")
        check_limit(sum(len(t.columns) for t in tables), MAX_NAMES, "the schema", "columns")
        for table in tables:
            with self._patience(table):
                self._find_types(table)
        self._read_texts(tables)

        storage, texts, whole, unique = dict[Name, Storage](), {}, [], []
        for table in tables:
            for column in table.columns:
                name, stored = column, table.storage.get(column, Storage())
                if found := table.texts.pop(column, None):
                    has_gaps = found.pop("", "") is None
                    kind, stored = of_texts(found, has_gaps)
                    stored = stored._replace(has_blanks=has_gaps)
                    texts[name := column._replace(type=kind)] = _usable(found)
                    unique += [name] if len(found) == table.rows else []
                whole += [name] if column in table.whole else []
                storage[name] = stored._replace(doubt=doubts.get(name.label, stored.doubt))
        cells = Cells(texts, whole)
        labelled = {c.label: s._replace(spellings=cells.spellings(c)) for c, s in storage.items()}
        ordinary = [table for table in tables if table.is_stored]
        references = [key for table in ordinary for key in self._keys(table)]
        queries = {t.name: stand_in(self._connection, t.columns, t.rows) for t in ordinary}
        stand_ins = {name: query for name, query in queries.items() if query}
        described = {k: text for t in ordinary for k, text in _comments(t.definition).items()}
        guesses = cells.references_to(unique)
        schema = Schema(storage, references, (), labelled, stand_ins, described, guesses)
        return Catalog(schema, cells)

    def _tables(self) -> Iterator[_Table]:
        """The ordinary ones first. Those in which a virtual table keeps its data are left out."""
        listed = self._run(
            "SELECT m.name, l.type = 'table', sql FROM sqlite_master m JOIN pragma_table_list l "
            "ON l.schema = 'main' AND l.name = m.name WHERE m.type IN ('table', 'view') "
            "AND l.type != 'shadow' AND m.name NOT LIKE 'sqlite!_%' ESCAPE '!' "
            "ORDER BY 2 DESC, m.rowid"
        )
        for name, is_stored, definition in listed.fetchall():
            table = _Table(name, [], bool(is_stored), definition=definition)
            if not compiles(self._connection, f"SELECT * FROM {table.source}"):
                logger.warning("The table %r is left out, as SQLite alone can't read it", name)
                continue
            query = "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != 1"
            for column, kind, key in self._run(query, [name]):
                table.columns.append(Name(name, column, declared_as(kind).type, bool(key)))
            yield table

    @contextmanager
    def _patience(self, table: _Table) -> Iterator[None]:
        """What a view or a virtual table has not given in time stays unknown."""
        if table.is_stored:
            yield
            return
        began = time.monotonic()
        deadline = began + min(_VIEW_SECONDS, self._view_seconds)
        self._connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
        with suppress(sqlite3.OperationalError, sqlite3.DataError):
            yield
        self._connection.set_progress_handler(None, 0)
        self._view_seconds -= time.monotonic() - began

    def _find_types(self, table: _Table) -> None:
        cell = "CASE typeof({0}) WHEN 'text' THEN nullif(substr({0}, 1, 40), '') "
        cell += "WHEN 'blob' THEN NULL ELSE {0} END"
        rows = self._run(f"{_select(table, table.columns, cell)} LIMIT {_SAMPLE}").fetchall()
        samples = {}
        for k, column in enumerate(table.columns):
            sample = [row[k] for row in rows if row[k] is not None]
            if len(rows) == _SAMPLE and len(sample) < _SAMPLE / 10:
                sample = self._cells(table, column, cell, f"({cell}) IS NOT NULL")
            kind, form = by_sample(column, sample)
            table.columns[k] = column._replace(type=kind)
            table.storage |= {table.columns[k]: Storage(form)} if form else {}
            numbers = [cell for cell in sample if not isinstance(cell, str)]
            samples[table.columns[k]] = numbers, any(row[k] is None for row in rows)
        # One pass over all rows shows which columns have cells unlike those of the sample.
        plain = [c for c in table.columns if c.type in (NUMBER, DATE) and c not in table.storage]
        tests = [f"max({ODD_CELLS[c.type].format(quoted(str(c.column)))})" for c in plain]
        query = f"SELECT {', '.join(['count(*)', *tests])} FROM {table.source}"
        table.rows, *flags = self._run(query).fetchone()
        for column in (column for column, is_odd in zip(plain, flags, strict=True) if is_odd):
            # Timestamps all count as one, or they would crowd out the other odd cells.
            shape = "CASE WHEN {0} GLOB '????-??-??[T ]??:*' THEN '2000-01-01 00:00' "
            shape += "ELSE CAST(substr({0}, 1, 40) AS TEXT) END"
            odd = self._cells(table, column, shape, ODD_CELLS[column.type])
            stored = (among_days if column.type == DATE else among_numbers)(odd)
            table.storage[column] = stored._replace(has_blanks="" in odd)
        for column in (column for column in plain if column.type == NUMBER and samples[column][0]):
            self._describe_numbers(table, column, *samples[column])

    def _describe_numbers(
        self, table: _Table, column: Name, sample: Sequence[float], has_nulls: bool
    ) -> None:
        extent = min(sample), max(sample)
        is_small = max(map(abs, extent)) <= 1
        is_fraction = is_small and not self._cells(table, column, "1", "abs({0}) > 1")
        steps = [later - earlier for earlier, later in pairwise(sample)]
        is_serial = column == table.columns[0] and len(steps) > 2 and {*steps} == {1}
        table.storage[column] = table.storage.get(column, Storage())._replace(
            extent=extent, is_fraction=is_fraction, is_serial=is_serial, has_nulls=has_nulls
        )

    def _cells(self, table: _Table, column: Name, cell: str, test: str) -> list:
        """Some different cells of those that pass a test."""
        name = quoted(str(column.column)) + " COLLATE BINARY"
        query = f"SELECT DISTINCT {cell} FROM {{1}} WHERE {test} LIMIT {_SAMPLE}"
        return [found for (found,) in self._run(query.format(name, table.source))]

    def _read_texts(self, tables: Sequence[_Table]) -> None:
        def size(table: _Table) -> int:
            return table.rows * len(table.text_columns)

        budget = _MOST_READ
        waiting = sorted(
            (t for t in tables if t.text_columns), key=lambda t: (not t.is_stored, size(t))
        )
        for done, table in enumerate(waiting):  # small ones are whole
            step = math.ceil(max(size(table), 1) / max(budget / (len(waiting) - done), 1))
            budget -= size(table) // step
            with self._patience(table):
                self._read_rows(table, step)

    def _read_rows(self, table: _Table, step: int) -> None:
        """One row in every `step`. A table that has no row ids gives as many from its start."""
        columns = table.text_columns
        cell = f"CAST(substr({{}}, 1, {_LONGEST_VALUE + 1}) AS TEXT)"
        query = _select(table, columns, cell)
        has_ids = compiles(self._connection, f"SELECT _rowid_ FROM {table.source}")
        has_ids &= table.is_stored
        most = f" WHERE _rowid_ % {step} = 0" if has_ids else f" LIMIT {table.rows // step}"
        cursor = self._run(query + (most if step > 1 else ""))
        found = table.texts = {column: {} for column in columns}
        whole = set(columns if step == 1 else ())
        while rows := cursor.fetchmany(_CELLS_AT_ONCE // len(columns)):
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
                if self._room > 0 or len(found[column]) < _FEW:
                    self._room += len(found[column])
                    found[column].update(dict.fromkeys(cells))
                    found[column].pop(None, None)  # type: ignore[call-overload]
                    self._room -= len(found[column])
                else:
                    whole.discard(column)
        table.whole = {c for c in whole if not any(map(_is_too_long, found[c]))}

    def _keys(self, table: _Table) -> Iterator[Reference]:
        query = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) '
        listed = self._run(query + "ORDER BY id DESC, seq", [table.name])
        for (_, other), rows in groupby(listed, key=lambda row: row[:2]):
            _, _, columns, targets = zip(*rows, strict=True)
            yield Reference(table.name, columns, other, targets)


def _select(table: _Table, columns: Sequence[Name], cell: str) -> str:
    names = (quoted(str(column.column)) + " COLLATE BINARY" for column in columns)
    return f"SELECT {', '.join(map(cell.format, names))} FROM {table.source}"


def _comments(definition: str) -> Mapping[str, str]:
    with suppress(InputError):  # SQLite has read it, so no more than its comments is lost
        return read_schema(definition).descriptions
    return {}


def _is_too_long(text: str) -> bool:
    return len(text) > _LONGEST_VALUE


def _usable(texts: dict[str, None]) -> Iterator[str]:
    """Those that are whole and valid UTF-8. They are given up as they are read, to spare memory."""
    for text in texts:
        if not _is_too_long(text) and (
            text.isascii() or text == text.encode(errors="replace").decode()
        ):
            yield text
    texts.clear()
