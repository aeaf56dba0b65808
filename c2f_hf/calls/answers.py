"""From a filled sketch to calls, with what they lack and what they leave out of the request."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..languages.language_json import JsonLanguage
from ..languages.spelled_json import JsonNumber, load_json
from .call_search import Filling
from .call_spelling import Calls
from .content_words import SMALL_WORDS, as_words, stem, stems, stems_of_tool
from .findings import Finding, overlap
from .picks import Asked, Pick
from .shapes import Call, Choice, Items, Record, Slot


class Answer(NamedTuple):
    calls: Calls
    missing: list[str]
    ignored: list[str]
    ignored_values: int
    ignored_words: int
    repairs: int  # values that were put in without the network's choosing them


def answer(filling: Filling, asked: Asked) -> Answer:
    account = _Account(asked, filling.picks)
    picks = [account.typed_for(pick) for pick in filling.picks]
    calls = _assembled(filling.tokens, picks)
    shapes = asked.offer.shapes.calls
    if len(calls) == 1:
        account.complete(calls[0]["arguments"], shapes[calls[0]["name"]])
    missing = [
        p for call in calls for p in _missing(call["arguments"], shapes[call["name"]].arguments)
    ]
    values, words = account.ignored() if calls else ([], [])
    ignored = map(asked.findings.text, sorted(values + words, key=lambda own: own.start))
    unique = [list(dict.fromkeys(own)) for own in (missing, ignored)]
    return Answer(calls, unique[0], unique[1], len(values), len(words), account.repairs)


def as_json(value: str, slot: Slot) -> Any:
    return {"STRING": str, "NUMBER": JsonNumber, "CONSTANT": json.loads}[slot.token](value)  # type: ignore[operator]


def _assembled(tokens: Sequence[str], picks: Sequence[Pick]) -> Calls:
    """The JSON is first written with each hole's number, as some holes are then left out."""
    language = JsonLanguage()
    numbered = ["NUMBER" if token in language.kinds else token for token in tokens]

    def filled(node: Any) -> Iterator[Any]:
        if isinstance(node, dict):
            members = ((key, own) for key, value in node.items() for own in filled(value))
            yield {key: own for key, own in members if own not in ([], {}) or key == "arguments"}
        elif isinstance(node, list):
            yield [own for item in node for own in filled(item) if own != {}]
        elif (value := picks[int(node)].value) is not None:
            yield as_json(value, picks[int(node)].slot)

    (tree,) = filled(load_json(language.join(numbered, [*map(str, range(len(picks)))])))
    calls = tree if isinstance(tree, list) else [tree]
    return [call for k, call in enumerate(calls) if call not in calls[:k]]


def _missing(value: Any, choice: Choice) -> list[str]:
    """The required places that a value lacks, in whichever of its shapes it lacks the fewest."""
    options = []
    for shape in choice.shapes:
        if isinstance(shape, Items) and isinstance(value, list):
            options.append([place for item in value for place in _missing(item, shape.choice)])
        elif (
            isinstance(shape, Call) and isinstance(value, dict) and value.get("name") == shape.name
        ):
            options.append(_missing(value["arguments"], shape.arguments))
        elif (
            isinstance(shape, Record)
            and isinstance(value, dict)
            and value.keys() <= shape.members.keys()
        ):
            inner = [p for name, own in value.items() for p in _missing(own, shape.members[name])]
            options.append([f"{shape.place}.{n}" for n in shape.required if n not in value] + inner)
    return min(options, key=len, default=[])


class _Account:
    """Which words of the request the picks account for."""

    def __init__(self, asked: Asked, picks: Sequence[Pick]) -> None:
        self.asked, self.repairs = asked, 0
        self.taken = {word for pick in picks for word in pick.words}
        self.functions = [asked.offer.shapes.calls[p.slot.place] for p in picks if p.slot.is_name]
        lessons = asked.toolbox.lessons
        self.expected = SMALL_WORDS.union(*(lessons.words.get(f.name, ()) for f in self.functions))

    def _is_free(self, found: Finding) -> bool:
        """Not taken, and not a mere way of asking for the function, as "today" may be."""
        is_expected = all(self.asked.words[k] in self.expected for k in found.words)
        return self.taken.isdisjoint(found.words) and not is_expected

    def _free_values(self, slot: Slot) -> list[tuple[Finding, str]]:
        """A number that is part of a date, a time or a listed value is not free for a number."""
        wholes = [
            f.words for f in self.asked.findings.all if len(f.words) > 1 and slot.token == "NUMBER"
        ]
        given = [(found, value) for found, value in self.asked.given(slot) if self._is_free(found)]
        return [own for own in given if not any(overlap(own[0].words, whole) for whole in wholes)]

    def _take(self, found: Finding) -> None:
        self.taken.update(found.words)
        self.repairs += 1

    def typed_for(self, pick: Pick) -> Pick:
        """A remembered value gives way to one that was typed."""
        if pick.words or pick.value is None or pick.slot.is_name:
            return pick
        for found, value in self._free_values(pick.slot):
            self._take(found)
            return pick._replace(value=value, words=found.words)
        return pick

    def complete(self, arguments: dict[str, Any], call: Call) -> None:
        """Give an argument that the sketch lacks the value that evidently is its own."""
        record = next(s for s in call.arguments.shapes if isinstance(s, Record))
        wanting = {
            name: [
                (*own, s)
                for s in choice.shapes
                if isinstance(s, Slot)
                for own in self._free_values(s)
            ]
            for name, choice in record.members.items()
            if name not in arguments and len(call.arguments.shapes) == 1
        }
        for name in sorted(wanting, key=lambda name: name not in record.required):
            rivals = [
                f.words for other in wanting.keys() - {name, *arguments} for f, *_ in wanting[other]
            ]
            own = [option for option in wanting[name] if self.taken.isdisjoint(option[0].words)]
            if len(own) > 1 or (own and own[0][0].words in rivals and name not in record.required):
                own = [option for option in own if self._is_named(option[0], name)]
            if len(own) == 1:
                ((found, value, slot),) = own
                arguments[name] = as_json(value, slot)
                self._take(found)

    def _is_named(self, found: Finding, argument: str) -> bool:
        """As in "a height of 5" and "4 guests"."""
        words, named = self.asked.words, as_words(argument).casefold().split()
        before = [
            word
            for word in words[: found.words.start]
            if word.isalpha() and word not in SMALL_WORDS
        ]
        return not set(named).isdisjoint(before[-1:] + words[found.words.stop :][:1])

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
        for found in whole_first:
            if not left.isdisjoint(found.words) and not any(
                overlap(found.words, v) for v in values
            ):
                values.append(found.words)
        known = stems(self.expected | self.asked.toolbox.common_words)
        known = known.union(*map(stems_of_tool, self.functions))
        others = sorted(left.difference(*values))
        return values, [range(k, k + 1) for k in others if stem(words[k]) not in known]
