"""The forms in which a graph may ask for a stored weight, as in `output.weight:int8`."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..errors import InputError

INTEGERS, SCALES, HALF = ":int8", ":scales", ":float16"
COLUMNS, COLUMN_SCALES = ":int7", ":int7_scales"
_GROUPS = 64, 32  # with 128, a row's product would depend on its place in the batch


def group_size(columns: int) -> int:
    """How many numbers of a matrix's row share a scale, or 0 if it can't be cut so."""
    return next((size for size in _GROUPS if columns % size == 0), 0)


def in_forms(weights: Mapping[str, np.ndarray], wanted: Iterable[str]) -> dict[str, np.ndarray]:
    """By the `wanted` names. A plain one means full precision, however the weight was stored."""
    found = dict[str, np.ndarray]()
    for asked in wanted:
        if asked in found:
            continue
        name = asked.partition(":")[0]
        weight = _checked(weights, name)
        if asked.endswith((INTEGERS, SCALES)):
            found[name + INTEGERS], found[name + SCALES] = _rounded(weight.astype(np.float32))
        elif asked.endswith((COLUMNS, COLUMN_SCALES)):
            found[name + COLUMNS], found[name + COLUMN_SCALES] = _columns(weight.astype(np.float32))
        else:
            dtype = np.float16 if asked.endswith(HALF) else np.float32
            found[asked] = np.ascontiguousarray(weight, bool if weight.dtype == bool else dtype)
    return found


def _rounded(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """q `[row, group, number]` and s `[row, group]`, so that the matrix is about (q − 128)·s."""
    integers, scales = _scaled(matrix.reshape(len(matrix), -1, group_size(matrix.shape[1])), 127)
    return (integers + 128).astype(np.uint8), scales


def _columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """q `[number, row]` and s `[row]`, so that the matrix's transpose is about q·s.

    It has 7 bits, as AVX2 adds two products in 16, and would overflow with more.
    """
    integers, scales = _scaled(matrix, 63)
    return integers.T.astype(np.int8, order="C"), scales


def _scaled(numbers: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(numbers).max(-1).clip(min=np.finfo(np.float32).tiny) / largest
    return np.rint(numbers / scales[..., None]), scales


def _checked(weights: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    if (weight := weights.get(name)) is None:
        raise InputError(f"its weights lack {name}")
    if not np.isfinite(weight).all():
        raise InputError(f"the model's weights are damaged: {name} is not finite")
    return weight
