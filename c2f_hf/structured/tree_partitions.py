"""log Z over trees, for scores `[dependent, head]` whose exponentials sum to 1 for each word.

Each kind of tree has a quick method that works on probabilities and says for which rows it can be
trusted, and a slow one in log space for the rest. All are twice differentiable.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

_LEAST_TOTAL = 1e-250  # below this, terms that underflowed could have mattered
_MOST_CONDITION = 1e7
_IMAGINARY_STEP = 1e-20
_IMPOSSIBLE = -1e100  # log 0, without the NaN that −inf gives in a gradient


def inside_outside(scores: Tensor, counts: list[int]) -> tuple[Tensor, Tensor]:
    """log Z over projective trees, and whether it is reliable; both `[batch]`."""
    totals, _ = _InsideOutside.apply(scores, np.array(counts, dtype=np.int64))
    return totals, totals > np.log(_LEAST_TOTAL)


class _InsideOutside(torch.autograd.Function):
    """Gives log Z and the marginals μ, which are its gradient."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, counts: np.ndarray) -> tuple[Tensor, Tensor]:
        from .eisner import marginals

        ctx.weights, ctx.counts = scores.exp().contiguous().cpu().numpy(), counts
        totals, chances = map(torch.from_numpy, marginals(ctx.weights, counts, _LEAST_TOTAL))
        chances = chances.to(scores)
        ctx.save_for_backward(chances)
        ctx.set_materialize_grads(False)
        return totals.log().to(scores), chances

    @staticmethod
    def backward(ctx: Any, of_totals: Tensor | None, of_chances: Tensor | None) -> Any:
        from .eisner import marginals

        (chances,) = ctx.saved_tensors
        gradient = chances * (0.0 if of_totals is None else of_totals[:, None, None])
        if of_chances is not None and (size := float(of_chances.abs().max())):
            # ∂μ/∂s is symmetric, so g·∂μ/∂s is the derivative along g: Im μ(s + ihg) / h.
            nudge = 1j * _IMAGINARY_STEP * (of_chances / size).numpy(force=True)
            nudged = marginals(ctx.weights * (1 + nudge), ctx.counts, _LEAST_TOTAL)[1]
            gradient = gradient + torch.from_numpy(nudged.imag * size / _IMAGINARY_STEP).to(chances)
        return gradient, None


def log_space_inside(scores: Tensor) -> Tensor:
    """Eisner's inside pass for one sentence. Charts are lists by width, indexed by start."""
    scores = scores.clamp(min=_IMPOSSIBLE)
    arcs, words = scores[1:, 1:], len(scores) - 1
    left, right = [scores.new_zeros(words)], [scores.new_zeros(words)]
    left_arc, right_arc = list(left), list(right)
    for width in range(1, words):
        starts, splits = words - width, range(width)
        inner = _log_sum([right[k][:starts] + left[width - 1 - k][k + 1 :] for k in splits])
        left_arc.append(inner + arcs.diagonal(width))
        right_arc.append(inner + arcs.diagonal(-width))
        left.append(_log_sum([left[k][:starts] + left_arc[width - k][k:] for k in splits]))
        right.append(
            _log_sum([right_arc[k + 1][:starts] + right[width - 1 - k][k + 1 :] for k in splits])
        )
    return _log_sum([scores[k + 1, 0] + left[k][0] + right[-1 - k][k] for k in range(words)])


def matrix_tree(scores: Tensor, counts: list[int]) -> tuple[Tensor, Tensor]:
    """log Z over all trees as a determinant, and whether it is reliable; both `[batch]`."""
    weights, words = scores.exp()[:, 1:], scores.size(1) - 1
    laplacian = weights[..., 1:].sum(-1).diag_embed() - weights[..., 1:]
    laplacian = torch.cat([weights[..., :1], laplacian[..., 1:]], -1)[..., :words]  # a single root
    identity = torch.eye(words).to(scores)
    padding = torch.arange(words) >= torch.tensor(counts)[:, None]
    laplacian = torch.where(padding[..., None].to(scores.device), identity, laplacian)

    inverse, failed = torch.linalg.inv_ex(laplacian.detach())
    reliable = (failed == 0) & (inverse.abs().sum((1, 2)) < _MOST_CONDITION)
    return torch.where(reliable[:, None, None], laplacian, identity).slogdet()[1], reliable


def log_space_elimination(scores: Tensor, last: int) -> Tensor:
    """The same determinant for one sentence, by an elimination that never subtracts.

    Word `last` goes last. It must be the root of some tree, so that no pivot is 0.
    """
    others = [word for word in range(1, len(scores)) if word != last]
    rest = scores.clamp(min=_IMPOSSIBLE)[[last, *others]][:, [0, last, *others]]
    total = scores.new_zeros(())
    while len(rest) > 1:  # arcs into the final word are passed on to that word's heads
        pivot = rest[-1, 1:-1].logsumexp(0)
        rest = _log_sum([rest[:-1, :-1], rest[:-1, -1:] + rest[-1:, :-1] - pivot])
        total = total + pivot
    return total + rest[0, 0]


def _log_sum(terms: list[Tensor]) -> Tensor:
    return torch.stack(terms).logsumexp(0)
