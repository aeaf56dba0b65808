"""A CSV column's type, and its numbers and dates in the form that SQLite can compare."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from ..errors import shortened

# Among numbers or dates. Those with a # are a spreadsheet's errors.
_MISSING = re.compile(r"(?i)-?|n/?a|nan|null|none|#(?:n/a|name\?|[a-z/0]+!)")
_UNITS = str.maketrans("", "", "$€£¥%\u00a0\u202f")
# A leading zero, or more digits than a float holds, marks a code. The second has a decimal comma.
_NUMBERS = {
    ",": re.compile(
        r"-?(?:(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?|\.\d+)(?:[eE][-+]\d\d)?"
    ),
    ".": re.compile(r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"),
}
_DAYS = """%d/%m/%Y|%m/%d/%Y|%d/%m/%y|%m/%d/%y|%d-%m-%Y|%m-%d-%Y|%d.%m.%Y|%Y/%m/%d|%Y.%m.%d|\
%d %b %Y|%d %B %Y|%d-%b-%Y|%d-%b-%y|%b %d, %Y|%B %d, %Y""".split("|")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


class Column(NamedTuple):
    type: str
    cells: list[str | None]
    doubt: str | None = None  # why it is text, if it seems to be more


def typed(cells: Sequence[str], separator: str) -> Column:
    distinct = [cell for cell in dict.fromkeys(cells) if not _MISSING.fullmatch(cell)]
    bare = {cell: cell.translate(_UNITS).strip() for cell in distinct}
    strays = []
    for thousands in ".," if separator == ";" and any("," in c for c in distinct) else ",.":
        strays.append([c for c, own in bare.items() if not _NUMBERS[thousands].fullmatch(own)])
        if distinct and not strays[-1]:
            numerals = {c: own.replace(thousands, "").replace(",", ".") for c, own in bare.items()}
            is_whole = all(numeral.lstrip("-").isdigit() for numeral in numerals.values())
            return Column("INTEGER" if is_whole else "REAL", list(map(numerals.get, cells)))
    dates, *others = _as_dates(distinct) or [{}]
    doubt: str | None
    if unclear := next((c for other in others for c in dates if other[c] != dates[c]), None):
        doubt = f"{unclear} could have its day or its month first: save dates as YYYY-MM-DD"
    elif dates:
        return Column("TEXT", list(map(dates.get, cells)))
    else:
        words = [cell for cell in min(strays, key=len) if not cell.isdigit()]
        is_stray = 0 < len(words) < len(distinct) / 4
        doubt = f"{shortened(words[0])} is no number" if is_stray else None
    return Column("TEXT", [cell or None for cell in cells], doubt)


def _as_dates(cells: Collection[str]) -> list[dict[str, str]]:
    """The cells as ISO, in each format that suits them all."""
    readings = []
    for day in _DAYS if cells else ():
        for time in _TIMES:
            with suppress(ValueError):
                moments = {cell: datetime.strptime(cell, day + time) for cell in cells}
                readings.append({c: str(m if time else m.date()) for c, m in moments.items()})
    return readings
