"""A parser's tools, with what it has learned about them."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Self

from ..languages.language_json import key_token
from ..schema.meanings import Meanings
from ..text.privacy import Private
from ..text.words import Utterance
from ..values.dates.iso import zoned
from ..values.locales import Locale
from .call_grammar import STRUCTURE
from .call_spelling import Spelling
from .findings import Finding, Findings
from .shapes import Shapes, Slot
from .tool_lists import Tool, read_tools
from .tool_statistics import ToolStatistics

_MOST_INFERRED = 32  # values of an enum, for those to be inferred that no example has
_COMMON = 3  # a word that the examples of so many functions have says nothing of any


@dataclass(frozen=True, eq=False)
class Toolbox:
    tools: list[Tool]
    locale: Locale
    spelling: Spelling = field(default_factory=Spelling)
    statistics: ToolStatistics = field(default_factory=ToolStatistics)
    ready: dict[object, Any] = field(default_factory=dict, init=False)  # lists of tools, prepared
    meanings: Meanings = field(default_factory=Meanings, repr=False)

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any], tools_file: Any) -> Self:
        parts = (
            Locale(**saved["locale"]),
            Spelling(**saved["spelling"]),
            ToolStatistics(**saved["statistics"]),
        )
        return cls(read_tools(tools_file), *parts)

    def saved(self) -> dict[str, Any]:
        """All but the tools, which have a file of their own."""
        return {name: asdict(getattr(self, name)) for name in ("locale", "spelling", "statistics")}

    def tools_text(self) -> str:
        return json.dumps(self.tools, indent=2, ensure_ascii=False) + "\n"

    def listed(self) -> set[str]:
        """Every name and value that the schemas show, a key also as a sketch has it."""
        shown, waiting = set[str](), list[Any]([self.tools])
        for node in waiting:
            if isinstance(node, dict):
                shown.update(node, map(key_token, node))
                waiting += node.values()
            elif isinstance(node, list):
                waiting += node
            else:
                shown.add(str(node))
        return shown

    def without(self, private: Private) -> Self:
        def kept(words: list[str]) -> list[str]:
            return [word for word in words if not private.is_in(word)]

        statistics = self.statistics
        implied = {
            place: {
                value: kept(words) for value, words in told.items() if value not in private.values
            }
            for place, told in statistics.implied.items()
        }
        words = {function: kept(words) for function, words in statistics.words.items()}
        statistics = replace(
            statistics, words=words, value_words=kept(statistics.value_words), implied=implied
        )
        return replace(self, statistics=statistics)

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.tools)

    @cached_property
    def common_words(self) -> set[str]:
        uses = Counter(word for words in self.statistics.words.values() for word in words)
        return {word for word, count in uses.items() if count >= _COMMON}

    @cached_property
    def value_words(self) -> set[str]:
        return set(self.statistics.value_words)

    @property
    def takes_numbers(self) -> bool:
        slots = self.shapes.slots
        return any(s.token == "NUMBER" or any(map(str.isdigit, s.listed)) for s in slots)

    def entries(self) -> tuple[list[str], list[str]]:
        slots = [slot for slot in self.shapes.slots if slot.place in self.statistics.implied]
        small = [slot.enum for slot in slots if slot.enum and len(slot.enum) <= _MOST_INFERRED]
        return STRUCTURE, sorted({"true", "false"}.union(*small))

    def mark(self, utterance: Utterance, knows: Callable[[str], bool]) -> None:
        utterance.marks = Findings(
            utterance, self.shapes, self.locale, datetime.now(), knows
        ).marks()

    def value(self, findings: Findings, found: Finding, slot: Slot) -> str | None:
        """What a finding gives a slot, read and written as the examples do it."""
        value = findings.value(found, slot, self.statistics.tags.get(slot.place, ()))
        return value and self.written(value, slot, findings.now)

    def written(self, value: str, slot: Slot, now: datetime) -> str | None:
        """In the first of its spellings that the slot admits."""
        if slot.format == "date-time":
            try:
                moment = zoned(datetime.fromisoformat(value), now.tzinfo)
                in_utc = moment.astimezone(UTC).replace(tzinfo=None).isoformat() + "Z"
            except (OverflowError, ValueError):  # in the first or the last year
                return None
            spellings = [moment.isoformat(), in_utc, moment.replace(tzinfo=None).isoformat(), value]
        elif slot.format == "time" and value.count(":") == 1:
            spellings = (
                [value + ":00", value] if self.statistics.has_seconds else [value, value + ":00"]
            )
        elif slot.format:
            spellings = [value]
        else:
            return value
        return next(filter(None, map(slot.admitted, spellings)), None)
