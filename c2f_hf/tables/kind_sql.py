"""A database for a parser of plain SQL: its outputs must run there, and may be run."""

import os
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ..errors import InputError
from ..schema.protocol import SchemaKind
from ..schema.request import Request, Result

if TYPE_CHECKING:
    from .catalog import Catalog
    from .database import Database

_MOST_ROWS, _MOST_SECONDS = 10_000, 5.0  # of a query that is run


class GivenTables(NamedTuple):
    database: "Database | None"
    run: bool
    catalog: "Catalog | None" = None


class SqlKind(SchemaKind):
    name = "sql"
    options: ClassVar[Sequence[str]] = ("database", "run")

    def schema(
        self, database: str | os.PathLike[str] | None = None, run: bool = False, **_: Any
    ) -> GivenTables:
        if database is None:
            return GivenTables(None, run)
        from .database import open_database  # here, so that a parser without one starts sooner

        opened = open_database(database, self.codec.language)
        opened.check()
        return GivenTables(opened, run)

    def link(self, text: str, schema: GivenTables, now: datetime) -> Request:
        request = super().link(text, schema, now)
        request.checks = [schema.database.runs] if schema.database else []
        return request

    def completed(self, result: Result, schema: GivenTables | None) -> Result:
        if not (schema and schema.run and schema.database):
            return result
        try:
            columns, rows, is_cut = schema.database.run(result["output"], _MOST_ROWS, _MOST_SECONDS)
        except InputError as error:
            return result | {"error": str(error)}
        texts = [[*map(_as_text, row)] for row in rows]
        return result | {"columns": columns, "rows": texts, "more_rows": is_cut}


def _as_text(cell: object) -> object:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else cell
