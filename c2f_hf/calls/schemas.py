"""JSON Schema: the part that a parser can follow, and checking values against it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, reduce
from importlib import import_module
from typing import Any
from urllib.parse import unquote

import regex

from ..errors import (
    MAX_LISTED_VALUES,
    MAX_SCHEMA_NESTING,
    MAX_SCHEMA_PARTS,
    InputError,
    check_limit,
    shortened,
)

Schema = dict[str, Any]

BOUNDS = """minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
    pattern""".split()
# Any keyword that is in neither of these two is an annotation, as JSON Schema has it.
_KEPT = {*BOUNDS, "type", "enum", "required", "format", "examples", "description"}
_KEPT |= {"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"}
_REFUSED = """not if then else patternProperties propertyNames dependencies dependentRequired
    dependentSchemas prefixItems additionalItems contains unevaluatedItems unevaluatedProperties
    $dynamicRef $recursiveRef""".split()

_MOST_REPEATS = 100_000  # in a pattern, as compiling it writes them out
_MOST_SECONDS = 0.05  # to match one


class Simplifier:
    """Rewrites the schemas of one list of tools with no `$ref`, `allOf`, `oneOf` or `const`."""

    def __init__(self) -> None:
        self._parts = self._values = 0

    def __call__(self, parameters: Any, function: str) -> Schema:
        self._root = parameters
        schema = self._plain(parameters, function, ())
        _check_form(schema, function)
        if schema.setdefault("type", "object") != "object":
            raise InputError(f'"type" at {function} must be "object", to hold named arguments')
        return schema

    def _plain(self, given: Any, place: str, outer: tuple[Any, ...]) -> Schema:
        self._parts += 1
        check_limit(self._parts, MAX_SCHEMA_PARTS, "the list of tools", "schemas or more")
        if len(outer) > MAX_SCHEMA_NESTING:
            raise InputError(f"{place} is nested more than {MAX_SCHEMA_NESTING} deep, the limit")
        if isinstance(given, bool):
            return {} if given else {"enum": []}
        if not isinstance(given, Mapping):
            raise InputError(f"the schema at {place} is not an object")
        if refused := [keyword for keyword in _REFUSED if keyword in given]:
            raise InputError(f'"{refused[0]}" at {place} is not supported')

        schema, outer = self._leaf(given, place), (*outer, given)
        if "properties" in given:
            members = _typed(given, "properties", Mapping, place).items()
            schema["properties"] = {k: self._plain(v, f"{place}.{k}", outer) for k, v in members}
        if "items" in given:
            schema["items"] = self._plain(
                _typed(given, "items", Mapping | bool, place), place, outer
            )
        if (others := given.get("additionalProperties")) is not None:
            schema["additionalProperties"] = others is not False and self._plain(
                others, place, outer
            )
        # With `required` set aside, several alternatives of a oneOf may hold.
        for keyword in given.keys() & {"anyOf", "oneOf"}:
            options = [
                self._plain(own, place, outer) for own in _typed(given, keyword, list, place)
            ]
            schema = _merged(schema, {"anyOf": options}, place)
        shared = [self._target(given["$ref"], place, outer)] if "$ref" in given else []
        shared += _typed(given, "allOf", list, place) if "allOf" in given else []
        for own in shared:
            schema = _merged(schema, self._plain(own, place, outer), place)
        return {"anyOf": [schema, {"type": "null"}]} if given.get("nullable") else schema

    def _leaf(self, given: Mapping[str, Any], place: str) -> Schema:
        schema = {keyword: value for keyword, value in given.items() if keyword in _KEPT}
        schema |= {"enum": [given["const"]]} if "const" in given else {}
        for keyword in schema.keys() & {"enum", "examples"}:
            self._values += len(_typed(schema, keyword, list, place))
        check_limit(self._values, MAX_LISTED_VALUES, "the list of tools", "listed values or more")
        if _repeats(pattern := str(schema.get("pattern"))) > _MOST_REPEATS:
            raise InputError(f'"pattern" at {place} repeats too often: {shortened(pattern)}')
        if any(isinstance(value, list | Mapping) for value in schema.get("enum", ())):
            raise InputError(f'"enum" at {place} is not supported with arrays or objects in it')
        return schema

    def _target(self, reference: Any, place: str, outer: tuple[Any, ...]) -> Any:
        """Only within the function's own schema: nothing is ever fetched."""
        subject = f'"$ref" at {place}'
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            raise InputError(f'{subject} is not supported unless it starts with "#/"')
        steps = [unquote(s).replace("~1", "/").replace("~0", "~") for s in reference.split("/")[1:]]
        try:
            found = reduce(
                lambda at, s: at[int(s) if isinstance(at, list) else s], steps, self._root
            )
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{subject} points at nothing: {shortened(reference)}") from None
        if any(found is own for own in outer):
            raise InputError(f"{subject} is not supported, as it is recursive")
        return found


def _typed(schema: Mapping[str, Any], keyword: str, kind: Any, place: str) -> Any:
    if not isinstance(schema[keyword], kind):
        wanted = "a list" if kind is list else "an object"
        raise InputError(f'"{keyword}" at {place} must be {wanted}')
    return schema[keyword]


def _repeats(pattern: str) -> int:
    """At most how often its counts, as in `(a{3}){4}`, demand one character."""
    counts = regex.findall(r"(\)?)\{(\d{1,9})", pattern)
    of_groups = math.prod(max(int(count), 1) for group, count in counts if group)
    return of_groups * max([1, *(int(count) for group, count in counts if not group)])


def _merged(one: Schema, other: Schema, place: str) -> Schema:
    """A schema that asks for both."""
    both = other | one
    for keyword in one.keys() & other.keys() - {"description", "examples"}:
        mine, theirs = one[keyword], other[keyword]
        if keyword == "properties":
            shared = {k: _merged(mine[k], theirs[k], f"{place}.{k}") for k in mine if k in theirs}
            both[keyword] = theirs | mine | shared
        elif keyword == "required" and isinstance(mine, list) and isinstance(theirs, list):
            both[keyword] = [*theirs, *(name for name in mine if name not in theirs)]
        elif mine != theirs:
            raise InputError(f'"{keyword}" at {place} is not supported with two values at once')
    return both


def _check_form(schema: Schema, function: str) -> None:
    validator = _validator()
    meta = validator(validator.META_SCHEMA, format_checker=validator.FORMAT_CHECKER)
    if error := next(meta.iter_errors(schema), None):
        path = list(error.absolute_path)
        names = [name for k, name in enumerate(path) if path[k - 1 : k] == ["properties"]]
        keyword = next(step for step in reversed(path) if isinstance(step, str))
        place = ".".join([function, *names])
        raise InputError(f'"{keyword}" at {place} is not valid: {error.message[:200]}')


@cache
def _validator() -> Any:
    # Through importlib, or transformers would demand it of checkpoints that have no tools.
    jsonschema = import_module("jsonschema")
    return jsonschema.validators.extend(
        jsonschema.Draft202012Validator, {"required": lambda *_: (), "pattern": _unmatched}
    )


def _unmatched(validator: Any, pattern: str, value: Any, schema: Schema) -> Iterator[Exception]:
    """Some patterns take for ever, and Python's own `re` would stop every thread meanwhile."""
    with suppress(TimeoutError):
        if not isinstance(value, str) or regex.search(pattern, value, timeout=_MOST_SECONDS):
            return
    yield import_module("jsonschema").ValidationError(f"{value!r} does not match {pattern!r}")


def breach(value: Any, schema: Schema, place: str) -> str | None:
    """How a value breaks a plain schema, `required` aside."""
    error = next(_validator()(schema).iter_errors(value), None)
    if error is None:
        return None
    why = (
        f"{shortened(str(error.instance))} is not in its enum" if error.validator == "enum" else ""
    )
    return ".".join([place, *map(str, error.absolute_path)]) + f": {why or error.message[:200]}"
