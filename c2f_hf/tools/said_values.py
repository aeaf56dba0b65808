"""The values that a request's words could give an argument, converted to what it wants."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import regex

from ..languages.language_calls import NUMBER, PAST, TEXT
from ..schema.content_words import as_words
from ..text.spans import lies_in
from ..values.dates.iso import iso_length
from ..values.numbers.digits import spelled
from ..values.units import WHOLE, Unit, converted, unit_said, unit_wanted
from .changed_dates import changed_dates
from .findings import NO_WORDS, Finding, Findings
from .history import EarlierCall
from .shapes import Slot
from .tool_arguments import Argument
from .toolbox import Toolbox
from .validation import CHECKED_FORMATS

_CHUNK = regex.compile(r"[^\s\"'“”‘’`,;()]*[^\s\"'“”‘’`,;().!?:]")
_MOST_CHUNKS, _MOST_TRIED = 3, 300  # in one identifier; and texts, for one pattern
_MOST_EXAMPLES = 8  # whose shapes count
_MOST_SECONDS = 0.2  # for all patterns of one request
_ROUNDING = Decimal("0.01")  # the share by which a converted value may move, to be an integer
_PERCENTAGES = re.compile(r"(?i)\b(?:level|volume|brightness|opacity|humidity|progress)")
_FRACTIONS = re.compile(r"(?i)\b(?:rate|ratio|probability|proportion|yield|return)")
_NAMES_A_UNIT = re.compile(r"(?i)\b(?:units?|currency|scale)\b")


class Given(NamedTuple):
    """Some words, as a value for one argument."""

    words: range
    value: str | None  # None if they can't be read or converted, or if the schema refuses them
    unit: range = NO_WORDS  # the words for its unit
    is_doubtful: bool = False  # that unit may not be the argument's, which names none


class SaidValues:
    def __init__(self, findings: Findings, toolbox: Toolbox) -> None:
        self.findings, self.toolbox, self.utterance = findings, toolbox, findings.utterance
        self._given: dict[tuple[Argument, str, bool], list[Given]] = {}
        self._fitting: dict[str, list[tuple[range, str]]] = {}  # by the pattern that they fit
        self._seconds_left = _MOST_SECONDS

    def given(
        self,
        argument: Argument,
        token: str,
        siblings: Sequence[Argument],
        earlier: EarlierCall | None = None,
    ) -> list[Given]:
        """Those that rules can find. Free text has only its listed values and identifiers.

        `earlier` is the call that the request changes, if it changes one.
        """
        if (key := (argument, token, earlier is None)) not in self._given:
            slot = argument.open_slots[token]
            if token == NUMBER:
                found = self._numbers(slot, argument, siblings)
            elif token == TEXT:
                found = self._texts(slot)
            else:
                found = self._dates(argument, token, earlier)
            self._given[key] = list(found)
        return self._given[key]

    def _dates(
        self, argument: Argument, token: str, earlier: EarlierCall | None
    ) -> Iterator[Given]:
        slot = argument.open_slots[token]
        every = self.findings.for_slot(slot)
        if earlier and slot.format:
            before = "".join(earlier.values_of(argument)[-1:]), earlier.unused
            every = [*changed_dates(self.findings, slot.format, *before, self.toolbox.locale)]
        for found in every:
            value = found.readings.get("past") if token == PAST else None
            value = value and slot.admitted(value)
            yield Given(found.words, value or self.toolbox.value(self.findings, found, slot))

    def _texts(self, slot: Slot) -> Iterator[Given]:
        for found in self.findings.for_slot(slot) if slot.listed else ():
            yield Given(found.words, self.findings.value(found, slot))
        examples = (spellings[0] for spellings in islice(slot.listed.values(), _MOST_EXAMPLES))
        pattern = slot.schema.get("pattern") or _pattern_like(*examples)
        if pattern or slot.schema.get("format") in CHECKED_FORMATS:
            yield from self._identifiers(slot, pattern or r"\S*[@:.-]\S*")

    def _identifiers(self, slot: Slot, pattern: str) -> Iterator[Given]:
        """The longest at each place, as typed or in the case that the pattern wants."""
        if pattern not in self._fitting:  # many arguments may have it
            self._fitting[pattern] = fitting = []
            with suppress(TimeoutError):
                for words, text in self._chunks:
                    fitting += [(words, s) for s in _spellings(text) if self._fits(pattern, s)]
        reach = 0
        for words, spelling in self._fitting[pattern]:
            if words.stop > reach and slot.admitted(spelling):
                reach = words.stop
                yield Given(words, spelling)

    def _fits(self, pattern: str, text: str) -> bool:
        """Raises `TimeoutError` once a request's patterns have had their time."""
        if self._seconds_left <= 0:
            raise TimeoutError
        began = time.thread_time()
        try:
            return bool(_compiled(pattern).fullmatch(text, timeout=_MOST_SECONDS, concurrent=True))
        finally:
            self._seconds_left -= time.thread_time() - began

    @cached_property
    def _chunks(self) -> list[tuple[range, str]]:
        """What stands between spaces, a few at a time, and also without a mark such as # first."""
        text, found = self.utterance.text, []
        bounds = [match.span() for match in _CHUNK.finditer(text)]
        for k, (start, _) in enumerate(bounds):
            for first in [start, start + 1][: 1 + (not text[start].isalnum())]:
                ends = [end for _, end in bounds[k : k + _MOST_CHUNKS][::-1] if end > first]
                found += [
                    (self.utterance.words_within(first, end), text[first:end]) for end in ends
                ]
        with_digits = [chunk for chunk in found if any(map(str.isdigit, chunk[1]))]
        return found if len(found) <= _MOST_TRIED else with_digits[:_MOST_TRIED]

    def _numbers(
        self, slot: Slot, argument: Argument, siblings: Sequence[Argument]
    ) -> Iterator[Given]:
        numbers = self.findings.for_slot(slot)
        has_unit_argument = any(
            NUMBER not in other.open_slots and _NAMES_A_UNIT.search(as_words(other.name))
            for other in siblings
        )
        wanted = _unit_of(argument.name, argument.description, slot.schema.get("maximum"))
        if has_unit_argument and not (wanted and wanted.dimension in ("share", "money")):
            yield from (Given(f.words, self.findings.value(f, slot)) for f in numbers)
            return
        if wanted and wanted.dimension in ("time", "months") and not wanted.per:
            for found in self.findings.of_sort("duration"):  # as in "an hour and a half"
                numbers = [number for number in numbers if not lies_in(number.words, found.words)]
                yield Given(found.words, _admitted(_length_in(found, wanted), slot), found.words)
        yield from (self._number(found, slot, argument, wanted) for found in numbers)

    def _number(self, found: Finding, slot: Slot, argument: Argument, wanted: Unit | None) -> Given:
        utterance, number = self.utterance, found.readings.get("number")
        bounds = utterance.starts[found.words[0]], utterance.ends[found.words[-1]]
        if not number or not (said := unit_said(utterance.text, *bounds)):
            return Given(found.words, number and slot.admitted(number))
        unit = utterance.words_within(said.characters.start, said.characters.stop)
        # Bounds and the like may suggest a share where none is meant.
        if wanted and (wanted.dimension != "share" or said.meanings[0].dimension == "share"):
            values = (converted(number, meaning, wanted) for meaning in said.meanings)
            value = next(filter(None, values), None)
            return Given(found.words, _admitted(value, slot, may_round=value != number), unit)
        meaning, described = said.meanings[-1], as_words(argument.name, argument.description)
        typed = utterance.text[said.characters.start : said.characters.stop].casefold()
        shown = self.toolbox.statistics.units.get(argument.place, ())
        if typed in shown or (meaning.dimension == "share" and _PERCENTAGES.search(described)):
            return Given(found.words, slot.admitted(number), unit)
        if meaning.dimension.startswith("money"):  # a sum is in whole dollars, or the like
            value = converted(number, meaning, meaning._replace(size=Fraction(1)))
            return Given(found.words, _admitted(value, slot), unit)
        is_fraction = slot.schema["type"] == "number" and _FRACTIONS.search(described)
        value = (converted(number, meaning, WHOLE) if is_fraction else None) or number
        is_named = len(typed) > 2 and typed.removesuffix("s") in described.casefold()
        return Given(found.words, slot.admitted(value), unit, is_doubtful=not is_named)


_compiled = lru_cache(1 << 10)(regex.compile)


def _spellings(text: str) -> Iterable[str]:
    is_plain = text.replace(" ", "").isalpha()
    return [text] if is_plain else dict.fromkeys([text, text.upper(), text.lower()])


@lru_cache(1 << 14)
def _unit_of(name: str, description: str, maximum: float | None) -> Unit | None:
    by_bound = WHOLE if maximum == 1 else unit_wanted("percent", "") if maximum == 100 else None
    if re.search(r"(?i)\bage\b", words := as_words(name)):
        by_bound = unit_wanted("years", "")
    return unit_wanted(words, description[:400]) or by_bound


def _length_in(found: Finding, wanted: Unit) -> str | None:
    length = iso_length(found.readings.get("length", ""))
    if not length or (length.total_seconds if wanted.dimension == "months" else length.months):
        return None
    amount = spelled(length.months or length.total_seconds)
    return amount and converted(amount, Unit(wanted.dimension, Fraction(1)), wanted)


def _admitted(value: str | None, slot: Slot, *, may_round: bool = False) -> str | None:
    if value and may_round and slot.schema["type"] == "integer":
        whole = Decimal(value).to_integral_value()
        value = f"{whole:f}" if abs(whole - Decimal(value)) <= _ROUNDING * abs(whole) else value
    return value and slot.admitted(value)


@lru_cache(1 << 10)
def _pattern_like(*examples: str) -> str:
    """For text with the shape of those that have a digit: `AB-12` stands for `XYZ-7` too."""
    shapes = {
        "".join(
            r"\d+" if run.isdigit() else "[A-Za-z]+" if run.isalpha() else regex.escape(run)
            for run in re.findall(r"\d+|[A-Za-z]+|.", example)
        )
        for example in examples
        if len(example) <= 64 and any(map(str.isdigit, example))
    }
    return "|".join(sorted(shapes))
