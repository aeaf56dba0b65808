"""The days that go by a name."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

from .calendar_steps import easter, relativedelta

InYear = Callable[[int], date]


def _fixed(month: int, day: int) -> InYear:
    return partial(date, month=month, day=day)


MO, TH, SU = 0, 3, 6


def _from_easter(days: int) -> InYear:
    return lambda year: easter(year) + timedelta(days)


def _first(name: int, month: int, day: int) -> InYear:
    """The first such weekday on or after a day."""
    return lambda year: date(year, month, day) + relativedelta(weekday=name)


_S = "(?: 's|s)?"
# By a pattern of its name, a holiday's date in each country where it is known, or in "any".
HOLIDAYS: dict[str, dict[str, InYear]] = {
    "christmas eve": {"any": _fixed(12, 24)},
    "christmas(?: day)?": {"any": _fixed(12, 25)},
    "boxing day": {"any": _fixed(12, 26)},
    f"new year{_S} eve|nye": {"any": _fixed(12, 31)},
    f"new year{_S} day|new year 's|(?<!the )new year": {"any": _fixed(1, 1)},
    f"(?:st (?:\\. )?|saint )?valentine{_S}(?: day)?": {"any": _fixed(2, 14)},
    f"(?:st (?:\\. )?|saint )(?:patrick|paddy){_S} day": {"any": _fixed(3, 17)},
    f"april fool{_S}(?: ')?(?: day)?": {"any": _fixed(4, 1)},
    "may day": {"any": _fixed(5, 1)},
    "halloween": {"any": _fixed(10, 31)},
    "good friday": {"any": _from_easter(-2)},
    "easter saturday": {},
    "easter monday": {"any": _from_easter(1)},
    "easter(?: sunday| day)?": {"any": _from_easter(0)},
    "palm sunday": {"any": _from_easter(-7)},
    "ash wednesday": {"any": _from_easter(-46)},
    "(?:shrove|fat|pancake) tuesday": {"any": _from_easter(-47)},
    "black friday": {"any": lambda year: _first(TH, 11, 22)(year) + timedelta(1)},
    "cyber monday": {"any": lambda year: _first(TH, 11, 22)(year) + timedelta(4)},
    "thanksgiving(?: day)?": {"US": _first(TH, 11, 22), "CA": _first(MO, 10, 8)},
    "independence day": {"US": _fixed(7, 4), "IN": _fixed(8, 15)},
    "memorial day": {"US": _first(MO, 5, 25)},
    "labou?r day": {"US": _first(MO, 9, 1), "CA": _first(MO, 9, 1)},
    f"veteran{_S} day": {"US": _fixed(11, 11)},
    f"mother{_S} day": {"US": _first(SU, 5, 8), "CA": _first(SU, 5, 8), "GB": _from_easter(-21)},
    f"father{_S} day": dict.fromkeys(["US", "CA", "GB"], _first(SU, 6, 15)),
    "(?:chinese|lunar|jewish) new year(?: 's)?(?: day| eve)?|orthodox (?:easter|christmas)": {},
    "(?:bank )?holiday monday": {},
}
