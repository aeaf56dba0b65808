"""What to expect of a parser, by its held-out pairs, and from which confidence it may act."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest

from ..schema.ranker import Features
from ..search.settings import LEAST_THRESHOLD
from .ranker_fitting import Judged

_PRECISIONS = (90, 95)
_ENOUGH_OF_ITS_OWN = 200  # held-out actions, to say more than those of pretraining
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


def default_threshold(
    judged: Sequence[Judged],
    weights: Features | None,
    precision: float,
    pretrained: Sequence[float] | None = None,
) -> float:
    """The lowest `min_confidence` at which so many of the held-out actions are right.

    With too few of those, it follows the `pretrained` precisions. If none reaches that, each action
    must be that likely by itself.
    """
    chances, right = _actions(judged, weights)
    if pretrained and len(right) < _ENOUGH_OF_ITS_OWN:
        reached = (k / 100 for k, found in enumerate(pretrained) if found >= precision)
        return max(next(reached, precision), LEAST_THRESHOLD)
    if len(right) < _FEWEST_ANSWERED:
        return LEAST_THRESHOLD
    return _threshold(chances, right, precision, LEAST_THRESHOLD) or precision


def thresholds_for(
    precision: float,
    judged: Sequence[Judged],
    weights: Features | None,
    pretrained: Sequence[float] | None = None,
) -> dict[str, float]:
    """The config's two. A call that writes may be wrong only two thirds as often."""
    wanted = {"min_confidence": precision, "min_confidence_to_write": 1 - (1 - precision) * 2 / 3}
    return {k: default_threshold(judged, weights, p, pretrained) for k, p in wanted.items()}


def precisions(judged: Sequence[Judged], weights: Features | None) -> list[float]:
    """Of the actions from each hundredth of confidence on, for as long as there are enough."""
    chances, right = _actions(judged, weights)
    found = (_precision(chances, right, least / 100) for least in range(100))
    return [round(precision, 4) for precision in found if precision is not None]


def _actions(judged: Sequence[Judged], weights: Features | None) -> tuple[np.ndarray, np.ndarray]:
    actions = [row for row in judged if row.features and row.acts]
    return np.array([row.confidence(weights) for row in actions]), np.array(
        [row.right for row in actions]
    )


def _precision(chances: np.ndarray, right: np.ndarray, least: float) -> float | None:
    """The lower of the share that is right, and that which confidence expects.

    The facts alone would favour a threshold with a lucky run above it.
    """
    if (answered := chances >= least).sum() < _FEWEST_ANSWERED:
        return None
    return float(min(right[answered].mean(), chances[answered].mean()))


def _threshold(
    chances: np.ndarray, right: np.ndarray, precision: float, lowest: float = 0.0
) -> float | None:
    """The lowest at which the answers are right that often."""
    tried = (least / 100 for least in range(round(100 * lowest), 100))
    return next(
        (least for least in tried if (_precision(chances, right, least) or 0) >= precision), None
    )
