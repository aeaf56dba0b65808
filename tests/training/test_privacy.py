"""What a checkpoint holds of its training data. All these numbers and people are made up."""

import json

import pytest
from safetensors.numpy import load_file

from c2f_hf import C2FTokenizer, Parser, train
from c2f_hf.hub.packaging import export
from c2f_hf.text.privacy import looks_private
from tests.support import run_python
from tests.tables.support import PAIRS as QUERIES
from tests.tables.support import make_database
from tests.tools.support import PAIRS, SMALL, TOOLS, call, dataset, tool

QUICK = SMALL | {"hidden_size": 8, "num_train_epochs": 1}
TWICE = ["4111 7392 8163 5024", "zelda.quaint@mailbox.example", "DE89370400440532013000"]
TWICE += ["sk-live-Zk3Jq9WxT7bYp2", "17 Larkspur Road"]
SECRETS = (
    '"7392" "8163" zelda quaint mailbox de893 zk3jq larkspur xanthippe xanth swordfish 5550199'
)
SECRETS += " 90817263 4111739281635024"


def leaks(folder):
    files = [path for path in folder.rglob("*") if path.suffix in (".json", ".md", ".jsonl")]
    text = " ".join(path.read_text("utf-8") for path in files).lower()
    return [secret for secret in SECRETS.split() if secret in text]


def pairs(target):
    said = [(f"{verb} {to}", target(to)) for to in TWICE for verb in ("pay", "send it to")]
    said += [("pay Xanthippe", target("Xanthippe"))] * 2  # one request, twice
    said += [("pay 4111739281635024", target("4111739281635024"))]
    said += [
        (f"pay Mira, {my} password is swordfish, call 5550199", target("Mira"))
        for my in ("my", "the")
    ]
    return said + [(f"pay {my} landlord", target("ACC90817263")) for my in ("my", "the", "our")]


@pytest.mark.parametrize("tools", [None, TOOLS], ids=["plain", "tools"])
def test_neither_a_checkpoint_nor_its_export_holds_a_private_value(tools, tmp_path, caplog):
    data = dataset([*pairs(lambda to: call("pay", to=to)), *PAIRS[:12]])
    train(data, output_dir=tmp_path / "model", tools=tools, **QUICK)
    export(tmp_path / "model", tmp_path / "out", "payer")
    assert leaks(tmp_path) == []
    assert {"landlord", "mira"} <= json.loads((tmp_path / "model/vocab.json").read_text())[
        "words"
    ].keys()
    assert "'ACC90817263', look private" in caplog.text
    entries = Parser.from_pretrained(tmp_path / "model").codec.vocabularies.words
    embeddings = load_file(tmp_path / "model/model.safetensors")[
        "utterance_encoder.embedding.weight"
    ]
    assert not embeddings[[k for entry, k in entries.ids.items() if "<private" in entry]].any()


@pytest.mark.parametrize(
    "target",
    [
        "pay(to={!r})".format,
        "pay to={}".format,
        "SELECT 1 FROM a WHERE b = '{}'".format,
        lambda to: json.dumps({to if to[0].isdigit() and " " not in to else "to": to}),
    ],
    ids=["python", "generic", "sql", "keys"],
)
def test_nor_does_a_tokenizer_in_any_language(target, tmp_path):
    C2FTokenizer.from_pairs(*zip(*pairs(target), strict=True)).save_pretrained(tmp_path)
    assert leaks(tmp_path) == []


def test_nor_a_parser_over_tables_or_a_classifier(tmp_path):
    queries = [*pairs("SELECT id FROM customers WHERE name = '{}'".format), *QUERIES]
    shop = make_database(tmp_path / "shop.db")
    columns = dict(zip(("utterance", "target"), zip(*queries, strict=True), strict=True))
    data = type(dataset(PAIRS)).from_dict(columns)
    train(data, output_dir=tmp_path / "a", database=shop, recombination=0, variation=0, **QUICK)
    assert leaks(tmp_path) == []
    labelled = data.map(lambda row: {"target": str(len(row["utterance"]) % 2)})
    train(
        labelled,
        output_dir=tmp_path / "b",
        task="classification",
        num_train_epochs=1,
        hidden_size=8,
    )
    assert leaks(tmp_path) == ["xanthippe", "xanth"]  # which a label doesn't copy


def test_an_output_that_needs_a_withheld_value_is_refused_and_gets_no_other(tmp_path):
    accounts = {"landlord": "ACC90817263", "plumber": "cash"}
    data = dataset(
        [
            (f"{v} the {who}", call("pay", to=to))
            for who, to in accounts.items()
            for v in ("pay", "repay", "tip")
        ]
    )
    settings = QUICK | {
        "hidden_size": 16,
        "num_train_epochs": 40,
        "recombination": 0,
        "learning_rate": 2e-2,
    }
    train(data, output_dir=tmp_path / "a", **settings)
    landlord, plumber = Parser.from_pretrained(tmp_path / "a")(
        ["pay the landlord", "pay the plumber"]
    )
    assert not landlord["output"] and "looked private" in landlord["error"]
    assert "cash" in plumber["output"]
    train(data, output_dir=tmp_path / "b", keep_private=True, **settings)
    assert "ACC90817263" in Parser.from_pretrained(tmp_path / "b")("pay the landlord")["output"]

    # One that was saved before vocabularies were screened is screened as it is shared.
    assert leaks(export(tmp_path / "b", tmp_path / "kept", "kept")) == ["90817263"]
    vocabulary = json.loads((path := tmp_path / "b/vocab.json").read_text())
    del vocabulary["is_screened"]
    path.write_text(json.dumps(vocabulary))
    assert leaks(package := export(tmp_path / "b", tmp_path / "old", "old")) == []
    assert "cash" in run_python(
        "-c", "import old; print(old.load()('pay the plumber'))", cwd=package
    )


def test_the_users_own_lists_stay(tmp_path):
    tools = [tool("order", sku={"enum": ["AB90817263", "CD90817264"]})]
    data = dataset(
        [
            ("the usual", call("order", sku="AB90817263")),
            ("as ever", call("order", sku="AB90817263")),
        ]
    )
    train(data, output_dir=tmp_path, tools=tools, **QUICK)
    assert "AB90817263" in Parser.from_pretrained(tmp_path).codec.vocabularies.values.ids
    assert "CD90817264" in (tmp_path / "tools.json").read_text()


@pytest.mark.parametrize(
    ("texts", "is_private"),
    [
        ("VY731|ORD-4821|+44 20 7946 0958|555-0199|94107|10.0.0.12|SW1A 1AA|PIN 4821", True),
        ("https://shop.example/a|123-45-6789|3f2b8c1e-0a4d-4e5f-9b6a-7c8d9e0f1a2b|a1b2c3", True),
        ("2027-03-10T09:00|10/03/2027|86400|1000000|1200|19:30|1080p|utf8|b64encode|s0", False),
        ("ContentNotRenderedError|book_table|New York|12.50|PT1H30M|2 tickets one way", False),
    ],
)
def test_what_looks_private(texts, is_private):
    assert [text for text in texts.split("|") if looks_private(text) != is_private] == []
