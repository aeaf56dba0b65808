"""Telling whether a model still computes what its source says, which is what graphs compute."""

import inspect
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from .copying import CopyGate
from .layers import LSTM
from .one_stage import OneStage
from .stages import Stages


def _functions() -> list[tuple[Any, str, Any]]:
    """The functions and methods of the files that hold the equations, each with its owner."""
    files = list(map(inspect.getmodule, (CopyGate, LSTM, OneStage, Stages)))
    classes = [c for file in files for c in vars(file).values() if inspect.getmodule(c) is file]
    owners = [*files, *filter(inspect.isclass, classes), nn.Linear, nn.Embedding]
    return [(o, name, f) for o in owners for name, f in vars(o).items() if inspect.isfunction(f)]


_AS_WRITTEN = _functions()
_SIMPLE = {bool, int, float, str, type(None)}


def is_code_altered() -> bool:
    """Whether one of those functions has been replaced, or a hook is set on all modules."""
    everywhere = nn.modules.module
    if everywhere._global_forward_hooks or everywhere._global_forward_pre_hooks:
        return True
    return any(vars(owner).get(name) is not function for owner, name, function in _AS_WRITTEN)


@cache
def _matters(attribute: str) -> bool:
    """Rates of dropout don't, as they differ between models that share their graphs."""
    return not attribute.startswith("_") and attribute not in ("p", "word_dropout")


def describe_layers(model: Any) -> tuple[list[Any], list[Tensor] | None]:
    """All that decides what the layers compute, but for the values in their tensors; and those.

    The tensors are None if no graph could run them, as they are not all plain float32 on a CPU.
    """
    description: list[Any] = []
    tensors: list[Tensor] = []
    layers = list(model._modules.items())
    for name, layer in layers:  # `named_modules` and `parameters` take several times as long
        if layer is not None:
            settings = {key: value for key, value in vars(layer).items() if _matters(key)}
            if not all(type(value) in _SIMPLE for value in settings.values()):
                return [], None  # such as a patched method, or the weight of a pruned layer
            settings["training"] = layer.training and not model.training  # decoding calls `eval`
            is_hooked = bool(layer._forward_hooks or layer._forward_pre_hooks)
            layer_tensors = [
                t for t in (*layer._parameters.values(), *layer._buffers.values()) if t is not None
            ]
            description.append(
                (name, type(layer), settings, is_hooked, [t.shape for t in layer_tensors])
            )
            tensors += layer_tensors
            layers += layer._modules.items()
    is_plain = all(
        type(t) in (Tensor, nn.Parameter) and t.is_cpu and t.dtype in (torch.float32, torch.bool)
        for t in tensors
    )
    return description, tensors if is_plain else None
