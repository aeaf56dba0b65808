"""Other words for an argument's value, so that a network learns its place and not the value."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import partial

from ..examples.tool_sets import Sampler, ToolSet
from ..languages.language_calls import NUMBER, TEXT
from ..tools.shapes import Slot
from ..values.dates.samples import sample_phrase


def samplers_of(tools: ToolSet, more: Mapping[str, Sequence[str]] = {}) -> dict[str, Sampler]:
    """From the examples' own values, the schemas' lists, and `more` texts for some places."""
    said: dict[str, list[str]] = {place: list(texts) for place, texts in more.items()}
    for example in tools.examples:
        for value in example.values:
            if value.token in (TEXT, NUMBER) and "|" not in example.words_of(value):
                said.setdefault(value.place, []).append(example.words_of(value))
    samplers: dict[str, Sampler] = {}
    for slot in tools.toolbox.shapes.slots:
        if slot.format:
            samplers[slot.place] = partial(_date, slot.format)
        elif slot.enum and slot.token == "STRING":
            samplers[slot.place] = partial(_choice, sorted(slot.enum))
        elif slot.enum is None and (texts := said.get(slot.place, []) + _listed(slot)):
            is_bounded = "maximum" in slot.schema or "minimum" in slot.schema or bool(slot.listed)
            samplers[slot.place] = partial(_text, texts, not is_bounded)
    return samplers


def _listed(slot: Slot) -> list[str]:
    return [spellings[0] for spellings in slot.listed.values()][:1_000]


def _date(format: str, generator: random.Random) -> tuple[str, None]:
    while re.match("yesterday|last ", phrase := sample_phrase(format, generator)):
        pass
    return phrase, None


def _choice(values: Sequence[str], generator: random.Random) -> tuple[str, str]:
    value = generator.choice(values)
    return generator.choice([value, value.lower()]).replace("_", " "), value


def _text(texts: Sequence[str], has_any_digits: bool, generator: random.Random) -> tuple[str, None]:
    def other_digit(digit: re.Match[str]) -> str:
        return digit[0] if digit[0] == "0" else generator.choice("123456789")

    text = generator.choice(texts)
    return re.sub("[0-9]", other_digit, text) if has_any_digits else text, None
