"""JSON that keeps its numbers as written, since `19.90` can be copied and `19.9` can't."""

import json
from typing import Any

from ..languages.language_json import unique_keys


class _Number(str):
    pass


def load_json(text: str) -> Any:
    return json.loads(
        text, strict=False, parse_int=_Number, parse_float=_Number, object_pairs_hook=unique_keys
    )


def dump_json(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{dump_json(str(key))}: {dump_json(member)}" for key, member in value.items())
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump_json, value)) + "]"
    if isinstance(value, _Number):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
