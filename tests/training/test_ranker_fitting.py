import math
import random

import pytest

from c2f_hf.hub.loading import load_pipeline
from c2f_hf.schema.ranker import Ranker
from c2f_hf.training.outlook import default_threshold, outlook, precisions, thresholds_for
from c2f_hf.training.ranker_fitting import Judged, fit_calibration, fit_weights


def test_the_calibration_recovers_known_weights():
    truth = {"bias": 0.5, "log_odds": 0.6, "weakest_choice": 0.3, "a_new_flaw": -0.8}
    chance, judged = random.Random(0), []
    for _ in range(8_000):
        features = {name: chance.gauss(0, 2) for name in truth} | {"bias": 1.0}
        log_odds = sum(truth[name] * features[name] for name in truth)
        judged.append(Judged(features, chance.random() < 1 / (1 + math.exp(-log_odds))))
    fitted = fit_calibration(judged)
    assert {name: fitted[name] for name in truth} == pytest.approx(truth, abs=0.1)


def test_a_few_right_answers_do_not_teach_certainty():
    usual = {"bias": 1.0, "log_odds": 0.5, "weakest_choice": 2.0, "log_length": 2.0}
    ranker = Ranker(None, fit_calibration([Judged(usual, True)] * 10))
    assert 0.8 < ranker.confidence(usual) < 0.99
    assert ranker.confidence(usual | {"log_odds": -6.0, "weakest_choice": -3.0}) < 0.05
    assert fit_calibration([]) is None


def test_the_ranking_recovers_known_weights_and_leaves_the_rest():
    truth = {"log_probability": 1.0, "ignored_value": -1.0, "joined_table": -2.0, "new": -1.5}
    chance, requests, prior = random.Random(0), [], Ranker().weights
    for _ in range(1_500):
        rivals = [{name: chance.gauss(0, 1) for name in truth} for _ in range(3)]
        odds = [math.exp(sum(truth[name] * rival[name] for name in truth)) for rival in rivals]
        (right,) = chance.choices(rivals, odds)
        requests.append([(rival, rival is right) for rival in rivals])
    assert fit_weights(requests, prior) == pytest.approx(prior | truth, abs=0.2)
    assert fit_weights([], prior) == prior


def test_no_flaw_comes_to_count_in_a_candidates_favour():
    flawed = [({"joined_table": 1}, True), ({}, False)]
    assert fit_weights([flawed] * 200, Ranker().weights)["joined_table"] == 0


def test_training_stores_the_calibration(trained):
    parser = load_pipeline(trained)
    calibrated = parser("call the function zorble")["confidence"]
    parser.model.config.calibration = None
    assert calibrated > max(0.8, parser("call the function zorble")["confidence"])


def test_the_outlook_on_a_worked_case():
    def rows(chance, right, wrong):
        evidence = {"log_odds": math.log(chance / (1 - chance))}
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


def actions(chance, right, wrong, acts=True):
    evidence = {"log_odds": math.log(chance / (1 - chance))}
    return [Judged(evidence, True, acts)] * right + [Judged(evidence, False, acts)] * wrong


def test_the_default_threshold_is_the_lowest_at_which_enough_actions_are_right():
    sure, unsure = actions(0.975, 19, 1), actions(0.705, 5, 5)
    assert default_threshold(sure + unsure, None, 0.9) == 0.71
    assert default_threshold(sure + unsure, None, 0.8) == 0.5
    assert default_threshold(sure + actions(0.705, 5, 5, acts=False), None, 0.9) == 0.5
    assert default_threshold(unsure * 2, None, 0.9) == 0.9
    assert default_threshold([], None, 0.9) == 0.5


def test_with_few_pairs_the_thresholds_are_those_of_pretraining_and_stricter_for_writing():
    pretrained = actions(0.995, 100, 0) + actions(0.905, 90, 10) + actions(0.605, 60, 40)
    curve = precisions(pretrained, None)
    assert (curve[60], curve[61], curve[91]) == (pytest.approx(0.8333), 0.95, 0.995)
    few, many = actions(0.555, 20, 0), actions(0.985, 300, 0)
    assert thresholds_for(0.94, few, None, curve) == {
        "min_confidence": 0.61,
        "min_confidence_to_write": 0.91,
    }
    assert thresholds_for(0.94, many, None, curve)["min_confidence"] == 0.5
