"""What a question's words are found to mean, before any network sees them."""

import random
import shutil
from datetime import datetime

import pytest

from c2f_hf.augment.distinctness import Distinctness
from c2f_hf.augment.made_up_queries import QueryMaker
from c2f_hf.augment.nested_queries import Nester, count_nested
from c2f_hf.augment.query_habits import Habits
from c2f_hf.augment.varied_queries import varied
from c2f_hf.schema.items import Link
from c2f_hf.sql.sql_schema import Name
from c2f_hf.tables.catalog import catalog_of
from c2f_hf.tables.cells import Cells
from c2f_hf.tables.database import Database
from c2f_hf.tables.table_codec import TableCodec
from c2f_hf.tables.table_filling import QueryFilling, _features
from c2f_hf.text.spans import pack_span
from c2f_hf.text.vocabulary import Vocabularies
from c2f_hf.text.words import Utterance
from tests.tables.support import PAIRS, make_database


@pytest.fixture(scope="module")
def codec(language, catalog):
    blank = TableCodec(
        language, Vocabularies.empty(), cells=catalog.cells, now=datetime(2026, 4, 9)
    )
    return blank.grown([*PAIRS, ("the parts", "SELECT name FROM products")], "any")


def test_words_are_linked_to_the_names_and_cells_that_they_say(codec):
    question = codec.cut("unit prices and customer names in new york")
    links = {
        (question.schema.names[place].label, question.words[word]): link
        for (place, word), link in question.links().items()
    }
    assert links['products."unit price"', "prices"] == Link.WHOLE
    assert links["customers.name", "customer"] == links["customers.name", "names"] == Link.WHOLE
    assert links["products.name", "names"] == Link.INNER
    assert links["customers", "customer"] == Link.TABLE
    assert links["customers.city", "customer"] == Link.ITS_TABLE
    assert {pair for pair, link in links.items() if link == Link.CELL} == {
        ("customers.city", "new"),
        ("customers.city", "york"),
    }


@pytest.mark.parametrize(
    ("column", "operator", "copied", "value", "is_doubtful"),
    [
        ("customers.city", "=", "paris", "Paris", False),
        ("customers.city", "=", "pariss", "Paris", False),
        ("customers.city", "=", "SAO PAULO", "São Paulo", False),
        ("customers.city", "=", "the new york city", "New York", False),
        ("customers.name", "<>", "ohara", "O'Hara", False),
        ("customers.city", "=", "parts", "parts", True),  # a real word is no typo
        ("customers.city", "=", "North York", "North York", True),
        ("customers.city", "=", "mira", "mira", True),
        ('products."unit price"', ">", "$1,200.50", "1200.50", False),
        ("orders.quantity", "=", "a dozen", "12", False),
        ("orders.quantity", "=", "paris", "paris", True),
        ("orders.placed", "=", "May 3", "2025-05-03", False),
        ("orders.placed", ">", "February 2024", "2024-02-29", False),
        ("orders.placed", ">=", "2024", "2024-01-01", False),
        ("orders.placed", "<", "last month", "2026-03-01", False),
        ("orders.placed", "=", "last year", "2025", False),
    ],
)
def test_a_copy_comes_back_as_its_column_has_it(
    column, operator, copied, value, is_doubtful, codec
):
    question = codec.cut(f"show {copied}")
    places = codec.language.places(f"SELECT COLUMN FROM WHERE COLUMN {operator} VALUE".split())
    name = question.first_name + question.schema.places[column]
    filling = QueryFilling(codec, codec.language, question, places)
    for span in [pack_span(name, name, 0)] * 2 + [pack_span(1, len(question) - 1, 0)]:
        filling = filling.after(len(codec.vocabularies.values) + span)
    assert (filling.values[-1].value, bool(filling.values[-1].flaw)) == (value, is_doubtful)


def test_small_words_and_bare_digits_are_cells_only_as_typed():
    cells = Cells({(column := Name("t", "a")): ["IN", "1-2", "paris", "Paris"]})

    def found(text):
        return [own[column] for _, own in cells.mentions(Utterance(text), lambda _: True)]

    assert found("those in 12") == []
    assert found("those IN 1 - 2") == ["IN", "1-2"]
    assert (found("Paris"), found("paris")) == (["Paris"], ["paris"])


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        ("orders in March 2026", "placed BETWEEN '2026-03-01' AND '2026-03-31'"),
        ("orders in March 2026", "placed >= '2026-03-01' AND placed < '2026-04-01'"),
        ("orders in March 2026", "placed LIKE '2026-03%'"),
        ("orders in March 2026", "STRFTIME('%Y-%m', placed) = '2026-03'"),
        ("two in transit", "quantity = 2 AND status = 'In Transit'"),
    ],
)
def test_a_targets_values_are_traced_to_the_words_that_give_them(text, condition, codec):
    query = f"SELECT id FROM orders WHERE {condition}"
    codec = codec.grown([(text, query)], "any")
    assert {*codec.vocabularies.values.entries} <= {"", "x", "0", "1", "%Y-%m"}
    labels = codec.encode_target(query, question := codec.cut(text))
    assert codec.language.join(*codec.decode(labels, question)) == query


def test_made_up_pairs_run_reach_every_column_and_need_no_new_word_of_sql(codec, catalog, shop):
    examples = [codec.aligned(codec.cut(text), query) for text, query in PAIRS]
    habits, chance, language = Habits.of(examples), random.Random(0), codec.language
    assert habits.listings["orders"] == (catalog.schema.labelled("orders.id"),)
    tables = [*catalog.schema.tables] * 150
    made = [QueryMaker(catalog, table, language, habits, chance).pair() for table in tables]
    made += [varied(example, catalog, language, chance) for example in examples * 10]
    used, database = set(), Database(shop)
    for text, parts in filter(None, made):
        query = language.join(*parts)
        assert database.runs(query), query
        labels = codec.labels(parts, codec.spans(parts, question := codec.cut(text)))
        assert language.join(*codec.decode(labels, question)).lower() == query.lower(), text
        used.update(parts.values)
    columns = {name for name in catalog.schema.names if name.column and not name.is_primary}
    assert {name.label for name in columns - language.joins.columns} <= used


def test_an_example_nests_where_its_column_has_the_same_things(language, shop, tmp_path):
    script = "CREATE TABLE towns (name, size); INSERT INTO towns VALUES ('Paris', 9), ('York', 1);"
    catalog = catalog_of(Database(make_database(shutil.copy(shop, tmp_path), script)))
    codec = TableCodec(language.on(catalog.schema), Vocabularies.empty(), cells=catalog.cells)
    largest = "SELECT name FROM towns WHERE size = (SELECT MAX(size) FROM towns)"
    pairs = [
        ("customers in the york town now", "SELECT name FROM customers WHERE city = 'York'"),
        ("how many orders are lost", "SELECT COUNT(*) FROM orders WHERE status = 'Lost'"),
        ("What is the largest town?", largest),
        ("which towns are small", "SELECT DISTINCT name FROM towns WHERE size < 5"),
        ("name the rivers", "SELECT name FROM rivers"),
    ]
    examples = [codec.aligned(codec.cut(text), query) for text, query in pairs]
    nested = codec.aligned(codec.cut("x"), f"SELECT size FROM towns WHERE name IN ({largest})")
    counts = [count_nested([nested] * k + examples * n) for k, n in ((1, 1), (2, 7), (2, 8))]
    assert counts == [0, 2, 0]
    nester, chance = Nester(examples, codec.language, catalog.cells), random.Random(0)
    made = dict(nester.pair(chance) for _ in range(30))
    outer = "SELECT name FROM customers WHERE city IN ({})".format
    assert {text: codec.language.join(*parts) for text, parts in made.items()} == {
        "customers in the largest town now": outer(largest),
        "customers in the towns that are small now": outer("SELECT name FROM towns WHERE size < 5"),
    }


@pytest.mark.parametrize("inner", ["( SELECT COLUMN", "( SELECT DISTINCT COLUMN"])
def test_a_subquery_prefers_a_column_with_the_cells_of_the_one_that_it_tests(inner, codec, catalog):
    sketch, named = (
        f"SELECT COLUMN FROM WHERE COLUMN NOT IN {inner} FROM )".split(),
        catalog.schema.labelled,
    )
    before = named("customers.name"), named("customers.city")
    places = codec.language.places(sketch)
    filling = QueryFilling(codec, codec.language, codec.cut("x"), places, ("", ""), before)
    found = [_features(filling, named(c)) for c in ("customers.city", "rivers.name", "orders.id")]
    assert found == [{}, {"unlike_columns": 1}, {}]


def test_distinct_follows_the_examples_in_which_it_matters(language, shop):
    cities, buyers = "SELECT city FROM customers", "SELECT buyer FROM orders"
    taught = [cities.replace("city", "DISTINCT city"), *[f"{cities} WHERE id = 1"] * 3, buyers]
    own = Distinctness([*map(language.split, taught)], language, Database(shop))
    settled = [language.join(*own.settled(language.split(query))) for query in taught]
    assert ["DISTINCT" in query for query in settled] == [True] * 4 + [False]
