"""The values that a request gives, found before the network says which argument takes which."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from ..text.spans import widest
from ..text.words import SHAPE, STEM, Utterance
from ..values.dates.formats import find_all_dates
from ..values.locales import Locale
from .shapes import Shapes, Slot

NUMBER, LISTED = "number", "listed"
NO_WORDS = range(0)


class Finding(NamedTuple):
    words: range
    sort: str  # NUMBER, LISTED or a format
    readings: Mapping[str, str]  # by their tags, the usual first; for LISTED, the folded value


class Findings:
    """All numbers of a request, and the dates, times and listed values that its tools can take."""

    def __init__(
        self,
        utterance: Utterance,
        shapes: Shapes,
        locale: Locale,
        now: datetime,
        knows: Callable[[str], bool],
        formats: Collection[str] | None = None,
    ) -> None:
        self.utterance, self.now, self._owners = utterance, now, shapes.index.owners
        self.all = list(_numbers(utterance))
        dates = find_all_dates(utterance.text, formats or shapes.formats, now, locale)
        for format, phrases in dates.items():
            self.all += [
                Finding(utterance.words_within(*p[:2]), format, p.readings) for p in phrases
            ]
        mentions = shapes.index.mentions(utterance, knows)
        self.all += [Finding(words, LISTED, {LISTED: value}) for words, value in mentions]

    def text(self, words: range) -> str:
        return self.utterance.span(words[0], words[-1])

    def marks(self) -> list[tuple[int, int, str]]:
        """What tells the encoder of them, so that it knows a value that it never saw."""
        formats, lists = dict[int, list[str]](), dict[int, str]()
        for found in sorted(self.all, key=lambda found: len(found.words)):
            for word in found.words:
                if found.sort == LISTED:
                    lists[word] = self._owners[found.readings[LISTED]]
                elif found.sort != NUMBER:
                    formats.setdefault(word, []).append(found.sort)
        return [
            (k, SHAPE, "format " + " ".join(sorted(word_formats)))
            for k, word_formats in formats.items()
        ] + [(k, STEM, f"listed {argument}") for k, argument in lists.items()]

    def of_sort(self, sort: str | None) -> list[Finding]:
        return [found for found in self.all if found.sort == sort]

    def for_slot(self, slot: Slot) -> list[Finding]:
        """Those of its sort. Of two listed values, one that is part of the other doesn't count."""
        if not slot.listed:
            return self.of_sort(NUMBER if slot.token == "NUMBER" else slot.format)
        in_list = [f for f in self.all if f.sort == LISTED and f.readings[LISTED] in slot.listed]
        whole = widest(found.words for found in in_list)
        return [found for found in in_list if found.words in whole]

    def value(self, found: Finding, slot: Slot, usual_tags: Sequence[str] = ()) -> str | None:
        """As the slot takes it, if it does. Of several readings, `usual_tags` choose."""
        if found.sort == LISTED:
            spellings, typed = slot.listed[found.readings[LISTED]], self.text(found.words)
            return slot.admitted(typed if typed in spellings else spellings[0])
        # A date alone is no date and time, unless training takes it for one.
        tags = [tag for tag in found.readings if tag != "midnight"]
        tag = next((tag for tag in [*usual_tags, *tags] if tag in found.readings), None)
        return (
            found.readings[tag]
            if tag and slot.format
            else tag and slot.admitted(found.readings[tag])
        )


def _numbers(utterance: Utterance) -> Iterator[Finding]:
    for k, word in enumerate(utterance.words):
        if k in utterance.numbers:
            numeral = utterance.numbers[k]
            yield Finding(range(k, k + 1), NUMBER, {NUMBER: numeral} if numeral else {})
        elif (digits := word.removeprefix("x")).isascii() and digits.isdigit():
            # It is a count such as x3, or was cut from a word such as VY731.
            yield Finding(range(k, k + 1), NUMBER, {NUMBER: digits.lstrip("0") or "0"})
