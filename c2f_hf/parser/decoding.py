"""Two-stage decoding: the best sketches token by token, then their best fills hole by hole."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .beam_search import Beams, Hypothesis, Option, is_unbeatable
from .errors import InputError
from .grammar import Grammar
from .language import State
from .network import Memory, Network
from .vocabulary import END, PAD


class Decoder:
    """Decodes one batch. A result's `choices` have the form of the tokenizer's `labels`."""

    def __init__(
        self, network: Network, model: Any, inputs: Mapping[str, np.ndarray], limits: list[int]
    ) -> None:
        self.network, self.limits = network, limits  # the longest sketch for each row
        self.grammar: Grammar = model.grammar
        self.first_value = len(self.grammar.vocabulary)
        self.given: list[list[int]] | None = None  # the caller's sketches
        if "sketch_ids" in inputs:
            self.given = [row[row != PAD].tolist() for row in inputs["sketch_ids"]]

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        """Each row's `keep` best outputs, ranked by log p(a | x) + log p(y | x, a)."""
        rows, first_width = range(len(self.limits)), width if keep > 1 else 1
        found = self._guess() if first_width == 1 else [[] for _ in rows]
        self._improve(found, [row for row in rows if not found[row]], first_width, keep)
        if not all(found):
            raise InputError("the model gives no output a chance: its weights are damaged")
        if width > first_width:
            # Mostly the greedy output beats all that it passed over, and beams would find nothing.
            self._improve(found, [r for r in rows if not is_unbeatable(*found[r])], width, keep)
        return found

    def _guess(self) -> list[list[Hypothesis]]:
        """The greedy outputs that come out the same without the grammar, as nearly all do."""
        found: list[list[Hypothesis]] = [[] for _ in self.limits]
        guesses = self.network.guess(self.limits) if self.given is None else []
        for row, (sketch, values, log_probs) in enumerate(guesses):
            score = sum(log_probs)
            if score > -math.inf and self.grammar.accepts(sketch, self.limits[row]):
                choices = (*sketch, *[self.first_value + value for value in values])
                found[row] = [Hypothesis(score, row, row, choices, tuple(log_probs), None)]
        return found

    def _improve(
        self, found: list[list[Hypothesis]], rows: list[int], width: int, keep: int
    ) -> None:
        """Search these rows for better outputs than those `found`."""
        if rows:
            floors = [own[0].score if own else -math.inf for own in found]
            for row, better in enumerate(self._search(Beams(width, floors), rows, keep)):
                found[row] = better or found[row]

    def _search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        if self.given is None:
            starts = [Hypothesis(0.0, r, k, (), (), self.grammar.start) for k, r in enumerate(rows)]
            found = beams.run(_SketchStage(self, rows), starts, beams.width)
            sketches = [sketch for row in found for sketch in row]
        else:
            given = [(row, tuple(self.given[row])) for row in rows]
            sketches = [Hypothesis(0.0, row, row, s, (0.0,) * len(s), None) for row, s in given]
        fill = _FillStage(self, sketches)
        return beams.run(fill, fill.starts, keep)

    def token_options(self, log_probs: np.ndarray, state: State, room: int) -> Iterator[Option]:
        """The tokens that the language allows and that leave room to close, likeliest first."""
        token = None
        for token, after in self.grammar.allowed(state, map(int, (-log_probs).argsort()), room):
            yield log_probs.item(token), token, after
        if token is None:
            raise RuntimeError(f"the {self.grammar.language.name} language allows no token")


def follow(memory: Memory, alive: Sequence[Hypothesis]) -> Memory:
    """The memory of each hypothesis, which is its parent's."""
    parents = [hypothesis.parent for hypothesis in alive]
    if parents == list(range(len(memory[0]))):
        return memory
    index = np.array(parents)
    return tuple(part[index] for part in memory)


class _SketchStage:
    """A hypothesis's state is the language's."""

    def __init__(self, decoder: Decoder, rows: Sequence[int]) -> None:
        self.decoder, self.memory = decoder, decoder.network.start_sketch(np.array(rows))

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> Iterator[Iterator[Option]]:
        written = len(alive[0].choices)
        previous = np.array([h.choices[-1] if written else END for h in alive])
        log_probs, self.memory = self.decoder.network.sketch_step(
            previous, follow(self.memory, alive)
        )
        rooms = [self.decoder.limits[h.row] - written for h in alive]
        return map(self.decoder.token_options, log_probs, [h.state for h in alive], rooms)


class _FillStage:
    """All sketches of a row share its beam. A hypothesis's state is its sketch's kinds of hole."""

    def __init__(self, decoder: Decoder, sketches: Sequence[Hypothesis]) -> None:
        self.decoder, self.hole = decoder, 0
        holes = [decoder.grammar.holes(sketch.choices) for sketch in sketches]
        self.starts = [
            sketch._replace(parent=index, state=[kind for _, _, kind in own] or None)
            for index, (sketch, own) in enumerate(zip(sketches, holes, strict=True))
        ]
        if any(holes):
            rows = np.array([sketch.row for sketch in sketches])
            self.memory = decoder.network.start_fill(rows, [s.choices for s in sketches])

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> list[list[Option]]:
        decoder, first_value = self.decoder, self.decoder.first_value
        rows = np.array([h.row for h in alive])
        kinds = np.array([h.state[self.hole] for h in alive])
        previous = np.array([h.choices[-1] - first_value if self.hole else PAD for h in alive])
        options, self.memory = decoder.network.fill_step(
            self.hole, rows, kinds, previous, follow(self.memory, alive), count
        )
        self.hole += 1
        states = [h.state if self.hole < len(h.state) else None for h in alive]
        return [
            [(log_prob, first_value + value, state) for log_prob, value in own]
            for own, state in zip(options, states, strict=True)
        ]
