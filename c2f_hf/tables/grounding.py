"""From the words that a hole copies to the value that a query needs, as its column spells it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..schema.content_words import stems
from ..sql.sql_abstraction import NUMERAL
from ..sql.sql_layout import VALUE, Place
from ..sql.sql_schema import DATE, FLAG, NUMBER, TEXT, Name
from ..text.spans import overlap
from .links import spoken
from .question import Question

_EQUALITIES = ("=", "<>", "IN")


class Grounded(NamedTuple):
    value: str
    words: range  # empty if it is not from the question
    flaw: str | None = None  # the ranker's feature, if it doesn't suit its column


class Comparison(NamedTuple):
    """A hole for a value, and the column that it is compared with, if any."""

    question: Question
    place: Place
    column: Name | None
    earlier: range  # the words of the value before it

    def ground(self, text: str, words: range) -> Grounded:
        """The value for which a text stands that was copied from these words, or generated."""
        found = [cell for cell in self.found() if overlap(cell.words, words)]
        if fitting := [cell for cell in found if self._is_all_of(cell.words, words)]:
            return max(fitting, key=lambda cell: len(cell.words))
        cells = self.question.catalog.cells
        column = self.column if self.place.operator in _EQUALITIES else None
        if cells and column and (spelling := cells.spelling(column, text)):
            return Grounded(spelling, words)
        return Grounded(text, words, self._flaw(text, words))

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

    def _flaw(self, text: str, words: range) -> str | None:
        cells = self.question.catalog.cells
        if self.place.kind != VALUE:
            return None
        if self._type in (NUMBER, DATE):
            is_typed = NUMERAL.fullmatch(text) if self._type == NUMBER else text[:4].isdigit()
            return None if is_typed else "mistyped_value"
        if self._type != TEXT or not cells:
            return None
        if self.place.operator not in _EQUALITIES:
            return "absent_value"
        in_cells = {word for cell in self.question.cells for word in cell.words}
        is_elsewhere = bool(words) and in_cells.issuperset(words)
        if self.column not in cells.whole:
            return "absent_value" if is_elsewhere else None
        if not words:
            return "unsaid_value"
        return "value_of_another_column" if is_elsewhere else "absent_value"


def comparison_at(
    question: Question, place: Place, names: Sequence[Name | None], earlier: range
) -> Comparison:
    column = None if place.compared is None else names[place.compared]
    return Comparison(question, place, column, earlier)
