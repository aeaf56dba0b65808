"""Finding the phrases that state dates, times and durations, and reading them as ISO 8601."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta, tzinfo

from ..locales import Locale
from ..numbers.numerals import Phrase
from .calendar_words import DAY
from .clock_times import Clock
from .date_search import Mention, are_joined, find_mentions
from .days import Day
from .durations import duration_at
from .iso import zoned
from .wording import Wording
from .zones import UNKNOWN

FORMATS = ("date", "time", "date-time", "duration")
_QUARTERS = ("night", "morning", "afternoon", "evening")


def find_dates(text: str, format: str, now: datetime, locale: Locale) -> list[Phrase]:
    """The phrases of a text that state a value of one of the `FORMATS`, in order.

    A time or date-time has a reading for each quarter of the day that it may mean: "night",
    "morning", "afternoon" or "evening". A date-time with no time of day has only "midnight".
    A date's readings are "ahead", "past" or "week after", and a duration's is "length".
    A time said with a zone is converted into that of `now`, and keeps the quarter that was said.
    A phrase that can't be settled has no readings.

    Args:
        now: The local time, from which "tomorrow" and "in an hour" are counted. Its zone, or
            else the computer's, says when the clocks change.
        locale: Settles "03/04", and says in which language the text is.
    """
    return find_all_dates(text, [format], now, locale)[format]


def find_all_dates(
    text: str, formats: Collection[str], now: datetime, locale: Locale
) -> dict[str, list[Phrase]]:
    """The same for several formats, in one pass."""
    if not formats:
        return {}
    wording = Wording(text, now, locale)
    mentions = find_mentions(wording) if {*formats} != {"duration"} else []
    finders = (find(wording, mentions) for find in (_dates, _times, _date_times))
    found = dict(zip(FORMATS, (*finders, _durations(wording)), strict=True))
    return {
        format: [Phrase(*wording.typed_bounds(*p[:2]), p.readings) for p in found[format]]
        for format in formats
    }


def _dates(wording: Wording, mentions: list[Mention]) -> Iterator[Phrase]:
    for mention in mentions:
        if mention.day:
            readings: dict[str, str] = {}
            # On March 10, "March 10" is today, whether the request looks ahead or back.
            is_today = mention.day.dates[:1] == (wording.today,)
            for day in mention.day.dates[: 1 if is_today else None]:
                ahead = "week after" if "ahead" in readings else "ahead"
                readings["past" if day < wording.today else ahead] = day.isoformat()
            if readings and mention.day.past_end:
                readings["past"] = mention.day.past_end.isoformat()
            yield Phrase(mention.start, mention.end, readings)


def _times(wording: Wording, mentions: list[Mention]) -> Iterator[Phrase]:
    for mention in mentions:
        if clock := mention.clock:
            try:
                readings = _time(mention.partner.day if mention.partner else None, clock, wording)
            except (OverflowError, ValueError):  # in the first or the last year
                readings = {}
            yield Phrase(mention.start, max(mention.end, mention.zone_end), readings)


def _time(day: Day | None, clock: Clock, wording: Wording) -> dict[str, str]:
    if clock.zone == UNKNOWN:
        return {}
    if not isinstance(clock.zone, tzinfo):
        moments = [_on(date.min, seconds) for seconds in clock.times]
        return {_quarter(m): m.time().isoformat(_precision(clock)) for m in moments}
    if not wording.zone or (day and not day.dates):
        return {}
    said_day, readings = day.dates[0] if day else wording.today, {}
    for seconds in clock.times:
        said = _on(said_day, seconds if day else seconds % DAY)
        local = _converted(said, clock.zone, wording.zone)
        if not local or (local.date() != said_day and local != said):
            break  # so that a less likely reading doesn't take its place
        readings[_quarter(said)] = local.time().isoformat(_precision(clock))
    return readings


def _date_times(wording: Wording, mentions: list[Mention]) -> Iterator[Phrase]:
    mentions = mentions[::-1]
    while mentions:
        mention = last = mentions.pop()
        if mentions and mention.partner is mentions[-1] and mentions[-1].partner is mention:
            last = mentions.pop() if are_joined(mention, mentions[-1], wording) else mention
        partner = mention.partner or Mention(0, 0)
        day, clock = mention.day or partner.day, mention.clock or partner.clock
        try:
            readings = _date_time(day, clock, wording)
        except (OverflowError, ValueError):  # in the first or the last year
            readings = {}
        end = mention.end if last is mention else max(last.end, mention.zone_end)
        yield Phrase(mention.start, end, readings)


def _date_time(day: Day | None, clock: Clock | None, wording: Wording) -> dict[str, str]:
    if (day and not day.dates) or (clock and clock.zone == UNKNOWN):
        return {}
    if not clock:
        return {"midnight": f"{day.dates[0]}T00:00"} if day and not day.part else {}
    now, zone = wording.now, clock.zone if isinstance(clock.zone, tzinfo) else None
    if zone:
        now = zoned(now, wording.zone).astimezone(zone).replace(tzinfo=None)
    if day:
        moments = [_on(day.dates[0], seconds) for seconds in clock.times]
        moments.sort(key=lambda moment: moment < now)  # "today at 8" is still to come
    else:
        moments = [_on(now.date(), seconds % DAY) for seconds in clock.times]
        moments = [m + timedelta(m < now.replace(second=0, microsecond=0)) for m in moments]
    readings = {}
    for said in moments:
        local = (
            _converted(said, zone, wording.zone) if zone else said.replace(fold=clock.is_repeated)
        )
        if not local:
            break
        if local.fold:  # only an offset tells it from the same time before the clocks went back
            local = zoned(local, wording.zone)
        readings[_quarter(said)] = local.isoformat("T", _precision(clock))
    return readings


def _converted(said: datetime, zone: tzinfo, local_zone: tzinfo | None) -> datetime | None:
    """The local time of a time said in a zone, unless that zone's clocks skip or repeat it."""
    moment = said.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        return None
    return datetime.fromtimestamp(moment.timestamp(), local_zone).replace(tzinfo=None)


def _durations(wording: Wording) -> Iterator[Phrase]:
    place = 0
    while place < len(wording.text):
        found = duration_at(place, wording)
        if found and wording.word(found.end) != "past":  # "ten minutes past five"
            value = found.value.iso()
            yield Phrase(place, found.end, {"length": value} if value else {})
        place = found.end if found else wording.next_place(place)


def _on(day: date, seconds: int) -> datetime:
    return datetime.combine(day, time()) + timedelta(seconds=seconds)


def _quarter(moment: datetime) -> str:
    return _QUARTERS[moment.hour // 6]


def _precision(clock: Clock) -> str:
    return "seconds" if clock.has_seconds else "minutes"
