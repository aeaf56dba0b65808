"""Replacing several files of a folder at one stroke, so that a kill leaves the old or the new.

For a moment each name is a link through `.current`, which leads first to the old files and then
to the new. Switching that one link is the stroke.
"""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

_OLD, _CURRENT, _LINK = ".old", ".current", ".link"


def replace_together(folder: Path, new: Path, names: Collection[str], keystone: str) -> None:
    """Give `folder` the files of these names that its subfolder `new` has, and drop the others.

    A file system without links gets them one by one. Meanwhile the folder lacks its `keystone`, so
    that a mixture can't load, and `new` stays whole.
    """
    try:
        (folder / _OLD).mkdir()
        for name in names:
            if (folder / name).exists():
                os.link((folder / name).resolve(), folder / _OLD / name)
        _point(folder / _CURRENT, _OLD)
    except OSError:
        _replace_in_turn(folder, new, names, keystone)
    else:
        for name in names:
            _point(folder / name, f"{_CURRENT}/{name}")
        _point(folder / _CURRENT, new.name)
    finally:
        settle(folder)


def settle(folder: Path) -> None:
    """Turn the links back into files, whichever side they lead to. It also mends after a kill."""
    for path in folder.iterdir():
        if path.is_symlink() and path.readlink() == Path(_CURRENT, path.name):
            if path.exists():
                path.resolve().replace(path)
            else:
                path.unlink()
    for name in (_CURRENT, _LINK):
        (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / _OLD, ignore_errors=True)


def _point(link: Path, target: str) -> None:
    link.with_name(_LINK).symlink_to(target)
    link.with_name(_LINK).replace(link)


def _replace_in_turn(folder: Path, new: Path, names: Collection[str], keystone: str) -> None:
    copies = Path(shutil.copytree(new, folder / _OLD / new.name))  # a full disk shows here
    (folder / keystone).unlink(missing_ok=True)
    for name in sorted(names, key=keystone.__eq__):
        if (copies / name).exists():
            (copies / name).replace(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
