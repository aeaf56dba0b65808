"""Batched beam search over any sequence of choices. With one beam it is greedy."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

# In one step of a row. Past 128 beams each hypothesis offers fewer options than there are beams,
# or the cost would grow with their square.
_MOST_OPTIONS = 128 * 128
_FEWEST_OPTIONS = 16


class Hypothesis(NamedTuple):
    score: float  # the sum of `log_probs`
    row: int
    parent: int  # its place among the hypotheses of the step before
    choices: tuple[int, ...]
    log_probs: tuple[float, ...]
    state: Any  # the stage's own notes; as a rule, None once the hypothesis is finished


Option = tuple[float, int, Any]  # a log-probability, the choice, and the state that it leads to

# Gives each hypothesis its likeliest options, best first: at least as many as asked for, if it has
# them. They are read only as far as they are needed.
Stage = Callable[[Sequence[Hypothesis], int], Iterable[Iterable[Option]]]


class Beams:
    """A search of one width over a batch. `floors[row]` is a score to beat.

    A hypothesis that is more than `margin` behind the best of its row is given up.
    """

    def __init__(self, width: int, floors: Sequence[float], margin: float = math.inf) -> None:
        self.width, self.floors, self.margin = width, floors, margin

    def run(
        self,
        stage: Stage,
        starts: Sequence[Hypothesis],
        keep: int,
        is_final: Callable[[Any], bool] = lambda state: state is None,
    ) -> list[list[Hypothesis]]:
        """For each row, its `keep` best hypotheses whose state `is_final`, best first."""
        finished: list[list[Hypothesis]] = [[] for _ in self.floors]
        hypotheses = starts
        while True:
            alive = []
            floors = self._floors(hypotheses, finished)
            for hypothesis in (h for h in hypotheses if h.score > floors[h.row]):
                if is_final(hypothesis.state):
                    best = finished[hypothesis.row]
                    best[:] = sorted([*best, hypothesis], key=_score, reverse=True)[:keep]
                else:
                    alive.append(hypothesis)
            # Scores only fall, so one that is behind can never catch up.
            to_beat = [best[-1].score if len(best) == keep else -math.inf for best in finished]
            if not (alive := [h for h in alive if h.score > to_beat[h.row]]):
                return finished
            hypotheses = self._extend(alive, stage)

    def _floors(
        self, hypotheses: Sequence[Hypothesis], finished: Sequence[Sequence[Hypothesis]]
    ) -> Sequence[float]:
        if self.margin == math.inf:
            return self.floors
        floors = list(self.floors)
        for hypothesis in chain(hypotheses, *finished):
            floors[hypothesis.row] = max(floors[hypothesis.row], hypothesis.score - self.margin)
        return floors

    def _extend(self, alive: Sequence[Hypothesis], stage: Stage) -> list[Hypothesis]:
        """The best extensions, up to `width` for each row."""
        count = min(self.width, max(_MOST_OPTIONS // self.width, _FEWEST_OPTIONS))
        options = [iter(offered) for offered in stage(alive, count)]
        by_row: dict[int, list[int]] = {}
        for place, hypothesis in enumerate(alive):
            by_row.setdefault(hypothesis.row, []).append(place)
        return [
            extension
            for places in by_row.values()
            for extension in islice(_extensions(alive, options, places), self.width)
        ]


def is_unbeatable(hypothesis: Hypothesis) -> bool:
    """Whether, at each of its choices, all other options together are less likely than its end."""
    to_come = 1.0
    for chance in map(math.exp, reversed(hypothesis.log_probs)):
        to_come *= chance
        if to_come < 1 - chance:
            return False
    return True


def _extensions(
    alive: Sequence[Hypothesis], options: Sequence[Iterator[Option]], places: Sequence[int]
) -> Iterator[Hypothesis]:
    """Those of the hypotheses at these places, best first."""
    # An entry with no option stands for all that its hypothesis has yet to offer, none any better.
    queue: list[tuple[float, int, Option | None]] = [(-alive[k].score, k, None) for k in places]
    heapq.heapify(queue)
    while queue:
        cost, place, option = heapq.heappop(queue)
        score, row, _, choices, log_probs, _ = alive[place]
        if option is not None:
            log_prob, choice, state = option
            yield Hypothesis(-cost, row, place, (*choices, choice), (*log_probs, log_prob), state)
        if (option := next(options[place], None)) is not None:
            heapq.heappush(queue, (-(score + option[0]), place, option))


def _score(hypothesis: Hypothesis) -> float:
    return hypothesis.score
