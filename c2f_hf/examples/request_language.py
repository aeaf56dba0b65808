"""The human language of some requests, and with it how they write numbers and dates."""

import re
from collections.abc import Sequence
from contextlib import suppress

import chardet

from ..checkpoint.locating import SHIPPED
from ..errors import InputError
from ..text.codec import VOCAB_FILE, reading_json
from ..text.language import share
from ..values.locales import Locale

_SAMPLE = 2_000  # requests
_ENGLISH = frozenset("the and with what from my how this that by it you to for of".split())
_OF_ENGLISH = 0.08  # the share of a text's words that those make up, at the least
_OF_COMMANDS = 0.45  # and of its letters, for the base's words; other languages have up to 0.3


def language_of(utterances: Sequence[str]) -> str | None:
    """Its two-letter code. Names, code and terse commands mislead chardet, which comes last."""
    text = "\n".join(utterances[:_SAMPLE])
    is_prose = share(word in _ENGLISH for word in text.casefold().split()) >= _OF_ENGLISH
    if is_prose or _has_english_commands(text):
        return "en"
    return chardet.detect(text.encode())["language"]


def _has_english_commands(text: str) -> bool:
    """Whether its words, names aside, are much like those that the base parser was trained on."""
    with reading_json(SHIPPED / "base" / VOCAB_FILE) as vocab:
        counts = vocab["words"]
    words = re.findall(r"[^\W\d_]{3,}", text)
    words = [word for word in words if word == word.lower()] or [*map(str.lower, words)]
    known = sum(len(word) for word in words if counts.get(word, 0) >= 3)
    return known >= _OF_COMMANDS * sum(map(len, words)) and (known > 0 or text.isascii())


def choose_locale(name: str | None, utterances: Sequence[str]) -> Locale:
    """The one that is named, or else that of the requests' language, where English is American."""
    if name:
        return Locale.named(name)
    if (language := language_of(utterances)) and language != "en":
        with suppress(InputError):
            return Locale.named(language)
    return Locale()
