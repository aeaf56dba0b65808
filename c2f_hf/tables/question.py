"""An utterance that is put to some tables, with what it mentions of them."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from ..schema.items import Link
from ..sql.sql_schema import DATE, Name
from ..text.spans import widest
from ..text.words import Utterance
from ..values.locales import Locale
from ..values.numbers.numerals import find_numbers
from .catalog import Catalog
from .links import Naming, spoken_names
from .periods import find_periods


class Mention(NamedTuple):
    words: range
    value: Any


class Question(Utterance):
    """The network sees the schema's names as further words, after the end mark.

    Args:
        knows: Whether a word is a real one, and so no typo.
    """

    def __init__(
        self,
        text: str,
        catalog: Catalog,
        locale: Locale,
        now: datetime,
        knows: Callable[[str], bool],
    ) -> None:
        super().__init__(text)
        self.catalog, self.schema = catalog, catalog.schema
        self._locale, self._now, self._knows = locale, now.replace(tzinfo=None), knows

    @property
    def first_name(self) -> int:
        """The position of the schema's first name."""
        return len(self) + 1

    @cached_property
    def namings(self) -> list[Naming]:
        return spoken_names(self.schema).namings(self, self._knows)

    @cached_property
    def cells(self) -> list[Mention]:
        """The words that spell a cell, with its spelling in each column that has it."""
        cells = self.catalog.cells
        return [Mention(*mention) for mention in cells.mentions(self, self._knows)] if cells else []

    @cached_property
    def amounts(self) -> list[Mention]:
        """Numbers, however they are said, as numerals."""
        found = find_numbers(self.text, self._locale)
        return self._mentions([(*p[:2], p.readings["number"]) for p in found if p.readings])

    @cached_property
    def periods(self) -> list[Mention]:
        has_dates = any(name.type == DATE for name in self.schema.names)
        return self._mentions(find_periods(self.text, self._now, self._locale) if has_dates else ())

    def _mentions(self, found: Any) -> list[Mention]:
        mentions = (Mention(self.words_within(start, end), value) for start, end, value in found)
        return [mention for mention in mentions if mention.words]

    @cached_property
    def evident_values(self) -> list[range]:
        """The words that can hardly be anything but a value, so that a query should use them."""
        numbers = [
            amount.words
            for amount in self.amounts
            if any(map(str.isdigit, self.said(amount.words)))
        ]
        found = [*(mention.words for mention in (*self.cells, *self.periods)), *numbers]
        whole, named = widest(found), {word for naming in self.namings for word in naming.words}
        return [w for w in dict.fromkeys(found) if w in whole and named.isdisjoint(w)]

    @cached_property
    def evident_names(self) -> list[Naming]:
        """Those of columns that are no part of a longer one, nor a table's too."""
        whole = widest(naming.words for naming in self.namings)
        return [n for n in self.namings if n.words in whole and all(c.column for c in n.names)]

    def said(self, words: range) -> str:
        return self.span(words[0], words[-1])

    def links(self) -> dict[tuple[int, int], Link]:
        """By the place of a name in the schema, and a word."""
        found = list(spoken_names(self.schema).links(self, self.namings))
        whole = widest(mention.words for mention in self.cells)
        for words, spellings in self.cells:
            if words in whole:
                found += [(self._place(name), k, Link.CELL) for name in spellings for k in words]
        return {(place, word): link for place, word, link in sorted(found)}

    def _place(self, name: Name) -> int:
        return self.schema.places[name.label]
