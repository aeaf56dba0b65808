"""The part of a schema that decoding follows. It may admit more than the whole schema does."""

from collections.abc import Mapping
from functools import reduce
from typing import Any
from urllib.parse import unquote

from ..errors import MAX_LISTED_VALUES, MAX_SCHEMA_NESTING, MAX_SCHEMA_PARTS, InputError, shortened
from .validation import Schema

BOUNDS = """minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
    pattern""".split()
_SHAPING = {*BOUNDS, "type", "enum", "format", "examples", "minItems"}
_NOTES = {"required", "description", "default"}  # which make no other shape
_NOTHING: Schema = {"enum": []}
_STEPS_FOR_A_PART = 2  # it is simplified, and then given its shapes


class Budget:
    """The work that schemas may take. References and alternatives multiply it."""

    def __init__(self) -> None:
        self.parts = self.values = 0

    def spend(self, schema: Schema) -> None:
        self.parts += 1
        self.values += len(schema.get("enum", ())) + len(schema.get("examples", ()))
        self.check("written out, it")

    def include(self, other: "Budget") -> None:
        self.parts += other.parts
        self.values += other.values

    def check(self, subject: str) -> None:
        if self.parts > _STEPS_FOR_A_PART * MAX_SCHEMA_PARTS:
            raise InputError(f"{subject} has too many schemas; the limit is {MAX_SCHEMA_PARTS:,}")
        if self.values > _STEPS_FOR_A_PART * MAX_LISTED_VALUES:
            raise InputError(f"{subject} lists too many values; the limit is {MAX_LISTED_VALUES:,}")


class Simplifier:
    """Rewrites a function's schema with no `$ref`, `allOf`, `oneOf`, `const` or tuple."""

    def __init__(self, root: Schema, budget: Budget) -> None:
        self._root, self._budget = root, budget

    def plain(self, given: Any, place: str, outer: tuple[Any, ...] = ()) -> Schema:
        """A schema that contains itself is followed once."""
        if len(outer) > MAX_SCHEMA_NESTING:
            raise InputError(f"{place} is nested more than {MAX_SCHEMA_NESTING} deep, the limit")
        if isinstance(given, bool) or given.get("not") in ({}, True):
            return {} if given is True else _NOTHING
        self._budget.spend(given)
        if any(given is other for other in outer):
            return _NOTHING

        schema, outer = _own_keywords(given), (*outer, given)
        if "properties" in given:
            members = given["properties"].items()
            schema["properties"] = {k: self.plain(v, f"{place}.{k}", outer) for k, v in members}
        if "additionalProperties" in given:
            schema["additionalProperties"] = self.plain(given["additionalProperties"], place, outer)
        items = [*given.get("prefixItems", ())]
        items += given["items"] if isinstance(given.get("items"), list) else [given.get("items")]
        if kinds := [self.plain(item, place, outer) for item in items if item is not None]:
            schema["items"] = {"anyOf": kinds} if kinds[1:] else kinds[0]
        for keyword in sorted(given.keys() & {"anyOf", "oneOf"}):
            options = [self.plain(option, place, outer) for option in given[keyword]]
            if shaping := [option for option in options if option.keys() - _NOTES]:
                any_shape: list[Schema] = [{}] if len(shaping) < len(options) else []
                schema = merged(schema, {"anyOf": shaping + any_shape}, self._budget)
        shared = [self._target(given["$ref"], place)] if "$ref" in given else []
        for part in (*shared, *given.get("allOf", ())):
            schema = merged(schema, self.plain(part, place, outer), self._budget)
        return schema

    def _target(self, reference: str, place: str) -> Any:
        """Only within the function's own schema: nothing is ever fetched."""
        subject = f'"$ref" at {place}'
        if reference.partition("/")[0] != "#":
            raise InputError(f'{subject} is not supported unless it starts with "#/"')
        steps = [unquote(s).replace("~1", "/").replace("~0", "~") for s in reference.split("/")[1:]]
        try:
            found = reduce(
                lambda at, s: at[int(s) if isinstance(at, list) else s], steps, self._root
            )
        except (LookupError, TypeError, ValueError):
            found = None
        if not isinstance(found, dict | bool):
            raise InputError(f"{subject} points at nothing: {shortened(reference)}")
        return found


def merged(one: Schema, other: Schema, budget: Budget) -> Schema:
    """A schema that asks for both, or where they differ in a bound, for that of the first."""
    both = other | one
    for keyword in one.keys() & other.keys():
        mine, theirs = one[keyword], other[keyword]
        if keyword == "properties":
            both[keyword] = theirs | mine
            for name in mine.keys() & theirs.keys():
                budget.spend({})
                both[keyword][name] = merged(mine[name], theirs[name], budget)
        elif keyword == "items":
            both[keyword] = merged(mine, theirs, budget)
        elif keyword == "required":
            both[keyword] = list(dict.fromkeys([*theirs, *mine]))
        elif keyword == "enum":
            allowed = set(theirs)
            both[keyword] = [value for value in mine if value in allowed]
        elif keyword == "type":
            both[keyword] = _common_types(mine, theirs)
    return both


def _common_types(*given: str | list[str]) -> list[str]:
    one, other = ([kinds] if isinstance(kinds, str) else kinds for kinds in given)
    allowed = [{*kinds, "integer"} if "number" in kinds else {*kinds} for kinds in (one, other)]
    return [kind for kind in dict.fromkeys([*one, *other]) if all(kind in a for a in allowed)]


def _own_keywords(given: Mapping[str, Any]) -> Schema:
    schema = {keyword: given[keyword] for keyword in given.keys() & (_SHAPING | _NOTES)}
    if len(listed := [given["const"]] if "const" in given else given.get("enum", ())) == 1:
        schema["default"] = listed[0]  # as no other value is possible
    if "const" in given or "enum" in given:
        schema["enum"] = [value for value in listed if not isinstance(value, list | Mapping)]
    return schema
