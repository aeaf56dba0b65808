"""The languages known by name, and telling which one a corpus is in."""

import random
from collections.abc import Sequence
from typing import TypeVar

from ..errors import InputError
from ..text.language import Language
from .language_generic import GenericLanguage
from .language_json import JsonLanguage
from .language_lambda import LambdaLanguage
from .language_python import PythonLanguage
from .language_sql import SqlLanguage
from .language_tables import TableLanguage

_SAMPLE_SIZE = 500

# In the order of detection: the stricter syntax first, since a JSON object is also Python.
LANGUAGES: dict[str, type[Language]] = {
    language.name: language
    for language in (JsonLanguage, SqlLanguage, LambdaLanguage, PythonLanguage, GenericLanguage)
}

LanguageType = TypeVar("LanguageType", bound=type[Language])


def register_language(language: LanguageType) -> LanguageType:
    """Make a `Language` subclass available by its name. Works as a class decorator.

    Args:
        language: The subclass.
    """
    LANGUAGES[language.name] = language
    return language


def language_class(name: str) -> type[Language]:
    if name == TableLanguage.name and name not in LANGUAGES:  # it is never detected, nor chosen
        return TableLanguage
    if name not in LANGUAGES:
        raise InputError(
            f"unknown language {name!r}: choose from {', '.join(sorted(LANGUAGES))}, "
            "or first call register_language with its class"
        )
    return LANGUAGES[name]


def detect_language(targets: Sequence[str]) -> str:
    written = [target for target in targets if target.strip()]
    sample = random.Random(0).sample(written, min(len(written), _SAMPLE_SIZE))
    found = (name for name, language in LANGUAGES.items() if sample and language.recognizes(sample))
    return next(found, GenericLanguage.name)


def choose_language(
    utterances: Sequence[str], targets: Sequence[str], name: str | None, dialect: str | None = None
) -> Language:
    """The named language or else the detected one, fitted to these pairs."""
    pairs = zip(utterances, targets, strict=True)
    if dialect is None:
        return language_class(name or detect_language(targets)).fit(pairs)
    if name not in (None, SqlLanguage.name):
        raise InputError(f"only SQL has a dialect, and the language is {name}")
    return SqlLanguage.fit(pairs, dialect)
