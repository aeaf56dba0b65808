"""SQL: the sketch keeps keywords, operators and functions.

A sketch token shows how its holes are written: `NAME.NAME`, `NUMBER`, or the quotes of
`sql_quoting.py`. Tokens keep their spelling in the query, so any dialect comes back as it was.
"""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self

import regex

from ..errors import InputError, check_text, shortened
from ..text.language import Kind, Language, Split, State, unspoken_words
from .sql_dialects import (
    MAX_NESTING,
    Query,
    describe,
    dialect_named,
    is_own_word,
    is_reserved,
    read,
    sqlglot,
)
from .sql_quoting import quotes_of, unquote

_KEYWORDS = frozenset(
    """ALL ALTER AND ANY AS ASC BETWEEN BY CASE COLLATE CREATE CROSS DELETE DESC DISTINCT DROP ELSE
    END ESCAPE EXCEPT EXISTS FALSE FROM FULL GLOB GROUP HAVING ILIKE IN INNER INSERT INTERSECT
    INTERVAL INTO IS JOIN LEFT LIKE LIMIT NATURAL NOT NULL OFFSET ON OR ORDER OUTER OVER PARTITION
    RECURSIVE RIGHT SELECT SET TABLE THEN TRUE UNION UPDATE USING VALUES WHEN WHERE WITH""".split()
)
_FUNCTIONS = frozenset(
    "ABS AVG CAST COALESCE COUNT LEFT LOWER MAX MIN RIGHT ROUND SUM UPPER".split()
)

_IDENTIFIER = r"[\p{L}_][\w$]*"
_NUMBER = r"0[xX][0-9a-fA-F]+|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PARAMETER = r"%(?:\(\w+\))?s\b|(?:[@#$:]+|\?)\w+"
# sqlglot's tokens are finer than a database's. No space may come between those of one of these.
_UNBROKEN = regex.compile(
    rf"::|{_PARAMETER}"
    r"""|(?<![\w"`\])])\.\d+|[\w$]+(?:\.[\w$]+)*"""
    rf"|(?:(?!{_PARAMETER}|::|\?(?![|&])|[-+](?![<>=|]))[-+*/<>=~!@#%^&|?:])+"
)
_DASHED = regex.compile(r"[\w$]+(?:[-.][\w$]+)*")  # BigQuery's projects
_DOTTED = regex.compile(rf"{_IDENTIFIER}(?:\.{_IDENTIFIER})*")
_BARE_HOLES = re.compile(r"NAME(\.NAME)*|NUMBER")
_STATEMENT = re.compile(r"[\s(]*(select|with|insert|update|delete|create|drop|alter)\b", re.I)


class _Lexeme(NamedTuple):
    text: str
    quoted: str | None = None  # what it stands for, if it is in quotes


class SqlLanguage(Language):
    name, is_sql = "sql", True
    kinds = {
        "NAME": Kind(rf"(?!(?i:{'|'.join(sorted(_KEYWORDS))})\b){_IDENTIFIER}", default="x"),
        "NUMBER": Kind(rf"-?(?:{_NUMBER})", default="0"),
        "STRING": Kind(),
    }
    max_nesting = MAX_NESTING

    def __init__(self, schema: Iterable[str] = (), dialect: str | None = None) -> None:
        self.schema, self.dialect = frozenset(schema), dialect and dialect_named(dialect)

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]], dialect: str | None = None) -> Self:
        """Identifiers that recur, and that the utterances mostly don't contain, join the sketch."""
        dialect, rows = dialect and dialect_named(dialect), []
        for utterance, target in pairs:
            with suppress(InputError, RecursionError):
                check_text(target, "the target")
                lexemes = _lexemes(target, read(target, dialect))
                rows.append((utterance, {text for text, _ in lexemes if _DOTTED.fullmatch(text)}))
        names = (name for name in unspoken_words(rows) if name.upper() not in _KEYWORDS)
        return cls((name for name in names if not _BARE_HOLES.fullmatch(name)), dialect)

    @property
    def options(self) -> dict[str, Any]:
        return {"schema": sorted(self.schema)} | ({"dialect": self.dialect} if self.dialect else {})

    @classmethod
    def recognizes(cls, targets: Sequence[str]) -> bool:
        queries = [target for target in targets if _STATEMENT.match(target)]
        return sum(map(cls().is_well_formed, queries)) > len(targets) / 2

    def holes(self, token: str) -> tuple[str, ...]:
        if quotes_of(token):
            return ("STRING",)
        return tuple(token.split(".")) if _BARE_HOLES.fullmatch(token) else ()

    def take_apart(self, target: str, utterance: str) -> Split:
        query = read(target, self.dialect)
        parts = self.by_tokens(target, query)
        self.check_sketch(parts.sketch)
        if (again := self.join(*parts)) != target and (
            self.meaning_or_none(again) != self.describe(query.statements)
        ):
            hint = "" if self.dialect else ": name its dialect with --dialect"
            raise InputError(f"the query would come back changed, as {shortened(again)}{hint}")
        return parts

    def by_tokens(self, target: str, query: Query) -> Split:
        """The sketch and values that a query's tokens give."""
        sketch, values = parts = Split([], [])
        lexemes = [*_lexemes(target, query), _Lexeme("")]
        position = 0
        while text := lexemes[position].text:
            quoted, previous = lexemes[position].quoted, sketch[-1] if sketch else ""
            position += 1
            if quoted is not None:
                quotes, value = unquote(text, quoted, self.dialect, is_pattern="LIKE" in previous)
                sketch.append(quotes.token)
                values.append(value)
            elif self.kinds["NUMBER"].fits(text):
                negative = previous == "-" and not any(map(self._is_operand, sketch[-2:-1]))
                sketch[len(sketch) - negative :] = ["NUMBER"]
                values.append("-" * negative + text)
            elif lexemes[position].text == "(" and (function := _function(text, previous)):
                sketch.append(function)
                position += 1
            elif text not in self.schema and all(map(self._is_name, text.split("."))):
                sketch.append(".".join("NAME" for _ in text.split(".")))
                values += text.split(".")
            else:
                sketch.append(text.upper() if text.upper() in _KEYWORDS else text)
        return parts

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        remaining = iter(values)
        return self.spaced(sketch, [self.written(token, remaining) for token in sketch])

    def written(self, token: str, values: Iterator[str]) -> str:
        """A token with the next values in its holes."""
        if quotes := quotes_of(token):
            return quotes.write(next(values), self.dialect)
        return ".".join(next(values) for _ in self.holes(token)) or token

    def spaced(self, sketch: Sequence[str], written: Sequence[str]) -> str:
        """The written tokens as a query. Only the sketch decides where spaces go."""
        pieces = []
        previous = "("
        for token, text in zip(sketch, written, strict=True):
            subscript = token == "[" and self._is_operand(previous)
            follows = previous.endswith(("(", "[", "::")) or previous == "."
            pieces.append("" if follows or subscript or token in (*",;.)]", "::") else " ")
            pieces.append(text)
            previous = token
        return "".join(pieces)

    def check_values(self, parts: Split, copied: Sequence[bool]) -> None:
        """A value from training is checked too if a copy follows, as it could open the quotes."""
        owners = [token for token in parts.sketch for _ in self.holes(token)]
        last = max((k for k, flag in enumerate(copied) if flag), default=-1)
        for token, value, is_copy in zip(owners[: last + 1], parts.values, copied, strict=False):
            if not (quotes := quotes_of(token)):
                is_taken = token == "NAME" and self.dialect and is_reserved(value, self.dialect)
                if is_copy and (is_taken or is_own_word(value, self.dialect)):
                    raise InputError(f"{value!r} is a word of SQL, and not a name")
            elif "\0" in value:
                raise InputError("SQL can't hold a NUL character")
            elif not quotes.keep(value, self.dialect, copied=is_copy):
                where = self.dialect or "every SQL dialect: train with --dialect"
                raise InputError(f"{shortened(value)} can't be quoted safely in {where}")

    def meaning(self, text: str) -> Hashable:
        return self.describe(read(text, self.dialect).statements)

    def describe(self, statements: list[Any]) -> Hashable:
        return describe(statements)

    def advance(self, state: State, token: str) -> State | None:
        return super().advance(state, "(" if token.endswith("(") else token)

    def _is_name(self, text: str) -> bool:
        return self.kinds["NAME"].fits(text) and not is_own_word(text, self.dialect)

    def _is_operand(self, token: str) -> bool:
        is_word = token[-1].isalnum() and token not in _KEYWORDS
        return is_word or token in (")", "]", "?", "END") or bool(self.holes(token))


def _function(name: str, previous: str) -> str | None:
    """The sketch token for a name and the bracket after it, if they start a call."""
    if name.upper() in _FUNCTIONS:
        return name.upper() + "("
    is_table = previous in ("INTO", "TABLE", "WITH", "RECURSIVE")
    is_call = _DOTTED.fullmatch(name) and name.upper() not in _KEYWORDS and not is_table
    return name + "(" if is_call else None


def _lexemes(text: str, query: Query) -> Iterator[_Lexeme]:
    """The query's tokens, joined where a space would change them."""
    names = (name for tree in query.statements for name in tree.find_all(sqlglot().exp.Identifier))
    dashed = tuple(name.name for name in names if "-" in name.name and not name.quoted)
    tokens = query.tokens[::-1]
    while tokens:
        start, end, quoted = tokens.pop()
        unbroken = (_DASHED if text.startswith(dashed, start) else _UNBROKEN).match(text, start)
        while quoted is None and tokens and tokens[-1].start == end:
            if tokens[-1].quoted is None and unbroken and end < unbroken.end():
                end = tokens.pop().end
            elif text[start] == "_" and text[end] == "'":  # MySQL's _utf8'…'
                _, end, quoted = tokens.pop()
            else:
                break
        if quoted is None:  # ORDER BY is one token
            yield from map(_Lexeme, text[start:end].split())
        else:
            yield _Lexeme(text[start:end], quoted)
