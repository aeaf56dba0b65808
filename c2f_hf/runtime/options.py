"""The options of one call to a `Parser`."""

import difflib
import os
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass, fields, replace
from datetime import date, datetime
from threading import Event
from typing import Any, Self

from ..errors import MAX_BEAMS, InputError, shortened

_FALLBACK_WIDTHS = (4, 16)
_OF_EACH = {"now": "times", "schema": "schemas"}


@dataclass
class Options:
    """`Parser.__call__` describes each."""

    num_beams: int = 1
    top_k: int | None = None
    min_confidence: float | None = None
    check: Callable[[str], object] | None = None
    database: str | os.PathLike[str] | None = None
    schema: Any = None
    run: bool = False
    tools: Any = None
    now: Any = None
    fallback: bool = True
    max_length: int | None = None
    max_new_tokens: int | None = None
    batch_size: int = 256
    num_workers: int = 0
    stop: Event | None = None
    catalog: Any = None  # what `database` or `schema` came to; no option of its own

    @classmethod
    def of(cls, **given: Any) -> Self:
        """An option that is None keeps its default."""
        if unknown := given.keys() - _NAMES:
            name = min(unknown)
            (nearest,) = difflib.get_close_matches(name, _NAMES, n=1, cutoff=0)
            raise TypeError(f"a parser has no option {name!r}: the nearest is {nearest!r}")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise InputError(f"batch_size must be positive, not {self.batch_size}")
        if self.num_workers < 0:
            raise InputError(f"num_workers can't be negative, as {self.num_workers} is")
        for name, value in (("num_beams", self.num_beams), ("top_k", self.top_k)):
            if value is not None and not 1 <= value <= MAX_BEAMS:
                raise InputError(f"{name} must be between 1 and {MAX_BEAMS:,}, not {value}")
        if self.run and self.database is None:
            raise InputError("running a query needs a database")
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise InputError(f"min_confidence must be between 0 and 1, not {self.min_confidence}")

    def check_stop(self) -> None:
        if self.stop and self.stop.is_set():
            raise CancelledError

    def for_each(self, count: int) -> list[Self]:
        """The options of each of so many utterances, as `now` and `schema` may be lists."""
        listed = {name: own for name in _OF_EACH if isinstance(own := getattr(self, name), list)}
        for name, own in listed.items():
            if len(own) != count:
                raise InputError(
                    f"there are {count} utterances but {len(own)} {_OF_EACH[name]} in `{name}`"
                )
        rows = [dict(zip(listed, row, strict=True)) for row in zip(*listed.values(), strict=True)]
        return [replace(self, **row) for row in rows] or [self] * count

    @property
    def listed(self) -> str | None:
        """The name of an option that is a list of one for each utterance, if any is."""
        return next((name for name in _OF_EACH if isinstance(getattr(self, name), list)), None)

    @property
    def wanted(self) -> int:
        """How many different valid outputs each utterance should get."""
        return self.top_k or 1

    @property
    def width(self) -> int:
        """That of the first search."""
        return max(self.num_beams, self.wanted)

    def searches(self) -> list[tuple[int, int]]:
        """The width of each search to try in turn, and how many of its outputs to look at."""
        width = self.width
        first = (width, 1 if self.wanted == 1 else width)
        widths = sorted({width, min(2 * self.wanted, MAX_BEAMS), *_FALLBACK_WIDTHS})
        wider = [(size, size) for size in widths if size >= max(width, 3) and self.fallback]
        return list(dict.fromkeys([first, *wider]))


def moment(now: Any) -> datetime:
    """What relative dates count from: a `datetime`, a `date`, ISO text, or None for the clock."""
    if now is None:
        return datetime.now()
    text = now.isoformat() if isinstance(now, date) else str(now)
    try:
        if text.isdigit() and len(text) > len("YYYYMMDD"):  # Unix time, which can pass for ISO
            raise ValueError
        return now if isinstance(now, datetime) else datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"now must be an ISO time, such as 2027-03-10T09:00, not {shortened(text)}"
        ) from None


_NAMES = {*(field.name for field in fields(Options)), "sketch"} - {"catalog"}
