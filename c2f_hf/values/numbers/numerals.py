"""Finding the phrases that state numbers, in digits or in words."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ..locales import EN_US, Locale
from .digits import folded, spelled
from .number_tokens import UNREADABLE, VULGAR_FRACTIONS, Token, is_currency_sign, number_tokens
from .number_words import MULTIPLIERS, NUMBER_WORDS, Amount, NumberWords

_DIGIT = re.compile(rf"[\d{VULGAR_FRACTIONS}]")
_WORD = re.compile("[a-z]+")


class Phrase(NamedTuple):
    """A part of a text that states a value.

    `readings` maps a tag to a value, the likeliest first. It is empty if the phrase looks like a
    value and can't be read.
    """

    start: int
    end: int
    readings: Mapping[str, str]


def find_numbers(text: str, locale: Locale = EN_US, *, signed: bool = True) -> list[Phrase]:
    """The numbers in a text, in order, each spelled as in JSON under the tag "number".

    Args:
        locale: Settles "1,250", and says in which language number words are.
        signed: If false, signs are left out of the phrases and of their values.
    """
    if locale.language == "en" and not _may_hold_a_number(text):
        return []
    tokens = number_tokens(text, locale)
    grammar = NumberWords([token.word for token in tokens])
    phrases, k, last_end = [], 0, -1
    while k < len(tokens):
        found = _number_at(k, grammar)
        if not found:
            k += 1
            continue
        first, (value, end) = k, found
        if signed:
            first = _sign_before(k, tokens, last_end)
            end = _sign_after(end, grammar)
            if value and (first, end) != (k, found[1]):
                value = "-" + value
        readings = {"number": value} if value else {}
        phrases.append(Phrase(tokens[first].start, tokens[end - 1].end, readings))
        k = last_end = end
    return phrases


def _may_hold_a_number(text: str) -> bool:
    return bool(_DIGIT.search(text)) or not NUMBER_WORDS.isdisjoint(_WORD.findall(folded(text)))


def _number_at(k: int, grammar: NumberWords) -> tuple[str | None, int] | None:
    """The spelling of the number that starts at word `k`, and the first word after it."""
    word = grammar.word(k)
    if word == UNREADABLE:
        return None, k + 1
    amount = grammar.amount(k)
    if not amount:
        return None
    if _may_share_a_multiplier(amount, grammar):
        return None, amount.end
    if amount.end == k + 1 and word[0].isdecimal() and "/" not in word:
        is_ordinal = grammar.word(k + 1) in ("st", "nd", "rd", "th")
        return str(int(word)) if word.isdecimal() else word, k + 1 + is_ordinal
    return None if amount.value is None else spelled(amount.value), amount.end


def _may_share_a_multiplier(amount: Amount, grammar: NumberWords) -> bool:
    """Whether it is like the "5" of "5-10k", which may be 5,000."""
    if not amount.value or grammar.word(amount.end) not in ("-", "to", "or"):
        return False
    other = grammar.amount(amount.end + 1)
    scale = MULTIPLIERS.get(grammar.word(other.end - 1)) if other else None
    return bool(other and other.value and scale and amount.value * scale < other.value)


def _sign_before(k: int, tokens: list[Token], last_end: int) -> int:
    """Where the number at token `k` starts, if its sign is counted."""
    sign = k - 1 - (k > 0 and is_currency_sign(tokens[k - 1].word))
    if sign < max(last_end, 0):
        return k
    word, start, end = tokens[sign]
    before = tokens[sign - 1] if sign else Token("", -1, -1)
    if word == "-":
        is_a_dash = before.end == start and (before.word[-1].isalnum() or before.word in ")]-%°>")
        return sign if end == tokens[sign + 1].start and not is_a_dash else k
    is_subtraction = word == "minus" and sign == last_end
    is_tolerance = [token.word for token in tokens[max(sign - 2, 0) : sign]] == ["plus", "or"]
    return sign if word in ("minus", "negative") and not (is_subtraction or is_tolerance) else k


def _sign_after(end: int, grammar: NumberWords) -> int:
    """Where a number ends, if a "degrees below zero" after it is counted."""
    k = end + (grammar.word(end) in ("degree", "degrees", "°"))
    k += grammar.word(k) in ("c", "f", "celsius", "fahrenheit")
    if grammar.word(k) != "below":
        return end
    if grammar.word(k + 1) in ("zero", "0"):
        return k + 2
    return end if grammar.word(k + 1)[:1].isalnum() else k + 1
