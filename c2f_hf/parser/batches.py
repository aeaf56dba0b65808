"""Gathering the pipeline's requests into padded batches, as they are read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .tokenization_base import stack
from .words import Utterance

_MOST_PADDED_WORDS = 16_384  # over all beams, so a batch of long utterances has fewer rows


class Request(NamedTuple):
    utterance: Utterance
    fields: dict[str, np.ndarray]


Row = tuple[int, Request]  # a request and its place among all


class Batch(NamedTuple):
    rows: list[Row]
    inputs: dict[str, np.ndarray]


def in_batches(rows: Iterable[Row], size: int, width: int) -> Iterator[Batch]:
    """Batches of up to `size` rows, for a search of this width."""
    gathered: list[Row] = []
    longest = 0
    for row in rows:
        words = len(row[1].utterance) + 1
        longest = max(longest, words)
        if gathered and (
            len(gathered) == size or (len(gathered) + 1) * longest * width > _MOST_PADDED_WORDS
        ):
            yield _stacked(gathered)
            gathered, longest = [], words
        gathered.append(row)
    if gathered:
        yield _stacked(gathered)


def _stacked(rows: list[Row]) -> Batch:
    fields = [request.fields for _, request in rows]
    return Batch(rows, {name: stack([row[name] for row in fields]) for name in fields[0]})
