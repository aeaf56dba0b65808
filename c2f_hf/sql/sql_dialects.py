"""Reading SQL with sqlglot: in the dialect that the user named, or in one that suits the query."""

import importlib
import logging
import re
import sqlite3
from collections.abc import Callable, Hashable
from contextlib import closing, suppress
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from types import ModuleType
from typing import Any, NamedTuple

from ..errors import InputError, check_limit
from .sql_reserved import RESERVED

MAX_NESTING = 24  # sqlglot's parser recurses some twenty frames for each level

# With no dialect named, an output must be safe in the first four, and readable in any one.
GUARDED = ("sqlite", "postgres", "mysql", "bigquery")
_READ = ("sqlite", "postgres", "mysql", "tsql", "bigquery")
_ALIASES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "sqlserver": "tsql"}

# A query of names, numbers and simple strings, which all dialects cut into the same tokens.
_PLAIN = re.compile(r"(?:[^\W\d]\w*+(?!')|\d++(?!\w)|'[^'\\]*+'(?!')|[\s(),.;*=<>!+])*+")
_WORDLIKE = re.compile(r"""[\w'"`]""")
_NOT_A_NAME = re.compile(r"\[[\W\d]|\$\w*\$")  # an array, or a string in dollar quotes
_BACKTRACKING = ("_parse_type", "_parse_types", "_parse_join")
_BRACKETS = {"L_PAREN": 1, "L_BRACKET": 1, "R_PAREN": -1, "R_BRACKET": -1}
_MOST_STEPS = 100  # of the parser, for each token


class Token(NamedTuple):
    start: int
    end: int
    quoted: str | None  # what a string or a quoted name stands for


class Query(NamedTuple):
    statements: list[Any]
    tokens: list[Token]


@cache
def sqlglot() -> ModuleType:
    # Through importlib, or transformers would demand sqlglot for checkpoints of every language.
    try:
        module = importlib.import_module("sqlglot")
    except ImportError:
        raise ImportError("a SQL parser needs the sqlglot package: pip install sqlglot") from None
    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each query that it rejects
    return module


def dialect_named(name: str) -> str:
    """sqlglot's name for a dialect."""
    known = sorted(dialect.value for dialect in sqlglot().Dialects if dialect.value)
    if (known_name := _ALIASES.get(name.lower(), name.lower())) not in known:
        raise InputError(f"unknown SQL dialect {name!r}: choose from {', '.join(known)}")
    return known_name


def tokenize(text: str, dialect: str) -> list[Token]:
    """No tokens if a quote or a comment is left open."""
    return [_token(text, token) for token in _tokenize(text, dialect)]


def read(text: str, dialect: str | None) -> Query:
    """The query in a dialect, or else in the one that cuts it up most naturally and parses it."""
    if "\0" in text:
        raise InputError("not valid SQL: it holds a NUL character")
    dialects = [dialect] if dialect else list(_READ)
    if not _PLAIN.fullmatch(text):
        dialects.sort(key=lambda name: _awkwardness(text, tokenize(text, name)))
    reasons = []
    for name in dialects:
        tokens = _tokenize(text, name)
        depths = accumulate(_BRACKETS.get(token.token_type.name, 0) for token in tokens)
        check_limit(max(depths, default=0), MAX_NESTING, "the query", "levels of nesting")
        try:
            statements = [s for s in _parser(name, len(tokens)).parse(tokens, text) if s]
        except RecursionError:
            raise
        except _TooHard:
            raise InputError("the SQL is too intricate to check") from None
        except Exception as error:  # on nonsense, sqlglot raises more than its own errors
            details = getattr(error, "errors", None)
            reasons.append(f"error near {details[0]['highlight']!r}" if details else "bad syntax")
            continue
        if statements and all(map(_is_statement, statements)):
            return Query(statements, [_token(text, token) for token in tokens])
        reasons.append("not a complete statement")
    raise InputError(f"not valid SQL{f' in {dialect}' if dialect else ''}: {reasons[0]}")


def describe(node: Any) -> Hashable:
    """All that a syntax tree says. Writing it as SQL again would drop what a dialect lacks."""
    exp = sqlglot().exp
    if isinstance(node, list):
        return tuple(map(describe, node))
    if not isinstance(node, exp.Expr):
        return node
    parts = {k: v for k, v in node.args.items() if v is not None and v is not False and v != []}
    if isinstance(node, exp.Var | exp.Identifier | exp.Anonymous) and "quoted" not in parts:
        parts["this"] = node.name.lower()
    return node.key, frozenset((name, describe(part)) for name, part in parts.items())


@lru_cache(maxsize=4096)
def is_own_word(name: str, dialect: str | None) -> bool:
    """Whether SQL takes a bare name for something else than a column, as it does `CURRENT_USER`."""
    for guarded in [dialect] if dialect else GUARDED:
        words = (
            _dialect(guarded).tokenizer_class.KEYWORDS,
            _dialect(guarded).parser_class.NO_PAREN_FUNCTION_PARSERS,
        )
        if any(name.upper() in known for known in words):
            try:
                (query,) = read(f"SELECT {name} - 1", guarded).statements
            except InputError:
                continue
            if not query.find(sqlglot().exp.Column):
                return True
    return False


def is_reserved(name: str, dialect: str) -> bool:
    known = _dialect(dialect).generator_class.RESERVED_KEYWORDS
    return name.lower() in known or name.lower() in RESERVED.get(dialect, ())


@lru_cache(maxsize=4096)
def is_bare(name: str, dialect: str) -> bool:
    """Whether a table or a column can be named without quotes."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or is_own_word(name, dialect):
        return False
    if is_reserved(name, dialect):
        return False
    keyword = _dialect(dialect).tokenizer_class.KEYWORDS.get(name.upper())
    if keyword and keyword not in _dialect(dialect).parser_class.TYPE_TOKENS:
        return False
    # SQLite reserves words that sqlglot doesn't, such as CHECK, and most databases do likewise.
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.Error):
        probe = f'SELECT {name} FROM (SELECT 7 AS "{name}") AS {name}'
        return connection.execute(probe).fetchone() == (7,)
    return False


def as_identifier(name: str, dialect: str, *, quoted: bool = False) -> str:
    """A name as a query writes it: in quotes if it needs them, or is to be `quoted`."""
    if not quoted and is_bare(name, dialect):
        return name
    return sqlglot().exp.to_identifier(name, quoted=True).sql(dialect)


@cache
def _dialect(name: str) -> Any:
    return sqlglot().Dialect.get_or_raise(name)


def _tokenize(text: str, dialect: str) -> list[Any]:
    try:
        return _dialect(dialect).tokenize(text)
    except sqlglot().TokenError:
        return []


def _token(text: str, token: Any) -> Token:
    is_quoted = token.token_type.name.endswith(("STRING", "IDENTIFIER"))
    is_quoted &= not text[token.end : token.end + 1].isalnum()  # 0x1F is a HEX_STRING
    return Token(token.start, token.end + 1, token.text if is_quoted else None)


def _awkwardness(text: str, tokens: list[Token]) -> tuple[int, int]:
    """Signs of the wrong dialect: text dropped as a comment, and words that run into each other."""
    texts = [text[start:end] for start, end, _ in tokens]
    dropped = len("".join(text.split())) - len("".join("".join(texts).split()))
    seams = sum(
        one.end == other.start
        and bool(_WORDLIKE.match(text[one.end - 1]))
        and (other.quoted is not None or text[other.start].isalnum() or text[other.start] == "_")
        for one, other in pairwise(tokens)
    )
    names = (
        text
        for text, token in zip(texts, tokens, strict=True)
        if token.quoted is None or text[0] == "["
    )
    return dropped + seams + sum(map(bool, map(_NOT_A_NAME.match, names))), len(tokens)


def _is_statement(node: object) -> bool:
    exp = sqlglot().exp
    if isinstance(node, exp.Select):
        return bool(node.expressions)
    return isinstance(node, (exp.Query, exp.DML, exp.Create, exp.Drop, exp.Alter))


class _TooHard(Exception):
    pass


def _parser(dialect: str, tokens: int) -> Any:
    steps = _MOST_STEPS * (tokens + 1)
    try:
        parser = _remembering(_dialect(dialect).parser_class)(dialect=_dialect(dialect))
    except TypeError:  # sqlglot's optional compiled build allows no subclass, and only this bound
        return _dialect(dialect).parser(max_nodes=steps)
    parser.steps_left, parser.outcomes = steps, {}
    return parser


@cache
def _remembering(base: Any) -> Any:
    """sqlglot's parser tries `DATE(…)` as a type and again as a call, and likewise joins, which
    doubles its work at each level. This one tries each place once, and has a budget of steps."""

    def advance(self: Any, times: int = 1) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise _TooHard
        base._advance(self, times)

    def once(method: Callable[..., Any]) -> Callable[..., Any]:
        def remembered(self: Any, *args: Any, **kwargs: Any) -> Any:
            key = method, self._chunk_index, self._index, repr((args, kwargs))
            if key not in self.outcomes:
                try:
                    self.outcomes[key] = method(self, *args, **kwargs), self._index
                except sqlglot().ParseError as error:
                    self.outcomes[key] = error, self._index
            outcome, index = self.outcomes[key]
            self._retreat(index)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        return remembered

    methods = {name: once(getattr(base, name)) for name in _BACKTRACKING}
    return type(base.__name__, (base,), methods | {"_advance": advance})
