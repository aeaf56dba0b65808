"""The layers of `layers.py` and `copying.py` again, for quick decoding on a CPU.

A decoding step is so small that calling a torch operator costs more than running it. The arrays
here are views of the model's weights, taken afresh for each batch, so they can't go stale.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from numpy import ndarray as Array

from .copying import REACH
from .layers import IMPOSSIBLE, MOST_SLOTS, UtteranceEncoder
from .network import FIELDS, Memory
from .value_options import ValueScores
from .vocabulary import PAD


def runs_in_numpy(model: Any) -> bool:
    config, weight = model.config, model.copy_gate.gate.weight
    is_usual = config.read_whole_sketch and not (config.one_stage or config.attend_to_sketch)
    return is_usual and torch.is_tensor(weight) and weight.is_cpu and weight.dtype == torch.float32


class NumpyNetwork:
    def __init__(self, model: Any, inputs: Mapping[str, Array]) -> None:
        self.grammar, self.tracks = model.grammar, model.config.track_attention
        self.weights = dict(_views(model, ""))
        mask, ends = inputs["attention_mask"].astype(bool), inputs["span_ends"]
        if type(model.utterance_encoder) is UtteranceEncoder:
            table = self.weights["utterance_encoder.embedding.weight"]
            words = table[inputs["input_ids"][mask]] + table[inputs["feature_ids"][mask]].sum(1)
            self.words = np.zeros((*mask.shape, model.config.hidden_size), np.float32)
            self.words[mask] = self._bilstm("utterance_encoder.lstm", words, mask.sum(1))
        else:
            source = model._read(**{name: torch.as_tensor(inputs[name]) for name in FIELDS})
            self.words = source.encoded.states.float().numpy()
        self.padding = _penalty(mask)
        self.summary = (self.words + self.padding[..., None]).max(1)
        self.can_start = ends[..., 0] < ends[..., 1]
        self.word_styles = self._linear("copy_gate.word_style", self.words)
        self.inadmissible = _penalty(model.copy_gate.value_kinds.numpy())

    def start_sketch(self) -> Memory:
        hidden, cell = self._bridge("sketch_decoder.bridge", self.summary)
        half = hidden.shape[1] // 2
        tracked = (hidden[:, :half], cell[:, :half]) if self.tracks else ()
        return self.words, self.padding, hidden, cell, *tracked

    def sketch_step(self, previous: Array, memory: Memory) -> tuple[Array, Memory]:
        words, padding, hidden, cell, *tracked = memory
        inputs = self.weights["sketch_decoder.embedding.weight"][previous]
        if tracked:
            tracked = [*self._lstm("sketch_decoder.tracker.lstm", inputs, *tracked)]
            query = self._linear("sketch_decoder.tracker.query", tracked[0])
            inputs = _join(tracked[0], _attend(query, words, padding))
        hidden, cell = self._lstm("sketch_decoder.lstm", inputs, hidden, cell)
        both = _join(hidden, _attend(hidden, words, padding))
        features = np.tanh(self._linear("sketch_decoder.combine", both))
        log_probs = _log_softmax(self._linear("sketch_decoder.output", features))
        return log_probs, (words, padding, hidden, cell, *tracked)

    def start_fill(self, rows: Array, sketches: Sequence[Sequence[int]]) -> Memory:
        distinct = {sketch: k for k, sketch in enumerate(dict.fromkeys(map(tuple, sketches)))}
        lengths = np.array([len(sketch) for sketch in distinct])
        tokens = self.weights["sketch_encoder.embedding.weight"][list(chain(*distinct))]
        states = self._bilstm("sketch_encoder.lstm", tokens, lengths)

        slots: list[int] = []
        owners, firsts, offset = [], [], 0
        for sketch in distinct:
            firsts.append(len(slots))
            for owner, slot, _ in self.grammar.holes(sketch):
                owners.append(offset + owner)
                slots.append(min(slot, MOST_SLOTS - 1))
            offset += len(sketch)
        self.holes = states[owners] + self.weights["sketch_encoder.slot_embedding.weight"][slots]
        first_holes = np.array([firsts[distinct[tuple(sketch)]] for sketch in sketches])
        bridged = self._bridge("fill_decoder.bridge", self.summary[rows])
        return self.words[rows], self.padding[rows], first_holes, *bridged

    def fill_step(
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
        linear, table = self._linear, self.weights["fill_decoder.embedding.weight"]
        copied = (marks[:, None] @ words)[:, 0] / np.maximum(marks.sum(1, keepdims=True), 1)
        value = table[np.where(previous < len(table), previous, PAD)]
        value += linear("fill_decoder.read_copy", copied)
        holes = self.holes[first_holes + hole]
        hidden, cell = self._lstm("fill_decoder.lstm", _join(holes, value), hidden, cell)
        context = _attend(hidden, words, padding)
        features = np.tanh(linear("fill_decoder.combine", _join(hidden, holes, context)))

        both, can_start = _join(hidden, features), self.can_start[rows, :, kinds]
        history = linear("copy_gate.history", both)
        start = _match(linear("copy_gate.start", both), words) + used * history[:, -1:]
        border = np.zeros((len(rows), REACH), np.float32)
        nearby = np.arange(marks.shape[1])[:, None] + np.arange(2 * REACH + 1)
        start += _match(history[:, :-1], _join(border, marks, border)[:, nearby])
        vocabulary = linear("copy_gate.vocabulary.1", linear("copy_gate.vocabulary.0", features))
        vocabulary += self.inadmissible[kinds]
        style = linear("copy_gate.hole_style", features)[:, None] + self.word_styles[rows]
        scores = ValueScores(
            gate=linear("copy_gate.gate", both)[:, 0] + _penalty(can_start.max(1)),
            vocabulary=_log_softmax(vocabulary),
            start=_log_softmax(start + _penalty(can_start)),
            stop=_match(linear("copy_gate.stop", features), words),
            style=_log_softmax(style),
        )
        return scores, (words, padding, first_holes, hidden, cell)

    def _linear(self, name: str, inputs: Array) -> Array:
        outputs = inputs @ self.weights[name + ".weight"].T
        if (bias := self.weights.get(name + ".bias")) is not None:
            outputs += bias
        return outputs

    def _bridge(self, name: str, summary: Array) -> tuple[Array, Array]:
        state, size = self._linear(name, summary), summary.shape[1]
        return np.tanh(state[:, :size]), state[:, size:]

    def _project(self, lstm: str, inputs: Array) -> Array:
        gates = inputs @ self.weights[lstm + ".weight_ih_l0"].T
        gates += self.weights[lstm + ".bias_ih_l0"] + self.weights[lstm + ".bias_hh_l0"]
        return gates

    def _lstm(self, name: str, inputs: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
        gates = self._project(name, inputs)
        gates += hidden @ self.weights[name + ".weight_hh_l0"].T
        return _cell(gates, cell)

    def _bilstm(self, name: str, inputs: Array, lengths: Array) -> Array:
        """States for sequences that are laid end to end. Both directions step together."""
        order = (-lengths).argsort()
        steps, ranks = (np.arange(lengths[order[0]])[:, None] < lengths[order]).nonzero()
        ends = lengths.cumsum()
        rightward = (ends - lengths)[order][ranks] + steps
        leftward = ends[order][ranks] - 1 - steps
        lstms = {name + ".rightward": rightward, name + ".leftward": leftward}
        gates = np.stack([self._project(lstm, inputs[at]) for lstm, at in lstms.items()])
        recurrent = np.stack([self.weights[lstm + ".weight_hh_l0"] for lstm in lstms]).mT

        size, done = recurrent.shape[1], 0
        states = np.empty((2, len(inputs), size), np.float32)
        hidden = cell = np.zeros((2, len(lengths), size), np.float32)
        for going in np.bincount(steps).tolist():
            now, done = slice(done, done + going), done + going
            hidden, cell = _cell(gates[:, now] + hidden[:, :going] @ recurrent, cell[:, :going])
            states[:, now] = hidden
        outputs = np.empty((len(inputs), 2 * size), np.float32)
        outputs[rightward, :size], outputs[leftward, size:] = states
        return outputs


def _views(module: torch.nn.Module, prefix: str) -> list[tuple[str, Array]]:
    """As `named_parameters`, which takes several times as long."""
    found = [(prefix + k, v.data.numpy()) for k, v in module._parameters.items() if v is not None]
    for name, child in module._modules.items():
        if child is not None:
            found += _views(child, f"{prefix}{name}.")
    return found


def _cell(gates: Array, cell: Array) -> tuple[Array, Array]:
    size = cell.shape[-1]
    update = np.tanh(gates[..., 2 * size : 3 * size])
    gates *= 0.5
    np.tanh(gates, out=gates)
    gates *= 0.5
    gates += 0.5  # σ(x) = (tanh(x / 2) + 1) / 2
    update *= gates[..., :size]
    update += gates[..., size : 2 * size] * cell
    return gates[..., 3 * size :] * np.tanh(update), update


def _match(queries: Array, keys: Array) -> Array:
    return (keys @ queries[..., None])[..., 0]


def _attend(queries: Array, words: Array, padding: Array) -> Array:
    scores = _match(queries, words) + padding
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return (weights[:, None] @ words)[:, 0]


def _log_softmax(scores: Array) -> Array:
    scores -= scores.max(-1, keepdims=True)
    scores -= np.log(np.exp(scores).sum(-1, keepdims=True))
    return scores


def _penalty(allowed: Array) -> Array:
    return ~allowed * np.float32(IMPOSSIBLE)


def _join(*parts: Array) -> Array:
    return np.concatenate(parts, -1)
