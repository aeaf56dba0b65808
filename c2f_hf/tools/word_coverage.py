"""Which words of a request its calls account for, and what the other words put right."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..schema.content_words import as_words, stem, stems
from ..text.vocabulary import PAD
from .findings import NUMBER, Finding
from .shapes import Call, Choice, Record, Slot, stems_of_tool
from .slot_values import NO_WORDS, Reading, SlotValue, as_json
from .synonyms import meant_value

_NEGATIONS = frozenset("except never no non not t without".split())  # the t of "don't"


def _record(call: Call) -> Record:
    return next(shape for shape in call.arguments.shapes if isinstance(shape, Record))


def _slots(choice: Choice) -> list[Slot]:
    return [shape for shape in choice.shapes if isinstance(shape, Slot)]


class WordCoverage:
    def __init__(self, reading: Reading, filled_slots: Sequence[SlotValue]) -> None:
        self.reading, self.guesses = reading, 0  # of the added values, those that a word only means
        self.added: list[SlotValue] = []  # for arguments that the sketch lacks
        self.taken = {word for filled in filled_slots for word in filled.words}
        names = (filled.slot.place for filled in filled_slots if filled.slot.is_name)
        self.functions = [reading.available.shapes.calls[name] for name in names]
        self.expected = reading.plain_words(*(function.name for function in self.functions))

    def _is_free(self, found: Finding) -> bool:
        """Not taken, and not a mere way of asking for the function, as "today" may be."""
        is_expected = all(self.reading.words[k] in self.expected for k in found.words)
        return self.taken.isdisjoint(found.words) and not is_expected

    def _free_values(self, slot: Slot) -> list[tuple[Finding, str]]:
        """A number that is part of a date, a time or a listed value is not free for a number."""
        barred = self.reading.findings.in_phrases if slot.token == "NUMBER" else set()
        return [
            (found, value)
            for found, value in self.reading.given(slot)
            if self._is_free(found) and barred.isdisjoint(found.words)
        ]

    def unless_misplaced(self, filled: SlotValue) -> SlotValue:
        """A number is not taken for `minutes` if "seconds" follows it and is an argument too."""
        if filled.sort != NUMBER or len(self.functions) != 1:
            return filled
        place, _, name = filled.slot.place.rpartition(".")
        record = _record(self.functions[0])
        numeric = [
            other
            for other, choice in record.members.items()
            if any(slot.token == "NUMBER" for slot in _slots(choice))
        ]
        named = [other for other in numeric if self._is_followed(filled.words, other)]
        if place != record.place or not named or name in named:
            return filled
        self.taken.difference_update(filled.words)
        return filled._replace(value=None, words=NO_WORDS)

    def complete(self, arguments: dict[str, Any], call: Call) -> None:
        """Give the arguments that the sketch lacks their values, from the words left over."""
        if len(call.arguments.shapes) == 1:
            record = _record(call)
            self._complete_as_said(arguments, record)
            self._complete_by_meaning(arguments, record)

    def _complete_as_said(self, arguments: dict[str, Any], record: Record) -> None:
        """An argument gets the value that evidently is its own."""
        wanting = {
            name: [(*option, slot) for slot in _slots(choice) for option in self._free_values(slot)]
            for name, choice in record.members.items()
            if name not in arguments
        }
        claims = {name: {found.words for found, *_ in options} for name, options in wanting.items()}
        claimants = Counter(words for claimed in claims.values() for words in claimed)
        required = set(record.required)
        for name in sorted(wanting, key=lambda name: name not in required):
            options = [option for option in wanting[name] if self.taken.isdisjoint(option[0].words)]
            if len(options) > 1 or (
                options and claimants[options[0][0].words] > 1 and name not in required
            ):
                options = [option for option in options if self._is_named(option[0], name)]
            if len(options) == 1:
                ((found, value, slot),) = options
                arguments[name] = as_json(value, slot)
                self.added.append(SlotValue(slot, value, found.words, PAD))
                self.taken.update(found.words)
                claimants.subtract(claims[name])

    def _complete_by_meaning(self, arguments: dict[str, Any], record: Record) -> None:
        """An enum that is still lacking gets the value which an ignored word means."""
        enums = [
            (name, slot)
            for name, choice in record.members.items()
            for slot in _slots(choice)
            if slot.enum and name not in arguments
        ]
        if not enums or not (meanings := self.reading.available.meanings):
            return
        words = self.reading.words
        spare = [span.start for span in self.ignored()[1]]
        left = {k: words[k] for k in spare if words[k].isalpha() and not self._is_negated(k)}
        for name, slot in enums:
            if name not in arguments and (meant := meant_value(left, slot, meanings)):
                word, arguments[name] = meant
                self.added.append(SlotValue(slot, str(meant[1]), range(word, word + 1), PAD))
                del left[word]
                self.taken.add(word)
                self.guesses += 1

    def _is_negated(self, word: int) -> bool:
        return not _NEGATIONS.isdisjoint(self.reading.words[max(word - 3, 0) : word])

    def _is_named(self, found: Finding, argument: str) -> bool:
        """As in "a height of 5" and "4 guests"."""
        before = self.reading.content_before[found.words.start]
        return before in as_words(argument).casefold().split() or self._is_followed(
            found.words, argument
        )

    def _is_followed(self, value: range, argument: str) -> bool:
        """By a word of the argument's name, in the singular or the plural."""
        named = {word.removesuffix("s") for word in as_words(argument).casefold().split()}
        return any(
            word.removesuffix("s") in named
            for word in self.reading.words[value.stop : value.stop + 1]
        )

    def ignored(self) -> tuple[list[range], list[range]]:
        """The values, and then the other content words, that are not accounted for.

        A number alone doesn't account for "2 pm", unless the function's examples have "pm".
        """
        words, values = self.reading.words, list[range]()
        left = {
            k for k, word in enumerate(words) if k not in self.taken and word not in self.expected
        }
        left = {k for k in left if words[k][:1].isalnum()}
        whole_first = sorted(
            self.reading.findings.all, key=lambda f: (not self._is_free(f), -len(f.words))
        )
        in_values = set[int]()
        for found in whole_first:
            if not left.isdisjoint(found.words) and in_values.isdisjoint(found.words):
                values.append(found.words)
                in_values.update(found.words)
        known = stems(self.expected | self.reading.toolbox.common_words)
        known = known.union(*map(stems_of_tool, self.functions))
        others = sorted(left - in_values)
        spare = [range(k, k + 1) for k in others if stem(words[k]) not in known]
        value_words = self.reading.toolbox.value_words
        values += [span for span in spare if words[span.start] in value_words]
        return values, [span for span in spare if words[span.start] not in value_words]
