"""Running SQL on a database that the user named: read-only, and for a limited time."""

import os
import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from ..errors import InputError
from ..text.language import Language, same_text
from .language_sql import SqlLanguage
from .sql_dialects import sqlglot

_MOST_SECONDS = 2.0
_MOST_ROWS = 1_000_000
_MOST_BYTES = 10_000_000  # of one value
_WRITE_AHEAD = slice(18, 20), b"\2\2"  # where a file's header says that it is in WAL mode
# Those that full-text tables use, and those that describe the schema.
_PRAGMAS = """data_version page_size table_info table_xinfo table_list index_list index_info
    foreign_key_list""".split()


class Database:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().resolve()
        try:
            with self._path.open("rb") as file:
                self._has_log = file.read(100)[_WRITE_AHEAD[0]] == _WRITE_AHEAD[1]
            with closing(self._connect()) as connection:
                has_tables = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        except (OSError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", error)
            raise InputError(f"{path}: not a readable SQLite database ({reason})") from None
        if not has_tables:
            raise InputError(f"{path}: the database has no tables")

    def _connect(self) -> sqlite3.Connection:
        """A reader makes a WAL database's side files, and can't remove them. They are needed
        only while another program has the database open, and then they are there."""
        uri, log, index = (self._path.as_uri() + "?mode=ro", *self._side_files())
        is_abandoned = self._has_log and log and not index  # by a crash, or in a copy
        if is_abandoned:
            uri += f"&vfs={'win32' if os.name == 'nt' else 'unix'}-none"
        elif self._has_log and not log:
            uri += "&immutable=1"
        connection = sqlite3.connect(uri, uri=True, isolation_level=None)
        if is_abandoned:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the index in memory
        connection.execute("PRAGMA query_only = ON")
        return connection

    def _side_files(self) -> list[bool]:
        return [Path(f"{self._path}-{name}").exists() for name in ("wal", "shm")]

    def rows(self, query: str) -> list[tuple] | None:
        """What a query returns; None if it fails, writes or passes a limit."""
        deadline = time.monotonic() + _MOST_SECONDS
        with closing(self._connect()) as connection:
            connection.text_factory = bytes
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_BYTES)
            connection.set_authorizer(_authorize)
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
            try:
                cursor = connection.execute(query)
                rows = cursor.fetchmany(_MOST_ROWS + 1)
            except (sqlite3.Error, ValueError):
                return None
            return rows if cursor.description and len(rows) <= _MOST_ROWS else None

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
    if not isinstance(language, SqlLanguage):
        raise InputError(f"a database runs only SQL, and this parser writes {language.name}")
    return Database(path)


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
