"""The model as a search sees it: a few steps, each from named arrays to named arrays.

`modeling/stages.py` defines the steps. Either torch runs them, or ONNX Runtime their graphs.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

# Stands for log 0. Unlike -inf it gives no NaN when a whole row is masked.
IMPOSSIBLE = -1e9
RULED_OUT = IMPOSSIBLE / 2

LEAST_ROUTES = 3  # weighed before one value is chosen, since several routes may add up
# Matrix kernels take this many positions at a time, and round a remainder otherwise. With every
# sequence padded to a multiple, a result is the same to the last bit in any batch.
BLOCK = 4

VOTE = 25  # logits that a value gains from a cosine of 1 with its prototype

GOING = "going"  # an output that, when false, ends the rounds of a step

Arrays = dict[str, Any]  # batch first; a network may give arrays of its own kind for it to take


class Network(Protocol):
    frees_the_gil: bool  # whether several threads get more done than one

    @property
    def steps(self) -> Collection[str]:
        """The names of those that it has."""

    def run(self, step: str, inputs: Mapping[str, Any]) -> Arrays:
        """The outputs of a step that carries nothing over. Spare inputs are ignored."""

    def repeat(self, step: str, inputs: Mapping[str, Any], rounds: int) -> tuple[Arrays, Arrays]:
        """Run a step up to `rounds` times, feeding it each output that is named like an input.

        Returns those outputs of the last round, and the others of all, as `[round, batch, ...]`.
        """


class NetworkSource(Protocol):
    def decoding(self) -> AbstractContextManager[Network]:
        """The network to decode with now, ready until the block ends."""


class Stoppable:
    """A network that calls `check` before each step, which may raise to end a search."""

    def __init__(self, network: Network, check: Callable[[], None]) -> None:
        self._network, self._check = network, check
        self.frees_the_gil, self.steps = network.frees_the_gil, network.steps

    def run(self, step: str, inputs: Mapping[str, Any]) -> Arrays:
        self._check()
        return self._network.run(step, inputs)

    def repeat(self, step: str, inputs: Mapping[str, Any], rounds: int) -> tuple[Arrays, Arrays]:
        self._check()
        return self._network.repeat(step, inputs, rounds)


def as_array(given: Any) -> np.ndarray:
    """One of a network's own arrays, which may be torch's."""
    return given if isinstance(given, np.ndarray) else given.float().numpy(force=True)


def column(ids: Sequence[int]) -> np.ndarray:
    """`[batch, 1]`, as a step takes one id for each row."""
    return np.array(ids)[:, None]


def select(arrays: Mapping[str, Any], rows: Any) -> Arrays:
    """These rows of each array."""
    return {name: array[rows] for name, array in arrays.items()}
