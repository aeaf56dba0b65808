"""A list of tools as the shapes that a call may take."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ..languages.language_json import key_token
from ..moments.formats import FORMATS
from .schemas import BOUNDS, Schema, Simplifier, breach
from .tool_lists import Tool
from .value_lists import ValueIndex, listed

_TOKENS = {"string": "STRING", "number": "NUMBER", "integer": "NUMBER"}
_CONSTANTS = {"boolean": [True, False], "null": [None]}
_ANY_TYPE = ["string", "number", "boolean", "array", "object"]


@dataclass(eq=False)
class Slot:
    """A place for one value. Values are text, as in a hole: `Paris`, `12`, `true`."""

    place: str  # as in "book_table.guests"
    token: str  # the hole that stands for it in a sketch
    schema: Schema
    enum: frozenset[str] | None = None
    listed: dict[str, list[str]] = field(default_factory=dict)  # strings, by their folded form
    is_name: bool = False  # of a function
    function: str = ""  # whose argument it is; that name may have dots too

    @property
    def format(self) -> str | None:
        given = self.schema.get("format")
        return given if given in FORMATS and self.token == "STRING" and self.enum is None else None

    @property
    def is_free_text(self) -> bool:
        return self.token == "STRING" and self.enum is None and not self.format

    def admitted(self, value: str) -> str | None:
        """The value as the schema spells it, or None if the schema doesn't allow it here."""
        if self.token == "NUMBER":
            number = Decimal(value)
            if self.enum is not None:
                return next((own for own in self.enum if Decimal(own) == number), None)
            if self.schema["type"] == "integer":
                is_whole = number == number.to_integral_value()
                value = f"{number.to_integral_value():f}" if is_whole else ""
        if self.enum is not None:
            return value if value in self.enum else None
        if value and not self.schema.keys().isdisjoint(BOUNDS):
            typed = value if self.token == "STRING" else json.loads(value)
            return None if breach(typed, self.schema, self.place) else value
        return value or None


@dataclass(eq=False)
class Choice:
    """The shapes that a value may have."""

    shapes: list["Shape"] = field(default_factory=list)


@dataclass(eq=False)
class Items:
    choice: Choice
    may_be_empty: bool = True


@dataclass(eq=False)
class Record:
    place: str
    members: dict[str, Choice]
    descriptions: dict[str, str]
    required: Sequence[str]
    others: Choice | None  # the values of any keys, if the schema names none
    keys: dict[str, str] = field(default_factory=dict)  # for a sketch token, its member


@dataclass(eq=False)
class Call:
    name: str
    description: str
    schema: Schema
    arguments: Choice = field(default_factory=Choice)

    def __post_init__(self) -> None:
        slot = Slot(self.name, "STRING", {}, frozenset([entry_of(self.name)]), is_name=True)
        self.head = Choice([slot])


Shape = Slot | Items | Record | Call


def entry_of(function: str) -> str:
    """A function in the value vocabulary. No request has it to copy, so it is always chosen."""
    return function + "()"


class Shapes:
    """Those of a list of tools, with all their slots and records and an index of their lists."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        plain, self.slots, self.records = Simplifier(), list[Slot](), list[Record]()
        self.calls = {
            own["name"]: Call(
                own["name"], own["description"], plain(own["parameters"], own["name"])
            )
            for own in (tool["function"] for tool in tools)
        }
        for name, call in self.calls.items():
            first = len(self.slots)
            call.arguments.shapes += self._shapes({"properties": {}} | call.schema, name)
            for slot in self.slots[first:]:
                slot.function = name
        self.formats = [f for f in FORMATS if any(slot.format == f for slot in self.slots)]
        self.index = ValueIndex((slot.place.rpartition(".")[2], slot.listed) for slot in self.slots)

    def _choice(self, schema: Schema, place: str) -> Choice:
        if schema.keys() - {"description"}:
            return Choice(list(self._shapes(schema, place)))
        anything = Choice(list(self._shapes({"type": _ANY_TYPE[:3]}, place)))
        anything.shapes += [Items(anything), Record(place, {}, {}, (), anything)]
        return anything

    def _shapes(self, schema: Schema, place: str) -> Iterator[Shape]:
        shared = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
        for option in schema.get("anyOf", ()):
            yield from self._shapes(shared | option, place)
        for kind in () if "anyOf" in schema else _types(schema):
            if kind == "array":
                yield Items(
                    self._choice(schema.get("items", {}), place), not schema.get("minItems")
                )
            elif kind == "object":
                yield from self._nested_calls(schema) or self._records(schema, place)
            else:
                self.slots.append(_slot(schema | {"type": kind}, place))
                yield self.slots[-1]

    def _nested_calls(self, schema: Schema) -> list[Shape]:
        """An object of a `name` among these tools', and of any `arguments`, is a call of that."""
        members = schema.get("properties", {})
        if members.keys() != {"name", "arguments"} or "properties" in members["arguments"]:
            return []
        names = members["name"].get("enum", ())
        return [self.calls[name] for name in names] if self.calls.keys() >= set(names) else []

    def _records(self, schema: Schema, place: str) -> list[Shape]:
        given, others = schema.get("properties", {}), schema.get("additionalProperties", {})
        members = {name: self._choice(own, f"{place}.{name}") for name, own in given.items()}
        is_open = "properties" not in schema and others is not False
        record = Record(
            place,
            members,
            {name: own.get("description", "") for name, own in given.items()},
            [name for name in schema.get("required", ()) if not is_nullable(members.get(name))],
            self._choice(others, place) if is_open else None,
            {key_token(name): name for name in members},
        )
        self.records.append(record)
        return [record]


def _types(schema: Schema) -> list[str]:
    if "type" in schema:
        return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    if "enum" in schema:
        return list(dict.fromkeys(map(_type_of, schema["enum"])))
    hints = {"properties": "object", "items": "array", "format": "string", "examples": "string"}
    return [hints[keyword] for keyword in hints if keyword in schema][:1] or _ANY_TYPE


def _type_of(value: Any) -> str:
    return {str: "string", bool: "boolean", type(None): "null"}.get(type(value), "number")


def _slot(schema: Schema, place: str) -> Slot:
    kind = schema["type"].replace("integer", "number")
    slot = Slot(place, _TOKENS.get(kind, "CONSTANT"), schema)
    if (closed := schema.get("enum", _CONSTANTS.get(kind))) is not None:
        own = [value for value in closed if _type_of(value) == kind]
        slot.enum = frozenset(own if kind == "string" else map(json.dumps, own))
    if kind == "string" and not slot.format:
        values = schema.get("enum", schema.get("examples")) or ()
        slot.listed = listed([value for value in values if isinstance(value, str)])
    return slot


def is_nullable(choice: Choice | None) -> bool:
    """OpenAI's strict mode requires every argument, and marks the optional ones so."""
    shapes = choice.shapes if choice else ()
    return any(isinstance(shape, Slot) and shape.enum == {"null"} for shape in shapes)
