"""Two-stage decoding within a schema: each hole chooses among the values that it admits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..languages.grammar import Grammar
from ..search.beam_search import Beams, Hypothesis, Option
from ..search.decoding import FillStage, TwoStageDecoder, offered_values
from ..search.network import Arrays, Network, as_array
from .protocol import Filling, HoleScores, LinkedRequest
from .ranker import Features, Ranker, added

# For outputs that are ranked again once they are spelled, so that the best may not come first.
_LEAST_BEAMS, _FILLS_PER_BEAM = 4, 2
_LARGE = {"words", "pairs", "stops"}  # outputs of a reader of relations


class Progress(NamedTuple):
    """The state of a hypothesis."""

    filling: Filling
    features: Features  # summed over its holes so far


class ConstrainedDecoder(TwoStageDecoder):
    """A value's score is its log-probability, plus the ranker's score of its features."""

    may_find_nothing = True

    def __init__(
        self,
        network: Network,
        grammar: Grammar,
        inputs: Mapping[str, np.ndarray],
        limits: list[int],
        *,
        requests: Sequence[LinkedRequest],
        ranker: Ranker,
        item_states: Arrays,
    ) -> None:
        super().__init__(network, grammar, {**inputs, **item_states}, limits)
        self.requests, self.ranker = requests, ranker
        if len(requests) == 1 and self.utterances.keys() >= _LARGE:
            self.shared = {name: self.utterances[name] for name in _LARGE}
        self._all_starts = [
            request.sketch_starts(partial(self._encoded, row), ranker, limits[row])
            for row, request in enumerate(requests)
        ]
        self.starts = [starts[0] if starts else () for starts in self._all_starts]

    def _encoded(self, row: int, name: str) -> np.ndarray | None:
        given = self.utterances.get(name)
        return None if given is None else as_array(given[row]).ravel()

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        if not self.requests[0].is_reranked:
            return super().decode(width, keep)
        width, floors = max(width, _LEAST_BEAMS), [-math.inf] * len(self.requests)
        margin = self.requests[0].margin if keep == 1 else math.inf
        sketches = self._sketches(Beams(width, floors, margin), range(len(floors)))
        fills = _FILLS_PER_BEAM * width
        return self._filled(sketches, Beams(fills, floors, margin), fills)

    def search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        return self._filled(self._sketches(beams, rows), beams, keep)

    def greedy(self) -> list[list[Hypothesis]]:
        beams = Beams(1, [-math.inf] * len(self.requests))
        if any(starts != [self.grammar.start] for starts in self._all_starts):
            return self.search(beams, range(len(self.requests)), 1)
        return self._filled(self.greedy_sketches(), beams, 1)

    def _sketches(self, beams: Beams, rows: Sequence[int]) -> list[Hypothesis]:
        rows = [row for row in rows if self._all_starts[row]]
        found = self.sketches(beams, rows) if rows else []
        for row in () if self.given else rows:
            for start in self._all_starts[row][1:]:
                follow = partial(self.grammar.longest_allowed, start, room=self.limits[row])
                if not any(follow(s.choices)[1] is None for s in found if s.row == row):
                    found += self.sketches(Beams(1, beams.floors), [row], {row: start})
        return found

    def _filled(
        self, sketches: Sequence[Hypothesis], beams: Beams, keep: int
    ) -> list[list[Hypothesis]]:
        stage = _ConstrainedFill(self, sketches)
        return beams.run(stage, stage.starts, keep, lambda state: state.filling.is_done)


class _ConstrainedFill(FillStage):
    def __init__(self, decoder: ConstrainedDecoder, sketches: Sequence[Hypothesis]) -> None:
        super().__init__(decoder, sketches)
        self._requests, self._ranker = decoder.requests, decoder.ranker
        self.least_routes = decoder.requests[0].least_routes
        vocabulary, sketches, self.starts = decoder.grammar.vocabulary, self.starts, []
        for sketch in sketches:
            tokens = [vocabulary[token] for token in sketch.choices[:-1]]
            if (filling := decoder.requests[sketch.row].begin(tokens)) is not None:
                self.starts.append(sketch._replace(state=Progress(filling, {})))

    def step(self, alive: Sequence[Hypothesis]) -> str:
        can_point = "point_at_item" in self.decoder.network.steps
        needs = (self._requests[h.row].needs_likeliest(h.state.filling) for h in alive)
        return "point_at_item" if can_point and not any(needs) else "fill_hole"

    def options(
        self, alive: Sequence[Hypothesis], outputs: Arrays, count: int
    ) -> list[Iterator[Option]]:
        gate, starts = outputs["gate"][0, :, 0], outputs["start"][0, :, 0]
        generated = outputs["generated"][0, :, 0] if "generated" in outputs else starts[:, :0]
        copied = np.exp(starts - np.logaddexp(0, -gate))
        routes = max(count, self.least_routes)
        likeliest = offered_values(outputs, routes) if "values" in outputs else repeat([])
        scores = map(HoleScores, likeliest, generated, starts, copied)
        return [self._best_first(h.state, s, count) for h, s in zip(alive, scores, strict=True)]

    def _best_first(self, state: Progress, scores: HoleScores, count: int) -> Iterator[Option]:
        scored = [
            (extension.log_prob + self._ranker.score(extension.features), extension)
            for extension in state.filling.extensions(scores, count)
        ]
        for score, (_, route, filling, features) in sorted(scored, key=lambda pair: -pair[0]):
            following = Progress(filling, added(state.features, features))
            yield score, self.decoder.first_value + route, following
