"""The values that a slot may take in one request, and the network's chance for each."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..files.spelled_json import JsonNumber
from ..search.decoding import offered_values
from ..search.network import Arrays
from ..text.codec import Codec, Fields
from ..text.spans import occurrences, pack_span, read_span
from ..text.vocabulary import UNKNOWN
from .content_words import SMALL_WORDS, as_words
from .findings import LISTED, Finding, Findings, lies_in, overlap
from .offers import Offer, Topic
from .shapes import Slot, entry_of
from .toolbox import Toolbox
from .value_lists import folded

NO_WORDS = range(0)

_LEAST = 2e-3  # the chance of a value that the request gives, wherever the network points
_LEFT_OUT = math.log(0.01)
_NOTHING_FITS = math.log(0.3)  # of leaving out a slot for which there is no value
_EVIDENT = math.log(0.3)  # from which the words that the network points at were meant as a value
_REUSED = math.log(0.01)  # for words that another argument of the call has taken
_OF_ANOTHER_SORT = math.log(0.2)  # for free text that is a number, a date or another list's value


class Pick(NamedTuple):
    slot: Slot
    value: str | None  # None leaves the argument out
    words: range  # that give it
    route: int  # what the network is told of it
    sort: str | None = None  # of the finding that it is
    refused: range = NO_WORDS  # of one that is left out, the words that its schema would not take


def as_json(value: str, slot: Slot) -> Any:
    return {"STRING": str, "NUMBER": JsonNumber, "CONSTANT": json.loads}[slot.token](value)  # type: ignore[operator]


@dataclass
class Asked:
    """A request, with the tools that it may call. The last two fields come from the encoder."""

    findings: Findings
    fields: Fields
    offer: Offer
    toolbox: Toolbox
    votes: np.ndarray | None = field(init=False)
    topic: Topic = field(init=False)

    def __post_init__(self) -> None:
        self._given: dict[Slot, list[tuple[Finding, str]]] = {}

    @cached_property
    def words(self) -> list[str]:
        return [word.casefold() for word in self.findings.utterance.read_as]

    @cached_property
    def content_before(self) -> list[str]:
        """For each word, the last content word before it."""
        before = [""]
        for word in self.words:
            before.append(word if word.isalpha() and word not in SMALL_WORDS else before[-1])
        return before

    def plain_words(self, *functions: str) -> frozenset[str]:
        """Those that are mere ways of asking for these functions."""
        return SMALL_WORDS.union(*(self.toolbox.lessons.words.get(name, ()) for name in functions))

    def given(self, slot: Slot) -> list[tuple[Finding, str]]:
        """The findings that the slot admits, each with its value."""
        if slot not in self._given:
            own = self.findings.for_slot(slot)
            values = [self.toolbox.value(self.findings, found, slot) for found in own]
            self._given[slot] = [(f, value) for f, value in zip(own, values, strict=True) if value]
        return self._given[slot]

    def is_open_request(self, picks: Sequence[Pick]) -> bool:
        """Whether it is free text in an open-ended function's own words: "what does … mean"."""
        lessons, names = self.toolbox.lessons, [p.slot.place for p in picks if p.slot.is_name]
        if len(names) != 1 or names[0] not in lessons.open_ended:
            return False
        taken = {word for pick in picks for word in pick.words}
        rest = {word for k, word in enumerate(self.words) if k not in taken and word.isalnum()}
        copies = any(pick.words and pick.slot.is_free_text for pick in picks)
        telling = rest - SMALL_WORDS or rest
        return copies and bool(rest) and telling.issubset(lessons.words[names[0]])

    def is_refused(self, slot: Slot) -> bool:
        return bool(self.findings.for_slot(slot)) and not self.given(slot)


@dataclass
class HoleScores:
    """What the network says of one hole."""

    generated: np.ndarray  # log (1 − g)·p_vocab
    copied: np.ndarray  # g·sᵢ, for each word
    likeliest: list[tuple[float, int]]  # values, with their log-probabilities
    all_names: float | None = None

    @classmethod
    def of(cls, outputs: Arrays) -> list[Self]:
        gates, starts, generated = (
            outputs[name][0, :, 0] for name in ("gate", "start", "generated")
        )
        copied = np.exp(starts - np.logaddexp(0, -gates))
        likeliest = offered_values(outputs, outputs["values"].shape[-1])
        return [cls(*own) for own in zip(generated, copied, likeliest, strict=True)]


def picks_for(
    slot: Slot, asked: Asked, scores: HoleScores, earlier: Sequence[Pick], codec: Codec
) -> list[tuple[float, Pick]]:
    """Each with its log-probability."""
    if slot.is_name:
        return [_function(slot, asked, scores, codec)]
    found = list(_said(slot, asked, scores, codec))
    picks = [(log_prob, pick) for log_prob, pick in found if pick.value is not None]
    said = {pick.value for _, pick in picks}
    picks += [own for own in _implied(slot, asked, scores, codec) if own[1].value not in said]
    picks = [
        (min(log_prob, 0) + _REUSED * _reuses(pick, earlier), pick) for log_prob, pick in picks
    ]
    best = max(found, key=lambda own: own[0], default=None)
    is_refused = best and best[1].value is None and best[0] > _EVIDENT
    nothing = Pick(
        slot, None, NO_WORDS, UNKNOWN, refused=best[1].words if best and is_refused else NO_WORDS
    )
    return [*picks, (_LEFT_OUT if picks else _NOTHING_FITS, nothing)]


def _function(slot: Slot, asked: Asked, scores: HoleScores, codec: Codec) -> tuple[float, Pick]:
    """Its chance among the functions on offer."""
    route = codec.vocabularies.values.ids.get(entry_of(slot.place), UNKNOWN)
    pick = Pick(slot, slot.place, NO_WORDS, route)
    if route == UNKNOWN:
        return asked.topic.new_names.get(slot.place, math.log(_LEAST)), pick
    if scores.all_names is None:
        scores.all_names = float(np.logaddexp.reduce(scores.generated[asked.offer.ids]))
    return min(float(scores.generated[route]) - scores.all_names, 0), pick


def _said(
    slot: Slot, asked: Asked, scores: HoleScores, codec: Codec
) -> Iterator[tuple[float, Pick]]:
    """A span that touches a finding counts for that, so the network need not know where it ends.

    Free text that the schema refuses comes with no value.
    """
    values, utterance = codec.vocabularies.values, asked.findings.utterance
    spans = [
        (math.exp(log_prob), route, max(places, key=lambda words: scores.copied[words.start]))
        for log_prob, route in scores.likeliest
        if (places := occurrences(route, asked.fields["aliases"].tolist(), len(values)))
    ]
    plain = asked.plain_words(slot.function)

    def stands_for(span: range, words: range) -> bool:
        """As "in the hall" does for "hall". With more than that, it is another value."""
        return overlap(span, words) and all(k in words or asked.words[k] in plain for k in span)

    for found, value in (given := asked.given(slot)):
        words = found.words
        if slot.is_free_text:
            chance = sum(own for own, _, span in spans if stands_for(span, words))
        else:
            chance = scores.copied[words.start : words.stop].sum()
            chance += sum(own for own, _, span in spans if span.start < words.start < span.stop)
            chance += math.exp(scores.generated[values.ids[value]]) if value in values.ids else 0
        route = len(values) + pack_span(words[0], words[-1], 0)
        yield math.log(max(chance, _LEAST)), Pick(slot, value, words, route, found.sort)

    for chance, route, words in spans if slot.is_free_text or slot.listed else ():
        if any(stands_for(words, found.words) for found, _ in given):
            continue
        text = read_span(utterance, route - len(values), codec.language.kinds["STRING"])
        if not slot.is_free_text:  # a typo that happens to be a word
            near = asked.offer.shapes.index.nearest(folded(text))
            text = slot.listed.get(near[0][1], [""])[0] if near else ""
        if chance and ((admitted := slot.admitted(text)) or slot.is_free_text):
            is_other = any(lies_in(words, found.words) for found in asked.findings.all)
            yield math.log(chance) + _OF_ANOTHER_SORT * is_other, Pick(slot, admitted, words, route)


def _implied(
    slot: Slot, asked: Asked, scores: HoleScores, codec: Codec
) -> Iterator[tuple[float, Pick]]:
    """The values that examples leave unsaid, if the request is like those examples."""
    lessons, ids, votes = asked.toolbox.lessons, codec.vocabularies.values.ids, asked.votes
    function, _, argument = slot.place.rpartition(".")
    telling, is_inferred = lessons.implied.get(slot.place, {}), slot.place in lessons.inferred
    if slot.token == "CONSTANT" and slot.place not in lessons.places:
        telling = {"true": as_words(argument).casefold().split()}
    usual = ids.get(entry_of(function))
    for value in dict.fromkeys([*telling, *sorted(slot.enum or () if is_inferred else ())]):
        if value in ids and _suits(value, slot, codec):
            is_told = not set(telling.get(value, ())).isdisjoint(asked.words)
            is_alike = votes is not None and usual and votes[ids[value]] > votes[usual]
            if is_inferred or is_told or is_alike:
                yield float(scores.generated[ids[value]]), Pick(slot, value, NO_WORDS, ids[value])


def _suits(value: str, slot: Slot, codec: Codec) -> bool:
    return codec.language.kinds[slot.token].fits(value) and slot.admitted(value) is not None


def _reuses(pick: Pick, earlier: Sequence[Pick]) -> bool:
    """Within one call. "Tonight at 8" may give a date and a time, and "ceiling fan" two lists'."""
    for other in reversed(earlier):
        if other.slot.is_name:
            break
        formats = pick.slot.format, other.slot.format
        may_share = all(formats) and formats[0] != formats[1]
        may_share |= bool(pick.sort == other.sort == LISTED)
        if overlap(pick.words, other.words) and not may_share:
            return True
    return False
