"""The shipped `sql`, and parsers of its kind."""

import functools
import json
import pickle
import random

import pytest
import torch

from c2f_hf import C2FConfig, InputError, Parser, explain, train
from c2f_hf.cli import main
from c2f_hf.hub.loading import load_model, load_pipeline
from c2f_hf.modeling import key_reading
from tests.support import ROOT, nearly, on_torch, write_pairs
from tests.tables.support import PAIRS, SCHEMA, make_database

TINY = ROOT / "tests/fixtures/queries_3"
NOW = "2026-07-15"
TEXTS = ["customers in sao paulo", "how many orders are in transit", "rivers", "播放 ' 12 --"]


_loaded = functools.cache(Parser.from_pretrained)


@pytest.fixture
def sql(downloaded):
    return _loaded("sql")


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("how many customers aren't in Paris?", [[3]]),
        ("customers in York or in the Trade group", [["Noor"], ["O'Hara"], ["Ines"]]),
        ("which product is the second cheapest?", [["Kettle"]]),
        ("customers with no boss", [["O'Hara"]]),
        ("how many customers have a shipped order?", [[2]]),
        ("what percentage of the orders were lost?", [[20.0]]),
        ("number of orders per year", [["2025", 1], ["2026", 4]]),
        ("how many orders were placed last quarter?", [[2]]),
        ("which customers have never placed an order?", [["O'Hara"], ["Ines"]]),
        ("which customers have more than one order?", [["Mira"], ["Noor"]]),
    ],
)
def test_it_answers_with_no_examples(question, rows, sql, shop):
    result = sql(question, database=shop, run=True, now=NOW, min_confidence=0)
    assert result["rows"] == rows, result["output"]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("what is Mira's phone number?", "doesn't seem to hold"),
        ("what is the median quantity?", "need more"),
        ("delete the lost orders", "need more"),
    ],
)
def test_it_says_why_it_has_no_query(question, reason, sql, shop):
    result = sql(question, database=shop, run=True, min_confidence=0.001)
    assert (result["output"], result["abstained"], "rows" in result) == ("", True, False)
    assert reason in result["refusal"]
    guess = sql(question, database=shop, min_confidence=0)
    assert guess["output"].startswith("SELECT") and guess["refusal"] == result["refusal"]
    assert result["refusal"].split("'")[0] in explain(sql, question, database=shop).to_html()


def test_a_description_gives_a_cryptic_name_its_meaning_and_its_unit(sql, tmp_path):
    path = make_database(
        tmp_path / "d.db",
        """CREATE TABLE dogs (name, x1, x2, x3);
        INSERT INTO dogs VALUES ('Rex', 9000, 7000, 8000), ('Pip', 2000, 3000, 9500);""",
    )
    notes = {"x1": "price", "x2": "weight, in grams", "x3": "steps walked"}
    result = sql("dogs that weigh over 5 kg", database=path, descriptions=notes, min_confidence=0)
    assert result["output"] == "SELECT name FROM dogs WHERE x2 > 5000"
    (file := tmp_path / "notes.json").write_text(json.dumps(notes))
    pairs = write_pairs(tmp_path / "pairs.csv", [("dogs that weigh over 5 kg", result["output"])])
    command = ["evaluate", "--model", "sql", "--test-file", str(pairs), "--database", str(path)]
    command += ["--fail-under", "100"]
    assert (main(command), main([*command, "--descriptions", str(file)])) == (1, 0)
    with pytest.raises(InputError, match="takes no descriptions"):
        Parser.from_pretrained(ROOT / "tests/fixtures/tables_2")("dogs", descriptions=notes)


def test_of_a_large_schema_it_reads_the_names_that_matter(sql):
    others = "".join(
        f"CREATE TABLE log_{k} ({', '.join(f'c{j} INT' for j in range(14))});" for k in range(9)
    )
    question = "names of the customers who ordered a quantity over 3"
    results = [sql(question, schema=text, min_confidence=0) for text in (SCHEMA, others + SCHEMA)]
    assert others.count(" INT") > key_reading.MOST_READ
    assert results[0]["output"] == results[1]["output"]
    assert "JOIN orders" in results[0]["output"]


def test_training_starts_from_it_and_keeps_its_refusals(downloaded, shop, tmp_path):
    (notes := tmp_path / "notes.json").write_text('{"rivers.length": "in km"}')
    settings = {"num_train_epochs": 1, "recombination": 4, "validation_share": 0, "rehearsal": 24}
    pairs = write_pairs(tmp_path / "pairs.csv", PAIRS)
    train(pairs, database=shop, descriptions=notes, output_dir=tmp_path / "own", **settings)
    own, start = Parser.from_pretrained(tmp_path / "own"), ROOT / "c2f_hf/checkpoints/sql"
    assert own.settings.calibration == C2FConfig.from_pretrained(start).calibration
    assert own("rivers longer than 500 miles", min_confidence=0)["output"].endswith("> 804.672")
    assert own("what is the median quantity?", database=shop)["refusal"]
    assert "descend from the `sql` parser" in (tmp_path / "own/README.md").read_text("utf-8")
    for path in (tmp_path / "own").iterdir():
        assert b"quaxolotl" not in path.read_bytes().lower(), path


@pytest.mark.parametrize("load", [Parser.from_pretrained, load_pipeline])
def test_a_stored_checkpoint_parses_as_it_did(load, shop):
    expected = json.loads((TINY / "expected.json").read_text("utf-8"))
    options = {"database": shop, "now": NOW, "min_confidence": 0}
    options["sketch"] = [result["sketch"] for result in expected.values()]
    assert load(TINY)(list(expected), **options) == nearly(expected.values(), 1e-3)


def test_graphs_layers_and_batches_agree(shop):
    parser, (network, tokenizer) = Parser.from_pretrained(TINY), load_model(TINY)
    wide = f"CREATE TABLE t ({', '.join(f'c{k} INT' for k in range(key_reading.MOST_READ + 9))})"
    for options in ({"database": shop}, {"schema": [wide, SCHEMA, SCHEMA, wide]}):
        options |= {"min_confidence": 0, "sketch": "SELECT COLUMN FROM WHERE COLUMN = VALUE"}
        together = parser(TEXTS, **options)
        assert on_torch(tokenizer, network)(TEXTS, **options) == nearly(together, 1e-3)
        assert pickle.loads(pickle.dumps(parser))(TEXTS, **options) == together
    assert parser(TEXTS[1], **options | {"schema": SCHEMA}) == nearly(together, 1e-3)[1]


def test_the_tokenizers_fields_give_a_loss_even_for_a_name_that_would_not_be_read():
    network, tokenizer = load_model(TINY)
    names = [f"c{k}" for k in range(2 * key_reading.MOST_READ)]
    own = tokenizer.for_tables(f"CREATE TABLE t ({', '.join(names)})")
    targets = [f"SELECT {name} FROM t" for name in names[::24]]
    batch = own(["show it"] * len(targets), targets, padding=True, return_tensors="pt")
    with torch.no_grad():
        assert network(**batch).loss < 500
    assert own.batch_decode(batch["labels"], source=["show it"] * len(targets)) == targets


def test_any_sketch_gives_a_result(shop):
    """A network may write any of its tokens in any order that balances its brackets."""
    parser, chance, sketches = Parser.from_pretrained(TINY), random.Random(0), []
    tokens = [*parser.codec.vocabularies.sketch.entries, *["COLUMN", "VALUE", "SELECT", ")"] * 8]
    while len(sketches) < 150:
        sketch, state = [], ()
        for token in chance.choices(tokens, k=chance.randint(1, 10)):
            if (following := parser.codec.language.advance(state, token)) is not None:
                sketch, state = [*sketch, token], following
        sketches += [" ".join([*sketch, *state])] if sketch else []
    texts = ["the 2nd of 3 kg from Paris last week"] * len(sketches)
    results = parser(texts, sketch=sketches, database=shop, min_confidence=0, fallback=False)
    assert [r["sketch"] for r in results if r["sketch"]] == [
        sketch for sketch, result in zip(sketches, results, strict=True) if result["sketch"]
    ]
    assert sum(bool(result["sketch"]) for result in results) > 100
