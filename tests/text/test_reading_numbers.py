"""Numbers as people write them, in every target language and with no schema."""

import json

import pytest

from c2f_hf import C2FTokenizer, Parser, train
from c2f_hf.text.vocabulary import UNKNOWN
from tests.support import write_pairs

TARGETS = {
    "python": "heat({})",
    "sql": "SELECT room FROM sensor WHERE degrees > {}",
    "json": '{{"degrees": {}}}',
    "lambda": "( heat {} )",
    "generic": "heat(degrees={})",
}
SAID = {
    "$12,500": "12500",
    "2,40,000": "240000",
    "1.480,25": "1480.25",
    "18,5": "18.5",
    "٤٥٠": "450",
    "$4k": "4000",
    "USD64": "64",
    "twenty one": "21",
    "a dozen": "12",
    "20 point 5": "20.5",
}


def tokenizer_for(language, pairs=()):
    pairs = [*((f"heat to {k} now", TARGETS[language].format(k)) for k in (7, 30, 8.5)), *pairs]
    return C2FTokenizer.from_pairs(*zip(*pairs, strict=True), language=language)


@pytest.mark.parametrize("language", TARGETS)
def test_a_number_is_copied_as_its_numeral(language):
    tokenizer = tokenizer_for(language)
    for said, numeral in SAID.items():
        text, target = f"heat to {said} now", TARGETS[language].format(numeral)
        labels = tokenizer(text, target)["labels"]
        assert tokenizer.codec.copied(labels)[-1], said
        assert tokenizer.target_language.equal(tokenizer.decode(labels, source=text), target)


def test_the_encoder_sees_a_bare_numeral_and_text_is_copied_as_typed():
    tokenizer = tokenizer_for("json", [("play Nine Lives", '{"song": "Nine Lives"}')])
    assert tokenizer("heat to thirty now") == tokenizer("heat to 30 now")
    text, target = "play Twenty One Miles", '{"song": "Twenty One Miles"}'
    assert tokenizer.decode(tokenizer(text, target)["labels"], source=text) == target


@pytest.mark.parametrize(("text", "part"), [("12,500", 500), ("minus 6", 6), ("1.2.3", 1.2)])
def test_a_part_of_a_number_cannot_be_copied(text, part):
    tokenizer = tokenizer_for("json")
    labels = tokenizer(f"heat to {text}", json.dumps({"degrees": part}))["labels"]
    assert labels[-1] == len(tokenizer.vocabularies.sketch) + UNKNOWN


def test_pairs_that_cut_values_from_within_numbers_are_believed():
    pairs = [(f"go to {k},250", f'{{"x": {k}, "y": 250}}') for k in range(4)]
    assert tokenizer_for("json", pairs).tokenize("go to 9,300") == ["go", "to", "9", ",", "300"]


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("if count is greater than integer 1,000", "if count > 1000:"),
        ("if x equals integer minus 8", "if x == -8:"),
        ("increment n by a dozen", "n += 12"),
        ("return first element of key.", "return key[0]"),
    ],
)
def test_the_shipped_parser_reads_them_and_keeps_its_own_uses(text, program, parser):
    assert parser(text)["output"] == program


def test_with_no_schema_a_value_that_is_always_said_is_never_remembered(tmp_path):
    people = ["Mira", "Noor", "Keiko", "Yusuf"]
    pairs = [(f"pay {p} {k + 7}", {"to": p, "amount": k + 7}) for k, p in enumerate(people * 2)]
    pairs += [(f"volume {k}", {"level": k}) for k in (3, 8, 20, 55)] + [("mute", {"level": 0})] * 2
    path = write_pairs(tmp_path / "pairs.csv", [(text, json.dumps(own)) for text, own in pairs])
    settings = {"hidden_size": 32, "embedding_size": 16, "num_train_epochs": 30, "dropout": 0.1}
    train(
        path,
        output_dir=tmp_path / "parser",
        encoder="none",
        validation_share=0,
        learning_rate=1e-2,
        **settings,
    )
    results = Parser.from_pretrained(tmp_path / "parser")(["pay Noor", "mute", "pay Noor ten"])
    assert [json.loads(result["output"]) for result in results] == [
        {"to": "Noor"},
        {"level": 0},
        {"to": "Noor", "amount": 10},
    ]
