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

_MOST_SECONDS = 2.0
_MOST_ROWS = 1_000_000
_MOST_BYTES = 10_000_000  # of one value
# Opening a file read-only would still let ATTACH and VACUUM INTO write other files.
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


class Database:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._uri = Path(path).resolve().as_uri() + "?mode=ro"
        try:
            with closing(sqlite3.connect(self._uri, uri=True)) as connection:
                has_tables = connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        except sqlite3.Error as error:
            raise InputError(f"{path}: not a readable SQLite database ({error})") from None
        if not has_tables:
            raise InputError(f"{path}: the database has no tables")

    def rows(self, query: str) -> Counter[tuple] | None:
        """What a query returns, in any order; None if it fails, writes or passes a limit."""
        deadline = time.monotonic() + _MOST_SECONDS
        with closing(sqlite3.connect(self._uri, uri=True)) as connection:
            connection.text_factory = bytes
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_BYTES)
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000)
            try:
                cursor = connection.execute(query)
                rows = cursor.fetchmany(_MOST_ROWS + 1)
            except (sqlite3.Error, ValueError):
                return None
            return Counter(rows) if cursor.description and len(rows) <= _MOST_ROWS else None

    def runs(self, query: str) -> bool:
        return self.rows(query) is not None

    def same_result(self, output: str, target: str) -> bool:
        """A target that doesn't run is compared as text."""
        wanted = self.rows(target)
        if wanted is None:
            return same_text(output, target)
        return self.rows(output) == wanted


def open_database(path: str | os.PathLike[str], language: Language) -> Database:
    if not isinstance(language, SqlLanguage):
        raise InputError(f"a database runs only SQL, and this parser writes {language.name}")
    return Database(path)
