"""What training does otherwise for a parser with tools."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from ..augment.made_up_calls import CallMaker
from ..errors import InputError
from ..examples.call_statistics import AlignedPairs, blank_toolbox, statistics_of
from ..readers.pairs import Pairs
from ..schema.content_words import as_words
from ..tools.shapes import entry_of
from ..tools.tool_lists import read_tools
from ..tools.toolbox import Toolbox
from ..values.dates.now import read_now
from ..values.locales import Locale
from .arguments import TrainingArguments
from .start.encoder import Pretrained
from .topics import off_topic_requests, with_topics

logger = logging.getLogger(__name__)

_FEW = 2_000  # pairs, below which others are made up
_MOST_MADE_FROM = 500  # more pairs than this get no more of them
_TRIES = 8

Maker = Callable[[int], Sequence[tuple[str, str]]]


def choose_toolbox(
    args: TrainingArguments, pairs: Pairs, locale: Locale, old: Toolbox | None, cases_shown: int
) -> Toolbox | None:
    """The named tools, or else a checkpoint's, or else a chat file's own. Reports on them."""
    if args.tools == "none":
        if old:
            raise InputError("--tools none can't take its tools from --from-pretrained")
        return None
    if args.tools is not None and args.from_pretrained and not old:
        raise InputError("--tools can't be added to a checkpoint that was trained without")
    if args.tools is not None:
        toolbox = blank_toolbox(read_tools(args.tools), pairs, locale)
    elif old and old.tools:
        toolbox = old
    elif pairs.tools and not (args.one_stage or args.syntax or (args.from_pretrained and not old)):
        try:
            toolbox = blank_toolbox(read_tools(pairs.tools), pairs, locale)
        except InputError as error:
            logger.warning("The tools of %s are not used: %s", pairs.name, error)
            return None
        logger.info("Using the tools of %s (--tools overrides)", pairs.name)
    else:
        return None
    toolbox = replace(toolbox, statistics=old.statistics) if old else toolbox
    aligned = AlignedPairs.of(pairs, toolbox, read_now(args.now))
    report = aligned.report(toolbox, cases_shown)
    logger.log(logging.WARNING if aligned.problems else logging.INFO, "%s", "\n".join(report))
    if len(aligned.problems) >= len(aligned.rows):
        row, why = aligned.problems[0]
        if args.tools is None and not old:
            logger.warning("The tools of %s are not used, as most rows don't suit them", pairs.name)
            return None
        raise InputError(f"{pairs.name}: most rows don't suit the tools; row {row}: {why}")
    return toolbox


class ToolTeaching:
    """A toolbox with the statistics of some pairs, and those `pairs` as the network gets them."""

    def __init__(
        self, args: TrainingArguments, toolbox: Toolbox, pairs: Pairs, voter: Pretrained | None
    ) -> None:
        """With no encoder to tell what is off topic, the network learns it from examples."""
        self.now = read_now(args.now)
        if not voter and not toolbox.statistics.has_none:
            pairs = _with_off_topic(pairs)
        aligned = AlignedPairs.of(pairs, toolbox, self.now)
        toolbox = replace(toolbox, statistics=statistics_of(aligned.rows, toolbox.statistics))
        if voter:
            toolbox = replace(toolbox, statistics=with_topics(toolbox, aligned.rows, voter))
        self.toolbox, self.pairs = toolbox, aligned.for_network()
        maker = CallMaker(aligned.rows, toolbox, args.seed)
        rates = {
            maker.with_other_values: 1.5,
            maker.with_one_left_out: 0.75,
            maker.with_other_order: 1.5 * toolbox.statistics.has_several,
            maker.with_several_calls: 1.0,
        }
        is_due = len(pairs) < _FEW and args.recombination != 0
        scale = min(1, _MOST_MADE_FROM / len(pairs))
        # Each that has anything to make, with how many pairs it adds to an epoch for a real one.
        self.makers: dict[Maker, float] = {
            make: scale * rate for make, rate in rates.items() if is_due and rate and make(_TRIES)
        }

    @property
    def descriptions(self) -> dict[str, str]:
        """For the entries of the value vocabulary that are functions."""
        calls = self.toolbox.shapes.calls.values()
        return {entry_of(call.name): as_words(call.name, call.description) for call in calls}

    def fewer_epochs(self, usual: int) -> int:
        """Each is longer by the made-up pairs, which teach less than as many real ones."""
        return math.ceil(usual / (1 + sum(self.makers.values())) ** 0.55)

    def for_network(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
        """Further pairs, whose dates count from the clock."""
        given = Pairs("", [*range(len(pairs))], [t for t, _ in pairs], [t for _, t in pairs])
        aligned = AlignedPairs.of(given, self.toolbox, datetime.now()).for_network()
        return [*zip(aligned.utterances, aligned.targets, strict=True)]


def _with_off_topic(pairs: Pairs) -> Pairs:
    texts = off_topic_requests()[: max(len(pairs) // 3, 10)]
    nows = pairs.nows and pairs.nows + [None] * len(texts)
    rows, targets = pairs.rows + [0] * len(texts), pairs.targets + ["[]"] * len(texts)
    return Pairs(pairs.name, rows, pairs.utterances + texts, targets, nows)
