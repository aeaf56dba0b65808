"""Eisner's algorithm for projective trees, compiled.

A chart cell covers words i…j. In `right` word i heads all the others, and in `left` word j does.
`right_arc` and `left_arc` are those spans while their last step is the arc between i and j:

    inner[i, j]     = ⊕ₖ right[i, k] ⊗ left[k + 1, j]
    right_arc[i, j] = inner[i, j] ⊗ (i → j)          left_arc[i, j] = inner[i, j] ⊗ (j → i)
    right[i, j]     = ⊕ₖ right_arc[i, k] ⊗ right[k, j]
    left[i, j]      = ⊕ₖ left[i, k] ⊗ left_arc[k, j]

Charts are stored as `[j − i, i, lane]`, flattened over the last two axes, with one sentence in
each lane. The innermost loops then run over adjacent memory, and compile to vector instructions.
"""

import numpy as np
from numba import njit, uint64

_LANES = 8
_INNER, _LEFT, _RIGHT, _LEFT_ARC, _RIGHT_ARC = range(5)


@njit(cache=True, nogil=True, inline="always")
def _rule(chart: int, width: int, k: int) -> tuple[int, int, int, int, int]:
    """Split k of a span: the chart and width of each half, and where the second half starts."""
    if chart == _INNER:
        return _RIGHT, k, _LEFT, width - 1 - k, k + 1
    if chart == _LEFT:
        return _LEFT, k, _LEFT_ARC, width - k, k
    return _RIGHT_ARC, k + 1, _RIGHT, width - 1 - k, k + 1


@njit(cache=True, nogil=True)
def decode(scores: np.ndarray, counts: np.ndarray, z: np.ndarray) -> int:
    """Mark each row's best tree in `z`. Returns a row that has no tree, or −1."""
    charts = np.empty((5, scores.shape[1], scores.shape[1] * min(_LANES, len(counts))))
    order = np.argsort(counts)
    for first in range(0, len(order), _LANES):
        rows = order[first : first + _LANES]
        _viterbi(scores, counts, rows, charts)
        for lane, row in enumerate(rows):
            if counts[row] and not _trace(
                scores[row], counts[row], charts, lane, len(rows), z[row]
            ):
                return row
    return -1


@njit(cache=True, nogil=True)
def _viterbi(scores: np.ndarray, counts: np.ndarray, rows: np.ndarray, charts: np.ndarray) -> None:
    lanes, words = len(rows), counts[rows[-1]]
    charts[:, 0] = 0.0
    for width in range(1, words):
        cells = (words - width) * lanes
        for chart in (_INNER, _LEFT, _RIGHT):
            charts[chart, width, :cells] = -np.inf
            for k in range(width):
                a, a_width, b, b_width, offset = _rule(chart, width, k)
                best, one, other = charts[chart, width], charts[a, a_width], charts[b, b_width]
                for cell in range(uint64(cells)):
                    value = one[cell] + other[cell + uint64(offset * lanes)]
                    best[cell] = value if value > best[cell] else best[cell]
            if chart == _INNER:  # cells beyond a sentence's end hold rubbish that is never read
                for i in range(words - width):
                    for lane, row in enumerate(rows):
                        cell, j = i * lanes + lane, i + width
                        inner = charts[_INNER, width, cell]
                        charts[_LEFT_ARC, width, cell] = inner + scores[row, i + 1, j + 1]
                        charts[_RIGHT_ARC, width, cell] = inner + scores[row, j + 1, i + 1]


@njit(cache=True, nogil=True)
def _trace(
    scores: np.ndarray, words: int, charts: np.ndarray, lane: int, lanes: int, z: np.ndarray
) -> bool:
    """Follow the best splits down from the root, finding each again instead of having stored it."""
    best, root = -np.inf, 0
    for k in range(words):
        halves = charts[_LEFT, k, lane] + charts[_RIGHT, words - 1 - k, k * lanes + lane]
        if halves + scores[k + 1, 0] > best:
            best, root = halves + scores[k + 1, 0], k
    if best == -np.inf:
        return False
    z[root + 1, 0] = 1
    spans = [(_LEFT, root, 0), (_RIGHT, words - 1 - root, root)]
    while spans:
        chart, width, i = spans.pop()
        if chart == _LEFT_ARC:
            z[i + 1, i + width + 1], chart = 1, _INNER
        elif chart == _RIGHT_ARC:
            z[i + width + 1, i + 1], chart = 1, _INNER
        cell = i * lanes + lane
        for k in range(width):
            a, a_width, b, b_width, offset = _rule(chart, width, k)
            value = charts[a, a_width, cell] + charts[b, b_width, cell + offset * lanes]
            if value == charts[chart, width, cell]:
                spans.append((a, a_width, i))
                spans.append((b, b_width, i + offset))
                break
    return True


@njit(cache=True, nogil=True)
def marginals(
    weights: np.ndarray, counts: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Z and the marginals, for real or complex arc weights that are 0 in the padding.

    A row whose Z is not above `least` gets marginals of 0.
    """
    totals, chances = np.ones(len(counts), weights.dtype), np.zeros_like(weights)
    order = np.argsort(counts)
    for first in range(0, len(order), _LANES):
        rows = order[first : first + _LANES]
        lanes, words = len(rows), counts[rows[-1]]
        inside = np.zeros((5, words + 1, words * lanes), weights.dtype)
        outside = np.zeros_like(inside)  # ∂ log Z / ∂ inside
        _inside(weights, rows, words, inside)
        for lane, row in enumerate(rows):
            last = counts[row] - 1
            if last >= 0:
                totals[row] = 0
            for k in range(last + 1):
                left, right = (_LEFT, k, lane), (_RIGHT, last - k, k * lanes + lane)
                totals[row] += weights[row, k + 1, 0] * inside[left] * inside[right]
            for k in range(last + 1 if totals[row].real > least else 0):
                left, right = (_LEFT, k, lane), (_RIGHT, last - k, k * lanes + lane)
                share = weights[row, k + 1, 0] / totals[row]
                outside[left], outside[right] = share * inside[right], share * inside[left]
                chances[row, k + 1, 0] = share * inside[left] * inside[right]
        _outside(weights, rows, words, inside, outside, chances)
    return totals, chances


@njit(cache=True, nogil=True)
def _inside(weights: np.ndarray, rows: np.ndarray, words: int, inside: np.ndarray) -> None:
    lanes = len(rows)
    inside[:, 0] = 1
    for width in range(1, words):
        for chart in (_INNER, _LEFT, _RIGHT):
            for k in range(width):
                a, a_width, b, b_width, offset = _rule(chart, width, k)
                total, one, other = inside[chart, width], inside[a, a_width], inside[b, b_width]
                for cell in range(uint64((words - width) * lanes)):
                    total[cell] += one[cell] * other[cell + uint64(offset * lanes)]
            if chart == _INNER:
                for i in range(words - width):
                    for lane, row in enumerate(rows):
                        cell, j = i * lanes + lane, i + width
                        inner = inside[_INNER, width, cell]
                        inside[_LEFT_ARC, width, cell] = inner * weights[row, i + 1, j + 1]
                        inside[_RIGHT_ARC, width, cell] = inner * weights[row, j + 1, i + 1]


@njit(cache=True, nogil=True)
def _outside(
    weights: np.ndarray,
    rows: np.ndarray,
    words: int,
    inside: np.ndarray,
    outside: np.ndarray,
    chances: np.ndarray,
) -> None:
    """The inside pass backwards, by the chain rule."""
    lanes = len(rows)
    for width in range(words - 1, 0, -1):
        for chart in (_RIGHT, _LEFT, _INNER):
            if chart == _INNER:
                for i in range(words - width):
                    for lane, row in enumerate(rows):
                        cell, j = i * lanes + lane, i + width
                        left = outside[_LEFT_ARC, width, cell] * weights[row, i + 1, j + 1]
                        right = outside[_RIGHT_ARC, width, cell] * weights[row, j + 1, i + 1]
                        outside[_INNER, width, cell] = left + right
                        chances[row, i + 1, j + 1] = left * inside[_INNER, width, cell]
                        chances[row, j + 1, i + 1] = right * inside[_INNER, width, cell]
            for k in range(width):
                a, a_width, b, b_width, offset = _rule(chart, width, k)
                above, shift = outside[chart, width], uint64(offset * lanes)
                one, other = inside[a, a_width], inside[b, b_width]
                of_one, of_other = outside[a, a_width], outside[b, b_width]
                for cell in range(uint64((words - width) * lanes)):
                    of_one[cell] += above[cell] * other[cell + shift]
                for cell in range(uint64((words - width) * lanes)):
                    of_other[cell + shift] += above[cell] * one[cell]
