"""Files of tables as people save them. Each gives the right cells, or says why it can't."""

import datetime
import json
import threading
from decimal import Decimal

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from c2f_hf import InputError
from c2f_hf.sql.language_tables import TableLanguage
from c2f_hf.tables import database
from c2f_hf.tables.database import Database, open_database
from tests.tables.support import answer

CLEAN = [("Lyon", "2026-01-05", 1200), ("Nice", "2026-02-24", 950), ("Metz", "2026-03-01", 80)]
NAMES = ["City", "Day", "Sum"]
BODY = "".join(f"{city},{day},{amount}\n" for city, day, amount in CLEAN)


def saved(tmp_path, content, name="t.csv"):
    (path := tmp_path / name).write_text(content, "utf-8")
    return path


def column(tmp_path, cells, separator=","):
    rows = "".join(f'row {chr(97 + k % 26)}{separator}"{c}"\n' for k, c in enumerate(cells))
    return saved(tmp_path, f"a{separator}b\n{rows}")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("1,200|(950)|−3|40-", [1200, -950, -3, -40]),
        ("1.200|950|12.500", [1200, 950, 12500]),
        ("1.200|0.125", [1.2, 0.125]),
        ("1 200,50|3,5|1\u202f000", [1200.5, 3.5, 1000]),
        ("1.200,5 €|7 €", [1200.5, 7]),
        ("₹1,20,000|₹ 950", [120000, 950]),
        ("($1,100.00)|$(3)|-$4|$-5", [-1100, -3, -4, -5]),
        ("CHF 1'200.50|CHF 3", [1200.5, 3]),
        ("12 kg|7.5 kg|１２", [12, 7.5, 12]),
        ("9%|12.5 %|1.5E+03", [9, 12.5, 1500]),
        ("5|TBD|n/a|#DIV/0!|—|7", [5, None, None, None, None, 7]),
        ("5|6|awaiting quote", [5, 6, "awaiting quote"]),
        ("007|12", ["007", "12"]),
        ("+33612345678|+33698765432", ["+33612345678", "+33698765432"]),
        ("02/01/2026|24/03/2026|n/a", ["2026-01-02", "2026-03-24", None]),
        ("1/2/26 8:05 PM|3/24/26 12:00 AM", ["2026-01-02 20:05:00", "2026-03-24 00:00:00"]),
        ("15/01/65|03/02/88|20/07/02", ["1965-01-15", "1988-02-03", "2002-07-20"]),
        ("15/01/40|03/02/65|20/07/88", ["1940-01-15", "1965-02-03", "1988-07-20"]),
        ("15.01.26|02.03.27", ["2026-01-15", "2027-03-02"]),
        ("2026-1-5|2026-11-12|2.3.2026", ["2026-01-05", "2026-11-12", "2026-03-02"]),
        ("May 2, 2026|3rd Sept 2026|4-Jan-27", ["2026-05-02", "2026-09-03", "2027-01-04"]),
        ("1.2.10|1.3.11", ["1.2.10", "1.3.11"]),
    ],
)
def test_a_column_reads_as_its_values(cells, expected, tmp_path):
    found = answer(column(tmp_path, cells.split("|")), "SELECT b FROM t")
    assert [cell for (cell,) in found] == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("1.234|2.567", "'1.234' could be 1.234 or 1234"),
        ("1|2|3|about 5", "'about 5' is no number"),
        ("1|2|3|five", "'five' is no number"),
        ("$5|€7", r"mixes \$ and €"),
        ("3 weeks|10 days", "is no plain number"),
        ("01/01/2026|01/02/2026", "01/02/2026 could have its day or its month first"),
        ("2026-01-05|2026-01-06|Q3 2026", "'Q3 2026' is no date"),
    ],
)
def test_a_column_that_is_unclear_is_shown_but_not_computed_with(cells, cause, tmp_path):
    path = column(tmp_path, cells.split("|"))
    assert len(answer(path, "SELECT b FROM t")) == len(cells.split("|"))
    for query in (
        "SELECT MAX(b) FROM t",
        "SELECT a FROM t ORDER BY b",
        "SELECT a FROM t WHERE b > 2",
    ):
        with pytest.raises(InputError, match=f"t.b can't be compared .*{cause}"):
            answer(path, query)


def test_other_columns_show_the_decimal_mark(tmp_path):
    assert answer(saved(tmp_path, "a;b\n1.200;3,5\n2.400;1\n"), "SELECT SUM(a) FROM t") == [(3600,)]
    assert answer(saved(tmp_path, "a,b\n1.250,3.5\n2.250,1\n"), "SELECT SUM(a) FROM t") == [(3.5,)]


def test_a_word_among_numbers_is_passed_over_and_can_be_asked_for(tmp_path):
    path = column(tmp_path, ["9", "12", "lots"])
    assert answer(path, "SELECT MAX(b), AVG(b) FROM t") == [(12, 10.5)]
    assert answer(path, "SELECT a FROM t WHERE b = 'lots'") == [("row c",)]


def test_late_cells_give_a_column_its_type(tmp_path):
    path = column(tmp_path, [""] * 300 + ["2026-03-09", "2026-04-01"])
    assert answer(path, "SELECT COUNT(*) FROM t WHERE b = '2026-03'") == [(1,)]


@pytest.mark.parametrize(
    "content",
    [
        "Sales report\n\nCity,Day,Sum\n{}",
        "Sales report,March,\nCity,Day,Sum\n{}",
        "Report,Sales\nYear,2026\n\nCity,Day,Sum\n{}",
        "# Exported: 2026-04-01\nCity,Day,Sum\n{}Source: our own till\n",
        "Place,Sale,Sale\nCity,Day,Sum\n{}",
        "City,Day,Sum\n,,EUR\n{}",
        "```csv\nCity,Day,Sum\n{}```\n",
        "City,Day,Sum\n{}Total,,2230\n",
        "City,Day,Sum\n{}TOTAL:,,2000\nAverage,,743\n",
        "City,Day,Sum\n{},,2230\n",
        'City,Day,Sum\n{}Summe,,"2,230"\n',
        "City,Day,Sum\nAll cities,,2230\n{}",
    ],
)
def test_what_stands_around_a_table_is_no_part_of_it(content, tmp_path):
    path = saved(tmp_path, content.format(BODY))
    assert Database(path).run("SELECT * FROM t", 9, 1).columns == NAMES
    assert answer(path, "SELECT * FROM t") == CLEAN


def test_subtotals_are_set_aside_with_a_warning_and_a_company_called_total_is_not(tmp_path, caplog):
    content = "a,b\nAda,1\nBen,2\nNorth total,3\nCy,10\nSouth total,10\nGrand total,13\n"
    assert answer(saved(tmp_path, content), "SELECT SUM(b) FROM t") == [(13,)]
    assert "row 4, 6, 7 was set aside" in caplog.text
    content = "a,b,c\nShell,380,1907\nTotal Recall,379,1908\nBP,240,1909\nTotal,260,1924\n"
    assert answer(saved(tmp_path, content), "SELECT COUNT(*) FROM t") == [(4,)]


def test_years_may_name_columns(tmp_path):
    path = saved(tmp_path, "City,2025,2026\nLyon,3,4\nNice,5,6\n")
    assert answer(path, 'SELECT SUM("2026") FROM t') == [(10,)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BODY, "it has no header: row 1 holds '2026-01-05'"),
        ("Ada,1990\nBen,1984\nCy,2001\n", "it has no header"),
        ("Ada,Lyon\nBen,Nice\nCy,Lyon\n", "it has no header: row 1 holds 'Lyon'"),
        (f"City,Day,Sum\n{BODY}\nShop,Opened,Rent\n{BODY}", "row 6 seems to start a second table"),
    ],
)
def test_a_file_whose_table_is_unclear_is_refused(content, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        Database(saved(tmp_path, content))


RECORDS = [dict(zip(NAMES, row, strict=True)) for row in CLEAN]


@pytest.mark.parametrize(
    "document",
    [
        json.dumps(RECORDS),
        json.dumps({"data": RECORDS, "page": 1}),
        "\n".join(map(json.dumps, RECORDS)),
        json.dumps({"columns": NAMES, "index": [0, 1, 2], "data": CLEAN}),
        json.dumps({name: {k: r[name] for k, r in enumerate(RECORDS)} for name in NAMES}),
    ],
)
def test_json_in_any_layout(document, tmp_path):
    assert answer(saved(tmp_path, document, "t.json"), "SELECT * FROM t") == CLEAN


def test_a_workbook_and_parquet_keep_their_own_types(tmp_path):
    rows = [(city, datetime.date.fromisoformat(day), 1.125) for city, day, _ in CLEAN]
    book = openpyxl.Workbook()
    for row in (["Sales"], NAMES, *rows):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    records = [dict(zip(NAMES, (*row[:2], Decimal("1.125")), strict=True)) for row in rows]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "t.parquet")
    for name in ("t.xlsx", "t.parquet"):
        assert answer(tmp_path / name, "SELECT * FROM t") == [(*r[:2], 1.125) for r in CLEAN]

    for row in (["Shop", "Rent"], ["A", 5], ["B", 7]):
        (book["Rents"] if "Rents" in book else book.create_sheet("Rents")).append(row)
    book.save(tmp_path / "two.xlsx")
    assert answer(tmp_path / "two.xlsx", "SELECT SUM(Rent) FROM Rents") == [(12,)]


def test_a_missing_file_is_called_so(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        Database(tmp_path / "absent.csv")


def test_threads_that_ask_together_share_one_loading(tmp_path, monkeypatch):
    path, loads, load = saved(tmp_path, "City,Day,Sum\n" + BODY * 500), [], database.load_tables
    monkeypatch.setattr(database, "load_tables", lambda *given: loads.append(1) or load(*given))
    together = threading.Barrier(8)

    def ask():
        together.wait()
        open_database(path, TableLanguage())

    threads = [threading.Thread(target=ask) for _ in range(8)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert len(loads) == 1
