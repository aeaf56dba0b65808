"""Some tools with examples of them, and the prototypes that those examples give."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..schema.meanings import unit
from ..text.words import Utterance
from ..tools.tool_catalog import key_of
from ..tools.toolbox import Toolbox
from .call_examples import UNMEANT, CallExample

Sampler = Callable[[random.Random], tuple[str, str | None]]  # gives words, and perhaps their choice

LONGEST_VARIED = 1_000  # characters; a longer request, once framed or joined, might pass a limit
_FEWEST_VALUES = 2  # for an argument to have a prototype, which then betrays no single value


@dataclass(eq=False)
class ToolSet:
    toolbox: Toolbox
    examples: list[CallExample]
    samplers: dict[str, Sampler] = field(default_factory=dict)  # of other values, by their place
    writes: dict[str, bool] = field(default_factory=dict)  # for the functions of which it is known
    is_taught: bool = False  # whether its examples give prototypes
    has_wordings: bool = False  # whether its texts have choices such as {rent|hire}

    @cached_property
    def requests(self) -> list[int]:
        """The indices of the examples that make one call, and are short enough to vary."""
        return [
            k
            for k, example in enumerate(self.examples)
            if len(example.text) <= LONGEST_VARIED
            if example.functions and sum(head.parent is None for head in example.heads) == 1
        ]


class ExampleMeanings:
    """For each function, argument and listed value, the meanings of the words that gave it."""

    def __init__(self) -> None:
        self.parts: dict[
            str, dict[int, np.ndarray]
        ] = {}  # by an entry's key and an example's index
        self.sums: dict[str, np.ndarray] = {}
        self.functions: dict[str, str] = {}
        self.fewest: dict[str, int] = {}

    def add(
        self, index: int, example: CallExample, utterance: Utterance, states: np.ndarray
    ) -> None:
        found = [(head.function, head.function, states[-1], 1) for head in example.heads]
        for value in (value for value in example.values if value.call != UNMEANT):
            words = utterance.words_within(value.span.start, value.span.stop)
            meaning = (
                states[words.start : words.stop].mean(0) if value.span and words else states[-1]
            )
            function = example.heads[value.call].function
            found.append((value.place, function, meaning, _FEWEST_VALUES))
            if value.choice is not None:
                found.append((key_of(value.place, value.choice), function, meaning, 1))
        for key, function, meaning, fewest in found if example.functions else ():
            if index not in self.parts.setdefault(key, {}):
                part = self.parts[key][index] = unit(meaning[1:])
                self.sums[key] = self.sums.get(key, 0) + part
                self.functions[key], self.fewest[key] = function, fewest

    def add_earlier(self, key: str, meaning: np.ndarray) -> None:
        """That of the examples which an earlier run had."""
        self.parts[key][-1], self.fewest[key] = meaning, 1
        self.sums[key] = self.sums[key] + meaning

    def prototypes(
        self, left_out: Sequence[int] = (), untaught: Collection[str] = ()
    ) -> Mapping[str, np.ndarray]:
        """As they would be without these examples, and without any of these functions."""
        return _Prototypes(self, left_out, untaught)


class _Prototypes(Mapping[str, np.ndarray]):
    """Each is worked out when it is asked for, as a training row needs few of them."""

    def __init__(
        self, of: ExampleMeanings, left_out: Sequence[int], untaught: Collection[str]
    ) -> None:
        self._of, self._left_out, self._untaught = of, left_out, untaught

    def __contains__(self, key: object) -> bool:
        of = self._of
        if not isinstance(key, str) or key not in of.parts or of.functions[key] in self._untaught:
            return False
        return len(of.parts[key].keys() - self._left_out) >= of.fewest[key]

    def __getitem__(self, key: str) -> np.ndarray:
        if key not in self:
            raise KeyError(key)
        parts = self._of.parts[key]
        return unit(self._of.sums[key] - sum(parts[k] for k in parts.keys() & self._left_out))

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._of.parts if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
