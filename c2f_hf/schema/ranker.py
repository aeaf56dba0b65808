"""The ranker: one log-linear model over the named features f of a candidate.

    score = Σ weightₖ·fₖ        confidence = σ(Σ calibrationₖ·fₖ)

Training fits both on held-out candidates, starting from `PRIORS`, and the checkpoint stores them.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..search.beam_search import Hypothesis

Features = Mapping[str, float]

_SUREST = -1e-6  # a log-probability; nearer to 0 is rounding


class Prior(NamedTuple):
    """What is believed of a feature before any fitting. By default, that it counts a flaw."""

    weight: float = 0.0
    calibration: float = 0.0
    spread: float = 0.5  # of the calibration; with 0, neither number is fitted
    limits: tuple[float | None, float | None] = (None, 0.0)  # of the calibration


# The only numbers that weigh one candidate against another. A feature with no entry starts at 0.
PRIORS = {
    # Of any output.
    "log_probability": Prior(1.0, spread=0),  # the network's
    "bias": Prior(spread=1.5, limits=(None, None)),
    "log_odds": Prior(0, 1.0, limits=(0.1, None)),  # of its score in the search
    "weakest_choice": Prior(limits=(0, None)),  # likewise, of its most doubtful step
    "log_length": Prior(limits=(None, None)),
    "log_unknown_words": Prior(spread=1),  # that are new to the model, and not in the output
    # Of a call's holes.
    "unlikely_value": Prior(math.log(0.002)),  # found in the request, but not by the network
    "left_out": Prior(math.log(0.01)),  # an argument of the sketch, though a value fits it
    "nothing_fits": Prior(math.log(0.3)),  # or because none does
    "reused_words": Prior(math.log(0.01)),  # that another argument of the call has taken
    "text_of_another_sort": Prior(math.log(0.2)),  # free text that is a number, a date or listed
    # Of a whole call. What it ignores lowers confidence even if no held-out pair ignores anything.
    "ignored_value": Prior(-3.0, -1.5, 1, (None, -1.5)),
    "ignored_word": Prior(-0.3),
    "log_ignored_words": Prior(spread=1, limits=(None, -0.3)),
    "unsaid_argument": Prior(-2.0),  # required, and with no value in the request
    "missing_argument": Prior(spread=1),  # or with one that its schema refuses
    "further_call": Prior(-1.5),
    "topic_margin": Prior(spread=4, limits=(0, None)),
    # Of no call against any. The last two are cosines, which add to the topic's margin.
    "off_topic": Prior(0, 15.0, spread=0),  # the margin's negative
    "familiar_word": Prior(0.075, spread=0),  # that the tools are known by
    "offered_function": Prior(0.12, spread=0),  # against a trained one that is not on offer
    # Of calls whose tools the network reads.
    "empty_hole": Prior(-6.0),  # the sketch has an argument that nothing fills
    "unfit_value": Prior(-0.5, spread=1),  # that can't be read or converted, or that is refused
    "odd_functions": Prior(-0.2),  # −log p that just these are used, each judged alone
    "odd_arguments": Prior(-0.2),
    "odd_words": Prior(-0.1),
    "no_call": Prior(-0.5, spread=1.5, limits=(None, None)),
    # −log p of no call. It is one output against the many that a call may be, so it needs more.
    "no_call_doubt": Prior(-2.0, limits=(None, None)),
    "extra_call": Prior(-0.1),
    "lone_tool": Prior(-0.1),  # no other is on offer, so that more requests are for none
    "lacking_argument": Prior(-0.1, limits=(None, None)),  # though it is required
    "spare_value": Prior(-0.1),  # a number, a date or a listed value of the request
    "log_spare_words": Prior(),
    "doubtful_unit": Prior(0, -4.5, spread=0),  # held-out targets take the number as said, too
    "free_text": Prior(),  # values that are
    "taught_function": Prior(limits=(None, None)),  # it has examples
    "lead": Prior(limits=(0, None)),  # its log-odds against the other candidates
    # Of a call after training on examples, which pretraining can't fit. The last two are cosines.
    "tuned_call": Prior(1.0, -0.4, spread=0),  # such a parser gives `[]` too often, and is too sure
    "far_from_examples": Prior(-30.0, spread=0),  # by which it is beyond their topic's edge
    "nearer_function": Prior(-10.0, spread=0),  # by which another one's examples are nearer
    # Of calls in a conversation.
    "later_turn": Prior(limits=(None, None)),
    "follow_up": Prior(limits=(None, None)),  # it keeps the values of an earlier call
    "recalled_value": Prior(limits=(None, None)),  # taken over from another
    "unclear_call": Prior(0, -6.0, spread=0),  # that call has a twin, or values that can't be kept
    # Of a query's holes.
    "absent_value": Prior(-2.0),  # that no column has
    "value_of_another_column": Prior(-6.0),
    "unsaid_value": Prior(-8.0),  # that neither the column nor the question has
    "mistyped_value": Prior(-6.0),
    "doubtful_value": Prior(spread=1),  # any of those four
    "near_value": Prior(-0.3, limits=(None, None)),  # it means a cell, and doesn't spell it
    "guessed_code": Prior(-1.0),  # a cell such as "L", for words that start so
    "joined_table": Prior(-0.5),
    "sum_of_text": Prior(-4.0),
    "unlike_columns": Prior(-4.0),  # in `a IN (SELECT b …)`, with few cells in common
    "unwritable": Prior(-1_000.0, spread=0),  # never valid, but a search must find something
    # Of a whole query.
    "unused_value": Prior(-2.0, -1.5, 1, (None, -1.5)),  # a cell, number or date of the question
    "unused_column": Prior(-2.0),  # that the question names
    # Of the `sql` parser's, besides the lead and odd words. Names are judged alone, as those are.
    "odd_names": Prior(-0.2),
    "odd_tables": Prior(-0.2),
    "refusal_doubt": Prior(limits=(None, None)),  # −log p that some query answers the question
    "log_refusal": Prior(),  # log p that none does, which tells small doubts apart
    "weakest_column": Prior(limits=(0, None)),  # the least logit that one of its columns is used
    "log_unlinked_words": Prior(),  # that are linked to nothing in the query
    "repeated_output": Prior(-2.0),
    "contradiction": Prior(-3.0),  # one column is to equal two values
    "self_comparison": Prior(-3.0),
    "ungrouped_output": Prior(-1.0),  # a bare column beside an aggregate
    "groups_of_one": Prior(-2.0),  # rows are grouped by their own key
    "against_age": Prior(-4.0),  # the highest age, or the earliest date, for "youngest"
    "sum_of_key": Prior(-4.0),
    "no_date": Prior(-4.0, -4.0, spread=0),  # for a column of dates
    "half_a_name": Prior(-4.0, -4.0, spread=0),  # a cell for one of its words, and not the next
    "ordered_text": Prior(-1.0),  # compared by `<` or `>`
    "far_value": Prior(-0.5),  # a number unlike those of its column
    "unsaid_key": Prior(-1.0),  # two tables have several, and the sketch chooses none
    "idle_key": Prior(-1.0),  # or it chooses where there is no choice
    "repeating_join": Prior(-0.1),
    "top_rows": Prior(),  # it has a LIMIT, at which rows may tie
    "odd_storage": Prior(),  # it uses numbers that are held as text, or the like
}

_WEIGHTS = {name: prior.weight for name, prior in PRIORS.items() if prior.weight}
_CALIBRATION = {name: prior.calibration for name, prior in PRIORS.items() if prior.calibration}


class Ranker:
    """The priors stand in for whatever is not given.

    Args:
        weights, calibration: By the names of features.
    """

    def __init__(
        self, weights: Features | None = None, calibration: Features | None = None
    ) -> None:
        self.weights = {**_WEIGHTS, **(weights or {})}
        self.calibration = {**_CALIBRATION, **(calibration or {})}

    def score(self, features: Features) -> float:
        return _dot(self.weights, features)

    def confidence(self, features: Features) -> float:
        """The chance that a candidate is right."""
        log_odds = _dot(self.calibration, features)
        return math.exp(min(log_odds, 0.0)) / (1 + math.exp(-abs(log_odds)))

    def search_features(self, output: Hypothesis, of_holes: Features) -> Features:
        """Those that any output has. The search has already counted those `of_holes`."""
        return {
            "log_probability": output.score - self.score(of_holes),
            "bias": 1.0,
            "log_odds": _log_odds(output.score),
            "weakest_choice": _log_odds(min(output.log_probs)),
            "log_length": math.log(len(output.choices)),
            **of_holes,
        }


def added(features: Features, more: Features) -> Features:
    return {**features, **{name: features.get(name, 0) + value for name, value in more.items()}}


def _dot(weights: Features, features: Features) -> float:
    return sum([weights.get(name, 0.0) * value for name, value in features.items()])


def _log_odds(log_prob: float) -> float:
    return log_prob - math.log(-math.expm1(min(log_prob, _SUREST)))
