"""Two-stage decoding within a schema: a hole takes a name that its query can reach, or a value."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from ..languages.grammar import Grammar
from ..languages.sql_layout import COLUMN, TABLE, Place
from ..languages.sql_schema import DATE, TEXT, Name
from ..search.beam_search import Beams, Hypothesis, Option
from ..search.decoding import FillStage, TwoStageDecoder, offered_values
from ..search.network import RULED_OUT, Arrays, Network
from ..text.spans import pack_span
from .question import Question
from .table_codec import Filling, TableCodec

# Costs in log-probability. An output that can't be written gets the first, and is never valid:
# a search must find something.
UNWRITABLE = 1_000.0
_IGNORED = 2.0  # for each evident value of the question that an output leaves out
_UNUSED = 2.0  # for each column that the question names, and an output doesn't use
_JOINED = 0.5  # for each table that a column brings in
_SUM_OF_TEXT = 4.0
_UNLIKE = 4.0  # for `a IN (SELECT b …)`, where the two columns share few cells

_ROUTES = 10  # that the network offers for a value


class TableDecoder(TwoStageDecoder):
    """Each row has a codec for its tables, and its question."""

    def __init__(
        self,
        network: Network,
        grammar: Grammar,
        inputs: Mapping[str, np.ndarray],
        limits: list[int],
        rows: Sequence[tuple[TableCodec, Question]],
        names: np.ndarray,
    ) -> None:
        super().__init__(network, grammar, {**inputs, "names": names}, limits)
        self.rows = rows

    def greedy(self) -> list[list[Hypothesis]]:
        fill = self.fill_stage(self.greedy_sketches())
        return Beams(1, [-math.inf] * len(self.limits)).run(fill, fill.starts, 1)

    def fill_stage(self, sketches: Sequence[Hypothesis]) -> FillStage:
        return _TableFill(self, sketches)


class _TableFill(FillStage):
    """A hypothesis's state is its `Filling`."""

    least_routes = _ROUTES

    def __init__(self, decoder: TableDecoder, sketches: Sequence[Hypothesis]) -> None:
        super().__init__(decoder, sketches)
        for k, start in enumerate(self.starts):
            codec, question = decoder.rows[start.row]
            self.starts[k] = start._replace(
                state=start.state and codec.filled(start.choices, question)
            )

    def options(
        self, alive: Sequence[Hypothesis], outputs: Arrays, count: int
    ) -> list[list[Option]]:
        offered = offered_values(outputs, max(count, _ROUTES))
        rows = zip(alive, outputs["start"][0, :, 0], offered, strict=True)
        return [self._of_one(own.state, start, values, count) for own, start, values in rows]

    def _of_one(
        self, filling: Filling, start: np.ndarray, offered: list[tuple[float, int]], count: int
    ) -> list[Option]:
        is_name = filling.place.kind in (COLUMN, TABLE)
        options = []
        for log_prob, route, after in (
            _names(filling, start, count) if is_name else _values(filling, offered)
        ):
            is_last = len(after.values) == len(after.places)
            if is_last:
                log_prob -= _IGNORED * len(after.ignored()) + _UNUSED * len(after.unused_names())
            options.append((log_prob, self.decoder.first_value + route, None if is_last else after))
        return sorted(options, key=lambda option: -option[0])


def _values(
    filling: Filling, offered: list[tuple[float, int]]
) -> Iterator[tuple[float, int, Filling]]:
    """Routes that come to the same value add up, and the likeliest stands for them."""
    found: dict[str, tuple[float, int, Filling]] = {}
    for log_prob, route in offered:
        value = (after := filling.after(route)).values[-1]
        total, *best = found.get(value.value, (-math.inf, route, after))
        found[value.value] = (min(float(np.logaddexp(total, log_prob - value.cost)), 0.0), *best)  # type: ignore[assignment]
    return iter(found.values())


def _names(filling: Filling, start: np.ndarray, count: int) -> Iterator[tuple[float, int, Filling]]:
    """The likeliest names that the query can reach, or else the likeliest of all."""
    question, first_span = filling.question, len(filling.codec.vocabularies.values)
    first, names = question.first_name, question.schema.names
    log_probs = start[first : first + len(names)]
    ranked = [k for k in np.argsort(-log_probs, kind="stable").tolist() if log_probs[k] > RULED_OUT]
    costs = ((k, _cost(filling, names[k])) for k in ranked)
    usable = list(islice(((k, cost) for k, cost in costs if cost < UNWRITABLE), count + 1))
    for k, cost in usable or [(ranked[0], UNWRITABLE)]:
        route = first_span + pack_span(first + k, first + k, 0)
        yield float(log_probs[k]) - cost, route, filling.after(route)


def _cost(filling: Filling, name: Name) -> float:
    """Of a name in the next hole, given those before it."""
    place = filling.place
    chosen = [(at, own) for at, own in zip(filling.places, filling.names, strict=False) if own]
    cost = _SUM_OF_TEXT * (place.is_summed and name.type in (TEXT, DATE))
    cost += _UNLIKE * _is_unlike(filling, name)
    if place.alias:
        tables = {own.table for at, own in chosen if at.alias == place.alias}
        is_declared = any(at.is_source and at.alias == place.alias for at in filling.places)
        return cost if is_declared and tables <= {name.table} else UNWRITABLE
    in_scope = [(at, own) for at, own in chosen if at.scope is place.scope and not at.alias]
    if not _can_join(filling, [*in_scope, (place, name)]):
        return UNWRITABLE
    tables = {own.table for _, own in in_scope}
    return cost + _JOINED * (bool(tables) and name.table not in tables)


def _is_unlike(filling: Filling, name: Name) -> bool:
    cells, compared = filling.question.catalog.cells, filling.place.compared
    other = None if compared is None else filling.names[compared]
    if not cells or not other or not {name, other} <= cells.whole:
        return False
    return not cells.are_alike(name, other)


def _can_join(filling: Filling, chosen: Sequence[tuple[Place, Name]]) -> bool:
    """Whether each column of one SELECT can be joined to a table that its FROM has or may get."""
    scope, groups = filling.place.scope, filling.codec.language.joins.groups
    sources = [name.table for place, name in chosen if place.is_source]
    apart = {groups[name.table] for _, name in chosen} - {groups[table] for table in sources}
    is_implied = scope.start is not None and scope.start == scope.end
    return len(set(sources)) == len(sources) and len(apart) <= (
        1 if is_implied else scope.tables - len(sources)
    )
