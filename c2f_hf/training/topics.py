"""Where a parser's topics end: how near a request must be to some function, or it gets no call."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..corpora.named import BUNDLED
from ..examples.aligned_calls import AlignedExample
from ..schema.content_words import as_words, stems
from ..schema.ranker import Ranker
from ..text.words import Utterance
from ..tools.available_tools import familiarity
from ..tools.shapes import stems_of_tool
from ..tools.tool_statistics import ToolStatistics
from ..tools.toolbox import Toolbox
from .start.encoder import Pretrained

_OFF_TOPIC = BUNDLED / "off_topic.txt"
_TURNED_AWAY = 0.05  # the most of the examples that would be, each left out in turn
_MISLED = 0.02  # and that would be taken for a function that has only a description
_OPEN = 0.25  # of a function's examples; if so many are turned away, any topic may be its own
_CAUGHT = 0.8  # of the bundled off-topic requests; no more is sought, as some may be on topic


def off_topic_requests() -> list[str]:
    return _OFF_TOPIC.read_text("utf-8").splitlines()


def with_topics(
    toolbox: Toolbox, rows: Sequence[AlignedExample], encoder: Pretrained
) -> ToolStatistics:
    """The toolbox's statistics, with those on nearness."""
    calls, statistics = toolbox.shapes.calls, toolbox.statistics
    rows = [row for row in rows if row.calls]
    if (
        statistics.off_topic_threshold is not None or not rows
    ):  # a few new pairs say less than the old did
        return statistics
    described = encoder.meanings(Utterance(as_words(c.name, c.description)) for c in calls.values())
    meanings = encoder.meanings(row.findings.utterance for row in rows)
    uses = torch.tensor([[name in row.functions for name in calls] for row in rows]).float()
    sums = (described + uses.T @ meanings)[is_taught := uses.any(0)]
    nearness = _left_out_cosines(meanings, sums, uses[:, is_taught]).amax(1)

    strangers = [Utterance(text) for text in off_topic_requests()]
    strange = (encoder.meanings(strangers) @ normalize(sums).T).amax(1)
    gains, strange_gains = _familiarities(rows, strangers, toolbox)
    least = min(
        (nearness + gains).quantile(_TURNED_AWAY), (strange + strange_gains).quantile(_CAUGHT)
    )

    turned_away = (nearness + gains < least).float() @ uses / uses.sum(0).clamp(min=1)
    copying = {
        name
        for row in rows
        for name in row.functions
        if any(leaf.slot.is_free_text and leaf.span for leaf in row.leaves)
    }
    shares = dict(zip(calls, turned_away.tolist(), strict=True))
    statistics = replace(statistics, open_ended=sorted(n for n in copying if shares[n] >= _OPEN))

    cosines = meanings @ described.T
    gap = (nearness - cosines.where(uses > 0, -1).amax(1)).mean()
    edge = min(gap, (nearness - cosines.where(uses == 0, -1).amax(1)).quantile(_MISLED))
    found = [round(float(figure), 4) for figure in (least, edge)]
    return replace(statistics, off_topic_threshold=found[0], named_edge=found[1])


def _familiarities(
    rows: Sequence[AlignedExample], strangers: Sequence[Utterance], toolbox: Toolbox
) -> tuple[Tensor, Tensor]:
    """Those of the rows, each left out in turn, and those of the strangers."""
    taught = [stems(row.words_outside_values) for row in rows]
    counts = Counter(stem for words in taught for stem in words)
    counts.update(stem for call in toolbox.shapes.calls.values() for stem in stems_of_tool(call))

    def gain(request: Utterance, left_out: Collection[str] = ()) -> float:
        familiar = [stem for stem in stems(request.read_as) if counts[stem] > (stem in left_out)]
        return familiarity(familiar, Ranker())

    gains = [
        gain(row.findings.utterance, row_stems) for row, row_stems in zip(rows, taught, strict=True)
    ]
    return torch.tensor(gains), torch.tensor([*map(gain, strangers)])


def _left_out_cosines(meanings: Tensor, sums: Tensor, uses: Tensor) -> Tensor:
    """`[row, function]`: with each prototype as it would be without that row."""
    dots = meanings @ sums.T
    return (dots - uses) / (sums.square().sum(1) - uses * (2 * dots - 1)).clamp(min=1e-6).sqrt()
