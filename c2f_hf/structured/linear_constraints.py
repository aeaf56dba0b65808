"""The general form: binary z with Az ≤ b, solved by HiGHS."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .projections import hull_shift
from .structure import Lengths, Structure, like, prefix_mask

_LEAST_SCALE = 1e4  # smaller scores are scaled up to this, as the solver's tolerances are absolute
_INFEASIBLE = 2  # a status of scipy's `milp`


class LinearConstraints(Structure):
    """Binary z with `matrix @ z <= bounds`, for `scores[batch, part]`. It has no marginals.

    Parts beyond a row's length are held at 0.

    Args:
        matrix: `[constraint, part]`, dense or a SciPy sparse array.
        bounds: `[constraint]`, the most that each may add up to.
    """

    def __init__(self, matrix: Any, bounds: Any) -> None:
        from scipy.sparse import csc_array, issparse

        self.matrix = csc_array(matrix if issparse(matrix) else _array(matrix), dtype=float)
        self.bounds = _array(bounds)
        if self.bounds.shape != self.matrix.shape[:1]:
            raise ValueError(f"bounds must be {self.matrix.shape[0]} numbers, one for each row")
        if not np.isfinite(self.matrix.data).all() or np.isnan(self.bounds).any():
            raise ValueError("the constraints have a NaN or an infinite coefficient")

    def mask(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        if scores.shape[1:] != self.matrix.shape[1:]:
            raise ValueError(
                f"scores must be [batch, {self.matrix.shape[1]}], not {list(scores.shape)}"
            )
        return prefix_mask(scores, lengths)

    def argmax(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        return like(self._solve(self.masked_scores(scores.detach(), lengths), binary=True), scores)

    def relaxed_shift(self, z: Tensor, step: Tensor, allowed: Tensor, lengths: Lengths) -> Tensor:
        """Onto the linear relaxation, {0 ≤ p ≤ 1, Ap ≤ b}."""
        return hull_shift(lambda scores: self._solve(scores, binary=False), z, step, allowed)

    def _solve(self, scores: Tensor, *, binary: bool) -> Tensor:
        from scipy.optimize import milp

        solutions = np.zeros(scores.shape)
        for row, gains in enumerate(scores.cpu().numpy()):
            allowed = gains > -np.inf
            costs = np.where(allowed, -gains, 0.0)
            if 0 < (largest := np.abs(costs).max()) < _LEAST_SCALE:
                costs = costs / largest * _LEAST_SCALE
            result = milp(
                costs,
                integrality=int(binary),
                bounds=(0, allowed),
                constraints=(self.matrix, -np.inf, self.bounds),
                options={"mip_rel_gap": 0.0},
            )
            if result.status == _INFEASIBLE:
                raise ValueError(f"row {row} is infeasible: no allowed z has Az <= b")
            if not result.success:
                raise ValueError(f"row {row} could not be solved: {result.message}")
            solutions[row] = result.x > 0.5 if binary else result.x
        return torch.from_numpy(solutions)


def _array(values: Any) -> np.ndarray:
    return torch.as_tensor(values, dtype=torch.float64).detach().cpu().numpy()
