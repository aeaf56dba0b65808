"""A request to a parser that has tools."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from ..calls.answers import answer
from ..calls.call_grammar import CallGrammar
from ..calls.call_search import CallDecoder, Filling
from ..calls.findings import Findings
from ..calls.offers import Offer
from ..calls.picks import Asked
from ..calls.tool_lists import ToolSource, read_tools
from ..errors import InputError, shortened
from ..files.spelled_json import dump_json
from ..search.beam_search import Hypothesis
from ..search.confidence import evidence
from ..search.network import BLOCK, NetworkSource
from ..text.codec import Codec, stack
from .request import Candidate, Check, Request

# What a candidate loses in log-probability for each value that it ignores, that the network didn't
# choose and that it lacks, for each word that it ignores, and for each call after the first.
_COSTS = (3.0, 1.5, 2.0, 0.3, 1.5)
_MOST_OFFERS = 32  # lists of tools that are kept ready
_MOST_MEANINGS = 8_192
_TEXTS_AT_ONCE = 32


@dataclass
class CallRequest(Request):
    asked: Asked = field(kw_only=True)

    def blank_notes(self) -> dict[str, Any]:
        unusable = self.asked.offer.shapes.unusable
        notes: dict[str, Any] = {"missing": [], "ignored": [], "dropped": []}
        return notes | {"unusable_tools": dict(unusable)} if unusable else notes

    def consider(
        self, outputs: Sequence[Hypothesis], codec: Codec, checks: Sequence[Check], wanted: int
    ) -> None:
        """Ranks the outputs again, now that it is known what each leaves out."""
        if not outputs:
            self.error = "the sketch suits none of the tools"
        ranked = sorted(map(self._judged, outputs), key=lambda own: -own[0])
        found: dict[object, Candidate] = {}
        for _, candidate in ranked:
            meaning = codec.language.meaning_or_none(candidate.output)
            if meaning not in found and sum(own.valid for own in found.values()) < wanted:
                passes = candidate.valid and not self.needs_withheld(candidate.sketch)
                passes = passes and all(check(candidate.output) for check in checks)
                found[meaning] = candidate._replace(valid=passes)
        self.keep([own for own in found.values() if own.valid], list(found.values()))

    def _judged(self, output: Hypothesis) -> tuple[float, Candidate]:
        filling = output.state or Filling((), (), ("[", "]"))
        given = answer(filling, self.asked)
        faults = given.ignored_values, given.repairs, len(given.missing)
        lacking = len(given.missing) - given.refused  # a refused value is among the ignored
        counts = *faults[:2], lacking, given.ignored_words, max(len(given.calls) - 1, 0)
        score = output.score - float(np.dot(_COSTS, counts))
        signs = [*evidence(output, given.ignored_words), *faults, min(self.asked.topic.margin, 0.3)]
        text = dump_json(self.asked.toolbox.spelling.write(given.calls))
        found = {"missing": given.missing, "ignored": given.ignored, "dropped": given.dropped}
        notes = self.blank_notes() | found
        is_calibrated = output.state is not None
        arguments = [(pick.slot.place, pick.words, str(pick.value)) for pick in given.given]
        return score, Candidate(
            text,
            list(filling.tokens),
            given.suits_schema,
            signs,
            output.choices,
            notes,
            is_calibrated,
            arguments,
        )


class Caller:
    """What a `Parser` does otherwise when it has tools."""

    def __init__(self, codec: Codec, networks: NetworkSource) -> None:
        self.codec, self.networks, self.toolbox = codec, networks, codec.toolbox
        self.grammar = CallGrammar(codec.language, codec.vocabularies.sketch.entries)
        self._meanings: dict[str, np.ndarray] = {}

    def offer(self, given: ToolSource | None) -> Offer:
        """These tools, in which a name stands for a stored tool, or else all the stored ones."""
        tools = self.toolbox.tools if given is None else read_tools(self._spelled_out(given))
        try:
            key, offers = "" if given is None else json.dumps(tools), self.toolbox.offers
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"the tools are not JSON: {error}") from None
        if (offer := offers.get(key)) is None:
            lessons = self.toolbox.lessons
            meanings = None if lessons.least_nearness is None else self.meanings
            offer = Offer(tools, self.toolbox.tools, lessons, self.codec.vocabularies, meanings)
            if len(offers) >= _MOST_OFFERS:
                offers.clear()
            offers[key] = offer
        return offer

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

    def read(self, text: str, offer: Offer, now: datetime) -> CallRequest:
        codec, utterance = self.codec, self.codec.cut(text, marked=False)
        findings = Findings(utterance, offer.shapes, self.toolbox.locale, now, codec.knows)
        utterance.marks = findings.marks()
        fields = codec.encode(utterance)
        return CallRequest(utterance, fields, asked=Asked(findings, fields, offer, self.toolbox))

    def decoder_for(self, batch: Sequence[Any]) -> Any:
        return partial(CallDecoder, codec=self.codec, asked=[request.asked for request in batch])
