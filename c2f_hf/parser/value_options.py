"""The likeliest values for a hole, from the copy gate's scores. `copying.py` has the equation."""

import math
from bisect import insort
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .layers import IMPOSSIBLE
from .spans import pack_span, unpack_span
from .vocabulary import UNKNOWN

LEAST_ROUTES = 3  # weighed before one value is chosen, since several routes may add up
MAJORITY = math.log(0.5)  # but nothing can overtake a route that is this likely
RULED_OUT = IMPOSSIBLE / 2

ValueOption = tuple[float, int]  # a log-probability and its value


class ValueScores(NamedTuple):
    """The arrays of a `ValueDistribution`, for one hole of each hypothesis."""

    gate: np.ndarray  # [hypothesis]
    vocabulary: np.ndarray  # [hypothesis, value vocabulary]
    start: np.ndarray  # [hypothesis, utterance]
    stop: np.ndarray  # [hypothesis, utterance]
    style: np.ndarray  # [hypothesis, utterance, style]


class Routes:
    """The ways to produce a value in one utterance, from the tokenizer's fields for it."""

    def __init__(
        self, span_ends: np.ndarray, aliases: np.ndarray, first_span: int, copy_mode: str
    ) -> None:
        self.span_ends, self.first_span, self.copy_mode = span_ends, first_span, copy_mode
        self._stands_for = dict(zip(*aliases[aliases[:, 0] > 0].T.tolist(), strict=True))
        self._routes: dict[int, list[int]] = {}
        for other, value in self._stands_for.items():
            self._routes.setdefault(value, [value]).append(other)

    def words(self, value: int) -> Iterator[slice]:
        """Every occurrence of a value in the utterance."""
        for route in self._routes.get(value, (value,)):
            if route >= self.first_span:
                first, last, _ = unpack_span(route - self.first_span)
                yield slice(first, last + 1)

    def best(self, hole: "_Hole", count: int) -> list[ValueOption]:
        """Up to `count` values, best first, each with its log-probability over all its routes."""
        likeliest = hole.best_routes(count)
        if count < LEAST_ROUTES and likeliest and likeliest[0][0] < MAJORITY:
            likeliest = hole.best_routes(LEAST_ROUTES)
        totals = {}
        for log_prob, route in likeliest:
            value = self._stands_for.get(route, route)
            if value not in self._routes:
                totals[value] = log_prob
            elif value not in totals:
                routes = self._routes[value]
                if self.copy_mode == "oov" and min(routes) < self.first_span:
                    routes = [min(routes)]
                totals[value] = _log_sum([hole.log_prob(route) for route in routes])
        return sorted([(total, value) for value, total in totals.items()], reverse=True)[:count]


def value_options(
    scores: ValueScores, routes: Sequence[Routes], kinds: Sequence[int], count: int
) -> list[list[ValueOption]]:
    """For each hypothesis, `Routes.best` of its hole."""
    gates = scores.gate.tolist()
    best_entries = scores.vocabulary[:, UNKNOWN + 1 :].max(-1, initial=IMPOSSIBLE).tolist()
    starts, stops = scores.start.tolist(), scores.stop.tolist()
    options = []
    for k, (own, kind) in enumerate(zip(routes, kinds, strict=True)):
        hole = _Hole(
            own.first_span,
            own.span_ends[:, kind],
            log_sigmoid(gates[k]),
            log_sigmoid(-gates[k]),
            best_entries[k],
            scores.vocabulary[k],
            starts[k],
            stops[k],
            scores.style[k],
        )
        options.append(own.best(hole, count))
    return options


class _Hole(NamedTuple):
    first_span: int
    ends: np.ndarray
    copying: float  # log g
    generating: float  # log (1 − g)
    best_entry: float
    vocabulary: np.ndarray
    start: list[float]
    stop: list[float]
    style: np.ndarray

    def log_prob(self, route: int) -> float:
        if route < self.first_span:
            return self.generating + self.vocabulary.item(route)
        first, last, style = unpack_span(route - self.first_span)
        for end, _, ending in self._endings(first):
            if end == last:
                return self.copying + self.start[first] + ending + self.style.item(first, style)
        return IMPOSSIBLE

    def best_routes(self, count: int) -> list[tuple[float, int]]:
        """Each factor is at most 1, so a span is given up as soon as it falls behind."""
        best = [(RULED_OUT, -1)] * count  # worst first

        def offer(log_prob: float, route: int) -> None:
            insort(best, (log_prob, route))
            del best[0]

        for first in sorted(range(len(self.start)), key=self.start.__getitem__, reverse=True):
            if (begun := self.copying + self.start[first]) <= best[0][0]:
                break
            styles = self.style[first].tolist()
            for last, reaching, ending in self._endings(first):
                if begun + reaching <= best[0][0]:
                    break
                for span, style in enumerate(styles, self.first_span + pack_span(first, last, 0)):
                    if begun + ending + style > best[0][0]:
                        offer(begun + ending + style, span)
        if self.generating + self.best_entry > best[0][0]:
            for entry in self._entries(count):
                offer(self.log_prob(entry), entry)
        return [entry for entry in reversed(best) if entry[1] >= 0]

    def _entries(self, count: int) -> list[int]:
        known = self.vocabulary[UNKNOWN + 1 :]
        return (known.argpartition(-min(count, len(known)))[-count:] + UNKNOWN + 1).tolist()

    def _endings(self, first: int) -> Iterator[tuple[int, float, float]]:
        """Each word at which a span can end, with log p of reaching it and of stopping there."""
        reaching, (earliest, beyond) = 0.0, self.ends[first].tolist()
        for last in range(earliest, beyond - 1):
            stopping = log_sigmoid(self.stop[last])
            yield last, reaching, reaching + stopping
            reaching += stopping - self.stop[last]
        if earliest < beyond:
            yield beyond - 1, reaching, reaching


def log_sigmoid(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(x)))


def _log_sum(terms: list[float]) -> float:
    top = max(terms)
    return top + math.log(sum([math.exp(term - top) for term in terms]))
