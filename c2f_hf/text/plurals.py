"""The singular of an English noun."""

from functools import lru_cache
from importlib import import_module


@lru_cache(maxsize=1 << 14)
def singular(word: str) -> str:
    """Only of one that ends in an s, or "data" and "pasta" would pass for Latin plurals."""
    is_plural = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us"))
    # Through importlib, or transformers would demand it of every checkpoint that carries this.
    return import_module("inflection").singularize(word) if is_plural else word
