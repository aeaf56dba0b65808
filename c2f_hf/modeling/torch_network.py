"""The `Network` that runs a model's own layers, on any device."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ..search.network import GOING, Arrays


class TorchNetwork:
    frees_the_gil = False  # torch has threads of its own

    def __init__(self, model: Any) -> None:
        self.model, self.steps = model, model.steps()

    @contextmanager
    def decoding(self) -> Iterator[Self]:
        """With dropout off, and no gradients."""
        was_training = self.model.training
        try:
            if was_training:
                self.model.eval()
            with torch.no_grad():
                yield self
        finally:
            if was_training:
                self.model.train()

    def run(self, step: str, inputs: Mapping[str, Any]) -> Arrays:
        return self.steps[step](**self.arguments(step, inputs))

    def repeat(self, step: str, inputs: Mapping[str, Any], rounds: int) -> tuple[Arrays, Arrays]:
        arguments, history = self.arguments(step, inputs), []
        for _ in range(rounds):
            outputs = self.steps[step](**arguments)
            carried = {name: outputs.pop(name) for name in arguments if name in outputs}
            arguments |= carried
            history.append(outputs)
            if not outputs.pop(GOING, True):
                break
        stacked = {
            name: torch.stack([round_outputs[name] for round_outputs in history])
            for name in history[0]
        }
        return carried, {name: _as_array(tensor) for name, tensor in stacked.items()}

    def arguments(self, step: str, inputs: Mapping[str, Any]) -> dict[str, Tensor]:
        """Those of the inputs that a step names, as tensors."""
        names, device = _argument_names(self.steps[step].__func__), self.model.device
        return {k: torch.as_tensor(inputs[k], device=device) for k in names if k in inputs}


def _as_array(tensor: Tensor) -> np.ndarray:
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)


@cache
def _argument_names(method: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(method).parameters)[1:]
