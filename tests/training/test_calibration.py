import random
from types import SimpleNamespace

import pytest

from c2f_hf.data.pairs import Pairs
from c2f_hf.hub.loading import load_pipeline
from c2f_hf.search.confidence import confidence
from c2f_hf.training.calibration import fit_calibration


def fit(evidence, right):
    found = [[SimpleNamespace(evidence=row, output="yes", valid=True)] for row in evidence]
    parser = SimpleNamespace(
        answered=lambda *_: [SimpleNamespace(candidates=own) for own in found],
        options=dict,
        codec=SimpleNamespace(language=SimpleNamespace(equal=str.__eq__)),
    )
    targets = ["yes" if flag else "no" for flag in right]
    return fit_calibration(parser, Pairs("", [], targets, targets))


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
