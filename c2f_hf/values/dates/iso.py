"""Dates, times and durations in ISO 8601: checking, comparing and writing them."""

import re
from datetime import date, datetime, time, tzinfo
from fractions import Fraction
from typing import NamedTuple

from ..numbers.digits import spelled
from .calendar_words import DAY, UNITS

_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[-+]\d\d:?\d\d)?"
_SHAPES = {"date": _DATE, "time": _TIME, "date-time": f"{_DATE}[T ]{_TIME}"}
_COUNT = r"(?:(\d{1,20}(?:\.\d{1,20})?)%s)?"
_DURATION = f"P(?=.){_COUNT * 4}(?:T(?=.){_COUNT * 3})?" % tuple("YMWDHMS")
_DURATION_UNITS = "year month week day hour minute second".split()


class Length(NamedTuple):
    """A length of time. Days are apart from seconds only so that "36 hours" stays in hours."""

    months: Fraction = Fraction()
    days: Fraction = Fraction()
    seconds: Fraction = Fraction()

    def plus(self, count: Fraction, unit: str) -> "Length":
        months, seconds = UNITS[unit]
        days, seconds = divmod(seconds, DAY)
        return Length(
            self.months + count * months, self.days + count * days, self.seconds + count * seconds
        )

    @property
    def total_seconds(self) -> Fraction:
        return self.days * DAY + self.seconds

    def iso(self, in_weeks: bool = False) -> str | None:
        """None if it has no exact length, like half a month."""
        days, part_of_a_day = divmod(self.days, 1)
        minutes, seconds = divmod(self.seconds + part_of_a_day * DAY, 60)
        if self.months.denominator > 1 or spelled(seconds) is None:
            return None
        if in_weeks and days and not (days % 7 or self.months or minutes or seconds):
            return f"P{days // 7}W"
        long = _counts("YMD", *divmod(self.months, 12), days)
        short = _counts("HMS", *divmod(minutes, 60), seconds)
        return f"P{long}T{short}" if short else f"P{long}" if long else "PT0S"


def _counts(letters: str, *counts: Fraction | int) -> str:
    pairs = zip(counts, letters, strict=True)
    return "".join(f"{spelled(Fraction(count))}{letter}" for count, letter in pairs if count)


def iso_length(text: str) -> Length | None:
    match = re.fullmatch(_DURATION, text, re.ASCII)
    if not match:
        return None
    length = Length()
    for count, unit in zip(match.groups(), _DURATION_UNITS, strict=True):
        length = length.plus(Fraction(count or 0), unit)
    return length


def is_iso(format: str, text: str) -> bool:
    """Whether a text is a value of this format in ISO 8601."""
    return _meaning(format, text) is not None


def same_time(format: str, a: str, b: str) -> bool:
    """Whether both are in ISO 8601 and mean the same, like "PT90M" and "PT1H30M"."""
    meaning = _meaning(format, a)
    return meaning is not None and meaning == _meaning(format, b)


def zoned(moment: datetime, zone: tzinfo | None) -> datetime:
    """A local time with its offset: in this zone, or else in the computer's."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone) if zone else moment.astimezone()


def _meaning(format: str, text: str) -> object:
    if format == "duration":
        length = iso_length(text)
        return length and (length.months, length.total_seconds)
    if not re.fullmatch(_SHAPES[format], text, re.ASCII):
        return None
    kind = date if format == "date" else time if format == "time" else datetime
    try:
        return kind.fromisoformat(text)
    except ValueError:
        return None
