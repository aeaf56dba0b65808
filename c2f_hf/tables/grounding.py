"""From the words that a hole copies to the value that a query needs, as its column spells it."""

from collections.abc import Iterator
from typing import NamedTuple

from ..calls.content_words import stems
from ..calls.findings import overlap
from ..languages.sql_abstraction import NUMERAL
from ..languages.sql_layout import VALUE, Place
from ..languages.sql_schema import DATE, FLAG, NUMBER, TEXT, Name
from .links import spoken
from .question import Question

_EQUALITIES = ("=", "<>", "IN")

# What a value costs in log-probability if its column has no such cell: when no column has, when
# another has, and when the question doesn't even say it. And if it is not of the column's type.
_ABSENT, _ELSEWHERE, _UNSAID, _MISTYPED = 2.0, 6.0, 8.0, 6.0


class Grounded(NamedTuple):
    value: str
    words: range  # empty if it is not from the question
    cost: float = 0.0


class Comparison(NamedTuple):
    """A hole for a value, and the column that it is compared with, if any."""

    question: Question
    place: Place
    column: Name | None
    earlier: range  # the words of the value before it

    def ground(self, text: str, words: range) -> Grounded:
        """The value for which a text stands that was copied from these words, or generated."""
        found = [own for own in self.found() if overlap(own.words, words)]
        if fitting := [own for own in found if self._is_all_of(own.words, words)]:
            return max(fitting, key=lambda own: len(own.words))
        cells = self.question.catalog.cells
        column = self.column if self.place.operator in _EQUALITIES else None
        if cells and column and (spelling := cells.spelling(column, text)):
            return Grounded(spelling, words)
        return Grounded(text, words, self._cost(text, words))

    def found(self) -> Iterator[Grounded]:
        """The values of the question that suit the hole."""
        question, operator = self.question, self.place.operator
        if self._type == NUMBER:
            yield from (Grounded(numeral, words) for words, numeral in question.amounts)
            yield from (cell for cell in self._cells() if not NUMERAL.fullmatch(cell.value))
        elif self._type == DATE:
            for words, period in question.periods:
                yield Grounded(period.bound(operator, closes_range=words == self.earlier), words)
        else:
            yield from self._cells()

    def _cells(self) -> Iterator[Grounded]:
        for words, spellings in self.question.cells if self.place.operator in _EQUALITIES else ():
            if self.column in spellings:
                yield Grounded(spellings[self.column], words)

    @property
    def _type(self) -> str:
        if self.column:
            return NUMBER if self.column.type == FLAG else self.column.type
        # A string with no column is compared with a function, most often of a date.
        return NUMBER if self.place.kind == VALUE else DATE if self.place.operator else ""

    def _is_all_of(self, found: range, copied: range) -> bool:
        """Whether the rest of the copy says nothing, as in "the red team". New York is not York."""
        if self._type in (NUMBER, DATE):
            return True
        names = [self.column, Name(self.column.table)] if self.column else []
        idle = stems(word for name in names for word in spoken(name).split())
        rest = [self.question.words[k] for k in copied if k not in found]
        return stems(rest) <= idle and not any(map(str.isdigit, "".join(rest)))

    def _cost(self, text: str, words: range) -> float:
        cells = self.question.catalog.cells
        if self.place.kind != VALUE:
            return 0.0
        in_cells = {word for own in self.question.cells for word in own.words}
        is_elsewhere = bool(words) and in_cells.issuperset(words)
        if self._type == NUMBER:
            return _MISTYPED * (not NUMERAL.fullmatch(text))
        if self._type == DATE:
            return _MISTYPED * (not text[:4].isdigit())
        if self._type != TEXT or not cells:
            return 0.0
        if self.place.operator not in _EQUALITIES:
            return _ABSENT
        if self.column not in cells.whole:
            return _ABSENT * is_elsewhere
        return _UNSAID if not words else _ELSEWHERE if is_elsewhere else _ABSENT
