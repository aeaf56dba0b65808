"""Two-stage decoding: the best sketches token by token, then their best fills hole by hole."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .beam_search import Beams, Hypothesis, Option
from .errors import InputError
from .grammar import Grammar
from .language import State
from .network import Memory, Network
from .value_options import Routes, value_options
from .vocabulary import END, PAD


class Decoder:
    """Decodes one batch. A result's `choices` have the form of the tokenizer's `labels`."""

    def __init__(
        self, network: Network, model: Any, inputs: Mapping[str, np.ndarray], limits: list[int]
    ) -> None:
        self.network, self.limits = network, limits  # the longest sketch for each row
        self.grammar: Grammar = model.grammar
        self.first_value = len(self.grammar.vocabulary)
        self.span_ends = inputs["span_ends"]
        self.routes = [
            Routes(*fields, model.config.value_vocab_size, model.config.copy_mode)
            for fields in zip(self.span_ends, inputs["aliases"], strict=True)
        ]
        self.given: list[list[int]] | None = None  # the caller's sketches
        if "sketch_ids" in inputs:
            self.given = [row[row != PAD].tolist() for row in inputs["sketch_ids"]]

    def decode(self, width: int, keep: int) -> list[list[Hypothesis]]:
        """Each row's `keep` best outputs, ranked by log p(a | x) + log p(y | x, a)."""
        rows = range(len(self.routes))
        beams = Beams(width if keep > 1 else 1, [-math.inf for _ in rows], watch=width > 1)
        found = self._search(beams, rows, keep)
        if not all(found):
            raise InputError("the model gives no output a chance: its weights are damaged")
        # Mostly the greedy output beats all that it passed over, and more beams would find nothing.
        open_rows = [row for row in rows if beams.passed_over[row] > found[row][0].score]
        if width > beams.width and open_rows:
            wider = self._search(Beams(width, [best.score for (best,) in found]), open_rows, keep)
            found = [better or greedy for better, greedy in zip(wider, found, strict=True)]
        return found

    def _search(self, beams: Beams, rows: Sequence[int], keep: int) -> list[list[Hypothesis]]:
        if self.given is None:
            starts = [Hypothesis(0.0, row, row, (), (), self.grammar.start) for row in rows]
            found = beams.run(_SketchStage(self), starts, beams.width)
            sketches = [sketch for row in found for sketch in row]
        else:
            given = [(row, tuple(self.given[row])) for row in rows]
            sketches = [Hypothesis(0.0, row, row, s, (0.0,) * len(s), None) for row, s in given]
        fill = _FillStage(self, sketches)
        return beams.run(fill, fill.starts, keep)

    def token_options(
        self, log_probs: np.ndarray, states: Sequence[State], rooms: Sequence[int], count: int
    ) -> list[list[Option]]:
        """The likeliest tokens that the language allows and that leave room to close the sketch."""
        if count == 1:
            ranked = log_probs.argmax(-1)[:, None]  # nearly always allowed, which saves the sort
        else:
            ranked = (-log_probs).argsort(-1)[:, : 3 * count]
        options = []
        for k, likeliest in enumerate(ranked.tolist()):
            state, room = states[k], rooms[k]
            allowed = self.grammar.allowed(state, likeliest, room, count)
            if len(allowed) < count:
                allowed = self.grammar.allowed(
                    state, (-log_probs[k]).argsort().tolist(), room, count
                )
            if not allowed:
                raise RuntimeError(f"the {self.grammar.language.name} language allows no token")
            options.append([(log_probs.item(k, token), token, after) for token, after in allowed])
        return options

    def mark(self, alive: Sequence[Hypothesis], values: Sequence[int]) -> np.ndarray:
        """`[hypothesis, utterance]`: 1 on the words of every occurrence of each value."""
        marks = np.zeros((len(alive), self.span_ends.shape[1]), np.float32)
        for k, value in enumerate(values):
            for words in self.routes[alive[k].row].words(value):
                marks[k, words] = 1
        return marks


def follow(memory: Memory, alive: Sequence[Hypothesis]) -> Memory:
    """The memory of each hypothesis, which is its parent's."""
    parents = [hypothesis.parent for hypothesis in alive]
    if parents == list(range(len(memory[0]))):
        return memory
    index = np.array(parents)
    return tuple(part[index] for part in memory)


class _SketchStage:
    """A hypothesis's state is the language's."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self.memory = decoder, decoder.network.start_sketch()

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> list[list[Option]]:
        written = len(alive[0].choices)
        previous = np.array([h.choices[-1] if written else END for h in alive])
        log_probs, self.memory = self.decoder.network.sketch_step(
            previous, follow(self.memory, alive)
        )
        rooms = [self.decoder.limits[h.row] - written for h in alive]
        return self.decoder.token_options(log_probs, [h.state for h in alive], rooms, count)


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
            used = np.zeros((len(rows), decoder.span_ends.shape[1]), np.float32)
            ids = [sketch.choices for sketch in sketches]
            self.memory = (used, *decoder.network.start_fill(rows, ids))

    def __call__(self, alive: Sequence[Hypothesis], count: int) -> list[list[Option]]:
        decoder, first_value = self.decoder, self.decoder.first_value
        rows, kinds = [h.row for h in alive], [h.state[self.hole] for h in alive]
        previous = [h.choices[-1] - first_value if self.hole else PAD for h in alive]
        marks = decoder.mark(alive, previous)
        used, *memory = follow(self.memory, alive)
        used = np.maximum(used, marks)
        scores, after = decoder.network.fill_step(
            self.hole, np.array(rows), np.array(kinds), np.array(previous), marks, used, memory
        )
        self.memory, self.hole = (used, *after), self.hole + 1

        options = value_options(scores, [decoder.routes[row] for row in rows], kinds, count)
        states = [h.state if self.hole < len(h.state) else None for h in alive]
        return [
            [(log_prob, first_value + value, state) for log_prob, value in own]
            for own, state in zip(options, states, strict=True)
        ]
