import json
import shutil
import sqlite3
from contextlib import closing
from unittest.mock import ANY

import pytest
from huggingface_hub import ModelCard

from c2f_hf import InputError, ParsingMetric
from c2f_hf.tables import database as execution
from tests.support import ROOT, run_python, write_pairs


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "odd name?#.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (1), (2), (2);")
    return path


def test_each_metric_on_a_worked_case():
    scores = ParsingMetric().compute(
        predictions=["f( a )", "g(b)", "h(", ""],
        references=["f(a)", "g(a)", "h()", "k()"],
        language="python",
        sketches=["x", "y", "z", ""],
        gold_sketches=["x", "y", "w", None],
        gold_sketch_predictions=["f(a)", "g(a)", "h()", ""],
    )
    assert scores == {
        "examples": 4,
        "exact_match": 25,
        "well_formed": 50,
        "sketch_accuracy": 50,
        "gold_sketch_accuracy": 75,
    }


def test_bleu_on_a_worked_case():
    scores = ParsingMetric().compute(
        predictions=['f("a", c)'], references=["f('a', b)"], language="python", bleu=True
    )
    assert scores["bleu"] == round(100 * (7 / 8 * 5 / 7 * 4 / 6 * 3 / 5) ** 0.25, 2)


def test_execution_compares_rows_in_any_order(database):
    predictions = [
        "SELECT a FROM t ORDER BY a DESC",
        "SELECT DISTINCT a FROM t",
        "SELECT b FROM t",
        "",
    ]
    scores = ParsingMetric().compute(
        predictions=predictions,
        references=["SELECT a FROM t"] * 4,
        language="sql",
        database=database,
    )
    assert (scores["execution_accuracy"], scores["exact_match"]) == (25, 0)


@pytest.mark.parametrize(
    ("output", "target", "right"),
    [
        ("ORDER BY seats", "ORDER BY seats DESC", False),
        ("", "ORDER BY seats", False),
        ("ORDER BY seats DESC", "WHERE name IN (SELECT name FROM pub ORDER BY seats)", True),
        ("ORDER BY seats, name DESC", "ORDER BY seats; -- tied", True),
        ("ORDER BY seats, name", "ORDER BY seats LIMIT 9", True),
        ("ORDER BY seats, name DESC", "ORDER BY seats, name", False),
    ],
)
def test_order_counts_as_far_as_the_target_fixes_it(output, target, right, database):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("""CREATE TABLE pub (name, seats);
            INSERT INTO pub VALUES ('Anchor', 40), ('Bell', 15), ('Crown', 90), ('Dove', 40);""")
    queries = (f"SELECT name FROM pub {clause}" for clause in (output, target))
    assert execution.Database(database).same_result(*queries) == right


def test_virtual_tables_can_be_read(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript("""CREATE VIRTUAL TABLE menu USING fts5(dish);
            INSERT INTO menu VALUES ('pork pie'), ('soup');""")
    rows = execution.Database(database).rows
    assert rows("SELECT dish FROM menu WHERE menu MATCH 'pie' ORDER BY rank") == [(b"pork pie",)]
    assert rows("SELECT value FROM json_each('[4, 5]')") == [(4,), (5,)]
    assert rows("SELECT name FROM pragma_table_info('t')") == [(b"a",)]
    assert rows("INSERT INTO menu VALUES ('tea') RETURNING 1") is None


@pytest.mark.parametrize("state", ["closed", "open", "copied while open"])
def test_a_wal_database_is_read_whole_and_keeps_its_bytes(state, database, tmp_path):
    with closing(sqlite3.connect(database)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO t VALUES (7);")
        if state == "closed":
            writer.close()
        elif state != "open":
            for suffix in ("", "-wal"):
                shutil.copy(f"{database}{suffix}", tmp_path / f"copy{suffix}")
            database = tmp_path / "copy"
        files = [path for path in tmp_path.glob(f"{database.name}*") if "-shm" not in path.name]
        before = [path.read_bytes() for path in files]
        assert execution.Database(database).rows("SELECT max(a) FROM t") == [(7,)]
        assert [path.read_bytes() for path in files] == before


def test_queries_cannot_write_or_run_forever(database, monkeypatch):
    monkeypatch.setattr(execution, "_MOST_SECONDS", 0.05)
    before, other = database.read_bytes(), database.with_name("other.sqlite")
    for query in (
        "DELETE FROM t",
        f"ATTACH '{other}' AS o",
        f"VACUUM INTO '{other}'",
        "PRAGMA user_version = 3",
        "PRAGMA query_only = OFF",
        "DELETE FROM t RETURNING a",
        "CREATE TEMP TABLE u AS SELECT 1",
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT max(x) FROM n",
    ):
        assert execution.Database(database).rows(query) is None
    assert database.read_bytes() == before
    assert list(database.parent.iterdir()) == [database]


def test_a_missing_database_is_named_and_not_created(tmp_path):
    with pytest.raises(InputError, match=r"absent\.sqlite"):
        execution.Database(tmp_path / "absent.sqlite")
    assert not list(tmp_path.iterdir())


def test_every_row_counts_even_if_it_cannot_be_converted(c2f, tmp_path):
    rows = [
        ("call the function func", "func()"),
        ("word " * 3_000, "f()"),
        ("return x", "f("),
        ("", "f()"),
    ]
    predictions = tmp_path / "out.jsonl"
    _, out, _ = c2f(
        "evaluate",
        "--test-file",
        write_pairs(tmp_path / "t.csv", rows),
        "--predictions",
        predictions,
    )
    assert json.loads(out) == {
        "calibration_error": ANY,
        "examples": 4,
        "exact_match": 25,
        "well_formed": 50,
        "sketch_accuracy": 25,
        "gold_sketch_accuracy": 25,
    }
    assert [json.loads(line)["output"] for line in predictions.read_text().splitlines()] == [
        "func()",
        "",
        "return x",
        "",
    ]


def test_the_shipped_parser_by_the_independent_scorer(c2f, data_dir, tmp_path):
    scorer, predictions = data_dir.parent / "tools" / "score.py", tmp_path / "out.jsonl"
    if not scorer.exists():
        pytest.skip("needs the independent scorer, tools/score.py beside C2F_DATA_DIR")
    ours = json.loads(c2f("evaluate", "--corpus", "django", "--predictions", predictions)[1])
    theirs = json.loads(run_python(scorer, "django", "test", predictions))
    assert theirs == {
        "examples": 1_805,
        "accuracy": ours["exact_match"],
        "well_formed": ours["well_formed"],
    }
    card = ModelCard.load(ROOT / "model_cards/django.md")
    published = {(r.dataset_split, r.metric_type): r.metric_value for r in card.data.eval_results}
    assert theirs["accuracy"] == pytest.approx(published["test", "exact_match"], abs=0.15)
    assert theirs["accuracy"] >= 76.5
    assert ours["well_formed"] == 100 and ours["calibration_error"] <= 5


def test_calibration_error_is_the_weighted_gap_over_ten_bins():
    scores = ParsingMetric().compute(
        predictions=["a", "b", "a", "a"],
        references=["a"] * 4,
        language="python",
        confidences=[1.0, 0.9, 0.25, 0.35],
    )
    gaps = [2 * abs(0.95 - 0.5), abs(0.25 - 1), abs(0.35 - 1)]
    assert scores["calibration_error"] == pytest.approx(100 * sum(gaps) / 4)
