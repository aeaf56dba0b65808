"""What a checkpoint must not store of its training data.

That is whatever looks like an identifier, an address or a secret, and any word that only one
request has and that a target copies. The network needs neither, as it copies words that it never
saw. In a vocabulary, a blank takes such an entry's place, so all ids stay.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import regex

from .spans import words_of
from .words import Utterance, spelling_features

_SECRET = r"pass(?:word|code|phrase)|passwd|pwd|pin|secret|token|api[ _-]?key|cv[vc]|ssn|otp"
_STREET = (
    r"street|st|road|rd|avenue|ave|lane|boulevard|blvd|(?-i:Drive|Way|Place|Court|Close|Square)"
)
_PRIVATE = regex.compile(
    rf"""(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)*+           # an e-mail address
    |\b[a-z]++://\S++|\bwww\.\S++                               # a URL
    |\b\d{{1,3}}(?:\.\d{{1,3}}){{3}}\b|\b(?:[\da-f]{{2,4}}::?){{3,7}}[\da-f]{{1,4}}\b  # a network's
    |\b\d{{1,5}}[a-z]?,?\ (?:\p{{L}}++\ ){{1,3}}(?:{_STREET})\b      # a postal one
    |\b\d{{1,5}},?\ (?:rue|calle|via|rua)(?:\ [\p{{L}}'-]++){{1,4}}
    |\b\p{{L}}{{2,30}}(?:straße|strasse|straat|weg|gatan)\ \d++
    |(?-i:\b[A-Z]{{1,2}}\d[A-Z\d]?\ \d[A-Z]{{2}}\b)
    |\b\d{{4}}-\d\d-\d\d(?:[T ]\d\d:[\d:.+-]++Z?)?(*SKIP)(*FAIL)  # but not a date
    |\b\d\d?[-./]\d\d?[-./]\d{{4}}\b(*SKIP)(*FAIL)
    |\+?\(?\d{{2,}}+(?:\)?[ .-]\(?\d{{2,}}+){{2,}}+|\b\d{{3}}-\d{{4}}\b  # a card's or a phone's
    |(?<![\d.])\d{{1,3}}0++\b(*SKIP)(*FAIL)|\d{{5,}}+              # a long one that is not round
    |\b(?:sk|pk|rk|gh[pousr]|xox[a-z]|hf|glpat)[_-][\w-]{{12,}}+   # a key
    |\b[\da-f]{{8}}(?:-[\da-f]{{4}}){{3}}-[\da-f]{{12}}\b|(?-i:\b[A-Z]{{2,}}+-\d{{3,}}+)
    |(?<![a-z])(?:{_SECRET})(?:\ (?:is|to)\ |\ ?[:=]\ ?|\ (?=\p{{L}}*+\d))["']?\K[^\s"']++
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_NAMED_SECRET = re.compile(
    rf"""(?i)(?<![a-z])(?:{_SECRET})["']?\s?[:=]\s?(?:"([^"]+)"|'([^']+)'|(\d+))"""
)
_CHUNK = regex.compile(r"[^\W_]{5,}")
# Such as 500mg, 640x480, PT1H30M, and the middle of an ISO time.
_MEASURE = re.compile(r"\d{1,4}[a-zA-Z]{1,3}|\d{1,4}x\d{1,4}|P(?:T?\d{1,3}[YMWDHS])+|\d\dT\d\d")
_BLANK = re.compile(r"<private ?\d+>")
_AFFIXES = ("head ", "stem ", "tail ")

# A request, its target, and that one's values with the spans from which they are copied.
Row = tuple[Utterance, str, Sequence[tuple[str, int | None]]]


def private_ranges(text: str) -> Iterator[range]:
    """The characters that look like an identifier, an address or a secret."""
    yield from (range(*match.span()) for match in _PRIVATE.finditer(text))
    yield from (range(*match.span()) for match in _CHUNK.finditer(text) if _is_code(match[0]))


def looks_private(text: str) -> bool:
    return next(private_ranges(text), None) is not None


def _is_code(chunk: str) -> bool:
    """Letters with many digits, or mixed as in no word: `VY731`, `a1b2c3`, `xKqZrTpLmWvBnQaS`."""
    if chunk.isdecimal() or _MEASURE.fullmatch(chunk):
        return False
    if sum(map(str.isdecimal, chunk)) >= 3 or len(re.findall(r"\d+", chunk)) > 1:
        return True
    return len(chunk) >= 16 and 5 * len(re.findall("[a-z][A-Z]", chunk)) >= len(chunk)


def has_blank(text: str) -> bool:
    return _BLANK.search(text) is not None


def blanked(entries: Sequence[str], private: Collection[str]) -> list[str]:
    """The entries of a vocabulary. A feature's blank has a space in it, as all features do."""
    return [_blank(entry, k) if entry in private else entry for k, entry in enumerate(entries)]


def _blank(entry: str, number: int) -> str:
    if entry.startswith('"') and entry.endswith('":'):  # a key, among the sketch tokens of JSON
        return f'"<private{number}>":'
    return f"<private {number}>" if " " in entry else f"<private{number}>"


def look_alikes(entries: Collection[str]) -> set[str]:
    """The words of a vocabulary that look private, and the affixes that only they have."""
    words = [entry for entry in entries if " " not in entry and not has_blank(entry)]
    private = {word for word in words if looks_private(word)}
    shared = {part for word in words if word not in private for part in spelling_features(word)}
    affixes = {part for word in private for part in spelling_features(word)[2:] if part}
    return private | (affixes - shared)


@dataclass(frozen=True)
class Private:
    """The entries that some training pairs give a parser's vocabularies, and that must not stay."""

    words: frozenset[str] = frozenset()  # with their affixes
    values: frozenset[str] = frozenset()

    @classmethod
    def of(cls, rows: Iterable[Row], known: Iterable[str] = ()) -> "Private":
        """`known` words are those of the checkpoint whose training is continued."""
        seen, public, values = set[str](), set(known), set[str]()
        copied: dict[str, set[str]] = {}  # by the request
        for utterance, target, spans in rows:
            secrets = {"".join(groups) for groups in _NAMED_SECRET.findall(target)}
            hidden = {
                k
                for at in private_ranges(utterance.text)
                for k in utterance.words_within(at.start, at.stop)
            }
            in_values = set[int]()
            for value, span in spans:
                if is_private := value in secrets or looks_private(value):
                    values.add(value)
                if span is not None:
                    (hidden if is_private else in_values).update(words_of(span))
            for k, (word, *features) in enumerate(utterance.features()):
                parts = [word, *(part for part in features if part.startswith(_AFFIXES))]
                if any(map(str.isalnum, word)):
                    seen.update(parts)
                if k in in_values and k not in hidden:
                    copied.setdefault(utterance.text.casefold(), set()).update(parts)
                elif k not in hidden:
                    public.update(parts)
        requests = Counter(part for parts in copied.values() for part in parts)
        return cls(frozenset(p for p in seen - public if requests[p] < 2), frozenset(values))

    def apart_from(self, known: Collection[str]) -> "Private":
        """Without what these entries, or their words, show anyway."""
        words = {word for entry in known for word in re.findall(r"[^\W_]+", entry.casefold())}
        shown = {*known, *(part for word in words for part in spelling_features(word))}

        def is_shown(entry: str) -> bool:
            return entry in shown or entry.removesuffix("()") in shown  # a function's

        return Private(
            frozenset(word for word in self.words if not is_shown(word)),
            frozenset(value for value in self.values if not is_shown(value)),
        )

    def is_in(self, text: str) -> bool:
        """Whether a word or a value shows any of it."""
        words = re.findall(r"\w+", text.casefold())
        return text in self.values or not self.words.isdisjoint(words) or looks_private(text)
