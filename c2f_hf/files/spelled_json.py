"""JSON that keeps its numbers as written, since `19.90` can be copied and `19.9` can't."""

import json
from collections import Counter
from typing import Any

from ..errors import InputError


class JsonNumber(str):
    """A number with its spelling."""


def json_of_file(content: bytes) -> Any:
    """Whichever of Unicode's encodings it is in."""
    try:
        return json.loads(content, object_pairs_hook=unique_keys)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid JSON in Unicode: {error}") from None


def unique_keys(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object. Of a repeated key, Python would silently keep the last value."""
    if len(found := dict(members)) < len(members):
        ((key, _),) = Counter(key for key, _ in members).most_common(1)
        raise InputError(f"an object has the key {key!r} twice")
    return found


def load_json(text: str) -> Any:
    numbers = {"parse_int": JsonNumber, "parse_float": JsonNumber}
    return json.loads(text, strict=False, object_pairs_hook=unique_keys, **numbers)  # type: ignore[arg-type]


def dump_json(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{dump_json(str(key))}: {dump_json(member)}" for key, member in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump_json, value)) + "]"
    if isinstance(value, JsonNumber):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
