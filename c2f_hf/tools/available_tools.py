"""The tools that a request may call, as a network that may never have seen them can write them."""

import json
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError, shortened
from ..schema.content_words import as_words, stems
from ..schema.ranker import Ranker
from ..search.network import VOTE
from ..text.vocabulary import Vocabularies
from .call_grammar import STRUCTURE
from .shapes import Call, Choice, Items, Record, Shapes, entry_of, stems_of_tool
from .tool_lists import Tool
from .tool_names import trained_names
from .tool_statistics import ToolStatistics

Meanings = Callable[[Sequence[str]], np.ndarray]  # a unit vector for each text

_ALIKE = 0.45  # the cosine from which any key that training knows may stand in for a new one


def familiarity(words: Collection[str], ranker: Ranker) -> float:
    """What a request's nearness gains from these of its words, which its tools are known by."""
    return ranker.weights["familiar_word"] * min(len(words), 2)


class Topic(NamedTuple):
    """What a request is about, by its meaning alone."""

    calls: Choice  # to decode among
    margin: float  # by how much it is on topic, as a cosine
    new_names: dict[str, float]  # if the functions have no examples, the log-probability of each


class AvailableTools:
    """A function with examples is chosen by the network, and one without by its description.

    The sketch vocabulary has no key for a new argument, so the known keys most like it stand in.
    """

    def __init__(
        self,
        tools: Sequence[Tool],
        stored: Sequence[Tool],
        statistics: ToolStatistics,
        known: Vocabularies,
        meanings: Meanings | None,
    ) -> None:
        self.shapes = Shapes(tools, trained_names(tools, stored))
        self._statistics, ids = statistics, known.values.ids
        self.meanings, calls = meanings, self.shapes.calls.values()
        taught = [call for call in calls if entry_of(call.name) in ids]
        self.new = [call for call in calls if entry_of(call.name) not in ids]
        self.ids = [ids[entry_of(call.name)] for call in taught]
        self.is_open_ended = any(call.name in statistics.open_ended for call in taught)
        taught_words = (word for call in calls for word in statistics.words.get(call.name, ()))
        self._stems = stems(taught_words).union(*map(stems_of_tool, calls))
        withheld = map(entry_of, statistics.words.keys() - self.shapes.calls.keys())
        self._withheld = [ids[entry] for entry in withheld if entry in ids]
        self._taught, self._new = self._top(taught, statistics.has_none), self._top(self.new, False)
        if meanings is None:
            if self.new and not taught:
                raise InputError(
                    f"{shortened(self.new[0].name)} has no example, and only a parser with a "
                    "frozen encoder can choose a function by its description"
                )
            return
        if self.new:
            self._described = meanings([as_words(c.name, c.description) for c in self.new])
        left_out = [t["function"] for t in tools if t["function"]["name"] in self.shapes.unusable]
        texts = [as_words(function["name"], function["description"]) for function in left_out]
        self._unusable = meanings(texts) if texts else None
        keys = [t for t in known.sketch.entries if t.endswith(":") and t not in STRUCTURE[5:]]
        done: dict[tuple[tuple[str, str], ...], Record] = {}  # a `$ref` makes many alike
        for record in self.shapes.records if keys else ():
            if (twin := done.setdefault(tuple(record.descriptions.items()), record)) is record:
                _find_stand_ins(record, keys, meanings)
            record.keys = twin.keys

    def _top(self, calls: Sequence[Call], may_be_none: bool) -> Choice:
        several = [Items(Choice(list(calls)), may_be_none)]
        if not self._statistics.has_several:
            several = [Items(Choice())] * may_be_none
        return Choice([*calls, *several])

    def topic(
        self,
        words: Sequence[str],
        votes: np.ndarray | None,
        meaning: np.ndarray | None,
        ranker: Ranker,
    ) -> Topic:
        """Of a request with these words, and the encoder's `votes` and `meaning` if it has any."""
        if not self.shapes.calls:
            return Topic(self._taught, -1.0, {})
        statistics = self._statistics
        if votes is None or meaning is None or (least := statistics.off_topic_threshold) is None:
            return Topic(self._taught, 1.0, {})
        taught, withheld = (votes[k].max(initial=-VOTE) / VOTE for k in (self.ids, self._withheld))
        new = self._described @ meaning if self.new else np.empty(0)
        is_new = bool(self.new) and (not self.ids or new.max() + statistics.named_edge > taught)
        nearest = float(new.max() + statistics.named_gap if is_new else taught)
        margin = nearest + familiarity(stems(words) & self._stems, ranker) - least
        if self._withheld:
            margin = min(margin, float(nearest + ranker.weights["offered_function"] - withheld))
        if self._unusable is not None:  # a request for one must not go to its neighbour
            margin = min(
                margin, nearest - float((self._unusable @ meaning).max() + statistics.named_edge)
            )
        if not is_new:
            return Topic(self._taught, margin, {})
        chances = VOTE * new - np.logaddexp.reduce(
            VOTE * np.append(new, taught - statistics.named_edge)
        )
        names = {call.name: float(chance) for call, chance in zip(self.new, chances, strict=True)}
        return Topic(self._new, margin, names)


def _find_stand_ins(record: Record, keys: Sequence[str], meanings: Meanings) -> None:
    """Give each new member the spare keys that are like it, and at least the likest."""
    new = [name for token, name in record.keys.items() if token not in keys]
    if not new or not (spare := [key for key in keys if key not in record.keys]):
        return
    named = meanings([as_words(name) for name in new])
    described = meanings([as_words(name, record.descriptions[name]) for name in new])
    likeness = (
        meanings([as_words(json.loads(key[:-1])) for key in spare]) @ (named + described).T / 2
    )
    for key, row in zip(spare, likeness, strict=True):
        if row.max() >= _ALIKE:
            record.keys[key] = new[row.argmax()]
    for member in (-likeness.max(0)).argsort():
        free = [k for k in (-likeness[:, member]).argsort() if spare[k] not in record.keys]
        if free and new[member] not in {record.keys.get(key) for key in spare}:
            record.keys[spare[free[0]]] = new[member]
