"""The human language of some requests, and with it how they write numbers and dates."""

from collections.abc import Sequence
from contextlib import suppress

import chardet

from ..errors import InputError
from ..text.language import share
from ..text.locales import Locale

_SAMPLE = 2_000  # requests
_ENGLISH = frozenset("the and with what from my how this that by it you to for of".split())
_OF_ENGLISH = 0.08  # the share of a text's words that those make up, at the least


def language_of(utterances: Sequence[str]) -> str | None:
    """Its two-letter code. Names and code mislead chardet, so English's commonest words win."""
    text = "\n".join(utterances[:_SAMPLE])
    if share(word in _ENGLISH for word in text.casefold().split()) >= _OF_ENGLISH:
        return "en"
    return chardet.detect(text.encode())["language"]


def choose_locale(name: str | None, utterances: Sequence[str]) -> Locale:
    """The one that is named, or else that of the requests' language, where English is American."""
    if name:
        return Locale.named(name)
    if (language := language_of(utterances)) and language != "en":
        with suppress(InputError):
            return Locale.named(language)
    return Locale()
