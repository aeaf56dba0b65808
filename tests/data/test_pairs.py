"""Files as people save them must give the same pairs as a clean one."""

import csv
import io
import json

import openpyxl
import pytest
from datasets import Dataset

from c2f_hf import InputError, load_pairs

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
        ("é,é\né,é\n".encode() + b"\xff,b", "line 3 is not valid utf-8"),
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
