"""`CREATE TABLE` text, read as SQLite itself reads it, and as other databases dump it."""

import sqlite3
from contextlib import closing

import pytest

from c2f_hf.sql.sql_definitions import read_schema

FROM_POSTGRES = r"""
\restrict abc
SET standard_conforming_strings = on;
CREATE FUNCTION public.f() RETURNS void AS $_$ CREATE TABLE it's (x); $_$ LANGUAGE sql;
CREATE TABLE public.customer (
    id integer NOT NULL, name character varying(40), tags text[], joined timestamp without time zone
);
ALTER TABLE public.customer OWNER TO shop;
CREATE TABLE public.purchase (id integer NOT NULL, buyer integer, key text, day date);
COPY public.customer (id, name) FROM stdin;
1	O'Hara (create table x (y);
\.
ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.purchase
    ADD CONSTRAINT purchase_buyer_fkey FOREIGN KEY (buyer) REFERENCES public.customer(id);
"""
FROM_MYSQL = r"""
/*!40101 SET NAMES utf8mb4 */;
DROP TABLE IF EXISTS `customer`;
CREATE TABLE `customer` (
  `id` int NOT NULL, `name` varchar(40) COMMENT 'a date, it\'s not',
  `tags` set('a','b') DEFAULT NULL,
  `joined` timestamp NULL DEFAULT NULL, PRIMARY KEY (`id`), FULLTEXT KEY `by_name` (`name`)
) ENGINE=InnoDB;
INSERT INTO `customer` VALUES (1,'O\'Hara (create table x (y);',NULL,NULL);
CREATE TABLE `purchase` (
  `id` int NOT NULL, `buyer` int, `key` text, `day` date, KEY `by_date` (`day`), KEY (buyer)
) ENGINE=InnoDB;
ALTER TABLE `purchase` ADD KEY `k` (`id`),
  ADD CONSTRAINT `fk` FOREIGN KEY (`buyer`) REFERENCES `customer` (`id`);
"""


@pytest.mark.parametrize("dump", [FROM_POSTGRES, FROM_MYSQL], ids=["pg_dump", "mysqldump"])
def test_a_dump_gives_its_columns_and_keys(dump):
    schema = read_schema(dump)
    assert {table: [c.column for c in columns] for table, columns in schema.tables.items()} == {
        "customer": ["id", "name", "tags", "joined"],
        "purchase": ["id", "buyer", "key", "day"],
    }
    assert [(a.label, b.label) for ((a, b),) in schema.keys] == [("purchase.buyer", "customer.id")]
    assert [name.label for name in schema.names if name.is_primary] == ["customer.id"]
    assert [schema.find("customer", c).type for c in ("name", "joined")] == ["text", "date"]


def agrees_with(connection):
    listed = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    tables = dict(connection.execute(listed))
    schema = read_schema("\n".join(tables.values()))
    keys = {(one.table, one.column.lower()) for key in schema.keys for one, _ in key}
    for table in tables:
        columns = connection.execute("SELECT name, pk > 0 FROM pragma_table_xinfo(?)", [table])
        assert [(c.column, c.is_primary) for c in schema.tables[table]] == columns.fetchall()
        query = 'SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)'
        for column, other, target in connection.execute(query, [table]):
            assert (table, column.lower()) in keys or not schema.find(other, target)


def test_what_sqlite_accepts_is_read_as_sqlite_reads_it():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(
            """
            CREATE TABLE a (x INT, y VARYING CHARACTER(9), key, [b c] UNSIGNED BIG INT, 'q''s',
                replace DEFAULT (1 + (2)), z AS (x * 2), -- it's a comment, (
                CONSTRAINT k PRIMARY KEY (x, y DESC) ON CONFLICT IGNORE) WITHOUT ROWID;
            CREATE TABLE "b"""
            + '""'
            + """s" (p, `q` /* ) */, r REFERENCES c,
                PRIMARY KEY (p) FOREIGN KEY (p, q) REFERENCES a (x, y) CHECK (p > 0));
            CREATE TABLE IF NOT EXISTS main.c (größe INTEGER PRIMARY KEY AUTOINCREMENT) STRICT;"""
        )
        agrees_with(connection)


def test_so_is_every_schema_of_spider(data_dir):
    paths = sorted((data_dir / "spider/databases").glob("*.sqlite"))
    assert len(paths) > 100
    for path in paths:
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as connection:
            agrees_with(connection)
