"""The tools that a request may call, for a parser that knows each by heart."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError, shortened
from ..schema.content_words import as_words, stems
from ..schema.ranker import Ranker
from ..search.network import VOTE
from ..text.vocabulary import Vocabularies
from .shapes import Choice, Items, Shapes, entry_of, stems_of_tool
from .tool_statistics import ToolStatistics

Meanings = Callable[[Sequence[str]], np.ndarray]  # a unit vector for each text

_UNTAUGHT = "it has no example, and only a parser that starts from `tools` reads schemas"


def familiarity(words: Collection[str], ranker: Ranker) -> float:
    """What a request's nearness gains from these of its words, which its tools are known by."""
    return ranker.weights["familiar_word"] * min(len(words), 2)


class Topic(NamedTuple):
    """What a request is about, by its meaning alone."""

    calls: Choice  # to decode among
    margin: float  # by how much it is on topic, as a cosine


class AvailableTools:
    """Those that had examples. The others count as unusable."""

    def __init__(
        self,
        shapes: Shapes,
        statistics: ToolStatistics,
        known: Vocabularies,
        meanings: Meanings | None,
    ) -> None:
        self.shapes, self._statistics, ids = shapes, statistics, known.values.ids
        taught = [call for call in shapes.calls.values() if entry_of(call.name) in ids]
        untaught = [call for call in shapes.calls.values() if call not in taught]
        if untaught and not taught:
            raise InputError(f"the tool {shortened(untaught[0].name)} can't be used: {_UNTAUGHT}")
        shapes.unusable |= {call.offered_name: _UNTAUGHT for call in untaught}
        self.ids = [ids[entry_of(call.name)] for call in taught]
        self.is_open_ended = any(call.name in statistics.open_ended for call in taught)
        taught_words = (word for call in taught for word in statistics.words.get(call.name, ()))
        self._stems = stems(taught_words).union(*map(stems_of_tool, taught))
        withheld = map(entry_of, statistics.words.keys() - shapes.calls.keys())
        self._withheld = [ids[entry] for entry in withheld if entry in ids]
        several = Items(Choice([*taught] if statistics.has_several else []), statistics.has_none)
        self._calls = Choice(
            [*taught, *[several] * (statistics.has_several or statistics.has_none)]
        )
        texts = [as_words(call.name, call.description) for call in (*shapes.left_out, *untaught)]
        self._unusable = meanings(texts) if meanings and texts else None

    def topic(
        self,
        words: Sequence[str],
        votes: np.ndarray | None,
        meaning: np.ndarray | None,
        ranker: Ranker,
    ) -> Topic:
        """Of a request with these words, and the encoder's `votes` and `meaning` if it has any."""
        if not self.shapes.calls:
            return Topic(self._calls, -1.0)
        statistics = self._statistics
        if votes is None or meaning is None or (least := statistics.off_topic_threshold) is None:
            return Topic(self._calls, 1.0)
        nearest, withheld = (
            float(votes[ids].max(initial=-VOTE) / VOTE) for ids in (self.ids, self._withheld)
        )
        margin = nearest + familiarity(stems(words) & self._stems, ranker) - least
        if self._withheld:
            margin = min(margin, nearest + ranker.weights["offered_function"] - withheld)
        if self._unusable is not None:  # a request for one must not go to its neighbour
            rival = float((self._unusable @ meaning).max() + statistics.named_edge)
            margin = min(margin, nearest - rival)
        return Topic(self._calls, margin)
