"""Reading days named by their place in the calendar: "April 2nd", "25/12", "Christmas Eve".

A phrase reads as its possible dates, the likeliest first.
"""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from functools import partial

from .calendar_steps import relativedelta, weekday
from .calendar_words import MONTHS, WEEKDAYS
from .holidays import HOLIDAYS, InYear
from .rules import Match, Rules, group
from .wording import Wording

Dates = tuple[date, ...]
CALENDAR = Rules[Dates](())

STEPS = {"this": 0, "the": 0, "current": 0, "next": 1, "coming": 1, "last": -1, "previous": -1}
WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
RANGE_LINK = "(?:to|-|through|until|and|or)"
NOT_A_TIME = r"(?! (?:am|pm|oclock|h|past|in the (?:morning|afternoon|evening)) )"
_ANY_MONTH = f"(?:{'|'.join(MONTHS)})"
_MONTH = f"(?P<month>{'|'.join(MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?P<th>th)?"
_ORDINAL = r"(?P<day>\d\d?)(?P<th>th)"
_WHICH = "(?:(?P<which>this|next|last|this coming) )?"
_YEAR = (
    r"(?: (?:, |of |in )?(?:(?P<year>(?:1[6-9]|2[01])\d\d)(?! hour | h )|' (?P<short_year>\d\d)"
    r"|(?P<year_step>this|next|last) year))?"
)
_SOME_MONTH = (
    f"(?:{_WHICH}{_MONTH}{_YEAR}|(?:the )?(?P<month_step>this|the|current|next|last) month)"
)
_AFTER_THE_VERB_MAY = frozenset("be have not need want come take also i we you go get".split())


def nearest(candidates: Iterable[Callable[[], date]], today: date) -> Dates:
    """Of those that exist, the first from today on and the last before."""
    dates = []
    for candidate in candidates:
        with suppress(ValueError):
            dates.append(candidate())
    return (*[day for day in dates if day >= today][:1], *[d for d in dates if d < today][-1:])


def _in_said_year(in_year: InYear, match: Match, today: date) -> Dates:
    if year := group(match, "year") or group(match, "short_year"):
        return (in_year(_full_year(year, today)),)
    if step := group(match, "year_step"):
        return (in_year(today.year + STEPS[step]),)
    dates = nearest([partial(in_year, today.year + step) for step in range(-4, 5)], today)
    if group(match, "which") == "last":
        return dates[1:]
    return dates[:1] if group(match, "which") in ("next", "this coming") else dates


def _full_year(digits: str, today: date) -> int:
    """Two digits mean a year up to twenty ahead, or else a past one."""
    latest = today.year + 20
    return int(digits) if len(digits) > 2 else latest - (latest - int(digits)) % 100


def _in_said_month(in_month: Callable[[int, int], date], match: Match, today: date) -> Dates:
    if name := group(match, "month"):
        return _in_said_year(lambda year: in_month(year, MONTHS.index(name) + 1), match, today)
    step = group(match, "month_step")
    if step and (step != "the" or not group(match, "day")):
        first = today + relativedelta(months=STEPS[step])
        return (in_month(first.year, first.month),)
    firsts = [today + relativedelta(months=step) for step in range(-2, 3)]
    return nearest([partial(in_month, first.year, first.month) for first in firsts], today)


def _said_day(match: Match, today: date) -> Dates:
    return _in_said_month(partial(date, day=int(match["day"])), match, today)


@CALENDAR.reads(
    rf"{_MONTH} {_DAY}(?= {RANGE_LINK} (?P<last_month>{_ANY_MONTH} )?\d\d?(?:th)? (?:, )?"
    r"(?P<year>2[01]\d\d) )",
    rf"{_DAY} {_MONTH}(?= {RANGE_LINK} \d\d?(?:th)? (?P<last_month>{_ANY_MONTH} )(?:, )?"
    r"(?P<year>2[01]\d\d) )",
)
def _with_the_year_of_its_range(match: Match, wording: Wording) -> Dates:
    """The start of "March 3 to 5, 2028"."""
    month = MONTHS.index(match["month"])
    last_month = MONTHS.index(group(match, "last_month").strip() or match["month"])
    return (date(int(match["year"]) - (month > last_month), month + 1, int(match["day"])),)


@CALENDAR.reads(
    f"{_WHICH}{_MONTH} (?:the )?{_DAY}{NOT_A_TIME}{_YEAR}",
    f"(?:in )?{_SOME_MONTH} (?:, )?on the {_ORDINAL}",
)
def _month_and_day(match: Match, wording: Wording) -> Dates | None:
    if not match["th"] and wording.has_measure(match.end()) and match["month"] in ("march", "may"):
        return None
    return _said_day(match, wording.today)


@CALENDAR.reads(
    rf"(?:the )?{_DAY} (?:day )?(?:of )?{_WHICH}{_MONTH}{_YEAR}",
    rf"(?:the )?{_DAY} {_MONTH} (?P<short_year>2[4-9]|[3-9]\d){NOT_A_TIME}",
    f"(?:the )?{_ORDINAL} (?:day )?(?:of |in |, )?{_SOME_MONTH}",
    f"(?:the )?{_DAY}(?= {RANGE_LINK} (?:the )?\\d\\d?(?:th)? (?:of )?{_SOME_MONTH} )",
)
def _day_and_month(match: Match, wording: Wording) -> Dates | None:
    before, after = wording.word(match.start(), -1), wording.word(match.end())
    if before == "at" and not match["th"] and (after.isdecimal() or group(match, "short_year")):
        return None  # "at 7 March 12"
    if group(match, "short_year") and wording.has_noun(match.end()):
        return None
    if match[0].endswith(" may ") and " of " not in match[0] and after in _AFTER_THE_VERB_MAY:
        return None
    if not match["th"] and re.fullmatch(r"\d\d?th", after):  # "for 2 March 5th"
        return None
    return _said_day(match, wording.today)


@CALENDAR.reads(f"(?P<the>the )?{_ORDINAL}")
def _day_alone(match: Match, wording: Wording) -> Dates | None:
    before = wording.word(match.start(), -1)
    if not match["the"] and before not in ("on", "by", "until", "from", "", *WEEKDAYS):
        return None
    if wording.has_noun(match.end()) or wording.word(match.end()) == "1":  # "the second one"
        return None
    return _said_day(match, wording.today)


@CALENDAR.reads(
    rf"(?:the )?(?P<count>[1-5]th|last|final) {WEEKDAY} (?:of |in )?{_SOME_MONTH}",
    rf"(?:in )?{_SOME_MONTH} (?:, )?on the (?P<count>[1-5]th|last|final) {WEEKDAY}",
)
def _counted_weekday(match: Match, wording: Wording) -> Dates | None:
    count = int(match["count"][0]) if match["count"][0].isdecimal() else -1
    if re.match(r"\d\d?(th)?$", wording.word(match.end())):  # "last Friday March 5"
        return None
    day = weekday(WEEKDAYS.index(match["weekday"]), count)

    def in_month(year: int, month: int) -> date:
        found = date(year, month, 1) + relativedelta(day=1 if count > 0 else 31, weekday=day)
        if found.month != month:
            raise ValueError("the month has only four")
        return found

    return _in_said_month(in_month, match, wording.today)


@CALENDAR.reads(
    f"(?:the )?(?P<edge>end|last day|final day|last|start|beginning) of {_SOME_MONTH}",
    "(?:the )?end of month|month end|eom",
)
def _edge_of_month(match: Match, wording: Wording) -> Dates:
    day = relativedelta(day=1 if group(match, "edge") in ("start", "beginning") else 31)
    dates = _in_said_month(lambda year, month: date(year, month, 1) + day, match, wording.today)
    return dates if group(match, "month") or group(match, "month_step") else dates[:1]


@CALENDAR.reads(
    r"(?:the )?(?P<edge>end|last day|start|beginning|1th day) of "
    r"(?:(?:(?P<step>this|the|next|last) )?year|(?P<year>2[01]\d\d))"
)
def _edge_of_year(match: Match, wording: Wording) -> Dates:
    year = int(match["year"] or wording.today.year + STEPS[match["step"] or "this"])
    return (date(year, 12, 31) if match["edge"] in ("end", "last day") else date(year, 1, 1),)


@CALENDAR.reads(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
def _year_first(match: Match, wording: Wording) -> Dates:
    return (date(int(match[1]), int(match[3]), int(match[4])),)


@CALENDAR.reads(
    r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    r"(?P<a>\d\d?)(?P<mark>/)(?P<b>\d\d?)",
    r"(?P<a>\d\d?)(?P<mark>\.)(?P<b>\d\d?) \.",
)
def _in_digits(match: Match, wording: Wording) -> Dates | None:
    a, b, year = int(match["a"]), int(match["b"]), group(match, "year")
    order = wording.locale.date_order
    if not year and (wording.has_measure(match.end()) or match[0] == "24/7 "):
        return None
    if not year and match["mark"] == "." and wording.locale.decimal_mark == ".":
        return None
    if order[0] == "Y" and len(year) == 2:
        return (date(_full_year(match["a"], wording.today), b, int(year)),)
    is_day_first = a > 12 or (b <= 12 and order.index("D") < order.index("M"))
    month, day = (b, a) if is_day_first else (a, b)
    return _in_said_year(partial(date, month=month, day=day), match, wording.today)


@CALENDAR.reads(f"{_WHICH}(?P<name>{'|'.join(HOLIDAYS)}){_YEAR}")
def _holiday(match: Match, wording: Wording) -> Dates | None:
    after = wording.word(match.end())
    if after in ("week", "weekend"):
        return ()
    if wording.has_noun(match.end()) and after != "night":  # "Christmas lights"
        return None
    known = next(each for name, each in HOLIDAYS.items() if re.fullmatch(name, match["name"]))
    in_year = known.get("any") or known.get(wording.locale.name.rpartition("-")[2])
    return _in_said_year(in_year, match, wording.today) if in_year else ()


@CALENDAR.reads(f"(?:(?:early|mid|late|the middle of) )?{_WHICH}{_MONTH}{_YEAR}")
def _month_alone(match: Match, wording: Wording) -> Dates | None:
    """It names no day, and "April" with nothing about it may be a person."""
    is_led = wording.word(match.start(), -1) in ("in", "during", "until", "by", "of")
    return () if is_led or match[0] != match["month"] + " " else None
