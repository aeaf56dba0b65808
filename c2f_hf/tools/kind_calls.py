"""Tools as a kind of schema that the network reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from ..errors import InputError
from ..languages.language_calls import ALONE, NEVER_MIND, NO_CALL, OPEN, OPENINGS, SAID, TEXT
from ..schema.meanings import unit
from ..schema.protocol import LinkedRequest
from ..schema.ranker import Features, Ranker
from ..schema.request import Candidate, Request, Result
from ..search.beam_search import Hypothesis
from ..search.network import BLOCK, as_array
from ..text.codec import stack
from ..text.language import State
from ..text.spans import words_of
from ..text.words import Utterance
from .call_links import Links, found_in
from .history import Turn, read_history
from .pointed_filling import PointedFilling, holes_of
from .pointed_rendering import Rendering
from .recalled_values import Recall
from .shapes import Shapes
from .tool_catalog import Catalog, shortlist
from .tools_on_offer import ToolboxKind

_TEXTS_AT_ONCE = 16
_CLEAR_LEAD = 4.0  # past which an output is no surer for having no rival


@dataclass
class CallRequest(LinkedRequest):
    links: Links
    shapes: Shapes
    nearness: Mapping[str, float]  # to the examples of each function that has some
    usage: np.ndarray = field(init=False)

    least_routes, is_reranked, margin = 6, True, _CLEAR_LEAD

    def sketch_starts(
        self, encoded: Callable[[str], np.ndarray | None], ranker: Ranker, longest: int
    ) -> list[State]:
        self.usage = np.reshape(encoded("usage"), (-1, 2))  # type: ignore[arg-type]
        return super().sketch_starts(encoded, ranker, longest)

    def begin(self, sketch: Sequence[str]) -> PointedFilling | None:
        starts = [token for token in sketch if token in (*OPENINGS, *ALONE)]
        is_plain = {*starts} == {OPEN} or starts == [NO_CALL]
        if not is_plain and (len(starts) != 1 or not self.links.history):
            return None
        is_forced = "sketch_ids" in self.fields
        return PointedFilling(self.links, tuple(sketch), holes_of(sketch), is_forced=is_forced)

    def needs_likeliest(self, filling: PointedFilling) -> bool:
        return (filling.hole.token, filling.hole.kind) == (TEXT, SAID)

    def render(self, output: Hypothesis) -> Candidate:
        made = Rendering(output.state.filling, self.shapes, self.usage)
        found = made.candidate(output.choices)
        doubt = -output.score if found.sketch[0] in (NO_CALL, NEVER_MIND) else 0.0
        features = {**found.features, "no_call_doubt": doubt, **self._by_examples(made)}
        features |= {"lone_tool": 1} if made.calls and len(self.shapes.calls) == 1 else {}
        return found._replace(features=features)

    def _by_examples(self, made: Rendering) -> Features:
        """Of a tuned parser's call. A later turn is like no example, whatever it asks for."""
        least = self.links.said.toolbox.statistics.off_topic_threshold
        if least is None or self.links.history or not made.calls:
            return {}
        if not (called := {function.call.name for function in made.functions}) <= {*self.nearness}:
            return {"tuned_call": 1}
        best = max(self.nearness.values())
        return {
            "tuned_call": 1,
            "far_from_examples": max(least - best, 0.0),
            "nearer_function": best - max(self.nearness[name] for name in called),
        }

    def values_of(self, candidate: Candidate) -> list[str]:
        _, sketch, known, _ = self.codec.vocabularies
        routes = [
            label - len(sketch) - len(known) for label in candidate.ids[len(candidate.sketch) + 1 :]
        ]
        return [self.links.name_of(words_of(route)) if route >= 0 else "" for route in routes]

    def ranked(self, outputs: Sequence[Hypothesis], ranker: Ranker) -> list[Candidate]:
        found, meaning_of = super().ranked(outputs, ranker), self.codec.language.meaning_or_none
        meanings = [(meaning_of(one.output), one.notes["revises"]) for one in found]
        return self.with_leads(found, meanings, ranker)


class CallKind(ToolboxKind):
    name = language = "calls"
    options, decodes_alone = ("tools", "history"), True

    def prepared(self, shapes: Shapes) -> Catalog:
        return Catalog(shapes, self.toolbox.statistics, self.toolbox.meanings)

    def read_texts(self, texts: Sequence[Utterance]) -> list[np.ndarray]:
        """The frozen encoder's states."""
        pieces = [self.codec.extras["pieces"].describe(text) for text in texts]
        order = sorted(range(len(texts)), key=lambda k: len(pieces[k]))
        states: dict[int, np.ndarray] = {}
        with self.networks.decoding() as network:
            for start in range(0, len(order), _TEXTS_AT_ONCE):
                batch = order[start : start + _TEXTS_AT_ONCE]
                inputs = {"pieces": stack([pieces[k] for k in batch], BLOCK)}
                found = as_array(network.run("read_text", inputs)["meanings"])
                states |= {k: row[: len(pieces[k])] for k, row in zip(batch, found, strict=True)}
        return [states[k] for k in range(len(texts))]

    def link(
        self, text: str, schema: Catalog, now: datetime, history: Sequence[Turn] = ()
    ) -> Request:
        earlier = read_history(history, schema, self.toolbox.spelling)
        said = found_in(text, self.codec, schema.shapes, self.toolbox, now)
        if not (said.utterance.words and schema.functions):
            return self._unlinked(said.utterance)
        (states,) = self.read_texts([said.utterance])
        ranked = schema.ranked(states[-1, -1], schema.prototypes, self.read_texts)
        recall = Recall(earlier, schema.meanings, self.read_texts)
        links = Links(said, shortlist(ranked, earlier), self.codec, recall)
        fields = links.fields(states, schema, schema.prototypes, self.read_texts)
        meaning, taught = unit(states[-1, -1]), links.functions.keys() & schema.prototypes.keys()
        nearness = {name: float(schema.prototypes[name][-1] @ meaning) for name in taught}
        return CallRequest(self.codec, said.utterance, fields, links, schema.shapes, nearness)

    def _unlinked(self, utterance: Utterance) -> Request:
        """A blank request, or one that was offered no tools. Neither needs a search."""
        request = Request(self.codec, utterance, {})
        if utterance.words and not self.toolbox.tools:
            raise InputError("this parser stores no tools: give it some, with `tools` or --tools")
        if utterance.words:
            request.candidates = [Candidate("[]", [NO_CALL], (), {"off_topic": 1}, arguments=[])]
        return request

    def blank_notes(self, schema: Catalog) -> Result:
        return super().blank_notes(schema) | {"writes": False, "revises": None}
