"""Values from a source that has only text, as Rasa's annotations do."""

import re
from typing import Any

from ..files.spelled_json import JsonNumber
from ..tools.shapes import Choice, Items, Record, Slot
from ..values.numbers.numerals import find_numbers


def as_number(text: str) -> JsonNumber | None:
    """The number that the whole text states, in digits or in words."""
    if isinstance(text, JsonNumber):
        return text
    for start, end, readings in find_numbers(text)[:1] if len(text) < 100 else ():
        if readings and not re.search(r"\w", text[:start] + text[end:]):
            return JsonNumber(readings["number"])
    return None


def as_schema_has_it(value: Any, choice: Choice) -> Any:
    """With numbers where the schema wants only those, and likewise with text and with lists."""
    tokens = {shape.token for shape in choice.shapes if isinstance(shape, Slot)}
    for shape in choice.shapes:
        if isinstance(shape, Record) and isinstance(value, dict):
            return {
                k: as_schema_has_it(v, shape.members.get(k, Choice())) for k, v in value.items()
            }
        if isinstance(shape, Items) and (isinstance(value, list) or tokens <= {"CONSTANT"}):
            items = value if isinstance(value, list) else [value]
            return [as_schema_has_it(item, shape.choice) for item in items]
    if not isinstance(value, str) or tokens >= {"STRING", "NUMBER"}:
        return value
    if "NUMBER" in tokens:
        return as_number(value) or value
    return str(value) if "STRING" in tokens else value
