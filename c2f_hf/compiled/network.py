"""The compiled steps, behind the interface that the parser's search calls."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array

from ..parser.layers import UtteranceEncoder
from ..parser.network import FIELDS, Guess, Memory
from ..parser.tokenization_base import stack
from ..parser.value_options import ValueOption
from . import steps
from .greedy import fill_sketches, write_sketches
from .layers import bridge
from .weights import Weights

_LONGEST_GUESS = 256  # tokens of a sketch; room is set aside for them


class CompiledNetwork:
    def __init__(self, weights: Weights, model: Any, inputs: Mapping[str, Array]) -> None:
        self.weights = weights
        ids, mask, features, ends, aliases = (np.asarray(inputs[k], np.int64, "C") for k in FIELDS)
        lengths = mask.sum(1)
        if type(model.utterance_encoder) is UtteranceEncoder:
            words = steps.read_utterances(weights.utterance_encoder, ids, features, lengths)
        else:
            encoded = model._read(**{k: torch.as_tensor(inputs[k]) for k in FIELDS}).encoded
            words = encoded.states[encoded.mask].float().numpy()
        self.source = steps.Source(words, _bounds(lengths), ends, aliases)

    def guess(self, limits: Sequence[int]) -> list[Guess]:
        weights, longest = self.weights, np.array([min(n, _LONGEST_GUESS) for n in limits])
        tokens, token_scores, lengths = write_sketches(
            weights.sketch_bridge, weights.sketch_decoder, self.source, longest
        )
        fill = weights.sketch_encoder, weights.fill_bridge, weights.fill_decoder, weights.copy_gate
        values, value_scores, bounds = (
            part.tolist() for part in fill_sketches(*fill, self.source, tokens, lengths)
        )
        return [
            Guess(
                tokens[row, :length].tolist(),
                values[bounds[row] : bounds[row + 1]],
                token_scores[row, :length].tolist() + value_scores[bounds[row] : bounds[row + 1]],
            )
            for row, length in enumerate(lengths.tolist())
        ]

    def start_sketch(self, rows: Array) -> Memory:
        state, tracked = steps.start_sketch(self.weights.sketch_bridge, self.source, rows)
        return rows, *state, *tracked

    def sketch_step(self, previous: Array, memory: Memory) -> tuple[Array, Memory]:
        log_probs, state, tracked = steps.sketch_step(
            self.weights.sketch_decoder, self.source, memory[0], previous, memory[1:3], memory[3:]
        )
        return log_probs, (memory[0], *state, *tracked)

    def start_fill(self, rows: Array, sketches: Sequence[Sequence[int]]) -> Memory:
        lengths, source = np.array([len(sketch) for sketch in sketches]), self.source
        self.holes, _, counts = steps.read_sketches(
            self.weights.sketch_encoder, stack(sketches), lengths
        )
        used = np.zeros((len(rows), source.span_ends.shape[1]), np.float32)
        state = bridge(self.weights.fill_bridge, source.words, source.bounds, rows)
        return _bounds(counts)[:-1], used, *state

    def fill_step(
        self, hole: int, rows: Array, kinds: Array, previous: Array, memory: Memory, count: int
    ) -> tuple[list[list[ValueOption]], Memory]:
        (first_holes, used), state, weights = memory[:2], memory[2:], self.weights
        holes = self.holes[first_holes + hole]
        features, state, marks = steps.fill_step(
            weights.fill_decoder, self.source, rows, holes, previous, used, state
        )
        log_probs, values = steps.choose_values(
            weights.copy_gate, self.source, rows, kinds, state[0], features, marks, used, count
        )
        options = [
            [option for option in zip(*own, strict=True) if option[1] >= 0]
            for own in zip(log_probs.tolist(), values.tolist(), strict=True)
        ]
        return options, (first_holes, used, *state)


def _bounds(lengths: Array) -> Array:
    return np.array([0, *accumulate(lengths.tolist())])
