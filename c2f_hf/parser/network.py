"""The model as decoding sees it: one step at a time, with arrays in and out."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .copying import Source
from .layers import Encoded
from .value_options import Routes, ValueOption, ValueScores, value_options

FIELDS = ("input_ids", "attention_mask", "feature_ids", "span_ends", "aliases")

Memory = Sequence[Any]  # arrays or tensors, each with one entry for every hypothesis


class Guess(NamedTuple):
    sketch: list[int]
    values: list[int]
    log_probs: list[float]  # of both in turn


class Network(Protocol):
    def guess(self, limits: Sequence[int]) -> list[Guess]:
        """Each row's greedy output, as if there were no grammar. Sketches are cut off at `limits`.

        This is a short cut, and a network that gains nothing by it returns no rows.
        """

    def start_sketch(self, rows: Array) -> Memory:
        """The memory of each of these rows before its first token."""

    def sketch_step(self, previous: Array, memory: Memory) -> tuple[Array, Memory]:
        """Log-probabilities `[hypothesis, sketch vocabulary]`, given the tokens before."""

    def start_fill(self, rows: Array, sketches: Sequence[Sequence[int]]) -> Memory:
        """The memory of each sketch, which is for the given row, before its first hole."""

    def fill_step(
        self, hole: int, rows: Array, kinds: Array, previous: Array, memory: Memory, count: int
    ) -> tuple[list[list[ValueOption]], Memory]:
        """Up to `count` values for each hypothesis, best first, given the values before."""


class ScoringNetwork(Network):
    """One whose layers give scores, from which values are then chosen in Python."""

    def __init__(self, model: Any, inputs: Mapping[str, Array]) -> None:
        self.longest = inputs["span_ends"].shape[1]
        self.routes = [
            Routes(*fields, model.config.value_vocab_size, model.config.copy_mode)
            for fields in zip(inputs["span_ends"], inputs["aliases"], strict=True)
        ]

    def guess(self, limits: Sequence[int]) -> list[Guess]:
        return []

    def no_words(self, count: int) -> Array:
        """`[hypothesis, utterance]`, with no word marked. A fill's memory begins with this."""
        return np.zeros((count, self.longest), np.float32)

    def fill_step(
        self, hole: int, rows: Array, kinds: Array, previous: Array, memory: Memory, count: int
    ) -> tuple[list[list[ValueOption]], Memory]:
        routes, marks = [self.routes[row] for row in rows.tolist()], self.no_words(len(rows))
        for k, before in enumerate(previous.tolist()):
            for words in routes[k].words(before):
                marks[k, words] = 1
        used = np.maximum(memory[0], marks)
        scores, after = self.score_values(hole, rows, kinds, previous, marks, used, memory[1:])
        return value_options(scores, routes, kinds.tolist(), count), (used, *after)

    @abstractmethod
    def score_values(
        self,
        hole: int,
        rows: Array,
        kinds: Array,
        previous: Array,
        marks: Array,
        used: Array,
        memory: Memory,
    ) -> tuple[ValueScores, Memory]:
        """`marks` and `used` are the words of the previous value and of all values so far."""


class TorchNetwork(ScoringNetwork):
    """Runs the layers that training runs, on any device."""

    def __init__(self, model: Any, inputs: Mapping[str, Array]) -> None:
        super().__init__(model, inputs)
        self.model = model
        self.source: Source = model._read(**{name: self.tensor(inputs[name]) for name in FIELDS})

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.model.device)

    def start_sketch(self, rows: Array) -> Memory:
        utterance = self.source.encoded.select(self.tensor(rows))
        return *utterance, *(part[0] for part in self.model.sketch_decoder.start(utterance))

    def sketch_step(self, previous: Array, memory: Memory) -> tuple[Array, Memory]:
        utterance, state = Encoded(*memory[:2]), tuple(part[None] for part in memory[2:])
        tokens = self.tensor(previous)[:, None]
        log_probs, _, state = self.model.sketch_decoder(tokens, utterance, state)
        return log_probs[:, 0].numpy(force=True), (*utterance, *(part[0] for part in state))

    def start_fill(self, rows: Array, sketches: Sequence[Sequence[int]]) -> Memory:
        model = self.model
        ids = pad_sequence([self.tensor(sketch) for sketch in sketches], batch_first=True)
        holes, sketch = model.grammar.align(ids), model.sketch_encoder(ids)
        hidden, cell = model.fill_decoder.bridge(self.source.encoded.select(self.tensor(rows)))
        described = model.sketch_encoder.describe_holes(sketch, holes.owners, holes.slots)
        return self.no_words(len(rows)), described, hidden[0], cell[0], *sketch

    def score_values(
        self,
        hole: int,
        rows: Array,
        kinds: Array,
        previous: Array,
        marks: Array,
        used: Array,
        memory: Memory,
    ) -> tuple[ValueScores, Memory]:
        described, hidden, cell, *sketch = memory
        kind, value, marked, seen = (
            self.tensor(x)[:, None] for x in (kinds, previous, marks, used)
        )
        decoder, source = self.model.fill_decoder, self.source.select(self.tensor(rows))
        states, self.features, (hidden, cell) = decoder(
            described[:, hole, None],
            decoder.embed(value, marked, source.encoded),
            source.encoded,
            Encoded(*sketch) if sketch else None,
            (hidden[None], cell[None]),
        )
        found = self.model.copy_gate(states, self.features, kind, source, marked, seen)
        scores = [getattr(found, name)[:, 0].numpy(force=True) for name in ValueScores._fields]
        return ValueScores(*scores), (described, hidden[0], cell[0], *sketch)
