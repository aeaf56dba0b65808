"""The tables and columns that a query may name, and reading them from `CREATE TABLE` text."""

import re
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from ..errors import MAX_NAMES, MAX_SCHEMA_CHARACTERS, InputError, check_limit, shortened
from .sql_dialects import as_identifier, read, sqlglot, tokenize

# A flag is a number that is 0 or 1. A column may also have no type, as "".
NUMBER, FLAG, TEXT, DATE = "number", "flag", "text", "date"

_DEFINITION = re.compile(r"\bcreate\s+(?!virtual)(\w+\s+){0,3}?table\b", re.IGNORECASE)
_DECLARED = {DATE: "DATE", TEXT: "TEXT", NUMBER: "NUMERIC", FLAG: "BOOLEAN", "": ""}
_SIGNS = {
    DATE: "DATE|TIMESTAMP",
    TEXT: "CHAR|TEXT|CLOB|STRING|ENUM|UUID|TIME|INTERVAL|POINT",
    FLAG: "BOOL|BIT",
    NUMBER: "INT|REAL|FLOA|DOUB|NUM|DEC|MONEY|SERIAL",
}


class Name(NamedTuple):
    """A column, or with no `column` a table."""

    table: str
    column: str | None = None
    type: str = ""
    is_primary: bool = False

    @property
    def label(self) -> str:
        """How results and a hole's value show it, as in `orders.total`. No two share one."""
        parts = [self.table] if self.column is None else [self.table, self.column]
        return ".".join(part if part.isidentifier() else quoted(part) for part in parts)


class Reference(NamedTuple):
    """A foreign key as it is declared. With no `targets`, it refers to the primary key."""

    table: str
    columns: Sequence[str]
    other: str
    targets: Sequence[str | None]


Key = tuple[tuple[Name, Name], ...]  # the pairs of columns that are equal in a join


class Schema:
    """`names` has each table, followed by its columns. Names match in any case, as in SQL.

    Args:
        cased: Names whose capitals were declared in quotes, and so count in some databases.
    """

    def __init__(
        self,
        columns: Iterable[Name],
        references: Iterable[Reference] = (),
        cased: Iterable[str] = (),
    ) -> None:
        self._by_name: dict[tuple[str, str | None], Name] = {}
        for own in columns:
            table = self._by_name.setdefault((own.table.lower(), None), Name(own.table)).table
            self._by_name.setdefault(_folded(table, own.column), own._replace(table=table))
        self.names, self.cased = list(self._by_name.values()), frozenset(cased)
        check_limit(len(self.names), MAX_NAMES, "the schema", "tables and columns")
        self.places = {name.label: k for k, name in enumerate(self.names)}
        self.tables: dict[str, list[Name]] = {}  # the columns of each
        for name in self.names:
            self.tables.setdefault(name.table, []).extend([name] * (name.column is not None))
        self._references = list(references)
        self.keys = [key for reference in self._references if (key := self._key(reference))]
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return read_schema, (self.text,)

    def retyped(self, typed: Callable[[Name], Name]) -> "Schema":
        columns = [typed(name) for name in self.names if name.column is not None]
        return Schema(columns, self._references, self.cased)

    def find(self, table: str, column: str | None = None) -> Name | None:
        return self._by_name.get(_folded(table, column))

    def labelled(self, label: str) -> Name | None:
        return self.names[self.places[label]] if label in self.places else None

    def written(self, name: str, dialect: str) -> str:
        return as_identifier(name, dialect, quoted=name in self.cased)

    @cached_property
    def text(self) -> str:
        """`CREATE TABLE` statements that say no more than this holds."""

        def listed(names: Iterable[Name]) -> str:
            return ", ".join(self.written(str(name.column), "sqlite") for name in names)

        statements = []
        for table, columns in self.tables.items():
            parts = [f"{listed([own])} {_DECLARED[own.type]}".rstrip() for own in columns]
            if primary := listed(own for own in columns if own.is_primary):
                parts.append(f"PRIMARY KEY ({primary})")
            for own, other in (zip(*key, strict=True) for key in self.keys):
                target = f"{self.written(other[0].table, 'sqlite')} ({listed(other)})"
                if own[0].table == table:
                    parts.append(f"FOREIGN KEY ({listed(own)}) REFERENCES {target}")
            statements.append(f"CREATE TABLE {self.written(table, 'sqlite')} ({', '.join(parts)});")
        return "\n".join(statements)

    def compiles(self, query: str) -> bool:
        """Whether SQLite could run a query on such tables. Nothing is run, and no file is read."""
        with self._lock:
            try:
                self._empty_tables.execute(f"EXPLAIN {query}").close()
            except (sqlite3.Error, ValueError):
                return False
        return True

    @cached_property
    def _empty_tables(self) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        for table, columns in self.tables.items():
            names = ", ".join(quoted(str(own.column)) for own in columns)
            connection.execute(f"CREATE TABLE {quoted(table)} ({names})")
        return connection

    def _key(self, reference: Reference) -> Key | None:
        """None if it names what the schema lacks."""
        other = self.find(reference.other)
        primary = [own for own in self.tables[other.table] if own.is_primary] if other else []
        columns = [self.find(reference.table, name) for name in reference.columns]
        targets = [self.find(reference.other, name) for name in reference.targets if name]
        found = zip(columns, targets or primary, strict=False)
        pairs = [(one, other) for one, other in found if one and other]
        return tuple(pairs) if pairs and len(pairs) == len(columns) else None


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def type_declared(declared: str) -> str:
    return next((own for own, signs in _SIGNS.items() if re.search(signs, declared.upper())), "")


def is_schema(text: str) -> bool:
    return bool(_DEFINITION.search(text))


def read_schema(text: str) -> Schema:
    """The schema of `CREATE TABLE` statements. They are parsed, and never run."""
    if not isinstance(text, str):
        raise InputError(f"a schema must be CREATE TABLE text, not {type(text).__name__}")
    check_limit(len(text), MAX_SCHEMA_CHARACTERS, "the schema", "characters")
    if re.search("[\ud800-\udfff]", text):
        raise InputError("the schema is not valid UTF-8 text")
    if not is_schema(text):
        raise InputError(f"a schema must be CREATE TABLE text, not {shortened(text)}")
    return _read_schema(text)


@lru_cache(maxsize=256)
def _read_schema(text: str) -> Schema:
    exp = sqlglot().exp
    try:
        statements = [read(own, None).statements[0] for own in _definitions(text)]
    except (InputError, RecursionError) as error:
        raise InputError(f"the schema is {error}") from None
    tables = [s.this for s in statements if isinstance(s, exp.Create) and s.kind == "TABLE"]
    columns, references = list[Name](), list[Reference]()
    for table in tables:
        if not (own := list(_columns(table)) if isinstance(table, exp.Schema) else []):
            raise InputError(f"the schema lists no columns for the table {shortened(table.name)}")
        if table.this.name.lower().startswith("sqlite_"):  # its own, which `.schema` prints too
            continue
        columns += own
        references += _references(table)
    if not columns:
        raise InputError("the schema has no table")
    names = (name for table in tables for name in table.find_all(exp.Identifier))
    return Schema(columns, references, (n.name for n in names if n.quoted and not n.name.islower()))


def _definitions(text: str) -> Iterator[str]:
    """Each `CREATE TABLE` of a dump, with or without its semicolon."""
    tokens = tokenize(text, "sqlite") or tokenize(text, "mysql")
    cuts = [own.start for own in tokens if text[own.start : own.end].lower() in (";", "create")]
    parts = [text[start:end] for start, end in pairwise([*cuts, len(text)])] or [text]
    return filter(_DEFINITION.match if tokens else None, parts)


def _columns(table: Any) -> Iterator[Name]:
    exp = sqlglot().exp
    keys = (part for key in table.find_all(exp.PrimaryKey) for part in key.expressions)
    primary = {part.name.lower() for part in keys}
    for own in table.expressions:
        if isinstance(own, exp.ColumnDef | exp.Identifier | exp.Literal):
            kind = own.args.get("kind")
            is_primary = own.name.lower() in primary or own.find(exp.PrimaryKeyColumnConstraint)
            declared = type_declared(kind.sql().partition("(")[0]) if kind else ""
            yield Name(table.this.name, own.name, declared, bool(is_primary))


def _references(table: Any) -> Iterator[Reference]:
    exp = sqlglot().exp
    for reference in table.find_all(exp.Reference):
        owner, other = reference.find_ancestor(exp.ForeignKey, exp.ColumnDef), reference.this
        columns = owner.expressions if isinstance(owner, exp.ForeignKey) else [owner]
        targets = [own.name for own in other.expressions]
        yield Reference(
            table.this.name, [own.name for own in columns], other.find(exp.Table).name, targets
        )


def _folded(table: str, column: str | None) -> tuple[str, str | None]:
    return table.lower(), column and column.lower()
