"""Torch's layers again in NumPy, on views of the same weights.

One utterance's step is so small that calling a torch operator costs more than running it. Only
larger arrays are lent to torch, for its kernels and threads.
"""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy import ndarray as Array
from torch import nn

from .layers import BiLSTM as TorchBiLSTM

_LARGE = 4_096  # elements

_twins: WeakKeyDictionary[nn.Module, tuple[list[int], Any]] = WeakKeyDictionary()


def twin(module: nn.Module) -> Any:
    """The module's layers under their own names, with an embedding as its table.

    Views follow every change in place, so they are made anew only when a weight has moved.
    """
    addresses, known = _addresses(module), _twins.get(module)
    if known is None or known[0] != addresses:
        known = _twins[module] = addresses, _new_twin(module)
    return known[1]


def _addresses(module: Any) -> list[int]:
    """`parameters()` takes several times as long."""
    found, modules = [], [module]
    for part in modules:
        if part is not None:
            found += part._parameters.values()
            modules += part._modules.values()
    return [weight.data_ptr() for weight in found if weight is not None]


def _new_twin(module: nn.Module) -> Any:
    if isinstance(module, nn.Embedding):
        return _view(module, "weight")
    for kind, same in ((nn.Linear, Linear), (nn.LSTM, LSTM), (TorchBiLSTM, BiLSTM)):
        if isinstance(module, kind):
            return same(module)
    parts = {name: _new_twin(part) for name, part in module.named_children()}
    return list(parts.values()) if isinstance(module, nn.Sequential) else SimpleNamespace(**parts)


def _view(module: nn.Module, name: str) -> Array:
    return module.get_parameter(name).data.numpy()


class Linear:
    def __init__(self, module: Any, suffix: str = "") -> None:
        self.weight = _view(module, "weight" + suffix).T
        self.bias = None if module.bias is None else _view(module, "bias" + suffix)[None]

    def __call__(self, inputs: Array) -> Array:
        outputs = inputs.dot(self.weight) if len(inputs) == 1 else _product(inputs, self.weight)
        if self.bias is not None:
            outputs += self.bias
        return outputs


class LSTM:
    """One step."""

    def __init__(self, module: Any) -> None:
        self.from_input, self.from_state = Linear(module, "_ih_l0"), Linear(module, "_hh_l0")

    def __call__(self, inputs: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
        gates = self.from_input(inputs)
        gates += self.from_state(hidden)
        return _cell(gates, cell)


class BiLSTM:
    def __init__(self, module: Any) -> None:
        self.lstms = LSTM(module.rightward), LSTM(module.leftward)

    def __call__(self, table: Array, ids: Array, lengths: Array) -> Array:
        """States for the sequences `table[ids]`, laid end to end. Both directions step together."""
        order = (-lengths).argsort()
        steps, ranks = (np.arange(lengths[order[0]])[:, None] < lengths[order]).nonzero()
        rows, ends = order[ranks], lengths.cumsum()
        rightward, leftward = (ends - lengths)[rows] + steps, ends[rows] - 1 - steps
        inputs = np.concatenate([x.from_input(table) + x.from_state.bias for x in self.lstms])
        reads = np.array([ids[rightward], ids[leftward] + len(table)])
        recurrent = np.array([lstm.from_state.weight.T for lstm in self.lstms]).swapaxes(1, 2)

        size, done, states = recurrent.shape[1], 0, []
        hidden = cell = np.zeros((2, len(lengths), size), np.float32)
        for going in np.bincount(steps).tolist():
            if going < hidden.shape[1]:
                hidden, cell = hidden[:, :going], cell[:, :going]
            gates = hidden @ recurrent if going == 1 else _product(hidden, recurrent)
            gates += inputs.take(reads[:, done : done + going], 0)
            hidden, cell = _cell(gates, cell)
            states.append(hidden)
            done += going
        outputs = np.empty((len(ids), 2 * size), np.float32)
        outputs[rightward, :size], outputs[leftward, size:] = np.concatenate(states, 1)
        return outputs


def _product(left: Array, right: Array) -> Array:
    return torch.from_numpy(left).matmul(torch.from_numpy(right)).numpy()


def _cell(gates: Array, cell: Array) -> tuple[Array, Array]:
    size = cell.shape[-1]
    update = gates[..., 2 * size : 3 * size]
    if gates.size > _LARGE:
        update = tanh(update)
        torch.from_numpy(gates).sigmoid_()
    else:  # one tanh serves all four, as σ(x) = tanh(x / 2) / 2 + 1 / 2
        scale, shift = _as_tanh(gates.shape)
        gates *= scale
        np.tanh(gates, gates)
        gates *= scale
        gates += shift
    cell = gates[..., size : 2 * size] * cell
    cell += gates[..., :size] * update
    return gates[..., 3 * size :] * tanh(cell), cell


@lru_cache
def _as_tanh(shape: tuple[int, ...]) -> tuple[Array, Array]:
    scale = np.ones(shape, np.float32)
    scale *= np.repeat([0.5, 0.5, 1, 0.5], shape[-1] // 4)
    return scale, 1 - scale


def tanh(x: Array) -> Array:
    if x.size > _LARGE:  # torch's sigmoid is three times as quick as any tanh
        return torch.from_numpy(x + x).sigmoid_().mul_(2).sub_(1).numpy()
    return np.tanh(x)


def log_softmax(scores: Array) -> Array:
    if scores.size > _LARGE // 16:
        return torch.from_numpy(scores).log_softmax(-1).numpy()
    return scores - np.logaddexp.reduce(scores, -1, keepdims=True)


def match(queries: Array, keys: Array) -> Array:
    return (keys @ queries[..., None])[..., 0]


def attend(queries: Array, words: Array, padding: Array) -> Array:
    weights = np.exp(log_softmax(match(queries, words) + padding))
    return (weights[:, None] @ words)[:, 0]
