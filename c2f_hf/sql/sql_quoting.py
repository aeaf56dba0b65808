"""Quoted holes in SQL: taking a value out of its quotes, and writing one so that it stays in them.

A sketch token shows the quotes: `'STRING'`, `'%STRING%'`, `"STRING"`, `[STRING]`, `E'STRING'`,
`$$STRING$$`. In `'\\STRING'` the value holds escapes of its own, and is written as it is.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from .sql_dialects import GUARDED, tokenize

_OPENING = r"""\$\w*\$|[\w&]*(?:'''|\"\"\"|['"`\[])"""
_HOLE = re.compile(rf"({_OPENING})(\\?)(%?)STRING(%?)(\$\w*\$|['\"`\]]+)")
_PREFIX = re.compile(r"^[\w&]*")
_RAW = re.compile(r"\$|b?r|rb", re.IGNORECASE)  # how quotes open in which a backslash is itself
_HARMLESS = re.compile(r"[\w .,%-]*")  # within single or double quotes
_WORDS = re.compile(r"[^\W\d]\w*(?: \w+)*")
_CONNECTIVES = re.compile(
    r"(?i)\b(?:and|between|div|from|i?like|in|into|is|mod|not|x?or|regexp|rlike|select|union)\b"
)


class Quotes(NamedTuple):
    opening: str
    verbatim: str  # a backslash, if nothing is to be escaped
    before: str  # the wildcards of a pattern
    after: str
    closing: str

    @property
    def token(self) -> str:
        return "".join(self[:3]) + "STRING" + "".join(self[3:])

    def write(self, value: str, dialect: str | None) -> str:
        escaped = value.translate(_escapes(self, dialect))
        return self.opening + self.before + escaped + self.after + self.closing

    def keep(self, value: str, dialect: str | None, *, copied: bool) -> bool:
        """Whether a database finds the end of the value where it is. A copied value must also
        mean what was typed. With no dialect, that goes for each of `GUARDED`."""
        if self.closing in "'\"" and _HARMLESS.fullmatch(value):
            return True
        if copied and self.closing in "`]" and self.closing in value:
            return False  # sqlglot accepts these doubled, but BigQuery and SQLite don't
        written = self.write(value, dialect)
        if dialect:
            meant = self.before + value + self.after
            parts = _quoted_parts(written, dialect)
            return len(parts) == 1 and (bool(self.verbatim) or not copied or parts == [meant])
        if copied and "\\" in value and not _RAW.match(self.opening):
            return False  # an escape in MySQL and BigQuery, and itself in the others
        for guarded in GUARDED:
            if _quoted_parts(self.write("00", None), guarded):
                if not _quoted_parts(written, guarded):
                    return False
            # These are no quotes there, so the value would be code.
            elif copied and (not _WORDS.fullmatch(value) or _CONNECTIVES.search(value)):
                return False
        return True


@lru_cache(maxsize=1024)
def quotes_of(token: str) -> Quotes | None:
    return Quotes(*match.groups()) if (match := _HOLE.fullmatch(token)) else None


def unquote(
    literal: str, meant: str, dialect: str | None, *, is_pattern: bool
) -> tuple[Quotes, str]:
    """The quotes and the value from which `literal` is written again. It stands for `meant`."""
    opening = match[0] if (match := re.match(_OPENING, literal)) else literal[0]
    closing = _PREFIX.sub("", opening).replace("[", "]")
    is_doubled = literal[len(opening) - 2 : -1].replace(closing[0] * 2, closing[0]) == meant
    is_escaped = "\\" in literal and not is_doubled
    if len(closing) == 3 and literal[len(opening) : -3] != meant and not is_escaped:
        opening, closing = opening[:-2], closing[0]  # a string that starts with a doubled quote
    body = literal[len(opening) : len(literal) - len(closing)]
    quotes, value = Quotes(opening, "", "", "", closing), body
    spellings = body, body.replace("\\'", "''")
    for reading in (meant, body.replace(closing * 2, closing)):
        if reading.translate(_escapes(quotes, dialect)) in spellings:
            value = reading
            break
    else:
        quotes = quotes._replace(verbatim="\\")
    if is_pattern and value.startswith("%"):
        quotes, value = quotes._replace(before="%"), value[1:]
    if is_pattern and value.endswith("%") and not value.endswith("\\%"):
        quotes, value = quotes._replace(after="%"), value[:-1]
    return quotes, value


@lru_cache(maxsize=1024)
def _escapes(quotes: Quotes, dialect: str | None) -> dict[int, str]:
    """How characters are written. A named dialect's tokenizer is asked what it understands."""
    quote = quotes.closing[-1]
    if quotes.verbatim or _RAW.match(quotes.opening):
        return {}
    if dialect is None:
        return {ord(quote): quote * 2}
    tried = [(quote, "\\" + quote), (quote, quote * 2), ("\\", "\\\\"), ("\n", "\\n")]
    return {
        ord(character): escape
        for character, escape in tried
        if _quoted_parts(f"{quotes.opening}a{escape}a{quotes.closing}", dialect)
        == [f"a{character}a"]
    }


def _quoted_parts(literal: str, dialect: str) -> list[str]:
    """What a dialect reads in the quotes, if they hold all of `literal` but a prefix. BigQuery
    reads `'Land''s End'` as two parts, and rejects the query, which does no harm."""
    prefix = len(literal) - len(_PREFIX.sub("", literal))
    tokens = [token for token in tokenize(literal, dialect) if token.end > prefix]
    is_whole = tokens and tokens[0].start <= prefix and tokens[-1].end == len(literal)
    parts = [token.quoted for token in tokens if token.quoted is not None]
    is_seamless = all(one.end == other.start for one, other in pairwise(tokens))
    return parts if is_whole and is_seamless and len(parts) == len(tokens) else []
