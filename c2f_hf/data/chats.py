"""Conversations, as OpenAI, Anthropic, TRL and ShareGPT keep them for fine-tuning."""

import json
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from ..errors import InputError
from ..files.delimited import Row
from ..languages.spelled_json import dump_json, load_json
from .columns import now_column

Message = dict[str, Any]

_USER = ("user", "human")
_ASSISTANT = ("assistant", "gpt", "model", "function_call")
_NO_CALL = "[]"
_TOOL_COLUMNS = ("tools", "functions")


def is_chat(value: Any) -> bool:
    turns = value if isinstance(value, list) else ()
    is_messages = all(isinstance(turn, dict) for turn in turns)
    return is_messages and any(_role(turn) in _USER + _ASSISTANT for turn in turns)


def chat_rows(header: Row, body: list[Row], note: Callable[[str], None]) -> list[Row] | None:
    """A header, and each user's message with its reply. None if the table holds no chats."""
    names = header.cells
    if {"role", "content"} <= set(names) or {"from", "value"} <= set(names):  # a turn in each row
        chats = [(0, [dict(zip(names, map(_cell, row.cells), strict=False)) for row in body])]
        if not is_chat(chats[0][1]):
            return None
    else:
        found = [k for k in range(len(names)) if any(is_chat(_cell(r.cell(k))) for r in body[:20])]
        if not found:
            return None
        if len(found) > 1 and {names[k] for k in found} != {"prompt", "completion"}:
            both = " and ".join(repr(names[k]) for k in found)
            raise InputError(f"{both} could each be the conversation: keep one of them")
        found.sort(key=lambda k: names[k] != "prompt")
        chats = [(row.number, [t for k in found for t in _turns(row, k)]) for row in body]

    exchanges = [
        (number or body[turn].number, said, reply)
        for number, turns in chats
        for turn, said, reply in _exchanges(turns, number)
    ]
    if len(exchanges) > len(chats):
        note("each user's message was read on its own, without the turns before it")
    calls = [_calls(reply, number) for number, _, reply in exchanges]
    if any(calls) and not all(calls):
        note(f"a reply with no tool call was read as {_NO_CALL}")
    rows = [Row(0, ["utterance", "target"])] + [
        Row(number, [_text(said), call or (_NO_CALL if any(calls) and reply else _text(reply))])
        for (number, said, reply), call in zip(exchanges, calls, strict=True)
    ]
    if (now := now_column(header)) is None:
        return rows
    times = {0: "now"} | {row.number: row.cell(now) for row in body}
    return [Row(row.number, [*row.cells, times[row.number]]) for row in rows]


def chat_tools(header: Row, body: list[Row], note: Callable[[str], None]) -> list[Any] | None:
    """The first definition of each function that the chats offer. None if they offer none."""
    columns = [k for k, name in enumerate(header.cells) if name.strip().lower() in _TOOL_COLUMNS]
    cells: dict[str, int] = {}  # most rows repeat one list
    for row in body:
        for column in columns:
            cells.setdefault(row.cell(column), row.number)

    first: dict[str, tuple[int, Any]] = {}
    conflicts: dict[str, int] = {}
    unreadable = []
    for text, number in cells.items():
        for tool in _listed_tools(text):
            definition = _definition(tool)
            if not (name := definition.get("name")) or not isinstance(name, str):
                unreadable.append(number)
            elif definition != _definition(first.setdefault(name, (number, tool))[1]):
                conflicts.setdefault(name, number)
    if unreadable:
        note(f"tools with no name or with broken JSON were skipped, first in row {unreadable[0]}")
    if conflicts:
        name, number = next(iter(conflicts.items()))
        more = f" (functions like it: {len(conflicts) - 1})" if len(conflicts) > 1 else ""
        note(
            f"rows {first[name][0]} and {number} define the function {name!r} differently, "
            f"so the first definition was kept{more}"
        )
    return [tool for _, tool in first.values()] or None


def _listed_tools(text: str) -> list[Any]:
    """A list, or each tool in it, may be JSON text. Broken text is returned as it is."""

    def parsed(value: Any) -> Any:
        try:
            return json.loads(value, strict=False) if isinstance(value, str) else value
        except (ValueError, RecursionError):
            return value

    tools = parsed(text.strip()) or []
    return [parsed(tool) for tool in (tools if isinstance(tools, list) else [tools]) if tool]


def _definition(tool: Any) -> dict[str, Any]:
    """What is the same in OpenAI's spelling of a tool and in a bare one."""
    function = tool.get("function", tool) if isinstance(tool, dict) else None
    return {k: v for k, v in function.items() if k != "type"} if isinstance(function, dict) else {}


def _cell(text: str) -> Any:
    try:
        return load_json(text) if text.lstrip().startswith("[") else text
    except ValueError:
        return text


def _turns(row: Row, column: int) -> list[Message]:
    if not is_chat(turns := _cell(row.cell(column))):
        raise InputError(f"row {row.number} is not a list of messages, as the others are")
    return turns


def _role(turn: Message) -> str:
    return str(turn.get("role", turn.get("from"))).lower()


def _content(turn: Message) -> list[Message]:
    content = turn.get("content", turn.get("value")) or ""
    parts = content if isinstance(content, list) else [content]
    return [part if isinstance(part, dict) else {"text": part} for part in parts]


def _text(turn: Message) -> str:
    return "\n".join(str(part["text"]) for part in _content(turn) if "text" in part)


def _exchanges(turns: list[Message], number: int) -> Iterator[tuple[int, Message, Message]]:
    """Each user's message with its place and its reply, which is empty if there is none."""
    # Anthropic gives a tool's result as a user's message with no text.
    if not any(_role(turn) in _USER and _text(turn) for turn in turns):
        raise InputError(f"row {number or 1} has no text from the user")
    for place, (said, reply) in enumerate(pairwise([*turns, {}])):
        if _role(said) in _USER and _text(said):
            yield place, said, reply if _role(reply) in _ASSISTANT else {}


def _calls(reply: Message, number: int) -> str:
    """One call as an object, several as a list, and none as no text."""
    try:
        given = [call.get("function", call) for call in reply.get("tool_calls") or ()]
        given += [reply["function_call"]] if reply.get("function_call") else []
        given += [part for part in _content(reply) if part.get("type") == "tool_use"]
        calls = []
        for call in given:
            arguments = call.get("arguments", call.get("input")) or {}
            arguments = load_json(arguments) if isinstance(arguments, str) else arguments
            calls.append({"name": call["name"].strip(), "arguments": arguments})
    except (ValueError, KeyError, AttributeError, TypeError):
        raise InputError(f"row {number} has a tool call with no name, or broken JSON") from None
    return dump_json(calls[0] if len(calls) == 1 else calls) if calls else ""
