"""A call's values as JSON, and jsonschema's verdict on the whole of it."""

import json
from collections.abc import Iterator
from typing import Any

from ..files.spelled_json import JsonNumber, dump_json
from .completion import completed
from .shapes import Shapes, Slot
from .validation import Verdict, judge


def as_json(value: str, slot: Slot) -> Any:
    return {"STRING": str, "NUMBER": JsonNumber, "CONSTANT": json.loads}[slot.token](value)  # type: ignore[operator]


def verdicts_on(call: dict[str, Any], shapes: Shapes) -> Iterator[Verdict]:
    """On the arguments of a call, and of each call that is nested in it."""
    function = shapes.offered[call["name"]]
    whole = completed(call["arguments"], function.arguments, with_nulls=True)
    yield judge(json.loads(dump_json(whole)), function.schema, function.offered_name)
    waiting = [call["arguments"]]
    for node in waiting:
        if isinstance(node, dict) and node is not waiting[0] and _is_call(node, shapes):
            yield from verdicts_on(node, shapes)
        elif isinstance(node, dict | list):
            waiting += node.values() if isinstance(node, dict) else node


def _is_call(node: dict[str, Any], shapes: Shapes) -> bool:
    is_shaped = node.keys() == {"name", "arguments"} and isinstance(node["arguments"], dict)
    return is_shaped and isinstance(node["name"], str) and node["name"] in shapes.offered
