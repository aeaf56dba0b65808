"""A query means on real tables what its sketch says. Python works out the right rows."""

import operator
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from c2f_hf import InputError, Parser, Split
from c2f_hf.sql.language_sql import SqlLanguage
from c2f_hf.sql.language_tables import TableLanguage
from c2f_hf.sql.sql_schema import Name
from c2f_hf.tables import catalog as reading
from c2f_hf.tables.catalog import catalog_of
from c2f_hf.tables.cells import Cells
from c2f_hf.tables.database import Database
from c2f_hf.text.words import Utterance
from tests.support import ROOT
from tests.tables.support import answer, make_database


def table(tmp_path, columns, rows):
    path = make_database(tmp_path / "t.db", f"CREATE TABLE t ({columns})")
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany(f"INSERT INTO t VALUES ({','.join('?' * len(rows[0]))})", rows)
    return path


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("direction", "best"), [("", min), ("DESC", max)])
def test_an_extreme_has_every_tied_row_and_no_empty_one(seed, direction, best, tmp_path):
    chance = random.Random(seed)
    rows = [(k, chance.choice("abc"), chance.choice([None, 2, 3, 30])) for k in range(12)]
    path = table(tmp_path, "id INTEGER, team TEXT, pay INTEGER", rows)

    def winners(scores):
        top = best(score for score in scores.values() if score is not None)
        return sorted((key,) for key, score in scores.items() if score == top)

    def asked(query):
        return sorted(answer(path, query.format(f"{direction} LIMIT 1")))

    assert asked("SELECT id FROM t ORDER BY pay {}") == winners({k: pay for k, _, pay in rows})
    chosen = {k: pay for k, team, pay in rows if team == "a" or k > 8}
    assert asked("SELECT id FROM t WHERE team = 'a' OR id > 8 ORDER BY pay {}") == winners(chosen)
    teams = {team: [pay for _, t, pay in rows if t == team] for _, team, _ in rows}
    largest = winners({team: len(pays) for team, pays in teams.items()})
    inner = "SELECT team FROM t GROUP BY team ORDER BY COUNT(*) {}"
    assert asked(inner) == largest
    assert asked(f"SELECT DISTINCT team FROM t WHERE team = ({inner})") == largest
    sums = {team: sum(filter(None, pays)) or None for team, pays in teams.items()}
    assert asked("SELECT team FROM t GROUP BY team ORDER BY SUM(pay) {}") == winners(sums)
    pays = sorted((pay for *_, pay in rows if pay), reverse=bool(direction))
    for count in (1, 3):
        query = f"SELECT pay FROM t ORDER BY pay {direction} LIMIT {count}"
        assert answer(path, query) == [(pay,) for pay in pays[:count]]


BERLIN = ZoneInfo("Europe/Berlin")
MOMENTS = [datetime(2027, 3, 26, tzinfo=BERLIN) + timedelta(hours=6 * k) for k in range(40)]
FORMS = {
    "day": lambda moment: f"{moment:%F}",
    "timestamp": lambda moment: f"{moment:%F %T}",
    "iso": lambda moment: moment.isoformat(),
    "unix": lambda moment: int(moment.timestamp()),
    "milliseconds": lambda moment: 1_000 * int(moment.timestamp()),
    "compact": lambda moment: int(f"{moment:%Y%m%d}"),
}
TESTS = {"=": "eq", "<>": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


@pytest.mark.parametrize("form", FORMS)
def test_a_day_or_a_month_is_compared_whole(form, tmp_path):
    rows = [(k, FORMS[form](moment)) for k, moment in enumerate(MOMENTS)]
    path = table(tmp_path, "id, opened_at", [*rows, (98, None), *[(99, "")] * (form == "day")])

    def agrees(condition, holds):
        found = answer(path, f"SELECT id FROM t WHERE {condition}", BERLIN)
        return found == [(k,) for k, moment in enumerate(MOMENTS) if holds(f"{moment:%F}")]

    for period in ("2027-03-28", "2027-03"):  # the clocks change on that day
        for sign, name in TESTS.items():
            test = getattr(operator, name)
            assert agrees(f"opened_at {sign} '{period}'", lambda d: test(d[: len(period)], period))  # noqa: B023
    days = "2027-03-27", "2027-03-31"
    between = "opened_at BETWEEN '{}' AND '{}'".format(*days)
    assert agrees(between, lambda day: days[0] <= day <= days[1])
    assert agrees(f"NOT {between}", lambda day: not days[0] <= day <= days[1])
    assert agrees(f"opened_at IN {days} AND id < 90", days.__contains__)


def test_one_late_timestamp_is_noticed_and_a_large_amount_is_no_time(tmp_path):
    rows = [("2027-01-01", 150_000_000)] * 500 + [("2027-03-09 15:10", 1_700_000_000)]
    path = table(tmp_path, "opened, raised", rows)
    assert answer(path, "SELECT raised FROM t WHERE opened = '2027-03-09'") == [(1_700_000_000,)]
    assert catalog_of(Database(path)).schema.find("t", "raised").type == "number"


def test_the_stored_schema_remembers_how_values_are_held(tmp_path):
    path = table(
        tmp_path, "hours TEXT, created, opened", [("9", 1_804_000_000, "2027-03-09 10:00")]
    )
    language = TableLanguage(catalog_of(Database(path)).schema.text)
    query = "SELECT MAX(hours) FROM t WHERE created > '2027-03-01' AND opened <= '2027-03-09'"
    assert language.on(language.tables, UTC).restated(query) == (
        "SELECT MAX(CAST(hours AS REAL)) FROM t "
        f"WHERE created >= {datetime(2027, 3, 2, tzinfo=UTC).timestamp():.0f} "
        "AND opened < '2027-03-10'"
    )


@pytest.mark.parametrize(
    ("declared", "cells"),
    [
        ("TEXT", ["9", "100", "-3"]),
        ("TEXT", ["9.0", "", "100", "n/a", "-3", None]),
        ("TEXT", ["$9", "$100.00", "($3)"]),
        ("TEXT", ["9,0 €", "100,00 €", "−3 €"]),
        ("INTEGER", [9, "", 100, "unknown", -3]),
        ("", [9, "100", -3]),
    ],
)
def test_numbers_are_compared_as_numbers_however_they_are_held(declared, cells, tmp_path):
    path = table(tmp_path, f"id, n {declared}", list(enumerate(cells)))
    assert answer(path, "SELECT MAX(n), MIN(n), SUM(n), AVG(n) FROM t") == [(100, -3, 106, 106 / 3)]
    for condition, count in (("> 20", 1), ("< 20", 2), ("= 9", 1), ("BETWEEN 5 AND 200", 2)):
        assert answer(path, f"SELECT COUNT(*) FROM t WHERE n {condition}") == [(count,)]
    assert answer(path, "SELECT COUNT(*) FROM t WHERE n > (SELECT n FROM t WHERE id = 0)") == [(1,)]
    assert "100" in str(answer(path, "SELECT n, id FROM t ORDER BY n DESC LIMIT 1"))


def test_dates_that_sqlite_cannot_order_are_refused(tmp_path):
    path = table(tmp_path, "id, day TEXT", [(1, "24/03/2026"), (2, "01/04/2026")])
    with pytest.raises(InputError, match="'24/03/2026' is not of the form YYYY-MM-DD"):
        answer(path, "SELECT MAX(day) FROM t")


def test_a_value_finds_all_its_spellings_and_no_other_value(tmp_path):
    cities = "Lyon|LYON|Lyon |lyon.|<b>Lyon</b>|Sète|Sete|BBB|BBB-|A|A*".split("|")
    path = table(tmp_path, "city TEXT", [(city,) for city in cities])
    conditions = "= 'Lyon'", "<> 'LYON'", "IN ('Sete', 'Lyon')", "= 'BBB'", "= 'A'"
    counts = [answer(path, f"SELECT COUNT(*) FROM t WHERE city {c}")[0][0] for c in conditions]
    assert counts == [5, 6, 7, 1, 1]


def test_spellings_make_one_group(tmp_path):
    path = table(tmp_path, "city TEXT", [("Lyon",), ("LYON",), ("Lyon ",), ("Nice",), ("Nice",)])
    assert answer(path, "SELECT COUNT(DISTINCT city) FROM t") == [(2,)]
    assert answer(path, "SELECT COUNT(*) FROM t GROUP BY city") == [(3,), (2,)]


@pytest.mark.parametrize(
    ("column", "cell", "typed", "is_found"),
    [
        ("a", "Kowalski", "Kowalska", False),
        ("a", "Petrov", "Petrova", False),
        ("name", "Hansen", "Hanson", False),
        ("surname", "Phillips", "Philips", False),
        ("last_name", "Robert", "Roberts", False),
        ("surname", "Kowalski", "Kowlaski", True),
        ("city", "Marseille", "marseile", True),
        ("country", "Ireland", "irelend", True),
    ],
)
def test_a_typo_is_mended_but_not_into_another_name(column, cell, typed, is_found):
    cells = Cells({Name("t", column): [cell]})
    assert bool([*cells.mentions(Utterance(f"show {typed}"), lambda _: False)]) == is_found


def test_a_mended_typo_is_reported(shop, c2f):
    model = ROOT / "tests/fixtures/tables_2"
    parser = Parser.from_pretrained(model)
    assert parser("customers in sao pualo", database=shop)["mended"] == {"sao pualo": "São Paulo"}
    assert "mended" not in parser("customers in sao paulo", database=shop)
    error = c2f("parse", "--model", model, "--database", shop, "customers in sao pualo")[2]
    assert "'sao pualo' was read as 'São Paulo'" in error


def test_a_total_in_a_sqlite_table_is_set_aside_unless_it_is_asked_for(tmp_path):
    path = table(tmp_path, "team, spend", [("Ops", 5), ("Dev", 7), ("Total", 12)])
    assert answer(path, "SELECT SUM(spend), COUNT(*) FROM t") == [(12, 2)]
    assert answer(path, "SELECT team FROM t ORDER BY spend DESC LIMIT 1") == [("Dev",)]
    assert answer(path, "SELECT spend FROM t WHERE team = 'Total'") == [(12,)]


def test_views_virtual_tables_and_unknown_collations_hide_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_VIEW_SECONDS", 0.2)
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection:
        connection.create_collation("LOCALIZED", lambda a, b: (a > b) - (a < b))
        connection.executescript("""
            CREATE VIRTUAL TABLE notes USING fts5(body); CREATE TABLE notes_tags (tag TEXT);
            INSERT INTO notes_tags VALUES ('urgent'), ('later');
            CREATE VIEW loud AS SELECT upper(tag) || 'LY' AS word, length(tag) AS n FROM notes_tags;
            CREATE TABLE people (name TEXT COLLATE LOCALIZED UNIQUE, age);
            INSERT INTO people VALUES ('Ada', 30), ('Ben', 40);
            CREATE TABLE lost (k TEXT COLLATE LOCALIZED PRIMARY KEY) WITHOUT ROWID;""")
    schema, cells = catalog_of(Database(path))
    assert list(schema.tables) == ["notes_tags", "people", "notes", "loud"]
    assert cells.spelling(schema.find("loud", "word"), "urgently") == "URGENTLY"
    assert schema.find("loud", "n").type == "number"
    assert answer(path, "SELECT COUNT(*) FROM people") == [(2,)]
    assert answer(path, "SELECT age FROM people WHERE name = 'Ben'") == [(40,)]


@pytest.mark.parametrize(
    ("dialect", "words", "quote"),
    [
        ("postgres", "user analyse leading placing variadic only", '"'),
        ("mysql", "rank groups system condition library usage key", "`"),
        ("duckdb", "analyse lambda pivot_wider leading", '"'),
        ("oracle", "level size comment", '"'),
    ],
)
def test_a_word_that_a_database_reserves_is_quoted(dialect, words, quote):
    for word in words.split():
        language = TableLanguage(f'CREATE TABLE "{word}" ("{word}", plain)', dialect=dialect)
        sketch, labels = "SELECT COLUMN , COLUMN FROM".split(), [f"{word}.{word}", f"{word}.plain"]
        name = quote + word + quote
        assert language.program(Split(sketch, labels)) == f"SELECT {name}, plain FROM {name}"
        with pytest.raises(InputError, match="is a word of SQL"):
            SqlLanguage((), dialect).check_values(Split(["NAME"], [word]), [True])
