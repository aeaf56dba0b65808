"""The model as decoding sees it: one step at a time, with arrays in and out."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .copying import Source
from .layers import Encoded
from .value_options import ValueScores

FIELDS = ("input_ids", "attention_mask", "feature_ids", "span_ends", "aliases")

Memory = Sequence[Any]  # arrays or tensors, each with one entry for every hypothesis


class Network(Protocol):
    def start_sketch(self) -> Memory:
        """The memory of each row before its first token."""

    def sketch_step(self, previous: np.ndarray, memory: Memory) -> tuple[np.ndarray, Memory]:
        """Log-probabilities `[hypothesis, sketch vocabulary]`, given the tokens before."""

    def start_fill(self, rows: np.ndarray, sketches: Sequence[Sequence[int]]) -> Memory:
        """The memory of each sketch, which is for the given row, before its first hole."""

    def fill_step(
        self,
        hole: int,
        rows: np.ndarray,
        kinds: np.ndarray,
        previous: np.ndarray,
        marks: np.ndarray,
        used: np.ndarray,
        memory: Memory,
    ) -> tuple[ValueScores, Memory]:
        """`marks` and `used` are the words of the previous value and of all values so far."""


class TorchNetwork:
    """Runs the layers that training runs, on any device."""

    def __init__(self, model: Any, inputs: Mapping[str, np.ndarray]) -> None:
        self.model = model
        self.source: Source = model._read(**{name: self.tensor(inputs[name]) for name in FIELDS})

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.model.device)

    def start_sketch(self) -> Memory:
        utterance = self.source.encoded
        return *utterance, *(part[0] for part in self.model.sketch_decoder.start(utterance))

    def sketch_step(self, previous: np.ndarray, memory: Memory) -> tuple[np.ndarray, Memory]:
        utterance, state = Encoded(*memory[:2]), tuple(part[None] for part in memory[2:])
        tokens = self.tensor(previous)[:, None]
        log_probs, _, state = self.model.sketch_decoder(tokens, utterance, state)
        return log_probs[:, 0].numpy(force=True), (*utterance, *(part[0] for part in state))

    def start_fill(self, rows: np.ndarray, sketches: Sequence[Sequence[int]]) -> Memory:
        model = self.model
        ids = pad_sequence([self.tensor(sketch) for sketch in sketches], batch_first=True)
        holes, sketch = model.grammar.align(ids), model.sketch_encoder(ids)
        hidden, cell = model.fill_decoder.bridge(self.source.encoded.select(self.tensor(rows)))
        described = model.sketch_encoder.describe_holes(sketch, holes.owners, holes.slots)
        return described, hidden[0], cell[0], *sketch

    def fill_step(
        self,
        hole: int,
        rows: np.ndarray,
        kinds: np.ndarray,
        previous: np.ndarray,
        marks: np.ndarray,
        used: np.ndarray,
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
