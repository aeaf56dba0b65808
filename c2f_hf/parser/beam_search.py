"""Batched beam search over any sequence of choices. With one beam it is greedy."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Hypothesis(NamedTuple):
    score: float  # the sum of `log_probs`
    row: int
    parent: int  # its place among the hypotheses of the step before
    choices: tuple[int, ...]
    log_probs: tuple[float, ...]
    state: Any  # the stage's own notes; None once the hypothesis is finished


Option = tuple[float, int, Any]  # a log-probability, the choice, and the state that it leads to
_Offer = tuple[float, int, Option]  # the score with this option, and the hypothesis that has it

# Gives each hypothesis its likeliest options, best first: as many as asked for, if it has them.
Stage = Callable[[Sequence[Hypothesis], int], list[list[Option]]]


class Beams:
    """A search of one width over a batch, which may run through several stages.

    `floors[row]` is a score to beat. With `watch`, `passed_over[row]` becomes the best score that
    was dropped for lack of room, so a result above it is the best that any width could find.
    """

    def __init__(self, width: int, floors: Sequence[float], *, watch: bool = False) -> None:
        self.width, self.floors, self._options = width, floors, width + watch
        self.passed_over = [-math.inf] * len(floors)

    def run(self, stage: Stage, starts: Sequence[Hypothesis], keep: int) -> list[list[Hypothesis]]:
        """For each row, its `keep` best finished hypotheses, best first."""
        finished: list[list[Hypothesis]] = [[] for _ in self.floors]
        alive = self._sort_out(starts, finished, keep)
        while alive:
            extended = []
            for score, parent, (log_prob, choice, state) in self._choose(alive, stage):
                _, row, _, choices, log_probs, _ = alive[parent]
                choices, log_probs = (*choices, choice), (*log_probs, log_prob)
                extended.append(Hypothesis(score, row, parent, choices, log_probs, state))
            alive = self._sort_out(extended, finished, keep)
        return finished

    def _choose(self, alive: Sequence[Hypothesis], stage: Stage) -> list[_Offer]:
        """The best extensions, up to `width` for each row."""
        offers = [
            (alive[parent].score + option[0], parent, option)
            for parent, options in enumerate(stage(alive, self._options))
            for option in options
        ]
        if self._options == 1:
            return offers
        by_row: dict[int, list[_Offer]] = {}
        for offer in offers:
            by_row.setdefault(alive[offer[1]].row, []).append(offer)
        for row, offered in by_row.items():
            offered.sort(key=_first, reverse=True)
            if len(offered) > self.width:
                self.passed_over[row] = max(self.passed_over[row], offered[self.width][0])
        return [offer for offered in by_row.values() for offer in offered[: self.width]]

    def _sort_out(
        self, hypotheses: Sequence[Hypothesis], finished: list[list[Hypothesis]], keep: int
    ) -> list[Hypothesis]:
        """File those that are finished, and return those that could still be among the best."""
        for hypothesis in hypotheses:
            if hypothesis.state is None and hypothesis.score > self.floors[hypothesis.row]:
                best = finished[hypothesis.row]
                best[:] = sorted([*best, hypothesis], key=_first, reverse=True)[:keep]
        # Scores only fall, so one that is behind can never catch up.
        return [
            h
            for h in hypotheses
            if h.state is not None
            and h.score > self.floors[h.row]
            and (len(finished[h.row]) < keep or h.score > finished[h.row][-1].score)
        ]


def _first(item: tuple) -> float:
    return item[0]
