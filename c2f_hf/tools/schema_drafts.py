"""A tool's schema in any draft of JSON Schema, checked and spelled as the latest draft has it."""

import math
from collections.abc import Mapping
from functools import lru_cache
from json import dumps, loads
from typing import Any

import regex

from ..errors import MAX_NESTING, InputError, shortened
from .validation import Schema, malformed

_ONE = """not if then else items additionalItems additionalProperties contains propertyNames
    unevaluatedItems unevaluatedProperties""".split()
_LISTED = "allOf anyOf oneOf prefixItems".split()
_NAMED = "properties patternProperties dependentSchemas dependencies $defs definitions".split()
_BOUNDS = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_CHECKED = """type multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength
    pattern minItems maxItems uniqueItems minContains maxContains minProperties maxProperties
    required dependentRequired""".split()
_ANNOTATIONS = {"description": str, "format": str, "examples": list}
_MOST_REPEATS = 100_000  # in a pattern, as compiling it writes them out


def in_latest_draft(parameters: Any, function: str) -> Schema:
    """A copy. Raises `InputError`, naming the keyword and its place, if it is not valid."""
    keywords: set[str] = set()
    if not isinstance(schema := _copied(parameters, function, 0, keywords), dict):
        raise InputError(f"the schema at {function} is not an object")
    if keywords >= {"unevaluatedProperties", "patternProperties"}:  # jsonschema sets no time limit
        raise InputError(
            f'"unevaluatedProperties" at {function} can\'t go with "patternProperties"'
        )
    if schema.setdefault("type", "object") != "object":
        raise InputError(f'"type" at {function} must be "object", to hold named arguments')
    return schema


def _copied(given: Any, place: str, depth: int, seen: set[str]) -> Schema | bool:
    if isinstance(given, bool):
        return given
    if not isinstance(given, Mapping):
        raise InputError(f"the schema at {place} is not an object")
    if depth > MAX_NESTING:
        raise InputError(f"{place} is nested more than {MAX_NESTING} deep, the limit")
    seen.update(given)
    schema: Schema = {}
    for keyword, value in given.items():
        if keyword in _NAMED:
            schema[keyword] = {
                name: member
                if keyword == "dependencies" and _is_list_of_names(member)
                else _copied(member, f"{place}.{name}", depth + 1, seen)
                for name, member in _typed(value, Mapping, keyword, place).items()
            }
        elif keyword in _LISTED or (keyword == "items" and isinstance(value, list)):
            options = _typed(value, list, keyword, place)
            schema[keyword] = [_copied(option, place, depth + 1, seen) for option in options]
        elif keyword in _ONE:
            schema[keyword] = _copied(value, place, depth + 1, seen)
        elif keyword in ("enum", "$ref", "$dynamicRef"):
            schema[keyword] = _typed(value, list if keyword == "enum" else str, keyword, place)
        # `$schema` would have jsonschema change its validator, and `$id` where references lead.
        elif keyword not in ("$schema", "$id") and isinstance(
            value, _ANNOTATIONS.get(keyword, object)
        ):
            schema[keyword] = value
    for bound, exclusive in _BOUNDS.items():  # in draft 4, a flag beside the bound
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    _check(schema, place)
    return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") and depth else schema


def _is_list_of_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _typed(value: Any, kind: Any, keyword: str, place: str) -> Any:
    if not isinstance(value, kind):
        wanted = {list: "a list", str: "text"}.get(kind, "an object")
        raise InputError(f'"{keyword}" at {place} must be {wanted}')
    return value


def _check(schema: Schema, place: str) -> None:
    if fault := _malformed(dumps({key: schema[key] for key in _CHECKED if key in schema})):
        raise InputError(f'"{fault[0]}" at {place} is not valid: {fault[1]}')
    for pattern in [schema.get("pattern", ""), *schema.get("patternProperties", ())]:
        if _repeats(pattern) > _MOST_REPEATS:
            raise InputError(f'"pattern" at {place} repeats too often: {shortened(pattern)}')
        try:
            regex.compile(pattern)
        except (regex.error, RecursionError, OverflowError) as error:
            raise InputError(f'"pattern" at {place} is not valid: {error}') from None


@lru_cache(maxsize=256)
def _malformed(keywords: str) -> tuple[str, str] | None:
    return malformed(loads(keywords))


def _repeats(pattern: str) -> int:
    """At most how often its counts, as in `(a{3}){4}`, demand one character."""
    counts = regex.findall(r"(\)?)\{(\d{1,9})", pattern)
    of_groups = math.prod(max(int(count), 1) for group, count in counts if group)
    return of_groups * max([1, *(int(count) for group, count in counts if not group)])
