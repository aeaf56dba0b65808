"""The code that a checkpoint carries, so that transformers can load it without the package.

transformers follows only imports of sibling files, so the copy is flat, with its imports rewritten.
Only the standard library is used here, as the package's build runs this file too.
"""

import os
import re
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

_MODEL = Path(__file__).parent.parent / "modeling" / "modeling_c2f.py"
_RELATIVE_IMPORT = re.compile(r"^( *)from (\.+)([\w.]+) import", re.MULTILINE)


@cache
def carried_code(entry: Path = _MODEL) -> Mapping[str, bytes]:
    """By file name, the source of a module and of all that it imports. The model's is the whole."""
    code, paths = {}, [entry]
    for path in paths:
        if path.name not in code:
            source = path.read_text("utf-8")
            code[path.name] = _RELATIVE_IMPORT.sub(_as_sibling, source).encode()
            for _, dots, module in _RELATIVE_IMPORT.findall(source):
                paths.append(path.parents[len(dots) - 1] / f"{module.replace('.', '/')}.py")
    return code


def write_files(folder: str | os.PathLike[str], files: Mapping[str, bytes]) -> None:
    """Write those that differ from the folder's. A reader never meets half a file."""
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    if changed := [name for name, content in files.items() if not _holds(folder / name, content)]:
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            for name in changed:
                Path(staging, name).write_bytes(files[name])
                Path(staging, name).replace(folder / name)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _as_sibling(statement: re.Match[str]) -> str:
    return f"{statement[1]}from .{statement[3].rpartition('.')[2]} import"
