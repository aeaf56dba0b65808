"""Dependency trees with a single root."""

import numpy as np
import torch
from torch import Tensor

from . import tree_partitions
from .projections import simplex_shift
from .structure import Lengths, Structure, arc_mask, infeasible, read_lengths


class DependencyTree(Structure):
    """`scores[batch, dependent, head]`; position 0 is the root, and `lengths` count words.

    Exactly one word hangs from the root.

    Args:
        projective: Whether no two arcs may cross.
    """

    cost_of_a_part = 0.5  # a wrong head is one arc missing and one extra

    def __init__(self, *, projective: bool = False) -> None:
        self.projective = projective

    def mask(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        return arc_mask(self._counts(scores, lengths), scores.size(1), scores.device)

    def argmax(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        # Imported here, so that Numba is loaded only by those who decode trees.
        if self.projective:
            from .eisner import decode
        else:
            from .chu_liu_edmonds import decode

        counts = np.array(self._counts(scores, lengths), dtype=np.int64)
        self.check_scores(scores, lengths)
        dtype = torch.promote_types(scores.dtype, torch.float32)
        given = np.ascontiguousarray(scores.detach().to("cpu", dtype).numpy())
        z = np.zeros(given.shape, given.dtype)
        if (row := decode(given, counts, z)) >= 0:
            raise infeasible(row, "tree")
        return torch.from_numpy(z).to(scores)

    def log_partition(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        counts, masked = self._counts(scores, lengths), self.masked_scores(scores, lengths)
        # Every word has one head, so shifting its scores shifts all trees alike.
        shifts = masked.detach().logsumexp(-1, keepdim=True).nan_to_num(neginf=0.0)
        normalized = masked - shifts
        if self.projective:
            totals, reliable = tree_partitions.inside_outside(normalized, counts)
        else:
            totals, reliable = tree_partitions.matrix_tree(normalized, counts)

        if not reliable.all():
            root_words = self.argmax(scores, lengths)[:, :, 0].argmax(1).tolist()
            rows = list(totals)
            for row in (~reliable).nonzero()[:, 0].tolist():
                sentence = normalized[row, : counts[row] + 1, : counts[row] + 1]
                if self.projective:
                    rows[row] = tree_partitions.log_space_inside(sentence)
                else:
                    rows[row] = tree_partitions.log_space_elimination(sentence, root_words[row])
            totals = torch.stack(rows)
        return totals + shifts.sum((1, 2))

    def relaxed_shift(self, z: Tensor, step: Tensor, allowed: Tensor, lengths: Lengths) -> Tensor:
        """Onto one simplex for each dependent, over its heads."""
        return simplex_shift(z, step, allowed)

    def _counts(self, scores: Tensor, lengths: Lengths) -> list[int]:
        if scores.ndim != 3 or not 0 < scores.size(1) == scores.size(2):
            raise ValueError(f"scores must be [batch, dependent, head], not {list(scores.shape)}")
        return read_lengths(lengths, len(scores), scores.size(1) - 1)
