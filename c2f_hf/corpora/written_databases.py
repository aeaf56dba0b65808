"""The bundled, model-written databases with their questions. Their README gives the format."""

import random
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, shortened
from ..sql.sql_schema import quoted

FOLDER = Path(__file__).parent.parent / "data" / "databases"

_COLUMN = re.compile(
    r'(?P<name>"[^"]+"|\S+) (?P<type>key|text|number|date|timestamp|flag|->)(?P<gaps>\??)'
    r"(?: (?P<cells>.+))?"
)
_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)\.\.(-?\d+(?:\.(\d+))?)")
_DECLARED = {"text": "TEXT", "number": "NUMERIC", "date": "DATE", "timestamp": "DATETIME"}
_ROWS, _GAPS = 60, 0.25  # of a table that none refers to; the share of empty cells
_ONE_HELD_OUT_IN = 14


class Column(NamedTuple):
    name: str
    type: str
    has_gaps: bool
    cells: str
    comment: str


class Table(NamedTuple):
    name: str
    comment: str
    columns: list[Column]

    @property
    def key(self) -> Column | None:
        return next((column for column in self.columns if column.type == "key"), None)


class WrittenDatabase(NamedTuple):
    title: str
    tables: dict[str, Table]
    pairs: list[tuple[str, str]]
    family: str = ""  # how its file's name starts

    @property
    def is_held_out(self) -> bool:
        is_drawn = zlib.crc32(self.title.encode()) % _ONE_HELD_OUT_IN == 0
        return is_drawn or self.family == "published"

    def write(self, path: Path) -> Path:
        """As a SQLite file, with rows that are drawn alike every time."""
        chance = random.Random(self.title)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            for table in self.tables.values():
                connection.execute(self._definition(table))
                cells = [self._cells(table, column, chance) for column in table.columns]
                marks = ", ".join("?" * len(cells))
                insertion = f"INSERT INTO {quoted(table.name)} VALUES ({marks})"
                connection.executemany(insertion, zip(*cells, strict=True))
        return path

    def _definition(self, table: Table) -> str:
        def remark(comment: str) -> str:
            return f" /* {comment} */" if comment else ""

        lines = []
        for column in table.columns:
            key = self.tables[column.cells].key if column.type == "->" else column
            declared = _DECLARED.get(column.type) or ("TEXT" if key and key.cells else "INTEGER")
            declared += " PRIMARY KEY" * (column.type == "key")
            declared += f" REFERENCES {quoted(column.cells)}" * (column.type == "->")
            lines.append(f"{quoted(column.name)} {declared}{remark(column.comment)}")
        return f"CREATE TABLE {quoted(table.name)} ({remark(table.comment)}\n{', '.join(lines)})"

    def _size(self, table: Table) -> int:
        """One that others refer to has a row for each of its names."""
        if table.key and table.key.cells:
            return len(table.key.cells.split("|"))
        others = (column for other in self.tables.values() for column in other.columns)
        if not any(column.type == "->" and column.cells == table.name for column in others):
            return _ROWS
        return max(8, *(len(column.cells.split("|")) for column in table.columns))

    def _cells(self, table: Table, column: Column, chance: random.Random) -> list[object]:
        size = self._size(table)
        cells: list[object]
        if column.type == "key":
            return [*column.cells.split("|")] if column.cells else [*range(1, size + 1)]
        if column.type == "text":  # each at least once, if there is room
            listed = column.cells.split("|")
            cells = [*listed[:size], *chance.choices(listed, k=size)[: max(size - len(listed), 0)]]
            first = len(listed)
        else:
            first, other = 0, self.tables.get(column.cells)
            if column.type == "->" and other and other.key:
                cells = chance.choices(self._cells(other, other.key, chance)[1:], k=size)
            else:
                cells = [_drawn(column, chance) for _ in range(size)]
        for k in range(first, size) if column.has_gaps else ():
            cells[k] = None if chance.random() < _GAPS else cells[k]
        return chance.sample(cells, size)


def _drawn(column: Column, chance: random.Random) -> object:
    if column.type == "flag":
        return chance.randrange(2)
    if not (match := _RANGE.fullmatch(column.cells)):
        raise InputError(f"the column {column.name} needs a range, as in 1..9, or a table's key")
    least, most, decimals = float(match[1]), float(match[2]), len(match[3] or "")
    if column.type == "number":
        return round(chance.uniform(least, most), decimals or None)
    days = 365 * (most + 1 - least) * chance.random()
    moment = datetime(int(least), 1, 1) + timedelta(days)
    return f"{moment:%Y-%m-%d}" if column.type == "date" else f"{moment:%Y-%m-%d %H:%M:%S}"


def read_databases(path: Path) -> Iterator[WrittenDatabase]:
    for block in re.split(r"(?m)^# ", path.read_text("utf-8"))[1:]:
        title, *lines = filter(None, map(str.strip, block.splitlines()))
        database = WrittenDatabase(title, {}, [], path.stem.rpartition("-")[0])
        columns = list[Column]()
        for line in lines:
            question, _, query = line.rpartition(" => ")
            line, _, comment = line.partition(" -- ")
            if question:
                database.pairs.append((question, query))
            elif line.startswith("@ "):
                name = line[2:].strip('"')
                database.tables[name] = Table(name, comment, columns := [])
            elif match := _COLUMN.fullmatch(line):
                name, type_, gaps, cells = match.groups("")
                columns.append(Column(name.strip('"'), type_, bool(gaps), cells, comment))
            else:
                raise InputError(f"{path.name}: {shortened(line)} is no column and no question")
        yield database


def bundled_databases() -> list[WrittenDatabase]:
    return [one for path in sorted(FOLDER.glob("*.txt")) for one in read_databases(path)]
