"""Reading lengths of time, such as "an hour and a quarter" or "2h15m"."""

import re
from datetime import datetime, timedelta, tzinfo
from fractions import Fraction
from typing import NamedTuple

from .calendar_steps import relativedelta
from .calendar_words import UNITS
from .iso import Length, iso_length
from .rules import Found, Match, Rules, group
from .wording import Wording

_UNIT = f"(?:{'|'.join(sorted(UNITS, reverse=True))})"
_NUMBER = r"\d{1,20}(?:\.\d{1,20}|/[1-9]\d?)?"
_FILLER = (
    "(?:(?:more|extra|additional|further|full|whole|entire|straight|solid|short|long|calendar"
    "|consecutive|billable|paid|unpaid|overtime) )?"
)
_PART = "(?:a half|half|a quarter|3 quarters|1/2)"
_TERM = f"({_NUMBER}|an?|another) {_FILLER}({_UNIT})(?: and ({_PART})(?! {_UNIT} ))?"
_PARTS = {"a quarter": Fraction(1, 4), "3 quarters": Fraction(3, 4)}
_NEXT_UNIT = {"h": "minute", "hour": "minute", "minute": "second"}
_FIRST_TERM = re.compile(f"{_TERM} ")
_LATER_TERM = re.compile(f"(?:, )?(?:and |plus )?{_TERM} ")
# A lone 1 is the pronoun of "a 25 minute one".
_BARE_REST = re.compile(r"(?:and (?=\d\d ))?([0-5]\d|[2-9]) (?!am |pm |oclock |\d\d )")
# Other languages put their "ago" first.
_LEAD = re.compile("(?:in|within|after|(?P<back>ago)) (?:(?:about|around|exactly|like|just) )?")
_TAIL = re.compile("(?:(?P<back>ago|back(?! to ))|from (?:right )?now|hence) ")
_TIME = re.compile("(?:'s |' )?time ")
_AT_A_TIME = ("at", "by", "until", "from")


class Duration(NamedTuple):
    length: Length | None  # None if it can't be read
    unit: str  # the smallest that was said

    @property
    def is_in_days(self) -> bool:
        return UNITS[self.unit] >= UNITS["day"]

    def iso(self) -> str | None:
        return self.length.iso(self.unit in ("week", "fortnight")) if self.length else None

    def added_to(self, moment: datetime, sign: int) -> datetime:
        """Raises ValueError or OverflowError if there is no such moment."""
        if not self.length or self.length.months.denominator > 1:
            raise ValueError("no exact length")
        moment += relativedelta(months=sign * int(self.length.months))
        return moment + timedelta(seconds=sign * float(self.length.total_seconds))

    def elapsed_from(self, moment: datetime, sign: int, zone: tzinfo | None) -> datetime:
        """As `added_to`, but hours and minutes pass, whatever the clocks do meanwhile."""
        seconds = self.length.seconds if self.length else Fraction()
        days = self._replace(length=self.length and self.length._replace(seconds=Fraction()))
        if (start := days.added_to(moment, sign)) == moment:
            start = moment  # which knows whether it is in a repeated hour
        instant = start.replace(tzinfo=zone).timestamp() + sign * float(seconds)
        return datetime.fromtimestamp(instant, zone).replace(tzinfo=None)


_RULES = Rules(Duration(None, "day"))


def duration_at(place: int, wording: Wording) -> Found[Duration] | None:
    found = [f for f in (_RULES.at(place, wording), _terms_at(place, wording)) if f]
    return max(found, key=lambda each: each.end, default=None)


def from_now_at(place: int, wording: Wording) -> Found[tuple[Duration, int]] | None:
    """A duration counted from now, with its sign: "in 20 minutes", "two weeks ago"."""
    lead = _LEAD.match(wording.text, place)
    found = duration_at(lead.end() if lead else place, wording)
    if not found or found.value.unit.startswith("night"):
        return None
    tail = _TAIL.match(wording.text, found.end)
    way = tail or lead
    if not way or wording.word(found.end) in ("increments", "intervals", "slots", "blocks"):
        return None
    tail = tail or _TIME.match(wording.text, found.end)
    return Found((found.value, -1 if way["back"] else 1), tail.end() if tail else found.end)


def _terms_at(place: int, wording: Wording) -> Found[Duration] | None:
    """Counts of ever smaller units."""
    match = _FIRST_TERM.match(wording.text, place)
    if not match or not _is_a_length(match, wording):
        return None
    length, unit, end = Length(), "", place
    while match and (not unit or UNITS[match[2]] < UNITS[unit]) and not unit.startswith("night"):
        count, unit, part = match.groups()
        length = length.plus(_count(count) + _part(part), unit)
        end = match.end()
        match = _LATER_TERM.match(wording.text, end)
    rest = _BARE_REST.match(wording.text, end) if unit in _NEXT_UNIT else None
    if rest and (unit == "h" or not wording.has_noun(rest.end())):  # "1h30", "an hour fifteen"
        unit, end = _NEXT_UNIT[unit], rest.end()
        length = length.plus(Fraction(rest[1]), unit)
    return Found(Duration(length, unit), end)


def _count(word: str) -> Fraction:
    return Fraction(1) if word.isalpha() else Fraction(word)


def _part(words: str | None) -> Fraction:
    return _PARTS.get(words, Fraction(1, 2)) if words else Fraction()


def _is_a_length(term: Match, wording: Wording) -> bool:
    count, unit, before = term[1], term[2], wording.word(term.start(), -1)
    if count.isalpha():  # not "twice a day" or "a second alarm"
        is_rate = before in ("once", "twice", "times") or before[:1].isdecimal()
        return not is_rate and not (unit in ("second", "night") and wording.has_noun(term.end()))
    is_a_time = before in _AT_A_TIME and (unit == "h" or (unit == "hour" and len(count) == 4))
    return not is_a_time


@_RULES.reads(r"p(?:t?\d[\dymwdths.]{1,60})")
def _iso(match: Match, wording: Wording) -> Duration | None:
    code = match[0].strip().upper()
    length = iso_length(code)
    return length and Duration(
        length, "minute" if "T" in code else "week" if "W" in code else "day"
    )


@_RULES.reads(
    f"(?P<unit>hour|minute|day|week|year) and (?P<part>{_PART})",
    "(?P<unit>fortnight)",
    "the next (?P<unit>hour)",
)
def _without_article(match: Match, wording: Wording) -> Duration:
    return Duration(Length().plus(1 + _part(group(match, "part")), match["unit"]), match["unit"])


@_RULES.reads(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?(?: (hour|h|minute))?")
def _as_on_a_stopwatch(match: Match, wording: Wording) -> Duration | None:
    if wording.word(match.start(), -1) in (*_AT_A_TIME, "t"):
        return None
    is_an_offset = (
        wording.word(match.start(), -3) == "t" and wording.word(match.start(), -1) in "+-"
    )
    if is_an_offset or wording.word(match.end()) in ("am", "pm"):
        return None
    if not match[3] and not match[4]:  # hours and minutes, or minutes and seconds?
        return Duration(None, "minute")
    seconds = 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3] or 0)
    in_minutes = match[4] == "minute" and not match[3]
    return Duration(Length(seconds=Fraction(seconds, 60 if in_minutes else 1)), "second")


@_RULES.reads(rf"(?P<count>\d{{1,4}})(?= (?:to|and|-) {_NUMBER} (?P<unit>{_UNIT}) )")
def _first_of_two(match: Match, wording: Wording) -> Duration | None:
    """The "5" of "from 5 to 10 minutes"."""
    if wording.word(match.start(), -1) not in ("from", "between"):
        return None
    return Duration(Length().plus(Fraction(match["count"]), match["unit"]), match["unit"])


@_RULES.reads(
    f"(?:(?:a )?few|several|some|many|a number of) {_FILLER}(?P<unit>{_UNIT})",
    f"(?P<low>{_NUMBER}) (?:to|or|-|through) (?P<high>{_NUMBER}) (?P<unit>{_UNIT})",
    rf"(?:an?|1) (?P<unit>{_UNIT}) or (?:2|3)(?! {_UNIT} )",
    f"(?:{_NUMBER}|a) (?:business|working|work|school|week) (?P<unit>day)",
    "a (?:little |short |long )?(?:while|bit|moment)",
)
def _vague(match: Match, wording: Wording) -> Duration | None:
    is_named = wording.word(match.start(), -1) in ("from", "between", "timer", "number", "at")
    if group(match, "low") and (is_named or Fraction(match["low"]) >= Fraction(match["high"])):
        return None
    return Duration(None, group(match, "unit") or "minute")
