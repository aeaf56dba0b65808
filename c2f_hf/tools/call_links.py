"""Tying a request's words to the tools that were shortlisted for it: the network's inputs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from ..errors import MAX_WORDS, check_limit
from ..languages.language_calls import (
    AGAIN,
    ARGUMENT,
    FUNCTION,
    LISTED,
    PAST,
    REVISE,
    SAID,
    TEXT,
    CallLanguage,
)
from ..schema.meanings import LINKS, Encoder, nearnesses
from ..text.codec import Codec, Fields
from ..text.spans import pack_span
from ..text.vocabulary import PAD
from ..text.words import NUM_FEATURES, SHAPE, Utterance
from .findings import Findings
from .history import History
from .recalled_values import Recall
from .said_values import Given, SaidValues
from .shapes import Shapes
from .tool_arguments import Argument
from .tool_catalog import TAUGHT, Catalog, Entry, Function, Prototypes, key_of
from .toolbox import Toolbox

_MARKED = ("date", "time", "duration")  # whatever the tools take, as a text may hold one too
_MOST_MENTIONED = 16  # values of one long enum

# What a word may be to an item. The order is part of the checkpoint format.
_SPELLS, _FITS, _OPENS, _REFUSED, _IN_ITS_UNIT = range(LINKS)


def found_in(
    text: str, codec: Codec, shapes: Shapes, toolbox: Toolbox, now: datetime
) -> SaidValues:
    """The request as words, with its numbers, dates and listed values."""
    utterance = codec.cut(text, marked=False)
    formats = dict.fromkeys([*_MARKED, *shapes.formats])
    findings = Findings(utterance, shapes, toolbox.locale, now, codec.knows, formats)
    sorts: dict[int, list[str]] = {}
    for found in (found for found in findings.all if found.sort in _MARKED):
        for word in found.words:
            sorts.setdefault(word, []).append(found.sort)
    utterance.marks = [(k, SHAPE, "format " + " ".join(names)) for k, names in sorts.items()]
    return SaidValues(findings, toolbox)


class Links:
    """One request with some functions. An entry's position comes after the words' and their end."""

    def __init__(
        self,
        said: SaidValues,
        functions: Sequence[Function],
        codec: Codec,
        recall: Recall | None = None,
    ) -> None:
        self.said, self.codec = said, codec
        self.history: History = recall.history if recall else {}
        self.utterance: Utterance = said.utterance
        self.functions = {function.call.name: function for function in functions}
        marked = recall.marked if recall and self.history else list
        self.entries = [e for function in functions for e in marked([*self._entries(function)])]
        self.first_entry = len(self.utterance) + 1
        self.size = self.first_entry + len(self.entries)
        check_limit(self.size, MAX_WORDS, "the utterance with its tools", "words and arguments")
        self.positions = {entry.key: k for k, entry in enumerate(self.entries, self.first_entry)}

    def _entries(self, function: Function) -> Iterator[Entry]:
        yield function.entry
        for entry, values in function.members:
            yield entry
            yield from values
            if (argument := entry.argument) and len(argument.choices) > len(values):
                others = {value for value, _ in self.spelled(argument)} - {v.value for v in values}
                yield from (
                    function.value_entry(argument, v) for v in sorted(others)[:_MOST_MENTIONED]
                )

    def spelled(self, argument: Argument) -> Iterator[tuple[str, range]]:
        """The values of its enums that the request has, with their words."""
        findings = self.said.findings
        for slot in argument.slots:
            for found in findings.for_slot(slot) if slot.enum and slot.token != "CONSTANT" else ():
                if value := findings.value(found, slot):
                    yield value, found.words

    def given(self, entry: Entry, token: str, opening: str = REVISE) -> list[Given]:
        """For an argument of a call that the sketch opens so."""
        assert entry.argument
        earlier = self.history.get(entry.function) if opening in (REVISE, AGAIN) else None
        siblings = self.functions[entry.function].arguments
        return self.said.given(entry.argument, token, siblings, earlier)

    def children(self, parent: Entry | None) -> list[int]:
        """The positions of a function's arguments, of an argument's values, or of the functions."""
        return self._children.get(parent and (parent.function, parent.key), [])

    @cached_property
    def _children(self) -> dict[tuple[str, str] | None, list[int]]:
        children: dict[tuple[str, str] | None, list[int]] = {}
        for position, (item, _, function, *_) in enumerate(self.entries, self.first_entry):
            parent = (function, item.parent) if item.parent else None
            children.setdefault(parent, []).append(position)
        return children

    def at(self, position: int) -> Entry:
        return self.entries[position - self.first_entry]

    def name_of(self, positions: range) -> str:
        """The words that are there, or the entry."""
        if positions[0] < self.first_entry:
            return self.utterance.span(positions[0], positions[-1])
        entry = self.at(positions[0])
        return entry.item.name if entry.value is None else entry.value

    def route(self, words: range, style: int = 0) -> int:
        """The network's id for these positions as a hole's value."""
        return len(self.codec.vocabularies.values) + pack_span(words[0], words[-1], style)

    def fields(
        self, states: np.ndarray, catalog: Catalog, prototypes: Prototypes, encoder: Encoder
    ) -> Fields:
        """`states` are the frozen encoder's, of the request."""
        entries, described = self.entries, catalog.described(self.entries, encoder)
        known = [prototypes.get(entry.key) for entry in entries]
        unknown = np.zeros_like(states[0, 1:])
        examples = np.array([unknown if vector is None else vector for vector in known])
        is_taught = np.array([[vector is not None] for vector in known])
        traits = np.array([entry.traits for entry in entries]) + TAUGHT * is_taught
        vectors = [np.array([texts[k].whole for texts in described]) for k in range(2)]
        near = nearnesses(self.utterance.read_as, states, described, examples)
        words = self.codec.vocabularies.words
        ids = words.encode_words(self.utterance.features(), 1 + NUM_FEATURES)
        none = self.first_entry - 1
        parents = [self.positions.get(entry.item.parent or "", none) for entry in entries]
        return {
            "input_ids": ids[:, 0],
            "attention_mask": np.ones(len(ids), np.int32),
            "feature_ids": ids[:, 1:],
            "span_ends": self._span_ends(),
            "aliases": np.array([(PAD, PAD)]),
            "meanings": states,
            "items": np.hstack([*vectors, traits]),
            "parents": np.array(parents) - self.first_entry + 2,
            "relations": np.concatenate([near, self._links()], -1),
        }

    def _span_ends(self) -> np.ndarray:
        kinds, words = list(CallLanguage.kinds), len(self.utterance)
        ends = np.zeros((self.size, len(kinds), 2), np.int32)
        ends[:words, kinds.index(SAID)] = [(word, words) for word in range(words)]
        for position, entry in enumerate(self.entries, self.first_entry):
            kind = FUNCTION if not entry.argument else ARGUMENT if entry.value is None else LISTED
            ends[position, kinds.index(kind)] = position, position + 1
        return ends

    def _links(self) -> np.ndarray:
        """`[words + 1, item, LINKS]`. The last row says whether any word has the link."""
        links = np.zeros((self.first_entry, len(self.entries), LINKS), np.float32)
        for k, entry in enumerate(self.entries):
            if (argument := entry.argument) and entry.value is None:
                for value, span in self.spelled(argument):
                    child = self.positions.get(key_of(entry.key, value), self.first_entry + k)
                    links[span.start : span.stop, [k, child - self.first_entry], _SPELLS] = 1
                for token in argument.open_slots.keys() - {PAST}:
                    _link_values(links[:, k], self.given(entry, token), token)
        links[-1] = links.max(0)
        return links


def _link_values(links: np.ndarray, values: Sequence[Given], token: str) -> None:
    for words, value, unit, is_doubtful in values:
        link = _REFUSED if not value else _SPELLS if token == TEXT else _FITS
        links[words.start : words.stop, link] = 1
        links[words.start, _OPENS] = 1
        links[words.start, _IN_ITS_UNIT] = bool(value and unit and not is_doubtful)
