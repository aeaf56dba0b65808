"""New pairs made from parts of the training pairs, for corpora too small to show every combination.

A copied value marks a place where an utterance and its target can both be changed. It is replaced
by another value seen in such a place, or by a phrase: from "rivers in ohio" and "rivers in the
largest state" it follows what "the largest state" stands for, wherever "ohio" could stand.
"""

import random
import statistics
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ..errors import InputError
from ..text.language import Language, Token, apart
from ..text.words import Utterance

_CONTEXT = 2  # sketch tokens before a value that tell what sort of value it is
_MOST_REPLACED = 4  # sketch tokens around a value that a phrase may take the place of
_MOST_WORDS = 40  # of an utterance that is searched for phrases
_SHORT, _LONG = 1_000, 10  # in characters, and in lengths of the median pair
_BLANK = "\0"

Tokens = tuple[Token, ...]


class _Place(NamedTuple):
    """A value that occurs once in its utterance, which is `before + value + after`."""

    before: str
    value: str
    after: str
    tokens: Tokens
    sort: tuple[str, ...]


class _Rule(NamedTuple):
    """Say `phrase` instead of a value, and write `new` for `old`, where the value is blanked."""

    phrase: str
    old: Tokens
    new: Tokens


def recombine(
    pairs: Sequence[tuple[str, str]], language: Language, count: int, seed: int
) -> list[tuple[str, str]]:
    """Up to `count` new (utterance, target) pairs, each with an utterance not seen before."""
    rows = [
        (Utterance(text), _tokens(language, text, target)) for text, target in not_too_long(pairs)
    ]
    places = [place for row in rows for place in _places(*row, language.is_over_tables)]
    values: dict[tuple[str, ...], dict[str, None]] = {}
    for place in places:
        values.setdefault(place.sort, {})[place.value] = None
    rules = _find_rules(rows, places)

    generator, seen = random.Random(seed), {text for text, _ in pairs}
    made: list[tuple[str, str]] = []
    for _ in range(10 * count if places else 0):
        place = generator.choice(places)
        if generator.random() < 0.5:
            phrase = generator.choice(list(values[place.sort]))
            tokens = _renamed(place.tokens, place.value, phrase)
        else:
            usable = [rule for sort in rules if place.value in values[sort] for rule in rules[sort]]
            if not usable:
                continue
            rule = generator.choice(usable)
            phrase, tokens = (
                rule.phrase,
                _replaced(_renamed(place.tokens, place.value, _BLANK), rule),
            )
        text = place.before + phrase + place.after
        if text not in seen and (target := _write(language, text, tokens)):
            seen.add(text)
            made.append((text, target))
            if len(made) == count:
                break
    return made


def not_too_long(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Those worth making others from. A pair with hundreds of values would crowd out the rest."""
    sizes = [len(text) + len(target) for text, target in pairs]
    most = max(_SHORT, _LONG * statistics.median(sizes or [0]))
    return [pair for pair, size in zip(pairs, sizes, strict=True) if size <= most]


def _tokens(language: Language, text: str, target: str) -> Tokens:
    return tuple(language.with_values(language.split(target, text)))


def _places(utterance: Utterance, tokens: Tokens, has_columns: bool) -> Iterator[_Place]:
    """Where a column is a hole, it is that hole's value which tells the next one's sort."""
    firsts: dict[str, int] = {}
    for position, (_, values) in enumerate(tokens):
        for value in values:
            firsts.setdefault(value, position)
    for value, position in firsts.items():
        if value and utterance.text.count(value) == 1:
            before, _, after = utterance.text.partition(value)
            if (
                len(before) in utterance.word_starting
                and len(before + value) in utterance.word_ending
            ):
                near = tokens[max(0, position - _CONTEXT) : position + 1]
                context = [token for token, _ in near] + [*near[0][1]] * has_columns
                yield _Place(
                    before, value, after, tokens, (*context, str(tokens[position][1].index(value)))
                )


def _find_rules(
    rows: Sequence[tuple[Utterance, Tokens]], places: Sequence[_Place]
) -> dict[tuple[str, ...], dict[_Rule, None]]:
    """For each sort of value, the phrases that stand where one does in otherwise equal pairs."""
    frames: dict[tuple[str, str], dict[Tokens, _Place]] = {}
    for place in places:
        if place.before or place.after:
            frames.setdefault((place.before, place.after), {})[
                _renamed(place.tokens, place.value, _BLANK)
            ] = place

    rules: dict[tuple[str, ...], dict[_Rule, None]] = {}
    for utterance, tokens in rows:
        text = utterance.text
        for first, last in combinations(
            range(len(utterance) if len(utterance) <= _MOST_WORDS else 0), 2
        ):
            frame = text[: utterance.starts[first]], text[utterance.ends[last] :]
            for blanked, place in frames.get(frame, {}).items():
                old, new = _difference(blanked, tokens)
                phrase = utterance.span(first, last)
                is_value = any(phrase in values for _, values in new)
                if len(old) <= _MOST_REPLACED and _has_blank(old) and not is_value:
                    rules.setdefault(place.sort, {})[_Rule(phrase, old, new)] = None
    return rules


def _difference(one: Tokens, other: Tokens) -> tuple[Tokens, Tokens]:
    """What is left of each without their common beginning and end."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _renamed(tokens: Tokens, old: str, new: str) -> Tokens:
    return tuple(
        (token, tuple(new if value == old else value for value in values))
        for token, values in tokens
    )


def _replaced(tokens: Tokens, rule: _Rule) -> Tokens:
    for start in reversed(range(len(tokens))):
        if tokens[start : start + len(rule.old)] == rule.old:
            tokens = tokens[:start] + rule.new + tokens[start + len(rule.old) :]
    return tokens


def _has_blank(tokens: Tokens) -> bool:
    return any(_BLANK in values for _, values in tokens)


def _write(language: Language, text: str, tokens: Tokens) -> str | None:
    """The target, if it is whole, well-formed and within the limits."""
    if _has_blank(tokens):
        return None
    sketch, values = apart(tokens)
    try:
        Utterance(text)
        language.check_sketch(sketch)
        target = language.join(sketch, values)
        return target if _tokens(language, text, target) == tokens else None
    except InputError:
        return None
