"""Fitting the weights of `confidence` to validation pairs."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ..data.pairs import Pairs
from ..runtime.parser import Parser
from ..search.confidence import RAW

# The prior's standard deviation for each weight, around those that change nothing. It is what
# keeps a few dozen pairs, perhaps all parsed correctly, from teaching certainty.
_SPREAD = np.array([1.5, 0.5, 0.5, 0.5, 1.0])


def fit_calibration(parser: Parser, pairs: Pairs) -> list[float] | None:
    """The most probable weights of the logistic regression, or None if no output is valid."""
    language = parser.codec.language
    requests = parser.answered([(text, None) for text in pairs.utterances], parser.options())
    found = [request.candidates for request in requests]
    judged = [
        (candidates[0].evidence, language.equal(candidates[0].output, target))
        for candidates, target in zip(found, pairs.targets, strict=True)
        if candidates and candidates[0].valid
    ]
    if not judged:
        return None
    evidence, right = (np.array(side, float) for side in zip(*judged, strict=True))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, strayed = evidence @ weights, (weights - RAW) / _SPREAD
        value = (np.logaddexp(0, log_odds) - right * log_odds).sum() + strayed @ strayed / 2
        return value, evidence.T @ (expit(log_odds) - right) + strayed / _SPREAD

    # No weight may point the wrong way: a likelier output is never held to be less often right.
    bounds = [(None, None), (0.1, None), (0, None), (None, None), (None, 0)]
    return minimize(loss, RAW, jac=True, bounds=bounds).x.round(4).tolist()
