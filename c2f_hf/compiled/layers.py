"""Torch's layers again as compiled loops, on float32 arrays `[rows, width]`.

One utterance's step is so small that calling a torch operator costs more than running it.
No row's result depends on the rows beside it, even in its rounding.
"""

import math

import numpy as np
from numpy import float32, uint64
from numpy import ndarray as Array

from .arrays import add, bounds_of, columns, longer, pick, take, zeros
from .jit import compiled, vectorized
from .weights import LSTM, Linear

State = tuple[Array, Array]  # an LSTM's hidden state and its cell

_ZERO, _ONE = float32(0), float32(1)
_UNITS = 8  # summed side by side, in registers
_ROWS = 24  # kept in the nearest cache while all the weights pass by
_WIDEST = float32(40)  # exponent: e⁻⁴⁰ is lost in any sum, and subnormal numbers are slow
_TAYLOR = tuple(float32(1 / math.factorial(n)) for n in range(7, -1, -1))


@vectorized
def linear(layer: Linear, inputs: Array) -> Array:
    (weight, bias), (rows, width) = layer, inputs.shape
    assert weight.shape == (len(bias), width)
    outputs, last = np.empty((rows, len(bias)), float32), len(bias) - 1
    for block in range(0, rows, _ROWS):
        for unit in range(0, len(bias), _UNITS):
            # Past the end, the last unit is done again. Unsigned indices need no test of sign.
            units = (
                uint64(unit),
                uint64(min(unit + 1, last)),
                uint64(min(unit + 2, last)),
                uint64(min(unit + 3, last)),
                uint64(min(unit + 4, last)),
                uint64(min(unit + 5, last)),
                uint64(min(unit + 6, last)),
                uint64(min(unit + 7, last)),
            )
            for row in range(uint64(block), uint64(min(block + _ROWS, rows))):
                a = b = c = d = e = f = g = h = _ZERO
                for k in range(uint64(width)):
                    x = inputs[row, k]
                    a, b = a + x * weight[units[0], k], b + x * weight[units[1], k]
                    c, d = c + x * weight[units[2], k], d + x * weight[units[3], k]
                    e, f = e + x * weight[units[4], k], f + x * weight[units[5], k]
                    g, h = g + x * weight[units[6], k], h + x * weight[units[7], k]
                sums = a, b, c, d, e, f, g, h
                for k in range(_UNITS):
                    outputs[row, units[k]] = sums[k] + bias[units[k]]
    return outputs


@vectorized
def _exp(x: float32) -> float32:
    """eˣ = 2ⁿ·eʳ, with r small. The C library's would be called for one number at a time."""
    x = -_WIDEST if x < -_WIDEST else _WIDEST if x > _WIDEST else x
    n = np.rint(x * float32(1 / math.log(2)))
    r, series = x - n * float32(math.log(2)), _ZERO
    for k in range(len(_TAYLOR)):
        series = series * r + _TAYLOR[k]
    return series * np.int32((np.int32(n) + 127) << 23).view(float32)  # n in the exponent's bits


@vectorized
def _sigmoid(x: float32) -> float32:
    return _ONE / (_ONE + _exp(-x))


@vectorized
def _tanh(x: float32) -> float32:
    return float32(2) * _sigmoid(x + x) - _ONE


@vectorized
def tanh(inputs: Array) -> Array:
    """In place."""
    for row in range(len(inputs)):
        for k in range(inputs.shape[1]):
            inputs[row, k] = _tanh(inputs[row, k])
    return inputs


@vectorized
def log_softmax(scores: Array) -> Array:
    """Of one row, in place."""
    top, total = float32(-np.inf), _ZERO
    for k in range(len(scores)):
        top = max(top, scores[k])
    for k in range(len(scores)):
        scores[k] -= top
        total += _exp(scores[k])
    shift = math.log(total)
    for k in range(len(scores)):
        scores[k] -= shift
    return scores


@vectorized
def match(query: Array, words: Array) -> Array:
    """The product of one query with each word."""
    assert len(query) == words.shape[1]
    scores = np.empty(len(words), float32)
    for word in range(len(words)):
        total = _ZERO
        for k in range(len(query)):
            total += query[k] * words[word, k]
        scores[word] = total
    return scores


@compiled
def attend(queries: Array, words: Array, bounds: Array, rows: Array) -> Array:
    """Each query's context, from the words of its row."""
    contexts = zeros(len(queries), words.shape[1])
    for k in range(len(queries)):
        own = words[bounds[rows[k]] : bounds[rows[k] + 1]]
        weights = log_softmax(match(queries[k], own))
        for word in range(len(own)):
            add(contexts[k], own[word], _exp(weights[word]))
    return contexts


@vectorized
def _recur(from_state: Linear, from_input: Array, state: State) -> State:
    gates, (rows, size) = linear(from_state, state[0]), state[1].shape
    assert gates.shape == from_input.shape == (rows, 4 * size)
    hidden, cell = np.empty((rows, size), float32), np.empty((rows, size), float32)
    for row in range(rows):
        add(gates[row], from_input[row], _ONE)
        enter, keep = gates[row, :size], gates[row, size : 2 * size]
        update, show = gates[row, 2 * size : 3 * size], gates[row, 3 * size :]
        before = state[1][row]
        for k in range(size):
            cell[row, k] = _sigmoid(keep[k]) * before[k] + _sigmoid(enter[k]) * _tanh(update[k])
        for k in range(size):
            hidden[row, k] = _sigmoid(show[k]) * _tanh(cell[row, k])
    return hidden, cell


@compiled
def lstm_step(layer: LSTM, inputs: Array, state: State) -> State:
    return _recur(layer.from_state, linear(layer.from_input, inputs), state)


@compiled
def select(state: State, index: Array) -> State:
    return take(state[0], index), take(state[1], index)


@compiled
def bilstm(lstms: tuple[LSTM, LSTM], table: Array, ids: Array, lengths: Array) -> Array:
    """States for the sequences `table[ids]`, which are laid end to end."""
    size, bounds = lstms[0].from_state.weight.shape[1], bounds_of(lengths)
    outputs = zeros(len(ids), 2 * size)
    for leftward in range(2):
        projected = linear(lstms[leftward].from_input, table)
        rows, step = longer(lengths, np.int64(0)), 0
        state = zeros(len(rows), size), zeros(len(rows), size)
        while len(rows):
            places = np.empty(len(rows), np.int64)
            for k, row in enumerate(rows):
                places[k] = bounds[row + 1] - 1 - step if leftward else bounds[row] + step
            state = _recur(lstms[leftward].from_state, take(projected, pick(ids, places)), state)
            for k, place in enumerate(places):
                add(outputs[place, leftward * size :][:size], state[0][k], _ONE)
            step += 1
            going = longer(pick(lengths, rows), step)
            rows, state = pick(rows, going), select(state, going)
    return outputs


@compiled
def bridge(layer: Linear, words: Array, bounds: Array, rows: Array) -> State:
    """A decoder's first state, from each unit's largest value over the words of a row."""
    size, summary = words.shape[1], take(words, pick(bounds, rows))
    for k, row in enumerate(rows):
        for word in range(bounds[row], bounds[row + 1]):
            _keep_greater(summary[k], words[word])
    both = linear(layer, summary)
    return tanh(columns(both, np.int64(0), size)), columns(both, size, size)


@vectorized
def _keep_greater(target: Array, source: Array) -> None:
    for k in range(len(target)):
        target[k] = max(target[k], source[k])
