"""Reading time zones, such as "EST", "UTC+2", "London time" or "Europe/Paris".

They are read in the text as typed, where capitals and signs tell them from ordinary words.
"""

import re
import unicodedata
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from .calendar_words import FUNCTION_WORDS
from .rules import Found, Match
from .wording import Wording
from .zone_words import (
    AFTER_NO_ZONE,
    ALSO_NAMES,
    ALSO_WORDS,
    AREAS,
    KEYS,
    KINDS_OF_TIME,
    LOCAL_KEYS,
    NEED_TIME,
    NO_CITIES,
)

Zone = tzinfo | str  # or one of these:
LOCAL, UNKNOWN = "local", "unknown"

_LEAD = re.compile(r"(?: sharp| ?ish)?(?:,? *(?P<bracket>\()|,? +in +|,? *)")
_SIZE = r"(?P<size>\d++(?:[:.]\d++)*+)(?! ?(?:[ap]\.?m|utc|gmt)\b)"
_OFFSET = re.compile(
    rf"(?:(?:utc|gmt)(?: ?\+ ?| ?-| - (?=\d\d?(?:[,)?]|\.?$)))"
    rf"|\+(?=\d\d:?\d\d\b)|(?<=:\d\d)\+){_SIZE}"
    r"|(?<=\d)z\b"
)
_ISO_OFFSET = re.compile(rf"[-+](?!\d+:\d+:){_SIZE}")
_KEY = re.compile(rf"(?:{'|'.join(AREAS)}|antarctica|canada|etc)(?:/[\w+-]*\w)+")
_NAMED_TIME = re.compile(
    r"(?P<name>(?:st\. |[^\W\d][\w'-]*+ ){1,4}?)"
    r"(?:(?:local|standard|daylight(?: savings?)?|summer) )?"
    r"time(?: ?zone)?\b"
)
_SHORT_NAME = re.compile(
    r"(?:us )?(?P<name>[a-z]++)(?: standard| daylight)?(?P<shift>\+\d+)?(?![\w'])"
)
_LONGEST_NAME = 5  # words
_LONGEST_OFFSET = timedelta(hours=14)


def zone_at(place: int, wording: Wording, must_be_plain: bool = False) -> Found[Zone] | None:
    """The zone said at a place, and with it any other name for it: "EST (UTC-5)".

    Args:
        must_be_plain: Leave out what is a zone only after a time, like "Central" or "Acme time".
    """
    found = _single_zone_at(place, wording, must_be_plain)
    if found and wording.word(found.end) == "(":
        again = _single_zone_at(found.end, wording, True)
        if again and wording.word(again.end, -1) == ")":
            return Found(found.value, again.end)
    return found


def zone_before(place: int, earliest: int, wording: Wording) -> tuple[Zone, int] | None:
    """The zone that leads up to a time, as in "London time, at 3", and the place of its start."""
    end = wording.previous_place(place) if wording.word(place, -1) == "at" else place
    end = wording.previous_place(end) if wording.word(end, -1) in (",", ":") else end
    last = wording.word(end, -1)
    if last != "time" and last not in KEYS:
        return None
    start, longest = end, None
    for _ in range(_LONGEST_NAME):
        start = wording.previous_place(start)
        if start >= earliest and wording.typed_word(start)[:1].isupper():
            found = _single_zone_at(start, wording, True)
            longest = (found.value, start) if found and found.end == end else longest
    return longest


def _single_zone_at(place: int, wording: Wording, must_be_plain: bool) -> Found[Zone] | None:
    text, start = wording.folded, wording.typed_end(place)
    lead = _LEAD.match(text, start)
    assert lead  # it may be empty
    zone: Zone | None = None
    is_iso = wording.word(place, -2) == "t" or wording.word(place, -1).count(":") == 2
    offset = _ISO_OFFSET if is_iso and text.startswith(("-", "+"), lead.end()) else _OFFSET
    if match := offset.match(text, lead.end()):  # elsewhere, "9:00-10:00" is a range
        zone = _offset(match)
    elif match := _KEY.match(text, lead.end()):
        zone = _loaded(_listed_keys().get(match[0], UNKNOWN))
    elif match := _NAMED_TIME.match(text, lead.end()):
        zone = _named_time(match, wording, must_be_plain)
    if not zone and (match := _SHORT_NAME.match(text, lead.end())):
        key = _key(match["name"], wording)
        if key and _is_a_zone(match, wording, must_be_plain):
            zone = UNKNOWN if match["shift"] else _loaded(key)
    if not zone or not match:
        return None
    is_closed = bool(lead["bracket"]) and text.startswith(")", match.end())
    return Found(zone, wording.place_after(match.end() + is_closed))


def _offset(match: Match) -> Zone:
    size = re.fullmatch(r"(\d\d?)(?::?([0-5]\d))?", match["size"] or "0")
    offset = timedelta(hours=int(size[1]), minutes=int(size[2] or 0)) if size else timedelta.max
    if offset > _LONGEST_OFFSET:
        return UNKNOWN
    return timezone(-offset if "-" in match[0] else offset)


def _named_time(match: Match, wording: Wording, must_be_plain: bool) -> Zone | None:
    """As in "Pacific time", "New York time" or "my time"."""
    words = wording.typed[slice(*match.span("name"))].split()
    name = match["name"].strip().removeprefix("us ")
    if name in ("local", "my", "our"):
        return LOCAL
    if key := _key(name, wording):
        return _loaded(key) if name not in ALSO_WORDS or words[0].isupper() else None
    if name in ("your", "his", "her", "their"):
        return None if must_be_plain else UNKNOWN
    first = wording.word(wording.place_after(match.start()))
    if (first in FUNCTION_WORDS and first not in KEYS) or name.split()[-1] in KINDS_OF_TIME:
        return None
    if key := _listed_keys().get(_city(name)):
        return _loaded(key)
    is_a_name = all(word[0].isupper() for word in words) and name.split()[0] not in KEYS
    is_a_region = len(words) > 1 and first in ALSO_NAMES and words[-1][0].isupper()
    return UNKNOWN if (is_a_name or is_a_region) and not must_be_plain else None


def _is_a_zone(match: Match, wording: Wording, must_be_plain: bool) -> bool:
    """Whether a zone's short name isn't an ordinary word here."""
    name, typed = match["name"], wording.typed[slice(*match.span("name"))]
    if name in NEED_TIME:
        return False
    if wording.locale.language != "en":  # French "est" and German "ist" are verbs
        return typed.isupper() or name in ("utc", "gmt")
    if name in ALSO_WORDS:
        follows_a_word = re.search("[b-ln-oq-y]", wording.folded[: match.start()])  # not am or pm
        is_shouted = follows_a_word and wording.typed.isupper()
        return typed.isupper() and not is_shouted and not must_be_plain
    if name not in ALSO_NAMES:
        return True
    end = wording.place_after(match.end())
    if wording.word(end) in AFTER_NO_ZONE or (must_be_plain and typed != "ET"):
        return False
    is_in_a_title = typed.istitle() and wording.typed_word(end).istitle()  # "Central Perk"
    return not (wording.has_noun(end) and (typed.islower() or is_in_a_title))


def _key(name: str, wording: Wording) -> str | None:
    return LOCAL_KEYS.get((wording.locale.name, name)) or KEYS.get(name)


def _loaded(key: str) -> Zone:
    try:
        return UTC if key == "UTC" else UNKNOWN if key == UNKNOWN else ZoneInfo(key)
    except ZoneInfoNotFoundError:  # a computer without the database
        return UNKNOWN


@cache
def _listed_keys() -> dict[str, str]:
    """The keys of zoneinfo, by themselves and by their cities or countries, in lower case."""
    keys = {}
    for key in sorted(available_timezones()):
        parts = key.lower().split("/")
        if len(parts) > 1:
            keys[key.lower()] = key
        if (len(parts) == 1 or parts[0] in AREAS) and parts[-1] not in NO_CITIES:
            keys[_city(parts[-1])] = key
    return keys


def _city(name: str) -> str:
    """Its letters alone, without accents, so that "são paulo" is "sao_paulo"."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name))
