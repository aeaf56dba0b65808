"""Tables of patterns over a `Wording`, each with a function that reads what it matches."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from .wording import Wording

Value = TypeVar("Value")
Match = re.Match[str]
Reader = Callable[[Match, Wording], Value | None]


class Found(NamedTuple, Generic[Value]):
    value: Value
    end: int


class Rules(Generic[Value]):
    """Patterns of whole words. Of those that match at a place, the longest is read, or the first.

    A reader returns None if the words turn out to be something else. If it raises the error of
    an impossible date, such as 31 February, they are found with the value `unreadable`.
    """

    def __init__(self, unreadable: Value) -> None:
        self.unreadable = unreadable
        self._rules: list[tuple[str, Reader[Value]]] = []

    def reads(self, *patterns: str) -> Callable[[Reader[Value]], Reader[Value]]:
        def add(reader: Reader[Value]) -> Reader[Value]:
            self._rules += [(pattern, reader) for pattern in patterns]
            return reader

        return add

    def refuses(self, *patterns: str) -> None:
        """Have these found with no reading, so that no part of them is read."""
        self.reads(*patterns)(lambda match, wording: self.unreadable)

    @cached_property
    def _compiled(self) -> list[tuple[re.Pattern[str], Reader[Value]]]:
        return [(re.compile(f"(?:{pattern}) "), reader) for pattern, reader in self._rules]

    def at(self, place: int, wording: Wording) -> Found[Value] | None:
        text = wording.text
        matches = [(m, read) for rule, read in self._compiled if (m := rule.match(text, place))]
        for match, read in sorted(matches, key=lambda pair: -pair[0].end()):
            try:
                value = read(match, wording)
            except (ValueError, OverflowError):
                value = self.unreadable
            if value is not None:
                return Found(value, match.end())
        return None


def group(match: Match, name: str) -> str:
    """What a named group matched, or "" if it didn't or the pattern has none."""
    return match.groupdict().get(name) or ""
