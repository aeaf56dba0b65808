"""Tools as a kind of schema."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from typing import Any

import numpy as np

from ..errors import InputError, shortened
from ..languages.grammar import Grammar
from ..schema.items import Item
from ..schema.protocol import LinkedRequest, SchemaKind
from ..schema.ranker import Ranker
from ..schema.request import Candidate, Result
from ..search.beam_search import Hypothesis
from ..search.network import BLOCK, NetworkSource
from ..text.codec import TOOLS_FILE, Codec, stack
from ..text.language import State
from .available_tools import AvailableTools
from .call_filling import CallFilling
from .call_grammar import SHORTEST_CALL, CallGrammar, start_of, steps
from .call_rendering import rendered
from .findings import Findings
from .slot_values import Reading
from .tool_lists import ToolSource, read_tools
from .toolbox import Toolbox

_MOST_LISTS = 32  # of tools, that are kept ready
_MOST_MEANINGS = 8_192
_TEXTS_AT_ONCE = 32


@dataclass
class ToolRequest(LinkedRequest):
    reading: Reading

    least_routes, is_reranked = 8, True

    @property
    def _is_off_topic(self) -> bool:
        return self.reading.topic.margin < 0 and "sketch_ids" not in self.fields

    def sketch_starts(
        self, encoded: Callable[[str], np.ndarray | None], ranker: Ranker, longest: int
    ) -> list[State]:
        """Those of the topic's calls, and of one alone, as the best may all have several."""
        if longest <= SHORTEST_CALL:
            raise InputError(f"a call needs a max_length of more than {SHORTEST_CALL}")
        reading, available = self.reading, self.reading.available
        reading.votes, reading.ranker = encoded("votes"), ranker
        reading.topic = available.topic(reading.words, reading.votes, encoded("meaning"), ranker)
        if self._is_off_topic and not available.is_open_ended:
            return []
        return [start_of(reading.topic.calls), start_of(reading.topic.calls, alone=True)]

    def begin(self, sketch: Sequence[str]) -> CallFilling | None:
        filling = CallFilling(self.reading, (self.reading.topic.calls,), tuple(sketch))
        return filling if steps(filling.thread, filling.rest) else None

    def render(self, output: Hypothesis) -> Candidate:
        call = rendered(output.state.filling, output.choices)
        return call._replace(valid=call.valid and not self.needs_withheld(call.sketch))

    def ranked(self, outputs: Sequence[Hypothesis], ranker: Ranker) -> list[Candidate]:
        if self._is_off_topic:
            outputs = outputs[:1]
            if not (outputs and self.reading.is_open_request(outputs[0].state.filling.values)):
                ids = tuple(self.codec.encode_sketch("[ ]"))
                features = {"off_topic": -self.reading.topic.margin}
                return [Candidate("[]", ["[", "]"], ids, features, arguments=[])]
        if not outputs:
            self.error = "the sketch suits none of the tools"
        return super().ranked(outputs, ranker)


class ToolKind(SchemaKind):
    name, options, links, has_threshold = "tools", ("tools",), True, True

    def __init__(self, codec: Codec, grammar: Grammar, networks: NetworkSource) -> None:
        calls = CallGrammar(codec.language, codec.vocabularies.sketch.entries)
        super().__init__(codec, calls, networks)
        self.toolbox: Toolbox = codec.toolbox
        self._meanings: dict[str, np.ndarray] = {}

    @classmethod
    def read_stored(
        cls, vocabulary: Mapping[str, Any], tools_file: str | PathLike[str] | None
    ) -> Toolbox:
        if tools_file is None:
            raise InputError(f"the checkpoint has no {TOOLS_FILE}")
        return Toolbox.from_saved(vocabulary["toolbox"], tools_file)

    def schema(self, tools: ToolSource | None = None, **_: Any) -> AvailableTools:
        """These tools, in which a name stands for a stored tool, or else all the stored ones."""
        stored, statistics, ready = self.toolbox.tools, self.toolbox.statistics, self.toolbox.ready
        listed = stored if tools is None else read_tools(self._spelled_out(tools))
        try:
            key = "" if tools is None else json.dumps(listed)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"the tools are not JSON: {error}") from None
        if (available := ready.get(key)) is None:
            if len(ready) >= _MOST_LISTS:
                ready.clear()
            meanings = None if statistics.off_topic_threshold is None else self.meanings
            known = self.codec.vocabularies
            available = ready[key] = AvailableTools(listed, stored, statistics, known, meanings)
        return available

    def _spelled_out(self, given: ToolSource) -> ToolSource:
        if not isinstance(given, list | tuple):
            return given
        stored = {tool["function"]["name"]: tool for tool in self.toolbox.tools}
        if unknown := [name for name in given if isinstance(name, str) and name not in stored]:
            raise InputError(f"this parser has no tool named {shortened(unknown[0])}")
        return [stored[tool] if isinstance(tool, str) else tool for tool in given]

    def meanings(self, texts: Sequence[str]) -> np.ndarray:
        """The encoder's unit vector for each text."""
        known = self._meanings if len(self._meanings) < _MOST_MEANINGS else {}
        new = sorted(set(texts) - known.keys(), key=lambda text: (len(text), text))
        for start in range(0, len(new), _TEXTS_AT_ONCE):
            batch = new[start : start + _TEXTS_AT_ONCE]
            rows = [self.codec.encode(self.codec.cut(text or "?", marked=False)) for text in batch]
            inputs = {name: stack([row[name] for row in rows], BLOCK) for name in rows[0]}
            with self.networks.decoding() as network:
                found = np.array(network.run("read_utterance", inputs)["meaning"].tolist())
            known.update(zip(batch, found, strict=True))
        self._meanings = known
        return np.stack([known[text] for text in texts])

    def items(self, schema: AvailableTools) -> list[Item]:
        items = []
        for call in schema.shapes.calls.values():
            items.append(Item(call.name, "function", call.description))
            items += [Item(name, parent=call.name) for name in call.schema.get("properties", ())]
        return items

    def link(self, text: str, schema: AvailableTools, now: datetime) -> ToolRequest:
        codec, utterance = self.codec, self.codec.cut(text, marked=False)
        findings = Findings(utterance, schema.shapes, self.toolbox.locale, now, codec.knows)
        utterance.marks = findings.marks()
        fields = codec.encode(utterance)
        reading = Reading(codec, findings, fields["aliases"].tolist(), schema, self.toolbox)
        return ToolRequest(codec, utterance, fields, reading)

    def blank_notes(self, schema: AvailableTools) -> Result:
        notes: Result = {"missing": [], "ignored": [], "dropped": []}
        unusable = schema.shapes.unusable
        return notes | {"unusable_tools": dict(unusable)} if unusable else notes
