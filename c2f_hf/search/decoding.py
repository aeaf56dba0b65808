"""Two-stage decoding: the best sketches token by token, then their best fills hole by hole."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..errors import InputError
from ..languages.grammar import Grammar
from ..text.codec import stack
from ..text.language import State
from ..text.vocabulary import END, PAD
from .beam_search import Beams, Hypothesis, Option, is_unbeatable
from .greedy import after_tokens, fill_sketches, token_options, write_sketches
from .network import BLOCK, LEAST_ROUTES, RULED_OUT, Arrays, Network, column, select

_FOR_SOME_FILLS = {"votes", "usage", "pairs", "stops", "places"}
# These are alike for all hypotheses of a row.
_OF_A_ROW = {"rows", "words", "mask", "span_ends", "aliases", *_FOR_SOME_FILLS}
_LEAST_GIVEN = -20.0  # a token's log-probability, so that no sketch of the caller's is ruled out


class Decoder(ABC):
    """Decodes one batch. A result's `choices` have the form of the codec's `labels`."""

    scores_given = False  # whether the caller's sketches get their probability, or count as certain
    may_find_nothing = False

    def __init__(
        self,
        network: Network,
        grammar: Grammar,
        inputs: Mapping[str, np.ndarray],
        limits: list[int],
    ) -> None:
        self.network, self.grammar = network, grammar
        self.limits = limits  # the longest sketch for each row
        self.first_value = len(grammar.vocabulary)
        self.starts = [grammar.start] * len(limits)  # each row's state before its sketch
        if "read_names" in network.steps and "names" not in inputs:
            inputs = {**inputs, **network.run("read_names", inputs)}
        self.utterances = {**inputs, **network.run("read_utterance", inputs)}
        self.shared: Arrays = {}  # those of a lone row that its hypotheses take without a copy
        self.given: list[list[int]] | None = None  # the caller's sketches
        if "sketch_ids" in inputs:
            self.given = [row[row != PAD].tolist() for row in inputs["sketch_ids"]]

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        """Each row's `keep` best outputs, ranked by log p(a | x) + log p(y | x, a)."""
        rows, floors = range(len(self.limits)), [-math.inf] * len(self.limits)
        found = self.search(Beams(width, floors), rows, keep) if keep > 1 else self.greedy()
        if not all(found) and not self.may_find_nothing:
            raise InputError("the model gives no output a chance: its weights are damaged")
        # Mostly the greedy output beats all that it passed over, and beams would find nothing.
        if keep == 1 < width and (unsure := [r for r in rows if not _is_settled(found[r])]):
            floors = [best[0].score if best else -math.inf for best in found]
            better = self.search(Beams(width, floors), unsure, keep)
            found = [new or old for new, old in zip(better, found, strict=True)]
        return found

    @abstractmethod
    def search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        """For every row of the batch its best outputs; only these `rows` get any."""

    def greedy(self) -> list[list[Hypothesis]]:
        """What a search with one beam finds."""
        return self.search(Beams(1, [-math.inf] * len(self.limits)), range(len(self.limits)), 1)

    def given_option(self, row: int, written: int, log_probs: np.ndarray) -> Option:
        """The next token of the caller's sketch."""
        token = (self.given or [])[row][written]
        log_prob = max(log_probs.item(token), _LEAST_GIVEN) if self.scores_given else 0.0
        return log_prob, token, None if token == END else ()

    def memory(self, rows: Sequence[int], *names: str) -> Arrays:
        """The encoded utterances of these rows, and their other arrays of these names."""
        arrays = {k: self.utterances[k] for k in ("words", "mask", *names) if k not in self.shared}
        if list(rows) != list(range(len(self.limits))):
            arrays = select(arrays, list(rows))
        return arrays | {"rows": np.array(rows)}

    def memory_to_fill(self, rows: Sequence[int]) -> Arrays:
        used = np.zeros((len(rows), 1, self.utterances["span_ends"].shape[1]), np.float32)
        further = self.utterances.keys() & _FOR_SOME_FILLS
        return self.memory(rows, "span_ends", "aliases", "fill_state", *further) | {"used": used}


class TwoStageDecoder(Decoder):
    def search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        fill = FillStage(self, self.sketches(beams, rows))
        return beams.run(fill, fill.starts, keep)

    def greedy(self) -> list[list[Hypothesis]]:
        sketches = self.greedy_sketches()
        found: list[list[Hypothesis]] = [[] for _ in self.limits]
        holes = {sketch.row: self.grammar.count_holes(sketch.choices) for sketch in sketches}
        for sketch in sketches:
            found[sketch.row] = [] if holes[sketch.row] else [sketch]
        if unfilled := sorted((s for s in sketches if holes[s.row]), key=lambda s: -holes[s.row]):
            counts = [holes[sketch.row] for sketch in unfilled]
            fills = fill_sketches(self.network, self.read_sketches(unfilled), counts)
            for sketch, (values, log_probs) in zip(unfilled, fills, strict=True):
                if (score := sum(log_probs, sketch.score)) > RULED_OUT:
                    choices = (*sketch.choices, *[self.first_value + value for value in values])
                    steps = (*sketch.log_probs, *log_probs)
                    found[sketch.row] = [Hypothesis(score, sketch.row, 0, choices, steps, None)]
        return found

    def read_sketches(self, sketches: Sequence[Hypothesis]) -> Arrays:
        """The memory of each sketch before its first hole."""
        places: dict[tuple[int, ...], int] = {}  # a common sketch is read only once
        index = [places.setdefault(sketch.choices, len(places)) for sketch in sketches]
        owners, slots, kinds, _ = self.grammar.align(list(places))
        inputs = {"sketch_ids": stack(list(places), BLOCK), "owners": owners, "slots": slots}
        read = self.network.run("read_sketch", inputs) | {"kinds": kinds}
        memory = self.memory_to_fill([sketch.row for sketch in sketches])
        return memory | (read if len(places) == len(index) else select(read, index))

    def greedy_sketches(self) -> list[Hypothesis]:
        """The likeliest token at each step, or else the caller's sketches."""
        rows = range(len(self.limits))
        if self.given:
            return self.sketches(Beams(1, [-math.inf] * len(rows)), rows)
        memory = self.memory(rows, "sketch_state")
        written = write_sketches(self.network, self.grammar, memory, self.limits)
        return [
            Hypothesis(sum(log_probs), row, 0, tuple(ids), tuple(log_probs), None)
            for row, (ids, log_probs) in enumerate(written)
            if sum(log_probs) > -math.inf
        ]

    def sketches(
        self, beams: Beams, rows: Sequence[int], states: Mapping[int, State] | None = None
    ) -> list[Hypothesis]:
        """The best of each of these rows, from its start or its state here, or the caller's."""
        if (given := self.given) and not self.scores_given:
            return [Hypothesis(0.0, r, 0, (*given[r],), (0.0,) * len(given[r]), None) for r in rows]
        starts = [
            Hypothesis(0.0, row, k, (), (), (states or self.starts)[row])
            for k, row in enumerate(rows)
        ]
        found = beams.run(_SketchStage(self, rows), starts, beams.width)
        return [sketch for row in found for sketch in row]


def _is_settled(found: Sequence[Hypothesis]) -> bool:
    return bool(found) and is_unbeatable(found[0])


def follow(memory: Arrays, alive: Sequence[Hypothesis]) -> Arrays:
    """The memory of each hypothesis, which is its parent's."""
    parents, rows = np.array([hypothesis.parent for hypothesis in alive]), memory["rows"]
    if len(parents) == len(rows) and (rows[parents] == rows).all():  # no utterance has moved
        return memory | select({k: v for k, v in memory.items() if k not in _OF_A_ROW}, parents)
    return select(memory, parents)


def offered_values(outputs: Arrays, count: int) -> Iterator[list[tuple[float, int]]]:
    """For each row of one round: up to `count` values with their log-probabilities, best first."""
    offered = (outputs[name][0, :, 0].tolist() for name in ("value_log_probs", "values"))
    for log_probs, values in zip(*offered, strict=True):
        distinct = {v: p for p, v in zip(log_probs, values, strict=True) if p > RULED_OUT}
        yield sorted(((p, v) for v, p in distinct.items()), key=lambda pair: -pair[0])[:count]


class _SketchStage:
    """A hypothesis's state is the language's."""

    def __init__(self, decoder: Decoder, rows: Sequence[int]) -> None:
        self.decoder, self.memory = decoder, decoder.memory(rows, "sketch_state")

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> Iterable[Iterable[Option]]:
        memory, written = follow(self.memory, alive), len(alive[0].choices)
        inputs = after_tokens([h.choices[-1] if written else END for h in alive])
        inputs |= self.decoder.shared
        carried, outputs = self.decoder.network.repeat("write_token", memory | inputs, 1)
        self.memory = memory | {"sketch_state": carried["sketch_state"]}
        log_probs = outputs["token_log_probs"][0, :, 0]
        if self.decoder.given:
            rows = zip(alive, log_probs, strict=True)
            return [
                [self.decoder.given_option(h.row, written, row_log_probs)]
                for h, row_log_probs in rows
            ]
        rooms = [self.decoder.limits[h.row] - written for h in alive]
        options = partial(token_options, self.decoder.grammar)
        return map(options, log_probs, [h.state for h in alive], rooms)


class FillStage:
    """All sketches of a row share its beam. A hypothesis's state is its sketch's count of holes."""

    least_routes = LEAST_ROUTES

    def __init__(self, decoder: TwoStageDecoder, sketches: Sequence[Hypothesis]) -> None:
        self.decoder, self.hole = decoder, 0
        holes = [decoder.grammar.count_holes(sketch.choices) for sketch in sketches]
        self.starts = [
            sketch._replace(parent=index, state=count or None)
            for index, (sketch, count) in enumerate(zip(sketches, holes, strict=True))
        ]
        if any(holes):
            self.memory = decoder.read_sketches(sketches)

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> Sequence[Iterable[Option]]:
        memory, first_value = follow(self.memory, alive), self.decoder.first_value
        inputs = {
            "value": column([h.choices[-1] - first_value if self.hole else PAD for h in alive]),
            "hole": np.array([self.hole]),
            "count": np.array(max(count, self.least_routes)),
            **self.decoder.shared,
        }
        carried, outputs = self.decoder.network.repeat(self.step(alive), memory | inputs, 1)
        self.memory = memory | {name: carried[name] for name in ("used", "fill_state")}
        self.hole += 1
        return self.options(alive, outputs, count)

    def step(self, alive: Sequence[Hypothesis]) -> str:
        """The network's, that says enough of these hypotheses' next holes."""
        return "fill_hole"

    def options(
        self, alive: Sequence[Hypothesis], outputs: Arrays, count: int
    ) -> Sequence[Iterable[Option]]:
        """Those of each hypothesis, from what the network says of its hole."""
        first_value = self.decoder.first_value
        states = [h.state if self.hole < h.state else None for h in alive]
        return [
            [(log_prob, first_value + value, state) for log_prob, value in offered]
            for offered, state in zip(offered_values(outputs, count), states, strict=True)
        ]
