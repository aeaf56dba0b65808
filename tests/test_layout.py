"""Imports between folders point one way, as on the map in docs/code.md."""

import ast
import re

from tests.support import ROOT


def test_a_folder_imports_only_from_those_below_it_on_the_map():
    cells = re.findall(r"^\| (`\w+/`.*?) \|", (ROOT / "docs/code.md").read_text("utf-8"), re.M)
    level = {name: k for k, cell in enumerate(cells) for name in re.findall(r"`(\w+)/`", cell)}
    folders = {path.parent.name for path in (ROOT / "c2f_hf").glob("*/__init__.py")}
    assert level.keys() == folders

    for path in (ROOT / "c2f_hf").glob("*/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not re.search(r"(from|import) c2f_hf", ast.unparse(node)), path
            if isinstance(node, ast.ImportFrom) and node.level == 2:
                for name in [node.module] if node.module else [a.name for a in node.names]:
                    imported = level.get(name.split(".")[0], len(cells))
                    assert imported > level[path.parent.name], f"{path} imports {name}"
