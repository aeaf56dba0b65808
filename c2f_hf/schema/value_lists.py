"""Finding the values of `enum` and `examples` in a request, in any case and despite a typo."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice

import regex

from ..text.words import Utterance
from ..values.typography import plain

_UNSPOKEN = regex.compile(r"[^\p{L}\p{N}\p{Mc}\p{S}#%&]|[`^]")  # so "wi-fi" is "WiFi"; C# is not C
_ACCENT = regex.compile(r"(?<=\p{Latin}|\p{Greek})\p{Mn}+")
_ONE_TYPO, _TWO_TYPOS = 5, 12  # the letters that a value needs, to be recognised despite them
_VOWELS = "aeiouyаяи"
_MOST_WORDS = 12  # of a value
_MOST_LOOKUPS = 200  # for near matches, in one request
_CURRENCIES = {
    "USD": "$ dollar dollars buck bucks",
    "EUR": "€ euro euros",
    "GBP": "£ pound pounds quid sterling",
    "JPY": "¥ yen",
    "INR": "₹ rupee rupees",
    "CHF": "franc francs",
}


def listed(values: Sequence[str]) -> dict[str, list[str]]:
    """A list's values by their folded forms. A currency's code is seldom what people type."""
    forms: dict[str, list[str]] = {}
    for value in values:
        forms.setdefault(folded(value), []).append(value)
    names = {name: [code] for code in values for name in _CURRENCIES.get(code.upper(), "").split()}
    return names | forms


def folded(text: str) -> str:
    """What the spellings of one value share."""
    if not text.isascii():
        text = unicodedata.normalize(
            "NFC", _ACCENT.sub("", unicodedata.normalize("NFD", plain(text)))
        )
    return _UNSPOKEN.sub("", text.casefold()) if not text.isalnum() else text.casefold()


class ValueIndex:
    """The folded values of all lists, each with the name of an argument that has it.

    Only the first `most_near` of them are found despite a typo.
    """

    def __init__(
        self, lists: Iterable[tuple[str, Iterable[str]]], most_near: int | None = None
    ) -> None:
        self.owners: dict[str, str] = {}
        for argument, values in lists:
            self.owners |= {v: argument for v in values if v and v not in self.owners}
        self._by_length: dict[int, list[str]] = {}
        for value in islice(self.owners, most_near):
            self._by_length.setdefault(len(value), []).append(value)
        self._longest = max(map(len, self.owners), default=-2)

    def mentions(
        self, utterance: Utterance, knows: Callable[[str], bool]
    ) -> Iterator[tuple[range, str]]:
        """The words that spell a value, and that value. Only unknown words can have a typo."""
        if not self.owners:
            return
        words = [folded(word) for word in utterance.words]
        runs = dict(self._runs(words))
        exact = [(run, text) for run, text in runs.items() if text in self.owners]
        if utterance.numbers:  # "two" for "2"
            said = [utterance.numbers.get(k) or word for k, word in enumerate(words)]
            numbered = ((run, text) for run, text in self._runs(said) if text != runs.get(run))
            exact += [(run, text) for run, text in numbered if text in self.owners]
        yield from exact

        placed = {k for run, _ in exact for k in run}
        odd = {k for k, w in enumerate(words) if w.isalpha() and k not in placed and not knows(w)}
        near, lookups = [], 0
        for run, text in runs.items():
            if text in self.owners or placed.issuperset(run):
                continue
            if singular := next((s for s in _singulars(text) if s in self.owners), None):
                yield run, singular
            elif not odd.isdisjoint(run) and (lookups := lookups + 1) <= _MOST_LOOKUPS:
                near += [(distance, run, value) for distance, value in self.nearest(text)]
        # A neighbouring short word can pass for a typo, so the closest reading of a value wins.
        kept: list[tuple[range, str]] = []
        for _, run, value in sorted(near, key=lambda match: (match[0], len(match[1]))):
            if not any(value == other and set(run) & set(at) for at, other in kept):
                kept.append((run, value))
        yield from kept

    def nearest(self, text: str) -> list[tuple[int, str]]:
        """The one value, if only one, of which a folded text is a slip, with the count of typos."""
        if len(text) < _ONE_TYPO - 1:
            return []
        # Through importlib, or transformers would demand it of checkpoints that have no tools.
        fuzz, most = import_module("rapidfuzz"), 1 + (len(text) >= _TWO_TYPOS)
        found = sorted(
            (distance, value)
            for length in range(max(len(text) - most, _ONE_TYPO), len(text) + most + 1)
            for value, distance, _ in fuzz.process.extract(
                text,
                self._by_length.get(length, ()),
                scorer=fuzz.distance.OSA.distance,
                score_cutoff=most,
            )
            if _digits(value) == _digits(text) and not _differs_in_ending(value, text)
        )
        return found[:1] if len(found) < 2 or found[0][0] < found[1][0] else []

    def _runs(self, words: list[str]) -> Iterator[tuple[range, str]]:
        """Stretches that are short enough to be a value, and start and end in a spoken word."""
        for first, word in enumerate(words):
            text = ""
            for last in range(first, min(first + _MOST_WORDS, len(words)) if word else first):
                if len(text := text + words[last]) > self._longest + 2:
                    break
                if words[last]:
                    yield range(first, last + 1), text


def _singulars(text: str) -> list[str]:
    return [
        text[: -len(end)] for end in ("s", "es") if text.endswith(end) and len(text) > len(end) + 2
    ]


def _differs_in_ending(one: str, other: str) -> bool:
    """That makes another name, and no slip: Kowalska and Kowalski, Petrov and Petrova."""
    short, long = sorted((one, other), key=len)
    return long[-1] in _VOWELS and (
        short[-1] in _VOWELS
        if short[:-1] == long[:-1]
        else short == long[:-1] and short[-1] != long[-1]
    )


def _digits(text: str) -> list[str]:
    return [character for character in text if character.isdigit()]
