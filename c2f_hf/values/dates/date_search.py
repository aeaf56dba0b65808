"""Going through a request once for all its days and times, which settle each other."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from .calendar_dates import RANGE_LINK, WEEKDAY
from .calendar_words import DAY, MONTHS, WEEKDAYS
from .clock_times import HOUR, Clock, clock_at
from .days import Day, day_at, on_weekday, range_end_at
from .durations import from_now_at
from .wording import Wording
from .zones import LOCAL, zone_at, zone_before

_LONGEST_RANGE = 8 * HOUR  # beyond it, "from 7 to 6pm" is more likely a change of time
_LINK = re.compile(f"{RANGE_LINK} ")
_MOVE = re.compile(r"\b(?:move|change|reschedule|shift|push|bring|switch|swap|postpone)")
_NOW = re.compile("(?:right )?now |immediately |(?:right|straight) away ")
_DAY_THEN_TIME = re.compile(
    r"(?:[,(\-] |'s |t )?(?:starting |say |sometime )?(?:(?:at|by|for|from|between|before|after) )?"
    "(?:(?:about|around|exactly|like) )?"
)
_TIME_THEN_DAY = re.compile(r"(?:sharp |ish )?(?:[,(\-] )?(?:on |for |of )?")
_LIST_LINK = re.compile(f"(?:(?:, )?{RANGE_LINK} |, )(?:at |on )?")
_NEXT_IN_LIST = re.compile("(?:(?:, )?(?:and|or) |, )(?:on )?")
_SAME_DAY = re.compile(r"(?:[,(] )?(?:(?:which|that) (?:is|'s) )?(?:on |a )?")
_LED_BY_A_WEEKDAY = re.compile(f"(?:(?:this coming|this|next|last) )?{WEEKDAY} ")
_OTHER_CLAUSE = re.compile(r"\b(?:to|about|that) ")
_HINTS = {"morning": "wake|breakfast|(?<!good )morning", "evening": "dinner|supper|evening"}


@dataclass
class Mention:
    """A day, a time or both, between two places of a `Wording`."""

    start: int
    end: int
    day: Day | None = None
    clock: Clock | None = None
    partner: "Mention | None" = None  # a time's day, or a day's time
    follows: "Mention | None" = None  # the start of the range that this time ends
    zone_end: int = 0  # where a time's zone ends, if its day is between them


def find_mentions(wording: Wording) -> list[Mention]:
    """In order, with each time settled as far as the rest of the request allows."""
    mentions = _scan(wording)
    clocks = [m for m in mentions if m.clock and not m.day]
    if any(m.clock and not m.clock.may_be_a_count for m in clocks):
        mentions = [m for m in mentions if not (m.clock and m.clock.may_be_a_count)]
    _check_days_around_times(mentions, wording)
    _share_zones(mentions, wording)
    _pair_neighbours(mentions, wording)
    _pair_others(mentions, wording)
    for mention in mentions:
        if mention.clock and mention.partner and mention.partner.day:
            mention.clock = mention.clock.during(mention.partner.day.part)
    _follow_hints(mentions, wording)
    for mention in mentions:
        if mention.follows:
            _settle_range(mention.follows, mention)
    return mentions


def are_joined(first: Mention, second: Mention, wording: Wording) -> bool:
    """Whether a day and a time, in either order, make one phrase."""
    if (first.day and second.day) or (first.clock and second.clock):
        return False
    gap = _DAY_THEN_TIME if first.day else _TIME_THEN_DAY
    return bool(gap.fullmatch(wording.text, first.end, second.start))


def _scan(wording: Wording) -> list[Mention]:
    mentions: list[Mention] = []
    place, is_move = 0, bool(_MOVE.search(wording.text))
    while place < len(wording.text):
        last = mentions[-1] if mentions else None
        linked = last if last and _LINK.fullmatch(wording.text, last.end, place) else None
        mention = _mention_at(place, wording, linked, is_move)
        if not mention:
            place = wording.next_place(place)
            continue
        mentions.append(mention)
        _merge_restated_day(mentions, wording)
        place = _take_zone(mentions, wording)
    return mentions


def _merge_restated_day(mentions: list[Mention], wording: Wording) -> None:
    """Make one of the last two, if they say a day twice: "tomorrow, Thursday"."""
    if len(mentions) < 2:
        return
    first, second = mentions[-2:]
    gap = _SAME_DAY.fullmatch(wording.text, first.end, second.start)
    if not gap or not (day := _agreed_day(first, second, wording)):
        return
    is_bracketed = "(" in gap[0] and wording.word(second.end) == ")"
    if not day.dates and gap[0] == ", " and _ends_in_a_list(mentions, wording):
        return
    end = wording.next_place(second.end) if is_bracketed else second.end
    mentions[-2:] = [Mention(first.start, end, day)]


def _ends_in_a_list(mentions: list[Mention], wording: Wording) -> bool:
    """Whether the last two are among three days or more: "today, Friday or Saturday"."""
    link = _NEXT_IN_LIST.match(wording.text, mentions[-1].end)
    if link and day_at(link.end(), wording):
        return True
    before = mentions[-3] if len(mentions) > 2 else None
    return bool(before and before.day and wording.text[before.end : mentions[-2].start] == ", ")


def _check_days_around_times(mentions: list[Mention], wording: Wording) -> None:
    """In "Monday at 3pm on the 16th", both days are the time's."""
    for k, (first, time, second) in enumerate(
        zip(mentions, mentions[1:], mentions[2:], strict=False)
    ):
        if time.day or not (day := _agreed_day(first, second, wording)):
            continue
        has_another_time = any(
            m.clock for m in mentions[max(k - 1, 0) : k] + mentions[k + 3 : k + 4]
        )
        is_joined = are_joined(first, time, wording) and are_joined(time, second, wording)
        if is_joined and not has_another_time:
            first.day = second.day = day


def _agreed_day(first: Mention, second: Mention, wording: Wording) -> Day | None:
    """What a weekday and a date both allow. None if the two are anything else."""
    text = wording.text
    named, other = (
        (first, second) if _LED_BY_A_WEEKDAY.match(text, first.start) else (second, first)
    )
    weekday = _LED_BY_A_WEEKDAY.match(text, named.start)
    if not weekday or not named.day or not other.day or other.clock or not other.day.dates:
        return None
    words, other_words = (text[m.start : m.end].split() for m in (named, other))
    if {*other_words} & {*WEEKDAYS} or wording.word(second.end) in ("'s", "is"):
        return None
    if _has_a_date(words) and _has_a_date(other_words):  # "March 5, Friday March 12"
        return None
    dates = on_weekday(other.day.dates, weekday["weekday"], wording.today)
    is_bare = words[0] in WEEKDAYS and {*words[1:]} <= {named.day.part, "in", "the", "at"}
    dates = tuple(day for day in dates if is_bare or day in named.day.dates)
    return Day(dates, named.day.part or other.day.part)


def _has_a_date(words: list[str]) -> bool:
    return any(word in MONTHS or word[0].isdecimal() for word in words)


def _take_zone(mentions: list[Mention], wording: Wording) -> int:
    """Give the last time a zone said before it or after its day. Returns where the scan goes on."""
    last, before = mentions[-1], mentions[-2] if len(mentions) > 1 else Mention(0, 0)
    if last.clock and not last.clock.zone:
        earliest = max(m.zone_end for m in mentions[-3:])
        if leading := zone_before(last.start, max(before.end, earliest), wording):
            last.clock, last.start = last.clock._replace(zone=leading[0]), leading[1]
    elif before.clock and not before.clock.zone and are_joined(before, last, wording):
        zone = zone_at(last.end, wording)
        if zone:
            before.clock = before.clock._replace(zone=zone.value, may_be_a_count=False)
            before.zone_end = zone.end
    return max(last.end, before.zone_end)


def _share_zones(mentions: list[Mention], wording: Wording) -> None:
    """In "3 to 5pm EST" or "Friday at 3pm EST or Monday at 4", both times are in that zone."""
    if not any(mention.clock and mention.clock.zone for mention in mentions):
        return
    runs = [mentions[:1]]
    for first, second in pairwise(mentions):
        is_listed = _LIST_LINK.fullmatch(wording.text, first.end, second.start)
        if not is_listed and not are_joined(first, second, wording):
            runs.append([])
        runs[-1].append(second)
    for run in runs:
        for order in (run[::-1], run):
            zone = None
            for mention in order:
                if mention.clock and not mention.day:
                    zone = mention.clock.zone or zone
                    mention.clock = mention.clock._replace(zone=zone)


def _mention_at(
    place: int, wording: Wording, linked: Mention | None, is_move: bool
) -> Mention | None:
    """The longest at a place. It may end a range that starts with `linked`."""
    found = [_from_now_at(place, wording)]
    day = None
    if linked and linked.day and linked.day.dates and linked.day.dates[0].year < 9999:
        day = range_end_at(place, wording, linked.day, is_move)
    if day := day or day_at(place, wording):
        found.append(Mention(place, day.end, day=day.value))
    follows = linked if linked and not linked.day else None
    if clock := clock_at(place, wording, ends_a_range=bool(follows)):
        found.append(Mention(place, clock.end, clock=clock.value, follows=follows))
    return max(filter(None, found), key=lambda mention: mention.end, default=None)


def _from_now_at(place: int, wording: Wording) -> Mention | None:
    """As in "now", "in 20 minutes" or "an hour ago"."""
    text = wording.text
    if now := _NOW.match(text, place):
        return _instant(place, now.end(), wording.now)
    if text.startswith("this time ", place):
        end = place + len("this time ")
        clock = _instant(place, end, wording.now).clock
        return Mention(place, end, clock=clock) if day_at(end, wording) else None
    found = from_now_at(place, wording)
    if not found or found.value[0].is_in_days:
        return None
    (duration, sign), end = found
    try:
        moment = duration.elapsed_from(wording.now, sign, wording.zone)
    except (ValueError, OverflowError):
        return Mention(place, end, Day(()), Clock(()))
    has_seconds = duration.length is not None and duration.length.total_seconds % 60 > 0
    return _instant(place, end, moment, has_seconds)


def _instant(start: int, end: int, moment: datetime, has_seconds: bool = False) -> Mention:
    time = moment.hour * HOUR + moment.minute * 60 + moment.second * has_seconds
    clock = Clock((time,), has_seconds, is_repeated=moment.fold > 0, zone=LOCAL)
    return Mention(start, end, Day((moment.date(),)), clock)


def _pair_neighbours(mentions: list[Mention], wording: Wording) -> None:
    for first, second in pairwise(mentions):
        if not first.partner and are_joined(first, second, wording):
            first.partner, second.partner = second, first
    for mention in reversed(mentions):  # "from 3 to 5pm tomorrow"
        if mention.follows and not mention.follows.partner:
            mention.follows.partner = mention.partner


def _pair_others(mentions: list[Mention], wording: Wording) -> None:
    """Give a lone time the day said earlier, as in "tomorrow, wake me at 7", or else later."""
    days = [mention for mention in mentions if not mention.clock]
    times = [mention for mention in mentions if not mention.day]
    passed = 0
    for time in times:
        while passed < len(days) and days[passed].start < time.start:
            passed += 1
        if time.partner:
            continue
        if passed:
            time.partner = days[passed - 1]
        elif days and not days[0].partner and not _is_a_topic(days[0], time, wording):
            time.partner = days[0]
    if len(times) == 1 and (day := times[0].partner):
        day.partner = times[0]


def _is_a_topic(day: Mention, time: Mention, wording: Wording) -> bool:
    """Whether a later day belongs to another clause: "remind me at 5 to book for Friday"."""
    is_far = day.start - time.end > 200
    return is_far or bool(_OTHER_CLAUSE.search(wording.text, time.end, day.start - len("to ")))


def _follow_hints(mentions: list[Mention], wording: Wording) -> None:
    """Put first the reading that suits waking up, or dinner."""
    parts = [part for part, words in _HINTS.items() if re.search(rf"\b(?:{words})", wording.text)]
    for mention in mentions if len(parts) == 1 else ():
        if mention.clock and len(mention.clock.times) == 2:
            suited = [t for t in mention.clock.during(parts[0]).times if 4 * HOUR <= t < DAY]
            mention.clock = _preferring(mention.clock, suited)


def _preferring(clock: Clock, times: list[int]) -> Clock:
    return clock._replace(times=tuple(dict.fromkeys([*times, *clock.times])))


def _settle_range(first: Mention, second: Mention) -> None:
    """In "3 to 5pm", both are in the afternoon."""
    if not first.clock or not second.clock:
        return
    starts, ends = first.clock.times, second.clock.times
    pairs = [(a, b) for a in starts for b in ends if 0 < (b - a) % DAY <= _LONGEST_RANGE]
    if len(pairs) > 1:
        second.clock = _preferring(second.clock, [pairs[0][1]])
    elif pairs:
        start, end = pairs[0]
        first.clock = first.clock._replace(times=(start,))
        overnight = end < start and second.partner is first.partner
        second.clock = second.clock._replace(times=(end + DAY * overnight,))
