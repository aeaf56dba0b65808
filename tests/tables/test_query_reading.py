"""What the `sql` parser makes of names, comments, cells, units and periods."""

import json
import os
from datetime import datetime

import pytest

from c2f_hf import InputError
from c2f_hf.sql.sql_definitions import read_schema
from c2f_hf.tables.abbreviations import in_words
from c2f_hf.tables.catalog import catalog_of
from c2f_hf.tables.database import Database
from c2f_hf.tables.descriptions import read_descriptions
from c2f_hf.tables.periods import find_periods
from c2f_hf.values.locales import EN_US
from tests.tables.support import SCHEMA, make_database, query_codec

NOW = datetime(2027, 3, 10, 9)  # a Wednesday
BIRDS = """
CREATE TABLE birds (
    ringer TEXT, sex TEXT, land TEXT, state TEXT, town TEXT, foot TEXT, tagged TEXT,
    mass_g INTEGER, dur_min INTEGER, hatch_rate REAL, moult_pct REAL, ring_year INTEGER,
    span REAL -- of the wings, in cm
);
INSERT INTO birds VALUES
    ('Ida Moss', 'F', 'France', 'TX', 'New Ross', 'L', 'Y', 800, 30, 0.25, 12, 1994, 61),
    ('Ida Penn', 'M', 'Italy', 'OH', 'Tain', 'R', 'N', 2400, 90, 0.75, 80, 2026, 74);
"""


@pytest.fixture(scope="module")
def codec(tmp_path_factory):
    path = make_database(tmp_path_factory.mktemp("birds") / "birds.db", BIRDS)
    return query_codec().on(catalog_of(Database(path)), NOW)


@pytest.mark.parametrize(
    ("question", "as_said", "meant"),
    [
        ("birds over 1.5 kg", "mass_g > 1.5", "mass_g > 1500"),
        ("birds of 1 to 2 kg", "mass_g BETWEEN 1 AND 2", "mass_g BETWEEN 1000 AND 2000"),
        ("birds over 900", "mass_g > 900", "mass_g > 900"),
        ("flights of 2 hours", "dur_min = 2", "dur_min = 120"),
        ("wings under half a metre", "span < 0.5", "span < 50"),
        ("hatching over 40%", "hatch_rate > 40", "hatch_rate > 0.4"),
        ("moulted over 40 percent", "moult_pct > 40", "moult_pct > 40"),
        ("ringed by moss", "ringer = 'Ida Moss'", "ringer = 'Ida Moss'"),
        ("French birds", "land = 'France'", "land = 'France'"),
        ("italian birds", "land = 'Italy'", "land = 'Italy'"),
        ("the females", "sex = 'F'", "sex = 'F'"),
        ("birds in Texas", "state = 'TX'", "state = 'TX'"),
        ("ringed on the left", "foot = 'L'", "foot = 'L'"),
        ("tagged birds", "tagged = 'Y'", "tagged = 'Y'"),
        ("ringed last year", "ring_year = 'last year'", "ring_year = 2026"),
        # Each of these is not surely that cell.
        ("ringed by Ida", "ringer = 'Ida'", "ringer = 'Ida'"),
        ("ringed by bea moss", "ringer = 'moss'", "ringer = 'moss'"),
        ("birds in Francia", "land = 'Francia'", "land = 'Francia'"),
        ("birds in Ross", "town = 'Ross'", "town = 'Ross'"),
    ],
)
def test_words_come_to_the_value_that_the_column_has(question, as_said, meant, codec):
    asked, parts, spans = codec.aligned(
        codec.cut(question), f"SELECT sex FROM birds WHERE {as_said}"
    )
    written = codec.language.program(codec.decode(codec.labels(parts, spans), asked))
    assert written == f"SELECT sex FROM birds WHERE {meant}"


@pytest.mark.parametrize("rank", ["third", "3rd"])
def test_a_rank_skips_those_before_it(rank, codec):
    query = "SELECT ringer FROM birds ORDER BY mass_g DESC LIMIT 1 OFFSET 2"
    assert codec.aligned(codec.cut(f"the {rank} heaviest"), query).spans[-1] is not None


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("sales last week", "2027-03-01/2027-03-07"),
        ("sales this quarter", "2027-01-01/2027-03-31"),
        ("sales last quarter", "2026-10-01/2026-12-31"),
        ("sales in Q2 2025", "2025-04-01/2025-06-30"),
        ("sales in the third quarter", "2026-07-01/2026-09-30"),
        ("sales in the last 7 days", "2027-03-04/2027-03-10"),
        ("sales in the past two months", "2027-01-11/2027-03-10"),
        ("sales in the 1990s", "1990-01-01/1999-12-31"),
        ("sales in February", "2027-02"),
        ("sales in may", "2026-05"),
        ("sales in January last year", "2026-01"),
        ("sales in March 2025", "2025-03"),
        ("sales on March 3", "2027-03-03"),
        ("sales on 3 March", "2027-03-03"),
        ("sales last month", "2027-02"),
        ("may I see the sales", None),
    ],
)
def test_periods(text, period):
    assert [found.bound("=") for *_, found in find_periods(text, NOW, EN_US)] == [period] * bool(
        period
    )


def test_raw_names_in_words():
    known = {"order", "cat", "surface", "area", "nationality", "nation"}.__contains__
    names = "cust_nm OrderDt ORDERDT tbl_order surfacearea nationality cat HTTPStatus".split()
    assert [in_words(name, known) for name in names] == [
        *("customer name", "order date", "order date", "order", "surface area"),
        *("nationality", "cat", "http status"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "CREATE TABLE t ( -- things\n a INT, -- in kg\n b INT,\n -- the price\n c INT\n);",
        "CREATE TABLE t (/* things */\n a DECIMAL(9, 2) /* in kg */, b INT, c INT -- the price\n);",
        "CREATE TABLE `t` (a INT COMMENT 'in kg', b INT, c INT COMMENT 'the price') "
        "COMMENT='things';",
        """-- a dump
        CREATE TABLE public.t (a INT, b INT, c INT); COMMENT ON TABLE public.t IS 'things';
        COMMENT ON COLUMN public.t.a IS 'in kg'; COMMENT ON COLUMN t.c IS 'the price';""",
    ],
)
def test_comments_as_each_database_writes_them(text):
    assert read_schema(text).descriptions == {"t": "things", "t.a": "in kg", "t.c": "the price"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_descriptions(encoding, tmp_path):
    given = {"Orders": "é", "quantity": "b", "products.NAME": "c", "rivers": {"length": "d"}}
    (path := tmp_path / "d.json").write_text(json.dumps(given, ensure_ascii=False), encoding)
    found = {"orders": "é", "orders.quantity": "b", "products.name": "c", "rivers.length": "d"}
    assert read_descriptions(path, read_schema(SCHEMA)) == found


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"orders.qty": "a"}', "'orders.qty' is described, and the database has no such name"),
        ('{"city": 3}', "'city' is no text"),
        ('["city"]', "must map names to texts"),
        ("city,where they live", "not valid JSON"),
        ('{"city": "a", "city": "b"}', "city"),
        (None, "No such file"),
    ],
)
def test_bad_descriptions_name_the_file_and_the_cause(content, cause, tmp_path):
    path = tmp_path / "d.json"
    if content:
        path.write_text(content)
    with pytest.raises(InputError, match=f"d.json: .*{cause}"):
        read_descriptions(path, read_schema(SCHEMA))


def test_descriptions_through_a_pipe_have_the_same_limit(monkeypatch):
    monkeypatch.setattr("c2f_hf.tables.descriptions.MAX_SCHEMA_CHARACTERS", 20)
    outlet, inlet = os.pipe()
    with open(inlet, "w") as file:
        json.dump({"city": "where the customer lives"}, file)
    with open(outlet), pytest.raises(InputError, match="36 bytes; the limit is 20"):
        read_descriptions(f"/dev/fd/{outlet}", read_schema(SCHEMA))
