"""The chance that an output is right: a logistic regression on what decoding saw."""

import math
from collections.abc import Sequence

from .beam_search import Hypothesis

# The weights that give back the model's own probability. The last four are for a call's further
# evidence: the values that it ignores, that were put in and that it lacks, and its topic's margin.
RAW = (0.0, 1.0, 0.0, 0.0, 0.0, -1.5, 0.0, 0.0, 0.0)
_SUREST = -1e-6  # a log-probability; nearer to 0 is rounding


def evidence(output: Hypothesis, ignored_words: int) -> list[float]:
    """`ignored_words` counts words that the model doesn't know and the output doesn't contain."""
    return [
        1.0,
        _log_odds(output.score),
        _log_odds(min(output.log_probs)),  # the most doubtful choice
        math.log(len(output.choices)),
        math.log1p(ignored_words),
    ]


def confidence(evidence: Sequence[float], weights: Sequence[float] | None) -> float:
    log_odds = sum([x * w for x, w in zip(evidence, weights or RAW, strict=False)])
    return math.exp(min(log_odds, 0.0)) / (1 + math.exp(-abs(log_odds)))


def _log_odds(log_prob: float) -> float:
    return log_prob - math.log(-math.expm1(min(log_prob, _SUREST)))
