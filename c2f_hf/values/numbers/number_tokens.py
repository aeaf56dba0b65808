"""Cutting a text into the words, numerals and marks from which numbers are read."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import NamedTuple

from ..locales import Locale
from .digits import MAX_DIGITS, folded, read_digits
from .number_words import SCALES

UNREADABLE = "<unreadable>"
VULGAR_FRACTIONS = "¼-¾⅐-⅞"

_TEXT2NUM_LANGUAGES = frozenset("da de es fr it nl pt".split())

_CURRENCIES = (
    "usd|eur|gbp|jpy|cny|rmb|inr|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|brl|mxn|zar|sgd|hkd|krw"
    "|rub|aed|sar|ngn|kes|idr|myr|thb|ils|rs|rp|kr"
)
_SHORT_SCALES = {"m": "million", "mm": "million", "b": "billion"}
_MINUS = frozenset("minus moins menos meno min".split())


class Token(NamedTuple):
    word: str  # in lower case; a numeral as in JSON, or as "3/4"
    start: int
    end: int


@cache
def _scanner() -> re.Pattern[str]:
    letter = "[a-zß-öø-ӿ]"  # of the scripts in which digits may be part of a name
    kinds = {
        "currency": rf"(?:{_CURRENCIES})(?=\d)|(?<=\d)x(?=\d)",
        "word": rf"(?:{letter}|_)++(?:\d\w*+(?:\.\d++)*+|'(?!s\b){letter}++)?",
        "name": rf"0x\w+|\d++(?!e\d++\b|x\d)(?:{letter}++\d|{letter}*+_)\w*",
        "fraction": r"(?<!/)(?:1/2|[12]/3|[13]/4|[1357]/8|(?:1?[135]|[79])/(?:16|32))(?![\d/])",
        "vulgar": f"[{VULGAR_FRACTIONS}]",
        # Spaces group digits, but not in a telephone number or in "2 500ml bottles".
        "spaced": r"(?<!\d[ :/-])[1-9]\d{0,2}(?: \d{3})++(?:[.,]\d++)?+"
        rf"(?![ :/-]?\d|(?<!000){letter})",
        "digits": r"(?:(?<![a-z\d.)\]])\.)?\d++(?:[.,']\d++|[\xa0\u2009\u202f]\d{3}(?!\d))*+"
        r"(?:e[-+]?\d++)?",
        "hyphen": r"(?<=[a-z])-(?=[a-z])|(?<=\d)-(?=\d/\d)",
        "mark": r"\S",
    }
    return re.compile("|".join(f"(?P<{kind}>{source})" for kind, source in kinds.items()), re.A)


def number_tokens(text: str, locale: Locale) -> list[Token]:
    """The text's tokens. Another language's number words become numerals."""
    read = folded(text)
    tokens: list[Token] = []
    brackets: list[bool] = []  # for each open one, whether it holds a list
    for match in _scanner().finditer(read):
        kind, word, (start, end) = match.lastgroup, match[0], match.span()
        if kind in ("digits", "spaced"):
            is_list = any(brackets[-1:]) and not is_currency_sign(read[start - 1])
            is_list = is_list or read[start - 1 : start] + read[end : end + 1] == "()"
            tokens += _numerals(Token(word, start, end), locale, is_list)
        elif kind == "vulgar":
            tokens.append(Token(plain_fraction(word), start, end))
        elif kind == "name":
            tokens.append(Token("_" + word, start, end))
        elif word in _SHORT_SCALES and _is_a_scale(text[start:end], start, tokens):
            tokens.append(Token(_SHORT_SCALES[word], start, end))
        elif kind != "hyphen" and not word.isspace():
            tokens.append(Token(word, start, end))
            if word in "([{":
                brackets.append(word != "(" or read[start - 1 : start].isalnum())
            elif word in ")]}":
                del brackets[-1:]
    return tokens if locale.language == "en" else _translated(tokens, read, locale.language)


def plain_fraction(word: str) -> str:
    """A character such as "½" as "1/2"."""
    return unicodedata.normalize("NFKC", word).replace("⁄", "/")


def is_currency_sign(word: str) -> bool:
    return len(word) == 1 and unicodedata.category(word) == "Sc"


def _is_a_scale(typed: str, start: int, before: list[Token]) -> bool:
    """Whether a letter is a multiplier, as in "2M" and "$2m", and not a unit, as in "2m"."""
    if not before or not before[-1].word[0].isdecimal():
        return False
    sign = before[-2].word if len(before) > 1 else ""
    is_money = is_currency_sign(sign) or sign in _CURRENCIES.split("|")
    return is_money or (typed == "M" and before[-1].end == start)


def _numerals(run: Token, locale: Locale, is_list: bool) -> Iterator[Token]:
    """The one numeral that a run is, or those that it lists."""
    spelling = read_digits(run.word, locale.decimal_mark)
    if spelling and not (is_list and "," in run.word):
        # Leading zeros matter in "20 point 05".
        yield run._replace(word=run.word if run.word.isdecimal() else spelling)
    elif re.search("[,']", run.word) and (is_list or not re.search(r",\d{3}\b|,00", run.word)):
        for item in re.finditer("[^,']+", run.word):
            word = read_digits(item[0], ".") or UNREADABLE
            yield Token(word, run.start + item.start(), run.start + item.end())
    else:
        yield run._replace(word=UNREADABLE)


class _Spoken(NamedTuple):
    """A token as text2num takes it."""

    word: str

    def text(self) -> str:
        return self.word

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return False


def _translated(tokens: list[Token], read: str, language: str) -> list[Token]:
    """The tokens as the English grammar can read them: no word stays that only looks English."""
    result = [token._replace(word=_in_english(token.word)) for token in tokens]
    scales = {str(size): word for word, size in SCALES.items() if size >= 1000}
    words = [read[token.start : token.end] for token in tokens]
    for first, end, numeral in reversed(foreign_numbers(words, language)):
        word = numeral.removesuffix("th")
        word = scales.get(word, word) if end - first == 1 else word
        result[first:end] = [Token(word, tokens[first].start, tokens[end - 1].end)]
    return result


def foreign_numbers(words: list[str], language: str) -> list[tuple[int, int, str]]:
    """Where each run of number words starts and ends, and its digits: "22.5" or "3th"."""
    if language not in _TEXT2NUM_LANGUAGES:
        return []
    numbers = []
    for found in import_module("text_to_num").find_numbers([*map(_Spoken, words)], language, 0):
        digits = re.match(r"\d+(?:[.,]\d+)?", found.text)
        if digits and len(digits[0]) <= MAX_DIGITS:
            numeral = digits[0].replace(",", ".") + "th" * found.is_ordinal
            numbers.append((found.start, found.end, numeral))
    return numbers


def _in_english(word: str) -> str:
    if word in _MINUS:
        return "minus"
    return "_" + word if word.isascii() and word.isalpha() and word != "k" else word
