"""A list of tools as the shapes that a call may take."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from ..errors import MAX_ALTERNATIVES, InputError, check_limit, shortened
from ..schema.content_words import as_words, stems
from ..schema.value_lists import ValueIndex, listed
from ..values.dates.formats import FORMATS
from .json_schemas import BOUNDS, Budget, Simplifier, merged
from .schema_drafts import in_latest_draft
from .tool_lists import NO_FUNCTION, Tool, says_it_writes
from .validation import CHECKED_FORMATS, Schema, judge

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
                return next((allowed for allowed in self.enum if Decimal(allowed) == number), None)
            if self.schema["type"] == "integer":
                is_whole = number == number.to_integral_value()
                value = f"{number.to_integral_value():f}" if is_whole else ""
        if self.enum is not None:
            return value if value in self.enum else None
        is_checked = self.schema.get("format") in CHECKED_FORMATS
        if value and (is_checked or not self.schema.keys().isdisjoint(BOUNDS)):
            return value if _is_within_bounds(value, self) else None
        return value or None


@lru_cache(1 << 8)  # as each hypothesis of a search asks anew
def _is_within_bounds(value: str, slot: Slot) -> bool:
    typed = value if slot.token == "STRING" else json.loads(value)
    return not judge(typed, slot.schema, slot.place).breach


@dataclass(eq=False)
class Choice:
    """The shapes that a value may have."""

    shapes: list["Shape"] = field(default_factory=list)
    ways: int = 1  # the most objects and arrays within it that one sketch may be following at once


@dataclass(eq=False)
class Items:
    choice: Choice
    may_be_empty: bool = True


@dataclass(eq=False)
class Record:
    place: str
    function: str
    members: dict[str, Choice] = field(default_factory=dict)
    others: Choice | None = None  # the values of any keys, if the schema names none
    demanded: Sequence[str] = ()  # the schema's `required`
    descriptions: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)  # and constants
    constants: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def required(self) -> list[str]:
        """The members that a request has to give."""
        unsupplied = (name for name in self.demanded if name not in self.defaults)
        return [name for name in unsupplied if not is_nullable(self.members.get(name))]


@dataclass(eq=False)
class Call:
    name: str  # by which training knew it, if it did
    offered_name: str
    description: str
    schema: Schema = field(default_factory=dict)  # whole, for jsonschema
    arguments: Choice = field(default_factory=Choice)
    writes: bool | None = None  # whether it changes anything, if its annotations say

    def __post_init__(self) -> None:
        slot = Slot(self.name, "STRING", {}, frozenset([entry_of(self.name)]), is_name=True)
        self.head = Choice([slot])


Shape = Slot | Items | Record | Call


def entry_of(function: str) -> str:
    """A function in the value vocabulary. No request has it to copy, so it is always chosen."""
    return function + "()"


class Shapes:
    """Those of a list of tools, with all their slots and records and an index of their lists.

    `unusable` says, by their names, why some tools are left out. If all are, that is an error.

    Args:
        trained_names: For tools that training knew under other names, those.
    """

    def __init__(self, tools: Sequence[Tool], trained_names: Mapping[str, str] = {}) -> None:
        self.slots, self.records = list[Slot](), list[Record]()
        self.unusable, self._choices = dict[str, str](), list[Choice]()
        self.offered: dict[str, Call] = {}  # by the names that the list gives them
        functions = [tool["function"] for tool in tools]
        for function in functions:
            name, description = function["name"], function["description"]
            self.offered[name] = Call(trained_names.get(name, name), name, description)
            self.offered[name].writes = says_it_writes(function)
        usable, wasted = Budget(), Budget()
        for function in functions:
            self._budget = Budget()
            try:
                self._add(function)
            except InputError as error:
                self.unusable[function["name"]] = str(error)
            wasted.check("the list of tools")  # so one tool that takes too long is let through
            (wasted if function["name"] in self.unusable else usable).include(self._budget)
            usable.check("the list of tools")
        self.left_out = [self.offered[name] for name in self.unusable]
        self.offered = {k: call for k, call in self.offered.items() if k not in self.unusable}
        if self.unusable and not self.offered:
            name, why = next(iter(self.unusable.items()))
            raise InputError(f"the tool {shortened(name)} can't be used: {why}")
        self.calls = {call.name: call for call in self.offered.values()}
        for choice in self._choices if self.unusable else ():
            kept = (s for s in choice.shapes if not isinstance(s, Call) or s.name in self.calls)
            choice.shapes = list(kept)
        self.slots = [slot for slot in self.slots if slot.function in self.calls]
        self.records = [record for record in self.records if record.function in self.calls]
        self.formats = [f for f in FORMATS if any(slot.format == f for slot in self.slots)]
        self.index = ValueIndex((slot.place.rpartition(".")[2], slot.listed) for slot in self.slots)

    def _add(self, function: Tool) -> None:
        if function["parameters"] == NO_FUNCTION:
            raise InputError("it is not a function")
        call = self.offered[function["name"]]
        self._function, call.schema = call.name, in_latest_draft(function["parameters"], call.name)
        plain = Simplifier(call.schema, self._budget).plain(call.schema, call.name)
        arguments = self._choice({"properties": {}} | plain, call.name)
        if not any(isinstance(shape, Record) for shape in arguments.shapes):
            raise InputError("no arguments can satisfy its schema")
        call.arguments.shapes += arguments.shapes

    def _choice(self, schema: Schema, place: str) -> Choice:
        if not schema.keys() - {"description", "default"}:
            anything = Choice(list(self._shapes({"type": _ANY_TYPE[:3]}, place)))
            anything.shapes += [Items(anything), Record(place, self._function, others=anything)]
            return anything
        self._choices.append(choice := Choice(list(self._shapes(schema, place))))
        choice.ways = max(sum(map(_ways, choice.shapes)), 1)
        check_limit(choice.ways, MAX_ALTERNATIVES, place, "alternatives or more")
        return choice

    def _shapes(self, schema: Schema, place: str) -> Iterator[Shape]:
        self._budget.spend(schema)
        shared = {keyword: value for keyword, value in schema.items() if keyword != "anyOf"}
        for option in schema.get("anyOf", ()):
            yield from self._shapes(merged(option, shared, self._budget), place)
        for kind in () if "anyOf" in schema or schema.get("enum") == [] else _types(schema):
            if kind == "array":
                items = self._choice(schema.get("items", {}), place)
                yield Items(items, not schema.get("minItems"))
            elif kind == "object":
                yield from self._nested_calls(schema) or [self._record(schema, place)]
            else:
                self.slots.append(slot := _slot(schema | {"type": kind}, place))
                slot.function = self._function
                yield slot

    def _nested_calls(self, schema: Schema) -> list[Shape]:
        """An object of a `name` among these tools', and of any `arguments`, is a call of that."""
        members = schema.get("properties", {})
        if members.keys() != {"name", "arguments"} or "properties" in members["arguments"]:
            return []
        names = members["name"].get("enum", ())
        return [self.offered[name] for name in names] if self.offered.keys() >= {*names} else []

    def _record(self, schema: Schema, place: str) -> Record:
        given, others = schema.get("properties", {}), schema.get("additionalProperties", {})
        record = Record(place, self._function, demanded=schema.get("required", ()))
        for name, member in given.items():
            choice = record.members[name] = self._choice(member, f"{place}.{name}")
            record.descriptions[name] = member.get("description", "")
            if member.get("default") is not None:
                record.defaults[name] = member["default"]
            if len(member.get("enum", ())) == 1 and choice.shapes:
                record.constants[name] = member["enum"][0]
        if "properties" not in schema and others.get("enum") != []:
            record.others = self._choice(others, place)
        self.records.append(record)
        return record


def _ways(shape: Shape) -> int:
    if isinstance(shape, Items):
        return shape.choice.ways
    inner = [*shape.members.values(), shape.others] if isinstance(shape, Record) else None
    return 0 if inner is None else max([1, *(choice.ways for choice in inner if choice)])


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
    if kind == "string" and (format := _described_format(schema)):
        schema = schema | {"format": format}
    slot = Slot(place, _TOKENS.get(kind, "CONSTANT"), schema)
    if (closed := schema.get("enum", _CONSTANTS.get(kind))) is not None:
        of_kind = [value for value in closed if _type_of(value) == kind]
        slot.enum = frozenset(of_kind if kind == "string" else map(json.dumps, of_kind))
    if kind == "string" and not slot.format:
        values = schema.get("enum", schema.get("examples")) or ()
        slot.listed = listed([value for value in values if isinstance(value, str)])
    return slot


def _described_format(schema: Schema) -> str | None:
    """That of an argument which has no `format`, and whose description spells one out."""
    text = "" if "format" in schema else str(schema.get("description", "")).upper()
    if "YYYY-MM-DD" in text:
        return "date-time" if "YYYY-MM-DDTHH:MM" in text else None if "HH" in text else "date"
    return (
        "time"
        if re.search(r"(?<![-/T])HH:MM(?![:\w])(?!.*\b[AP]M\b)", text) and "YY" not in text
        else None
    )


def is_nullable(choice: Choice | None) -> bool:
    """OpenAI's strict mode requires every argument, and marks the optional ones so."""
    shapes = choice.shapes if choice else ()
    return any(isinstance(shape, Slot) and shape.enum == {"null"} for shape in shapes)


@lru_cache(1 << 8)
def stems_of_tool(call: Call) -> frozenset[str]:
    """Those of its name, its description and its arguments' names."""
    records = [shape for shape in call.arguments.shapes if isinstance(shape, Record)]
    texts = [call.name, call.description, *(name for record in records for name in record.members)]
    return frozenset(stems(word for text in texts for word in as_words(text).split()))
