"""A chat's last request, and the assistant's message that a parser's result comes to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..calls.shapes import Choice, Items, Record, is_nullable
from ..errors import shortened
from ..languages.spelled_json import dump_json, load_json
from ..runtime.parser import Parser
from ..runtime.request import Result
from .bodies import ChatBody
from .refusals import Refusal


class Answer(NamedTuple):
    status: str  # "ok", or why there is no call or program
    content: str | None
    calls: tuple[dict[str, str], ...] = ()  # each a `name`, and `arguments` as JSON text


class Turn:
    """The last message of the user, and what the assistant has done about it since."""

    def __init__(self, body: ChatBody, parser: Parser, defaults: Mapping[str, Any]) -> None:
        asked = [k for k, message in enumerate(body.messages) if message.role == "user"]
        if not asked:
            raise Refusal(400, "there is no message of the role `user` to parse", param="messages")
        if body.functions is not None:
            raise Refusal(400, "`functions` is not supported: use `tools`", param="functions")
        self.body, self.parser = body, parser
        self.text, self._since = body.messages[asked[-1]].text, body.messages[asked[-1] + 1 :]
        self.options = body.options()
        self._least = self.options.get("min_confidence", defaults.get("min_confidence")) or 0
        self.options["min_confidence"] = None  # a result that is withheld is still shown whole
        self._choice, names = _tool_choice(body.tool_choice)
        if not parser.codec.toolbox:
            wants_calls = body.tools and parser.codec.language.name == "json"
            if self._choice == "required" or (wants_calls and self._choice != "none"):
                message = "this parser makes no tool calls, as it was not trained with --tools"
                raise Refusal(400, message, param="tools")
            self.options.pop("tools", None)
        elif names is not None:
            self.options["tools"] = _only(names, self.options.get("tools", defaults.get("tools")))
        self._tools = self.options.get("tools", defaults.get("tools"))

    def answer(self, result: Result) -> Answer:
        has_tools = bool(self.parser.codec.toolbox)
        calls = self._calls(result["output"]) if has_tools and result["valid"] else []
        start = "No tool call" if has_tools else "No answer"
        if has_tools and self._choice == "none":
            return Answer("not_allowed", f"{start}: `tool_choice` is `none`.")
        if not result["valid"]:
            why = result.get("error", "no output passed the checks" if self.text.strip() else "")
            return Answer("invalid", f"{start}: the result is invalid ({why or 'blank request'}).")
        if has_tools and not calls:
            return Answer("off_topic", f"{start}: the request is off topic for these tools.")
        if missing := result.get("missing"):
            return Answer("missing_arguments", f"{start}: missing {', '.join(missing)}.")
        if (confidence := result["confidence"]) < self._least:
            why = f"the confidence, {confidence:.3g}, is under {self._least:g}"
            return Answer("low_confidence", f"{start}: {why}.")
        return self._still_to_call(calls) if has_tools else Answer("ok", result["output"])

    def _still_to_call(self, calls: list[dict[str, str]]) -> Answer:
        """An agent sends the chat again with each result, and must not be told to repeat a call."""
        made = sum(len(message.tool_calls or ()) for message in self._since)
        if due := calls[made:] or (calls if self._choice == "required" else []):
            most = 1 if self.body.parallel_tool_calls is False else None
            return Answer("ok", None, tuple(due[:most]))
        results = [message.text for message in self._since if message.role == "tool"]
        return Answer("done", "\n".join(results))

    def _calls(self, output: str) -> list[dict[str, str]]:
        toolbox = self.parser.codec.toolbox
        calls = toolbox.spelling.read(load_json(output))
        functions = map(_function, self.body.tools or ())
        if strict := [function.get("name") for function in functions if function.get("strict")]:
            shapes = self.parser.options(tools=self._tools).tools.shapes
            for call in (call for call in calls if call["name"] in strict):
                _add_nulls(call["arguments"], shapes.calls[call["name"]].arguments)
        return [{"name": own["name"], "arguments": dump_json(own["arguments"])} for own in calls]


def _add_nulls(value: Any, choice: Choice) -> None:
    """A strict tool is promised every argument, with null for those that aren't given."""
    for shape in choice.shapes:
        if isinstance(shape, Items) and isinstance(value, list):
            for item in value:
                _add_nulls(item, shape.choice)
        elif (
            isinstance(shape, Record)
            and isinstance(value, dict)
            and value.keys() <= shape.members.keys()
        ):
            for name, member in shape.members.items():
                if name in value or is_nullable(member):
                    _add_nulls(value.setdefault(name), member)
            return


def _tool_choice(choice: Any) -> tuple[str, list[str] | None]:
    """Whether calls are "none", "auto" or "required", and the only functions allowed, if any."""
    match choice:
        case None | "none" | "auto" | "required":
            return choice or "auto", None
        case {"type": "function", "function": {"name": str(name)}}:
            return "required", [name]
        case {"allowed_tools": {"mode": "auto" | "required" as mode, "tools": list(tools)}}:
            return mode, [str(_function(tool).get("name")) for tool in tools]
    message = "`tool_choice` must be none, auto, required, a function or allowed_tools"
    raise Refusal(400, message, param="tool_choice")


def _only(names: list[str], tools: list[Any] | None) -> list[Any]:
    """Of the given tools, or else of the stored ones."""
    if tools is None:
        return names
    by_name = {str(_function(tool).get("name")): tool for tool in tools}
    if unknown := [name for name in names if name not in by_name]:
        message = f"`tool_choice` names {shortened(unknown[0])}, which is not among the tools"
        raise Refusal(400, message, param="tool_choice")
    return [by_name[name] for name in dict.fromkeys(names)]


def _function(tool: Any) -> dict[str, Any]:
    inner = tool.get("function", tool) if isinstance(tool, dict) else {"name": tool}
    return inner if isinstance(inner, dict) else {}
