"""Reading a run of digits and separators, such as "1.480,25", as a JSON number."""

import re
import unicodedata
from fractions import Fraction
from functools import lru_cache

from ..typography import plain

MAX_DIGITS = 100
MAX_EXPONENT = 200  # with so many digits, still a finite float

_MARKS = {"٫": ".", "٬": "'", "⁄": "/", "—": "—", "―": "—"}  # a long dash is never a sign
_SEPARATOR = re.compile(r"(\D)")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3}")  # or India's way


def folded(text: str) -> str:
    """The text in lower case, with plain marks and ASCII digits, one character for one."""
    return text.lower() if text.isascii() else "".join(map(_folded, text))


@lru_cache(maxsize=1 << 12)
def _folded(character: str) -> str:
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    return _MARKS.get(character) or plain(character).lower()[0]


def read_digits(run: str, decimal_mark: str) -> str | None:
    """The JSON spelling of a run, or None if it is not one number."""
    mantissa, e, exponent = run.partition("e")
    if len(run) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_EXPONENT:
        return None
    parts = _SEPARATOR.split(mantissa)
    groups, marks = parts[::2], parts[1::2]
    decimals = ""
    if marks and _ends_in_decimals(groups, marks, decimal_mark):
        decimals = "." + groups.pop()
        marks.pop()
    if marks and (len(set(marks)) > 1 or not _GROUPED.fullmatch("_".join(groups))):
        return None
    return ("".join(groups).lstrip("0") or "0") + decimals + e + exponent


def _ends_in_decimals(groups: list[str], marks: list[str], decimal_mark: str) -> bool:
    last = marks[-1]
    if last not in ".," or last in marks[:-1]:
        return False
    if last == decimal_mark or len(marks) > 1:
        return True
    if last == "," and len(groups[0]) > 2 and len(groups[1]) > 2:  # "2019,2020" is a list
        return False
    return not _GROUPED.fullmatch("_".join(groups))


def spelled(value: Fraction) -> str | None:
    """The JSON spelling of a value, or None if it has no exact one, like a third."""
    places = value.denominator.bit_length()
    scaled = abs(value) * 10**places
    if scaled.denominator > 1:
        return None
    whole, decimals = divmod(scaled.numerator, 10**places)
    return "-" * (value < 0) + f"{whole}.{decimals:0{places}}".rstrip("0").rstrip(".")
