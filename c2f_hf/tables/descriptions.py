"""What a user says that the names of a database mean."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import MAX_SCHEMA_CHARACTERS, InputError, check_limit, naming, shortened
from ..files.spelled_json import json_of_file
from ..sql.sql_schema import Name, Schema
from .catalog import Catalog

Descriptions = Mapping[str, Any] | str | os.PathLike[str]


def read_descriptions(source: Descriptions, schema: Schema) -> dict[str, str]:
    """By the labels of the names.

    Args:
        source: A mapping, or a JSON file of one. A key is a table, a column or `table.column`,
            and its value a text. A table's may also be such a mapping of its columns.
    """
    if isinstance(source, Mapping):
        return dict(_by_label(source, schema))
    with naming(path := Path(source).expanduser()):
        check_limit(path.stat().st_size, MAX_SCHEMA_CHARACTERS, "it", "bytes")
        content = path.read_bytes()
        check_limit(len(content), MAX_SCHEMA_CHARACTERS, "it", "bytes")  # a pipe has no size before
        return dict(_by_label(json_of_file(content), schema))


def _by_label(given: object, schema: Schema, table: str = "") -> Iterator[tuple[str, str]]:
    if not isinstance(given, Mapping):
        raise InputError('descriptions must map names to texts, as in {"orders.amt": "in euros"}')
    for key, text in given.items():
        if isinstance(text, Mapping) and not table:
            yield from _by_label(text, schema, key)
        elif not isinstance(text, str):
            raise InputError(f"the description of {shortened(str(key))} is no text")
        else:
            text = " ".join(text.split())
            yield from ((name.label, text) for name in _named(str(key), schema, table))


def _named(key: str, schema: Schema, table: str) -> list[Name]:
    owner, _, column = key.partition(".")
    ways = [(other, key) for other in ([table] if table else schema.tables)]
    ways = ways if table else [(key, None)] if schema.find(key) else [*ways, (owner, column)]  # type: ignore[list-item]
    if not (names := [name for way in ways if (name := schema.find(*way))]):
        whole = f"{table}.{key}" if table else key
        raise InputError(f"{shortened(whole)} is described, and the database has no such name")
    return names


def described(catalog: Catalog, descriptions: Mapping[str, str]) -> Catalog:
    """The same object for the same texts, so that what is made of it is kept."""
    return _described(catalog, tuple(descriptions.items())) if descriptions else catalog


@lru_cache(maxsize=4)
def _described(catalog: Catalog, descriptions: tuple[tuple[str, str], ...]) -> Catalog:
    return catalog._replace(schema=catalog.schema.described(dict(descriptions)))
