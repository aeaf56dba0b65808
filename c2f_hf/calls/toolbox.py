"""A parser's tools, with what it has learned about them."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from ..text.locales import Locale
from ..text.words import Utterance
from .call_grammar import STRUCTURE
from .call_spelling import Spelling
from .findings import Finding, Findings
from .lessons import Lessons
from .shapes import Shapes, Slot
from .synonyms import MOST_INFERRED
from .tool_lists import Tool, read_tools

_COMMON = 3  # a word that the examples of so many functions have says nothing of any


@dataclass(frozen=True, eq=False)
class Toolbox:
    tools: list[Tool]
    locale: Locale
    spelling: Spelling = field(default_factory=Spelling)
    lessons: Lessons = field(default_factory=Lessons)
    offers: dict[str, Any] = field(default_factory=dict, init=False)  # the latest, by their JSON

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any], tools_file: Any) -> Self:
        parts = (
            Locale(**saved["locale"]),
            Spelling(**saved["spelling"]),
            Lessons(**saved["lessons"]),
        )
        return cls(read_tools(tools_file), *parts)

    def saved(self) -> dict[str, Any]:
        """All but the tools, which have a file of their own."""
        return {name: asdict(getattr(self, name)) for name in ("locale", "spelling", "lessons")}

    def tools_text(self) -> str:
        return json.dumps(self.tools, indent=2, ensure_ascii=False) + "\n"

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(self.tools)

    @cached_property
    def common_words(self) -> set[str]:
        uses = Counter(word for words in self.lessons.words.values() for word in words)
        return {word for word, count in uses.items() if count >= _COMMON}

    @cached_property
    def value_words(self) -> set[str]:
        return set(self.lessons.value_words)

    @property
    def takes_numbers(self) -> bool:
        slots = self.shapes.slots
        return any(s.token == "NUMBER" or any(map(str.isdigit, s.listed)) for s in slots)

    def entries(self) -> tuple[list[str], list[str]]:
        slots = [slot for slot in self.shapes.slots if slot.place in self.lessons.implied]
        small = [slot.enum for slot in slots if slot.enum and len(slot.enum) <= MOST_INFERRED]
        return STRUCTURE, sorted({"true", "false"}.union(*small))

    def mark(self, utterance: Utterance, knows: Callable[[str], bool]) -> None:
        utterance.marks = Findings(
            utterance, self.shapes, self.locale, datetime.now(), knows
        ).marks()

    def value(self, findings: Findings, found: Finding, slot: Slot) -> str | None:
        """What a finding gives a slot, read and written as the examples do it."""
        value = findings.value(found, slot, self.lessons.tags.get(slot.place, ()))
        return value and self.written(value, slot, findings.now)

    def written(self, value: str, slot: Slot, now: datetime) -> str | None:
        if slot.format in ("time", "date-time") and self.lessons.has_seconds:
            value += ":00" * (value.count(":") == 1)
        if slot.format == "date-time" and now.tzinfo:
            moment = datetime.fromisoformat(value).replace(tzinfo=now.tzinfo)
            value = moment.isoformat()
        return slot.admitted(value) if slot.format else value
