"""The rules of docs/code.md."""

import ast
import inspect
import re
import subprocess
from collections import Counter
from importlib import import_module
from importlib.util import resolve_name

import pytest

from tests.support import ROOT, run_python, without

PACKAGE = ROOT / "c2f_hf"
SOURCES = {
    path: ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
    if "checkpoints" not in path.parts
}
ROWS = re.findall(r"^\| (`\w+/`.*?) \|", (ROOT / "docs/code.md").read_text("utf-8"), re.M)
LEVELS = {name: k for k, cell in enumerate(ROWS) for name in re.findall(r"`(\w+)/`", cell)}
LIGHT = [name for name, level in LEVELS.items() if level < LEVELS["modeling"]]


def folder_of(path):
    return path.relative_to(PACKAGE).parts[0]


def imported_folders(path):
    """By statements, and by the strings that `import_module` is given."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(SOURCES[path]):
        names = []
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not re.search(r"(from|import) c2f_hf", ast.unparse(node)), path
        if isinstance(node, ast.ImportFrom) and node.level:
            names = ["." * node.level + (node.module or alias.name) for alias in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names = re.findall(r"^(?:\.\.+|c2f_hf\.)[a-z][\w.]+", node.value)
        yield from (resolve_name(name, package).split(".")[1] for name in names)


def test_a_folder_imports_only_from_those_above_it_on_the_map():
    assert LEVELS.keys() == {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    for path in SOURCES:
        for name in imported_folders(path) if folder_of(path) in LEVELS else ():
            is_above = LEVELS.get(name, -1) < LEVELS[folder_of(path)]
            assert is_above or name == folder_of(path), f"{path} imports {name}"


def test_the_first_folders_need_neither_torch_nor_transformers():
    light = [path for path in SOURCES if folder_of(path) in (*LIGHT, "errors.py")]
    for path in light:
        for node in ast.walk(SOURCES[path]):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.match(r"\w+ (torch|transformers)\b", ast.unparse(node)), path
    modules = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in light]
    run_python("-c", without("torch", "transformers") + "import " + ", ".join(modules))


def test_only_the_migration_knows_of_old_formats():
    old = re.compile(r"(?i)state_version|(format|state)[ _][12]\b|format_version\W*[<>]")
    assert [path.name for path in SOURCES if old.search(path.read_text("utf-8"))] == ["migrate.py"]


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
    folders = {*LIGHT, "modeling", "errors.py"} - {"serving"}
    counts = Counter(path.name for path in SOURCES if folder_of(path) in folders)
    assert [name for name, count in counts.items() if count > 1] == ["__init__.py"]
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
