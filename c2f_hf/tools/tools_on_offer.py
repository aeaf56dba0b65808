"""What the kinds of schema for tools share: the stored ones, and those that come with a call."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

from ..errors import InputError, shortened
from ..languages.grammar import Grammar
from ..schema.items import Item
from ..schema.protocol import SchemaKind
from ..schema.request import Result
from ..search.network import NetworkSource
from ..text.codec import TOOLS_FILE, Codec
from .questions import question_for
from .shapes import Shapes
from .tool_lists import ToolSource, fingerprint, read_tools
from .tool_names import trained_names
from .toolbox import Toolbox

_MOST_LISTS = 32  # of tools, that are kept ready


class ToolboxKind(SchemaKind):
    """Its schema is whatever `prepared` gives, which has the `shapes`."""

    options: ClassVar[Sequence[str]] = ("tools",)
    links, has_threshold = True, True

    def __init__(self, codec: Codec, grammar: Grammar, networks: NetworkSource) -> None:
        super().__init__(codec, grammar, networks)
        self.toolbox: Toolbox = codec.toolbox

    def prepared(self, shapes: Shapes) -> Any:
        raise NotImplementedError

    @classmethod
    def read_stored(
        cls, vocabulary: Mapping[str, Any], tools_file: str | PathLike[str] | None
    ) -> Toolbox:
        if tools_file is None:
            raise InputError(f"the checkpoint has no {TOOLS_FILE}")
        return Toolbox.from_saved(vocabulary["toolbox"], tools_file)

    def schema(self, tools: ToolSource | None = None, **_: Any) -> Any:
        """These tools, in which a name stands for a stored tool, or else all the stored ones."""
        stored, ready = self.toolbox.tools, self.toolbox.ready
        mark = b"" if tools is None else fingerprint(tools)
        if (available := ready.get(mark)) is not None:
            return available
        listed = stored if tools is None else read_tools(self._spelled_out(tools))
        try:
            text = json.dumps(listed)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"the tools are not JSON: {error}") from None
        key = text if mark is None else mark
        if (available := ready.get(key)) is None:
            if len(ready) >= _MOST_LISTS:
                ready.clear()
            listed = json.loads(text)  # a copy, as the caller may change its own
            available = ready[key] = self.prepared(Shapes(listed, trained_names(listed, stored)))
        return available

    def _spelled_out(self, given: ToolSource) -> ToolSource:
        if not isinstance(given, list | tuple):
            return given
        stored = {tool["function"]["name"]: tool for tool in self.toolbox.tools}
        if unknown := [name for name in given if isinstance(name, str) and name not in stored]:
            raise InputError(f"this parser has no tool named {shortened(unknown[0])}")
        return [stored[tool] if isinstance(tool, str) else tool for tool in given]

    def items(self, schema: Any) -> list[Item]:
        items = []
        for call in schema.shapes.calls.values():
            items.append(Item(call.name, "function", call.description))
            items += [Item(name, parent=call.name) for name in call.schema.get("properties", ())]
        return items

    def completed(self, result: Result, schema: Any) -> Result:
        missing = result["missing"]
        return result | {"question": question_for(missing, schema.shapes)} if missing else result

    def blank_notes(self, schema: Any) -> Result:
        notes: Result = {"missing": [], "ignored": [], "dropped": []}
        unusable = schema.shapes.unusable
        return notes | {"unusable_tools": dict(unusable)} if unusable else notes
