"""SQL over a known schema: `SELECT COLUMN FROM WHERE COLUMN = VALUE`.

A COLUMN or a TABLE hole holds the label of one of the schema's names. `join` completes each `FROM`
clause with the tables of its columns, and writes a VALUE as its column's type demands.
"""

import copy
import re
from calendar import monthrange
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self

from ..errors import InputError
from ..text.language import Kind, Split, Token, apart
from .language_sql import SqlLanguage
from .sql_abstraction import NUMERAL, Abstraction, Unusual
from .sql_dialects import Query, as_identifier, describe, read, sqlglot, tokenize
from .sql_extremes import expand_extremes, shorten_extremes
from .sql_joins import Joins, Taught, joins_of
from .sql_layout import COLUMN, TABLE, VALUE, Place, lay_out
from .sql_schema import DATE, TEXT, Key, Name, Schema, read_schema

_SCHEMA_HOLE = re.compile(rf"(?:t\d+\.)?({COLUMN})|({TABLE})(?:\.\*)?|({VALUE})")
_STRING = "'STRING'"
_MONTH_OR_YEAR = re.compile(r"[1-9]\d{3}(?:-(?:0[1-9]|1[0-2]))?", re.ASCII)


class TableLanguage(SqlLanguage):
    """The language of a parser that is trained with a database, or with a schema for each pair.

    Args:
        tables: The `CREATE TABLE` text of the schema, unless each question brings its own.
        joins: The keys by which training's queries join tables.
    """

    name, is_over_tables = "tables", True
    kinds = {**SqlLanguage.kinds, VALUE: Kind(), COLUMN: Kind(), TABLE: Kind()}
    dialect: str

    def __init__(
        self, tables: str | None = None, joins: Iterable[Any] = (), dialect: str | None = None
    ) -> None:
        super().__init__((), dialect or "sqlite")
        self.tables = read_schema(tables) if tables else None
        self.taught: Taught = tuple(tuple((one, other) for one, other in key) for key in joins)

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]], dialect: str | None = None) -> Self:
        raise InputError("the tables language follows from --database, or from a `schema` column")

    @property
    def options(self) -> dict[str, Any]:
        joins = [[list(pair) for pair in key] for key in self.taught]
        return {"tables": self.tables and self.tables.text, "joins": joins, "dialect": self.dialect}

    @property
    def base_tokens(self) -> list[str]:
        return [COLUMN]

    def on(self, schema: Schema | None) -> Self:
        """The language for another schema."""
        bound = copy.copy(self)
        bound.tables = schema
        return bound

    def taught_by(self, queries: Iterable[tuple[Schema, str]]) -> Self:
        """The language that also joins tables as most of these queries do."""
        uses = Counter[tuple[tuple[str, str], ...]]()
        for schema, query in queries:
            with suppress(InputError, Unusual):
                keys = (
                    self.on(schema)._abstracted(query, "")[1].keys if len(schema.tables) > 1 else ()
                )
                uses.update(tuple(sorted(map(_labels, key))) for key in keys)
        taught = self.on(self.tables)
        taught.taught = tuple(dict.fromkeys([*self.taught, *(k for k, _ in uses.most_common())]))
        return taught

    @property
    def known_tables(self) -> Schema:
        if self.tables is None:
            raise InputError("this parser needs the tables: give it a database or a schema")
        return self.tables

    @property
    def joins(self) -> Joins:
        return joins_of(self.known_tables, self.taught)

    def holes(self, token: str) -> tuple[str, ...]:
        match = _SCHEMA_HOLE.fullmatch(token)
        return (match[match.lastindex or 0],) if match else super().holes(token)

    def places(self, sketch: Sequence[str]) -> list[Place]:
        """Where each hole stands."""
        return _places(tuple(sketch))

    def take_apart(self, target: str, utterance: str) -> Split:
        try:
            text, abstraction = self._abstracted(target, utterance)
        except Unusual:
            return self._plain.take_apart(target, utterance)
        marked = self._plain.by_tokens(text, Query([], tokenize(text, self.dialect)))
        meant: dict[Token, Token] = {
            ("NAME", (k,)): token for k, token in abstraction.markers.items()
        }
        tokens = (meant.get(own, own) for own in self._plain.with_values(marked))
        return apart(shorten_extremes([own for own in tokens if own[0]]))

    def _abstracted(self, target: str, utterance: str) -> tuple[str, Abstraction]:
        statement, *others = read(target, self.dialect).statements
        if others:
            raise Unusual
        abstraction = Abstraction(statement, self.known_tables, self.joins, utterance)
        return statement.sql(self.dialect, copy=False, comments=False), abstraction

    @property
    def _plain(self) -> SqlLanguage:
        return SqlLanguage((), self.dialect)

    def named(self, place: Place, value: str) -> Name | None:
        """What a hole chose, if it chose among the schema's names."""
        name = self.known_tables.labelled(value) if place.kind in (COLUMN, TABLE) else None
        return name if name and (name.column is None) == (place.kind == TABLE) else None

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        sketch, values = apart(expand_extremes(self.with_values(Split([*sketch], [*values]))))
        places, remaining = self.places(sketch), iter(values)
        names = list(map(self.named, places, values))
        written = [self.written(token, remaining) for token in sketch]
        added = {id(p.scope): (p.scope, self._added(p, places, names)) for p in places}
        for place, value, name in zip(places, values, names, strict=False):
            if place.kind == VALUE:
                column = None if place.compared is None else names[place.compared]
                written[place.position] = self._literal(value, column)
                if (
                    column
                    and column.type == DATE
                    and place.operator == "="
                    and _MONTH_OR_YEAR.fullmatch(value)
                ):
                    written[place.position - 1 : place.position + 1] = _within(value)
            elif place.kind in (COLUMN, TABLE):
                scope, joined = added[id(place.scope)]
                clause = sketch[scope.start or 0 : scope.end or 0]
                is_alone = len(clause) + len(joined) < 2
                written[place.position] = self._name(name or Name(value), place, is_alone)
        for scope, joined in added.values():
            if scope.end:
                written[scope.end - 1] += "".join(self._join(*own) for own in joined)
        return self.spaced(sketch, written)

    def _added(
        self, place: Place, places: Sequence[Place], names: Sequence[Name | None]
    ) -> list[tuple[str, Key]]:
        """The tables that a hole's `FROM` clause lacks. The first of an empty one has no key."""
        scope = place.scope
        own = [(places[k], name) for k in scope.holes if (name := names[k]) and not places[k].alias]
        present = [name.table for at, name in own if at.is_source]
        needed = list(dict.fromkeys(name.table for _, name in own))
        if scope.start == scope.end and needed:
            return [(needed[0], ()), *self.joins.added(needed[:1], needed)]
        return self.joins.added(present, needed)

    def _join(self, table: str, key: Key) -> str:
        tests = (" = ".join(map(self._qualified, pair)) for pair in key)
        name = self.known_tables.written(table, self.dialect)
        return f" JOIN {name} ON {' AND '.join(tests)}" if key else f" {name}"

    def _qualified(self, name: Name) -> str:
        parts = [name.table] if name.column is None else [name.table, name.column]
        return ".".join(self.known_tables.written(part, self.dialect) for part in parts)

    def _name(self, name: Name, place: Place, is_alone: bool) -> str:
        if place.kind == TABLE:
            return self._qualified(name) + ("" if place.is_source else ".*")
        if name.column is None or not (place.alias or is_alone):
            return self._qualified(name)
        column = self.known_tables.written(name.column, self.dialect)
        return f"{as_identifier(place.alias, self.dialect)}.{column}" if place.alias else column

    def _literal(self, value: str, column: Name | None) -> str:
        is_bare = NUMERAL.fullmatch(value) and not (column and column.type in (TEXT, DATE))
        return value if is_bare else self.written(_STRING, iter([value]))

    def check_values(self, parts: Split, copied: Sequence[bool]) -> None:
        """Names are the schema's, which may be anyone's, so they are checked like copies."""
        owners = (token for token in parts.sketch for _ in self.holes(token))
        plain, flags = Split([], []), []
        for token, place, value, flag in zip(
            owners, self.places(parts.sketch), parts.values, copied, strict=False
        ):
            if name := self.named(place, value):
                text = self._qualified(name)
                if len(tokenize(text, self.dialect)) != (1 if name.column is None else 3):
                    raise InputError(f"{name.label} can't be quoted safely in {self.dialect}")
            elif place.kind not in (COLUMN, TABLE):
                plain.sketch.append(_STRING if token == VALUE else token.partition(".NAME")[0])
                plain.values.append(value)
                flags.append(flag)
        super().check_values(plain, flags)

    def restated(self, target: str, utterance: str = "") -> str:
        """A query as this language would write it, or as it is if it can't."""
        try:
            return self.join(*self.split(target, utterance))
        except InputError:
            return target

    def equal(self, output: str, target: str) -> bool:
        if super().equal(output, target):
            return True
        return bool(self.tables) and super().equal(self.restated(output), self.restated(target))

    def describe(self, statements: list[Any]) -> Hashable:
        """Conditions may come in any order."""
        exp = sqlglot().exp
        for clause in [own for tree in statements for own in tree.find_all(exp.Where)][::-1]:
            if isinstance(clause.this, exp.And):
                tests = sorted(clause.this.flatten(), key=lambda test: test.sql().lower())
                clause.set("this", exp.Tuple(expressions=tests))
        return describe(statements)


@lru_cache(maxsize=1024)
def _places(sketch: tuple[str, ...]) -> list[Place]:
    return lay_out(sketch, TableLanguage().holes)


def _within(period: str) -> list[str]:
    """What `= '2024-06'` means for a column of dates."""
    year, month = int(period[:4]), int(period[5:] or 0)
    last = f"{year}-{month or 12:02}-{monthrange(year, month or 12)[1]} 23:59:59"
    return ["BETWEEN", f"'{year}-{month or 1:02}-01' AND '{last}'"]


def _labels(pair: tuple[Name, Name]) -> tuple[str, str]:
    one, other = sorted(name.label for name in pair)
    return one, other
