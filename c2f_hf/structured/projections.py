"""Euclidean projections of z + step, where z is a structure.

Each returns the shift proj(z + step) − z without forming z + step, in which a small step
would be lost to rounding.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

_TOLERANCE = 1e-10  # of the duality gap, relative to the step
_MOST_ITERATIONS = 5_000


def simplex_shift(z: Tensor, step: Tensor, allowed: Tensor, growth: Tensor | float = 0.0) -> Tensor:
    """Onto {p ≥ 0, Σp = Σz + growth} along the last axis, with p = 0 where not `allowed`."""
    step = step.masked_fill(~allowed, -torch.inf)
    order = (z + step).argsort(-1, descending=True)
    excess = z.gather(-1, order).cumsum(-1) - z.sum(-1, keepdim=True)
    excess = excess - growth + step.gather(-1, order).cumsum(-1)
    # p = max(z + step − τ, 0), where τ is the largest mean excess of the k highest entries.
    threshold = (excess / torch.arange(1, z.size(-1) + 1, device=z.device)).amax(-1, keepdim=True)
    return torch.maximum(step - threshold, -z).masked_fill(~allowed, 0)


def hull_shift(
    argmax: Callable[[Tensor], Tensor], z: Tensor, step: Tensor, allowed: Tensor
) -> Tensor:
    """Onto the convex hull of all that `argmax` can return, by an active-set method.

    Each round asks `argmax` for the structure that lies furthest along what remains of the step,
    and then finds the best mixture of the structures found so far.
    """
    origins, steps = (tensor.flatten(1).cpu().numpy() for tensor in (z, step * allowed))
    shifts = np.zeros_like(steps)
    edges = [np.empty((0, steps.shape[1])) for _ in steps]  # from z to each active structure
    going = [row for row in range(len(steps)) if steps[row].any()]
    for _ in range(_MOST_ITERATIONS):
        if not going:
            break
        residuals = steps - shifts
        scale = np.abs(residuals).max(1, keepdims=True).clip(min=1e-300)
        directions = torch.from_numpy(residuals / scale).to(z).view_as(z)
        found = argmax(directions.masked_fill(~allowed, -torch.inf)).flatten(1).cpu().numpy()
        for row in list(going):
            edge = found[row] - origins[row]
            gap = residuals[row] @ (edge - shifts[row])
            is_known = (edges[row] == edge).all(1).any()  # only rounding can bring one back
            if is_known or gap <= _TOLERANCE * np.abs(steps[row]).max():
                going.remove(row)
                continue
            active = np.vstack([edges[row], edge])
            weights = _mix(active, steps[row])
            if weights[-1] == 0:
                going.remove(row)
            edges[row], shifts[row] = active[weights > 0], weights @ active
    return torch.from_numpy(shifts).to(z).view_as(z)


def _mix(edges: np.ndarray, step: np.ndarray) -> np.ndarray:
    """The weights λ ≥ 0, Σλ ≤ 1 that bring λ·edges nearest to the step."""
    from scipy.optimize import nnls

    used = edges.any(0)
    edges, step = edges[:, used], step[used]
    size, patience = np.abs(step).max(), 30 * len(edges)
    weights = nnls(edges.T, step / size, maxiter=patience)[0] * size
    if weights.sum() <= 1:
        return weights
    # With Σλ = 1, this is the point of least norm among edges − step.
    system = np.vstack([(edges - step).T / max(size, 1), np.ones(len(edges))])
    weights = nnls(system, np.eye(1, len(system), len(system) - 1)[0], maxiter=patience)[0]
    return weights / weights.sum()
