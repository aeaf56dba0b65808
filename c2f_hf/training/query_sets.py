"""The questions on one database, as pretraining and rehearsal draw on them."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..corpora.download import corpus_file
from ..corpora.spider import read_spider
from ..corpora.wikisql import query_of, schema_of
from ..corpora.written_databases import WrittenDatabase
from ..errors import InputError
from ..examples.plain_queries import plainest
from ..sql.language_queries import REFUSALS, QueryLanguage
from ..sql.sql_definitions import read_schema
from ..sql.sql_layout import COLUMN, TABLE
from ..sql.sql_schema import NUMBER, TEXT, Name
from ..tables.catalog import Catalog, catalog_of
from ..tables.cells import Cells
from ..tables.database import Database
from ..text.language import Split

_ONE_HELD_OUT_IN = 12  # of Spider's databases
_WIKISQL_TABLES = 400
_ASKS_FOR_A_SUM = re.compile(r"(?i)how many|total|number of|highest|lowest|average|most|least|sum")


@dataclass(eq=False)
class QuerySet:
    """`targets` are as their corpus writes them, where they can be run so."""

    catalog: Catalog
    path: Path | None = None
    is_held_out: bool = False
    origin: str = "written"  # or "published", for written questions on real names, or "spider"
    pairs: list[tuple[str, Split]] = field(default_factory=list)
    targets: list[str | None] = field(default_factory=list)

    def add(self, pairs: Iterable[tuple[str, str]], *, are_runnable: bool = False) -> "QuerySet":
        """Those that the language can't take apart are left out, unless they are to judge by."""
        language = QueryLanguage().on(self.catalog.schema)
        for text, query in pairs:
            parts = Split([query.replace(" ", "_")], [])
            try:
                if parts.sketch[0] not in REFUSALS:
                    parts = plainest(language.split(query, text), language)
                    parts = parts if {COLUMN, TABLE} & {*parts.sketch} else Split([], [])
            except InputError:
                parts = Split([], [])
            if parts.sketch or (self.is_held_out and are_runnable):
                self.pairs.append((text, parts))
                self.targets.append(query if are_runnable else None)
        return self


def written_sets(databases: Sequence[WrittenDatabase], folder: Path) -> Iterator[QuerySet]:
    for written in databases:
        path = written.write(folder / f"{zlib.crc32(written.title.encode())}.sqlite")
        origin = "published" if written.family == "published" else "written"
        source = QuerySet(catalog_of(Database(path)), path, written.is_held_out, origin)
        yield source.add(written.pairs)


def spider_sets() -> Iterator[QuerySet]:
    """One that has no rows can't judge a query, and so is never held out."""
    for path, pairs in read_spider("train").items():
        catalog = catalog_of(Database(path))
        has_rows = catalog.cells and any(map(catalog.cells.count, catalog.schema.names))
        is_held_out = bool(has_rows) and zlib.crc32(path.stem.encode()) % _ONE_HELD_OUT_IN == 0
        yield QuerySet(catalog, path, is_held_out, "spider").add(pairs, are_runnable=True)


def wikisql_sets() -> Iterator[QuerySet]:
    """Its plain lookups, as its aggregates are often unasked for. Values stand in for the cells."""
    with gzip.open(corpus_file("wikisql/train.jsonl.gz"), "rt", encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if not row["sql"]["agg"]]
    tables: dict[str, list[dict]] = {}
    for row in (row for row in rows if not _ASKS_FOR_A_SUM.search(row["question"])):
        tables.setdefault(schema_of(row), []).append(row)
    larger = [(text, own) for text, own in tables.items() if len(own) >= 6]
    for text, own in larger[:: 1 + len(larger) // _WIKISQL_TABLES]:
        with suppress(InputError):
            yield _wikisql_set(text, own)


def _wikisql_set(text: str, rows: list[dict]) -> QuerySet:
    values: dict[str, list[str]] = {}
    for row, (column, _, value) in ((r, test) for r in rows for test in r["sql"]["conds"]):
        values.setdefault(row["columns"][column], []).append(str(value))

    def typed(name: Name) -> Name:
        cells = values.get(str(name.column), ["?"])
        return name._replace(
            type=NUMBER if all(re.fullmatch(r"[\d.]+", c) for c in cells) else TEXT
        )

    schema = read_schema(text).retyped(typed)
    cells = {n: values.get(str(n.column), []) for n in schema.names if n.type == TEXT}
    return QuerySet(Catalog(schema, Cells(cells))).add(
        (r["question"], query_of(r)) for r in rows[:8]
    )
