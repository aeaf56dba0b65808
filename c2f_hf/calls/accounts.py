"""Which words of a request its calls account for, and what the other words put right."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..text.vocabulary import PAD
from .content_words import as_words, stem, stems, stems_of_tool
from .findings import NUMBER, Finding
from .picks import NO_WORDS, Asked, Pick, as_json
from .shapes import Call, Choice, Record, Slot
from .synonyms import meant_value

_NEGATIONS = frozenset("except never no non not t without".split())  # the t of "don't"


def _record(call: Call) -> Record:
    return next(shape for shape in call.arguments.shapes if isinstance(shape, Record))


def _slots(choice: Choice) -> list[Slot]:
    return [shape for shape in choice.shapes if isinstance(shape, Slot)]


class Account:
    def __init__(self, asked: Asked, picks: Sequence[Pick]) -> None:
        self.asked, self.repairs, self.guesses = asked, 0, 0
        self.added: list[Pick] = []  # for arguments that the sketch lacks
        self.taken = {word for pick in picks for word in pick.words}
        self.functions = [asked.offer.shapes.calls[p.slot.place] for p in picks if p.slot.is_name]
        self.expected = asked.plain_words(*(function.name for function in self.functions))

    def _is_free(self, found: Finding) -> bool:
        """Not taken, and not a mere way of asking for the function, as "today" may be."""
        is_expected = all(self.asked.words[k] in self.expected for k in found.words)
        return self.taken.isdisjoint(found.words) and not is_expected

    def _free_values(self, slot: Slot) -> list[tuple[Finding, str]]:
        """A number that is part of a date, a time or a listed value is not free for a number."""
        given = [(found, value) for found, value in self.asked.given(slot) if self._is_free(found)]
        if slot.token != "NUMBER":
            return given
        return [own for own in given if self.asked.findings.in_phrases.isdisjoint(own[0].words)]

    def _take(self, found: Finding) -> None:
        self.taken.update(found.words)
        self.repairs += 1

    def unless_misplaced(self, pick: Pick) -> Pick:
        """A number is not taken for `minutes` if "seconds" follows it and is an argument too."""
        if pick.sort != NUMBER or len(self.functions) != 1:
            return pick
        place, _, name = pick.slot.place.rpartition(".")
        record = _record(self.functions[0])
        numeric = [
            other
            for other, choice in record.members.items()
            if any(slot.token == "NUMBER" for slot in _slots(choice))
        ]
        named = [other for other in numeric if self._is_followed(pick.words, other)]
        if place != record.place or not named or name in named:
            return pick
        self.taken.difference_update(pick.words)
        return pick._replace(value=None, words=NO_WORDS)

    def typed_for(self, pick: Pick) -> Pick:
        """A remembered value gives way to one that was typed."""
        if pick.words or pick.value is None or pick.slot.is_name:
            return pick
        for found, value in self._free_values(pick.slot):
            self._take(found)
            return pick._replace(value=value, words=found.words)
        return pick

    def complete(self, arguments: dict[str, Any], call: Call) -> None:
        """Give the arguments that the sketch lacks their values, from the words left over."""
        if len(call.arguments.shapes) == 1:
            record = _record(call)
            self._complete_as_said(arguments, record)
            self._complete_by_meaning(arguments, record)

    def _complete_as_said(self, arguments: dict[str, Any], record: Record) -> None:
        """An argument gets the value that evidently is its own."""
        wanting = {
            name: [(*own, slot) for slot in _slots(choice) for own in self._free_values(slot)]
            for name, choice in record.members.items()
            if name not in arguments
        }
        claims = {name: {found.words for found, *_ in own} for name, own in wanting.items()}
        claimants = Counter(words for own in claims.values() for words in own)
        required = set(record.required)
        for name in sorted(wanting, key=lambda name: name not in required):
            own = [option for option in wanting[name] if self.taken.isdisjoint(option[0].words)]
            if len(own) > 1 or (own and claimants[own[0][0].words] > 1 and name not in required):
                own = [option for option in own if self._is_named(option[0], name)]
            if len(own) == 1:
                ((found, value, slot),) = own
                arguments[name] = as_json(value, slot)
                self.added.append(Pick(slot, value, found.words, PAD))
                self._take(found)
                claimants.subtract(claims[name])

    def _complete_by_meaning(self, arguments: dict[str, Any], record: Record) -> None:
        """An enum that is still lacking gets the value which an ignored word means."""
        enums = [
            (name, slot)
            for name, choice in record.members.items()
            for slot in _slots(choice)
            if slot.enum and name not in arguments
        ]
        if not enums or not (meanings := self.asked.offer.meanings):
            return
        words = self.asked.words
        spare = [own.start for own in self.ignored()[1]]
        left = {k: words[k] for k in spare if words[k].isalpha() and not self._is_negated(k)}
        for name, slot in enums:
            if name not in arguments and (meant := meant_value(left, slot, meanings)):
                word, arguments[name] = meant
                self.added.append(Pick(slot, str(meant[1]), range(word, word + 1), PAD))
                del left[word]
                self.taken.add(word)
                self.guesses += 1

    def _is_negated(self, word: int) -> bool:
        return not _NEGATIONS.isdisjoint(self.asked.words[max(word - 3, 0) : word])

    def _is_named(self, found: Finding, argument: str) -> bool:
        """As in "a height of 5" and "4 guests"."""
        before = self.asked.content_before[found.words.start]
        return before in as_words(argument).casefold().split() or self._is_followed(
            found.words, argument
        )

    def _is_followed(self, value: range, argument: str) -> bool:
        """By a word of the argument's name, in the singular or the plural."""
        named = {word.removesuffix("s") for word in as_words(argument).casefold().split()}
        return any(
            own.removesuffix("s") in named for own in self.asked.words[value.stop : value.stop + 1]
        )

    def ignored(self) -> tuple[list[range], list[range]]:
        """The values, and then the other content words, that are not accounted for.

        A number alone doesn't account for "2 pm", unless the function's examples have "pm".
        """
        words, values = self.asked.words, list[range]()
        left = {
            k for k, word in enumerate(words) if k not in self.taken and word not in self.expected
        }
        left = {k for k in left if words[k][:1].isalnum()}
        whole_first = sorted(
            self.asked.findings.all, key=lambda f: (not self._is_free(f), -len(f.words))
        )
        in_values = set[int]()
        for found in whole_first:
            if not left.isdisjoint(found.words) and in_values.isdisjoint(found.words):
                values.append(found.words)
                in_values.update(found.words)
        known = stems(self.expected | self.asked.toolbox.common_words)
        known = known.union(*map(stems_of_tool, self.functions))
        others = sorted(left - in_values)
        spare = [range(k, k + 1) for k in others if stem(words[k]) not in known]
        value_words = self.asked.toolbox.value_words
        values += [own for own in spare if words[own.start] in value_words]
        return values, [own for own in spare if words[own.start] not in value_words]
