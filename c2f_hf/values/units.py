"""Units: the one that a number is said in, the one that an argument wants, and the way between."""

import re
from decimal import Context, Decimal
from fractions import Fraction
from typing import NamedTuple

from .numbers.digits import spelled


class Unit(NamedTuple):
    """x of it is `size`·x + `zero` of its dimension's base."""

    dimension: str
    size: Fraction
    zero: Fraction = Fraction()
    per: "Unit | None" = None  # as hours are, in km/h


class Said(NamedTuple):
    """The words for a unit, which may have several meanings, as "pounds" has."""

    characters: range
    meanings: list[Unit]


# For each dimension: a unit's size, and its words. A word's plural in -s is known too.
_TABLE = {
    "time": """.001 ms millisecond msec|1 s sec second|60 m min minute|3600 h hr hour|86400 d day
        |604800 wk week|1209600 fortnight""",
    "months": "1 month|12 yr year|120 decade",
    "length": """1e-9 nm nanometer nanometre|1e-6 micron micrometer micrometre|.001 mm millimeter
        millimetre|.01 cm centimeter centimetre|1 m meter metre|1000 km kilometer kilometre
        |.0254 inch inches|.3048 ft foot feet|.9144 yd yard|1609.344 mi mile""",
    "length 2": ".09290304 sqft|1 sqm|4046.8564224 acre|10000 ha hectare",
    "length 3": """1e-6 ml milliliter millilitre|1e-5 cl|1e-4 dl|.001 l liter litre
        |.1 hl hectoliter hectolitre""",
    "mass": """1e-6 mcg microgram|.001 mg milligram|1 g gram|1000 kg kilo kilogram|1e6 tonne
        |28.349523125 oz ounce|453.59237 lb pound|6350.29318 stone""",
    "data": "1 byte|1e3 kb kilobyte|1e6 mb megabyte|1e9 gb gigabyte|1e12 tb terabyte",
    "power": "1 w watt|1e3 kw kilowatt|1e6 megawatt",
    "energy": "1 joule|1e3 kj kilojoule|3600 wh|3.6e6 kwh|3.6e9 mwh",
    "frequency": "1 hz hertz|1e3 khz kilohertz|1e6 mhz megahertz|1e9 ghz gigahertz",
    "pressure": "1 pa pascal|100 hpa mbar|1e3 kpa|1e5 bar|101325 atm atmosphere|6894.757293 psi",
    "voltage": ".001 mv millivolt|1 v volt|1e3 kv kilovolt",
    "current": ".001 ma milliamp|1 amp ampere",
    "share": ".01 % percent percentage pct",
    "count": "2 couple pair",
    "money": ".01 ¢ cent p pence penny pennies",
    "money USD": "1 $ usd dollar buck",
    "money EUR": "1 € eur euro",
    "money GBP": "1 £ gbp pound quid",
}
_UNITS: dict[str, list[Unit]] = {}
for _dimension, _rows in _TABLE.items():
    for _size, *_words in map(str.split, _rows.split("|")):
        for _word in {*_words, *(word + "s" for word in _words if len(word) > 1)}:
            _UNITS.setdefault(_word, []).append(Unit(_dimension, Fraction(_size)))
for _names, _unit in {
    "c celsius centigrade": Unit("temperature", Fraction(1), Fraction("273.15")),
    "f fahrenheit": Unit("temperature", Fraction(5, 9), Fraction("459.67") * 5 / 9),
    "kelvin kelvins": Unit("temperature", Fraction(1)),
    "mph": _UNITS["mile"][0]._replace(per=_UNITS["hour"][0]),
    "kph kmh kmph": _UNITS["km"][0]._replace(per=_UNITS["hour"][0]),
}.items():
    _UNITS |= {name: [_unit] for name in _names.split()}

_UNITS["per cent"] = _UNITS["%"]

WHOLE = Unit("share", Fraction(1))  # of which a percentage is a hundredth

_ONE = r"(?:(square|sq\.?|cubic) ?)?(per cent|[a-z]+|[%$€£¢])(\^?[23²³](?![\w.])| squared)?"
_UNIT = re.compile(rf"(?:(?:°|º|deg(?:rees?)?\b) ?)?{_ONE}(?:(?: per | an? |/){_ONE})?(?![\w'])")
_STATED = re.compile(r"(?:\bin|\bnumber of|\bmany|\bas an?|\bunit(?: is|:)|\() ?(?:us |whole )?")
_AS_FRACTION = re.compile(
    r"\b(?:fraction|(?:as a|in) decimal|0(?:\.0)? ?(?:-|to|and) ?1(?:\.0)?(?!\.?\d))"
)
_IN_PERCENT = re.compile(r"percent|\bpct\b|%|\b0 ?(?:-|to|and) ?100\b")
_NOT_IN_NAMES = frozenset(
    "min second minute hour day week month year pair couple bar stone p".split()
)
_DIGITS = Context(prec=6)  # of a result that has no short exact spelling


def unit_said(text: str, start: int, end: int) -> Said | None:
    """That of the number at these characters: after it, or a currency's sign before it."""
    if (sign := text[start - 1 : start]) in ("$", "€", "£") and start:
        return Said(range(start - 1, start), _UNITS[sign])
    end += text.startswith((" ", "-"), end)
    return _unit_at(text[end : end + 60].lower(), 0, end)


def unit_wanted(name: str, description: str) -> Unit | None:
    """The one unit that an argument's name, as words, or else its description gives."""
    name, description = name.lower(), description.lower()
    if _AS_FRACTION.search(f"{name} {description}"):
        return WHOLE
    if _IN_PERCENT.search(f"{name} {description}"):
        return _UNITS["%"][0]
    places = [match.end() for match in _STATED.finditer(description)]
    stated = [said for place in places if (said := _unit_at(description, place))]
    if any(_has_alternative(description, said) for said in stated):
        return None
    words = list(re.finditer(r"\w+", name))
    named = [
        said
        for k, word in enumerate(words)
        if word[0] not in _NOT_IN_NAMES and (k or len(word[0]) > 1)
        if not name.endswith("per ", 0, word.start()) and (said := _unit_at(name, word.start()))
    ]
    for found in (stated, named):
        # A schema's "m" is a metre, though a request's may be a minute.
        meanings = {
            u for s in found for u in s.meanings if u.dimension[:4] != "time" or [u] == s.meanings
        }
        if len(meanings) == 1:
            return meanings.pop()
    return None


def converted(number: str, said: Unit, wanted: Unit) -> str | None:
    """The number in the wanted unit, or None if the two don't measure the same thing."""
    short, long = sorted((said.dimension, wanted.dimension), key=len)
    if short != long and (short, long[:5]) != ("money", "money"):  # a cent is of any currency
        return None
    value = (Fraction(number) * said.size + said.zero - wanted.zero) / wanted.size
    if said.per and wanted.per:
        if said.per.dimension != wanted.per.dimension:
            return None
        value *= wanted.per.size / said.per.size
    if value == Fraction(number):
        return number
    return spelled(value) or f"{_DIGITS.divide(Decimal(value.numerator), value.denominator):f}"


def _unit_at(text: str, place: int, offset: int = 0) -> Said | None:
    if not (match := _UNIT.match(text, place)) or not (meanings := _raised(*match.groups()[:3])):
        return None
    end = max(match.end(2), match.end(3))
    if match[5] and (divisors := _raised(*match.groups()[3:])):
        meanings, end = [unit._replace(per=divisors[-1]) for unit in meanings], match.end()
    return Said(range(offset + place, offset + end), meanings)


def _raised(before: str | None, word: str, after: str | None) -> list[Unit]:
    """The meanings of a word, squared or cubed if it is said to be."""
    marks = (before or "") + (after or "")
    power = 3 if re.search("cubic|3|³", marks) else 2 if marks else 1
    return [
        Unit(f"{unit.dimension} {power}", unit.size**power) if power > 1 else unit
        for unit in _UNITS.get(word, ())
    ]


def _has_alternative(description: str, said: Said) -> bool:
    link = re.compile(",? or (?:in )?|, ").match(description, said.characters.stop)
    return bool(link and _unit_at(description, link.end()))
