"""What a layer needs to know about a set of structures."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from .projections import hull_shift

Lengths = Tensor | Sequence[int] | None
_WITHOUT_FLOAT64 = ("mps",)  # Apple's GPUs


class Structure(ABC):
    """A set of binary tensors z, each marking the parts that one structure is made of.

    Scores are `[batch, ...]`, one for each part, and −inf forbids a part. A subclass needs only
    `argmax`. If its batches are padded it also writes `mask`, and for marginals `log_partition`.
    """

    cost_of_a_part = 1.0  # in the hinge loss, for each part that is missing or extra

    @abstractmethod
    def argmax(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """The z with the highest z·scores, in the shape and dtype of `scores`."""

    def mask(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """True for the parts that exist, as opposed to padding."""
        return torch.ones_like(scores, dtype=torch.bool)

    def log_partition(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """`[batch]`, in float64: log Σ exp(z·scores) over all structures. From MPS, on the CPU."""
        raise NotImplementedError(f"{type(self).__name__} has no marginals or likelihood")

    def marginals(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """The chance of each part when p(z) ∝ exp(z·scores). It is differentiable."""
        tracked = scores.requires_grad and torch.is_grad_enabled()
        with torch.inference_mode(False), torch.enable_grad():
            inputs = scores if tracked else scores.detach().clone().requires_grad_()
            total = self.log_partition(inputs, lengths).sum()
            return torch.autograd.grad(total, inputs, create_graph=tracked)[0]  # μ = ∂ log Z / ∂s

    def relaxed_shift(self, z: Tensor, step: Tensor, allowed: Tensor, lengths: Lengths) -> Tensor:
        """proj(z + step) − z, onto a set that holds all structures and is cheap to project onto."""
        return hull_shift(lambda scores: self.argmax(scores, lengths), z, step, allowed)

    def allowed_parts(self, scores: Tensor, lengths: Lengths) -> Tensor:
        return self.mask(scores, lengths) & (scores > -torch.inf)

    def check_scores(self, scores: Tensor, lengths: Lengths) -> None:
        if not scores.is_floating_point():
            raise ValueError(f"scores must be floating point, not {scores.dtype}")
        if scores.numel() and not scores.detach().max().item() < torch.inf:
            unusable = self.mask(scores, lengths) & ~(scores < torch.inf)
            if unusable.any():
                raise ValueError(f"row {int(unusable.nonzero()[0, 0])} has a NaN or +inf score")

    def masked_scores(self, scores: Tensor, lengths: Lengths) -> Tensor:
        """The scores, checked, in float64, and with −inf for padding."""
        self.check_scores(scores, lengths)
        scores = where_float64_works(scores)
        return scores.double().masked_fill(~self.mask(scores, lengths), -torch.inf)


def where_float64_works(tensor: Tensor) -> Tensor:
    """The tensor where it is, or on the CPU if its device has no float64."""
    return tensor.cpu() if tensor.device.type in _WITHOUT_FLOAT64 else tensor


def like(tensor: Tensor, other: Tensor) -> Tensor:
    """With the other's type, and only then on its device."""
    return tensor.to(other.dtype).to(other.device)


def read_lengths(lengths: Lengths, batch: int, most: int) -> list[int]:
    if lengths is None:
        return [most] * batch
    given = torch.as_tensor(lengths)
    if given.shape != (batch,) or (batch and given.is_floating_point()):
        raise ValueError(f"lengths must be {batch} integers, one for each row of the scores")
    listed = given.tolist()
    if listed and not 0 <= min(listed) <= max(listed) <= most:
        raise ValueError(f"lengths must be between 0 and {most} for these scores, not {listed}")
    return listed


def prefix_mask(scores: Tensor, lengths: Lengths) -> Tensor:
    """True for the first `lengths[row]` entries of the last axis."""
    limits = torch.tensor(read_lengths(lengths, len(scores), scores.size(-1)), device=scores.device)
    positions = torch.arange(scores.size(-1), device=scores.device)
    return (positions < limits.view(-1, *[1] * (scores.ndim - 1))).expand_as(scores)


def arc_mask(counts: list[int], size: int, device: torch.device) -> Tensor:
    """`[batch, dependent, head]`: no padding, no arc to oneself, and no head for the root."""
    positions = torch.arange(size, device=device)
    present = positions <= torch.tensor(counts, device=device)[:, None]
    possible = (positions[:, None] != positions) & (positions[:, None] > 0)
    return present[:, :, None] & present[:, None] & possible


def infeasible(row: int, what: str) -> ValueError:
    return ValueError(f"row {row} is infeasible: no {what} avoids every score of -inf")
