"""Filling the sketch of a query: a hole takes a name that its query can reach, or a value."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..schema.protocol import Extension, HoleScores
from ..schema.ranker import Features
from ..search.network import RULED_OUT
from ..sql.language_tables import TableLanguage
from ..sql.sql_layout import COLUMN, TABLE, VALUE, Place
from ..sql.sql_schema import DATE, TEXT, Name
from ..text.codec import Codec
from ..text.spans import overlap, pack_span, words_of
from .grounding import Grounded, comparison_at
from .question import Question

_HOPELESS = 10.0  # in log-probability behind the best name, which no feature makes up

Option = tuple[float, int, "QueryFilling", Features]  # the fields of an `Extension`


class QueryFilling(NamedTuple):
    """A sketch, filled up to some hole. A value's name is None unless it is the schema's."""

    codec: Codec
    language: TableLanguage
    question: Question
    places: list[Place]
    values: tuple[Grounded, ...] = ()
    names: tuple[Name | None, ...] = ()

    @property
    def place(self) -> Place:
        """That of the next hole."""
        return self.places[len(self.values)]

    @property
    def wants_a_name(self) -> bool:
        return self.place.kind in (COLUMN, TABLE)

    @property
    def is_done(self) -> bool:
        return len(self.values) == len(self.places)

    def extensions(self, scores: HoleScores, count: int) -> Iterator[Extension]:
        is_name = self.wants_a_name
        found = _names(self, scores.starts, count) if is_name else _values(self, scores.likeliest)
        for log_prob, route, after, features in found:
            if after.is_done:
                unused = {"unused_value": after.ignored(), "unused_column": after.unused_names()}
                features = {**features, **{name: len(words) for name, words in unused.items()}}
            yield Extension(log_prob, route, after, features)

    def after(self, route: int) -> "QueryFilling":
        """With the next hole filled by this route."""
        question, place, vocabulary = self.question, self.place, self.codec.vocabularies.values
        words = words_of(route - len(vocabulary)) if route >= len(vocabulary) else range(0)
        name, index = None, words.start - question.first_name
        if words and 0 <= index < len(question.schema.names):
            name = question.schema.names[index]
            value = Grounded(name.label, range(0))
        else:
            text = self.codec.read_route(route, question, self.codec.language.kinds[place.kind])
            earlier = next((v.words for v in reversed(self.values) if v.words), range(0))
            value = Grounded(text, words)
            if place.kind in (VALUE, "STRING"):
                value = comparison_at(question, place, self.names, earlier).ground(text, words)
        return self._replace(values=(*self.values, value), names=(*self.names, name))

    def unused_names(self) -> list[range]:
        """The words that name a column in full, where the query has no column that they name."""
        return [
            words
            for words, names in self.question.evident_names
            if not any(name in self.names for name in names)
            if not any(overlap(words, value.words) for value in self.values)
        ]

    def ignored(self) -> list[range]:
        """The question's evident values that no hole has taken."""
        taken = {word for value in self.values for word in value.words}
        return [words for words in self.question.evident_values if taken.isdisjoint(words)]


def _values(filling: QueryFilling, likeliest: Iterable[tuple[float, int]]) -> Iterable[Option]:
    """Routes that come to the same value add up, and the likeliest stands for them."""
    found: dict[tuple[str, str | None], Option] = {}
    for log_prob, route in likeliest:
        after = filling.after(route)
        value, _, flaw = after.values[-1]
        features = {flaw: 1, "doubtful_value": int(flaw != "near_value")} if flaw else {}
        total, route, after, _ = found.get((value, flaw), (-math.inf, route, after, features))
        found[value, flaw] = min(float(np.logaddexp(total, log_prob)), 0.0), route, after, features
    return found.values()


def _names(filling: QueryFilling, starts: np.ndarray, count: int) -> Iterator[Option]:
    """The likeliest names that the query can reach, or else the likeliest of all."""
    first, names = filling.question.first_name, filling.question.schema.names
    log_probs = starts[first : first + len(names)]
    ranked = [k for k in np.argsort(-log_probs, kind="stable").tolist() if log_probs[k] > RULED_OUT]
    usable: list[tuple[int, Features]] = []
    for k in ranked:
        if len(usable) > count or (usable and log_probs[k] < log_probs[usable[0][0]] - _HOPELESS):
            break
        if "unwritable" not in (features := _features(filling, names[k])):
            usable.append((k, features))
    for k, features in usable or [(ranked[0], {"unwritable": 1})]:
        route = len(filling.codec.vocabularies.values) + pack_span(first + k, first + k, 0)
        yield float(log_probs[k]), route, filling.after(route), features


def _features(filling: QueryFilling, name: Name) -> Features:
    """Of a name in the next hole, given those before it."""
    place = filling.place
    chosen = [
        (at, other) for at, other in zip(filling.places, filling.names, strict=False) if other
    ]
    flaws = {
        "sum_of_text": place.is_summed and name.type in (TEXT, DATE),
        "mistyped_value": place.is_dated and name.type != DATE,
        "unlike_columns": _is_unlike(filling, name),
    }
    if place.is_key:
        flaws["unwritable"] = name not in filling.language.joins.references
    elif place.alias:
        tables = {other.table for at, other in chosen if at.alias == place.alias}
        is_declared = any(at.is_source and at.alias == place.alias for at in filling.places)
        flaws["unwritable"] = not (is_declared and tables <= {name.table})
    else:
        in_scope = [(at, other) for at, other in chosen if at.scope is place.scope and not at.alias]
        tables = {other.table for _, other in in_scope}
        flaws["unwritable"] = not _can_join(filling, [*in_scope, (place, name)])
        flaws["joined_table"] = bool(tables) and name.table not in tables
    return {flaw: 1 for flaw, holds in flaws.items() if holds}


def _is_unlike(filling: QueryFilling, name: Name) -> bool:
    cells, compared = filling.question.catalog.cells, filling.place.compared
    other = None if compared is None else filling.names[compared]
    if not cells or not other or not {name, other} <= cells.whole:
        return False
    return not cells.are_alike(name, other)


def _can_join(filling: QueryFilling, chosen: Sequence[tuple[Place, Name]]) -> bool:
    """Whether each column of one SELECT can be joined to a table that its FROM has or may get."""
    scope, groups = filling.place.scope, filling.language.joins.groups
    sources = [name.table for place, name in chosen if place.is_source]
    apart = {groups[name.table] for _, name in chosen} - {groups[table] for table in sources}
    is_implied = scope.start is not None and scope.start == scope.end
    return len(set(sources)) == len(sources) and len(apart) <= (
        1 if is_implied else scope.tables - len(sources)
    )
