"""Which words of a question speak of which table or column."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from ..calls.content_words import SMALL_WORDS
from ..calls.findings import widest
from ..calls.value_lists import ValueIndex, folded
from ..languages.sql_joins import singular
from ..languages.sql_schema import Name, Schema
from ..text.words import Utterance

_SEAM = re.compile(r"[_\s]+|(?<=[a-z])(?=[A-Z])")
_LONGEST_NAME = 100  # characters that are read
_FAMILY = ("name", "title", "id")  # columns that mean little without their table


class Link(IntEnum):
    """What a word is to a name. The higher wins. The numbers are part of the checkpoint format."""

    NONE = 0
    ITS_TABLE = 1  # a word of the column's table's name
    TABLE = 2  # a word of this table's name
    PART = 3  # a word of the column's name
    INNER = 4  # the column's whole name, within a longer one
    WHOLE = 5
    CELL = 6  # a value that the column has


class Naming(NamedTuple):
    words: range
    names: list[Name]


class SpokenNames:
    """A schema's names as people say them. `texts` follow `schema.names`."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._is_joined = schema, len(schema.tables) > 1
        uses = Counter(spoken(name) for name in schema.names if name.column)
        self.texts: list[str] = []
        self._whole: dict[str, list[Name]] = {}
        self._parts: dict[str, list[tuple[int, Link]]] = {}
        for place, name in enumerate(schema.names):
            own = text = spoken(name)
            table = singular(spoken(Name(name.table)))
            if self._is_joined and name.column and (uses[own] > 1 or own in _FAMILY):
                text = own if own.startswith(table) else f"{table} {own}"
            self.texts.append(text)
            for form in dict.fromkeys(map(folded, (own, text, singular(own)))):
                self._whole.setdefault(form, []).append(name)
            parts = dict.fromkeys(_stems(table if self._is_joined else ""), Link.ITS_TABLE)
            parts |= dict.fromkeys(_stems(text), Link.PART if name.column else Link.TABLE)
            for stem, link in parts.items():
                self._parts.setdefault(stem, []).append((place, link))
        self._whole_names = ValueIndex([("", self._whole)])

    def namings(self, utterance: Utterance, knows: Callable[[str], bool]) -> list[Naming]:
        """The words that say a whole name, despite a plural or a typo."""
        found = self._whole_names.mentions(utterance, knows)
        return [Naming(words, self._whole[form]) for words, form in found]

    def links(self, utterance: Utterance, namings: list[Naming]) -> Iterator[tuple[int, int, Link]]:
        """The place of a name, a word, and a link between them. A pair may come more than once."""
        for word, text in enumerate(utterance.read_as):
            for place, link in self._parts.get(_stem(text), ()):
                yield place, word, link
        whole = widest(own.words for own in namings if any(name.column for name in own.names))
        for words, names in namings:
            is_inner = words not in whole
            for name in names:
                link = Link.TABLE if not name.column else Link.INNER if is_inner else Link.WHOLE
                yield from ((self._schema.places[name.label], word, link) for word in words)


spoken_names = lru_cache(maxsize=64)(SpokenNames)


def spoken(name: Name) -> str:
    """`unit_price` and `UnitPrice` as "unit price"."""
    text = name.table if name.column is None else name.column
    return _SEAM.sub(" ", text[:_LONGEST_NAME]).strip().lower() or "?"


def _stem(word: str) -> str:
    return singular(word.casefold())[:5]


def _stems(text: str) -> list[str]:
    return [_stem(word) for word in re.findall(r"\w+|[#%$]", text) if word not in SMALL_WORDS]
