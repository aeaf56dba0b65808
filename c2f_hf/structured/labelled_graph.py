"""Labelled dependency graphs, as in semantic dependency parsing."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from .projections import simplex_shift
from .structure import Lengths, Structure, arc_mask, read_lengths


class LabelledGraph(Structure):
    """Any set of arcs, each with exactly one label.

    In `scores[batch, dependent, head, 1 + label]`, entry 0 of the last axis scores the arc itself
    and the rest its labels. Position 0 is the root, and `lengths` count words.
    """

    def mask(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        if scores.ndim != 4 or scores.size(1) != scores.size(2) or scores.size(3) < 2:
            raise ValueError(
                f"scores must be [batch, dependent, head, 1 + label], not {list(scores.shape)}"
            )
        counts = read_lengths(lengths, len(scores), scores.size(1) - 1)
        return arc_mask(counts, scores.size(1), scores.device)[..., None].expand_as(scores)

    def argmax(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        best = self._options(scores.detach(), lengths).argmax(-1, keepdim=True)
        z = torch.zeros_like(scores).scatter_(-1, best.to(scores.device), 1.0)
        z[..., 0] = 1 - z[..., 0]
        return z

    def log_partition(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        return self._options(scores, lengths).logsumexp(-1).sum((1, 2))

    def _options(self, scores: Tensor, lengths: Lengths) -> Tensor:
        """For each pair of words, the score of no arc and then of an arc with each label."""
        masked = self.masked_scores(scores, lengths)
        return pad(masked[..., :1] + masked[..., 1:], (1, 0))

    def relaxed_shift(self, z: Tensor, step: Tensor, allowed: Tensor, lengths: Lengths) -> Tensor:
        """Arcs are clamped to [0, 1], and then each arc's labels made to add up to it."""
        labels = allowed[..., :1] & allowed[..., 1:]
        arcs = step[..., :1].clamp(-z[..., :1], 1 - z[..., :1]) * labels.any(-1, keepdim=True)
        return torch.cat([arcs, simplex_shift(z[..., 1:], step[..., 1:], labels, arcs)], -1)
