"""JSON: the sketch keeps structure and keys, as in `{ "city": STRING "days": [ NUMBER ] }`."""

import json
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import Any, NoReturn

from ..errors import InputError
from ..files.spelled_json import JsonNumber, unique_keys
from ..text.language import ANYTHING, Kind, Language, Split, State, share


class JsonLanguage(Language):
    name = "json"
    kinds = {
        "STRING": Kind(),
        "NUMBER": Kind(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?", default="0"),
        "CONSTANT": Kind("true|false|null", default="null"),
    }

    @classmethod
    def recognizes(cls, targets: Sequence[str]) -> bool:
        language = cls()
        return share(t.lstrip()[:1] in "{[" and language.is_well_formed(t) for t in targets) > 0.5

    def take_apart(self, target: str, utterance: str) -> Split:
        parts = Split([], [])
        _sketch(_read(target, parse_int=JsonNumber, parse_float=JsonNumber), parts)
        return parts

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        remaining = iter(values)
        pieces = []
        previous = "["
        for token in sketch:
            if token not in "]}" and previous not in "[{" and not previous.endswith(":"):
                pieces.append(", ")
            if token.endswith(":"):
                pieces.append(_quote(json.loads(token[:-1])) + ": ")
            elif token in self.kinds:
                pieces.append(_quote(next(remaining)) if token == "STRING" else next(remaining))
            else:
                pieces.append(token)
            previous = token
        return "".join(pieces)

    def meaning(self, text: str) -> Hashable:
        return _frozen(_read(text, parse_int=Decimal, parse_float=Decimal))

    def members(self, sketch: Sequence[str]) -> dict[int, range]:
        holes = [k for k, token in enumerate(sketch) if token in self.kinds]
        return {h: range(k - 1, k + 1) for h, k in enumerate(holes) if sketch[k - 1].endswith(":")}

    def advance(self, state: State, token: str) -> State | None:
        """An open array is "]" in the state, and an open object is the set of its keys so far."""
        if not state:
            return None
        *outer, inner = state
        if isinstance(inner, frozenset):
            if token.endswith(":") and token not in inner:
                return (*outer, inner | {token}, ANYTHING)
            return tuple(outer) if token == "}" else None
        if token == "]" and inner == "]":
            return tuple(outer)
        rest = tuple(outer) if inner == ANYTHING else state
        if token in ("[", "{"):
            return (*rest, "]" if token == "[" else frozenset())
        return rest if token in self.kinds else None


def key_token(key: str) -> str:
    return "".join(f"\\u{ord(c):04x}" if c.isspace() else c for c in _quote(key)) + ":"


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _read(text: str, **options: Any) -> Any:
    try:
        return json.loads(
            text, parse_constant=_refuse_constant, object_pairs_hook=unique_keys, **options
        )
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None
    except ArithmeticError:
        raise InputError("a number's exponent is too large") from None


def _frozen(value: Any) -> Any:
    """With its type, or `true` would equal 1."""
    if isinstance(value, dict):
        return frozenset((key, _frozen(member)) for key, member in value.items())
    return type(value), tuple(map(_frozen, value)) if isinstance(value, list) else value


def _sketch(value: Any, parts: Split) -> None:
    if isinstance(value, dict):
        parts.sketch.append("{")
        for key, member in value.items():
            parts.sketch.append(key_token(key))
            _sketch(member, parts)
        parts.sketch.append("}")
    elif isinstance(value, list):
        parts.sketch.append("[")
        for item in value:
            _sketch(item, parts)
        parts.sketch.append("]")
    elif isinstance(value, str):
        parts.sketch.append("NUMBER" if isinstance(value, JsonNumber) else "STRING")
        parts.values.append(str(value))
    else:
        parts.sketch.append("CONSTANT")
        parts.values.append(json.dumps(value))
