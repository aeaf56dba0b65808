"""Filling the sketch of a call: each hole chooses a slot, and a value that the slot admits."""

from collections.abc import Iterator
from typing import NamedTuple

from ..schema.protocol import Extension, HoleScores
from .call_grammar import Thread, steps
from .slot_values import Reading, SlotValue, functions_for, values_for


class CallFilling(NamedTuple):
    reading: Reading
    thread: Thread
    rest: tuple[str, ...]  # of the sketch
    written: tuple[str, ...] = ()  # its tokens so far, as the output has them
    values: tuple[SlotValue, ...] = ()

    @property
    def is_done(self) -> bool:
        return steps(self.thread, self.rest)[0].slot is None

    @property
    def tokens(self) -> list[str]:
        """All of them, once it is done."""
        return [*self.written, *steps(self.thread, self.rest)[0].tokens]

    def extensions(self, scores: HoleScores, count: int) -> Iterator[Extension]:
        ways = [(step, step.slot) for step in steps(self.thread, self.rest) if step.slot]
        functions = functions_for([slot for _, slot in ways if slot.is_name], self.reading, scores)
        for step, slot in ways:
            rest, written = self.rest[len(step.tokens) :], self.written + step.tokens
            arguments = values_for(slot, self.reading, scores, self.values)
            for value in [next(functions)] if slot.is_name else arguments:
                after = CallFilling(self.reading, step.thread, rest, written, (*self.values, value))
                yield Extension(value.log_prob, value.route, after, value.features)
