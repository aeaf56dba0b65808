"""`c2f export`, installed by pip and run without torch, transformers or this package."""

import json
import shutil
import tomllib

import pytest

from c2f_hf import Parser
from c2f_hf.languages.registry import LANGUAGES
from tests.support import ROOT, TEXTS, run_python, without

FIXTURES = ROOT / "tests/fixtures"
ABSENT = "c2f_hf torch transformers huggingface_hub tokenizers onnx numba wrapt xxhash".split()


def needs(folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    return {requirement.partition(">=")[0] for requirement in project["dependencies"]}


def test_pip_installs_it_and_it_answers_as_parser_does(c2f, trained, tmp_path):
    source = shutil.copytree(trained, tmp_path / "model")
    (source / "pairs.csv").write_text("private")
    (tmp_path / ".gitignore").write_text("*.safetensors\n*.onnx\n")
    package = tmp_path / "my package"
    status, out, _ = c2f("export", "--model", source, "--output-dir", package, "--name", "commands")
    assert (status, out) == (0, f"pip install '{package}'\n")
    assert needs(package) == {"numpy", "onnxruntime", "regex", "safetensors"}
    assert not [*package.rglob("pairs.csv"), *package.rglob("training_*")]
    assert "MIT" in (package / "LICENSE").read_text()

    pip = ("-m", "pip", "install", "--no-deps", "--no-build-isolation")
    run_python(*pip, "--target", tmp_path / "site", package)
    shutil.rmtree(package), shutil.rmtree(source)
    code = f"import commands, json; print(json.dumps(commands.load()({TEXTS!r}, top_k=2)))"
    printed = run_python("-c", without(*ABSENT, "sqlglot") + code, cwd=tmp_path / "site")
    assert json.loads(printed) == Parser.from_pretrained(trained)(TEXTS, top_k=2)


def test_a_checkpoint_without_graphs_gets_them_and_only_sql_needs_sqlglot(c2f, tmp_path):
    model = FIXTURES / "format_1/sql"
    assert c2f("export", "--model", model, "--output-dir", tmp_path, "--name", "books")[0] == 0
    assert "sqlglot" in needs(tmp_path)
    code = f"import books, json; print(json.dumps(books.load()({TEXTS!r})))"
    printed = run_python("-c", without(*ABSENT) + code, cwd=tmp_path)
    assert json.loads(printed) == Parser.from_pretrained(model)(TEXTS)


def test_a_language_whose_code_would_be_missing_is_refused(c2f, tmp_path, monkeypatch):
    monkeypatch.setitem(LANGUAGES, "python", type("Mine", (LANGUAGES["python"],), {}))
    monkeypatch.setattr(LANGUAGES["python"], "__module__", "mine")
    status, _, error = c2f("export", "--output-dir", tmp_path, "--name", "fine")
    assert status == 2 and "its language's code" in error


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--name", "my-parser"], "use letters, digits and underscores"),
        (["--name", "../up"], "use letters"),
        (["--name", "class"], "can't name a package"),
        (["--name", "json"], "would hide another"),
        (["--name", "NumPy"], "would hide another"),
        (["--output-dir", "."], "already exists"),
        (["--output-dir", "mine.txt"], "already exists"),
        (["--output-dir", "mine.txt/below"], "can't write"),
        (["--model", "nowhere"], "nowhere is not a folder"),
        (["--model", FIXTURES / "format_1/syntax"], "only torch runs it"),
        (["--model", FIXTURES / "sentences_1/classifier"], "not a Coarse-to-Fine parser"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(flags, cause, c2f, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text("mine")
    status, out, error = c2f("export", "--output-dir", "out", "--name", "fine", *flags)
    assert (status, out, len(error.splitlines())) == (2, "", 1)
    assert cause in error
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
