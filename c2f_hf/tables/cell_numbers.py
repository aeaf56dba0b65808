"""Reading a column of numbers as people write them: `$1,200.50`, `1 200,50 €`, `(950)`, `12 kg`."""

import re
import unicodedata
from collections.abc import Callable, Collection
from itertools import islice
from typing import NamedTuple

import regex

from ..errors import shortened
from ..values.numbers.number_words import NUMBER_WORDS
from ..values.typography import plain

# What stands in for a missing number or date. Those with a # are a spreadsheet's errors.
is_placeholder = re.compile(
    r"(?i)[-–—?.]*|n[/.]?a\.?|nan|nat|null|none|tb[acd]|unknown|pending|missing"
    r"|#(?:n/a|name\?|[a-z/0]+!)"
).fullmatch

_SAMPLE = 200
_CURRENCY = r"""[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|JPY|CNY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN
    |ZAR|(?:kr|Rs)\.?|zł|Kč|Ft"""
_MEASURE = r"%|[km]?g|lbs?|oz|[kcm]m|mi|ft|m?[lL]|kWh?|[KMGT]B|°[CF]|(?<=\ )(?:m|m2|h|min|s|t)"
_SHAPE = regex.compile(
    rf"""(?P<bracket>\()?(?P<sign>[-+]?)\ ?(?:(?P<unit>{_CURRENCY})\ ?)?(?P<sign>-?)
    (?P<bracket>\()?(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<power>[eE][-+][0-9]{{1,3}})?
    \)?\ ?(?P<unit>{_CURRENCY}|{_MEASURE})?\)?(?P<sign>-?)""",
    regex.VERBOSE,
)
# By the decimal mark. Thousands are grouped in threes, or in twos as in India.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other} '])(?:[0-9]{{2,3}}\1)*[0-9]{{3}})"
        rf"(?:[{mark}][0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
# A leading zero, a phone number's plus, or more digits than a float holds.
is_code = re.compile(r"0[0-9][0-9 ]*|\+[0-9 ]{8,}|[0-9]{16,}").fullmatch


class Amount(NamedTuple):
    """A cell that has the shape of a number, with its marks still to be read."""

    sign: str
    digits: str
    power: str
    unit: str

    def numeral(self, decimal_mark: str) -> str | None:
        if not _DIGITS[decimal_mark].fullmatch(self.digits):
            return None
        digits = re.sub(f"[^0-9{decimal_mark}]", "", self.digits).replace(",", ".")
        return self.sign + digits + self.power


class NumberColumn:
    """The different cells of a column, of which some may be numbers."""

    def __init__(self, cells: Collection[str]) -> None:
        self.amounts: dict[str, Amount] = {}
        self.words = [cell for cell in cells if not is_placeholder(cell.strip())]  # all the others
        if may_mostly_be(_amount, self.words):
            found = {cell: amount for cell in self.words if (amount := _amount(cell))}
            if 2 * len(found) >= len(self.words):
                self.amounts, self.words = found, [cell for cell in self.words if cell not in found]
        self.marks = self._possible_marks()

    def _possible_marks(self) -> list[str]:
        """The decimal marks that suit the cells. With none, they are no numbers."""
        amounts = self.amounts.values()
        unread = {m: sum(not _DIGITS[m].fullmatch(a.digits) for a in amounts) for m in _DIGITS}
        if 2 * (least := min(unread.values())) >= len(amounts) + (len(amounts) > 1):
            return []
        marks = [mark for mark, count in unread.items() if count == least]
        # No program writes 1.200 beside 950 for a fraction: it would write 1.2, or 950.000.
        if len(marks) > 1 and any(amount.digits.isdecimal() for amount in amounts):
            padded = {a.digits[-4] for a in amounts if re.search("[.,]..0$", a.digits)}
            marks = [mark for mark in marks if mark not in padded] or marks
        return marks

    def numerals(self, usual_mark: str | None) -> tuple[dict[str, str], str]:
        """The numeral for each cell that has one; or else why they can't be computed with.

        Args:
            usual_mark: The decimal mark to assume if the cells could have either.
        """
        marks = [usual_mark] if usual_mark in self.marks else self.marks
        readings = [{cell: a.numeral(mark) for cell, a in self.amounts.items()} for mark in marks]
        if unclear := next((c for c in self.amounts if readings[0][c] != readings[-1][c]), None):
            one, other = (reading[unclear] for reading in readings)
            return {}, f"{shortened(unclear)} could be {float(one or 0):g} or {float(other or 0):g}"
        if len(units := {amount.unit for amount in self.amounts.values()} - {""}) > 1:
            return {}, f"it mixes {' and '.join(sorted(units)[:2])}"
        numerals = {cell: numeral for cell, numeral in readings[0].items() if numeral}
        unread = [cell for cell in self.amounts if cell not in numerals]
        return numerals, unreadable([*unread, *self.words])


def may_mostly_be(test: Callable[[str], object], cells: Collection[str]) -> bool:
    """Whether any cell in a sample passes, which spares reading all of a long column of text."""
    return any(map(test, islice(cells, 0, None, len(cells) // _SAMPLE + 1)))


def unreadable(words: Collection[str]) -> str:
    """Why these words among numbers can't be passed over, if one may state a number."""
    for cell in words:
        parts = re.findall(r"\w+", cell.casefold())
        if any(p in NUMBER_WORDS or p in ("inf", "infinity") or not p.isalpha() for p in parts):
            return f"{shortened(cell)} is no number"
    return ""


def _amount(cell: str) -> Amount | None:
    text = cell.strip() if cell.isascii() else plain(unicodedata.normalize("NFKC", cell)).strip()
    if not (match := _SHAPE.fullmatch(text)) or text.count("(") != text.count(")"):
        return None
    is_negative = match["bracket"] or "-" in match.captures("sign")
    parts = match["digits"], match["power"] or "", match["unit"] or ""
    return Amount("-" if is_negative else "", *parts)
