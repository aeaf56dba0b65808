"""A model's weights as compiled code takes them: views, in tuples named after the layers."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy import ndarray as Array


class Linear(NamedTuple):
    weight: Array  # [units, inputs]
    bias: Array


class LSTM(NamedTuple):
    from_input: Linear
    from_state: Linear


class Encoder(NamedTuple):
    embedding: Array
    lstms: tuple[LSTM, LSTM]  # rightward and leftward


class SketchDecoder(NamedTuple):
    embedding: Array
    tracker: LSTM  # without units, if the model has none
    query: Linear
    lstm: LSTM
    combine: Linear
    output: Linear


class SketchEncoder(NamedTuple):
    encoder: Encoder
    slot_embedding: Array
    kinds_owned: Array  # [sketch vocabulary, slot], and then −1


class FillDecoder(NamedTuple):
    embedding: Array
    read_copy: Linear
    lstm: LSTM
    combine: Linear


class CopyGate(NamedTuple):
    gate: Linear
    narrow: Linear
    widen: Linear
    start: Linear
    history: Linear
    stop: Linear
    hole_style: Linear
    word_style: Linear
    value_kinds: Array
    only_oov: bool


class Weights(NamedTuple):
    utterance_encoder: Encoder
    sketch_bridge: Linear
    sketch_decoder: SketchDecoder
    sketch_encoder: SketchEncoder
    fill_bridge: Linear
    fill_decoder: FillDecoder
    copy_gate: CopyGate


class _Unsuitable(Exception):
    pass


_NO_LAYER = Linear(np.empty((0, 0), np.float32), np.empty(0, np.float32))

_known: WeakKeyDictionary[Any, tuple[list[int], Weights | None]] = WeakKeyDictionary()


def weights_of(model: Any) -> Weights | None:
    """None unless they are plain float32 parameters on a CPU.

    Views follow every change in place, so they are made anew only when a weight has moved.
    """
    addresses, known = _addresses(model), _known.get(model)
    if known is None or known[0] != addresses:
        try:
            known = addresses, _weights(model)
        except _Unsuitable:
            known = addresses, None
        _known[model] = known
    return known[1]


def _addresses(model: Any) -> list[int]:
    """`parameters()` takes several times as long."""
    found, modules = [model.copy_gate.value_kinds], [model]
    for part in modules:
        if part is not None:
            found += part._parameters.values()
            modules += part._modules.values()
    return [weight.data_ptr() for weight in found if weight is not None]


def _weights(model: Any) -> Weights:
    sketch, fill, copy = model.sketch_decoder, model.fill_decoder, model.copy_gate
    tracker, owned = sketch.tracker, model.grammar.kinds_owned
    slots = max(map(len, owned)) + 1
    return Weights(
        _encoder(model.utterance_encoder),
        _linear(sketch.bridge),
        SketchDecoder(
            _view(sketch.embedding),
            _lstm(tracker.lstm) if tracker else LSTM(_NO_LAYER, _NO_LAYER),
            _linear(tracker.query) if tracker else _NO_LAYER,
            _lstm(sketch.lstm),
            _linear(sketch.combine),
            _linear(sketch.output),
        ),
        SketchEncoder(
            _encoder(model.sketch_encoder),
            _view(model.sketch_encoder.slot_embedding),
            np.array([kinds + [-1] * (slots - len(kinds)) for kinds in owned]),
        ),
        _linear(fill.bridge),
        FillDecoder(
            _view(fill.embedding), _linear(fill.read_copy), _lstm(fill.lstm), _linear(fill.combine)
        ),
        CopyGate(
            _linear(copy.gate),
            _linear(copy.vocabulary[0]),
            _linear(copy.vocabulary[1]),
            _linear(copy.start),
            _linear(copy.history),
            _linear(copy.stop),
            _linear(copy.hole_style),
            _linear(copy.word_style),
            copy.value_kinds.numpy(),
            copy.copy_mode == "oov",
        ),
    )


def _view(module: Any, name: str = "weight") -> Array:
    # A layer that is quantized, pruned or wrapped in an adapter has no such parameter of its own.
    weight = module._parameters.get(name)
    if weight is None or not (weight.is_cpu and weight.is_contiguous()):
        raise _Unsuitable
    if weight.dtype != torch.float32:
        raise _Unsuitable
    return weight.data.numpy()


def _linear(module: Any, suffix: str = "") -> Linear:
    weight = _view(module, "weight" + suffix)
    if module.bias is None:
        return Linear(weight, np.zeros(len(weight), np.float32))
    return Linear(weight, _view(module, "bias" + suffix))


def _lstm(module: Any) -> LSTM:
    return LSTM(_linear(module, "_ih_l0"), _linear(module, "_hh_l0"))


def _encoder(module: Any) -> Encoder:
    return Encoder(
        _view(module.embedding), (_lstm(module.lstm.rightward), _lstm(module.lstm.leftward))
    )
