"""Turning a text file's bytes into text, however it was saved."""

import re
from collections.abc import Callable
from importlib import import_module

from ..errors import InputError

_UNICODE = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be".split()
# What spreadsheets write. With all code pages to choose from, one accent is often misread.
_CODE_PAGES = [*(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)), "gb18030", "big5"]


def decode(content: bytes, encoding: str | None, note: Callable[[str], None]) -> str:
    """The text, with `\\n` for every line ending. A guessed code page is reported to `note`."""
    if encoding is None:
        known = _UNICODE + _CODE_PAGES
        # Through importlib, or transformers would demand it of every checkpoint.
        detect = import_module("chardet").detect
        guess = detect(content, max_bytes=len(content) + 1, include_encodings=known)
        encoding = (guess["encoding"] or "utf-8").lower()
        if encoding not in _UNICODE:
            note(f"is not UTF-8, so it was read as {encoding}; if that garbles it, set --encoding")
    try:
        text = content.decode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"line {line} is not valid {encoding}") from None
    text = text.rstrip("\0\x1a")  # padding and the end-of-file mark of old Windows programs
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL character, so this is not a text file")
    return re.sub(r"\r*\n|\r", "\n", text).lstrip("\ufeff").replace("\n\ufeff", "\n")


def without_fence(text: str) -> str:
    """Without the lines of backticks around a text that was pasted from a chat or a page."""
    fenced = re.fullmatch(r"```\w*(\n.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text
