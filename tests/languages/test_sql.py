"""SQL comes back as it was written, in any dialect, and costs little to check."""

import pytest
from sqlglot.parser import Parser

from c2f_hf import C2FTokenizer, InputError
from c2f_hf.sql import sql_dialects
from c2f_hf.sql.language_sql import SqlLanguage

OPERATORS = "~* !~ @> <@ && @@ <-> ?| ?& #> #>> #- -> ->> || <=> << ^@".split()
QUERIES = [f"SELECT a FROM t WHERE b {operator} '{{c}}'" for operator in OPERATORS] + [
    r'SELECT a FROM t WHERE b = "The \"Old\" Mill"',
    r"SELECT a FROM t WHERE b = 'x\\y\'s'",
    r"SELECT a FROM t WHERE b LIKE 'a\_b\%' ESCAPE '\'",
    r"SELECT REGEXP_CONTAINS(a, r'\d+'), b'ab', '''it's''', [1, 2] FROM t",
    "SELECT '''a''', '', '''', 'b''c', N'é', x'ab', _utf8'a'",
    "SELECT $$Sailor's Rest$$, $t$a$$b$t$, ARRAY['quiz'], a[1], b::int",
    "SELECT make_interval(days => 3)",
    "SELECT @n := COUNT(*), @@version FROM t",
    "SELECT a FROM t WHERE b = ? AND c = :c AND d = %s AND e = %(e)s AND f = $1",
    "SELECT a FROM b, ale-house-1.town.pub",
    "SELECT 3rd_party, t.order, t.*, .5, 1., 1e-3, 0x1F FROM 2019_visits",
    "SELECT TOP 3 [Order Details].[a b] FROM #pubs",
    "SELECT CURRENT_DATE - 1",
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_query_comes_back_from_its_labels(query):
    tokenizer = C2FTokenizer.from_pairs(["go"], [query], language="sql")
    assert tokenizer.decode(tokenizer("go", text_target=query)["labels"], source="go") == query


@pytest.mark.parametrize(
    ("dialect", "literal", "written"),
    [
        (None, r"'Sailor\'s \\ Rest'", r"'Sailor\'s \\ Rest'"),
        (None, r"'Sailor\'s Rest'", "'Sailor''s Rest'"),
        (None, r"E'Sailor\'s Rest'", "E'Sailor''s Rest'"),
        ("MySQL", r"'Sailor\'s \\ Rest'", r"'Sailor''s \\ Rest'"),
        ("mysql", r"'\d+'", r"'\d+'"),
        ("bigquery", r"'Sailor\'s Rest'", r"'Sailor\'s Rest'"),
        ("postgresql", r"'C:\'", r"'C:\'"),
    ],
)
def test_an_escaped_quote_stays_one(dialect, literal, written):
    language = SqlLanguage(dialect=dialect)
    assert language.join(*language.split(f"SELECT {literal}, 'x'")) == f"SELECT {written}, 'x'"


def test_the_dialect_is_stored_and_must_be_known(tmp_path):
    C2FTokenizer.from_pairs(["go"], ["SELECT 1"], dialect="mysql").save_pretrained(tmp_path)
    assert C2FTokenizer.from_pretrained(tmp_path).target_language.dialect == "mysql"
    with pytest.raises(InputError, match=r"unknown SQL dialect 'cobol'.*sqlite"):
        C2FTokenizer.from_pairs(["go"], ["SELECT 1"], dialect="cobol")
    with pytest.raises(InputError, match="not valid SQL in postgres"):
        C2FTokenizer.from_pairs(["go"], ["SELECT `a`"], dialect="postgres")


def test_nul_is_named():
    with pytest.raises(InputError, match="NUL"):
        SqlLanguage().split("SELECT 'a\0'")


@pytest.mark.parametrize(
    "query",
    [
        lambda n: "SELECT " + "DATE(" * n + "a" + ")" * n,
        lambda n: "SELECT " + "STRUCT(" * n + "a" + ")" * n,
        lambda n: "SELECT " + "ARRAY[" * n + "1" + "]" * n,
        lambda n: "SELECT a FROM t" + " JOIN u" * n,
    ],
)
def test_checking_does_not_double_with_each_level(query, monkeypatch):
    calls, real = [], Parser.expression
    monkeypatch.setattr(Parser, "expression", lambda *a, **k: calls.append(1) or real(*a, **k))
    assert SqlLanguage().split(query(22)).sketch
    assert len(calls) < 2_000


def test_a_query_that_backtracks_in_some_other_way_is_given_up(monkeypatch):
    monkeypatch.setattr(sql_dialects, "_BACKTRACKING", ())
    monkeypatch.setattr(sql_dialects, "_remembering", sql_dialects._remembering.__wrapped__)
    with pytest.raises(InputError, match="too intricate"):
        SqlLanguage().split("SELECT " + "DATE(" * 22 + "a" + ")" * 22)
