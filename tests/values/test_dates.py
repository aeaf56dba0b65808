"""Finding and reading dates, times and durations. It is nine on Wednesday, 10 March 2027."""

import random
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from c2f_hf.values.dates import zones
from c2f_hf.values.dates.formats import FORMATS, find_dates
from c2f_hf.values.dates.iso import is_iso, same_time, zoned
from c2f_hf.values.dates.samples import sample_phrase
from c2f_hf.values.locales import Locale
from tests.support import run_python, without

NOW = datetime(2027, 3, 10, 9)
IN_PARIS = NOW.replace(tzinfo=ZoneInfo("Europe/Paris"))

# Brackets mark each phrase. Its readings are joined by "/", or are "?" if it has none.
# This year's dates are written without it.
DATES = """
    <tomorrow> | 03-11
    what did I spend <yesterday>? | 03-09
    <the day after tomorrow> | 03-12
    <day before yesterday> | 03-08
    see you <tmrw> | 03-11
    a table <tonight> | 03-10
    <last night> | 03-09
    <tomorrow>'s weather | 03-11
    on <Friday> | 03-12/03-05
    on <Wednesday> | 03-17/03-03
    <this Wednesday> | 03-10
    <this Friday> | 03-12
    <next Monday> | 03-15
    <next Fri> | 03-12/03-19
    <last Tuesday> | 03-09
    on <sat> | 03-13/03-06
    <Monday next week> | 03-15
    <next week on Thursday> | 03-18
    <Sunday this week> | 03-14
    <a week from Friday> | 03-19
    <a week on Friday> | 03-19
    <Friday week> | 03-19
    <the Friday after next> | 03-19
    <Friday in two weeks> | 03-26
    <two weeks from today> | 03-24
    a car for three days from <Friday> | 03-12/03-05
    <in a fortnight> | 03-24
    <in three days> | 03-13
    <in a couple of days' time> | 03-12
    <in 2 months> | 05-10
    <two weeks ago> | 02-24
    <April 2nd> | 04-02/2026-04-02
    <Sept. 3> | 09-03/2026-09-03
    <the 21st of June 2028> | 2028-06-21
    <the third of May> | 05-03/2026-05-03
    <march twenty second twenty twenty eight> | 2028-03-22
    <Jan 5 next year> | 2028-01-05
    <12-Mar-2027> | 03-12
    <Fri 12 March> | 03-12
    <Friday, March 12th, 2027> | 03-12
    <Friday the 19th> | 03-19/02-19
    on <the 3rd> | 04-03/03-03
    <the 5th of next month> | 04-05
    <25/12/2027> | 12-25
    <03/04> | 2028-03-04/03-04
    <4/5/27> | 04-05
    <2027-04-01> | 04-01
    <February 29> | 2028-02-29/2024-02-29
    by <the end of the month> | 03-31
    <last day of June> | 06-30/2026-06-30
    <first Monday of April> | 04-05/2026-04-06
    <the last Friday of this month> | 03-26
    <Christmas Eve> | 12-24/2026-12-24
    <New Year's Day> | 2028-01-01/01-01
    <Good Friday> | 03-26/2026-04-03
    <the Friday before Christmas> | 12-24
    <three days before April 2> | 03-30
    <Friday> after work | 03-12/03-05
    <March 13> to <15> | 03-13/2026-03-13 03-15/2026-03-15
    <3>-<5 April 2028> | 2028-04-03 2028-04-05
    <Dec 28> to <Jan 3, 2029> | 2028-12-28 2029-01-03
    from <Monday> to <Friday> | 03-15/03-08 03-19/03-12
    <Monday> and <Friday> | 03-15/03-08 03-19/03-05
    <the 2nd> to <the 5th> | 04-02/03-02 04-05/03-05
    from <today> to <Monday> | 03-10 03-15
    <Friday>, <Saturday> | 03-12/03-05 03-13/03-06
    <today>, <Friday> or <Saturday> | 03-10 03-12/03-05 03-13/03-06
    <today>, <tomorrow>, <Friday> | 03-10 03-11 03-12/03-05
    <tomorrow, Thursday> | 03-11
    <today, Wednesday in the morning> | 03-10
    <Tuesday the 16th> | 03-16/02-16
    <Tuesday morning, March 23> | 03-23
    <Monday the 16th> | ?
    <Sunday 20 March> | ?
    <tomorrow, Friday> | ?
    <today, Monday> | ?
    <Friday, tomorrow> | ?
    <tomorrow, Friday 12 March> | ?
    <March 16, a Monday> | ?
    <in two days, Monday> | ?
    <tomorrow, Saturday>, at 7pm | ?
    <Monday> at 3pm on <the 16th> | ? ?
    move it from <Friday> to <Thursday> | 03-12/03-05 03-11/03-04
    <31 February> | ?
    <Thursday 12 March> | ?
    <13/13/2027> | ?
    <next week> | ?
    <the week of April 5> | ?
    <Friday of the following week> | ?
    <this weekend> | ?
    <in a few days> | ?
    <in 99999999 years> | ?
    <the Friday before> my birthday | ?
    <two days after> the wedding | ?
    <every other Monday> | ?
    in <June> | ?
    may I march 10 miles in the sun |
    I sat on the 3rd floor for a second |
    these 2 may be Christmas lights |
    3/4 cup of version 1.2.3 |
"""

TIMES = """
    <7pm> | 19:00
    at <6:45 a.m.> | 06:45
    <7.30pm> | 19:30
    <730 PM> | 19:30
    at <seven p m> | 19:00
    at <0600 hours> | 06:00
    set alarm <6 30> | 18:30/06:30
    <12:15 am> | 00:15
    <19:30:15> | 19:30:15
    <07:30> | 07:30
    <10:30> | 10:30/22:30
    at <19h30> | 19:30
    <1930 hours> | 19:30
    at <oh six hundred> | 06:00
    at <nineteen thirty> | 19:30
    <noon> | 12:00
    by <midday> | 12:00
    <12 midnight> | 00:00
    <five thirty pm> | 17:30
    <seven oh five> | 19:05/07:05
    <eight forty-five> | 08:45/20:45
    <six o'clock> | 18:00/06:00
    <half past seven> | 19:30/07:30
    <half seven> | 19:30/07:30
    <half past eight in the evening> | 20:30
    <quarter to six in the morning> | 05:45
    <a quarter to one in the afternoon> | 12:45
    <ten to five> | 16:50/04:50
    <twenty five to midnight> | 23:35
    <twenty past 3> | 15:20/03:20
    <half an hour before noon> | 11:30
    <11 at night> | 23:00
    at <5> call mum | 17:00/05:00
    an alarm for <630> | 18:30/06:30
    wake me at <6> | 06:00/18:00
    tomorrow morning at <7> | 07:00
    at <8> tonight | 20:00
    every evening at <9> | 21:00
    a table for 4 at <8pm> | 20:00
    <in 20 minutes> | 09:20
    <in 90 seconds> | 09:01:30
    <an hour from now> | 10:00
    <now> | 09:00
    from <3> to <5pm> | 15:00 17:00
    <3>-<5pm> | 15:00 17:00
    <11>-<1pm> | 11:00 13:00
    between <9am> and <11> | 09:00 11:00
    from <ten> to <five> | 10:00/22:00 17:00/05:00
    at <25:00> | ?
    <13 am> | ?
    <in a few minutes> | ?
    <soon> | ?
    set it to 20 degrees for 4 people |
    for 5 to 10 minutes |
    at 10 Downing Street by 2030 |
    from March 3 to 5 |
    7 apples for $7.30 |
"""

DATE_TIMES = """
    <tomorrow at noon> | 03-11T12:00
    <tonight at 8> | 03-10T20:00
    <tonight at 1am> | 03-11T01:00
    <Friday at midnight> | 03-13T00:00
    at <3pm on Friday> | 03-12T15:00
    <April 2, 9:15 am> | 04-02T09:15
    <7 tomorrow morning> | 03-11T07:00
    <Monday at 4> | 03-15T16:00/03-15T04:00
    at <8am> | 03-11T08:00
    <in 20 minutes> | 03-10T09:20
    <in two days at 5pm> | 03-12T17:00
    <this time tomorrow> | 03-11T09:00
    <2027-03-12T10:30> | 03-12T10:30
    <2027-03-12 19:30:05> | 03-12T19:30:05
    on <Friday> | 03-12T00:00
    a table for 4 <tonight at 8> | 03-10T20:00
    <tomorrow from 3> to <5pm> | 03-11T15:00 03-11T17:00
    <3>-<5pm tomorrow> | 03-11T15:00 03-11T17:00
    <Friday 10pm> to <2am> | 03-12T22:00 03-13T02:00
    <tomorrow>, call Ann at <5pm> | 03-11T17:00 03-11T17:00
    remind me at <5pm> to book for <Friday> | 03-10T17:00 03-12T00:00
    <tomorrow morning> | ?
    <2 hours before Friday at 5pm> | ?
    <next week at 5pm> | ?
    <31 February at noon> | ?
    <tomorrow (Thursday) at 7pm> | 03-11T19:00
    <Monday (March 15) at 3pm> | 03-15T15:00
    <tomorrow, Saturday, at 7pm> | ?
    <today, Monday> | ?
"""

# In Paris, whose clocks go forward on 28 March. Those of the US do on the 14th.
ZONED_TIMES = """
    <3pm EST> | 21:00
    <3pm et> | 21:00
    the <3pm ET> meeting | 21:00
    <3pm Eastern Standard Time> | 21:00
    <3pm EST (UTC-5)> | 21:00
    <3pm CST> | 22:00
    <9am Pacific> | 18:00
    <18:00 UTC> | 19:00
    <18:00 WET> | 19:00
    <1432Z> | 15:32
    <10 CET> | 10:00/22:00
    <8 EST in the morning> | 14:00
    <14:00 UTC+2> | 13:00
    <14:00 GMT+5:30> | 09:30
    <8pm London time> | 21:00
    <5pm in new york time> | 23:00
    <3pm São Paulo time> | 19:00
    <7pm Europe/Paris> | 19:00
    <UTC 14:00> | 15:00
    <3pm EST> on March 20 | 20:00
    <3pm EST> on July 5 | 21:00
    <3pm tomorrow EST> | 21:00
    <3> to <5pm EST> | 21:00 23:00
    <3pm EST> or at <4pm> | 21:00 22:00
    <14:00 UTC>-<15:00 UTC> | 15:00 16:00
    from <now> to <5pm EST> | 09:00 23:00
    remind me at <2pm> about the <5pm EST> call | 14:00 23:00
    <3pm local time> | 15:00
    <3pm my time> | 15:00
    <8pm EST> | ?
    at <7 EST> | ?
    <7am Tokyo time> | ?
    next week at <3pm EST> | ?
    <3pm IST> | ?
    <3pm Narnia time> | ?
    <3pm Eastern Australia time> | ?
    <3pm Europe/Narnia> | ?
    <3pm their time> | ?
    <14:00 UTC+25> | ?
    at <7> eat | 19:00/07:00
    AT <7> EAT | 19:00/07:00
    at <5> west wing | 17:00/05:00
    at <3> et al | 15:00/03:00
    a <3pm> CT scan | 15:00
    at <5pm> in Central London | 17:00
    at <5pm> in NYC | 17:00
    at <5pm> art time | 17:00
    at <3pm> next time | 15:00
    Departure time <19:00> | 19:00
    12 pt font |
    write off 2 WAT-5050 |
"""

ZONED_DATE_TIMES = """
    <8pm EST> | 03-11T02:00
    <11pm Honolulu time> | 03-10T10:00
    <4pm Tokyo time> | 03-11T08:00
    <July 5 at 3pm EST> | 07-05T21:00
    <July 5 at 3pm GMT> | 07-05T17:00
    <3pm Friday London time> | 03-12T16:00
    <tomorrow, Tokyo time, at 9pm> | 03-11T13:00
    <2027-03-12T19:30+02:00> | 03-12T18:30
    <2027-03-12T09:30-05:00> | 03-12T15:30
    <2027-03-12T09:30:00.5-0500> | 03-12T15:30:00
    <2027-03-12 19:30:00Z> | 03-12T20:30:00
    <2027-03-12 09:00>-<10:00> | 03-12T09:00 03-12T10:00
    <October 31 at 00:30 UTC> | 10-31T02:30
    <October 31 at 01:30 UTC> | 10-31T02:30+01:00
    <March 14 at 2:30am ET> | ?
    <November 7 at 1:30am ET> | ?
    <tomorrow at 3pm IST> | ?
    <9999-12-31T23:30-05:00> | ?
"""

DURATIONS = """
    <ten minutes> | PT10M
    in <20 minutes> | PT20M
    <45 secs> | PT45S
    <90 mins> | PT1H30M
    <a hundred and twenty seconds> | PT2M
    a <10-minute> timer | PT10M
    a <thirty second> timer | PT30S
    <five more minutes> | PT5M
    <half an hour> | PT30M
    <a half hour> | PT30M
    <an hour and a half> | PT1H30M
    <an hour and a quarter> | PT1H15M
    <three quarters of an hour> | PT45M
    <1.5 hours> | PT1H30M
    <1 1/2 hrs> | PT1H30M
    <1½ hours> | PT1H30M
    <1h30> | PT1H30M
    <2h15m> | PT2H15M
    <an hour fifteen> | PT1H15M
    a <25 minute> one | PT25M
    <3 billable hours> | PT3H
    <1:30:00> | PT1H30M
    <3 minutes and 20 seconds> | PT3M20S
    <36 hours> | PT36H
    <1,000 seconds> | PT16M40S
    a nap for <couple hours> | PT2H
    <four days> | P4D
    <3 nights> | P3D
    <two and a half days> | P2DT12H
    <a fortnight> | P2W
    <a couple of weeks> | P2W
    <a year and a half> | P1Y6M
    <PT90M> | PT1H30M
    from <5> to <10 minutes> | PT5M PT10M
    <a few minutes> | ?
    <5-10 minutes> | ?
    <half a month> | ?
    for <1:30> | ?
    a second alarm twice a day at 7:30 |
    ten minutes past five |
"""


def rows(format, table):
    return [(format, *map(str.strip, row.split("|"))) for row in table.strip().splitlines()]


def read(marked, format, locale="en-US", now=NOW):
    """The text marked again with what is found in it, and the readings, as in the tables."""
    text = re.sub("[<>]", "", marked)
    phrases = find_dates(text, format, now, Locale.named(locale))
    for start, end, _ in reversed(phrases):
        text = f"{text[:start]}<{text[start:end]}>{text[end:]}"
    values = " ".join("/".join(phrase.readings.values()) or "?" for phrase in phrases)
    return text, values.replace("2027-", "")


@pytest.mark.parametrize(
    ("format", "marked", "values"),
    rows("date", DATES)
    + rows("time", TIMES)
    + rows("date-time", DATE_TIMES)
    + rows("duration", DURATIONS),
)
def test_worked_answers(format, marked, values):
    assert read(marked, format) == (marked, values)


@pytest.mark.parametrize(
    ("format", "marked", "values"), rows("time", ZONED_TIMES) + rows("date-time", ZONED_DATE_TIMES)
)
def test_a_zone_is_applied(format, marked, values):
    assert read(marked, format, now=IN_PARIS) == (marked, values)


@pytest.mark.parametrize(
    ("locale", "marked", "values"),
    [
        ("en-GB", "<3pm CST>", "?"),
        ("en-GB", "<3pm BST> on July 5", "16:00"),
        ("de", "um <15 Uhr UTC>", "16:00"),
        ("de", "um <15 Uhr> ist es", "15:00"),
        ("fr", "à <19h30> est la fête", "19:30"),
    ],
)
def test_the_locale_settles_a_zone(locale, marked, values):
    assert read(marked, "time", locale, IN_PARIS) == (marked, values)


def test_a_naive_now_converts_a_date_time_but_no_time():
    assert read("<3pm EST> or <4pm my time>", "time") == ("<3pm EST> or <4pm my time>", "? 16:00")
    (phrase,) = find_dates("tomorrow at 3pm EST", "date-time", NOW, Locale())
    moment = zoned(datetime.fromisoformat(phrase.readings["afternoon"]), None)
    assert moment == datetime.fromisoformat("2027-03-11T20:00Z")


def test_only_a_place_s_name_loads_the_zone_list(monkeypatch):
    zones._listed_keys.cache_clear()
    monkeypatch.setattr(zones, "available_timezones", pytest.fail)
    for text in [
        "what time is it at 5",
        "3pm EST",
        "9am Pacific time",
        "at 3 next time",
        "2 my time",
    ]:
        assert find_dates(text, "time", IN_PARIS, Locale())


@pytest.mark.parametrize(
    ("format", "text", "tags"),
    [
        ("date", "March 5", ["ahead", "past"]),
        ("date", "the 2nd", ["ahead", "past"]),
        ("date", "Friday", ["ahead", "past"]),
        ("date", "next Friday", ["ahead", "week after"]),
        ("date", "yesterday", ["past"]),
        ("time", "half past seven", ["evening", "morning"]),
        ("time", "12:30", ["afternoon", "night"]),
        ("date-time", "Friday at 9", ["morning", "evening"]),
        ("date-time", "Friday", ["midnight"]),
        ("duration", "an hour", ["length"]),
    ],
)
def test_readings_are_tagged(format, text, tags):
    (phrase,) = find_dates(text, format, NOW, Locale())
    assert [*phrase.readings] == tags


@pytest.mark.parametrize(
    ("locale", "format", "marked", "values"),
    [
        ("en-GB", "date", "<03/04/2027>", "04-03"),
        ("en-GB", "date", "<Thanksgiving>", "?"),
        ("de", "date", "am <3. Mai 2028> oder <übermorgen>", "2028-05-03 03-12"),
        ("de", "date", "<letzten Freitag>, <vor drei Tagen>, am <12.04.27>", "03-05 03-07 04-12"),
        ("de", "date-time", "weck mich <morgen früh um halb acht>", "03-11T07:30"),
        ("de", "time", "um <19 Uhr 30> oder <zehn vor acht>", "19:30 07:50/19:50"),
        ("de", "duration", "Timer für <zwanzig Minuten>", "PT20M"),
        ("fr", "date-time", "<lundi prochain à huit heures et demie du soir>", "03-15T20:30"),
        ("fr", "time", "<dans une demi-heure> ou à <19h30>", "09:30 19:30"),
        ("es", "date-time", "<mañana a las siete menos cuarto de la mañana>", "03-11T06:45"),
        ("es", "date", "<el 3 de mayo de 2028> o <pasado mañana>", "2028-05-03 03-12"),
        ("es", "duration", "<una hora y media> o <treinta segundos>", "PT1H30M PT30S"),
        ("pl", "date-time", "<jutro> o <19:30>", "03-11T19:30 03-11T19:30"),
        ("ja", "date", "<明日>の天気", "03-11"),
    ],
)
def test_other_locales(locale, format, marked, values):
    assert read(marked, format, locale) == (marked, values)


def test_what_strftime_writes_is_read_back():
    generator = random.Random(0)
    days = ["%Y-%m-%d", "%m/%d/%Y", "%B %d, %Y", "%a %d %b %Y", "%A, %B %d %Y"]
    for _ in range(300):
        moment = NOW + timedelta(minutes=generator.randrange(-(10**7), 10**7))
        day, clock = generator.choice(days), generator.choice(["%I:%M %p", "%I.%M%p", "%H%M hours"])
        form = generator.choice([f"{day} at {clock}", f"{clock} on {day}", f"{day}, {clock}"])
        text = moment.strftime(f"book it for {form} please")
        (phrase,) = find_dates(text, "date-time", NOW, Locale())
        assert [*phrase.readings.values()] == [moment.isoformat("T", "minutes")], text


@pytest.mark.parametrize("format", FORMATS)
def test_a_sample_is_read_whole(format):
    generator = random.Random(0)
    for _ in range(200):
        text, now = sample_phrase(format, generator), NOW + timedelta(generator.randrange(400))
        phrases = find_dates(text, format, now, Locale())
        assert [phrase[:2] for phrase in phrases] == [(0, len(text))], text
        assert phrases[0].readings and "midnight" not in phrases[0].readings, text


def test_any_text_gives_ordered_phrases_of_iso_values():
    generator = random.Random(0)
    pieces = (
        "at in on to from for the of a and half quarter past before after next last ago day week "
        "hour h minute years tonight Friday sat May March noon pm am 0 1 5 12 31 1/0 1/2 ½ 7:30 "
        "2027 9999-12-31 0001-01-01 99999999999 3rd twenty second oh hundred point - , . ' İ ² "
        "PT1H EST UTC + Z ( ) T London time Europe/Paris tomorrow"
    ).split()
    texts = [
        generator.choice(["", " ", " "]).join(generator.choices(pieces, k=8)) for _ in range(400)
    ]
    for text in [*texts, "", "9" * 5000 + " days", "the day after " * 200, "1 to " * 200]:
        for format in FORMATS:
            end = 0
            for phrase in find_dates(text, format, IN_PARIS, Locale()):
                assert end <= phrase.start < phrase.end <= len(text), text
                assert all(is_iso(format, value) for value in phrase.readings.values()), text
                end = phrase.end


def test_iso_values_are_compared_by_meaning():
    assert same_time("time", "19:30", "19:30:00")
    assert same_time("duration", "PT90M", "PT1H30M") and same_time("duration", "P1W", "P7D")
    assert same_time("date-time", "2027-03-12T19:30Z", "2027-03-12T20:30:00+01:00")
    assert not same_time("date-time", "2027-03-12T19:30Z", "2027-03-12T19:30")
    assert not same_time("duration", "P1M", "P30D")
    assert not same_time("date", "tomorrow", "tomorrow")
    wrong = {"date": "2027-02-31", "time": "7:30", "date-time": "2027-03-12", "duration": "PT"}
    assert not any(is_iso(format, text) for format, text in wrong.items())


def test_english_needs_no_other_language_s_library():
    code = (
        "from datetime import datetime; from c2f_hf.values.dates.formats import Locale, find_dates;"
        "assert find_dates('May third', 'date', datetime.now(), Locale())"
    )
    run_python("-c", without("babel", "dateparser", "text_to_num") + code)
