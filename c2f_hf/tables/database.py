"""Running SQL on a database that the user named: read-only, and for a limited time."""

import os
import sqlite3
import stat
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, first_line, naming
from ..sql.sql_dialects import sqlglot
from ..text.language import Language, same_text
from .table_files import SUFFIXES
from .table_loading import load_tables

_MOST_SECONDS = 2.0
_MOST_ROWS = 1_000_000
_MOST_BYTES = 10_000_000  # of one value
_MOST_IN_ALL = 200_000_000  # bytes of text in one result
# Those that full-text tables use, and those that describe the schema.
_PRAGMAS = """data_version page_size table_info table_xinfo table_list index_list index_info
    foreign_key_list""".split()

_OPENING = threading.Lock()


class Rows(NamedTuple):
    columns: list[str]
    rows: list[tuple]
    is_cut: bool  # whether the query has more


class Database:
    """A SQLite file, or a table's file read into memory. `open_database` keeps the latest ones.

    Only SQLite may open a SQLite file. Closing any other descriptor of it would drop the locks
    that the rest of the process holds on it, and other processes could then overwrite its data.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._name, file = os.fspath(path), Path(path).expanduser()
        self._uri = file.resolve().as_uri() + "?mode=ro"
        self.doubts: dict[str, str] = {}  # why a column, by its label, can't be computed with
        with self._failing():
            if stat.S_ISDIR(file.stat().st_mode):
                raise InputError("it is a folder")
            if file.suffix.lower() in SUFFIXES and not self._is_sqlite():
                uri = f"file:/{uuid.uuid4().hex}?vfs=memdb"  # there while a connection is open
                self._memory = sqlite3.connect(uri, uri=True, check_same_thread=False)
                self._uri, self.doubts = uri + "&mode=ro", load_tables(file, self._memory)
        self.check()

    def _is_sqlite(self) -> bool:
        try:
            with closing(self._connect()) as connection:
                return connection.execute("PRAGMA page_count").fetchone()[0] > 0
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_NOTADB:
                raise
        return False

    def check(self) -> None:
        """Raise `InputError` if it is locked, damaged or empty."""
        with self.reading() as connection:
            if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                raise InputError("the database has no tables")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A read-only connection. A failure in the block names the file."""
        with self._failing(), closing(self._connect()) as connection:
            yield connection

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            with naming(self._name):
                yield
        except (RecursionError, UnicodeError) as error:
            raise InputError(f"{self._name}: can't be read ({first_line(error)})") from None
        except sqlite3.Error as error:
            raise InputError(f"{self._name}: not a readable SQLite database ({error})") from None

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._uri, _MOST_SECONDS, uri=True, isolation_level=None)

    def run(self, query: str, most_rows: int, seconds: float) -> Rows:
        """What a query returns, with text as bytes. Raises if it fails, writes or is too slow."""
        deadline, rows, size = time.monotonic() + seconds, list[tuple](), 0
        try:
            with closing(self._connect()) as connection:
                connection.execute("PRAGMA query_only = ON")  # no temporary tables either
                connection.text_factory = bytes
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_BYTES)
                connection.set_authorizer(_authorize)
                connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
                cursor = connection.execute(query)
                for row in islice(cursor, most_rows + 1):
                    rows.append(row)
                    size += sum(len(cell) for cell in row if isinstance(cell, bytes))
                    if size > _MOST_IN_ALL:
                        break
        except (sqlite3.Error, ValueError) as error:
            is_late = str(error) == "interrupted"
            reason = f"was stopped after {seconds:g} s" if is_late else f"failed: {error}"
            raise InputError(f"the query {reason}") from None
        if not cursor.description:
            raise InputError("the statement gives no rows")
        is_cut = len(rows) > most_rows or size > _MOST_IN_ALL
        return Rows([column[0] for column in cursor.description], rows[:most_rows], is_cut)

    def rows(self, query: str) -> list[tuple] | None:
        """What a query returns; None if it fails, writes or passes a limit."""
        with suppress(InputError):
            found = self.run(query, _MOST_ROWS, _MOST_SECONDS)
            return None if found.is_cut else found.rows
        return None

    def runs(self, query: str) -> bool:
        return self.rows(query) is not None

    def same_result(self, output: str, target: str) -> bool:
        """The same rows, in any order that the target's `ORDER BY` allows.

        A target that doesn't run is compared as text.
        """
        wanted = self.rows(target)
        if wanted is None:
            return same_text(output, target)
        rows = self.rows(output)
        if rows is None or Counter(rows) != Counter(wanted):
            return False
        if rows == wanted or (end := _end_of_order(target)) is None:
            return True
        # Breaking the target's ties one way, and then the other, shows which rows are tied.
        columns = range(1, len(wanted[0]) + 1)
        up, down = (
            self.rows(target[:end] + "".join(f", {c} {way}" for c in columns) + target[end:])
            for way in ("ASC", "DESC")
        )
        return _agreements(up or wanted, down or wanted) <= _agreements(rows, wanted)


def open_database(path: str | os.PathLike[str], language: Language) -> Database:
    if not language.is_sql:
        raise InputError(f"a database runs only SQL, and this parser writes {language.name}")
    with _OPENING:  # or each thread that asks meanwhile would load the file too
        return _opened(os.fspath(path), _version(Path(path).expanduser().resolve()))


@lru_cache(maxsize=4)
def _opened(path: str, version: object) -> Database:
    return Database(path)


def _version(path: Path) -> tuple[object, ...]:
    """What differs once a file has changed. A database in WAL mode changes in its log first."""
    version: list[object] = [path]
    for file in (path, Path(f"{path}-wal")):
        with suppress(OSError):
            if (status := file.stat()).st_size:  # a reader leaves an empty log
                version += status.st_ino, status.st_size, status.st_mtime_ns
    return tuple(version)


def _authorize(action: int, subject: str | None, *_: object) -> int:
    """The connection can't write to the database, but ATTACH and VACUUM INTO write other files.

    Writing itself can't be denied here, as a virtual table prepares such statements when it opens.
    """
    is_setting = action == sqlite3.SQLITE_PRAGMA and subject not in _PRAGMAS
    is_denied = is_setting or action == sqlite3.SQLITE_ATTACH
    return sqlite3.SQLITE_DENY if is_denied else sqlite3.SQLITE_OK


def _end_of_order(query: str) -> int | None:
    """Where the `ORDER BY` of the whole query ends, if it has one."""
    depth, end = 0, None
    for token in sqlglot().tokenize(query, "sqlite"):
        kind = token.token_type.name
        depth += (kind == "L_PAREN") - (kind == "R_PAREN")
        if not depth and kind in ("LIMIT", "SEMICOLON"):
            break
        if end or (not depth and kind == "ORDER_BY"):
            end = token.end + 1
    return end


def _agreements(one: list[tuple], other: list[tuple]) -> set[int]:
    """The lengths at which two lists have begun with the same rows, in whatever order."""
    surplus, lengths = Counter[tuple](), set()
    for length, pair in enumerate(zip(one, other, strict=True), 1):
        for row, step in zip(pair, (1, -1), strict=True):
            surplus[row] += step
            if not surplus[row]:
                del surplus[row]
        if not surplus:
            lengths.add(length)
    return lengths
