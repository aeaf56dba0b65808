"""Casing, typography, and where words are cut."""

import pytest

from c2f_hf import C2FTokenizer, Parser, train
from tests.support import write_pairs

TOWNS = "Ghent,Kyoto,Cork,Tartu,Dunedin,Windhoek,San Remo,Port Louis".split(",")
PEOPLE = "Mira,Noor,Keiko,Yusuf,Omar Diallo".split(",")
CALLS = [
    *((f"forecast for {town}", f'{{"call": "weather", "town": "{town}"}}') for town in TOWNS),
    *((f"what's the sky in {town}", f'{{"call": "weather", "town": "{town}"}}') for town in TOWNS),
    *(
        (f"pay {name} {k + 7} dollars", f'{{"call": "pay", "to": "{name}", "amount": {k + 7}}}')
        for k, name in enumerate(PEOPLE * 2)
    ),
    *(
        (
            f"track {line}{k * 37 + 5}",
            f'{{"call": "flight", "line": "{line}", "number": {k * 37 + 5}}}',
        )
        for k, line in enumerate("QX HB RN KD PJ LM TZ BA".split())
    ),
    ('play "The Sky"', '{"call": "play", "song": "The Sky"}'),
]


def tokenizer_for(pairs):
    return C2FTokenizer.from_pairs(*zip(*pairs, strict=True))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("Pay Noor 9 dollars", "pay Noor 9 dollars"),
        ("PAY Noor 9 DOLLARS", "pay Noor 9 dollars"),
        ("What’s The Sky In Lucca", "what's the sky in Lucca"),
        ("whatʼs the sky in Lucca", "what's the sky in Lucca"),
        ("ｆｏｒｅｃａｓｔ 𝐟𝐨𝐫 Lucca", "forecast for Lucca"),
        ("play “Glass Hours”", 'play "Glass Hours"'),
        ("play ”Glass Hours”", 'play "Glass Hours"'),
        ("play «Glass Hours»", 'play "Glass Hours"'),
    ],
)
def test_the_encoder_sees_no_difference(typed, plain):
    tokenizer = tokenizer_for(CALLS)
    for field in ("input_ids", "feature_ids"):
        assert tokenizer(typed)[field] == tokenizer(plain)[field]


@pytest.mark.parametrize("text", ["forecast for Pay Cove", 'play "Pay For The Sky"'])
def test_a_capital_that_may_mark_a_name_stays(text):
    assert "Pay" in tokenizer_for(CALLS).codec.cut(text).read_as


@pytest.mark.parametrize("song", ["Don’t Pay", "Pay", "ＡＢＣ – 1"])
def test_a_value_is_still_copied_as_typed(song):
    tokenizer, target = tokenizer_for(CALLS), f'{{"call": "play", "song": "{song}"}}'
    for text in (f"play “{song}”", f"{song} play"):
        assert tokenizer.decode(tokenizer(text, target)["labels"], source=text) == target


def test_words_are_cut_inside_only_where_values_are():
    assert tokenizer_for(CALLS).tokenize("track VY731 a_b") == ["track", "VY", "731", "a_b"]
    names = [(f"drop row_{n}x{k}", f"del row_{n}x{k}") for k, n in enumerate("abcdefgh")]
    assert tokenizer_for(names).tokenize("drop row_a1") == ["drop", "row_a1"]
    orders = [(f"show ORD_{k}", f'{{"order": {k}}}') for k in range(11, 15)]
    assert tokenizer_for(orders).tokenize("show ORD_77") == ["show", "ORD", "_", "77"]


def test_continuing_on_chinese_reads_old_text_as_before(django, tmp_path):
    old = django.tokenizer
    new = old.grown(["调用函数f", "删除 cache", "返回总数"], ["f()", "del cache", "return 总数"])
    new.save_pretrained(tmp_path)
    for tokenizer in (new, C2FTokenizer.from_pretrained(tmp_path)):
        for text in ("call the function 函数名", "return 总数", "substitute '删除' for a函数"):
            assert tokenizer.tokenize(text) == old.tokenize(text)
        assert tokenizer.tokenize("调用函数g") == [*"调用函数g"]
        assert tokenizer.tokenize("删除 rows") == ["删", "除", "rows"]


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("Append total to the list sums", "sums.append(total)"),
        ("APPEND total TO THE LIST sums", "sums.append(total)"),
        ("if name equals ‘abc’", "if name == 'abc':"),
        ("if name equals “abc”", "if name == 'abc':"),
        ("Node is an instance of the class Leaf.", "Node = Leaf()"),
    ],
)
def test_the_shipped_parser_reads_past_casing_and_typography(text, program, parser):
    assert parser(text)["output"] == program


def test_a_trained_parser_finds_the_ends_of_values(tmp_path):
    settings = {"num_train_epochs": 30, "hidden_size": 48, "embedding_size": 32, "variation": 1.0}
    train(write_pairs(tmp_path / "calls.csv", CALLS), output_dir=tmp_path, **settings)
    weather = '{{"call": "weather", "town": "{}"}}'.format
    expected = {
        "forecast for Lucca 🎉": weather("Lucca"),
        "forecast for Lucca?!": weather("Lucca"),
        "Forecast for Stoke-on-Trent": weather("Stoke-on-Trent"),
        "Pay Rafael 40 dollars": '{"call": "pay", "to": "Rafael", "amount": 40}',
        "track VY731": '{"call": "flight", "line": "VY", "number": 731}',
    }
    results = Parser.from_pretrained(tmp_path)(list(expected))
    assert [result["output"] for result in results] == list(expected.values())


def test_cutting_inside_words_takes_no_request_past_the_limit():
    assert len(tokenizer_for(CALLS).tokenize("VY731 " * 2_000)) == 2_000
