"""SQL: the sketch keeps keywords, operators and functions.

A sketch token shows how its holes are written: `NAME.NAME`, `'STRING'`, `'%STRING%'`,
`"STRING"`. A query is cut up by a small lexer, so that it keeps its dialect's spelling; sqlglot
judges whether it is well-formed and whether two are equal.
"""

import importlib
import logging
import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from types import ModuleType
from typing import Any, Self

import regex

from ..errors import MAX_CHARACTERS, InputError
from ..text.language import Kind, Language, Split, State, unspoken_words

_KEYWORDS = frozenset(
    """ALL ALTER AND ANY AS ASC BETWEEN BY CASE COLLATE CREATE CROSS DELETE DESC DISTINCT DROP ELSE
    END ESCAPE EXCEPT EXISTS FALSE FROM FULL GLOB GROUP HAVING ILIKE IN INNER INSERT INTERSECT
    INTERVAL INTO IS JOIN LEFT LIKE LIMIT NATURAL NOT NULL OFFSET ON OR ORDER OUTER OVER PARTITION
    RECURSIVE RIGHT SELECT SET TABLE THEN TRUE UNION UPDATE USING VALUES WHEN WHERE WITH""".split()
)
_FUNCTIONS = frozenset(
    "ABS AVG CAST COALESCE COUNT LEFT LOWER MAX MIN RIGHT ROUND SUM UPPER".split()
)
_DIALECTS = ("sqlite", "postgres", "mysql", "tsql", "bigquery")

_IDENTIFIER = r"[\p{L}_][\w$]*"
_NUMBER = r"0[xX][0-9a-fA-F]+|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LEXEME = regex.compile(
    r"(?P<comment>--[^\n]*|/\*.*?\*/)"
    r"""|(?P<quoted>[NnEeXxBb]?'(?:''|[^'])*'|"(?:""|[^"])*"|`(?:``|[^`])*`)"""
    r"|(?P<bracketed>(?<![\w\])])\[[\p{L}_][^\[\]]*\])"
    rf"|(?P<number>{_NUMBER})|(?P<name>{_IDENTIFIER}(?:\.{_IDENTIFIER})*)"
    r"|::|[:@$]+\w+|%s|<=>|<>|[<>!=]=|<<|>>|\|\||->>?|\S",
    regex.DOTALL,
)
_SLOT = re.compile("NAME|NUMBER|STRING")
_WITH_HOLES = re.compile(r"""NAME(\.NAME)*|NUMBER|\w?['"`\[]%?STRING%?['"`\]]""")
_STATEMENT = re.compile(r"[\s(]*(select|with|insert|update|delete|create|drop|alter)\b", re.I)


class SqlLanguage(Language):
    name = "sql"
    kinds = {
        "NAME": Kind(rf"(?!(?i:{'|'.join(sorted(_KEYWORDS))})\b){_IDENTIFIER}", default="x"),
        "NUMBER": Kind(rf"-?(?:{_NUMBER})", default="0"),
        "STRING": Kind(),
    }
    max_nesting = 24  # sqlglot's parser recurses some twenty frames for each level

    def __init__(self, schema: Iterable[str] = ()) -> None:
        self.schema = frozenset(schema)

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Identifiers that recur, and that the utterances mostly don't contain, join the sketch."""
        names = (
            (utterance, {m[0] for m in _LEXEME.finditer(target) if m.lastgroup == "name"})
            for utterance, target in pairs
            if len(target) <= MAX_CHARACTERS
        )
        unspoken = unspoken_words(names)
        return cls(
            n for n in unspoken if n.upper() not in _KEYWORDS and not _WITH_HOLES.fullmatch(n)
        )

    @property
    def options(self) -> dict[str, Any]:
        return {"schema": sorted(self.schema)}

    @classmethod
    def recognizes(cls, targets: Sequence[str]) -> bool:
        queries = [target for target in targets if _STATEMENT.match(target)]
        return sum(map(cls().is_well_formed, queries)) > len(targets) / 2

    def holes(self, token: str) -> tuple[str, ...]:
        return tuple(_SLOT.findall(token)) if _WITH_HOLES.fullmatch(token) else ()

    def take_apart(self, target: str, utterance: str) -> Split:
        sketch: list[str] = []
        values: list[str] = []
        lexemes = [match for match in _LEXEME.finditer(target) if match.lastgroup != "comment"]
        for position, lexeme in enumerate(lexemes):
            text, previous = lexeme[0], sketch[-1] if sketch else ""
            if lexeme.lastgroup in ("quoted", "bracketed"):
                token, value = _open_quotes(text, is_pattern=previous.endswith("LIKE"))
                sketch.append(token)
                values.append(value)
            elif lexeme.lastgroup == "number":
                negative = previous == "-" and not (
                    len(sketch) > 1 and self._is_operand(sketch[-2])
                )
                sketch[len(sketch) - negative :] = ["NUMBER"]
                values.append("-" * negative + text)
            elif lexeme.lastgroup == "name":
                called = position + 1 < len(lexemes) and lexemes[position + 1][0] == "("
                if called and text.upper() in _FUNCTIONS:
                    sketch.append(text.upper() + "(")
                elif text.upper() in _KEYWORDS:
                    sketch.append(text.upper())
                elif called and previous not in ("INTO", "TABLE", "WITH", "RECURSIVE"):
                    sketch.append(text + "(")
                elif text not in self.schema and all(map(self.kinds["NAME"].fits, text.split("."))):
                    sketch.append(".".join("NAME" for _ in text.split(".")))
                    values += text.split(".")
                else:
                    sketch.append(text)
            elif not (text == "(" and previous == _function_token(lexemes[position - 1][0])):
                sketch.append(text)
        self.check_sketch(sketch)  # refuses deep nesting before sqlglot meets it
        _parse(target)
        return Split(sketch, values)

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        remaining = iter(values)
        pieces = []
        previous = "("
        for token in sketch:
            subscript = token == "[" and (self._is_operand(previous) or previous == "]")
            tight = previous.endswith(("(", "[", ".", "::")) or token in (*",;.)]", "::")
            pieces.append("" if tight or subscript else " ")
            if not self.holes(token):
                pieces.append(token)
            elif "STRING" in token:
                pieces.append(
                    token.replace("STRING", next(remaining).replace(token[-1], token[-1] * 2))
                )
            else:
                pieces.append(_SLOT.sub(lambda _: next(remaining), token))
            previous = token
        return "".join(pieces)

    def meaning(self, text: str) -> Hashable:
        expressions = _sqlglot().exp
        statements = _parse(text)
        for statement in statements:
            for identifier in statement.find_all(expressions.Identifier):
                if not identifier.quoted:
                    identifier.set("this", identifier.name.lower())
        try:
            return tuple(statement.sql(comments=False) for statement in statements)
        except (ValueError, TypeError, AttributeError, LookupError):
            raise InputError("not valid SQL: it parses, but makes no sense") from None

    def advance(self, state: State, token: str) -> State | None:
        return super().advance(state, "(" if token.endswith("(") else token)

    def _is_operand(self, token: str) -> bool:
        return token in (")", "END") or token in self.schema or bool(self.holes(token))


def _function_token(name: str) -> str | None:
    """The sketch token that `name` becomes as a function, which includes its opening bracket."""
    return None if name == "(" else (name.upper() if name.upper() in _FUNCTIONS else name) + "("


def _open_quotes(text: str, *, is_pattern: bool) -> tuple[str, str]:
    """The sketch token for quoted text, and the value inside."""
    opening, closing = text[: 2 if text[0].isalpha() else 1], text[-1]
    value = text[len(opening) : -1].replace(closing * 2, closing)
    if is_pattern and value.startswith("%"):
        opening, value = opening + "%", value[1:]
    if is_pattern and value.endswith("%"):
        closing, value = "%" + closing, value[:-1]
    return opening + "STRING" + closing, value


@cache
def _sqlglot() -> ModuleType:
    # Through importlib, or transformers would demand sqlglot for checkpoints of every language.
    try:
        module = importlib.import_module("sqlglot")
    except ImportError:
        raise ImportError("a SQL parser needs the sqlglot package: pip install sqlglot") from None
    logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each query that it rejects
    return module


def _parse(query: str) -> list:
    """The statements of a query, in the first dialect that reads it."""
    sqlglot = _sqlglot()
    reasons = []
    for dialect in _DIALECTS:
        try:
            statements = [statement for statement in sqlglot.parse(query, dialect) if statement]
        except RecursionError:
            raise
        except Exception as error:  # on nonsense, sqlglot raises more than its own errors
            details = getattr(error, "errors", None)
            reasons.append(f"error near {details[0]['highlight']!r}" if details else "bad syntax")
            continue
        if statements and all(map(_is_statement, statements)):
            return statements
        reasons.append("not a complete statement")
    raise InputError(f"not valid SQL: {reasons[0]}")


def _is_statement(node: object) -> bool:
    exp = _sqlglot().exp
    if isinstance(node, exp.Select):
        return bool(node.expressions)
    return isinstance(node, (exp.Query, exp.DML, exp.Create, exp.Drop, exp.Alter))
