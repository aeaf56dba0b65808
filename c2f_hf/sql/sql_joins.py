"""How the tables of a schema join, so that a query's columns can imply its `FROM` clause."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from ..text.plurals import singular
from .sql_schema import Key, Schema

Taught = tuple[tuple[tuple[str, str], ...], ...]  # keys by their columns' labels, the usual first


class Joins:
    """One key for each pair of tables: a taught one, or a declared one, or one that names suggest.

    `groups` gives each table the first of those that it can be joined to.
    """

    def __init__(self, schema: Schema, taught: Taught) -> None:
        self._keys: dict[str, dict[str, Key]] = {table: {} for table in schema.tables}
        for key in (*_taught(schema, taught), *schema.keys, *_suggested(schema)):
            one, other = (name.table for name in key[0])
            if one != other:
                self._keys[one].setdefault(other, key)
                self._keys[other].setdefault(one, key)
        keys = (key for by_table in self._keys.values() for key in by_table.values())
        self.columns = {name for key in keys for pair in key for name in pair}
        self.groups: dict[str, str] = {}
        for table in schema.tables:
            if table not in self.groups:
                self.groups |= dict.fromkeys(self._routes([table]), table)

    def neighbours(self, table: str) -> list[str]:
        return list(self._keys[table])

    def is_parent(self, table: str, neighbour: str) -> bool:
        """Whether each of a neighbour's rows joins at most one of this table's."""
        key = self._keys[table][neighbour]
        return all(name.is_primary for pair in key for name in pair if name.table == table)

    def added(self, present: Sequence[str], needed: Iterable[str]) -> list[tuple[str, Key]]:
        """The tables to join to those `present`, with their keys, the nearest needed one first.

        A table that nothing leads to is left out.
        """
        tables, missing, added = list(present), [t for t in needed if t not in present], []
        while missing:
            routes = self._routes(tables)
            if not (reachable := [table for table in missing if table in routes]):
                break
            route = min(map(routes.__getitem__, reachable), key=len)
            added += route
            tables += [table for table, _ in route]
            missing = [table for table in missing if table not in tables]
        return added

    def _routes(self, starts: Sequence[str]) -> dict[str, list[tuple[str, Key]]]:
        """The shortest way to each table from any of these."""
        routes: dict[str, list[tuple[str, Key]]] = {table: [] for table in starts}
        queue = list(starts)
        for table in queue:
            for other, key in self._keys[table].items():
                if other not in routes:
                    routes[other] = [*routes[table], (other, key)]
                    queue.append(other)
        return routes


joins_of = lru_cache(maxsize=64)(Joins)


def _taught(schema: Schema, taught: Taught) -> Iterator[Key]:
    for key in taught:
        pairs = [(schema.labelled(one), schema.labelled(other)) for one, other in key]
        if len(found := [(one, other) for one, other in pairs if one and other]) == len(key):
            yield tuple(found)


def _suggested(schema: Schema) -> Iterator[Key]:
    """`customer_id` refers to the `id` or the `customer_id` of `customers`."""

    def plain(name: str | None) -> str:
        return re.sub(r"[\W_]", "", str(name).lower())

    identities = {}
    for table, columns in schema.tables.items():
        usual = singular(plain(table)) + "id"
        if found := [column for column in columns if plain(column.column) in ("id", usual)]:
            identities[usual] = found[0]
    for name in schema.names:
        if name.column and (other := identities.get(plain(name.column))):
            yield ((name, other),)
