"""The toy kind of schema in docs/extending.md: the names that a line of Python may use."""

import ast
import json

import pytest

from c2f_hf import InputError, Parser, explain, train
from c2f_hf.checkpoint.registry import SCHEMA_KINDS
from tests.support import blocks, write_pairs

TEXT = "call the function lod with argument cache"


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr("c2f_hf.checkpoint.registry.SCHEMA_KINDS", dict(SCHEMA_KINDS))
    (example,) = (block for block in blocks("docs/extending.md", "python") if "SchemaKind" in block)
    exec(example, namespace := {"__name__": "example"})
    return namespace


def test_with_every_name_in_scope_it_finds_what_the_plain_search_does(parser, toy):
    plain = parser(TEXT, sketch="NAME ( NAME )", top_k=3)
    scope = {
        node.id for r in plain for node in ast.walk(ast.parse(r["output"])) if hasattr(node, "id")
    }
    scoped = Parser.from_pretrained("django")(TEXT, sketch="NAME ( NAME )", top_k=3, scope=scope)
    assert [result["output"] for result in scoped] == [result["output"] for result in plain]


def test_it_keeps_to_its_schema_by_every_way_in(toy):
    parser, options = Parser.from_pretrained("django"), {"scope": ["cache"], "num_beams": 4}
    results = parser([TEXT, "return the value"], top_k=4, **options)
    assert all("lod" not in rival["output"] for rival in results[0]) and results[0][0]["valid"]
    assert explain(parser, TEXT, **options).output == parser(TEXT, **options)["output"]
    with pytest.raises(InputError, match="takes no tools"):
        parser(TEXT, tools=[])


def test_training_fits_and_stores_the_weight_of_a_feature_that_only_it_knows(toy, tmp_path):
    names = "cache row job total page user queue item".split()
    pairs = [(f"run {a} not {b}", f"{a}()") for a in names for b in names if a != b]
    settings = {"encoder": "none", "hidden_size": 16, "embedding_size": 8, "num_train_epochs": 6}
    file = write_pairs(tmp_path / "pairs.csv", pairs)
    train(file, output_dir=tmp_path / "model", language="python", validation_share=0.3, **settings)
    assert json.loads((tmp_path / "model/config.json").read_text())["ranker"]["unsaid_name"] < 0
