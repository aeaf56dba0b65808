"""Ways to pass a gradient g = ∂L/∂z back through z = argmax(scores)."""

import gc
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from torch import Tensor

from .projections import hull_shift
from .structure import Lengths, Structure, like, where_float64_works

Estimator = Callable[[Structure, Tensor, Lengths], Tensor]


@dataclass
class Pipeline:
    """The argmax, and no gradient: ∂L/∂s = 0."""

    def __call__(self, structure: Structure, scores: Tensor, lengths: Lengths) -> Tensor:
        return _Argmax.apply(scores, structure, lengths, lambda z, g, *_: torch.zeros_like(g))


@dataclass
class StraightThrough:
    """The argmax, treated as the identity on the way back: ∂L/∂s = g."""

    def __call__(self, structure: Structure, scores: Tensor, lengths: Lengths) -> Tensor:
        return _Argmax.apply(scores, structure, lengths, lambda z, g, *_: g)


@dataclass
class StructuredAttention:
    """The marginals in place of the argmax, with their exact gradient."""

    def __call__(self, structure: Structure, scores: Tensor, lengths: Lengths) -> Tensor:
        return structure.marginals(scores, lengths)


@dataclass
class SPIGOT:
    """The argmax, with ∂L/∂s = z − proj(z − ηg) (Peng, Thomson & Smith, 2018).

    Args:
        step_size: η.
        max_norm: Each row's g is first clipped to this norm.
        projection: "relaxed" projects onto a simple set that holds all structures. "exact"
            projects onto their convex hull, by calling the argmax many times. A structure of
            your own always gets the exact one.
        loss_scale: Returns the factor by which the loss is multiplied, such as
            `scaler.get_scale`. The proxy is not linear in g, so it has to undo that factor.
    """

    step_size: float = 1.0
    max_norm: float | None = None
    projection: Literal["relaxed", "exact"] = "relaxed"
    loss_scale: Callable[[], float] | None = None
    _found_no_scaler: bool = field(default=False, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not 0 < self.step_size < math.inf:
            raise ValueError(f"step_size must be positive, not {self.step_size}")
        if self.max_norm is not None and not self.max_norm > 0:
            raise ValueError(f"max_norm must be positive or None, not {self.max_norm}")
        if self.projection not in ("relaxed", "exact"):
            raise ValueError(f"projection must be 'relaxed' or 'exact', not {self.projection!r}")

    def __call__(self, structure: Structure, scores: Tensor, lengths: Lengths) -> Tensor:
        return _Argmax.apply(scores, structure, lengths, self._proxy)

    def _proxy(
        self, z: Tensor, g: Tensor, allowed: Tensor, structure: Structure, lengths: Lengths
    ) -> Tensor:
        scale = self._scale()
        if not g.isfinite().all():  # a gradient scaler must get to see its overflow
            return g
        z, g, allowed = map(where_float64_works, (z, g, allowed))
        z, g = z.double(), g.double() / scale
        if self.max_norm is not None:
            norms = torch.linalg.vector_norm(g, dim=tuple(range(1, g.ndim)), keepdim=True)
            g = g * (self.max_norm / norms).clamp(max=1)
        step = -self.step_size * g
        if self.projection == "exact":
            return -scale * hull_shift(lambda s: structure.argmax(s, lengths), z, step, allowed)
        return -scale * structure.relaxed_shift(z, step, allowed, lengths)

    def _scale(self) -> float:
        if self.loss_scale is not None:
            return self.loss_scale()
        if not self._found_no_scaler and _scaler_exists():
            raise RuntimeError(
                "SPIGOT is wrong under a gradient scaler that it doesn't know of: pass "
                "loss_scale=scaler.get_scale, or `lambda: 1.0` if this loss is not scaled"
            )
        self._found_no_scaler = True
        return 1.0


def _scaler_exists() -> bool:
    """A scaled gradient looks like any other, so the only sign of scaling is the scaler itself."""
    kinds = [torch.amp.GradScaler]
    for kind in kinds:
        kinds += kind.__subclasses__()

    def found() -> bool:
        return any(
            type(owner) in kinds and owner.is_enabled() for owner in gc.get_referrers(*kinds)
        )

    if not found():
        return False
    gc.collect()  # it may be one that is no longer in use
    return found()


class _Argmax(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, structure: Structure, lengths: Lengths, proxy: Callable
    ) -> Tensor:
        z = structure.argmax(scores.detach(), lengths).to(scores)
        ctx.save_for_backward(scores, z)
        ctx.structure, ctx.lengths, ctx.proxy = structure, lengths, proxy
        return z

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, g: Tensor) -> Any:
        scores, z = ctx.saved_tensors
        allowed = ctx.structure.allowed_parts(scores, ctx.lengths)
        gradient = ctx.proxy(z, g.masked_fill(~allowed, 0), allowed, ctx.structure, ctx.lengths)
        return like(gradient, scores), None, None, None
