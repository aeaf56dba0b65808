"""What held-out pairs say about a parser: the weights of `confidence`, and what to expect of it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import binomtest

from ..data.pairs import Pairs
from ..runtime.parser import Parser
from ..search.confidence import RAW, confidence
from ..search.settings import LEAST_THRESHOLD

# The prior's standard deviation for each weight, around those that change nothing. It is what
# keeps a few dozen pairs, perhaps all parsed correctly, from teaching certainty.
_SPREAD = np.array([1.5, 0.5, 0.5, 0.5, 1.0, 1.0, 1.0, 1.0, 4.0])
# No weight may point the wrong way: a likelier output is never held to be less often right.
_BOUNDS = [(None, None), (0.1, None), (0, None), (None, None), (None, 0)]
# What a call ignores lowers its confidence, even if no held-out pair ignores anything.
_CALL_BOUNDS = [*_BOUNDS[:-1], (None, -0.3), (None, -1.5), (None, 0), (None, 0), (0, None)]
_PRECISIONS = (90, 95)
_ACTION_PRECISION, _CAUTIOUS_THRESHOLD = 0.9, 0.8
_FEWEST_ANSWERED = 10  # held-out pairs above a threshold, for it to be recommended


class Judged(NamedTuple):
    evidence: list[float] | None  # None if the output is not valid, or not the network's
    right: bool
    acts: bool = True  # whether it is a whole call, which drops no value

    def confidence(self, weights: Sequence[float] | None) -> float:
        return confidence(self.evidence, weights) if self.evidence else 0.0


def judge(
    parser: Parser, pairs: Pairs, is_right: Callable[[str, str], bool], **given: Any
) -> list[Judged]:
    options = parser.options(**given)
    requests = parser.answered([(text, None) for text in pairs.utterances], options)
    best = [next(iter(request.candidates), None) for request in requests]
    return [
        Judged(
            found.evidence if found and found.valid and found.is_calibrated else None,
            is_right(found.output if found else "", target),
            found is not None and not (found.notes.get("missing") or found.notes.get("dropped")),
        )
        for found, target in zip(best, pairs.targets, strict=True)
    ]


def fit_calibration(judged: Sequence[Judged]) -> list[float] | None:
    """The most probable weights of the logistic regression, or None if no output is valid."""
    if not (valid := [row for row in judged if row.evidence]):
        return None
    evidence = np.array([row.evidence for row in valid], float)
    right = np.array([row.right for row in valid], float)
    raw, spread = RAW[: evidence.shape[1]], _SPREAD[: evidence.shape[1]]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, strayed = evidence @ weights, (weights - raw) / spread
        value = (np.logaddexp(0, log_odds) - right * log_odds).sum() + strayed @ strayed / 2
        return value, evidence.T @ (expit(log_odds) - right) + strayed / spread

    bounds = _BOUNDS if len(raw) == len(_BOUNDS) else _CALL_BOUNDS
    return minimize(loss, raw, jac=True, bounds=bounds).x.round(4).tolist()


def outlook(judged: Sequence[Judged], weights: Sequence[float] | None) -> list[str]:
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


def default_threshold(judged: Sequence[Judged], weights: Sequence[float] | None) -> float:
    """The lowest `min_confidence` at which nine in ten held-out actions are right, if any is."""
    actions = [row for row in judged if row.evidence and row.acts]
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
