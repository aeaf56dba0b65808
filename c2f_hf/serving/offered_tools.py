"""The tools that one request may call: the client's, within the server's and its `tool_choice`."""

from typing import Any

from ..errors import shortened
from .refusals import Refusal

Tools = list[Any]  # as a client spells them, with a name for a stored one


def definition(tool: Any) -> dict[str, Any]:
    inner = tool.get("function", tool) if isinstance(tool, dict) else {"name": tool}
    return inner if isinstance(inner, dict) else {}


def by_name(tools: Tools) -> dict[str, Any]:
    return {str(definition(tool).get("name")): tool for tool in tools}


def within(asked: Tools | None, allowed: Tools | None) -> tuple[Tools | None, dict[str, str]]:
    """The server's own definitions of the tools that a client asks for, and why it gets no more."""
    if asked is None or allowed is None:
        return allowed if asked is None else asked, {}
    names, known = by_name(asked), by_name(allowed)
    refused = {name: "the server doesn't allow it" for name in names if name not in known}
    return [known[name] for name in names if name in known], refused


def read_choice(choice: Any) -> tuple[str, list[str] | None]:
    """Whether calls are "none", "auto" or "required", and the only functions allowed, if any."""
    match choice:
        case None | "none" | "auto" | "required":
            return choice or "auto", None
        case {"type": "function", "function": {"name": str(name)}}:
            return "required", [name]
        case {"allowed_tools": {"mode": "auto" | "required" as mode, "tools": list(tools)}}:
            return mode, list(by_name(tools))
    message = "`tool_choice` must be none, auto, required, a function or allowed_tools"
    raise Refusal(400, message, param="tool_choice")


def chosen(names: list[str], tools: Tools | None) -> Tools:
    """Of the given tools, or else of the stored ones."""
    if tools is None:
        return names
    known = by_name(tools)
    if unknown := [name for name in names if name not in known]:
        message = f"`tool_choice` names {shortened(unknown[0])}, which is not among the tools"
        raise Refusal(400, message, param="tool_choice")
    return [known[name] for name in dict.fromkeys(names)]
