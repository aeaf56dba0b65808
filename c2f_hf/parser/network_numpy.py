"""The steps of `layers.py` and `copying.py` again in NumPy, quick with no compiler."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import torch
from numpy import ndarray as Array

from .copying import REACH
from .layers import IMPOSSIBLE, MOST_SLOTS, UtteranceEncoder
from .layers_numpy import Linear, attend, log_softmax, match, tanh, twin
from .network import FIELDS, Memory, ScoringNetwork
from .value_options import ValueScores
from .vocabulary import PAD

Item = TypeVar("Item", bound=Hashable)


def runs_in_numpy(model: Any) -> bool:
    config, weight = model.config, model.copy_gate.gate.weight
    is_usual = config.read_whole_sketch and not (config.one_stage or config.attend_to_sketch)
    return is_usual and torch.is_tensor(weight) and weight.is_cpu and weight.dtype == torch.float32


def has_twins(model: Any) -> bool:
    """False if a layer works out its weight as it runs, as a pruned one does."""
    parts = [model.sketch_decoder, model.sketch_encoder, model.fill_decoder, model.copy_gate]
    try:
        return all(map(twin, [*parts, model.utterance_encoder.lstm]))
    except AttributeError:
        return False


class NumpyNetwork(ScoringNetwork):
    def __init__(self, model: Any, inputs: Mapping[str, Array]) -> None:
        super().__init__(model, inputs)
        self.grammar = model.grammar
        self.sketch_decoder, self.sketch_encoder, self.fill_decoder, self.copy_gate = map(
            twin, (model.sketch_decoder, model.sketch_encoder, model.fill_decoder, model.copy_gate)
        )
        mask, ends = inputs["attention_mask"].astype(bool), inputs["span_ends"]
        if type(model.utterance_encoder) is UtteranceEncoder:
            encoder = twin(model.utterance_encoder)
            ids = _join(inputs["input_ids"][..., None], inputs["feature_ids"])[mask]
            distinct, words = _distinct(map(tuple, ids.tolist()))
            table = encoder.embedding[np.array(distinct).T].sum(0)
            states = encoder.lstm(table, words, mask.sum(1))
            self.words = np.zeros((*mask.shape, states.shape[1]), np.float32)
            self.words[mask] = states
        else:
            source = model._read(**{name: torch.as_tensor(inputs[name]) for name in FIELDS})
            self.words = source.encoded.states.float().numpy()
        self.padding = _penalty(mask)
        self.summary = (self.words + self.padding[..., None]).max(1)
        self.cannot_start = _penalty(ends[..., 0] < ends[..., 1])
        self.word_styles = self.words @ self.copy_gate.word_style.weight
        self.inadmissible = _penalty(model.copy_gate.value_kinds.numpy())

    def start_sketch(self, rows: Array) -> Memory:
        hidden, cell = _bridge(self.sketch_decoder.bridge, self.summary[rows])
        half, tracks = hidden.shape[1] // 2, hasattr(self.sketch_decoder, "tracker")
        tracked = (hidden[:, :half], cell[:, :half]) if tracks else ()
        return self.words[rows], self.padding[rows], hidden, cell, *tracked

    def sketch_step(self, previous: Array, memory: Memory) -> tuple[Array, Memory]:
        words, padding, hidden, cell, *tracked = memory
        decoder = self.sketch_decoder
        inputs = decoder.embedding.take(previous, 0)
        if tracked:
            tracked = decoder.tracker.lstm(inputs, *tracked)
            inputs = _join(tracked[0], attend(decoder.tracker.query(tracked[0]), words, padding))
        hidden, cell = decoder.lstm(inputs, hidden, cell)
        features = tanh(decoder.combine(_join(hidden, attend(hidden, words, padding))))
        return log_softmax(decoder.output(features)), (words, padding, hidden, cell, *tracked)

    def start_fill(self, rows: Array, sketches: Sequence[Sequence[int]]) -> Memory:
        encoder = self.sketch_encoder
        distinct, places = _distinct(map(tuple, sketches))
        ids, tokens = _distinct(chain(*distinct))
        lengths = np.array([len(sketch) for sketch in distinct])
        states = encoder.lstm(encoder.embedding[ids], tokens, lengths)

        slots: list[int] = []
        owners, firsts, offset = [], [], 0
        for sketch in distinct:
            firsts.append(len(slots))
            for owner, slot, _ in self.grammar.holes(sketch):
                owners.append(offset + owner)
                slots.append(min(slot, MOST_SLOTS - 1))
            offset += len(sketch)
        self.holes = states[owners] + encoder.slot_embedding[slots]
        bridged = _bridge(self.fill_decoder.bridge, self.summary[rows])
        own = self.words[rows], self.padding[rows], np.array(firsts)[places]
        return self.no_words(len(rows)), *own, *bridged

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
        words, padding, first_holes, hidden, cell = memory
        decoder, copy = self.fill_decoder, self.copy_gate
        value = decoder.embedding[np.where(previous < len(decoder.embedding), previous, PAD)]
        shares = marks / np.maximum(marks.sum(1, keepdims=True), 1)
        value += decoder.read_copy((shares[:, None] @ words)[:, 0])
        holes = self.holes.take(first_holes + hole, 0)
        hidden, cell = decoder.lstm(_join(holes, value), hidden, cell)
        features = tanh(decoder.combine(_join(hidden, holes, attend(hidden, words, padding))))

        both, cannot_start = _join(hidden, features), self.cannot_start[rows, :, kinds]
        history = copy.history(both)
        start = match(copy.start(both), words) + used * history[:, -1:]
        border = np.zeros((len(rows), REACH), np.float32)
        nearby = np.arange(marks.shape[1])[:, None] + np.arange(2 * REACH + 1)
        start += match(history[:, :-1], _join(border, marks, border).take(nearby, 1))
        narrow, widen = copy.vocabulary
        scores = ValueScores(
            gate=copy.gate(both)[:, 0] + cannot_start.max(1),
            vocabulary=log_softmax(widen(narrow(features)) + self.inadmissible.take(kinds, 0)),
            start=log_softmax(start + cannot_start),
            stop=match(copy.stop(features), words),
            style=log_softmax(copy.hole_style(features)[:, None] + self.word_styles.take(rows, 0)),
        )
        return scores, (words, padding, first_holes, hidden, cell)


def _distinct(items: Iterable[Item]) -> tuple[list[Item], Array]:
    """The different items, so that each is worked on once, and every item's place among them."""
    places: dict[Item, int] = {}
    index = np.array([places.setdefault(item, len(places)) for item in items])
    return list(places), index


def _bridge(layer: Linear, summary: Array) -> tuple[Array, Array]:
    state, size = layer(summary), summary.shape[1]
    return tanh(state[:, :size]), state[:, size:]


def _penalty(allowed: Array) -> Array:
    return ~allowed * np.float32(IMPOSSIBLE)


def _join(*parts: Array) -> Array:
    return np.concatenate(parts, -1)
