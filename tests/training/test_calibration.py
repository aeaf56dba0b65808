import math
import random

import pytest

from c2f_hf.hub.loading import load_pipeline
from c2f_hf.search.confidence import confidence
from c2f_hf.training.calibration import Judged, default_threshold, fit_calibration, outlook


def fit(evidence, right):
    return fit_calibration([*map(Judged, evidence, right)])


def test_the_fit_recovers_known_weights():
    generator, weights = random.Random(0), [0.5, 0.6, 0.3, 0.2, -0.8]
    evidence = [[1.0, *(generator.gauss(0, 2) for _ in range(4))] for _ in range(8_000)]
    right = [generator.random() < confidence(row, weights) for row in evidence]
    assert fit(evidence, right) == pytest.approx(weights, abs=0.1)


def test_a_few_right_answers_do_not_teach_certainty():
    weights = fit([[1.0, 0.5, 2.0, 2.0, 0.0]] * 10, [True] * 10)
    assert 0.8 < confidence([1.0, 0.5, 2.0, 2.0, 0.0], weights) < 0.99
    assert confidence([1.0, -6.0, -3.0, 2.0, 1.0], weights) < 0.05
    assert fit([], []) is None


def test_training_stores_the_calibration(trained):
    parser = load_pipeline(trained)
    calibrated = parser("call the function zorble")["confidence"]
    parser.model.config.calibration = None
    assert calibrated > max(0.8, parser("call the function zorble")["confidence"])


def test_the_outlook_on_a_worked_case():
    def rows(chance, right, wrong):
        evidence = [1.0, math.log(chance / (1 - chance)), 0, 0, 0]
        return [Judged(evidence, flag) for flag in [True] * right + [False] * wrong]

    judged = (
        rows(0.975, 39, 1) + rows(0.805, 16, 4) + rows(0.405, 15, 15) + [Judged(None, False)] * 10
    )
    assert outlook(judged, None) == [
        "Estimated accuracy: 70% (95% interval 60% to 78%, from 100 held-out pairs).",
        "For 90% precision, use min_confidence=0.41, which answers 60% of requests.",
        "For 95% precision, use min_confidence=0.81, which answers 40% of requests.",
    ]
    lucky = outlook(rows(0.6, 20, 0), None)
    assert lucky[1] == "No min_confidence is shown to give 90% precision."


def test_the_default_threshold_is_the_lowest_at_which_nine_in_ten_actions_are_right():
    def rows(chance, right, wrong, acts=True):
        evidence = [1.0, math.log(chance / (1 - chance))]
        return [Judged(evidence, True, acts)] * right + [Judged(evidence, False, acts)] * wrong

    sure, unsure = rows(0.975, 19, 1), rows(0.705, 5, 5)
    assert default_threshold(sure + unsure, None) == 0.71
    assert default_threshold(sure + rows(0.705, 5, 5, acts=False), None) == 0.5
    assert default_threshold(unsure * 2, None) == 0.8
    assert default_threshold([], None) == 0.5
