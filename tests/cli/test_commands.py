import io
import json
import subprocess
import sys

import pytest

from tests.support import run_python


def feed(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


def test_parse_arguments(c2f):
    assert c2f("parse", "call the function func", "return x.") == (0, "func()\nreturn x\n", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stream_stays_aligned(encoding, c2f, monkeypatch, trained):
    feed(
        monkeypatch, "return größe\r\n\r\nif items is empty, return None\nreturn b".encode(encoding)
    )
    status, out, _ = c2f("parse", "--model", trained)
    assert (status, out) == (0, "return größe\n\nif not items:\\n    return None\nreturn b\n")


def test_a_refused_line_costs_the_others_nothing(c2f, monkeypatch):
    feed(monkeypatch, b"return a.\n" + b"word " * 100_000 + b"\nreturn \xff\nreturn b.\n")
    status, out, error = c2f("parse", "--json")
    assert status == 2
    assert [json.loads(line)["output"] for line in out.splitlines()] == [
        "return a",
        "",
        "",
        "return b",
    ]
    assert error.splitlines() == [
        "c2f: error: line 2: the utterance is longer than the limit of 20,000 characters",
        "c2f: error: line 3: the utterance is not valid UTF-8 text",
    ]


def test_a_long_stream_is_answered_line_for_line(c2f, monkeypatch):
    feed(monkeypatch, b"".join(b"return a%d.\n" % k for k in range(300)))
    assert c2f("parse")[:2] == (0, "".join(f"return a{k}\n" for k in range(300)))


def test_a_line_is_answered_before_the_next_arrives():
    command = [sys.executable, "-m", "c2f_hf", "parse"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        print("call the function func", file=process.stdin, flush=True)
        assert process.stdout.readline() == "func()\n"
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("parse x --model nowhere", "nowhere is not a folder"),
        ("check absent.csv", "absent.csv: No such file"),
        ("train --output-dir out", "exactly one of"),
        ("train --corpus nope --output-dir out", "unknown corpus 'nope'"),
        ("train --corpus example --output-dir out --language cobol", "unknown language 'cobol'"),
        (
            "train --corpus example --output-dir out --language json",
            "most rows can't be used as json",
        ),
        (
            "train --corpus example --output-dir out --num_train_epochs 0",
            "--num-train-epochs must be",
        ),
        ("train --corpus example --output-dir out --fp16", "needs a GPU"),
        ("train --corpus example --output-dir out --report-to abacus", "'abacus'"),
        (
            "train --corpus example --output-dir out --from-pretrained django --hidden-size 8",
            "can't change",
        ),
        ("train --corpus example", "--output-dir"),
        ("evaluate --corpus example", "no 'test' split"),
        ("evaluate --test-file a.csv --predictions a.csv", "overwrite"),
    ],
)
def test_a_mistake_ends_in_one_line_and_status_2(command, cause, c2f, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, error = c2f(*command.split())
    assert (status, out) == (2, "")
    assert cause in error.splitlines()[-1]


def test_help_imports_nothing_heavy():
    code = """import sys
from c2f_hf.cli import main
try:
    main(["train", "--help"])
finally:
    print(sorted({"torch", "transformers", "datasets", "numpy"} & set(sys.modules)))"""
    printed = run_python("-c", code)
    assert "--train-file" in printed
    assert printed.endswith("[]\n")


def test_only_a_line_feed_ends_a_line(c2f, monkeypatch):
    feed(monkeypatch, "return\ra.\nreturn\u2028b.\r\nreturn c.\r".encode())
    assert c2f("parse")[:2] == (0, "return a\nreturn b\nreturn c\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")
@pytest.mark.parametrize(
    ("redirection", "cause"),
    [("x >/dev/full", "No space left"), ("x >&-", "output is closed"), ("<&-", "input is closed")],
)
def test_a_stream_that_fails_ends_in_one_line(redirection, cause):
    command = f"{sys.executable} -m c2f_hf parse {redirection}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1 and cause in done.stderr


def test_output_is_utf_8_whatever_the_code_page():
    arguments, env = ("-m", "c2f_hf", "parse", "return 总数."), {"PYTHONIOENCODING": "cp1252"}
    assert run_python(*arguments, env=env, encoding="utf-8") == "return 总数\n"
