"""Teaching a parser that reads tools some examples of them, while it keeps what it knows."""

import json
import logging
import math
import random
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..augment.application_tools import as_tool_set, names_in
from ..augment.contrasts import Contrasts
from ..augment.follow_ups import FollowUps
from ..augment.value_samplers import samplers_of
from ..checkpoint.migrate import READS_TOOLS
from ..corpora.applications import bundled_applications, command_verbs, plain_requests
from ..errors import InputError
from ..evaluation.scoring import score_parser
from ..examples.aligned_calls import AlignedExample
from ..examples.call_examples import CallExample
from ..examples.call_lessons import statistics_to_read, with_conversions
from ..examples.call_statistics import AlignedPairs
from ..examples.checks import Checked
from ..examples.dialogue_rows import in_context
from ..examples.expected_calls import as_expected, with_open_calls
from ..examples.tool_sets import LONGEST_VARIED, ToolSet
from ..languages.language_calls import CLOSE, OPEN
from ..runtime.parser import Parser
from ..schema.meanings import unit
from ..schema.ranker import Ranker
from ..tools.tool_catalog import MOST_ITEMS, Catalog, packed, unpacked
from ..tools.toolbox import Toolbox
from ..values.dates.now import read_now
from ..values.locales import EN_US
from .arguments import TrainingArguments
from .call_task import CallTask, Mix, Row, varied
from .defaults import fill_in, for_tuning
from .outlook import outlook, thresholds_for
from .output import OutputFolder
from .ranker_fitting import HeldOut, Judged, fit_calibration
from .splits import Splits
from .start.building import new_model
from .start.choice import MODEL_SETTINGS, Start
from .task import Results
from .topics import off_topic_requests

logger = logging.getLogger(__name__)

_ROOMS = 24, 24, 48, MOST_ITEMS
_MIX = Mix(
    refused=0.1,
    withheld=0.06,
    corrected=0.08,
    unsettled=0.06,
    refused_value=0.04,
    joined=0.02,
    polite=0.2,
    after_a_call=0.06,
)
_JOINED = 0.15  # in place of that, if some example has several calls
_MOST_VARIED = 2_000  # rows in an epoch, besides the examples as they are
# For each varied row: near misses of the examples, and requests for none of the tools.
_CONTRASTS, _STRANGERS = 0.35, 0.1
_FOLLOW_UPS, _MOST_FOLLOW_UPS = 0.3, 100  # and later turns, up to so many in an epoch
_UNLIKE = 0.1  # a request is far from the examples if only this share of those are further
_CAUGHT = 0.95  # of other requests; a narrow topic need not turn away more
_FEWEST_COMPARED, _MOST_STRANGERS = 20, 3_000  # examples, for that; and requests
_REHEARSED, _BESIDE = 10, 8  # applications, and the most of the user's tools beside each
_UNTAUGHT = 0.1  # the chance that a row sees a function without its prototype
_HALF_WAY = 100  # examples, with which the saved weights go half of the way that training went
_EARLIER_WEIGHT = 5  # examples that a continued checkpoint's prototype counts for


class CallTuning(CallTask):
    def __init__(
        self,
        args: TrainingArguments,
        splits: Splits,
        processes: int,
        start: Start,
        checked: Checked,
    ) -> None:
        assert start.encoder and start.toolbox
        super().__init__(start.encoder)
        self.splits, self._now, old = splits, read_now(args.now), start.grown
        reader = replace(old.tokenizer.codec.reader, locale=start.locale)
        reader = reader if start.checkpoint else replace(reader, joints=checked.joints)
        self.codec = replace(old.tokenizer.codec, reader=reader, toolbox=start.toolbox)
        pairs = with_open_calls(checked.usable, start.toolbox, self._now)
        aligned = AlignedPairs.of(pairs, start.toolbox, self._now)
        rows, examples = self._in_context(aligned)
        statistics = statistics_to_read(
            rows, aligned.usable, self.codec, keep_private=args.keep_private
        )
        toolbox = replace(start.toolbox, statistics=statistics)

        verbs = command_verbs()
        self.tools = ToolSet(
            toolbox, [e._replace(is_command=_is_command(e, verbs)) for e in examples]
        )
        self.train_size = len(rows)
        self._called = sorted({name for row in rows for name in row.functions})
        self.tools.samplers, self.tools.writes = samplers_of(self.tools), self._writes(old)
        every = bundled_applications(held_out=False)
        edge, self._strangers = self._topic_edge(plain_requests(every))
        self._store_prototypes(edge)

        self.tokenizer = old.tokenizer.from_codec(self.codec)
        args = fill_in(args, for_tuning(args, len(rows), processes))
        self.model = new_model(args, self.tokenizer, start, None, splits)
        self.model.generation_config.max_length = old.model.generation_config.max_length
        # The fewer the examples, the nearer it stays to these. That suits new requests.
        self.first_weights = dict(old.model.named_parameters())
        self.share_drawn_back = _HALF_WAY / (_HALF_WAY + self.train_size)
        config, earlier = self.model.config, old.model.config
        ranker, config.precisions = Ranker(earlier.ranker, earlier.calibration), earlier.precisions
        config.ranker, config.calibration = ranker.weights, ranker.calibration
        self.args = fill_in(args, {name: getattr(config, name) for name in MODEL_SETTINGS})
        self._choose_thresholds([])

        chosen = random.Random(args.seed).sample(every, _REHEARSED)
        names = names_in(chosen)
        self._rehearsed = [as_tool_set(one, names, random.Random(0)) for one in chosen]
        self._rehearsed = [self._beside_the_users(tools) for tools in self._rehearsed]

    def _in_context(self, aligned: AlignedPairs) -> tuple[list[AlignedExample], list[CallExample]]:
        toolbox, convert = self.codec.toolbox, partial(with_conversions, self.codec)
        catalog = Catalog(toolbox.shapes, toolbox.statistics, toolbox.meanings)
        histories = aligned.usable.histories or [[]] * len(aligned.rows)
        found = [
            pair
            for row, turns in zip(aligned.rows, histories, strict=True)
            if (pair := in_context(row, turns, catalog, toolbox, convert))
        ]
        if not found:
            raise InputError(f"{aligned.usable.name}: no row can be learned from what was said")
        if unseen := len(aligned.rows) - len(found):
            logger.info("%d later turns are left out, as they rest on the assistant's text", unseen)
        return [row for row, _ in found], [example for _, example in found]

    def _writes(self, old: Any) -> dict[str, bool]:
        """Of the functions that have examples, as their schemas say or as the parser reads them."""
        old.model.utterance_encoder.stand_in = self.states
        parser, sketch = self.parser_for(old.model, old.tokenizer), f"{OPEN} {CLOSE}"
        tools = {tool["function"]["name"]: tool for tool in self.tools.toolbox.tools}
        return {
            name: parser("do it", tools=[tools[name]], sketch=sketch, fallback=False)["writes"]
            for name in self._called
        }

    def _store_prototypes(self, edge: float | None) -> None:
        toolbox, meanings = self.tools.toolbox, self.example_meanings(self.tools)
        stored = dict(toolbox.statistics.prototypes)
        for key in stored.keys() & meanings.sums.keys():
            meanings.add_earlier(key, _EARLIER_WEIGHT * unpacked(stored[key]))
        shown = self.catalog(self.tools).keys()
        stored |= {
            key: packed(vector) for key, vector in meanings.prototypes().items() if key in shown
        }
        statistics = replace(toolbox.statistics, prototypes=stored)
        if edge is not None:
            statistics = replace(statistics, off_topic_threshold=edge)
        self.codec = replace(self.codec, toolbox=replace(toolbox, statistics=statistics))

    def _topic_edge(self, requests: Sequence[str]) -> tuple[float | None, list[str]]:
        """The nearness to the examples under which a request is far from them, if they are enough
        to tell. And such requests: any nearer one may be for these tools after all."""
        meanings, own = self.example_meanings(self.tools), []
        if not (called := [name for name in self._called if name in meanings.prototypes()]):
            return None, []
        for k in self.tools.requests:
            name = self.tools.examples[k].heads[0].function
            if (others := meanings.prototypes([k]).get(name)) is not None:
                own.append(others[-1] @ meanings.parts[name][k][-1])
        count = min(2 * self.train_size, _MOST_STRANGERS)
        texts = off_topic_requests() + random.Random(0).sample(requests, count)
        states = self.read([self.codec.cut(text, marked=False) for text in texts])
        topics = np.stack([meanings.prototypes()[name][-1] for name in called])
        nearness = (unit(np.stack([state[-1, -1] for state in states])) @ topics.T).max(1)
        most = np.quantile(own, _UNLIKE) if own else np.median(nearness)
        edge = round(float(min(most, np.quantile(nearness, _CAUGHT))), 4)
        strangers = [text for text, near in zip(texts, nearness, strict=True) if near < most]
        return edge if len(own) >= _FEWEST_COMPARED else None, strangers

    def _beside_the_users(self, rehearsed: ToolSet) -> ToolSet:
        """With some of the user's tools on offer too, so that one with no example still wins."""
        toolbox, names = self.tools.toolbox, rehearsed.toolbox.shapes.calls
        others = [name for name in self._called if name not in names]
        chosen = random.Random(str([*names])).sample(others, min(len(others), _BESIDE))
        tools = rehearsed.toolbox.tools + [
            t for t in toolbox.tools if t["function"]["name"] in chosen
        ]
        joined = replace(rehearsed, toolbox=Toolbox(tools, EN_US))
        self.share_examples(self.tools, joined)
        return joined

    def draw(self, generator: random.Random) -> list[Row]:
        """A function with no example is never on offer, or the parser would learn to shun it."""
        tools, called = self.tools, self._called
        unshown = frozenset(tools.toolbox.shapes.calls.keys() - called if called else ())

        def row(example: CallExample, *origins: int) -> Row:
            untaught = frozenset(name for name in called if generator.random() < _UNTAUGHT)
            return Row(tools, example, origins, generator.choice(_ROOMS), unshown, untaught)

        rows = [row(example, k) for k, example in enumerate(tools.examples)]
        mix = _MIX._replace(joined=_JOINED) if tools.toolbox.statistics.has_several else _MIX
        short = [real for real in rows if len(real.example.text) <= LONGEST_VARIED]
        count = round(float(self.args.variation or 0) * min(len(short), _MOST_VARIED))
        rows += [varied(real, mix, generator) for real in generator.choices(short, k=count)]
        contrasts = Contrasts(tools, generator).draw(math.ceil(_CONTRASTS * count))
        rows += [row(example, origin) for origin, example in contrasts]
        follow_ups = FollowUps(tools, generator, unshown)
        turns = (
            follow_ups.draw() for _ in range(min(round(_FOLLOW_UPS * count), _MOST_FOLLOW_UPS))
        )
        rows += [row(turn) for turn in turns if turn]
        strangers = math.ceil(_STRANGERS * count) if self._strangers else 0
        rows += [
            row(CallExample(text, (), ()))
            for text in generator.choices(self._strangers, k=strangers)
        ]
        for other in generator.choices(self._rehearsed, k=self.args.rehearsal or 0):
            index = generator.randrange(len(other.examples))
            written = Row(
                other, other.examples[index], (index,), _ROOMS[0], untaught=frozenset(other.writes)
            )
            is_later = generator.random() < _FOLLOW_UPS
            if turn := is_later and FollowUps(other, generator, self._called).draw():
                rows.append(written._replace(example=turn, origins=()))
            else:
                rows.append(varied(written, Mix(), generator))
        return rows

    def further_identity(self) -> dict[str, Any]:
        described = json.dumps(
            [self.tools.toolbox.tools, str(self.args.now), self.splits.train.nows]
        )
        return {
            READS_TOOLS: zlib.crc32(described.encode()),
            "locale": self.codec.reader.locale.name,
        }

    def further_record(self) -> dict[str, Any]:
        return super().further_record() | {"tools": len(self.tools.toolbox.tools)}

    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        if not rows:
            return 0, 0
        pairs = as_expected(self.splits.validation.select(rows), self.codec.toolbox, self._now)
        results = self.parser_for(self.as_saved(model))(
            pairs.utterances,
            now=pairs.nows,
            history=pairs.histories,
            min_confidence=0,
            fallback=False,
        )
        outputs = [result["output"] for result in results]
        return sum(map(self.codec.language.equal, outputs, pairs.targets)), len(pairs)

    def _choose_thresholds(self, judged: Sequence[Judged]) -> None:
        config = self.model.config
        config.update(
            thresholds_for(
                self.args.wanted_precision(), judged, config.calibration, config.precisions
            )
        )

    def finish(self, output: OutputFolder) -> Results:
        """Held-out pairs, if there are any, move the calibration on from that of pretraining."""
        parser, config = Parser.from_pretrained(output.path), self.model.config
        expected = {
            name: as_expected(pairs, self.codec.toolbox, self._now)
            for name, pairs in self.splits.evaluated()
        }
        judged = []
        if held_out := expected.get("validation"):
            part = HeldOut(
                parser,
                held_out,
                self.codec.language.equal,
                {"now": held_out.nows, "history": held_out.histories},
            )
            judged = list(part.judged())
            config.calibration = fit_calibration(judged, config.calibration) or config.calibration
            self._choose_thresholds(judged)
        self.outlook = [*outlook(judged, config.calibration), self.abstention()]
        parser = self.store_ranker(output)
        return {name: score_parser(parser, pairs)[0] for name, pairs in expected.items()}


def _is_command(example: CallExample, verbs: frozenset[str]) -> bool:
    """Whether it opens with a verb, which is no value."""
    first, _, rest = example.text.partition(" ")
    is_plain = (
        bool(rest) and "?" not in rest and not any(0 in value.span for value in example.values)
    )
    return is_plain and not example.history and first.casefold() in verbs
