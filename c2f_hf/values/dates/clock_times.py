"""Reading times of day, such as "7.30pm", "ten to five" or "oh six hundred"."""

import re
from typing import NamedTuple

from .calendar_words import DAY, MONTHS, WEEKDAYS
from .durations import duration_at
from .rules import Found, Match, Rules, group
from .wording import Wording
from .zones import Zone, zone_at

HOUR = 3600
# The hours at which each part of the day starts and ends. The night runs on into the next day.
_PARTS = {
    "morning": (0, 12),
    "lunchtime": (11, 15),
    "afternoon": (12, 21),
    "evening": (15, 25),
    "eve": (15, 25),
    "night": (17, 29),
}
_PART = f"(?P<part>{'|'.join(_PARTS)})"
_PART_AFTER = re.compile(
    f"(?:sharp |ish )?(?:(?:early |late )?(?:in the|at|of the|every|each) ){_PART} "
)
_PART_BEFORE = re.compile(f"(?<!good ){_PART} (?:, )?(?:(?:at|around|about|by|for) ){{1,2}}$")
_FRACTIONS = {"quarter": 15, "half": 30}
_HOUR = r"(?P<hour>\d\d?)"
_MARK = r"(?: oclock)?(?: (?:in the )?(?P<meridiem>am|pm))?"
_TARGET = f"(?:{_HOUR}{_MARK}|(?:12 )?(?P<name>noon|midnight))"
_CUES = frozenset("at around until by".split())
_WEAK_CUES = frozenset("alarm for to from between before after about say since past".split())
_DAY_WORDS = frozenset(["today", "tomorrow", "yesterday", *WEEKDAYS, *_PARTS])
_TIME_FOLLOWS = re.compile(
    rf"(?:in the|at|this|today|tomorrow|yesterday|{'|'.join(WEEKDAYS)}) {_PART} |ish |sharp "
)
_RANGE_FOLLOWS = re.compile(
    r"(?:to|-|until|through|and|or) "
    r"(?:\d\d?(?:[:. ]\d\d)? (?:am|pm|oclock)|\d\d?:\d\d|noon|midnight) "
)
_RANGE_END = re.compile(r"(?:to|-|until|through|and|or) \d\d? ")
# After these, "for 4" counts people.
_BOOKED = frozenset(
    "table tables room rooms reservation reservations booking ticket tickets seats party dinner "
    "lunch brunch breakfast recipe space enough restaurant spot hotel flight".split()
)


class Clock(NamedTuple):
    times: tuple[int, ...]  # in seconds from the day's start, the likeliest first
    has_seconds: bool = False
    may_be_a_count: bool = False
    is_repeated: bool = False  # whether it is the second such time, as the clocks go back
    zone: Zone | None = None  # if one was said

    def during(self, part: str) -> "Clock":
        """Only the times that lie in a part of the day, if any do."""
        start, end = (hour * HOUR for hour in _PARTS.get(part, (0, 0)))
        times = [t for time in self.times for t in (time, time + DAY) if start <= t < end]
        return self._replace(times=tuple(times)) if times else self


_RULES = Rules(Clock(()))


def clock_at(place: int, wording: Wording, ends_a_range: bool = False) -> Found[Clock] | None:
    """The longest time of day at a place, with the part of the day and the zone next to it."""
    found = _offset_at(place, wording) or _RULES.at(place, wording)
    found = found or _bare_hour_at(place, wording, ends_a_range)
    if not found:
        return None
    zone = zone_at(found.end, wording)
    end = zone.end if zone else found.end
    if after := _PART_AFTER.match(wording.text, end):
        zone = zone or zone_at(after.end(), wording)
        end = after.end()
    part = after or _PART_BEFORE.search(wording.text, max(place - 40, 0), place)
    clock = found.value.during(part["part"]) if part else found.value
    if zone:
        return Found(clock._replace(zone=zone.value, may_be_a_count=False), max(end, zone.end))
    return Found(clock, end)


def _clock(hour: str, minute: str = "", second: str = "", meridiem: str = "") -> Clock:
    hours, minutes, seconds = int(hour), int(minute or 0), int(second or 0)
    time = hours * HOUR + minutes * 60 + seconds
    if minutes > 59 or seconds > 59 or time > DAY:
        return Clock(())
    if (meridiem == "am" and hours > 12) or (meridiem == "pm" and hours == 0):
        return Clock(())
    early, late = time % (12 * HOUR), time % (12 * HOUR) + 12 * HOUR
    if meridiem and hours <= 12:
        return Clock((early if meridiem == "am" else late,), bool(second))
    if hours > 12 or hour[0] == "0":
        return Clock((time,), bool(second))
    return Clock((early, late) if 8 <= hours <= 11 else (late, early), bool(second))


def _said(match: Match) -> Clock:
    if name := group(match, "name"):
        return Clock((12 * HOUR if name == "noon" else DAY,))
    return _clock(*(group(match, name) for name in ("hour", "minute", "second", "meridiem")))


def _moved(clock: Clock, seconds: int) -> Clock:
    times = [time + seconds for time in clock.times]
    return clock._replace(times=tuple(time + DAY if time < 0 else time for time in times))


def _cue(place: int, wording: Wording) -> str:
    """The word that leads up to a place."""
    before = wording.word(place, -1)
    is_hedge = before in ("about", "like", "exactly", "maybe", "say", "precisely", "uh", "um")
    return wording.word(place, -2) if is_hedge and wording.word(place, -2) in _CUES else before


def _is_a_time(place: int, end: int, wording: Wording, needs_a_cue: bool = True) -> bool:
    """Whether numbers with no mark of a time, such as "pm", are one."""
    cue = _cue(place, wording)
    if cue in ("$", "€", "£", "#", *MONTHS) and needs_a_cue:
        return False
    if _TIME_FOLLOWS.match(wording.text, end) or _RANGE_FOLLOWS.match(wording.text, end):
        return True
    if _has_zone(end, wording):
        return True
    if cue in _CUES:
        is_address = wording.word(end, 1) in ("street", "st", "avenue", "ave", "road", "lane")
        return not wording.has_measure(end) and not (is_address and wording.has_noun(end))
    is_made = cue == "it" and wording.word(place, -2) == "make"
    is_cued = not needs_a_cue or cue in _WEAK_CUES or cue in _DAY_WORDS or is_made
    return is_cued and not wording.has_noun(end)


def _has_zone(end: int, wording: Wording) -> bool:
    """Whether a zone marks the number that ends here as a time: "10 CET", "3 to 5 CET"."""
    range_end = _RANGE_END.match(wording.text, end)
    place = range_end.end() if range_end else end
    is_next = wording.word(place).isalpha() and wording.word(place) != "in"
    return is_next and bool(zone_at(place, wording, must_be_plain=True))


def _bare_hour_at(place: int, wording: Wording, ends_a_range: bool) -> Found[Clock] | None:
    word, cue = wording.word(place), _cue(place, wording)
    if not word.isdecimal() or len(word) > 2 or int(word) > 24:
        return None
    end = wording.next_place(place)
    if not _is_a_time(place, end, wording, needs_a_cue=not ends_a_range):
        return None
    is_large = cue in ("for", "to") and not ends_a_range and not 1 <= int(word) <= 12
    is_booked = cue == "for" and wording.word(place, -2) in _BOOKED
    if (is_large or is_booked) and not _has_zone(end, wording):
        return None
    if re.compile(r"(?:to|-|and|or) \d+ ").match(wording.text, end):  # "from 3 to 5 people"
        far = wording.next_place(wording.next_place(end))
        if wording.has_measure(far) and wording.word(end) != "and":
            return None
    if wording.word(end)[:1].isdecimal() and cue in _CUES:  # "at 7 75"
        return Found(Clock(()), wording.next_place(end))
    return Found(_clock(word)._replace(may_be_a_count=cue == "for"), end)


def _offset_at(place: int, wording: Wording) -> Found[Clock] | None:
    """As in "half an hour before noon"."""
    found = duration_at(place, wording)
    if not found or found.value.is_in_days or wording.word(found.end) not in ("before", "after"):
        return None
    if wording.word(place, -1) == "for" and found.value.unit != "minute":  # "for 2 hours after 5"
        return None
    start = wording.next_place(found.end)
    anchor = _RULES.at(start, wording) or _bare_hour_at(start, wording, False)
    if not anchor:
        return None
    length = found.value.length
    if not length or length.total_seconds >= DAY or length.total_seconds % 60:
        return Found(Clock(()), anchor.end)
    sign = -1 if wording.word(found.end) == "before" else 1
    return Found(_moved(anchor.value, sign * int(length.total_seconds)), anchor.end)


@_RULES.reads(
    rf"{_HOUR}(?:[:. ](?P<minute>\d\d)(?::(?P<second>\d\d))?)?(?: oclock)? "
    r"(?:in the )?(?P<meridiem>am|pm)",
    r"(?P<hour>\d\d?)(?P<minute>\d\d) (?P<meridiem>am|pm)",
    rf"{_HOUR} : (?P<minute>\d\d){_MARK}",
    rf"{_HOUR}(?:[:.](?P<minute>\d\d))? oclock",
    r"(?:12(?::00)? (?:oclock )?(?:at )?|high )?(?P<name>noon|midnight)",
)
def _marked(match: Match, wording: Wording) -> Clock | None:
    is_a_title = group(match, "name") and wording.has_noun(match.end())  # "Midnight Rain"
    return None if is_a_title and _cue(match.start(), wording) not in _CUES else _said(match)


@_RULES.reads(
    rf"{_HOUR}:(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?P<unit> hour| h)?",
)
def _with_colon(match: Match, wording: Wording) -> Clock | None:
    if wording.word(match.end()) == "minute":
        return None
    is_iso = wording.word(match.start(), -1) == "t"
    return _on_24_hours(match) if is_iso or match["unit"] else _said(match)


def _on_24_hours(match: Match) -> Clock:
    return _clock("0" + match["hour"], group(match, "minute"), group(match, "second"))


@_RULES.reads(rf"{_HOUR} h(?: (?P<minute>[0-5]\d))?")
def _with_h(match: Match, wording: Wording) -> Clock | None:
    cue, hour = _cue(match.start(), wording), int(match["hour"])
    is_likely = hour < 24 and hour >= (6 if match["minute"] else 13) and cue != "in"
    if wording.word(match.end()) == "minute" or not (is_likely or cue in (*_CUES, "from", "to")):
        return None
    return _on_24_hours(match)


@_RULES.reads(rf"{_HOUR}\.(?P<minute>\d\d)", rf"{_HOUR} (?P<minute>\d\d)(?P<unit> hour)?")
def _hour_and_minute(match: Match, wording: Wording) -> Clock | None:
    is_said = wording.is_in_words(match.start())
    if group(match, "unit"):
        return _on_24_hours(match) if _cue(match.start(), wording) in _CUES else None
    if not _is_a_time(match.start(), match.end(), wording, needs_a_cue=not is_said):
        return None
    return _said(match) if _said(match).times or _cue(match.start(), wording) == "at" else None


@_RULES.reads(rf"{_HOUR} - (?P<minute>[2-5][05]|15){_MARK}")
def _with_hyphen(match: Match, wording: Wording) -> Clock | None:
    """As in "7-30 pm", where no range can be meant."""
    return _said(match) if match["meridiem"] or _cue(match.start(), wording) == "at" else None


@_RULES.reads(r"(?P<hour>[0-2]?\d)(?P<minute>[0-5]\d)(?P<unit> hour| h)?")
def _run_together(match: Match, wording: Wording) -> Clock | None:
    """As in "1930 hours" or "at 730"."""
    cue, hour, minute = _cue(match.start(), wording), match["hour"], int(match["minute"])
    if match["unit"]:
        return _on_24_hours(match) if len(hour) == 2 or cue == "at" else None
    is_round = minute % 5 == 0 and (minute > 0 or len(hour) == 2)
    is_said = wording.is_in_words(match.start())
    may_be_a_year = hour in ("19", "20") and not is_said and cue != "at"
    is_likely = hour[0] == "0" or (cue == "at" and minute > 0) or (is_round and not may_be_a_year)
    is_likely = is_likely or _has_zone(match.end(), wording)
    needs_a_cue = hour[0] != "0" and not is_said
    if not is_likely or not _is_a_time(match.start(), match.end(), wording, needs_a_cue):
        return None
    is_military = len(hour) == 2 and (minute == 0 or hour[0] == "0")
    clock = _on_24_hours(match) if is_military else _said(match)
    return clock._replace(may_be_a_count=cue in ("for", "to")) if clock.times else None


@_RULES.reads(
    rf"(?:(?:a )?(?P<fraction>quarter|half)|(?P<count>\d\d?)(?P<unit> minute)?|a (?P<one>minute)) "
    rf"(?P<way>past|after|to|until|before|of) {_TARGET}",
    rf"(?P<fraction>half) {_TARGET}",
)
def _past_or_to(match: Match, wording: Wording) -> Clock | None:
    way, count = group(match, "way") or "past", group(match, "count")
    minutes = _FRACTIONS.get(match["fraction"]) or int(count or 1)
    is_marked = match["name"] or match["meridiem"] or "oclock" in match[0]
    if not is_marked and not _is_a_time(match.start(), match.end(), wording, needs_a_cue=False):
        return None
    if count and not match["unit"] and way != "past" and not _counts_minutes(match, wording):
        return None
    is_forward = way in ("past", "after")
    if minutes > 59 or (match["fraction"] == "half" and way in ("of", "until")):
        return None
    if not is_forward and match["hour"] == "12" and match["meridiem"] == "am":
        return Clock(())  # said both for before noon and for before midnight
    return _moved(_said(match), 60 * minutes if is_forward else -60 * minutes)


def _counts_minutes(match: Match, wording: Wording) -> bool:
    """Whether "ten to five" is one time, rather than a range."""
    count, cue = int(match["count"]), _cue(match.start(), wording)
    if count not in (5, 10, 20, 25) or (cue in ("from", "between") and count < 20):
        return False
    if match["way"] in ("until", "of") and cue != "at":
        return False
    if count >= 20 or cue in _CUES or cue == "for" or match["way"] != "to":
        return True
    may_be_a_range = match["meridiem"] or match["name"] or count < int(match["hour"])
    return wording.is_in_words(match.start()) or not may_be_a_range


@_RULES.reads(
    rf"{_TARGET} (?P<way>and|minus) (?:a (?P<fraction>half|quarter)|(?P<count>[0-5]?\d))",
    rf"{_HOUR} oclock (?P<count>[0-5]\d)",
)
def _minutes_last(match: Match, wording: Wording) -> Clock | None:
    """As other languages say it: "a las ocho y media", "um 8 Uhr 30"."""
    if match["count"] and wording.locale.language == "en":
        return None
    if _cue(match.start(), wording) not in _CUES and "oclock" not in match[0]:
        return None
    minutes = _FRACTIONS.get(group(match, "fraction")) or int(match["count"])
    return _moved(_said(match), minutes * (-60 if group(match, "way") == "minus" else 60))


_RULES.refuses(
    r"\d+[:.]\d+ (?:am|pm)|\d+:[\d:]+",
    "(?:the )?(?:end of (?:the )?(?:work )?day|close of business)|eod|cob",
    "lunchtime|dinnertime|bedtime|sunrise|sunset|dawn|dusk|1th thing|soon|asap|(?:the )?same time",
)
