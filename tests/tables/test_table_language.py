"""Queries over a schema, taken apart and put together again. SQLite says whether they are equal."""

import pickle
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from c2f_hf import InputError, Split
from c2f_hf.sql.language_tables import TableLanguage
from c2f_hf.sql.sql_definitions import read_schema
from c2f_hf.sql.sql_schema import Name, Schema, quoted
from c2f_hf.tables.catalog import catalog_of
from c2f_hf.tables.database import Database

LOOKUP = "SELECT COLUMN FROM WHERE COLUMN = VALUE"
COUNT = "SELECT COUNT( * ) FROM TABLE WHERE COLUMN = VALUE"
JOINED = "customers c JOIN orders o ON o.buyer = c.id"
LARGEST, EITHER = "SELECT MAX(quantity) FROM orders", "buyer = 1 OR buyer = 2"
NESTED = (
    "id BETWEEN 1 AND 2 AND buyer IN "
    "(SELECT id FROM customers WHERE id = (SELECT MIN(id) FROM customers))"
)


@pytest.mark.parametrize(
    ("query", "sketch"),
    [
        ("select NAME from Customers as x where x.CITY = 'Paris';", LOOKUP),
        ('SELECT name FROM main.customers WHERE city = "Paris"', LOOKUP),
        (f"SELECT o.id FROM {JOINED} WHERE c.name = 'Mira'", LOOKUP),
        ("SELECT city FROM customers c, orders WHERE status = 'Lost' AND c.id = buyer", LOOKUP),
        (
            f"SELECT c.name FROM {JOINED} INNER JOIN products p ON p.id = o.product_id "
            "WHERE p.name = 'Lamp'",
            LOOKUP,
        ),
        (f"SELECT count(1) AS n FROM {JOINED} WHERE city = 'Paris'", COUNT),
        (f"SELECT DISTINCT name FROM {JOINED}", "SELECT DISTINCT COLUMN FROM TABLE"),
        (f"SELECT * FROM {JOINED} WHERE quantity = 7", "SELECT * FROM TABLE WHERE COLUMN = VALUE"),
        (f"SELECT o.* FROM {JOINED} WHERE city = 'Paris'", LOOKUP.replace("COLUMN", "TABLE.*", 1)),
        (
            "SELECT status, sum(quantity) AS total FROM orders GROUP BY 1 HAVING total > -1 "
            "ORDER BY total ASC LIMIT 1",
            "SELECT COLUMN , SUM( COLUMN ) FROM GROUP BY COLUMN HAVING SUM( COLUMN ) > VALUE "
            "ORDER BY SUM( COLUMN ) LIMIT 1",
        ),
        (
            "SELECT name FROM customers c LEFT JOIN orders o ON o.buyer = c.id WHERE o.id IS NULL",
            "SELECT COLUMN FROM TABLE LEFT JOIN TABLE ON COLUMN = COLUMN WHERE COLUMN IS NULL",
        ),
        (
            "SELECT a.name FROM customers a JOIN customers b ON a.boss = b.id "
            "WHERE b.name = 'Mira'",
            "SELECT t1.COLUMN FROM TABLE AS t1 JOIN TABLE AS t2 ON t1.COLUMN = t2.COLUMN "
            "WHERE t2.COLUMN = VALUE",
        ),
        (
            "SELECT name FROM customers c WHERE EXISTS (SELECT * FROM orders WHERE buyer = c.id)",
            "SELECT t1.COLUMN FROM TABLE AS t1 WHERE EXISTS "
            "( SELECT * FROM TABLE WHERE COLUMN = t1.COLUMN )",
        ),
        (
            "SELECT max(n) FROM (SELECT count(*) AS n FROM orders GROUP BY buyer)",
            "SELECT MAX( t1.c1 ) FROM ( SELECT COUNT( * ) AS c1 FROM TABLE GROUP BY COLUMN ) AS t1",
        ),
        (
            "SELECT name FROM rivers UNION SELECT city FROM customers",
            "SELECT COLUMN FROM UNION SELECT COLUMN FROM",
        ),
        (
            f"SELECT id FROM orders WHERE buyer = 2 AND quantity = ({LARGEST} WHERE buyer = 2)",
            "SELECT COLUMN FROM WHERE MAX( COLUMN ) AND COLUMN = VALUE",
        ),
        (
            f"SELECT id FROM orders WHERE quantity = ({LARGEST} WHERE {NESTED}) AND {NESTED}",
            "SELECT COLUMN FROM WHERE MAX( COLUMN ) AND COLUMN BETWEEN VALUE AND VALUE "
            "AND COLUMN IN ( SELECT COLUMN FROM WHERE MIN( COLUMN ) )",
        ),
        (
            f"SELECT id FROM orders WHERE quantity = ({LARGEST}) AND buyer = 2",
            "SELECT COLUMN FROM WHERE COLUMN = ( SELECT MAX( COLUMN ) FROM ) AND COLUMN = VALUE",
        ),
        (f"SELECT id FROM orders WHERE quantity = ({LARGEST} WHERE id = 1) OR id = 2", None),
        (f"SELECT id FROM orders WHERE {EITHER} AND quantity = ({LARGEST} WHERE {EITHER})", None),
        ("SELECT quantity FROM orders WHERE id = (SELECT MAX(buyer) FROM orders)", None),
        (
            "SELECT id FROM orders WHERE buyer = (SELECT id FROM customers WHERE name = 'Mira')",
            f"SELECT COLUMN FROM WHERE COLUMN IN ( {LOOKUP} )",
        ),
        (
            "SELECT id FROM orders WHERE id = 1 OR NOT id = (SELECT id FROM orders WHERE id = 9)",
            None,
        ),
        ("SELECT quantity FROM orders JOIN products USING (id)", None),
        ("SELECT name FROM customers, orders WHERE buyer = customers.id OR quantity = 7", None),
        (f"SELECT name FROM {JOINED} AND (quantity = 7 OR quantity = 1) WHERE boss = 3", None),
        ("SELECT quantity + 1 AS q FROM orders WHERE q * 2 > 8", None),
        ("SELECT quantity AS id FROM orders WHERE id > 2 ORDER BY id", None),
        ("SELECT id FROM orders WHERE strftime('%Y', placed) = '2026' AND status LIKE '%o%'", None),
        ("SELECT round(avg(quantity * 1.0), 2) FROM orders WHERE id BETWEEN 2 AND 4", None),
        ("SELECT CASE WHEN quantity > 2 THEN 'big' ELSE 'small' END FROM orders", None),
        ("SELECT name FROM customers WHERE id NOT IN (SELECT buyer FROM orders)", None),
        ("WITH w AS (SELECT length FROM rivers) SELECT * FROM w", None),
        ("SELECT rowid FROM rivers", "SELECT NAME FROM NAME"),
    ],
)
def test_a_query_comes_back_with_the_same_rows(query, sketch, language, shop):
    parts, database = language.split(query), Database(shop)
    assert " ".join(parts.sketch) == (sketch or " ".join(parts.sketch))
    assert database.rows(query) and database.same_result(language.join(*parts), query)
    assert language.equal(language.join(*parts), query)


def test_so_does_every_query_of_geo(data_dir):
    database = Database(data_dir / "geo_sql/geography.sqlite")
    lines = (data_dir / "geo_sql/train.tsv").read_text("utf-8").splitlines()
    pairs, schema = [line.split("\t") for line in lines], catalog_of(database).schema
    language = TableLanguage(schema.text).taught_by((schema, query) for _, query in pairs)
    for text, query in pairs:
        rows, again = (
            database.rows(query),
            database.rows(language.join(*language.split(query, text))),
        )
        assert sorted(rows or ()) == sorted(again or ()), query


def test_extremes_nested_past_any_use_are_written_without_doubling_for_ever(language):
    sketch = ["SELECT COLUMN FROM WHERE MAX( COLUMN ) AND COLUMN IN ("] * 40
    tokens = " ".join([*sketch, "SELECT COLUMN FROM", *")" * 40]).split()
    assert len(language.join(tokens, ["orders.id"] * tokens.count("COLUMN"))) < 50_000


def test_conditions_follow_the_question_and_are_equal_in_any_order(language):
    query = "SELECT id FROM orders WHERE quantity > 2 AND status = 'Lost'"
    assert language.split(query, "lost ones over 2").values[1:3] == ["orders.status", "Lost"]
    assert language.equal(query, "SELECT id FROM orders WHERE status = 'Lost' AND quantity > 2")
    assert not language.equal(query, query.replace("AND", "OR"))
    assert not language.equal(query, query.replace("Lost", "lost"))


def test_examples_teach_a_join_that_the_schema_lacks(language):
    query = "SELECT length FROM rivers r JOIN customers c ON c.city = r.name WHERE boss = 3"
    assert "JOIN" in language.split(query).sketch
    taught = TableLanguage(**language.taught_by([(language.tables, query)]).options)
    assert " ".join(taught.split(query).sketch) == LOOKUP
    assert "ON customers.city = rivers.name" in taught.restated(query)


@pytest.mark.parametrize(
    ("column", "value", "written"),
    [
        ("quantity", "12", "= 12"),
        ("status", "12", "= '12'"),
        ("quantity", "1 OR 1", "= '1 OR 1'"),
        ("placed", "2024-02-03", "= '2024-02-03'"),
        ("placed", "2024-02", ">= '2024-02-01' AND placed < '2024-03-01'"),
        ("placed", "2023", ">= '2023-01-01' AND placed < '2024-01-01'"),
    ],
)
def test_a_value_is_written_as_its_column_demands(column, value, written, language):
    query = language.program(Split(LOOKUP.split(), ["orders.id", f"orders.{column}", value]))
    assert query == f"SELECT id FROM orders WHERE {column} {written}"


NASTY = st.text("a É\"'`[].\\;-(\n", min_size=1, max_size=5) | st.sampled_from(
    "order check to current_date NULL rowid NAME 'STRING' COLUMN t1 cast true date".split()
)


@settings(max_examples=120, derandomize=True, database=None, deadline=None)
@given(NASTY, NASTY, NASTY)
def test_any_name_and_any_value_stay_what_they_are(table, column, value):
    schema = read_schema(Schema([name := Name(table, column, "text")]).text)
    assert schema.names[1] == name
    language, parts = TableLanguage().on(schema), Split(LOOKUP.split(), [name.label] * 2 + [value])
    language.check_values(parts, [True] * 3)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE {quoted(table)} ({quoted(column)})")
        connection.executemany(f"INSERT INTO {quoted(table)} VALUES (?)", [[value], ["other"]])
        assert connection.execute(query := language.join(*parts)).fetchall() == [(value,)]
    assert language.split(query) == parts


def test_a_dialect_has_its_own_quotes():
    text, values = 'CREATE TABLE t ("Year" INT, "a b" TEXT)', ["t.Year", 't."a b"', "it's"]
    mysql, postgres = (TableLanguage(text, dialect=name) for name in ("mysql", "postgres"))
    assert mysql.join(LOOKUP.split(), values) == "SELECT `Year` FROM t WHERE `a b` = 'it''s'"
    assert postgres.join(LOOKUP.split(), values).startswith('SELECT "Year" FROM t WHERE "a b" =')


def test_create_table_text_gives_types_and_keys():
    schema = read_schema(
        """CREATE TABLE IF NOT EXISTS public.a (x serial, y varchar(9), z timestamp, ok boolean,
            w decimal(9, 2) DEFAULT 1 CHECK (w > 0), PRIMARY KEY (x, y));
        CREATE INDEX i ON a (x);  -- a comment
        PRAGMA foreign_keys = ON; CREATE TABLE c (z)
        CREATE TABLE b (p, q, r int REFERENCES gone (id), FOREIGN KEY (p, q) REFERENCES A);"""
    )
    assert [name.type for name in schema.tables["a"]] == "number text date flag number".split()
    (key,) = schema.keys
    assert [(one.label, other.label) for one, other in key] == [("b.p", "a.x"), ("b.q", "a.y")]
    again = pickle.loads(pickle.dumps(schema))
    assert (again.names, again.keys) == (schema.names, schema.keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shop.sqlite", "must be CREATE TABLE text, not 'shop.sqlite'"),
        (["a"], "must be CREATE TABLE text, not list"),
        ("CREATE TABLE t (a,", "the schema is not valid SQL"),
        ("CREATE TABLE t AS SELECT 1", "lists no columns"),
        ("CREATE TABLE t (a) " + " " * 200_000, "the limit is 200,000"),
        (f"CREATE TABLE t ({','.join(f'c{k}' for k in range(1_536))})", "the limit is 1,536"),
    ],
    ids=range(6),
)
def test_a_bad_schema_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_schema(text)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("SELECT town FROM customers", "no column 'town'"),
        ("SELECT 1 FROM lakes", "no table 'lakes'"),
    ],
)
def test_a_target_that_names_what_the_schema_lacks_is_refused(query, cause, language):
    with pytest.raises(InputError, match=cause):
        language.split(query)
