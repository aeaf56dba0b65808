"""One choice out of K."""

import torch
from torch import Tensor

from .projections import simplex_shift
from .structure import Lengths, Structure, infeasible, prefix_mask


class OneOfK(Structure):
    """`scores[batch, ..., choice]`: one choice along the last axis. `lengths` count choices."""

    cost_of_a_part = 0.5  # a wrong choice is one part missing and one extra

    def mask(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        if scores.ndim < 2:
            raise ValueError(f"scores must be [batch, ..., choice], not {list(scores.shape)}")
        return prefix_mask(scores, lengths)

    def argmax(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        best = self._feasible(scores.detach(), lengths).argmax(-1, keepdim=True)
        return torch.zeros_like(scores).scatter_(-1, best.to(scores.device), 1.0)

    def log_partition(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        return self._feasible(scores, lengths).logsumexp(-1, keepdim=True).flatten(1).sum(1)

    def relaxed_shift(self, z: Tensor, step: Tensor, allowed: Tensor, lengths: Lengths) -> Tensor:
        return simplex_shift(z, step, allowed)

    def _feasible(self, scores: Tensor, lengths: Lengths) -> Tensor:
        masked = self.masked_scores(scores, lengths)
        if (stuck := masked.isneginf().all(-1)).any():
            raise infeasible(int(stuck.nonzero()[0, 0]), "choice")
        return masked
