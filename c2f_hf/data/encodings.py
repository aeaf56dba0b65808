"""Turning a text file's bytes into text, however it was saved."""

import codecs
import re
from collections.abc import Callable

import charset_normalizer

from ..errors import InputError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_WESTERN = "cp1252"
_CODE_PAGES = [f"cp{page}" for page in (*range(1250, 1258), 874, 932, 936, 949, 950)]

# Text in a Latin alphabet has few non-ASCII characters in a row. If it is not Western, some of
# them come out as symbols or rare letters inside words.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[a-z][³¹¼¾¿£¥¯ðýþÐÝÞ][a-z]|[a-z][³¹¿]\b.*[a-z][³¹¿]")


def decode(content: bytes, encoding: str | None, note: Callable[[str], None]) -> str:
    """The text, with `\\n` for every line ending. A guessed code page is reported to `note`."""
    encoding = encoding or _unicode_encoding(content)
    if encoding is None:
        encoding = _code_page(content)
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
        raise InputError("is not a text file")
    return re.sub(r"\r*\n|\r", "\n", text).lstrip("\ufeff").replace("\n\ufeff", "\n")


def _unicode_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    head = content[:4096].rstrip(b"\0")
    if head.count(0) > len(head) / 10:
        return "utf-16-be" if head[::2].count(0) > head[1::2].count(0) else "utf-16-le"
    # Mostly valid UTF-8 is damaged UTF-8: a code page would garble the rest without a word.
    unusual = re.sub("[\0-\x7f]+", "", content.decode("utf-8", "surrogateescape"))
    invalid = len(re.findall("[\udc80-\udcff]", unusual))
    return "utf-8" if invalid <= len(unusual) / 3 else None


def _code_page(content: bytes) -> str:
    western = content.decode(_WESTERN, "replace")
    if "\ufffd" not in western and not _NOT_WESTERN.search(western):
        return _WESTERN
    # Only the words that tell the code pages apart, or the ASCII of the programs drowns them.
    words = b" ".join(word for word in re.split(rb"[\s,;]+", content) if not word.isascii())
    guess = charset_normalizer.from_bytes(words, cp_isolation=_CODE_PAGES).best()
    if guess is None:
        raise InputError("is in an unknown encoding: save it as UTF-8, or set --encoding")
    return guess.encoding
