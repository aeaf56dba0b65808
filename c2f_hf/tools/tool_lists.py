"""Lists of tools, however they are spelt, as OpenAI's list."""

import marshal
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import MAX_TOOLS, InputError, check_limit, naming, shortened
from ..files.spelled_json import json_of_file
from .typed_functions import as_tool

Tool = dict[str, Any]  # {"type": "function", "function": {"name", "description", "parameters"}}
ToolSource = str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any]

NO_FUNCTION: dict[str, Any] = {"not": {}}  # as its parameters, which nothing satisfies

_PARAMETERS = ("parameters", "inputSchema", "input_schema")  # OpenAI's, MCP's, Anthropic's
_WRAPPERS = ("result", "tools", "functions")  # around a list, as in MCP's reply to tools/list
_HINTS_OF_WRITING = ("readOnlyHint", "destructiveHint")
_HINTS = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "dict": "object"}
_HINTS |= dict.fromkeys(["list", "tuple", "set"], "array")


def read_tools(source: ToolSource) -> list[Tool]:
    """From a JSON file, or from a list of tools and typed functions."""
    if not isinstance(source, str | os.PathLike):
        return _tools(source)
    with naming(source):
        return _tools(json_of_file(Path(source).expanduser().read_bytes()))


def fingerprint(source: ToolSource) -> bytes | None:
    """What differs if the tools do, found sooner than they are read.

    None for typed functions, and for a pipe, which can be read only once.
    """
    with suppress(OSError, ValueError):
        if not isinstance(source, str | os.PathLike):
            # Later versions of the format also record which objects are shared.
            return marshal.dumps(source, 2)  # type: ignore[arg-type]
        if (path := Path(source).expanduser()).is_file():
            return marshal.dumps((path.read_bytes(),), 2)
    return None


def _tools(given: Any) -> list[Tool]:
    for wrapper in _WRAPPERS:
        given = given.get(wrapper, given) if isinstance(given, Mapping) else given
    if not isinstance(given, list | tuple):
        raise InputError("the tools must be a list")
    check_limit(len(given), MAX_TOOLS, "the list", "tools")
    functions: dict[str, Tool] = {}
    for number, tool in enumerate(given, 1):
        function = _function(as_tool(tool) if callable(tool) else tool, number)
        if functions.setdefault(function["name"], function) is not function:
            raise InputError(f"two tools are named {shortened(function['name'])}")
    return [{"type": "function", "function": function} for function in functions.values()]


def _function(tool: Any, number: int) -> Tool:
    inner = tool.get("function", tool) if isinstance(tool, Mapping) else None
    inner = inner if isinstance(inner, Mapping) else {}
    name, kind = inner.get("name"), inner.get("type", "function")
    if kind != "function" and not any(key in inner for key in _PARAMETERS):
        # Such as a web search that an LLM's host runs. It is listed, to be named as unusable.
        return {
            "name": str(name or f"{kind} (tool {number})"),
            "description": "",
            "parameters": NO_FUNCTION,
        }
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"tool {number} is not a function with a name")
    if not isinstance(description := inner.get("description") or "", str):
        raise InputError(f"the description of {shortened(name)} is not text")
    given = [inner[key] for key in _PARAMETERS if inner.get(key)]
    parameters = given[0] if given else {"type": "object", "properties": {}}
    function = {"name": name, "description": description, "parameters": _as_schema(parameters)}
    notes = inner.get("annotations") or tool.get("annotations")
    hints = {k: notes.get(k) for k in _HINTS_OF_WRITING} if isinstance(notes, Mapping) else {}
    hints = {name: hint for name, hint in hints.items() if isinstance(hint, bool)}
    return function | {"annotations": hints} if hints else function


def says_it_writes(function: Tool) -> bool | None:
    """By MCP's annotations, if it has those that tell."""
    is_read_only, is_destructive = map(function.get("annotations", {}).get, _HINTS_OF_WRITING)
    return is_destructive or (None if is_read_only is None else not is_read_only)


def _as_schema(parameters: Any) -> Any:
    """xLAM lists the arguments themselves, with Python's types, as in `List[int], optional`."""
    members = parameters.values() if isinstance(parameters, Mapping) else [None]
    if not all(isinstance(m, Mapping) and isinstance(m.get("type"), str) for m in members):
        return parameters
    return {
        "type": "object",
        "properties": {name: _member(member) for name, member in parameters.items()},
        "required": [
            name
            for name, member in parameters.items()
            if "optional" not in member["type"].lower() and member.get("default", "") == ""
        ],
    }


def _member(given: Mapping[str, Any]) -> dict[str, Any]:
    """Its `default` is often an example or empty, so it is not kept."""
    return {k: v for k, v in given.items() if k != "default"} | _of_hint(given["type"])


def _of_hint(hint: str) -> dict[str, Any]:
    outer, *inner = (_HINTS.get(word, word) for word in re.findall(r"[a-z]+", hint.lower()) or [""])
    known = [kind for kind in inner if kind in _HINTS.values()]
    if outer == "array" and known:
        return {"type": "array", "items": _of_hint(hint.partition("[")[2][:200])}
    return {"type": outer if outer in _HINTS.values() else list(dict.fromkeys(known)) or "string"}
