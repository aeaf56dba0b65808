"""A few array operations as plain loops. Numba takes seconds to compile each of NumPy's own."""

import numpy as np
from numpy import float32, uint64
from numpy import ndarray as Array

from .jit import compiled, vectorized

# A constant argument is written as `np.int64(0)`, or Numba compiles the function again for it.
Integer = int | np.int64


@vectorized
def zeros(rows: int, width: int) -> Array:
    outputs = np.empty((rows, width), float32)
    for row in range(rows):
        for k in range(width):
            outputs[row, k] = 0
    return outputs


@vectorized
def add(target: Array, source: Array, share: float32) -> None:
    """Of one row each: `target += share * source`."""
    assert len(target) == len(source)
    for k in range(len(target)):
        target[k] += share * source[k]


@vectorized
def take(table: Array, index: Array) -> Array:
    """`table[index]`"""
    outputs = np.empty((len(index), table.shape[1]), float32)
    for row in range(len(index)):
        source = index[row]
        assert 0 <= source < len(table)
        for k in range(table.shape[1]):
            outputs[row, k] = table[source, k]
    return outputs


@compiled
def pick(numbers: Array, index: Array) -> Array:
    """`numbers[index]`, of integers."""
    outputs = np.empty(len(index), np.int64)
    for k in range(len(index)):
        outputs[k] = numbers[index[k]]
    return outputs


@vectorized
def join(left: Array, right: Array) -> Array:
    """Side by side."""
    assert len(left) == len(right)
    middle = uint64(left.shape[1])
    outputs = np.empty((len(left), left.shape[1] + right.shape[1]), float32)
    for row in range(len(left)):
        for k in range(middle):
            outputs[row, k] = left[row, k]
        for k in range(uint64(right.shape[1])):
            outputs[row, middle + k] = right[row, k]
    return outputs


@vectorized
def columns(table: Array, first: Integer, count: int) -> Array:
    """A copy of `table[:, first : first + count]`."""
    assert 0 <= first <= first + count <= table.shape[1]
    outputs = np.empty((len(table), count), float32)
    for row in range(len(table)):
        for k in range(count):
            outputs[row, k] = table[row, uint64(first + k)]
    return outputs


@compiled
def longer(lengths: Array, than: Integer) -> Array:
    """The places of the lengths that are greater."""
    places, count = np.empty(len(lengths), np.int64), 0
    for k in range(len(lengths)):
        places[count] = k
        count += lengths[k] > than
    return places[:count]


@compiled
def bounds_of(lengths: Array) -> Array:
    """Laid end to end, sequence k takes up `bounds[k] : bounds[k + 1]`."""
    bounds = np.empty(len(lengths) + 1, np.int64)
    bounds[0] = 0
    for k in range(len(lengths)):
        bounds[k + 1] = bounds[k] + lengths[k]
    return bounds
