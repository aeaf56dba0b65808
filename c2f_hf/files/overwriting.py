"""Telling whether writing one path would overwrite another."""

from pathlib import Path


def is_same_file(one: Path, other: Path) -> bool:
    """Through links too, and on a disk that ignores case. Neither needs to exist."""
    return (
        one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
    )
