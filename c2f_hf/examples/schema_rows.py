"""The tables of a set of pairs: those of one database, or a schema for each pair."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import TypeVar

from ..errors import InputError
from ..readers.pairs import Pairs
from ..sql.language_sql import SqlLanguage
from ..sql.language_tables import TableLanguage
from ..sql.sql_abstraction import NUMERAL
from ..sql.sql_definitions import read_schema
from ..sql.sql_schema import DATE, NUMBER, TEXT, Name, Schema
from ..tables.catalog import Catalog, catalog_of
from ..tables.cells import Cells
from ..tables.database import open_database
from ..tables.table_codec import Example
from ..text.language import Language

_ENOUGH_USES = 3  # of a column's name, to tell its type; with fewer, a type would give a use away

AnyLanguage = TypeVar("AnyLanguage", bound=Language)


def over_tables(language: Language, pairs: Pairs, database: str | PathLike[str] | None) -> Language:
    """For SQL with a database or a `schema` column, the language over those tables."""
    if isinstance(language, SqlLanguage) and (database or pairs.schemas):
        tabled = (
            language
            if isinstance(language, TableLanguage)
            else TableLanguage(dialect=language.dialect)
        )
        if database:
            return tabled.on(catalog_of(open_database(database, tabled)).schema)
        schemas = {*(pairs.schemas or ())}
        return tabled.on(read_schema(*schemas) if len(schemas) == 1 else None)
    if isinstance(language, TableLanguage) and not language.tables:
        raise InputError(f"{pairs.name}: the parser needs --database, or a `schema` column")
    return language


def describe_tables(language: TableLanguage) -> str:
    if not (schema := language.tables):
        return "Schema: each pair's own"
    tables = len(schema.tables)
    return f"Schema: {len(schema.names) - tables} columns in {tables} table{'s' * (tables > 1)}"


def language_of_row(language: AnyLanguage, pairs: Pairs, index: int) -> AnyLanguage:
    if isinstance(language, TableLanguage) and pairs.schemas:
        return language.on(read_schema(pairs.schemas[index]))
    return language


def with_schemas_for(language: Language, pairs: Pairs, *, has_database: bool) -> Pairs:
    """The pairs without their schemas, if those are not used; or else with their targets as the
    parser would write them, since no one language could compare them all."""
    if not isinstance(language, TableLanguage) or has_database or pairs.schemas is None:
        return replace(pairs, schemas=None)
    targets = list(pairs.targets)
    for index, text in enumerate(pairs.utterances):
        with suppress(InputError):
            targets[index] = language_of_row(language, pairs, index).restated(targets[index], text)
    return replace(pairs, targets=targets)


def stand_in_catalogs(
    examples: Sequence[Example], language: TableLanguage
) -> dict[Schema, Catalog]:
    """For each schema, a guess at its database from the queries alone.

    Their values stand in for its cells, and what they do with a name for a type that is missing.
    So a parser that never saw a database learns what to make of one.
    """
    uses: dict[str, Counter[str]] = {}
    values: dict[Schema, dict[str, dict[str, None]]] = {}
    for question, (sketch, hole_values), _ in examples:
        cells = values.setdefault(question.schema, {})
        for place, value in zip(language.places(sketch), hole_values, strict=True):
            label = hole_values[place.compared] if place.compared is not None else value
            if (place.is_summed or place.compared is not None) and (
                name := question.schema.labelled(label)
            ):
                is_text = place.operator == "=" and not NUMERAL.fullmatch(value.replace(",", ""))
                uses.setdefault(str(name.column).lower(), Counter())[
                    TEXT if is_text else NUMBER
                ] += 1
                cells.setdefault(label, {}).update({value: None} if is_text else {})

    def typed(name: Name) -> Name:
        counts = uses.get(str(name.column).lower(), Counter())
        guess = counts.most_common()[0][0] if counts.total() >= _ENOUGH_USES else TEXT
        return name._replace(type=name.type or (DATE if _is_date(name) else guess))

    catalogs = {}
    for schema, cells in values.items():
        guessed = schema.retyped(typed)
        texts = {name: cells.get(name.label, {}) for name in guessed.names if name.type == TEXT}
        catalogs[schema] = Catalog(guessed, Cells(texts))
    return catalogs


def _is_date(name: Name) -> bool:
    return "date" in str(name.column).lower().replace("_", " ").split()
