"""A typed Python function as a tool, read as transformers' `get_json_schema` reads it.

An exported parser has no transformers, and that function knows no dates or times.
"""

import inspect
import json
import re
import types
import typing
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from enum import Enum
from typing import Any

from ..errors import InputError, first_line

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", types.NoneType: "null"}
_FORMATS = {date: "date", time: "time", datetime: "date-time", timedelta: "duration"}
_SECTION = re.compile(r"^ *(Args|Returns|Raises):", re.MULTILINE)
_ARGUMENT = re.compile(r"^\s*(\w+)(?: \([^)\n]*\))?:", re.MULTILINE)
_CHOICES = re.compile(r"\(choices:\s*(.*?)\)\s*$", re.IGNORECASE)


def as_tool(function: Callable[..., Any]) -> dict[str, Any]:
    """Its description is its docstring's start, and its arguments' are under `Args:`."""
    name = getattr(function, "__name__", type(function).__name__)
    try:
        if not (docstring := inspect.getdoc(function)):
            raise ValueError("it has no docstring")
        description, *sections = _SECTION.split(docstring)
        _, *listed = _ARGUMENT.split(
            dict(zip(sections[::2], sections[1::2], strict=True)).get("Args", "")
        )
        parameters = _signature(function, dict(zip(listed[::2], listed[1::2], strict=True)))
    except (ValueError, TypeError, NameError) as error:
        raise InputError(f"can't describe {name} as a tool: {first_line(error)}") from error
    return {"name": name, "description": description.strip(), "parameters": parameters}


def _signature(function: Callable[..., Any], descriptions: dict[str, str]) -> dict[str, Any]:
    hints, members, required = typing.get_type_hints(function), {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in ("self", "cls") and name not in hints:
            continue
        if name not in hints:
            raise ValueError(f"its argument {name} has no type hint")
        schema, text = _schema(hints[name]), " ".join(descriptions.get(name, "").split())
        if choices := _CHOICES.search(text):
            schema["enum"], text = json.loads(choices[1]), text[: choices.start()].strip()
        members[name] = schema | {"description": text}
        required += [name] if parameter.default is parameter.empty else []
    return {"type": "object", "properties": members} | ({"required": required} if required else {})


def _schema(hint: Any) -> dict[str, Any]:
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        options = [_schema(option) for option in inner if option is not types.NoneType]
        schema = {"anyOf": options} if options[1:] else options[0]
        return schema | {"nullable": True} if types.NoneType in inner else schema
    if origin is typing.Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
        values = list(inner or (member.value for member in hint))
        kinds = list(dict.fromkeys(_TYPES.get(type(value), "object") for value in values))
        return {"type": kinds if kinds[1:] else kinds[0], "enum": values}
    if origin is tuple and inner and inner[-1] is not ...:
        return {"type": "array", "prefixItems": [*map(_schema, inner)]}
    if origin in (list, tuple, set):
        return {"type": "array"} | ({"items": _schema(inner[0])} if inner else {})
    if origin is dict and inner:
        return {"type": "object", "additionalProperties": _schema(inner[1])}
    if hint in _FORMATS:
        return {"type": "string", "format": _FORMATS[hint]}
    return {} if hint is Any else {"type": _TYPES.get(hint, "object")}
