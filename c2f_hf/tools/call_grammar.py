"""The sketches that a schema admits, and the slot for which each of their holes may stand.

A sketch doesn't name its functions, so it is followed along several *threads* at once, one for each
function that is still possible. A thread is what it still owes, innermost last.
"""

import json
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..languages.grammar import Grammar
from ..text.language import State
from ..text.vocabulary import UNKNOWN
from .shapes import Call, Choice, Items, Record, Shape, Slot

STRUCTURE = ["{", "}", "[", "]", '"name":', '"arguments":', "STRING", "NUMBER", "CONSTANT"]
SHORTEST_CALL = 7  # { "name": STRING "arguments": { } }

_CACHED = 1 << 14


class _OpenRecord(NamedTuple):
    record: Record
    used: frozenset[str] = frozenset()


Thread = tuple[str | Choice | Items | _OpenRecord, ...]


class Step(NamedTuple):
    """A thread's way to the next hole, or else to the end."""

    thread: Thread
    tokens: tuple[str, ...]
    slot: Slot | None = None


class CallGrammar(Grammar):
    """A state is one set of threads, or empty once the sketch is complete."""

    def after(self, state: State, token_id: int, room: int) -> State | None:
        if token_id <= UNKNOWN or not state:
            return None
        threads = _following(state[0], self.vocabulary[token_id])
        if not threads or (owed := _least_owed(threads)) > room - 2:
            return None
        return (threads,) if owed else ()


@lru_cache(_CACHED)
def start_of(choice: Choice, *, alone: bool = False) -> State:
    """The state before a sketch of one of these shapes, or only of a call `alone`."""
    calls = Choice([shape for shape in choice.shapes if isinstance(shape, Call)])
    return (frozenset([(calls if alone else choice,)]),)


@lru_cache(_CACHED)
def steps(thread: Thread, rest: tuple[str, ...]) -> Sequence[Step]:
    """The next steps through the `rest` of a sketch, of those that can reach its end."""
    found, waiting = [], [Step(thread, ())]
    while waiting:
        step = waiting.pop()
        left = rest[len(step.tokens) :]
        if left and not step.slot:
            moves = _moves(step.thread, left[0])
            waiting += [move._replace(tokens=step.tokens + move.tokens) for move in moves][::-1]
        elif _can_finish(step.thread, left):
            found.append(step)
    return found


def _can_finish(thread: Thread, rest: Sequence[str]) -> bool:
    threads = frozenset([thread])
    for token in rest:
        if not (threads := _following(threads, token)):
            return False
    return () in threads


@lru_cache(_CACHED)
def _following(threads: frozenset[Thread], token: str) -> frozenset[Thread]:
    return frozenset(move.thread for thread in threads for move in _moves(thread, token))


def _moves(thread: Thread, token: str) -> Iterator[Step]:
    if not thread:
        return
    outer, inner = thread[:-1], thread[-1]
    if isinstance(inner, Choice):
        for shape in inner.shapes:
            if isinstance(shape, Slot):
                yield from [Step(outer, (token,), shape)] * (token == shape.token)
            elif token == ("[" if isinstance(shape, Items) else "{"):
                yield Step(outer + _opened(shape), (token,))
    elif token == _closer(inner):
        yield Step(outer, (token,))
    elif isinstance(inner, Items):
        yield from _moves((*thread, inner.choice), token)
    elif isinstance(inner, _OpenRecord) and token.endswith(":"):
        record, used = inner
        name = json.loads(token[:-1])
        if name not in used and (value := record.others or record.members.get(name)):
            yield Step((*outer, _OpenRecord(record, used | {name}), value), (token,))


def _opened(shape: Items | Record | Call) -> Thread:
    if isinstance(shape, Items):
        return (shape,) if shape.may_be_empty else (shape, shape.choice)
    if isinstance(shape, Record):
        return (_OpenRecord(shape),)
    return "}", shape.arguments, '"arguments":', shape.head, '"name":'


def _closer(debt: str | Items | _OpenRecord) -> str:
    return debt if isinstance(debt, str) else "]" if isinstance(debt, Items) else "}"


@lru_cache(_CACHED)
def _least_owed(threads: frozenset[Thread]) -> float:
    return min(sum(map(_fewest_tokens, thread)) for thread in threads)


def _fewest_tokens(debt: object) -> float:
    shapes = debt.shapes if isinstance(debt, Choice) else None
    return 1 if shapes is None else min(map(_length, shapes), default=math.inf)


def _length(shape: Shape) -> float:
    """Of its shortest sketch."""
    if isinstance(shape, Items):
        return 2 + (0 if shape.may_be_empty else _fewest_tokens(shape.choice))
    return SHORTEST_CALL if isinstance(shape, Call) else 1 + isinstance(shape, Record)
