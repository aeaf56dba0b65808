"""Losses for scores whose right structure is known. `gold` is a z; each returns `[batch]`."""

import torch
from torch import Tensor

from .structure import Lengths, Structure, where_float64_works


def hinge_loss(
    structure: Structure, scores: Tensor, gold: Tensor, lengths: Lengths = None
) -> Tensor:
    """max over z of (z − gold)·scores + cost(z).

    The cost is the number of wrong heads or choices, or else of parts that differ.

    Args:
        structure: The set of structures.
        scores: `[batch, ...]`, one for each part.
        gold: The right structure, as 0s and 1s in the shape of `scores`.
        lengths: `[batch]`, if rows are padded.
    """
    wide, gold = _read(structure, scores, gold, lengths)
    cost = structure.cost_of_a_part
    difference = structure.argmax(wide.detach() + cost * (1 - 2 * gold), lengths) - gold
    return _finish(_dot(difference, wide) + cost * difference.abs().flatten(1).sum(1), scores)


def likelihood_loss(
    structure: Structure, scores: Tensor, gold: Tensor, lengths: Lengths = None
) -> Tensor:
    """−log p(gold) = log Z − gold·scores, for a structure with marginals.

    Args:
        structure: The set of structures.
        scores: `[batch, ...]`, one for each part.
        gold: The right structure, as 0s and 1s in the shape of `scores`.
        lengths: `[batch]`, if rows are padded.
    """
    wide, gold = _read(structure, scores, gold, lengths)
    return _finish(structure.log_partition(wide, lengths) - _dot(gold, wide), scores)


def _read(
    structure: Structure, scores: Tensor, gold: Tensor, lengths: Lengths
) -> tuple[Tensor, Tensor]:
    if gold.shape != scores.shape:
        raise ValueError(f"gold must have the scores' shape, {list(scores.shape)}")
    wide = structure.masked_scores(scores, lengths)
    gold = where_float64_works(gold).to(wide) * structure.mask(wide, lengths)
    if (forbidden := (gold > 0) & wide.isneginf()).any():
        raise ValueError(f"row {int(forbidden.nonzero()[0, 0])} scores a gold part as -inf")
    return wide, gold


def _dot(z: Tensor, scores: Tensor) -> Tensor:
    return (z * scores.masked_fill(z == 0, 0)).flatten(1).sum(1)  # as 0 · −inf is NaN


def _finish(loss: Tensor, scores: Tensor) -> Tensor:
    """Rounding can take a loss just below 0, as can a gold tree that is not projective."""
    return loss.clamp(min=0).to(torch.promote_types(scores.dtype, torch.float32)).to(scores.device)
