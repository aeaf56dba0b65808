"""Lists of tools, however they are spelt, as OpenAI's list."""

import functools
import json
import os
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import MAX_TOOLS, InputError, check_limit, first_line, shortened
from ..languages.spelled_json import unique_keys

Tool = dict[str, Any]  # {"type": "function", "function": {"name", "description", "parameters"}}
ToolSource = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any]

_PARAMETERS = ("parameters", "inputSchema", "input_schema")  # OpenAI's, MCP's, Anthropic's
_WRAPPERS = ("result", "tools", "functions")  # around a list, as in MCP's reply to tools/list
_FORMATS = {date: "date", time: "time", datetime: "date-time", timedelta: "duration"}


def read_tools(source: ToolSource) -> list[Tool]:
    """From a JSON file, or from a list of tools and typed functions."""
    if not isinstance(source, str | os.PathLike):
        return _tools(source)
    try:
        content = Path(source).expanduser().read_bytes()
        return _tools(json.loads(content, object_pairs_hook=unique_keys))
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON in Unicode: {error}") from None


def _tools(given: Any) -> list[Tool]:
    for wrapper in _WRAPPERS:
        given = given.get(wrapper, given) if isinstance(given, Mapping) else given
    if not isinstance(given, list | tuple):
        raise InputError("the tools must be a list")
    check_limit(len(given), MAX_TOOLS, "the list", "tools")
    functions: dict[str, Tool] = {}
    for number, tool in enumerate(given, 1):
        function = _function(_described(tool) if callable(tool) else tool, number)
        if functions.setdefault(function["name"], function) is not function:
            raise InputError(f"two tools are named {shortened(function['name'])}")
    return [{"type": "function", "function": function} for function in functions.values()]


def _function(tool: Any, number: int) -> Tool:
    inner = tool.get("function", tool) if isinstance(tool, Mapping) else None
    name = inner.get("name") if isinstance(inner, Mapping) else None
    if not inner or not isinstance(name, str) or not name.strip():
        raise InputError(f"tool {number} is not a function with a name")
    if not isinstance(description := inner.get("description") or "", str):
        raise InputError(f"the description of {shortened(name)} is not text")
    given = [inner[key] for key in _PARAMETERS if inner.get(key)]
    parameters = given[0] if given else {"type": "object", "properties": {}}
    return {"name": name, "description": description, "parameters": parameters}


def _described(function: Callable[..., Any]) -> Tool:
    """As transformers describes it. That knows no dates or times, so it is shown them as text."""
    try:
        hints = typing.get_type_hints(function)
        formats = {name: format for name, hint in hints.items() if (format := _format_of(hint))}
        stand_in = functools.wraps(function)(lambda: None)
        stand_in.__annotations__ = hints | dict.fromkeys(formats, str)
        tool = import_module("transformers.utils").get_json_schema(stand_in)
    except Exception as error:  # transformers' own, for a missing hint or docstring
        name = getattr(function, "__name__", type(function).__name__)
        raise InputError(f"can't describe {name} as a tool: {first_line(error)}") from error
    for name, schema in tool["function"]["parameters"]["properties"].items():
        schema |= {"format": formats[name]} if name in formats else {}
    return tool


def _format_of(hint: Any) -> str | None:
    """That of `date` and the like, or of `date | None`."""
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    first, *others = (
        [own for own in typing.get_args(hint) if own is not types.NoneType] if is_union else [hint]
    )
    return None if others else _FORMATS.get(first)
