"""Spans of the utterance that a hole can copy, and the ids that point to them.

A *route* is one way to produce a value. Its id is either an index into the value vocabulary or
`len(vocabulary) + span id`. One value can have several routes; the one that stands for it is its
first occurrence in the utterance, or else its vocabulary entry.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from ..errors import MAX_WORDS
from .language import Kind
from .words import Utterance

_ESCAPE = re.compile(r"""\\(?:[nrt\\'"]|x[0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4})""")


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text)


# How a span may be respelled as it is copied. The order is part of the checkpoint format.
STYLES: tuple[Callable[[str], str], ...] = (str, _unescape, str.lower, str.upper, str.title)
NUM_STYLES = len(STYLES)

# A repeated span of more words than this is credited to its first occurrence only. The bound is
# lower for an utterance with very many repeats, so that it has no more aliases than words.
_LONGEST_REPEAT = 16

Ids = Any  # an int, or an array or tensor of them


def pack_span(first: Ids, last: Ids, style: Ids) -> Ids:
    return (first * MAX_WORDS + last) * NUM_STYLES + style


def unpack_span(span: Ids) -> tuple[Ids, Ids, Ids]:
    words = span // NUM_STYLES
    return words // MAX_WORDS, words % MAX_WORDS, span % NUM_STYLES


def words_of(span: int) -> range:
    first, last, _ = unpack_span(span)
    return range(first, last + 1)


def read_span(utterance: Utterance, span: int, kind: Kind) -> str:
    first, last, style = unpack_span(span)
    if first == last and kind.is_numeric and (numeral := _numeral(utterance, first, kind)):
        return numeral
    return STYLES[style](utterance.span(first, last)) if style else utterance.value(first, last)


def _numeral(utterance: Utterance, word: int, kind: Kind) -> str | None:
    """What a word that is a number must be respelled as, if it must, to fill this kind of hole."""
    numeral, typed = utterance.numbers.get(word), utterance.words[word]
    if numeral and kind.fits(typed):
        is_padded = typed.isascii() and typed.lstrip("0") == numeral.lstrip("0")
        if is_padded or utterance.read_as[word].isalpha():
            return None
    return numeral


def occurrences(route: int, aliases: Iterable[Sequence[int]], first_span: int) -> list[range]:
    """The words of each span that yields the value for which a route stands."""
    routes = [route, *(other for other, stands_for in aliases if stands_for == route)]
    return [words_of(route - first_span) for route in routes if route >= first_span]


def allowed_ends(utterance: Utterance, kind: Kind, firsts: Iterable[int]) -> list[tuple[int, int]]:
    """For each first word, the half-open range of words at which a span of this kind may end."""
    text, starts, ends = utterance.text, utterance.starts, utterance.ends
    if kind.pattern is None:
        return list(zip(firsts, repeat(len(ends))))
    ranges, match_at = [], kind.pattern.match
    numbers = utterance.numbers if kind.is_numeric else {}
    for first in firsts:
        allowed = 0, 0
        if first in numbers and (numeral := _numeral(utterance, first, kind)):
            allowed = (first, first + 1) if kind.fits(numeral) else allowed
        elif numbers.get(first, "") is None:
            pass  # a part of a number that can't be read
        elif match := match_at(text, starts[first]):
            stop = bisect_right(ends, reached := match.end())
            for last in range(first, stop):
                if ends[last] == reached or kind.fits(utterance.span(first, last)):
                    allowed = last, stop
                    break
        ranges.append(allowed)
    return ranges


def find_span(utterance: Utterance, value: str, kind: Kind) -> int | None:
    """The first span that yields `value`, preferring one that needs no respelling."""
    for start, end, style in _matches(utterance, value):
        first, last = utterance.word_starting.get(start), utterance.word_ending.get(end)
        if first is None or last is None:
            continue
        span = pack_span(first, last, style)
        ends = range(*allowed_ends(utterance, kind, [first])[0])
        if last in ends and read_span(utterance, span, kind) == value:
            return span
    return None


def _matches(utterance: Utterance, value: str) -> Iterator[tuple[int, int, int]]:
    """Character ranges, each with a style, that might yield `value`."""
    text = utterance.text
    for start in utterance.starts:
        if text.startswith(value, start):
            yield start, start + len(value), 0
    for word, numeral in utterance.numbers.items():
        if numeral == value:
            yield utterance.starts[word], utterance.ends[word], 0
    if "\\" in text:
        escaped = repr(value)[1:-1]
        bare = [(s, s + len(escaped)) for s in utterance.starts if text.startswith(escaped, s)]
        yield from ((start, end, 1) for start, end in utterance.quotations + bare)
    folded = value.casefold()
    for start in utterance.starts:
        if text[start : start + len(value)].casefold() == folded:
            yield from ((start, start + len(value), style) for style in range(2, NUM_STYLES))


def spans_by_text(
    utterance: Utterance, begins_value: Callable[[str], bool]
) -> dict[str, list[int]]:
    """The spans that may share their value with another route, grouped by their text."""
    text, ends, counts = utterance.text, utterance.ends, Counter(utterance.words)
    longest = min(_LONGEST_REPEAT, MAX_WORDS // max(len(ends) - len(counts), 1))
    groups: dict[str, list[int]] = {}
    for first, (start, word) in enumerate(zip(utterance.starts, utterance.words, strict=True)):
        repeated = counts[word] > 1
        for last in range(first, len(ends)):
            span = text[start : ends[last]]
            if repeated and last > first:
                repeated = last - first < longest and text.find(span) != text.rfind(span)
            if not repeated and not begins_value(span):
                break
            groups.setdefault(span, []).append(pack_span(first, last, 0))
    return groups


def lies_in(words: range, others: range) -> bool:
    return others.start <= words.start and words.stop <= others.stop


def widest(places: Iterable[range]) -> set[range]:
    """Those that lie within no other."""
    kept, reach = set(), 0
    for words in sorted(set(places), key=lambda words: (words.start, -words.stop)):
        if words.stop > reach:
            kept.add(words)
            reach = words.stop
    return kept


def overlap(words: range, others: range) -> bool:
    return words.start < others.stop and others.start < words.stop
