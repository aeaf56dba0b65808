"""Recognising the values of a list in a request."""

import random
import string

import pytest

from c2f_hf.schema.value_lists import ValueIndex, listed
from c2f_hf.text.words import Utterance

VALUES = [
    "Living Room",
    "wi_fi",
    "Zürich",
    "C#",
    "C",
    "fan",
    "Gate 12B",
    "Lucca",
    "Lucia",
    "EUR",
    "北京",
]


def found(text, values=VALUES, known=()):
    forms, utterance = listed(values), Utterance(text)
    mentions = ValueIndex([("a", forms)]).mentions(utterance, set(known).__contains__)
    return {utterance.span(words[0], words[-1]): forms[value][0] for words, value in mentions}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dim the LIVING room", {"LIVING room": "Living Room"}),
        ("dim the livingroom", {"livingroom": "Living Room"}),
        ("dim a livign room now", {"livign room": "Living Room"}),
        ("Wi-Fi in zurich", {"Wi-Fi": "wi_fi", "zurich": "Zürich"}),
        ("learn c#", {"c#": "C#", "c": "C"}),
        ("all fans", {"fans": "fan"}),
        ("pay 5 euros or €6", {"euros": "EUR", "€": "EUR"}),
        ("去北京吧", {"北京": "北京"}),
        ("the van", {}),  # too short to be a typo
        ("to gate 13B", {}),  # a digit is no typo
        ("to Lucda", {}),  # as near to one as to the other
    ],
)
def test_a_value_is_found_in_any_spelling_but_never_guessed(text, expected):
    assert found(text) == expected


def test_a_known_word_is_no_typo():
    assert found("at night", ["light"]) == {"night": "light"}
    assert found("at night", ["light"], known=["at", "night"]) == {}


def test_any_one_slip_is_found_among_ten_thousand():
    generator = random.Random(0)
    values = ["".join(generator.choices(string.ascii_lowercase, k=9)) for _ in range(10_000)]
    index = ValueIndex([("a", values)])
    for value in [value for value in values if value[-1] not in "aeiouy"][:100]:  # as names differ
        k = generator.randrange(8)
        head, one, two, tail = value[:k], value[k], value[k + 1], value[k + 2 :]
        for slip in (two, two + one, "q" + two, one + "q" + two):
            assert [own for _, own in index.nearest(head + slip + tail)] == [value]
