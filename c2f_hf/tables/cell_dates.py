"""Reading a column of dates as people write them: `24/03/2026`, `15.01.65`, `Mar 4, 2026 8 PM`."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from ..errors import shortened
from ..values.dates.calendar_words import MONTHS
from .cell_numbers import is_placeholder, may_mostly_be

is_iso_date = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?", re.ASCII).fullmatch

_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?{_PART}([-/. ] ?){_PART}([-/., ] ?){_PART}"
    r"(?:(?:,? |t)(\d\d?(?::\d\d){0,2})(?:\.\d+)? ?([ap]m)?)?",
    re.ASCII,
)
_MONTHS = {name[:length]: k for k, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
_MOST_YEARS_AHEAD = 20
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


class _Written(NamedTuple):
    year: str
    first: int  # the day and the month, in the order in which they stand
    second: int
    order: str  # "dm" or "md"; empty if the cell doesn't show it
    time: str


def read_dates(cells: Collection[str]) -> tuple[dict[str, str], str]:
    """Each date in ISO, and why they can't be compared, if so. No dates if most cells are none."""
    if not may_mostly_be(lambda cell: is_iso_date(cell) or _written(cell), cells):
        return {}, ""
    filled = [cell for cell in cells if not is_placeholder(cell)]
    dates, written = dict[str, str](), dict[str, _Written]()
    for cell in filled:
        if is_iso_date(cell):
            dates[cell] = cell
        elif parts := _written(cell):
            written[cell] = parts
    years = _full_years(parts.year for parts in written.values())
    readings = [{c: _iso(w, order, years) for c, w in written.items()} for order in ("dm", "md")]
    counts = [sum(map(bool, reading.values())) for reading in readings]
    if 2 * (len(dates) + max(counts)) < len(filled):
        return {}, ""
    best, *rivals = (r for r, count in zip(readings, counts, strict=True) if count == max(counts))
    if unclear := next((c for rival in rivals for c in best if rival[c] != best[c]), None):
        return {}, f"{unclear} could have its day or its month first; write it as YYYY-MM-DD"
    dates |= {cell: iso for cell, iso in best.items() if iso}
    unread = (cell for cell in filled if cell not in dates and any(map(str.isdigit, cell)))
    return dates, next((f"{shortened(cell)} is no date" for cell in unread), "")


def from_serial(days: float) -> str:
    """A spreadsheet's count of days in ISO."""
    moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86_400))
    return str(moment).removesuffix(" 00:00:00")


def _written(cell: str) -> _Written | None:
    if not (match := _DATE.fullmatch(cell.lower())):
        return None
    first, mark, second, other_mark, third, clock, meridiem = match.groups()
    if len(first) == 4 and first.isdecimal():
        year, first, second, order = first, second, third, "md"
    else:  # only Americans put the month first, and they write no dots
        year, order = third, "md" if first.isalpha() else "dm" * (second.isalpha() or "." in mark)
    is_numeric = (first + second).isdecimal()
    if len(year) not in (2, 4) or not year.isdecimal():
        return None
    if is_numeric and (mark != other_mark or mark == " "):
        return None
    if mark == "." and len(year) == 2 and len(first + second) < 4:  # 1.2.10 is a version
        return None
    numbers = [int(part) if part.isdecimal() else _MONTHS.get(part, 0) for part in (first, second)]
    if not all(numbers):
        return None
    hour, minute, seconds, *_ = map(int, f"{clock or 0}:0:0".split(":"))
    hour = hour % 12 + 12 * (meridiem == "pm") if meridiem else hour
    time = f" {hour:02}:{minute:02}:{seconds:02}" if clock else ""
    return _Written(year, numbers[0], numbers[1], order, time)


def _full_years(years: Iterable[str]) -> dict[str, int]:
    """Years of two digits lie as close together as they can, and the last is at most 20 ahead."""
    full = {year: int(year) for year in years}
    if short := sorted(number for year, number in full.items() if len(year) == 2):
        last, _ = max(pairwise([*short, short[0] + 100]), key=lambda pair: pair[1] - pair[0])
        limit = date.today().year + _MOST_YEARS_AHEAD
        latest = limit - (limit - last) % 100
        full |= {f"{number:02}": latest - (last - number) % 100 for number in short}
    return full


def _iso(written: _Written, usual_order: str, years: dict[str, int]) -> str | None:
    day, month = (written.first, written.second)[
        :: 1 if (written.order or usual_order) == "dm" else -1
    ]
    with suppress(ValueError):
        return f"{date(years[written.year], month, day)}{written.time}"
    return None
