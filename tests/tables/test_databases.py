"""What is read from a SQLite or CSV file."""

import sqlite3
from contextlib import closing

import pytest

from c2f_hf import InputError
from c2f_hf.sql.language_tables import TableLanguage
from c2f_hf.tables import catalog as reading
from c2f_hf.tables import database, table_files
from c2f_hf.tables.catalog import catalog_of
from c2f_hf.tables.database import Database, open_database
from tests.tables.support import make_database


def read(path):
    return catalog_of(open_database(path, TableLanguage()))


def values(catalog, label):
    return list(catalog.cells.values(catalog.schema.labelled(label)))


def test_types_follow_the_cells_and_keys_the_declarations_or_the_names(catalog, language):
    types = {name.column: name.type for name in catalog.schema.names}
    assert [types[c] for c in ("placed", "sold_out", "unit price", "group")] == [
        *("date", "flag", "number", "text")
    ]
    assert language.joins.neighbours("orders") == ["customers", "products"]
    assert language.joins.neighbours("rivers") == []


def test_odd_tables_and_cells_do_no_harm(tmp_path):
    script = f"""
        CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, a, twice AS (2 * id));
        INSERT INTO t (a) VALUES ('ok'), ('fine'), (NULL), (CAST(x'ff' AS TEXT)), ('{"x" * 200}');
        CREATE VIRTUAL TABLE notes USING fts5(body);
        CREATE VIEW endless AS WITH RECURSIVE r(n) AS (SELECT 'a' UNION ALL SELECT n FROM r)
            SELECT n FROM r;
        CREATE VIEW broken AS SELECT * FROM gone;
        CREATE TABLE bare (k TEXT PRIMARY KEY) WITHOUT ROWID;"""
    catalog = read(make_database(tmp_path / "odd.db", script))
    labels = [name.label for name in catalog.schema.names if name.column]
    assert sorted(labels) == ["bare.k", "endless.n", "notes.body", "t.a", "t.id", "t.twice"]
    assert values(catalog, "t.a") == ["ok", "fine"]
    assert [name.label for name in catalog.cells.whole] == ["bare.k"]


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_file_is_read_once_until_it_changes(mode, tmp_path):
    path = make_database(tmp_path / "a.db", "CREATE TABLE t (a); INSERT INTO t VALUES ('old')")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute(f"PRAGMA journal_mode = {mode}")
        writer.execute("INSERT INTO t VALUES ('old')")
        assert read(path) is read(path)
        writer.execute("UPDATE t SET a = 'new'")
        assert values(read(path), "t.a") == ["new"]


def test_past_its_budgets_the_index_keeps_small_columns_and_knows_what_it_lacks(
    tmp_path, monkeypatch
):
    script = """CREATE TABLE small (a TEXT); INSERT INTO small VALUES ('x'), ('y');
        CREATE TABLE big AS
        WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 900)
        SELECT 'name' || n AS name, 'part' || (n / 301) AS part FROM r"""
    path = make_database(tmp_path / "a.db", script)
    for name, limit in (("_MOST_VALUES", 50), ("_FEW", 10), ("_CELLS_AT_ONCE", 20)):
        monkeypatch.setattr(reading, name, limit)
    for most_read, whole in ((10_000, {"small.a", "big.part"}), (200, {"small.a"})):
        monkeypatch.setattr(reading, "_MOST_READ", most_read)
        catalog = catalog_of(Database(path))
        assert {name.label for name in catalog.cells.whole} == whole
        assert values(catalog, "big.part") == ["part0", "part1", "part2"]
        assert 40 <= len(values(catalog, "big.name")) <= 60


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.db", b"", "has no tables"),
        ("a.db", b"city,sum\nLyon,3\n" * 20, "not a readable SQLite database"),
        ("a.csv", b"", "it is empty"),
        ("a.csv", b"city,sum\n", "no rows below its header"),
        ("a.csv", b"1,2\n3,4\n", "it has no header"),
        ("a.csv", b"city,sum\nLyon,3\nLyon, FR,3\nNice,1\n", "row 3 has 3 cells where 2"),
        ("a.csv", b'city,sum\nLyon,3\n"Nice,1\n', "row 3 has a stray or unclosed quote"),
        ("a.csv", b"PK\x03\x04", "not a readable .xlsx"),
        ("a.csv", b"city\n" * 300, "the limit is 1,000"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_one_clear_error(name, content, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_TABLE_BYTES", 1_000)
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"^{path}: .*{cause}"):
        read(path)


def test_so_does_a_locked_or_a_half_lost_one(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_MOST_SECONDS", 0.05)
    whole = shop.read_bytes()
    (path := tmp_path / "a.db").write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    with pytest.raises(InputError, match=f"^{path}: .*malformed"):
        read(path)
    path.write_bytes(whole)
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(InputError, match=f"^{path}: .*locked"):
            read(path)
    assert "rivers" in read(path).schema.tables


@pytest.mark.parametrize(
    "content",
    [
        "City,Sum,Zip\nSète,1200.5,034\nLyon,,069\n".encode(),
        '\ufeffCity,Sum,Zip\r\nSète,"$1,200.50",034\r\nLyon,N/A,069\r\n\r\n'.encode(),
        "City;Sum;Zip\nSète;1.200,5 €;034\nLyon;;069\n".encode(),
        "City\tSum\tZip\t\nSète\t1200.5\t034\t\nLyon\t-\t069\t\n".encode("utf-16"),
        "Sales,,\nCity, Sum, Zip\nSète, 1200.5, 034\nCity, Sum, Zip\nLyon,, 069".encode(),
    ],
    ids=["clean", "excel", "european", "tabs", "titled"],
)
def test_a_csv_file_as_people_save_it_is_one_table(content, tmp_path):
    (path := tmp_path / "my sales.csv").write_bytes(content)
    found = Database(path).run('SELECT * FROM "my sales"', 9, 1)
    assert found.columns == ["City", "Sum", "Zip"]
    assert found.rows == [("Sète".encode(), 1200.5, b"034"), (b"Lyon", None, b"069")]
    assert Database(path).rows('DELETE FROM "my sales" RETURNING *') is None
    assert list(tmp_path.iterdir()) == [path]


def test_every_column_of_a_csv_file_gets_a_name_of_its_own(tmp_path):
    (path := tmp_path / "a.csv").write_text(',a,A,"b\n""c"""\n0,x,y,z\n1,x\n')
    assert Database(path).run("SELECT * FROM a", 1, 1)[::2] == (
        ["column 1", "a", "A 3", 'b "c"'],
        True,
    )


def test_a_slow_query_is_stopped(shop):
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    with pytest.raises(InputError, match=r"stopped after 0\.01 s"):
        Database(shop).run(endless, 1, 0.01)
