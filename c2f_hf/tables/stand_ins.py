"""A query to read in the place of a SQLite table that would give wrong answers, or none."""

import logging
import sqlite3
from collections.abc import Iterator, Sequence

from ..sql.sql_schema import Name, quoted
from .totals import is_total, total_rows

logger = logging.getLogger(__name__)

_MOST_TOTALLED = 100_000  # cells of a table in which totals are looked for


def stand_in(connection: sqlite3.Connection, columns: Sequence[Name], rows: int) -> str | None:
    """Without the table's totals, or the collations that only its own program has. None if the
    table has neither."""
    table, names = quoted(columns[0].table), [quoted(str(name.column)) for name in columns]
    unknown = [n for n in names if not compiles(connection, f"SELECT {n} < '' FROM {table}")]
    is_indexable = not unknown and compiles(connection, f"SELECT count(*) FROM {table}")
    is_small = rows * len(names) <= _MOST_TOTALLED
    tests = list(_without_totals(connection, table, names)) if is_small else []
    if is_indexable and not tests:
        return None
    listed = ", ".join(f"{n} COLLATE BINARY AS {n}" if n in unknown else n for n in names)
    query = f"SELECT {listed} FROM {table}" + ("" if is_indexable else " NOT INDEXED")
    return f"{query} WHERE {' AND '.join(tests)}" if tests else query


def compiles(connection: sqlite3.Connection, query: str) -> bool:
    """One table may need an extension, a collation or a table that is gone. A lock is raised."""
    try:
        connection.execute(f"EXPLAIN {query}").close()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_ERROR:
            raise
        return False
    return True


def _without_totals(connection: sqlite3.Connection, table: str, names: list[str]) -> Iterator[str]:
    """Conditions that keep out each label which only totals have."""
    rows = connection.execute(f"SELECT {', '.join(names)} FROM {table} NOT INDEXED").fetchall()
    totals = set(total_rows(rows, trusts_labels=False))
    cells = {(k, cell) for at in totals for k, cell in enumerate(rows[at]) if isinstance(cell, str)}
    for k, label in sorted(cells):
        if is_total(label) and all(at in totals for at, row in enumerate(rows) if row[k] == label):
            logger.warning("The row %r of %s is set aside as a total", label, table)
            yield f"""{names[k]} IS NOT '{label.replace("'", "''")}'"""
