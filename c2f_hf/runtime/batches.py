"""Gathering requests into padded batches as they are read, and again for wider searches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import MAX_CHARACTERS
from ..schema.request import Request
from ..search.network import BLOCK
from ..text.codec import Fields, stack

Batch = list[Request]

_WORD = re.compile(r"\w+|\S")
_MOST_PADDED_WORDS = 16_384  # over all beams, so a batch of long utterances has fewer rows
_MOST_FOR_FALLBACK = 4_096  # words times beams, as nobody asked for that search
_ENOUGH_BEAMS = 24  # to start a wider search
_LATE = 0.8  # the share of a list after which none waits for that many


class Job(NamedTuple):
    batch: Batch
    attempt: int  # which of the searches to run


class Schedule:
    """Makes the jobs for `rows` requests, in batches of `size`, with searches of these widths."""

    def __init__(self, rows: int, size: int, widths: Sequence[int]) -> None:
        self.size, self.widths = size, widths
        self._until_late = _LATE * rows
        self._waiting: list[Batch] = [[] for _ in widths]

    def first_jobs(self, requests: Iterable[Request]) -> Iterator[Job]:
        return self._jobs(self._spoken(requests), 0)

    def further_jobs(self, short: Iterable[Request], attempt: int) -> Iterator[Job]:
        """Those that are due, now that an attempt has left these requests short of candidates.

        A step costs little more for many beams than for few, so requests wait for company. Late
        in the list they don't, or the last threads would have nothing to do meanwhile.
        """
        if attempt + 1 < len(self.widths):
            most_words = _MOST_FOR_FALLBACK // self.widths[attempt + 1]
            self._waiting[attempt + 1] += [r for r in short if len(r.utterance) <= most_words]
        for due, width in enumerate(self.widths):
            waiting = self._waiting[due]
            if waiting and (self._until_late <= 0 or len(waiting) * width >= _ENOUGH_BEAMS):
                self._waiting[due] = []
                yield from self._jobs(waiting, due)

    def _spoken(self, requests: Iterable[Request]) -> Iterator[Request]:
        for request in requests:
            self._until_late -= 1
            if request.utterance.words and not request.candidates:
                yield request

    def _jobs(self, requests: Iterable[Request], attempt: int) -> Iterator[Job]:
        return (Job(b, attempt) for b in in_batches(requests, self.size, self.widths[attempt]))


def rough_length(text: object) -> int:
    """About how many words an utterance has, quickly."""
    return len(_WORD.findall(text[:MAX_CHARACTERS])) if isinstance(text, str) else 0


def in_batches(requests: Iterable[Request], size: int, width: int) -> Iterator[Batch]:
    """Batches of up to `size` requests with the same fields, for a search of this width."""
    batch: Batch = []
    longest = 0
    for request in requests:
        words = len(request.utterance) + 1
        longest = max(longest, words)
        is_full = len(batch) == size or (len(batch) + 1) * longest * width > _MOST_PADDED_WORDS
        if batch and (is_full or request.fields.keys() != batch[0].fields.keys()):
            yield batch
            batch, longest = [], words
        batch.append(request)
    if batch:
        yield batch


def padded(batch: Batch) -> Fields:
    return {
        name: stack([request.fields[name] for request in batch], BLOCK) for name in batch[0].fields
    }
