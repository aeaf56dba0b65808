"""A chat's last request, and the assistant's message that a parser's result comes to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import InputError
from ..files.spelled_json import dump_json, load_json
from ..runtime.options import Threshold
from ..runtime.parser import Parser
from ..schema.request import Result
from ..tools.call_checks import verdicts_on
from ..tools.call_spelling import Calls
from ..tools.completion import completed
from ..tools.shapes import Shapes
from ..tools.tool_lists import read_tools
from .bodies import ChatBody
from .earlier_calls import calls_in, not_yet_made
from .offered_tools import by_name, chosen, definition, read_choice, within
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
        self._body, self._toolbox = body, parser.codec.toolbox
        self.text, self._since = body.messages[asked[-1]].text, body.messages[asked[-1] + 1 :]
        self.made = calls_in(self._since) if self._toolbox else []
        self._choice, names = read_choice(body.tool_choice)
        self._is_narrowed = defaults.get("tools") is not None

        self.options = body.options()
        given = body.min_confidence, defaults.get("min_confidence")
        usual = parser.threshold if self._toolbox else Threshold()
        self._threshold = next((Threshold(least) for least in given if least is not None), usual)
        # A result that is withheld is still shown whole.
        self.options["min_confidence"] = 0 if self._toolbox else None
        tools, self.refused_tools = within(self.options.pop("tools", None), defaults.get("tools"))
        if not self._toolbox:
            wants_calls = body.tools and parser.codec.language.name == "json"
            if self._choice == "required" or (wants_calls and self._choice != "none"):
                message = "this parser makes no tool calls, as it was not trained with --tools"
                raise Refusal(400, message, param="tools")
        elif not body.tools and body.response_format and body.response_format.type != "text":
            message = "this parser gives only tool calls, and the request has no `tools`"
            raise Refusal(400, message, param="response_format")
        elif names is not None or body.tools is not None:
            self.options["tools"] = tools if names is None else chosen(names, tools)

    def answer(self, result: Result, at_another_time: Result | None = None) -> Answer:
        """`at_another_time` is the result for another `now`, if calls have been made."""
        start = "No tool call" if self._toolbox else "No answer"
        if self._toolbox and self._choice == "none":
            return Answer("not_allowed", f"{start}: `tool_choice` is `none`.")
        if not result["valid"]:
            why = result.get("error", "no output passed the checks" if self.text.strip() else "")
            return Answer("invalid", f"{start}: the result is invalid ({why or 'blank request'}).")
        try:
            calls = [self._for_client(call, result) for call in self._calls(result)]
        except InputError as error:
            return Answer("invalid", f"{start}: the result is invalid ({error}).")
        if self._toolbox and not calls:
            return Answer("off_topic", f"{start}: the request is off topic for these tools.")
        if missing := result.get("missing"):
            return Answer("missing_arguments", f"{start}: missing {', '.join(missing)}.")
        if (confidence := result["confidence"]) < (least := self._threshold.of(result)):
            why = f"the confidence, {confidence:.3g}, is under {least:g}"
            return Answer("low_confidence", f"{start}: {why}.")
        if dropped := result.get("dropped"):
            return Answer("dropped_values", f"{start}: it would leave out {', '.join(dropped)}.")
        if not self._toolbox:
            return Answer("ok", result["output"])
        return self._still_to_call(not_yet_made(calls, self.made, self._calls(at_another_time)))

    def _still_to_call(self, due: Calls) -> Answer:
        if not due:
            results = [message.text for message in self._since if message.role == "tool"]
            return Answer("done", "\n".join(results))
        most = 1 if self._body.parallel_tool_calls is False else None
        calls = ({"name": c["name"], "arguments": dump_json(c["arguments"])} for c in due[:most])
        return Answer("ok", None, tuple(calls))

    def _calls(self, result: Result | None) -> Calls:
        if not self._toolbox or not result or not result["valid"]:
            return []
        return self._toolbox.spelling.read(load_json(result["output"]))

    def _for_client(self, call: dict[str, Any], result: Result) -> dict[str, Any]:
        """As the client's own definition of the tool demands, where decoding didn't see to that."""
        tool = by_name(self._body.tools or []).get(call["name"])
        is_strict = bool(definition(tool).get("strict"))
        if not isinstance(tool, dict) or not (is_strict or self._is_narrowed):
            return call
        shapes = Shapes(read_tools([tool]))
        wanted = shapes.offered[call["name"]].arguments
        call = call | {"arguments": completed(call["arguments"], wanted, with_nulls=is_strict)}
        for missing, breach in verdicts_on(call, shapes) if self._is_narrowed else ():
            if breach or (missing and not result["missing"]):
                raise InputError(breach or f"the client's tool needs {missing[0]}")
        return call
