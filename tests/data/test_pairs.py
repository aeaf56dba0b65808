"""Files as people save them must give the same pairs as a clean one."""

import csv
import io
import json
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pandas
import pytest
from datasets import ClassLabel, Dataset

from c2f_hf import InputError, load_pairs
from c2f_hf.readers.pairs import read_pairs

PAIRS = [
    ("None", "NA"),
    ("agent 007, please", "007"),
    ("the café’s menu; all of it", 'SELECT "a", b FROM t;'),
    ("two lines", "if a:\n    return 1"),
    ("a\ttab", "null"),
    ("the date", "2024-01-02"),
]
HEADER = ("utterance", "target")


def delimited(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def read(tmp_path, content, name="pairs.csv", **options):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(row["utterance"], row["target"]) for row in load_pairs(path, **options)]


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


CLEAN = delimited([HEADER, *PAIRS])
OBJECTS = [dict(zip(HEADER, pair, strict=True)) for pair in PAIRS]
FILES = {
    "clean.csv": CLEAN,
    **{
        f"{name}.csv": CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")
    },
    "semicolons.csv": delimited([HEADER, *PAIRS], delimiter=";"),
    "declared.csv": "sep=|\r\n" + delimited(PAIRS, delimiter="|"),
    "excel.tsv": delimited([HEADER, *PAIRS], delimiter="\t"),
    "excel-headerless.txt": delimited(PAIRS, delimiter="\t").encode("utf-16"),
    "all-quoted.csv": delimited(PAIRS, quoting=csv.QUOTE_ALL, delimiter=";"),
    "old-mac.csv": CLEAN.replace("\r\n", "\n").replace("\n", "\r"),
    "title.csv": delimited([["Our examples"], ["exported", "today"], [], HEADER, *PAIRS]),
    "title-headerless.csv": delimited([["Our examples", ""], *PAIRS]),
    "empty-rows.csv": delimited([[], HEADER, ["", ""], *PAIRS[:2], [], *PAIRS[2:], ["", " "]]),
    "header-case.csv": delimited([(" Question ", "SQL_Query"), *PAIRS]),
    "pasted.csv": f"```csv\n{CLEAN}```\n",
    "headerless.csv": delimited(PAIRS),
    "swapped.csv": delimited([("id", "sql", "query", "notes"), *((7, t, u, "") for u, t in PAIRS)]),
    "margins.csv": delimited([("", *pair, "") for pair in PAIRS]),
    "concatenated.csv": delimited([HEADER, *PAIRS[:2], HEADER, *PAIRS[2:]]),
    "array.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": OBJECTS}),
    "columns.json": json.dumps(dict(zip(HEADER, zip(*PAIRS, strict=True), strict=True))),
    "lists.json": json.dumps(PAIRS),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "lines-misnamed.txt": "\n".join(map(json.dumps, OBJECTS)),
    **{
        f"pandas-{orient}.json": pandas.DataFrame(OBJECTS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "records", "values", "table")
    },
    "pandas-unknown-names.json": pandas.DataFrame(PAIRS, columns=["Frage", "Code"]).to_json(),
    "pandas-named-rows.json": pandas.DataFrame(OBJECTS, index=[*"abcdef"]).to_json(orient="index"),
    "notes.csv": delimited([(*HEADER, "notes"), *((*pair, "fine, (so far") for pair in PAIRS)]),
    "tree.json": json.dumps([{"question": u, "sql": {"from": [0]}, "query": t} for u, t in PAIRS]),
    "errors-elsewhere.xlsx": workbook(one=[(*HEADER, "n"), *((*p, "#REF!") for p in PAIRS)]),
    "book.xlsx": workbook(notes=[["read me"]], pairs=[["Title"], [], HEADER, *PAIRS]),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_pairs(name, tmp_path):
    assert read(tmp_path, FILES[name], name) == PAIRS


def test_parquet_and_datasets(tmp_path):
    dataset = Dataset.from_list(OBJECTS)
    dataset.to_parquet(tmp_path / "pairs.parquet")
    assert (
        load_pairs(tmp_path / "pairs.parquet").to_list() == load_pairs(dataset).to_list() == OBJECTS
    )


def test_quotes_in_headerless_tsv_are_text(tmp_path):
    pairs = [('"unclosed', "a"), ("say hi", '"hi"'), ('closed"', 'f("x", "y")')]
    assert read(tmp_path, "\n".join(map("\t".join, pairs)), "pairs.tsv") == pairs
    assert read(tmp_path, 'say hi\t"hi"\ncall f\tf()', "pairs.tsv") == [pairs[1], ("call f", "f()")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "покажи все города в этой области"),
        ("cp1250", "pokaż wszystkie książki, które są dostępne w Łodzi"),
        ("cp1252", "¿cuántos años tiene el señor Müller?"),
        ("cp1253", "δείξε όλες τις πόλεις της περιοχής"),
        ("cp932", "東京にあるすべての駅を表示してください"),
    ],
)
def test_code_pages(encoding, text, tmp_path, caplog):
    assert read(tmp_path, delimited([HEADER, (text, "f()")]).encode(encoding)) == [(text, "f()")]
    assert "--encoding" in caplog.text


def test_a_stray_byte_is_never_passed_over_in_silence(tmp_path, caplog):
    content = "é,é\né,é\n".encode() + b"\xff,b"
    assert read(tmp_path, content) and "is not UTF-8" in caplog.text
    with pytest.raises(InputError, match="line 3 is not valid utf-8"):
        read(tmp_path, content, encoding="utf-8")


def test_a_json_target_may_be_an_object_or_a_number(tmp_path):
    lines = (
        '{"request": "a", "call": {"to": "Zoë", "n": [1, null]}}\n{"request": "b", "call": 1.50}'
    )
    assert read(tmp_path, lines, "p.jsonl") == [
        ("a", '{"to": "Zoë", "n": [1, null]}'),
        ("b", "1.50"),
    ]
    dataset = Dataset.from_list(
        [{"request": "a", "call": {"x": 1}}, {"request": "b", "call": {"y": 2}}]
    )
    assert list(load_pairs(dataset)["target"]) == ['{"x": 1}', '{"y": 2}']


def test_columns_can_be_chosen_and_unknown_names_are_a_header(tmp_path):
    text = "id,Frage,Antwort\n1,ruf f auf,f()\n"
    assert read(tmp_path, text, utterance_column="frage", target_column="3") == [
        ("ruf f auf", "f()")
    ]
    assert read(tmp_path, "Frage;Antwort\nruf f auf;f()\n") == [("ruf f auf", "f()")]


def test_a_row_with_an_empty_cell_is_kept(tmp_path):
    assert read(tmp_path, "utterance,target\na,\n,b\nc") == [("a", ""), ("", "b"), ("c", "")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no pairs"),
        ("utterance,target\n", "no pairs"),
        ("only\none, and\ncolumn", "one column"),
        ("utterance,target\na,\nb,\n", "column 2, which should hold each target, is empty"),
        ("1,a b,f()\n2,c d,g()\n", "--utterance-column"),
        ("question,sql,code\na,b,c\n", "'sql' and 'code' could each be the target"),
        ("a;f(x,y)\nb;g(x,y)\n", "could be separated by ',' or by ';'"),
        ("utterance,target\na,f()\nb,f(x,y)\n", "row 3 has 3 cells"),
        ('utterance,target\na,"f(\nb,g()\n', "row 2 has a stray or unclosed quote"),
        ('{"utterance": "a", "target": "b"}\n{"utterance": oops}', "line 2 is not valid JSON"),
        ('[{"utterance": "\\ud800", "target": "b"}]', "row 1 is not valid UTF-8"),
        ('{"a":' * 100_000, "nested too deeply"),
        ("a," + "b" * 1_000_001, "line 1 has .* the limit"),
        ("utterance,target\na,f()\nb\0,g()\n", "line 3 holds a NUL"),
        ('[{"utterance": "a", "target": "b\\u0000"}]', "row 1 holds a NUL"),
        ('[{"utterance": "a", "target": "b", "target": "c"}]', "the key 'target' twice"),
        ('{"utterance": ["a", "b"], "target": ["c"]}', "columns of different lengths"),
        ('{"a": {"x": "1", "y": "2"}, "b": {"x": "3", "y": "4"}}', r"\(a, b\) or \(x, y\)"),
        ("utterance,target,notes\na,f(),\nb,return x,y,\n", "row 3 has 4 cells"),
        ("utterance,target,notes\na,f()\nb,f(x,y)\n", "row 3 has a cell that seems to run on"),
        ("utterance,target,notes\na,f(x,y)\n", "row 2 has a cell that seems to run on"),
        ("question,sql,notes\na,SELECT a\nb,SELECT a, b FROM t\n", "row 3 has a cell that seems"),
        ("utterance,target,notes\na,f()\nplease, b,g()\n", "row 3 has a cell that seems"),
        (workbook(one=[HEADER, ("a", "#NAME?")]), r"row 2 shows the error #NAME\?"),
        (b"PK\x03\x04 cut short", "not a readable .xlsx"),
        (b"PAR1 cut short", "not a readable Parquet"),
        (b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
        (workbook(one=[HEADER, *PAIRS], two=[HEADER, *PAIRS]), r"several sheets \(one, two\)"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "bytes",
)
def test_bad_and_ambiguous_files_are_named_with_the_cause(content, message, tmp_path):
    with pytest.raises(InputError, match=f"pairs.csv: .*{message}"):
        read(tmp_path, content)


def test_a_column_that_is_passed_over_is_named(tmp_path, caplog):
    assert read(tmp_path, "question,context,sql,answer\na,b,c,d\n") == [("a", "c")]
    assert "'question' was read as the utterance, and 'context' was left out" in caplog.text
    assert "'sql' was read as the target, and 'answer' was left out" in caplog.text
    assert read(tmp_path, "utterance,target,notes\na,f()\nb,return x,y\n")
    assert "row 3 has more cells than some others" in caplog.text


def test_an_input_completes_its_instruction(tmp_path):
    text = "input,instruction,output\nheights,Sort this.,sorted(heights)\n,Stop.,break\n"
    assert read(tmp_path, text) == [("Sort this.\nheights", "sorted(heights)"), ("Stop.", "break")]
    assert read(tmp_path, text, utterance_column="instruction")[0][0] == "Sort this."


def test_numbers_keep_their_spelling(tmp_path):
    target = f'{{"a": [19.90, 1e400, -0, {"9" * 5_000}]}}'
    lines = f'{{"request": "a", "call": {target}}}\n{{"request": "b", "call": NaN}}'
    assert read(tmp_path, lines, "p.jsonl") == [("a", target), ("b", "")]


def test_class_labels_are_read_by_name(tmp_path):
    dataset = Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, 0, -1]})
    dataset = dataset.cast_column("label", ClassLabel(names=["stop()", "go()"]))
    dataset.to_parquet(tmp_path / "pairs.parquet")
    for source in (dataset, tmp_path / "pairs.parquet"):
        assert list(load_pairs(source)["target"]) == ["go()", "stop()", ""]


def edited(book, part, old, new):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(content, "w") as target:
        assert old in source.read(part)
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new if name == part else old))
    return content.getvalue()


def test_a_workbooks_escapes_are_undone_once(tmp_path):
    book = workbook(one=[HEADER, ("a_x000D_\nb", "f(_x005F_x000D_, ax005F_b)")])
    assert read(tmp_path, book) == [("a\nb", "f(_x000D_, ax005F_b)")]


def test_a_formula_gives_its_result_even_an_empty_one(tmp_path):
    book = workbook(one=[HEADER, ("a", "=1"), ("b", "=f(x)")])
    book = edited(book, "xl/worksheets/sheet2.xml", b'r="B2"', b'r="B2" t="str"')
    assert read(tmp_path, book) == [("a", ""), ("b", "=f(x)")]


def columns(tmp_path, content, **options):
    path = tmp_path / "pairs"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_pairs(path, **options).to_dict()


@pytest.mark.parametrize("header", ["request,call,now", "said,meant, NOW", "request,meant,Now"])
def test_a_now_column_is_neither_utterance_nor_target(header, tmp_path):
    found = columns(tmp_path, f"{header}\na,f(),2026-03-04T09:30\nb,g(),\nc,h(),2026-03-05\n")
    nows = ["2026-03-04T09:30", None, "2026-03-05"]
    assert found == {"utterance": ["a", "b", "c"], "target": ["f()", "g()", "h()"], "now": nows}
    assert read_pairs(tmp_path / "pairs").select([2, 1]).nows == ["2026-03-05", None]


def test_real_dates_and_timestamps_read_as_iso(tmp_path):
    times = [datetime(2026, 3, 4, 9, 30), datetime(2026, 3, 5)]
    book = workbook(one=[("now", *HEADER), (times[0], "a", "f()"), (date(2026, 3, 5), "b", "g()")])
    assert [*map(datetime.fromisoformat, columns(tmp_path, book)["now"])] == times
    frame = pandas.DataFrame({"x": list("abc"), "y": list("fgh"), "now": [*times, None]})
    frame["now"] = frame["now"].dt.tz_localize("UTC").dt.as_unit("ns")
    frame.to_parquet(tmp_path / "pairs.parquet")
    for source in (tmp_path / "pairs.parquet", Dataset.from_pandas(frame)):
        *nows, missing = read_pairs(source).nows
        assert [*map(datetime.fromisoformat, nows)] == [time.replace(tzinfo=UTC) for time in times]
        assert missing is None


@pytest.mark.parametrize(
    ("content", "options", "target"),
    [
        ("request,call,now\na,f(),yes", {}, "f()"),
        ("before,now\na,f()", {}, "f()"),
        ("before,now\na,2026-03-04", {}, "2026-03-04"),
        ("request,call,now\na,f(),2026-03-04", {"target_column": "now"}, "2026-03-04"),
        ("request,call,now\na,f(),2026-03-04", {"target_column": "3"}, "2026-03-04"),
    ],
)
def test_a_column_named_now_may_be_something_else(content, options, target, tmp_path, caplog):
    assert columns(tmp_path, content, **options) == {"utterance": ["a"], "target": [target]}
    assert "not a time" not in caplog.text


@pytest.mark.parametrize(
    "nows", [["soon", "2026-03-04"], ["3/4/26 9:30", "3/5/26"], ["1772616600000", "1772616600001"]]
)
def test_a_badly_written_time_is_kept_and_noted(nows, tmp_path, caplog):
    assert columns(tmp_path, "request,call,now\na,f(),{}\nb,g(),{}".format(*nows))["now"] == nows
    assert len(caplog.records) == 1 and f"row 2 has {nows[0]!r} under 'now'" in caplog.text


def test_a_now_column_without_times_leaves_three_columns_to_choose_from(tmp_path):
    with pytest.raises(InputError, match=r"row 2 has 'soon' under 'now'.*--target-column"):
        columns(tmp_path, "request,meant,now\na,f(),soon")
