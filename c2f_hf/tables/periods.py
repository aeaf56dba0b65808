"""The days, months and years that a question states, to compare with a column of ISO dates."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from ..values.dates.calendar_words import MONTHS
from ..values.locales import Locale

_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS)
_PERIOD = re.compile(
    rf"(?<![\w/.-])(?:(?:(?P<month>{_MONTH}|sept)\.?,? (?:of )?)?(?P<year>(?:19|20)\d\d)"
    r"(?:-(?P<number>0[1-9]|1[0-2]))?|(?P<step>this|last|next) (?P<unit>month|year))(?![\w/-])",
    re.IGNORECASE,
)
_STEPS = {"last": -1, "this": 0, "next": 1}


class Period(NamedTuple):
    first: date
    last: date

    @classmethod
    def around(cls, within: date, *, month: bool, day: bool = False) -> "Period":
        """A date's year, or its month, or the day itself."""
        if day:
            return cls(within, within)
        if month:
            days = monthrange(within.year, within.month)[1]
            return cls(within.replace(day=1), within.replace(day=days))
        return cls(date(within.year, 1, 1), date(within.year, 12, 31))

    def bound(self, operator: str, *, closes_range: bool = False) -> str:
        """What stands for it after an operator: "after March" is after its last day.

        With `closes_range`, as in `>= March AND < March`, it is the day that follows. Where no
        order is asked for, it is what all its days start with.
        """
        if operator == "<" and closes_range and self.last < date.max:
            return str(self.last + timedelta(1))
        if operator in (">=", "<", "BETWEEN") or self.first == self.last:
            return str(self.first)
        if operator in (">", "<=", "AND"):
            return str(self.last)
        return str(self.first)[: 7 if self.first.month == self.last.month else 4]


def find_periods(text: str, now: datetime, locale: Locale) -> Iterator[tuple[int, int, Period]]:
    """Each with its range of characters. A day with no year is in the past, as records are."""
    from ..values.dates.formats import find_dates  # here, so that a parser starts sooner

    days = [phrase for phrase in find_dates(text, "date", now, locale) if phrase.readings]
    for start, end, readings in days:
        day = date.fromisoformat(readings.get("past") or next(iter(readings.values())))
        yield start, end, Period(day, day)
    for match in _PERIOD.finditer(text):
        if not any(day.start < match.end() and match.start() < day.end for day in days):
            year, month = _year_and_month(match, now)
            if date.min.year <= year <= date.max.year:
                yield *match.span(), Period.around(date(year, month or 1, 1), month=bool(month))


def _year_and_month(match: re.Match[str], now: datetime) -> tuple[int, int | None]:
    said = {name: text.casefold() for name, text in match.groupdict("").items()}
    if said["unit"] == "year":
        return now.year + _STEPS[said["step"]], None
    if said["unit"]:
        year, month = divmod(12 * now.year + now.month - 1 + _STEPS[said["step"]], 12)
        return year, month + 1
    named = (k for k, name in enumerate(MONTHS, 1) if name[:3] == said["month"][:3])
    return int(said["year"]), next(named, int(said["number"] or 0) or None)
