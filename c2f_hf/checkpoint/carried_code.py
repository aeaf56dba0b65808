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

_IMPORT = re.compile(r"^( *)from (\.+)([\w.]+) import", re.MULTILINE)
_REGISTERED = re.compile(r'(")(\.+)([\w.]+):(\w+)"')  # how the registry names a class


@cache
def carried_code(entry: Path, *registered: str) -> Mapping[str, bytes]:
    """By file name, the source of a module and of all that it imports.

    Of the modules in the registry, only those are carried whose names are `registered`.
    """
    code: dict[str, str] = {}
    paths, shown = [entry], []
    for path in paths:
        if path.name in code:
            continue
        source = path.read_text("utf-8")
        code[path.name] = _REGISTERED.sub(_as_sibling, _IMPORT.sub(_as_sibling, source))
        paths += [_path_of(found, path) for found in _IMPORT.finditer(source)]
        for found in _REGISTERED.finditer(source):
            if (module := _path_of(found, path)).stem in registered:
                paths.append(module)
                shown.append(f"    from .{module.stem} import {found[4]}\n")
    if unshown := "".join(line for line in shown if line not in code[entry.name]):
        code[entry.name] += f"\n\nif False:  # transformers copies what it sees imported\n{unshown}"
    return {name: source.encode() for name, source in code.items()}


def whole_code(language: str, kind: str) -> dict[str, bytes]:
    """What a model and its tokenizer carry together, for a language and a kind of schema."""
    modeling, language = Path(__file__).parent.parent / "modeling", f"language_{language}"
    return {
        **carried_code(modeling / "modeling_c2f.py"),
        **carried_code(modeling / "configuration_c2f.py", language),
        **carried_code(modeling / "tokenization_c2f.py", language, f"kind_{kind}"),
    }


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


def _path_of(mention: re.Match[str], source: Path) -> Path:
    return source.parents[len(mention[2]) - 1] / f"{mention[3].replace('.', '/')}.py"


def _as_sibling(mention: re.Match[str]) -> str:
    return mention[0].replace(mention[2] + mention[3], "." + mention[3].rpartition(".")[2], 1)
