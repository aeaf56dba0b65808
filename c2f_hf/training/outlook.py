"""What to expect of a parser, by its held-out pairs, and from which confidence it may act."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from ..schema.ranker import Features
from ..search.settings import LEAST_THRESHOLD
from .ranker_fitting import Judged

_PRECISIONS = (90, 95)
_ACTION_PRECISION, _CAUTIOUS_THRESHOLD = 0.9, 0.8
_FEWEST_ANSWERED = 10  # held-out pairs above a threshold, for it to be recommended


def outlook(judged: Sequence[Judged], weights: Features | None) -> list[str]:
    """Sentences on the accuracy to expect, and on the `min_confidence` for each precision."""
    if not judged:
        return []
    right = np.array([row.right for row in judged])
    chances = np.array([row.confidence(weights) for row in judged])
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    lines = [
        f"Estimated accuracy: {right.mean():.0%} (95% interval {low:.0%} to {high:.0%}, "
        f"from {len(right):,} held-out pairs)."
    ]
    for precision in _PRECISIONS:
        if (least := _threshold(chances, right, precision / 100)) is None:
            lines.append(f"No min_confidence is shown to give {precision}% precision.")
        else:
            lines.append(
                f"For {precision}% precision, use min_confidence={least:.2f}, "
                f"which answers {(chances >= least).mean():.0%} of requests."
            )
    return lines


def default_threshold(judged: Sequence[Judged], weights: Features | None) -> float:
    """The lowest `min_confidence` at which nine in ten held-out actions are right, if any is."""
    actions = [row for row in judged if row.features and row.acts]
    if len(actions) < _FEWEST_ANSWERED:
        return LEAST_THRESHOLD
    right = np.array([row.right for row in actions])
    chances = np.array([row.confidence(weights) for row in actions])
    least = _threshold(chances, right, _ACTION_PRECISION, LEAST_THRESHOLD)
    return _CAUTIOUS_THRESHOLD if least is None else least


def _threshold(chances: Any, right: Any, precision: float, lowest: float = 0.0) -> float | None:
    """The lowest at which the answers are right that often, both in fact and by their confidence.

    The facts alone would favour a threshold with a lucky run above it.
    """
    for least in np.arange(round(100 * lowest), 100) / 100:
        answered = chances >= least
        if answered.sum() < _FEWEST_ANSWERED:
            break
        if min(right[answered].mean(), chances[answered].mean()) >= precision:
            return float(least)
    return None
