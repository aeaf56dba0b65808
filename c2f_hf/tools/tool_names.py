"""Knowing a trained tool by the name that a framework gives it, as `mcp__bistro__BookTable`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .tool_lists import Tool

_NAMESPACE = re.compile(r"__+|[./:]")
_SEAM = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])")


class _Signature(NamedTuple):
    path: tuple[str, ...]  # its namespaces and its name, each in lower case and with no marks
    description: str
    arguments: frozenset[str]


def trained_names(offered: Sequence[Tool], stored: Sequence[Tool]) -> dict[str, str]:
    """For the offered tools that are stored ones under other names, those tools' names.

    Neither side may have a second match, so `light.turn_on` doesn't stand for `fan.turn_on`.
    """
    given, known = ({t["function"]["name"]: t["function"] for t in s} for s in (offered, stored))
    spare = {name: _described(known[name]) for name in known.keys() - given.keys()}
    pairs = []
    for name in given.keys() - known.keys() if spare else ():
        signature = _described(given[name])
        pairs += [(name, trained) for trained, other in spare.items() if _is_same(signature, other)]
    uses = Counter(name for pair in pairs for name in pair)
    return {name: trained for name, trained in pairs if uses[name] == uses[trained] == 1}


def _described(function: Mapping[str, Any]) -> _Signature:
    parameters = function["parameters"]
    members = parameters.get("properties") if isinstance(parameters, Mapping) else None
    arguments = frozenset(map(_folded, members if isinstance(members, Mapping) else ()))
    path = tuple(map(_folded, _NAMESPACE.split(function["name"])))
    return _Signature(path, function["description"].strip(), arguments)


def _folded(name: str) -> str:
    return _SEAM.sub("", name).casefold()


def _is_same(one: _Signature, other: _Signature) -> bool:
    """A prefix such as `bistro_` could as well be `cancel_`, so there descriptions must agree."""
    if not (one.path[-1].endswith(other.path[-1]) or other.path[-1].endswith(one.path[-1])):
        return False
    if one.description and one.description == other.description:
        return True
    short, long = sorted((one.path, other.path), key=len)
    is_like = one.arguments == other.arguments or not one.arguments.isdisjoint(other.arguments)
    return long[-len(short) :] == short and is_like
