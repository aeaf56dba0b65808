"""Tables as a kind of schema that the `sql` parser reads, and may abstain on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..schema.content_words import SMALL_WORDS
from ..schema.items import Link
from ..schema.ranker import Features, Ranker, added
from ..schema.request import Candidate, Result
from ..search.beam_search import Hypothesis
from ..search.network import RULED_OUT
from ..sql.language_queries import BEYOND, NOT_HELD
from ..text.language import State
from .descriptions import Descriptions, described, read_descriptions
from .kind_sql import GivenTables
from .kind_tables import TableKind, TableRequest
from .query_codec import QueryCodec
from .query_flaws import flaws_of, shape_of
from .table_filling import QueryFilling

_REASONS = {
    NOT_HELD: "the database doesn't seem to hold that",
    BEYOND: "that seems to need more than the queries that this parser writes",
}
_LEAST_DOUBT, _USAGE_RANGE = 1e-5, (-4.0, 6.0)  # past which the network's outputs say no more


@dataclass
class QueryRequest(TableRequest):
    usage: np.ndarray = field(init=False)
    refusals: dict[str, float] = field(init=False)  # the chance of each, by its reason

    least_routes, is_reranked, margin = 6, True, 5.0

    def sketch_starts(
        self, encoded: Callable[[str], Any], ranker: Ranker, longest: int
    ) -> list[State]:
        ids, opening = self.codec.vocabularies.sketch.ids, encoded("opening")
        self.usage = encoded("usage").reshape(-1, 2)
        self.refusals = {text: math.exp(opening[ids[token]]) for token, text in _REASONS.items()}
        return super().sketch_starts(encoded, ranker, longest)

    def needs_likeliest(self, filling: QueryFilling) -> bool:
        return not filling.wants_a_name

    def render(self, output: Hypothesis) -> Candidate | None:
        if not (query := super().render(output)):
            return None
        filling, doubt = output.state.filling, sum(self.refusals.values())
        features = {**self._surprises(filling), **flaws_of(filling, query.sketch)}
        features |= shape_of(filling, query.sketch)
        features["refusal_doubt"] = -math.log1p(-min(doubt, 1 - 1e-6))
        features["log_refusal"] = math.log(max(doubt, _LEAST_DOUBT))
        reason = max(self.refusals, key=self.refusals.__getitem__) if doubt > 0.5 else None
        notes = {**query.notes, "refusal": reason}
        return query._replace(features=added(query.features, features), notes=notes)

    def _surprises(self, filling: QueryFilling) -> Features:
        """−log p that just these words, names and tables are used, each judged alone."""
        question, first = self.utterance, self.utterance.first_name
        names = {question.schema.places[name.label] for name in filling.names if name}
        parents = self.fields["name_types"][:, 0]
        tables = np.where(parents > 1, parents - 2, np.arange(len(parents)))
        is_used = np.zeros((first + len(tables), 2), bool)
        is_used[[word for value in filling.values for word in value.words], 0] = True
        is_used[[first + name for name in names], 0] = True
        is_used[first:, 1] = np.isin(tables, tables[[*names]])
        logits = self.usage[: len(is_used)]
        costs = np.logaddexp(0, np.where(is_used, -logits, logits)) * (logits > RULED_OUT)
        of_columns = [logits[first + name, 0] for name in names if parents[name] > 1]
        names |= {*tables[[*names]]}
        links = self.fields["links"]
        linked = {*links[np.isin(links[:, 0], [*names]) & (links[:, 2] > Link.NONE), 1].tolist()}
        unlinked = [
            word
            for k, word in enumerate(question.read_as)
            if word.isalpha() and word.lower() not in SMALL_WORDS
            if k not in linked and not is_used[k, 0]
        ]
        near = [words for _, words, flaw in filling.values if flaw == "near_value"]
        beside = {k for words in near for k in (words.start - 1, words.stop)} & {*range(first - 1)}
        return {
            "half_a_name": sum(bool(logits[k, 0] > 0 and not is_used[k, 0]) for k in beside),
            "odd_words": float(costs[:first, 0].sum()),
            "odd_names": float(costs[first:, 0].sum()),
            "odd_tables": float(costs[first:, 1][parents == 1].sum()),
            "weakest_column": float(np.clip(min(of_columns, default=math.inf), *_USAGE_RANGE)),
            "log_unlinked_words": math.log1p(len(unlinked)),
        }

    def ranked(self, outputs: Sequence[Hypothesis], ranker: Ranker) -> list[Candidate]:
        found = super().ranked(outputs, ranker)
        return self.with_leads(found, [candidate.output for candidate in found], ranker)


class QueryKind(TableKind):
    name, has_threshold, codec_class, request_class = "queries", True, QueryCodec, QueryRequest
    options, decodes_alone = (*TableKind.options, "descriptions"), True
    codec: QueryCodec

    def schema(  # type: ignore[override]
        self, descriptions: Descriptions | None = None, **options: Any
    ) -> GivenTables:
        given = super().schema(**options)
        assert given.catalog
        own = {} if descriptions is None else read_descriptions(descriptions, given.catalog.schema)
        catalog = described(given.catalog, self.codec.language.descriptions | own)
        return given._replace(catalog=catalog)

    def blank_notes(self, schema: GivenTables | None) -> Result:
        return super().blank_notes(schema) | {"refusal": None}
