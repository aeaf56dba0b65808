"""One example inside another, for users whose queries nest (after Jia & Liang, 2016).

"Rivers in ohio" and "what is the largest state" give "rivers in the largest state", if the column
that the second selects holds much the same cells as the one that "ohio" is compared with.
"""

import random
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..sql.language_tables import TableLanguage
from ..sql.sql_layout import ALIAS, COLUMN, VALUE
from ..sql.sql_schema import Name
from ..tables.cells import Cells
from ..tables.links import spoken
from ..tables.table_codec import Example
from ..text.language import Split, Token, apart
from ..text.plurals import singular
from ..text.spans import words_of

_HABIT = 0.05  # of the examples
_THE_THINGS = re.compile(
    r"(?i)(?:(?:what|which|who) (?:is|are)|(?:give|show|tell) me|name|list|show) (the .+?)[ ?.]*"
)
_WHICH_THINGS = re.compile(r"(?i)(?:what|which) (\w+) (?:that |which |does |do )?(.+?)[ ?.]*")
_SUBQUERY = f"{COLUMN} IN ( SELECT"


class _Phrase(NamedTuple):
    text: str
    column: Name  # that its query selects
    tokens: list[Token]


class _Gap(NamedTuple):
    """An example without one `= VALUE`, and without the words that say the value."""

    column: Name
    text: tuple[str, str]
    tokens: tuple[list[Token], list[Token]]


def count_nested(examples: Sequence[Example]) -> int:
    """How many have a subquery, or 0 if that is too rare to be their writer's habit."""
    count = sum(_SUBQUERY in " ".join(example.parts.sketch) for example in examples)
    return count if count >= max(2, _HABIT * len(examples)) else 0


class Nester:
    """Puts the phrase of one example in a gap of another."""

    def __init__(self, examples: Sequence[Example], language: TableLanguage, cells: Cells) -> None:
        self._nouns = {singular(spoken(Name(table))) for table in language.known_tables.tables}
        self._language = language
        gaps = [gap for example in examples for gap in self._gaps(example)]
        phrases = [phrase for example in examples if (phrase := self._phrase(example))]

        @cache
        def phrases_for(column: Name) -> list[_Phrase]:
            return [phrase for phrase in phrases if cells.are_alike(column, phrase.column)]

        self._choices = [(gap, fit) for gap in gaps if (fit := phrases_for(gap.column))]

    def pair(self, chance: random.Random) -> tuple[str, Split] | None:
        if not self._choices:
            return None
        gap, phrases = chance.choice(self._choices)
        phrase = chance.choice(phrases)
        inner = [("IN", ()), ("(", ()), *phrase.tokens, (")", ())]
        return phrase.text.join(gap.text), apart([*gap.tokens[0], *inner, *gap.tokens[1]])

    def _phrase(self, example: Example) -> _Phrase | None:
        question, parts, _ = example
        tokens = self._language.with_values(parts)
        del tokens[1 : 1 + (parts.sketch[1:2] == ["DISTINCT"])]
        if [token for token, _ in tokens[:3]] != ["SELECT", COLUMN, "FROM"]:
            return None
        if "LIMIT" in parts.sketch and self._language.dialect == "mysql":  # it refuses that in IN
            return None
        if match := _THE_THINGS.fullmatch(question.text):
            text = match[1]
        elif (match := _WHICH_THINGS.fullmatch(question.text)) and self._is_noun(match[1]):
            text = f"the {match[1]} that {match[2]}"
        else:
            return None
        column = question.schema.labelled(parts.values[0])
        return column and _Phrase(text, column, tokens)

    def _gaps(self, example: Example) -> Iterator[_Gap]:
        question, parts, spans = example
        if any(map(ALIAS.fullmatch, parts.sketch)):  # the phrase may have the same one
            return
        tokens = self._language.with_values(parts)
        for place, span in zip(self._language.places(parts.sketch), spans, strict=True):
            at = place.position
            if place.kind != VALUE or place.compared is None or parts.sketch[at - 1] != "=":
                continue
            column = question.schema.labelled(parts.values[place.compared])
            if column and span is not None and spans.count(span) == 1:
                first, last = (words := words_of(span))[0], words[-1]
                last += last + 1 < len(question) and self._is_noun(question.words[last + 1])
                first -= first > 0 and question.words[first - 1].lower() == "the"
                text = question.text[: question.starts[first]], question.text[question.ends[last] :]
                yield _Gap(column, text, (tokens[: at - 1], tokens[at + 1 :]))

    def _is_noun(self, word: str) -> bool:
        return singular(word.lower()) in self._nouns
