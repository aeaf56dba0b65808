"""Finding the phrases that state dates, times and durations, and reading them as ISO 8601."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from ..locales import Locale
from ..numbers.numerals import Phrase
from .calendar_words import DAY
from .clock_times import Clock
from .date_search import Mention, are_joined, find_mentions
from .days import Day
from .durations import duration_at
from .iso import zoned
from .wording import Wording

FORMATS = ("date", "time", "date-time", "duration")
_QUARTERS = ("night", "morning", "afternoon", "evening")


def find_dates(text: str, format: str, now: datetime, locale: Locale) -> list[Phrase]:
    """The phrases of a text that state a value of one of the `FORMATS`, in order.

    A time or date-time has a reading for each quarter of the day that it may mean: "night",
    "morning", "afternoon" or "evening". A date-time with no time of day has only "midnight".
    A date's readings are "ahead", "past" or "week after", and a duration's is "length".

    Args:
        now: The local time, from which "tomorrow" and "in an hour" are counted. Its zone, or
            else the computer's, says when the clocks change.
        locale: Settles "03/04", and says in which language the text is.
    """
    wording = Wording(text, now, locale)
    finders = dict(zip(FORMATS, (_dates, _times, _date_times, _durations), strict=True))
    phrases = finders[format](wording)
    return [Phrase(*wording.typed_bounds(start, end), readings) for start, end, readings in phrases]


def _dates(wording: Wording) -> Iterator[Phrase]:
    for mention in find_mentions(wording):
        if mention.day:
            readings: dict[str, str] = {}
            # On March 10, "March 10" is today, whether the request looks ahead or back.
            is_today = mention.day.dates[:1] == (wording.today,)
            for day in mention.day.dates[: 1 if is_today else None]:
                ahead = "week after" if "ahead" in readings else "ahead"
                readings["past" if day < wording.today else ahead] = day.isoformat()
            yield Phrase(mention.start, mention.end, readings)


def _times(wording: Wording) -> Iterator[Phrase]:
    for mention in find_mentions(wording):
        if clock := mention.clock:
            moments = [_on(date.min, seconds) for seconds in clock.times]
            readings = {_quarter(m): m.time().isoformat(_precision(clock)) for m in moments}
            yield Phrase(mention.start, mention.end, readings)


def _date_times(wording: Wording) -> Iterator[Phrase]:
    mentions = find_mentions(wording)[::-1]
    while mentions:
        mention = last = mentions.pop()
        if mentions and mention.partner is mentions[-1] and mentions[-1].partner is mention:
            last = mentions.pop() if are_joined(mention, mentions[-1], wording) else mention
        partner = mention.partner or Mention(0, 0)
        day, clock = mention.day or partner.day, mention.clock or partner.clock
        try:
            readings = _date_time(day, clock, wording)
        except OverflowError:
            readings = {}
        yield Phrase(mention.start, last.end, readings)


def _date_time(day: Day | None, clock: Clock | None, wording: Wording) -> dict[str, str]:
    now = wording.now
    if day and not day.dates:
        return {}
    if not clock:
        return {"midnight": f"{day.dates[0]}T00:00"} if day and not day.part else {}
    if day:
        moments = [_on(day.dates[0], seconds) for seconds in clock.times]
        moments.sort(key=lambda moment: moment < now)  # "today at 8" is still to come
    else:
        moments = [_on(now.date(), seconds % DAY) for seconds in clock.times]
        moments = [m + timedelta(m < now.replace(second=0, microsecond=0)) for m in moments]
    if clock.is_repeated:  # only an offset tells the two apart
        moments = [zoned(moment.replace(fold=1), wording.zone) for moment in moments]
    return {_quarter(moment): moment.isoformat("T", _precision(clock)) for moment in moments}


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
