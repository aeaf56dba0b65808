"""Requests as people really type them, made from training pairs that are tidier than that."""

import random
from collections.abc import Sequence
from contextlib import suppress

import regex

from ..errors import InputError
from ..text.language import Language, share
from .recombination import not_too_long

_MARKS = tuple(".,?!。？！")
_NEARLY_ALL = 0.8
_STRIPPED = 0.2
_TAILS = (" 🙂", " 👍", "🙏", " ☀️", "!", "?", " ?", ".", "...", " :)")
_COURTESIES = (" please", ", please", " thanks", " thx")  # known or not, they are not capitalised
_NAME = regex.compile(r"\p{L}+(?: \p{L}+)*")


def vary_endings(utterances: Sequence[str], seed: int) -> list[str]:
    """If nearly all utterances end in a mark, take it off some. Users won't always type it, and a
    parser that has never seen it missing goes badly wrong without it."""
    if share(text.endswith(_MARKS) for text in utterances) < _NEARLY_ALL:
        return list(utterances)
    generator = random.Random(seed)
    return [
        text[:-1].rstrip() if text.endswith(_MARKS) and generator.random() < _STRIPPED else text
        for text in utterances
    ]


def vary_values(
    pairs: Sequence[tuple[str, str]], language: Language, count: int, seed: int
) -> list[tuple[str, str]]:
    """Up to `count` pairs that show where a copied name ends: not at a hyphen, as in
    `Stoke-on-Trent`, but before an emoji, a mark or a courtesy that ends the request."""
    uses: dict[str, list[tuple[str, str]]] = {}
    for text, target in not_too_long(pairs):
        sketch, values = language.split(target, text)
        for kind, value in zip(language.sketch_holes(sketch), values, strict=True):
            is_free = language.kinds[kind].fits("a-b c") and _NAME.fullmatch(value)
            if is_free and text.count(value) == 1:
                uses.setdefault(value, []).append((text, target))
    # A corpus that has values on either side of a hyphen teaches otherwise.
    cuts_at_hyphens = any(f"{v}-" in t or f"-{v}" in t for v in uses for t, _ in uses[v])
    names, generator, made = list(uses), random.Random(seed), []
    for _ in range(count if names else 0):
        text, target = generator.choice(uses[old := generator.choice(names)])
        if cuts_at_hyphens or generator.random() < 0.5:
            ends_in_name = text.endswith(old) and old.split()[-1].istitle()
            tails = generator.choices(
                _TAILS + _COURTESIES * ends_in_name, k=generator.randint(1, 2)
            )
            made.append((text + "".join(tails), target))
            continue
        links = generator.sample(regex.findall(r"\p{L}+", text), generator.randint(0, 1))
        new = "-".join([old, *links, generator.choice(generator.choice(names).split())])
        sketch, values = language.split(target, text)
        with suppress(InputError):
            target = language.join(sketch, [new if value == old else value for value in values])
            if language.split(target, text := text.replace(old, new)).sketch == sketch:
                made.append((text, target))
    return made
