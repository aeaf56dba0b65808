"""`parser/value_options.py` again, compiled."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array

from ..parser.spans import pack_span, unpack_span
from ..parser.value_options import LEAST_ROUTES, MAJORITY, RULED_OUT, log_sigmoid
from ..parser.vocabulary import UNKNOWN
from .jit import compiled

_pack_span, _unpack_span, _log_sigmoid = map(compiled, (pack_span, unpack_span, log_sigmoid))


class Hole(NamedTuple):
    """A `ValueDistribution` at one hole."""

    gate: float
    vocabulary: Array  # [value vocabulary]; routes past its end are spans
    start: Array  # [utterance]
    stop: Array  # [utterance]
    style: Array  # [utterance, style]
    ends: Array  # [utterance, 2]


@compiled
def mark(marks: Array, value: int, aliases: Array, first_span: int) -> None:
    """Put 1 on the words of every occurrence of a value."""
    for k in range(-1, len(aliases)):
        route = value if k < 0 else aliases[k, 0]
        if route >= first_span and (k < 0 or aliases[k, 1] == value):
            first, last, _ = _unpack_span(route - first_span)
            for word in range(first, last + 1):
                marks[word] = 1


@compiled
def best_values(
    hole: Hole, aliases: Array, only_oov: bool, log_probs: Array, values: Array
) -> None:
    """Fill `values`, best first, and their `log_probs` over all routes. −1 stands for none."""
    scores, routes = _best_routes(hole, max(len(values), LEAST_ROUTES))
    weighed = len(values) if scores[0] >= MAJORITY else len(routes)
    _clear(log_probs, values, -np.inf)
    for rank in range(weighed):
        value = routes[rank]
        for k in range(len(aliases)):
            if aliases[k, 0] == routes[rank]:
                value = aliases[k, 1]
        is_new = value >= 0
        for k in range(len(values)):
            is_new &= values[k] != value
        if is_new:
            _offer(log_probs, values, _value_log_prob(hole, value, aliases, only_oov), value)


@compiled
def _best_routes(hole: Hole, count: int) -> tuple[Array, Array]:
    """Each factor is at most 1, so a span is given up as soon as it falls behind."""
    scores, routes = np.empty(count), np.empty(count, np.int64)
    _clear(scores, routes, RULED_OUT)
    copying, generating = _log_sigmoid(hole.gate), _log_sigmoid(-hole.gate)
    for entry in range(UNKNOWN + 1, len(hole.vocabulary)):
        if generating + hole.vocabulary[entry] > scores[-1]:
            _offer(scores, routes, generating + hole.vocabulary[entry], entry)
    for first in range(len(hole.start)):
        reaching = copying + hole.start[first]
        for last in range(hole.ends[first, 0], hole.ends[first, 1]):
            if not reaching > scores[-1]:
                break
            stopping = _log_sigmoid(float(hole.stop[last]))
            ending = reaching + stopping * (last < hole.ends[first, 1] - 1)
            for style in range(hole.style.shape[1]):
                span = len(hole.vocabulary) + _pack_span(first, last, style)
                _offer(scores, routes, ending + hole.style[first, style], span)
            reaching += stopping - hole.stop[last]
    return scores, routes


@compiled
def _value_log_prob(hole: Hole, value: int, aliases: Array, only_oov: bool) -> float:
    total = _route_log_prob(hole, value)
    for k in range(len(aliases)):
        if aliases[k, 1] == value:
            other = _route_log_prob(hole, aliases[k, 0])
            if only_oov and aliases[k, 0] < len(hole.vocabulary):
                return other
            total = max(total, other) - _log_sigmoid(abs(total - other))  # log (eᵃ + eᵇ)
    return total


@compiled
def _route_log_prob(hole: Hole, route: int) -> float:
    if route < len(hole.vocabulary):
        return _log_sigmoid(-hole.gate) + hole.vocabulary[route]
    first, last, style = _unpack_span(route - len(hole.vocabulary))
    earliest, beyond = hole.ends[first, 0], hole.ends[first, 1]
    if not earliest <= last < beyond:
        return 2 * RULED_OUT
    total = _log_sigmoid(hole.gate) + hole.start[first] + hole.style[first, style]
    for passed in range(earliest, last):
        total += _log_sigmoid(-float(hole.stop[passed]))
    return total + _log_sigmoid(float(hole.stop[last])) * (last < beyond - 1)


@compiled
def _clear(scores: Array, items: Array, floor: float) -> None:
    for k in range(len(scores)):
        scores[k], items[k] = floor, -1


@compiled
def _offer(scores: Array, items: Array, score: float, item: int) -> None:
    """Keep the best items, best first."""
    for k in range(len(scores)):
        if score > scores[k]:
            scores[k], items[k], score, item = score, item, scores[k], items[k]
