"""Giving a call the arguments that its schema supplies, so that they need not be said."""

from typing import Any

from .shapes import Call, Choice, Items, Record, is_nullable


def completed(value: Any, choice: Choice, *, with_nulls: bool = False) -> Any:
    """A copy in which each required member that has a `default` or a `const` is there.

    Args:
        with_nulls: Also give null to the required members that allow it, as strict mode demands.
    """
    if isinstance(value, list):
        lists = [shape for shape in choice.shapes if isinstance(shape, Items)]
        items = Choice([shape for items in lists for shape in items.choice.shapes])
        return [completed(item, items, with_nulls=with_nulls) for item in value]
    if not isinstance(value, dict):
        return value
    for call in choice.shapes:
        if isinstance(call, Call) and value.get("name") == call.offered_name:
            arguments = value.get("arguments", {})
            return value | {
                "arguments": completed(arguments, call.arguments, with_nulls=with_nulls)
            }
    records = [s for s in choice.shapes if isinstance(s, Record) and _fits(value, s)]
    if not records:
        return value
    record, *others = records
    whole = {k: completed(v, record.members[k], with_nulls=with_nulls) for k, v in value.items()}
    for name in (name for name in record.demanded if name not in value):
        # Where alternatives differ, the default of one would be a guess.
        if name in record.defaults and all(
            other.defaults.get(name, ...) == record.defaults[name] for other in others
        ):
            whole[name] = record.defaults[name]
        elif with_nulls and is_nullable(record.members.get(name)):
            whole[name] = None
    return whole


def _fits(value: dict[str, Any], record: Record) -> bool:
    """By its keys, and by the constants that tell alternatives apart."""
    is_named = value.keys() <= record.members.keys()
    return is_named and all(
        value.get(name, constant) == constant for name, constant in record.constants.items()
    )
