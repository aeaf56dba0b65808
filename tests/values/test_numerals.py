"""Finding and reading numbers."""

import dataclasses
import json
import random
from decimal import Decimal

import pytest
from babel.numbers import format_decimal

from c2f_hf.errors import InputError
from c2f_hf.values.locales import Locale
from c2f_hf.values.numbers.numerals import find_numbers
from tests.support import run_python, without


def values(text, locale="en-US", **options):
    """The value of each phrase, or "?" for one with no reading."""
    phrases = find_numbers(text, Locale.named(locale), **options)
    return " ".join(phrase.readings.get("number", "?") for phrase in phrases)


def table(rows):
    return [tuple(map(str.strip, row.split("|"))) for row in rows.strip().splitlines()]


# The brackets mark the one phrase.
WHOLE = """
    send $<12,500> to Mira | 12500
    $<1,099.95> | 1099.95
    pay <19.90>. | 19.90
    <64 000> steps | 64000
    transfer <48\u202f000> to Ines | 48000
    <2,40,000> rupees | 240000
    CHF <1'250.50> | 1250.50
    <18,5> degrees | 18.5
    <0,125> litres | 0.125
    <1.480,25> | 1480.25
    <1.000.000> | 1000000
    <1.250> | 1.250
    (about $<1,200>) | 1200
    <٤٥٠> | 450
    <２１> degrees | 21
    设置<20>度 | 20
    <08> | 8
    $<09.25> | 9.25
    $<.75> | 0.75
    Rs.<500> | 500
    <1e-3> | 1e-3
    $<4k> | 4000
    <2.5K> | 2500
    <3M> users | 3000000
    $<1.5m> | 1500000
    <5>m away | 5
    <5>km | 5
    <2bn> | 2000000000
    <2 lakh> | 200000
    <five grand> | 5000
    lend me <a grand> | 1000
    USD<64> | 64
    <20>° | 20
    <3>x faster | 3
    a <10>-minute timer | 10
    to <-6> degrees | -6
    <−14> | -14
    <-$5.50> | -5.50
    <minus eight> | -8
    <negative 6> | -6
    <6 degrees below zero> | -6
    plus or minus <5> | 5
    <Forty-Two> | 42
    <a hundred and six> | 106
    <nineteen hundred> | 1900
    <twenty-five hundred> | 2500
    <two hundred and fifty thousand> | 250000
    <one thousand, two hundred and five> | 1205
    <three million two hundred thousand and one> | 3200001
    <2 million 500 thousand> | 2500000
    <2.4 million> | 2400000
    <one point two million> | 1200000
    <a million and a half> | 1500000
    <one and a half million> | 1500000
    <a quarter of a million> | 250000
    <six point five> | 6.5
    <a hundred and one point five> | 101.5
    <three point one four> | 3.14
    <nine point ninety nine> | 9.99
    <20 point 05> | 20.05
    <point five> | 0.5
    <two and a half> | 2.5
    <two cups and a half> of rice | 2.5
    <an hour and a half> | 1.5
    <half> a kilo | 0.5
    <a dozen> | 12
    <two dozen> | 24
    <half a dozen> | 6
    <a couple> of eggs | 2
    <a couple hundred> | 200
    <three quarters> | 0.75
    <1 1/2> cups | 1.5
    <2½> | 2.5
    <½> | 0.5
    <five dollars and ten cents> | 5.1
    <twelve pounds fifty> | 12.5
    the <third> song | 3
    the <second> song | 2
    the <21st> floor | 21
    the <twenty-second> floor | 22
    a <twenty> second timer | 20
    the <hundred and first> | 101
    in <nineteen eighty-four> | 1984
    room <four oh two> | 402
"""

SEVERAL = """
    seven thirty | 7 30
    07:05 | 7 5
    5-10 | 5 10
    10 minus 6 | 10 6
    40.7 -74.0 | 40.7 -74.0
    f(1,2) | 1 2
    [1,200] | 1 200
    (3,4) | 3 4
    1,2,3 | 1 2 3
    2019,2020 | 2019 2020
    1920x1080 | 1920 1080
    rate it 4/5 | 4 5
    2 500ml bottles | 2 500
    555 123 4567 | 555 123 4567
    between one hundred and two hundred | 100 200
    between two thousand and three thousand | 2000 3000
    2 eggs and a half cup of milk | 2 0.5
    5-10k | ? 10000
    two or three hundred | ? 300
    from 500 to 2k | 500 2000
    half past seven | 7
    1.2.3 | ?
    10.0.0.1 | ?
    1,23,4567,890 | ?
    two thirds | ?
    a few hundred | ?
    1e999999 | ?
    x2 VY731 utf8 0x1F 1_000 v1.2 3rd_party |
    wait a second |
    a grand piano for someone |
"""


@pytest.mark.parametrize(("marked", "value"), table(WHOLE))
def test_a_number_is_read_whole(marked, value):
    text = marked.replace("<", "").replace(">", "")
    assert find_numbers(text) == [(marked.index("<"), marked.index(">") - 1, {"number": value})]


@pytest.mark.parametrize(("text", "expected"), table(SEVERAL))
def test_what_is_not_one_number_is_not_read_as_one(text, expected):
    assert values(text) == expected


def test_signs_can_be_left_out():
    assert values("-6, minus 7 and 8 below zero", signed=False) == "6 7 8 0"
    assert find_numbers("x = -6", signed=False)[0][:2] == (5, 6)


@pytest.mark.parametrize(
    ("locale", "text", "expected"),
    [
        ("de", "1.250 oder 1,250 oder 2.5", "1250 1.250 2.5"),
        ("de-DE", "auf minus zweiundzwanzig komma fünf Grad", "-22.5"),
        ("de", "2 Millionen", "2000000"),
        ("fr", "quatre-vingt-dix euros et vingt et un", "90 21"),
        ("es", "doscientos treinta y cinco", "235"),
        ("pl", "ten pokój ma 18,5", "18.5"),
    ],
)
def test_other_locales(locale, text, expected):
    assert values(text, locale) == expected


def test_a_locale_is_plain_data():
    assert Locale.named("en-US") == Locale()
    british = Locale.named("en_GB")
    assert (british.name, british.language, british.date_order) == ("en-GB", "en", "DMY")
    assert Locale(**json.loads(json.dumps(dataclasses.asdict(british)))) == british
    for name in ("xx-YY", "", "../en", None):
        with pytest.raises(InputError, match="unknown locale"):
            Locale.named(name)


@pytest.mark.parametrize("name", ["en_US", "en_IN", "de_DE", "de_CH", "fr_FR", "sv_SE", "pt_BR"])
def test_what_babel_writes_is_read_back(name):
    generator = random.Random(0)
    for _ in range(100):
        digits = generator.randrange(-(10**9), 10**9) // 10 ** generator.randrange(9)
        number = Decimal(digits).scaleb(-generator.randrange(4))
        assert Decimal(values(f"x {format_decimal(number, locale=name)} x", name)) == number


def test_any_text_gives_ordered_phrases_of_json_numbers():
    generator = random.Random(0)
    pieces = (
        "one twenty hundred thousand million a half and point oh minus below zero second third "
        "dollars cents k M e 0 1 12 000 1/2 ½ ² ٣ 万 İ $ - , . ' / ( ) [ _ dozen couple of"
    ).split() + [" "] * 20
    locales = [Locale(), Locale.named("de")]
    texts = ["".join(generator.choices(pieces, k=12)) for _ in range(600)]
    texts += [" ".join(generator.choices(pieces, k=12)) for _ in range(600)]
    for text in [*texts, "9" * 5000, "one " * 2000, "1," * 2000, "million " * 2000]:
        end = 0
        for phrase in find_numbers(text, generator.choice(locales)):
            assert end <= phrase.start < phrase.end <= len(text), text
            assert all(type(json.loads(v)) in (int, float) for v in phrase.readings.values()), text
            end = phrase.end


def test_english_needs_no_library():
    code = "from c2f_hf.values.numbers.numerals import find_numbers; assert find_numbers('two')"
    run_python("-c", without("babel", "text_to_num") + code)
