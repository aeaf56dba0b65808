"""The rules of docs/code.md."""

import ast
import inspect
import re
import subprocess
from collections import Counter
from importlib import import_module

import pytest

from c2f_hf.runtime.carried_code import carried_code
from tests.support import ROOT, run_python, without

SOURCES = {
    path: ast.parse(path.read_text("utf-8"))
    for path in (*(ROOT / "c2f_hf").glob("*.py"), *(ROOT / "c2f_hf").glob("*/*.py"))
}
LIGHT = ("text", "files", "languages", "search", "moments", "calls", "tables", "runtime")


def test_a_folder_imports_only_from_those_above_it_on_the_map():
    cells = re.findall(r"^\| (`\w+/`.*?) \|", (ROOT / "docs/code.md").read_text("utf-8"), re.M)
    level = {name: k for k, cell in enumerate(cells) for name in re.findall(r"`(\w+)/`", cell)}
    folders = {path.parent.name for path in (ROOT / "c2f_hf").glob("*/__init__.py")}
    assert level.keys() == folders

    for path, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.search(r"(from|import) c2f_hf", ast.unparse(node)), path
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                for name in [node.module] if node.module else [a.name for a in node.names]:
                    imported = level.get(name.split(".")[0], -1)
                    assert imported < level[path.parent.name], f"{path} imports {name}"


def test_the_first_folders_need_neither_torch_nor_transformers():
    light = [path for path in SOURCES if path.parent.name in LIGHT or path.name == "errors.py"]
    for path in light:
        for node in ast.walk(SOURCES[path]):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.match(r"\w+ (torch|transformers)\b", ast.unparse(node)), path
    modules = [f"c2f_hf.{p.parent.name}.{p.stem}" for p in light if p.parent.name in LIGHT]
    run_python("-c", without("torch", "transformers") + "import " + ", ".join(modules))


def private_names(tree):
    """Those that a file defines, and those that it imports or uses as attributes."""
    defined, used = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.ImportFrom):
            used.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute):
            is_own = isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
            (defined if is_own else used).add(node.attr)
    return [{name for name in names if re.match("_[^_]", name)} for names in (defined, used)]


def test_no_module_uses_the_private_names_of_another():
    scripts = {path: ast.parse(path.read_text("utf-8")) for path in (ROOT / "scripts").glob("*.py")}
    names = {path: private_names(tree) for path, tree in (SOURCES | scripts).items()}
    ours = set().union(*(defined for defined, _ in names.values()))
    strays = {path.name: (used - defined) & ours for path, (defined, used) in names.items()}
    assert not {name: found for name, found in strays.items() if found}


def test_carried_files_have_names_of_their_own_and_git_holds_no_copy():
    carried = [path.name for path in SOURCES if path.parent.name in (*LIGHT, "modeling")]
    counts = Counter([*carried, "errors.py"])
    assert {counts[name] for name in carried_code()} == {1}
    if (ROOT / ".git").exists():
        tracked = subprocess.check_output(["git", "ls-files", "c2f_hf/checkpoints"], cwd=ROOT)
        assert b"config.json" in tracked and b".py" not in tracked


@pytest.mark.parametrize("package", ["c2f_hf", "c2f_hf.structured", "c2f_hf.syntax"])
def test_help_explains_the_arguments_of_every_public_name(package):
    module = import_module(package)
    for name in module.__all__:
        public = getattr(module, name)
        assert public.__doc__, name
        function = vars(public).get("__init__") if inspect.isclass(public) else public
        if inspect.isfunction(function) and not name.endswith("Config"):
            described = public.__doc__.partition("Args:")[2]
            for argument in inspect.signature(function).parameters.keys() - {"self", "kwargs"}:
                assert re.search(rf"\b{argument}\b[\w, ]*:", described), (name, argument)
