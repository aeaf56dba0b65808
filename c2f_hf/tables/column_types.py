"""What a column really holds. SQLite keeps any value in any column, whatever its declared type."""

import re
from collections.abc import Collection, Sequence

from ..errors import shortened
from ..sql.sql_schema import (
    COMPACT,
    DATE,
    FLAG,
    NUMBER,
    NUMBER_AS_TEXT,
    TEXT,
    TIMESTAMP,
    UNIX,
    UNIX_MS,
    Name,
    Storage,
)
from .cell_dates import is_iso_date, read_dates
from .cell_numbers import NumberColumn, is_code, may_mostly_be, unreadable
from .links import spoken

# In a column of each type, the cells that need a second look.
ODD_CELLS = {
    NUMBER: "typeof({0}) = 'text'",
    DATE: "{0} NOT GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]'",
}

_IF_IT_HAS_DIGITS = "CASE WHEN {0} GLOB '*[0-9]*' THEN %s END"
_names_a_time = re.compile(r"\b(?:date(?:time)?|timestamp|epoch|unix\w*|ts|dt|[cm]?time$)\b").search
# These may as well name an amount, as in "raised", so their values must be of recent years.
_may_name_a_time = re.compile(
    r"\b(?:at|on|day|due|when|since|start|end|login|seen|sent|paid|expiry|expires|deadline|\w+ed)$"
).search
_is_measure = re.compile(r"\W?\d[\d.,]* ?[^\W\d]+").fullmatch
_ANY_SECONDS, _RECENT_SECONDS = (1e8, 4.2e9), (1e9, 2.2e9)
_is_compact_day = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])").fullmatch


def by_sample(column: Name, sample: Sequence[str | float]) -> tuple[str, str]:
    """A column's type and form, from some of its cells that aren't empty."""
    texts = [cell for cell in sample if isinstance(cell, str)]
    if 2 * len(texts) > len(sample):
        dates = sum(map(bool, map(is_iso_date, texts)))
        is_dated = dates and 2 * dates >= sum(any(map(str.isdigit, text)) for text in texts)
        return DATE if is_dated and 4 * dates > len(texts) else TEXT, ""
    if not sample or column.type == FLAG:
        return column.type, ""
    numbers = [cell for cell in sample if not isinstance(cell, str) and cell]
    is_time = column.type == DATE or _names_a_time(spoken(column))
    if numbers and (is_time or _may_name_a_time(spoken(column))):
        least, most = _ANY_SECONDS if is_time else _RECENT_SECONDS
        for form, scale in ((UNIX, 1), (UNIX_MS, 1_000)):
            if least <= min(numbers) / scale and max(numbers) / scale <= most:
                return DATE, form
        if all(_is_compact_day(str(number)) for number in numbers):
            return DATE, COMPACT
    return FLAG if {*sample} == {0, 1} else NUMBER, ""


def among_numbers(texts: Collection[str]) -> Storage:
    """For a column of numbers that also holds these texts, which SQLite sorts above them all."""
    if not texts:
        return Storage()
    doubt = unreadable([text for text in texts if not re.fullmatch(r" *-?\d+(\.\d+)? *", text)])
    return Storage(reading=_IF_IT_HAS_DIGITS % "CAST({0} AS REAL)", doubt=doubt)


def among_days(others: Collection[str]) -> Storage:
    """For a column of ISO days that also holds these: timestamps, or no dates at all."""
    strays = [text for text in others if not is_iso_date(text)]
    unread = next((text for text in strays if any(map(str.isdigit, text))), None)
    return Storage(
        TIMESTAMP if len(strays) < len(others) else "",
        _IF_IT_HAS_DIGITS % "{0}" if strays else "",
        f"{shortened(unread)} is no date of the form YYYY-MM-DD" if unread else "",
    )


def of_texts(texts: Collection[str], has_gaps: bool) -> tuple[str, Storage]:
    """The type and storage of a column with these different texts, and perhaps empty ones."""
    dates, doubt = read_dates(texts)
    if dates or doubt:
        odd = (text for text in dates if dates[text] != text)
        doubts = (f"{shortened(text)} is not of the form YYYY-MM-DD" for text in odd)
        return TEXT, Storage(doubt=next(doubts, doubt))
    if not (written := NumberColumn(texts)).marks:
        return TEXT, Storage(doubt=_measured(texts))
    numerals, doubt = written.numerals(".")
    reading = _conversion(numerals)
    if reading is None:
        reading, doubt = "", doubt or "its numbers are written in several ways"
    elif has_gaps or len(numerals) < len(texts):
        reading = _IF_IT_HAS_DIGITS % reading
    if any(map(is_code, texts)):
        return TEXT, Storage(reading=reading)
    return NUMBER, Storage(NUMBER_AS_TEXT, reading, doubt)


def _measured(texts: Collection[str]) -> str:
    """Why cells such as `3 weeks` and `1.2k` can't be compared, if most are like that."""
    found = [*filter(_is_measure, texts)] if may_mostly_be(_is_measure, texts) else []
    return f"{shortened(found[0])} is no plain number" if 2 * len(found) > len(texts) else ""


def _conversion(numerals: dict[str, str]) -> str | None:
    """SQL that gives each text its numeral, if replacing a few characters can."""
    marks = sorted({mark for text in numerals for mark in text}.difference("0123456789.+-eE"))
    to_point = {".": "", ",": "."}
    for decimals in ({}, to_point):
        changes = {mark: "-" if mark in "(−–" else "" for mark in marks if mark not in decimals}
        changes |= decimals
        table = str.maketrans(changes)
        if all(_is_same(text.translate(table), numeral) for text, numeral in numerals.items()):
            sql = "{0}"
            for mark, replacement in changes.items():
                sql = f"""REPLACE({sql}, '{mark.replace("'", "''")}', '{replacement}')"""
            return f"CAST({sql} AS REAL)"
    return None


def _is_same(text: str, numeral: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*\.?\d+([eE][-+]\d+)?", text)) and float(text) == float(
        numeral
    )
