import json
import re
import shutil

import pytest

from c2f_hf import Parser, explain
from c2f_hf.schema.ranker import PRIORS
from tests.support import ROOT
from tests.tables.support import ROWS, SCHEMA, make_database

FIXTURES, NOW = ROOT / "tests/fixtures", "2027-03-10T09:00"


def with_config(folder, copy, **settings):
    config = shutil.copytree(folder, copy) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    return Parser.from_pretrained(copy)


@pytest.mark.parametrize("name", ["format_2/python", "tools_2", "tables_2"])
def test_the_confidences_of_rivals_add_up_to_at_most_one(name, tmp_path):
    """Even under a calibration that is sure of each."""
    parser = with_config(FIXTURES / name, tmp_path / "sure", calibration={"bias": 12.0})
    for text in ("send 5 to Mira", "customers in paris"):
        rivals = parser(text, top_k=6, min_confidence=0)
        chances = [rival["confidence"] for rival in rivals]
        assert len(rivals) > 1 and chances == sorted(chances, reverse=True)
        assert chances[0] > 0.9 and sum(chances) <= 1 + 1e-12


def test_the_checkpoints_weights_decide_and_the_priors_do_not(tmp_path, monkeypatch):
    text, options = "send 5 to Mira", {"now": NOW, "min_confidence": 0}
    stored = Parser.from_pretrained(FIXTURES / "tools_3")
    usual = stored(text, **options)
    assert json.loads(usual["output"])["arguments"] == {"amount": 5, "to": "Mira"}
    assert stored.settings.ranker.keys() >= {"ignored_value", "unsaid_argument", "left_out"}

    perverse = dict.fromkeys(["ignored_value", "unsaid_argument"], 30.0)
    monkeypatch.setattr("c2f_hf.schema.ranker._WEIGHTS", stored.ranker.weights | perverse)
    assert stored(text, **options) == usual
    changed = with_config(FIXTURES / "tools_3", tmp_path / "other", ranker=perverse)
    assert changed(text, **options)["missing"]


def test_every_feature_that_the_code_names_has_a_prior_and_every_prior_a_use():
    folders = ("schema", "tools", "tables")
    paths = (p for f in folders for p in (ROOT / "c2f_hf" / f).glob("*.py"))
    quoted = re.findall(r'"(\w+)"', "".join(path.read_text("utf-8") for path in paths))
    assert [name for name in PRIORS if quoted.count(name) < 2] == []
    for name in ("tools_3", "tables_3"):
        parser = Parser.from_pretrained(FIXTURES / name)
        texts = [
            (text, None) for text in json.loads((FIXTURES / name / "expected.json").read_bytes())
        ]
        requests = parser.answered(texts, parser.options(top_k=16))
        assert {f for r in requests for c in r.candidates for f in c.features} <= PRIORS.keys()


def test_an_explanation_shows_the_features_that_decided(tmp_path):
    shop = make_database(tmp_path / "shop.db", SCHEMA + ROWS)
    parser = Parser.from_pretrained(FIXTURES / "tables_2")
    sketch = "SELECT COLUMN FROM WHERE COLUMN = VALUE"
    shown = explain(parser, "name of customers in paris", sketch=sketch, database=shop)
    assert sum(weighed.answer - weighed.rival for weighed in shown.features) > 0
    assert {weighed.feature for weighed in shown.features} > {"log_probability"}
    assert "What decided" in shown.to_html()
    assert not explain(Parser.from_pretrained("django"), "call the function f").features
