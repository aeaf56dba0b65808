"""Reading days, as counted from today or from another day: "next Friday", "a week from the 3rd"."""

import re
from datetime import date, datetime, time, timedelta
from fractions import Fraction
from typing import NamedTuple

from .calendar_dates import CALENDAR, NOT_A_TIME, STEPS, WEEKDAY, Dates, nearest
from .calendar_words import WEEKDAYS
from .durations import Duration, duration_at, from_now_at
from .iso import Length
from .rules import Found, Match, Rules, group
from .wording import Wording

_WEEK = timedelta(7)
_MAX_SHIFTS = 3  # as in "the day after the day after tomorrow"
_FROM_AN_EVENT = ("before", "after", "later", "earlier", "prior")
_NEARBY = {"today": 0, "tomorrow": 1, "yesterday": -1, "overmorrow": 2, "ereyesterday": -2}
_ANY_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
_PART = "(?P<part>morning|afternoon|evening|night|eve|lunchtime)"
_SOME_WEEK = (
    "(?:(?:the |this )?(?P<step>this|next|coming|last|previous) week"
    "|the week (?P<twice>after next|before last))"
)
_PART_BEFORE = re.compile(f"(?:the )?{_PART} of ")
_PART_AFTER = re.compile(f"(?:(?:early |late )?(?:in the |at )?){_PART} ")
_WEEKDAY_BEFORE = re.compile(f"(?:(?:this coming|this|next|last) )?{WEEKDAY} (?:, |- |\\( )?")
_WEEKDAY_AFTER = re.compile(f"(?:, |\\( )?{WEEKDAY} (?:\\) )?(?!\\d|the )")
_DIRECTION = re.compile("(?P<back>before|prior to|ahead of|ago(?: on)?) |(?:after|from|following) ")
_NEIGHBOUR = re.compile(
    f"(?P<the>the )?(?:(?P<count>[1-5])th |last )?"
    f"(?:(?P<unit>day|night|morning|evening|eve|weekend|week|month)|{WEEKDAY}) "
    "(?:(?P<back>before|prior to|preceding)|after|following|(?<=week )of|(?<=weekend )of) "
)
_BRITISH_ANCHOR = re.compile(f"(?:on |this |next )?(?={_ANY_WEEKDAY} |today |tomorrow )")
_BARE_DAY = re.compile(rf"(?:the )?(\d\d?)(?:th)?{NOT_A_TIME} (?!\d\d )")


class Day(NamedTuple):
    dates: Dates  # the likeliest first; none if it can't be read
    part: str = ""  # such as "morning"
    past_end: date | None = None  # where the range that it ends would end, had it begun in the past


_RELATIVE = Rules[Dates](())


def day_at(place: int, wording: Wording, shifts: int = _MAX_SHIFTS) -> Found[Day] | None:
    """The longest phrase for a day at a place, with the part of the day said next to it."""
    before = _PART_BEFORE.match(wording.text, place)
    start = before.end() if before else place
    found = [
        _calendar_date_at(start, wording),
        _RELATIVE.at(start, wording),
        _neighbour_at(start, wording, shifts),
        _shifted_at(start, wording, shifts),
        _from_today_at(start, wording),
    ]
    if not any(found):
        return None
    dates, end = max(filter(None, found), key=lambda each: each.end)
    after = _PART_AFTER.match(wording.text, end)
    part = before or after or re.search(_PART + " ", wording.text[start:end])
    return Found(Day(dates, part["part"] if part else ""), after.end() if after else end)


def range_end_at(place: int, wording: Wording, start: Day, is_move: bool) -> Found[Day] | None:
    """The day that ends a range from `start`, if it is read differently there.

    A move, as in "change it from Friday to Thursday", may go back.
    """
    found = _range_end_at(place, wording, start.dates[0], is_move)
    past = start.past_end or start.dates[-1]
    if not found or past >= start.dates[0] or start.dates[0] == wording.today:
        return found
    is_a_list = wording.word(place, -1) in ("and", "or") and "between" not in wording.words
    if is_a_list and wording.word(place) in WEEKDAYS:
        past = wording.today - timedelta(8)  # from which each weekday comes to its latest
    earlier = _range_end_at(place, wording, past, is_move) or found
    return Found(found.value._replace(past_end=next(iter(earlier.value.dates), None)), found.end)


def on_weekday(dates: Dates, weekday: str, today: date) -> Dates:
    """Those that fall on a weekday. A far date that isn't the likeliest does so only by chance."""
    likely = [day for day in dates if day == dates[0] or abs((day - today).days) < 183]
    return tuple(day for day in likely if WEEKDAYS[day.weekday()] == weekday)


def _range_end_at(place: int, wording: Wording, first: date, is_move: bool) -> Found[Day] | None:
    found, bare = day_at(place, wording), _BARE_DAY.match(wording.text, place)
    if bare and (not found or found.end == bare.end()) and not wording.has_noun(bare.end()):
        number, later = int(bare[1]), first.replace(day=1) + timedelta(31)
        month = first if is_move or number > first.day else later
        has_number = any(wording.word(place, -k)[:1].isdecimal() for k in (2, 3))
        dates = nearest([lambda: month.replace(day=number)], first)
        return Found(Day(dates), bare.end()) if has_number else None
    if is_move or not found or len(found.value.dates) < 2:
        return None
    if wording.word(place) in WEEKDAYS and len(wording.text[place : found.end].split()) <= 2:
        ahead = (found.value.dates[0].weekday() - first.weekday() - 1) % 7 + 1
        return Found(found.value._replace(dates=(first + timedelta(ahead),)), found.end)
    return None


def _calendar_date_at(place: int, wording: Wording) -> Found[Dates] | None:
    """With its weekday, if that is said too."""
    named = _WEEKDAY_BEFORE.match(wording.text, place)
    found = CALENDAR.at(named.end() if named else place, wording)
    if not found:
        return CALENDAR.at(place, wording) if named else None
    dates, end = found
    if named and "(" in named[0] and wording.word(end) == ")":
        end = wording.next_place(end)
    if not named and (named := _WEEKDAY_AFTER.match(wording.text, end)):
        end = named.end()
    return Found(on_weekday(dates, named["weekday"], wording.today) if named else dates, end)


def _neighbour_at(place: int, wording: Wording, shifts: int) -> Found[Dates] | None:
    """As in "the day after tomorrow" or "the Friday before Christmas"."""
    match = _NEIGHBOUR.match(wording.text, place)
    if not match:
        return None
    anchor = day_at(match.end(), wording, shifts - 1) if shifts else None
    if not anchor:  # "the Friday before my birthday", but not "Friday before lunch"
        return Found((), match.end()) if match["the"] or not shifts else None
    if not anchor.value.dates or match["unit"] in ("weekend", "week", "month"):
        return Found((), anchor.end)
    first, sign = anchor.value.dates[0], -1 if match["back"] else 1
    days = int(match["count"] or 1)
    if match["weekday"]:
        days = 7 * days - (sign * (first.weekday() - WEEKDAYS.index(match["weekday"]))) % 7
    return Found(_shifted(first, Duration(Length(days=Fraction(days)), "day"), sign), anchor.end)


def _from_today_at(place: int, wording: Wording) -> Found[Dates] | None:
    found = from_now_at(place, wording)
    if not found or not found.value[0].is_in_days:
        return None
    return Found(_shifted(wording.today, *found.value), found.end)


def _shifted_at(place: int, wording: Wording, shifts: int) -> Found[Dates] | None:
    """As in "a week from Friday" or "three days before the 12th"."""
    start = wording.next_place(place) if wording.word(place) == "in" else place
    found = duration_at(start, wording)
    if not found or found.value.unit.startswith("night"):
        return None
    duration, end = found
    if not duration.is_in_days:  # "two hours before Friday at five" isn't that Friday at five
        is_offset = wording.word(end) in ("before", "after") and wording.word(place, -1) != "for"
        anchor = day_at(wording.next_place(end), wording, 0) if is_offset and shifts else None
        return Found((), anchor.end) if anchor else None
    anchored = _anchored(duration, end, wording, shifts, wording.word(place, -1) == "for")
    if not anchored and start == place and wording.word(end) in _FROM_AN_EVENT:
        return Found((), wording.next_place(end))
    return anchored


def _anchored(
    duration: Duration, end: int, wording: Wording, shifts: int, may_be_a_stay: bool
) -> Found[Dates] | None:
    """A duration, counted from the day that is said after it."""
    link = _DIRECTION.match(wording.text, end)
    if not link and duration.unit in ("week", "fortnight") and not may_be_a_stay:
        link = _BRITISH_ANCHOR.match(wording.text, end)  # "a week on Friday"
    anchor = day_at(link.end(), wording, shifts - 1) if link and shifts else None
    if not link or not anchor:
        return None
    is_from_today = wording.word(link.end()) == "today"
    if may_be_a_stay and link[0] == "from " and duration.unit == "day" and not is_from_today:
        return None  # "a car for three days from Friday"
    if wording.word(anchor.end) in ("to", "until", "through") and may_be_a_stay:
        return None
    dates = anchor.value.dates[-1:] if link[0].startswith("ago") else anchor.value.dates[:1]
    sign = -1 if group(link, "back") else 1
    return Found(_shifted(dates[0], duration, sign) if dates else (), anchor.end)


def _shifted(day: date, duration: Duration, sign: int) -> Dates:
    try:
        moment = duration.added_to(datetime.combine(day, time()), sign)
    except (ValueError, OverflowError):
        return ()
    return (moment.date(),) if moment.time() == time() else ()


def _coming(match: Match, today: date) -> date:
    """The next such weekday after today."""
    return today + timedelta((WEEKDAYS.index(match["weekday"]) - today.weekday() - 1) % 7 + 1)


def _latest(match: Match, today: date) -> date:
    return _coming(match, today - timedelta(8))


def _in_this_week(match: Match, wording: Wording) -> date:
    # Even where calendars start with it, "Sunday next week" is taken to end that week.
    today, wanted = wording.today, WEEKDAYS.index(match["weekday"])
    first = 0 if wanted == 6 else wording.locale.first_weekday
    return today + timedelta((wanted - first) % 7 - (today.weekday() - first) % 7)


@_RELATIVE.reads(f"(?:later |earlier )?(?P<name>{'|'.join(_NEARBY)})(?P<week> week)?")
def _nearby(match: Match, wording: Wording) -> Dates:
    return (wording.today + timedelta(_NEARBY[match["name"]] + 7 * bool(match["week"])),)


@_RELATIVE.reads(
    "this (?:morning|afternoon|evening|eve|lunchtime)", "(?P<last>last) (?:night|evening)"
)
def _by_its_part(match: Match, wording: Wording) -> Dates:
    return (wording.today - timedelta(bool(group(match, "last"))),)


@_RELATIVE.reads(WEEKDAY)
def _weekday(match: Match, wording: Wording) -> Dates:
    return _coming(match, wording.today), _latest(match, wording.today)


@_RELATIVE.reads(f"this {WEEKDAY}")
def _this_weekday(match: Match, wording: Wording) -> Dates:
    today, in_week = wording.today, _in_this_week(match, wording)
    return (_coming(match, today), in_week) if in_week < today else (in_week,)


@_RELATIVE.reads(f"(?:this |the )?coming {WEEKDAY}", f"{WEEKDAY} coming")
def _coming_weekday(match: Match, wording: Wording) -> Dates:
    return (_coming(match, wording.today),)


@_RELATIVE.reads(f"(?:this |the )?next {WEEKDAY}", f"{WEEKDAY} next(?! to | week| month | year )")
def _next_weekday(match: Match, wording: Wording) -> Dates:
    coming = _coming(match, wording.today)
    return (coming, coming + _WEEK) if coming == _in_this_week(match, wording) else (coming,)


@_RELATIVE.reads(f"(?:last|(?:this |the )?past) {WEEKDAY}", f"{WEEKDAY} (?:last|just gone)")
def _last_weekday(match: Match, wording: Wording) -> Dates:
    return (_latest(match, wording.today),)


@_RELATIVE.reads(
    f"(?:the )?{WEEKDAY} (?:{_PART} )?(?:of |in |, )?{_SOME_WEEK}",
    f"{_SOME_WEEK} (?:, |'s )?(?:on )?{WEEKDAY}",
)
def _weekday_of_week(match: Match, wording: Wording) -> Dates:
    weeks = STEPS[match["step"]] if match["step"] else 2 if match["twice"] == "after next" else -2
    return (_in_this_week(match, wording) + weeks * _WEEK,)


@_RELATIVE.reads(
    rf"{WEEKDAY} (?:, )?in (?P<count>\d\d?|a) week(?: '| 's)?(?: time)?",
    rf"{WEEKDAY} (?:, )?(?P<count>\d\d?|a) week (?:from now|(?P<back>ago))",
    rf"in (?P<count>\d\d?|a) week(?: '| 's)?(?: time)? (?:, )?on (?:a |the )?{WEEKDAY}",
)
def _weekday_in_weeks(match: Match, wording: Wording) -> Dates:
    weeks = 1 if match["count"] == "a" else int(match["count"])
    return (_in_this_week(match, wording) + (-weeks if group(match, "back") else weeks) * _WEEK,)


@_RELATIVE.reads(f"(?:the )?{WEEKDAY} (?P<how>week|fortnight|after next(?! week )|before last)")
def _weekday_further(match: Match, wording: Wording) -> Dates:
    if match["how"] == "before last":
        return (_latest(match, wording.today) - _WEEK,)
    return (_coming(match, wording.today) + _WEEK * (2 if match["how"] == "fortnight" else 1),)


@_RELATIVE.reads("(?:this day|today|(?<=this time ))(?: )?(?P<step>next|last) week")
def _same_weekday(match: Match, wording: Wording) -> Dates:
    return (wording.today + STEPS[match["step"]] * _WEEK,)


_RELATIVE.refuses(
    "(?:(?:early|late|later|sometime|(?:the )?(?:end|start|beginning|middle) of) )?"
    "(?:this coming|this|next|last|the coming|the following|the next) "
    "(?:week|weekend|month|year|quarter|spring|summer|autumn|fall|winter)",
    "(?:the )?(?:end|start|beginning|middle) of (?:the )?(?:week|quarter)|the weekend",
    "(?:the )?(?:week|weekend|month|year) (?:after next|before last)",
    f"the (?:next|following|previous|same|other) day|(?:the )?following {_ANY_WEEKDAY}",
    f"(?:every|each|any|that|the previous|the same) (?:other |\\dth )?{_ANY_WEEKDAY}",
    f"(?:\\d |a few )?{_ANY_WEEKDAY}s(?: from now| ago)?",
    f"(?:the )?(?:\\dth|final|the last) {_ANY_WEEKDAY}(?: of (?:every|each) month)?",
    f"(?:the )?(?:\\dth|last|2th to last|next to last|penultimate) (?:(?:business|working) )?"
    f"(?:day|week|weekend|weekday|{_ANY_WEEKDAY}) (?:of|in) (?:the |this |next |every )?[a-z]+",
    f"next next {_ANY_WEEKDAY}|{_ANY_WEEKDAY} (?:of |in )?(?:this|next|last) (?:month|year)",
    f"{_ANY_WEEKDAY} (?:of |in |, )?(?:that week|the (?:(?:following|same) week|week after))",
    "(?:the )?next (?:business|working) day|someday|some day|one of these day",
)
