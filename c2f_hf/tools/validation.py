"""jsonschema's verdict on a value, with what is merely missing told apart from what is wrong."""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from fractions import Fraction
from functools import cache
from importlib import import_module
from itertools import count
from typing import Any, NamedTuple

import regex

from ..errors import shortened

Schema = dict[str, Any]

CHECKED_FORMATS = ("email", "uuid", "uri", "ipv4", "ipv6")

_EMAIL = re.compile(
    r"[\w!#$%&'*+/=?^`{|}~-]++(?:\.[\w!#$%&'*+/=?^`{|}~-]++)*+@[\w-]++(?:\.[\w-]++)++"
)
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*+:\S++")
_MOST_SECONDS = 0.05  # to match a pattern
_MOST_STEPS = 5_000  # references followed, and patterns that are slow, for one value
_SLOW_PATTERN = _MOST_STEPS // 4

_steps: ContextVar[Iterator[int]] = ContextVar("steps")


class Verdict(NamedTuple):
    missing: list[str]  # required places, as in "book_table.guests"
    breach: str | None  # how the value breaks its schema otherwise


class _TooHard(Exception):
    pass


def judge(value: Any, schema: Schema, place: str) -> Verdict:
    """Nothing is ever fetched, and a schema that would take long is not satisfied."""
    validator = _validator()(schema, registry=_drafts(), format_checker=_formats())
    _steps.set(count())
    try:
        return _verdict(validator.iter_errors(value), place)
    except (_TooHard, RecursionError):
        return Verdict([], f"{place}: its schema is too intricate to check")
    except import_module("referencing").exceptions.Unresolvable as error:
        return Verdict([], f"{place}: {shortened(str(error.ref))} points at nothing")


def malformed(keywords: Schema) -> tuple[str, str] | None:
    """A keyword such as `type` or `minimum` whose value JSON Schema doesn't allow, and why."""
    error = next(_meta_validator().iter_errors(keywords), None)
    return error and (error.absolute_path[0], error.message[:200])


def _verdict(errors: Iterable[Any], function: str) -> Verdict:
    missing = []
    for error in errors:
        place = ".".join([function, *(s for s in error.absolute_path if isinstance(s, str))])
        if error.validator in ("required", "dependentRequired", "dependencies"):
            missing += [
                f"{place}.{name}" for name in _demanded(error) if name not in error.instance
            ]
        elif lacking := _fewest_missing(error, function):
            missing += lacking
        else:
            is_enum = error.validator == "enum"
            why = (
                f"{shortened(str(error.instance))} is not in its enum" if is_enum else error.message
            )
            return Verdict([*dict.fromkeys(missing)], f"{place}: {why[:200]}")
    return Verdict([*dict.fromkeys(missing)], None)


def _demanded(error: Any) -> list[str]:
    if error.validator == "required":
        return error.validator_value
    given = (names for key, names in error.validator_value.items() if key in error.instance)
    return [name for names in given if isinstance(names, list) for name in names]


def _fewest_missing(error: Any, function: str) -> list[str]:
    """Among the alternatives of an `anyOf` or a `oneOf` that nothing else rules out."""
    alternatives: dict[int, list[Any]] = {}
    for inner in error.context:
        if inner.relative_schema_path:  # a schema of `false` has none
            alternatives.setdefault(inner.relative_schema_path[0], []).append(inner)
    verdicts = (_verdict(errors, function) for errors in alternatives.values())
    return min((missing for missing, breach in verdicts if not breach), key=len, default=[])


def _jsonschema() -> Any:
    # Through importlib, or transformers would demand it of checkpoints that have no tools.
    return import_module("jsonschema")


@cache
def _drafts() -> Any:
    """The registry of JSON Schema's own schemas, which fetches no others."""
    return import_module("jsonschema_specifications").REGISTRY


@cache
def _meta_validator() -> Any:
    vocabulary = _drafts().contents("https://json-schema.org/draft/2020-12/meta/validation")
    return _jsonschema().Draft202012Validator(vocabulary)


@cache
def _formats() -> Any:
    """jsonschema's own take any text with an @ for an address, and `{…}` for a UUID."""
    checker = _jsonschema().FormatChecker(["ipv4", "ipv6"])
    tests: dict[str, Callable[[str], object]] = {
        "email": _EMAIL.fullmatch,
        "uri": _URI.fullmatch,
        "uuid": lambda text: str(uuid.UUID(text)) == text.lower(),
    }
    for name, test in tests.items():
        checker.checks(name, ValueError)(lambda v, test=test: not isinstance(v, str) or test(v))
    return checker


@cache
def _validator() -> Any:
    """The latest draft, which also reads the older tuples and `dependencies`."""
    latest = _jsonschema().Draft202012Validator
    newer, older = latest.VALIDATORS, _jsonschema().Draft7Validator.VALIDATORS

    def items(validator: Any, given: Any, *rest: Any) -> Any:
        return (older if isinstance(given, list) else newer)["items"](validator, given, *rest)

    def counted(keyword: str) -> Callable[..., Any]:
        def step(*arguments: Any) -> Any:
            _spend(1)
            return newer[keyword](*arguments)

        return step

    costly = "$ref $dynamicRef unevaluatedProperties unevaluatedItems".split()
    keywords = {name: counted(name) for name in costly}
    keywords |= {"dependencies": older["dependencies"], "items": items}
    keywords |= {"additionalItems": _additional_items, "multipleOf": _multiple_of}
    keywords |= {"pattern": _pattern, "patternProperties": _pattern_properties}
    keywords |= {"additionalProperties": _additional_properties}
    return _jsonschema().validators.extend(latest, keywords)


def _spend(steps: int) -> None:
    if any(next(_steps.get()) > _MOST_STEPS for _ in range(steps)):
        raise _TooHard


def _matches(pattern: str, text: str) -> bool:
    """Python's own `re` knows no `\\p{L}`, and a slow pattern would stop every thread."""
    with suppress(TimeoutError):
        return bool(regex.search(pattern, text, timeout=_MOST_SECONDS, concurrent=True))
    _spend(_SLOW_PATTERN)
    return False


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Iterator[Any]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield _jsonschema().ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, given: Schema, value: Any, schema: Schema) -> Iterator[Any]:
    for key in value if isinstance(value, dict) else ():
        for pattern in (pattern for pattern in given if _matches(pattern, key)):
            yield from validator.descend(value[key], given[pattern], path=key)


def _additional_properties(validator: Any, given: Any, value: Any, schema: Schema) -> Iterator[Any]:
    named, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in value if isinstance(value, dict) else ():
        if key not in named and not any(_matches(pattern, key) for pattern in patterns):
            if given is False:
                yield _jsonschema().ValidationError(f"{shortened(key)} is not allowed")
            else:
                yield from validator.descend(value[key], given, path=key)


def _additional_items(validator: Any, given: Any, value: Any, schema: Schema) -> Iterator[Any]:
    if isinstance(value, list) and isinstance(schema.get("items"), list):
        for item in value[len(schema["items"]) :]:
            yield from validator.descend(item, given)


def _multiple_of(validator: Any, step: float, value: Any, schema: Schema) -> Iterator[Any]:
    """In decimals, as they are written. In binary, 4.35 is no multiple of 0.01."""
    with suppress(ValueError):  # of infinity
        if not validator.is_type(value, "number") or not Fraction(str(value)) % Fraction(str(step)):
            return
    yield _jsonschema().ValidationError(f"{value!r} is not a multiple of {step}")
