"""Characters that stand for plain ones: curly quotes, dashes, and full-width or styled letters."""

import unicodedata
from functools import lru_cache

_MARKS = {"'": "‘’‚‛ʼʻ′´＇‹›", '"': "“”„‟″«»「」『』", "-": "‐‑‒–—―−"}
_PLAIN = {mark: plain for plain, marks in _MARKS.items() for mark in marks}


def plain(text: str, kept: str = "") -> str:
    """The text with plain characters, one for one, except for those that are `kept`."""
    return text if text.isascii() else "".join([c if c in kept else _plain(c) for c in text])


@lru_cache(maxsize=1 << 12)
def _plain(character: str) -> str:
    if unicodedata.decomposition(character).startswith(("<wide>", "<font>")):
        usual = unicodedata.normalize("NFKC", character)
        return usual if len(usual) == 1 else character
    return _PLAIN.get(character, character)
