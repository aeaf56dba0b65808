"""A request respelled so that short patterns can find its dates, times and durations.

"Fri. the twenty-first, 7.30p.m." becomes "friday the 21th , 7.30 pm ": one spelling for each word,
numbers in digits, and a space after every token.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate

from ..locales import Locale
from ..numbers.digits import folded, read_digits, spelled
from ..numbers.number_tokens import VULGAR_FRACTIONS, Token, plain_fraction
from ..numbers.number_words import NUMBER_WORDS, NumberWords
from .calendar_words import FUNCTION_WORDS, MEASURES, MONTHS, SPELLINGS, UNITS, WEEKDAYS
from .translation import translated

_TOKEN = re.compile(
    r"(?P<iso>p(?=t?\d)[\dymwdths.]++(?<!\.)\b)"
    r"|(?P<ordinal>\d++(?:st|nd|rd|th)\b)"
    r"|\d{4}-\d\d?-\d\d?(?!\d)|\d\d?-\d\d?-(?:\d{4}|\d\d)(?![\d:])|(?:(?<!\S)\.)?\d++(?:[:./,]\d++)*+"
    r"|(?P<meridiem>[ap](?:\. ?m\b\.?| m\b))"
    r"|(?P<oclock>o ?'? ?clock\b)"
    r"|(?<=\d)[a-z]++|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+(?=\d)"
    r"|[぀-鿿가-힣]|[^\W\d]\w*+|(?<=\w)'s\b|\S"
)
_FRACTION = re.compile(rf"1/2|[12]/3|[13]/4|[{VULGAR_FRACTIONS}]")
_ALSO_WORDS = {"sat": "saturday", "sun": "sunday", "wed": "wednesday"}
_BEFORE_A_WEEKDAY = frozenset("on next this last coming by until till from every thru -".split())
_AFTER_A_WEEKDAY = frozenset([*MONTHS, *"morning afternoon evening night next week -".split()])
_NEVER_BEFORE_A_WEEKDAY = frozenset("the i we he she they you who it was were".split())
_BARE_COUNTS = {"quarter": "0.25", "couple": "2"}
_STARTS_A_NUMBER = NUMBER_WORDS | {"a", "an", "point"}


class Wording:
    """The respelled `text`, and what is needed to read it. Places are offsets into that text."""

    def __init__(self, typed: str, now: datetime, locale: Locale) -> None:
        self.typed, self.today, self.locale = typed, now.date(), locale
        self.now, self.zone = now.replace(tzinfo=None), now.tzinfo
        self.folded = folded(typed)
        tokens = [*_tokens(self.folded)]
        if locale.language != "en":
            tokens = translated(tokens, locale.language)
        self.tokens = [*_with_digits([*_respelled(tokens, typed)], locale.decimal_mark)]
        self.words = [token.word for token in self.tokens]
        self.text = "".join(word + " " for word in self.words)
        self.places = [0, *accumulate(len(word) + 1 for word in self.words)]
        self._token_at = {place: k for k, place in enumerate(self.places)}

    def word(self, place: int, step: int = 0) -> str:
        """The word at a place, or so many words from it."""
        k = self._token_at[place] + step
        return self.words[k] if 0 <= k < len(self.words) else ""

    def next_place(self, place: int) -> int:
        return self.places[self._token_at[place] + 1]

    def previous_place(self, place: int) -> int:
        return self.places[max(self._token_at[place] - 1, 0)]

    def place_after(self, offset: int) -> int:
        """The place of the first word that ends after an offset into the typed text."""
        return self.places[bisect_right(self.tokens, offset, key=lambda token: token.end)]

    def typed_end(self, place: int) -> int:
        """Where in the typed text the word before a place ends."""
        return self.tokens[self._token_at[place] - 1].end if place else 0

    def typed_word(self, place: int) -> str:
        is_last = place == len(self.text)
        return (
            "" if is_last else self.typed[slice(*self.typed_bounds(place, self.next_place(place)))]
        )

    def typed_bounds(self, start: int, end: int) -> tuple[int, int]:
        return self.tokens[self._token_at[start]].start, self.tokens[self._token_at[end] - 1].end

    def is_in_words(self, place: int) -> bool:
        """Whether the number at a place was spelled out."""
        return self.typed[self.tokens[self._token_at[place]].start].isalpha()

    def has_noun(self, place: int) -> bool:
        """Whether a number that ends here may be counting something."""
        word = self.word(place)
        is_known = word in FUNCTION_WORDS or not word.isascii()
        return self.has_measure(place) or (word.isalpha() and not is_known)

    def has_measure(self, place: int) -> bool:
        """Whether a number that ends here is evidently counting something."""
        word = self.word(place)
        is_plural = len(word) > 3 and word[-1] == "s" and word not in FUNCTION_WORDS
        return word in MEASURES or word in UNITS or is_plural


def _tokens(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        word = match[0]
        if match.lastgroup == "ordinal":
            word = word[:-2] + "th"
        elif match.lastgroup == "meridiem":
            word = word[0] + "m"
        elif match.lastgroup == "oclock":
            word = "oclock"
        yield Token(word, *match.span())


def _respelled(tokens: list[Token], typed: str) -> Iterator[Token]:
    """The tokens in their usual spellings, without the marks that mean nothing."""
    padded = [Token("", -1, -1), *tokens, Token("", -1, -1)]
    for before, token, after in zip(padded, tokens, padded[2:], strict=False):
        word, left = token.word, SPELLINGS.get(before.word, before.word)
        right = SPELLINGS.get(after.word, after.word)
        if word == "-" and before.end == token.start and token.end == after.start:
            is_numeric = left[0].isdecimal() and right[0].isdecimal() and "/" not in right
            if not is_numeric and left not in ("am", "pm", "noon", *WEEKDAYS, *_ALSO_WORDS):
                continue
        is_short = left != before.word or left in _ALSO_WORDS
        if word == "." and is_short and (right[:1].isdecimal() or right in (*MONTHS, ",", "the")):
            continue
        if word in _ALSO_WORDS and _is_a_weekday(left, typed[token.start], right):
            word = _ALSO_WORDS[word]
        if word in ("a", "p") and before.end == token.start and left[0].isdecimal():
            word += "m" if ":" in left or word == "p" else "_"  # "seat 7a" is no time
        for part in SPELLINGS.get(word, word).split():
            yield Token(part, token.start, token.end)


def _is_a_weekday(before: str, initial: str, after: str) -> bool:
    """Whether "sat", "sun" or "wed" between these words is a day."""
    if before in _NEVER_BEFORE_A_WEEKDAY:
        return False
    is_led = before in _BEFORE_A_WEEKDAY or before in ("am", "pm")
    is_followed = after in _AFTER_A_WEEKDAY or after[:1].isdecimal() or after in ("at", "the")
    stands_free = not after.isalpha() or after in FUNCTION_WORDS
    return is_led or is_followed or (stands_free and (initial.isupper() or not before))


def _with_digits(tokens: list[Token], decimal_mark: str) -> Iterator[Token]:
    grammar = NumberWords([_as_number_word(token.word, decimal_mark) for token in tokens])
    k = 0
    while k < len(tokens):
        word, end = _number_at(k, grammar) or (tokens[k].word, k + 1)
        yield Token(word, tokens[k].start, tokens[end - 1].end)
        k = end


def _as_number_word(word: str, decimal_mark: str) -> str:
    if _FRACTION.fullmatch(word):
        return plain_fraction(word)
    if not word.lstrip(".")[:1].isdecimal():
        return word
    if not re.fullmatch(r"[\d.,]{1,20}", word):
        return "#"
    return word if word.isdecimal() else read_digits(word, decimal_mark) or "#"


def _number_at(k: int, grammar: NumberWords) -> tuple[str, int] | None:
    """Digits for the number at word `k`. Unless it counts a unit, "seven thirty" stays two."""
    word = grammar.word(k)
    if word in ("oh", "o", "zero") and (digit := grammar.below_hundred(k + 1)) and digit[0] < 10:
        is_hundreds = grammar.word(k + 2) == "hundred"
        return f"0{digit[0]}" + "00" * is_hundreds, k + 2 + is_hundreds
    if word not in _STARTS_A_NUMBER and not word[0].isdecimal():
        return None
    if ordinal := grammar.ordinal(k):
        return f"{ordinal[0]}th", ordinal[1]
    if word in _BARE_COUNTS and grammar.word(k + 1) in UNITS:
        return _BARE_COUNTS[word], k + 1
    value, end = grammar.amount(k) or (None, k)
    if value is not None:
        unit = end + (grammar.word(end) == "of" and (value < 1 or "couple" in grammar.words[k:end]))
        unit += grammar.word(unit) in ("a", "an") and value < 1
        if grammar.word(unit) in UNITS:  # "0600 hours" keeps its zero
            return word if word.isdecimal() and end == k + 1 else spelled(value) or str(value), unit
        is_large = value >= 1000 or "hundred" in grammar.words[k:end]
        if is_large and value.denominator == 1 and end > k + 1:
            return str(value), end
    small = grammar.below_hundred(k)
    return (str(small[0]), small[1]) if small else None
