"""A list of tools as items for the network, and which of them are worth reading for a request."""

import base64
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..languages.language_calls import DATE, NUMBER, TEXT
from ..schema.content_words import as_words
from ..schema.items import Item
from ..schema.meanings import TRAITS, Described, Encoder, Meanings, unit
from .shapes import Call, Shapes, Slot
from .tool_arguments import EACH, Argument, arguments_of
from .tool_statistics import ToolStatistics

MOST_ITEMS, _MOST_FUNCTIONS, _FEWEST_FUNCTIONS = 96, 12, 3  # that are read with one request
_MOST_ARGUMENTS = 256  # of one function
_FEW_CHOICES = 16  # of more than this, only those are read that the request mentions
_NAMES_AN_ID = re.compile(r"(?i)\b(?:ids?|uuid|sku|ref|reference|number|no)$")

# The order is part of the checkpoint format.
_TRAITS = """function argument value text number integer flag enum date time date-time duration
    identifier call listed required default list nested true false implied first second later
    taught standing latest asked carried returned likeness""".split()
RANKS = "first", "second", "later"

Prototypes = Mapping[str, np.ndarray]  # by an entry's key: its examples' mean states, in two layers


class Entry(NamedTuple):
    """A function, an argument of it, or a value of that."""

    item: Item
    traits: np.ndarray
    function: str
    argument: Argument | None = None
    value: str | None = None
    slot: Slot | None = None  # that takes a value of an earlier turn
    origin: str = ""  # the function whose call had that value

    @property
    def key(self) -> str:
        return key_of(self.argument.place if self.argument else self.function, self.value)


def key_of(place: str, value: str | None = None) -> str:
    return place if value is None else f"{place}={value}"


def traits(*names: str | bool | None) -> np.ndarray:
    flags = np.zeros(TRAITS, np.float32)
    flags[[_TRAITS.index(name) for name in names if isinstance(name, str)]] = 1
    return flags


TAUGHT = traits("taught")  # it has a prototype


class Function:
    """A tool with its entries. They are worked out when it is first shortlisted."""

    def __init__(self, call: Call, statistics: ToolStatistics) -> None:
        self.call, self._implied = call, statistics.implied
        self.entry = Entry(
            Item(call.name, "function", call.description), traits("function"), call.name
        )

    @cached_property
    def arguments(self) -> list[Argument]:
        every = list(arguments_of(self.call).values())
        kept = {*sorted(every, key=lambda argument: not argument.is_required)[:_MOST_ARGUMENTS]}
        return [argument for argument in every if argument in kept]

    @cached_property
    def members(self) -> list[tuple[Entry, list[Entry]]]:
        """The entry of each argument, with those of the values that are always read."""
        members, types = [], list[set[str]]()
        for argument in self.arguments:
            kinds = {_type_of(slot) for slot in argument.slots}
            rank = RANKS[min(types.count(kinds), 2)]  # among those of its type
            types.append(kinds)
            flags = traits(
                "argument",
                rank,
                *kinds,
                bool(argument.calls) and "call",
                any(slot.listed and slot.enum is None for slot in argument.slots) and "listed",
                argument.is_required and "required",
                (argument.has_default or "default" in argument.description.lower()) and "default",
                argument.is_list and "list",
                len(argument.path) - argument.path.count(EACH) > 1 and "nested",
            )
            item = Item(
                argument.name, min(kinds, default="call"), argument.description, self.call.name
            )
            few = argument.choices if len(argument.choices) <= _FEW_CHOICES else ()
            unsaid = [
                v for v in self._implied.get(argument.place, ()) if self.slot_for(argument, v)
            ]
            unsaid = unsaid[: 2 * _FEW_CHOICES]
            values = [self.value_entry(argument, value) for value in dict.fromkeys([*few, *unsaid])]
            members.append((Entry(item, flags, self.call.name, argument), values))
        return members

    @cached_property
    def size(self) -> int:
        return 1 + sum(1 + len(values) for _, values in self.members)

    def value_entry(self, argument: Argument, value: str) -> Entry:
        slot = argument.choices.get(value)
        if slot and slot.token == "CONSTANT":
            item, kind = Item(argument.name, "value", argument.description, argument.place), value
        else:
            item, kind = Item(value, "value", "", argument.place), "enum" if slot else "implied"
        return Entry(item, traits("value", kind), self.call.name, argument, value)

    @staticmethod
    def slot_for(argument: Argument, value: str) -> Slot | None:
        """That which takes one of its choices, or a constant that examples leave unsaid."""
        if argument.choices:
            return argument.choices.get(value)
        is_number = value.removeprefix("-").replace(".", "", 1).isdecimal()
        tokens = [NUMBER] * is_number + [DATE, TEXT]
        slot = next(filter(None, map(argument.open_slots.get, tokens)), None)
        if (
            not slot
            or _type_of(slot) == "identifier"
            or _NAMES_AN_ID.search(as_words(argument.name))
        ):
            return None  # an identifier never comes from memory
        is_code = slot.is_free_text and any(map(str.isdigit, value))
        return slot if not is_code and slot.admitted(value) else None


def _type_of(slot: Slot) -> str:
    if slot.enum is not None:
        return "flag" if slot.token == "CONSTANT" else "enum"
    if slot.token == "NUMBER":
        return slot.schema["type"]
    is_patterned = "pattern" in slot.schema or "format" in slot.schema
    return slot.format or ("identifier" if is_patterned else "text")


class Catalog:
    """The tools that a request may call."""

    def __init__(self, shapes: Shapes, statistics: ToolStatistics, meanings: Meanings) -> None:
        self.shapes, self.meanings = shapes, meanings
        # One that can't be used is read too, or a request for it would go to its neighbour.
        calls = [*shapes.calls.values(), *shapes.left_out]
        self.functions = {call.name: Function(call, statistics) for call in calls}
        self.prototypes = {key: unpacked(text) for key, text in statistics.prototypes.items()}
        self._described: dict[Item, Described] = {}
        self._topics: np.ndarray | None = None

    def described(self, entries: Sequence[Entry], encoder: Encoder) -> list[Described]:
        new = [entry.item for entry in entries if entry.item not in self._described]
        found = dict(zip(new, self.meanings.of(new, encoder), strict=True))
        # The values of conversations are not kept, as there is no end to them.
        self._described |= {
            e.item: found[e.item] for e in entries if e.item in found and not e.origin
        }
        return [found.get(entry.item) or self._described[entry.item] for entry in entries]

    def keys(self) -> set[str]:
        """Of all entries, and of all values that an enum lists."""
        keys = set(self.functions)
        for entry, values in (member for f in self.functions.values() for member in f.members):
            listed = entry.argument.choices if entry.argument else ()
            keys |= {entry.key, *(v.key for v in values), *(key_of(entry.key, v) for v in listed)}
        return keys

    def unread(self) -> list[Function]:
        """Those whose descriptions `ranked` has yet to read."""
        return list(self.functions.values()) if self._topics is None else []

    def ranked(
        self, meaning: np.ndarray, prototypes: Prototypes, encoder: Encoder
    ) -> list[Function]:
        """Nearest first: by their descriptions, and in turn by their examples."""
        functions, names = self.functions, list(self.functions)
        if self._topics is None:
            described = self.described([function.entry for function in functions.values()], encoder)
            self._topics = np.stack([name.whole + whole.whole for name, whole in described])
        order = np.argsort(-np.vecdot(self._topics, meaning), kind="stable").tolist()
        taught = [name for name in names if name in prototypes]
        taught.sort(key=lambda name: -prototypes[name][-1].dot(meaning))
        untaught = [names[k] for k in order if names[k] not in prototypes]
        return [functions[name] for turn in zip_longest(taught, untaught) for name in turn if name]


def shortlist(
    ranked: Sequence[Function],
    needed: Collection[str],
    most_items: int = MOST_ITEMS,
    fewest: int = _FEWEST_FUNCTIONS,
) -> list[Function]:
    """Those that are `needed`, and then the first, for as long as there is room."""
    kept = [function for function in ranked if function.call.name in needed]
    room = most_items - sum(function.size for function in kept)
    for function in (function for function in ranked if function not in kept):
        if len(kept) >= (fewest if function.size > room else _MOST_FUNCTIONS):
            break
        kept.append(function)
        room -= function.size
    return kept


def packed(prototype: np.ndarray) -> str:
    """As text, with a byte for each number."""
    scaled = prototype * (127 / np.abs(prototype).max(-1, keepdims=True))
    return base64.b64encode(scaled.round().astype(np.int8).tobytes()).decode()


def unpacked(text: str) -> np.ndarray:
    return unit(np.frombuffer(base64.b64decode(text), np.int8).reshape(2, -1).astype(np.float32))
