"""Filling the sketch of a call: each hole points at an item of the tools, or at some words."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..languages.language_calls import (
    ARGUMENT,
    CHOICE,
    CLOSE,
    DATE,
    LISTED,
    NESTED,
    OPEN,
    OPENINGS,
    PAST,
    SAID,
    TEXT,
    WITHOUT,
    CallLanguage,
)
from ..schema.content_words import SMALL_WORDS
from ..schema.protocol import Extension, HoleScores
from ..schema.ranker import Features
from ..text.spans import overlap, read_span, words_of
from ..text.vocabulary import UNKNOWN
from .call_links import Links
from .findings import NO_WORDS
from .said_values import Given
from .tool_catalog import Entry

_LEAST = 1e-9  # a chance that has a logarithm


class Hole(NamedTuple):
    token: str
    kind: str
    call: int | None  # the hole of the function whose argument this is part of


class Pick(NamedTuple):
    """What fills a hole. With neither, its argument is left out."""

    entry: Entry | None = None
    given: Given | None = None


def holes_of(sketch: Sequence[str]) -> tuple[Hole, ...]:
    holes, calls = list[Hole](), list[int | None]([None])
    for token in sketch:
        holes += [Hole(token, kind, calls[-1]) for kind in CallLanguage().holes(token)]
        if token in (*OPENINGS, NESTED):
            calls.append(len(holes) - 1)
        elif token == CLOSE:
            calls.pop()
    return tuple(holes)


class PointedFilling(NamedTuple):
    links: Links
    sketch: tuple[str, ...]
    holes: tuple[Hole, ...]
    picks: tuple[Pick, ...] = ()
    is_forced: bool = False  # the sketch is the caller's, so an empty hole is the last resort

    @property
    def hole(self) -> Hole:
        """The next."""
        return self.holes[len(self.picks)]

    @property
    def is_done(self) -> bool:
        return len(self.picks) == len(self.holes)

    def extensions(self, scores: HoleScores, count: int) -> Iterator[Extension]:
        hole = self.hole
        if hole.kind == ARGUMENT:
            found = list(self._arguments(hole, scores))
        elif hole.token in OPENINGS:
            every, earlier = self.links.children(None), self.links.history
            admitted = [k for k in every if hole.token == OPEN or self.links.at(k).key in earlier]
            found = list(self._entries(admitted, scores, every))
        elif not (entry := self.picks[-1].entry) or not entry.argument:
            yield self._with(Pick(), 1.0, UNKNOWN)
            return
        elif hole.kind == SAID:
            found = list(self._said(entry, hole, scores))
        elif hole.kind == LISTED:
            every = self.links.children(entry)
            found = list(self._entries(self._listed(entry, hole), scores, every))
        else:
            nested = (self.links.positions.get(call.name) for call in entry.argument.calls)
            found = list(self._entries([*filter(None, nested)], scores))
        yield from found
        if hole.token not in OPENINGS and (hole.kind == SAID or not found):
            yield self._with(Pick(), 0.0 if self.is_forced else 1.0, UNKNOWN, {"empty_hole": 1})

    def _with(
        self, pick: Pick, chance: float, route: int, features: Features | None = None
    ) -> Extension:
        links, sketch, holes, picks, is_forced = self  # `_replace` takes three times as long
        filling = PointedFilling(links, sketch, holes, (*picks, pick), is_forced)
        return Extension(math.log(min(max(chance, _LEAST), 1)), route, filling, features or {})

    def _entries(
        self, positions: Sequence[int], scores: HoleScores, among: Sequence[int] | None = None
    ) -> Iterator[Extension]:
        """Each with its share of the chances of these, or of those that they are `among`."""
        if positions:
            total = np.logaddexp.reduce(scores.starts[among or positions])
            chances = np.exp(scores.starts[[*positions]] - total).tolist()
            for position, chance in zip(positions, chances, strict=True):
                route = self.links.route(range(position, position + 1))
                yield self._with(Pick(self.links.at(position)), chance, route)

    def _earlier(self, hole: Hole) -> list[Pick]:
        """Those of the same call."""
        return [
            p for p, other in zip(self.picks, self.holes, strict=False) if other.call == hole.call
        ]

    def _listed(self, entry: Entry, hole: Hole) -> list[int]:
        """The positions of an argument's values. Only one that the call had can be taken out."""
        links, every = self.links, self.links.children(entry)
        if hole.token != WITHOUT:
            return every
        is_changed = self.holes[hole.call or 0].token not in (OPEN, NESTED)
        return [k for k in every if is_changed and links.at(k).origin == entry.function]

    def _arguments(self, hole: Hole, scores: HoleScores) -> Iterator[Extension]:
        links, function = self.links, self.picks[hole.call or 0].entry
        every = links.children(function) if function else []
        used = {pick.entry.argument for pick in self._earlier(hole) if pick.entry}
        admitted = [
            position
            for position in every
            if (argument := links.at(position).argument) and argument.takes(hole.token)
            if hole.token not in (CHOICE, WITHOUT) or self._listed(links.at(position), hole)
            if all(argument.may_follow(other) for other in used if other)
        ]
        return self._entries(admitted, scores, every)

    def _said(self, entry: Entry, hole: Hole, scores: HoleScores) -> Iterator[Extension]:
        """A value that rules found has the chance of starting at any of its words."""
        taken = [pick.given.words for pick in self._earlier(hole) if pick.given]
        found = self.links.given(entry, hole.token, self.holes[hole.call or 0].token)
        if hole.token == TEXT:
            chances = self._texts(entry, found, scores)
        else:
            chances = {g: scores.copied[g.words.start : g.words.stop].sum() for g in found}
            best = int(scores.copied.argmax())  # such as "a few", which no rule can read
            if not any(best in given.words for given in found) and best < len(self.links.utterance):
                chances[Given(range(best, best + 1), None)] = scores.copied[best]
        for given, chance in chances.items():
            # "Tonight at 8" may give a date and a time.
            is_reused = hole.token not in (DATE, PAST) and any(
                overlap(given.words, words) for words in taken
            )
            features = {"reused_words": int(is_reused), "unfit_value": int(given.value is None)}
            chance = 0.0 if self.is_forced and given.value is None else chance
            yield self._with(Pick(None, given), chance, self.links.route(given.words), features)

    def _texts(
        self, entry: Entry, found: Sequence[Given], scores: HoleScores
    ) -> dict[Given, float]:
        """The likeliest spans. "In the hall" counts for the listed `Hall`."""
        assert entry.argument
        links, slot = self.links, entry.argument.open_slots[TEXT]
        utterance, first_span = links.utterance, len(links.codec.vocabularies.values)
        chances = dict.fromkeys((given for given in found if given.value), 0.0)
        for log_prob, route in scores.likeliest:
            words = words_of(route - first_span) if route >= first_span else NO_WORDS
            if not words or words.stop > len(utterance):
                continue
            text = read_span(utterance, route - first_span, CallLanguage.kinds[SAID])
            copied = Given(
                words, next(filter(None, map(slot.admitted, [text, text.upper()])), None)
            )
            plain = {k for k in words if utterance.read_as[k].casefold() in SMALL_WORDS}
            meant = (
                given
                for given in found
                if given.value and overlap(words, given.words)
                if not copied.value or {*words} <= plain.union(given.words)
            )
            given = next(meant, copied)
            chances[given] = chances.get(given, 0.0) + math.exp(log_prob)
        return chances
