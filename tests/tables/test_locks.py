"""Asking a question leaves other users of a database alone. Other processes are the witnesses."""

import sqlite3
import sys
from contextlib import closing

import pytest

from c2f_hf import Parser
from tests.support import ROOT, run_python
from tests.tables.support import make_database

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="is about POSIX locks")

WRITE = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
try:
    connection.execute("INSERT INTO rivers VALUES ('Exe', 96)")
except sqlite3.OperationalError as error:
    print(error)
connection.close()
"""
COUNT = """
import sqlite3, sys
print(sqlite3.connect(sys.argv[1]).execute("SELECT count(*) FROM rivers").fetchone()[0])
"""
ASK = """
import sys
from c2f_hf import InputError
from c2f_hf.tables import database
database._MOST_SECONDS = 0
try:
    database.Database(sys.argv[1])
except InputError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def parser():
    return Parser.from_pretrained(ROOT / "tests/fixtures/tables_2")


@pytest.fixture(params=["shop.db", "shop.csv"])
def path(request, tmp_path):
    return make_database(tmp_path / request.param)


def test_no_commit_is_lost_when_others_write_afterwards(parser, path):
    with closing(sqlite3.connect(path, isolation_level=None)) as application:
        application.executescript("PRAGMA journal_mode = WAL; INSERT INTO rivers VALUES ('Dee', 1)")
        assert parser("rivers", database=path, run=True)["rows"] == [[3]]
        assert not run_python("-c", WRITE, path)  # which, thinking itself the last, ends the log
        application.execute("INSERT INTO rivers VALUES ('Wye', 250)")
        assert run_python("-c", COUNT, path) == "5\n"
        assert parser("rivers", database=path, run=True)["rows"] == [[5]]


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_an_open_transaction_keeps_its_lock(parser, path, mode):
    with closing(sqlite3.connect(path, isolation_level=None)) as application:
        application.execute(f"PRAGMA journal_mode = {mode}")
        application.execute("BEGIN IMMEDIATE")
        assert parser("rivers", database=path, run=True)["rows"] == [[2]]
        assert "locked" in run_python("-c", WRITE, path)


def test_an_exclusive_writers_log_stays(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("""PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
            INSERT INTO rivers VALUES ('Dee', 1)""")
        log = path.with_name(f"{path.name}-wal")
        size = log.stat().st_size
        assert "locked" in run_python("-c", ASK, path)
        assert log.stat().st_size == size > 0
    assert run_python("-c", COUNT, path) == "3\n"
