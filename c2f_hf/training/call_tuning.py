"""Teaching a parser that reads tools some examples of them, while it keeps what it knows."""

import json
import logging
import math
import random
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..augment.application_tools import as_tool_set, names_in
from ..augment.framing import Framer
from ..augment.value_samplers import samplers_of
from ..checkpoint.migrate import READS_TOOLS
from ..corpora.applications import bundled_applications, command_verbs
from ..evaluation.scoring import score_parser
from ..examples.aligned_calls import as_expected
from ..examples.call_examples import CallExample
from ..examples.call_lessons import statistics_to_read, with_conversions
from ..examples.call_statistics import AlignedPairs
from ..examples.checks import Checked
from ..examples.tool_sets import ToolSet
from ..languages.language_calls import CLOSE, OPEN
from ..runtime.parser import Parser
from ..schema.meanings import unit
from ..tools.tool_catalog import MOST_ITEMS, packed, unpacked
from ..values.dates.now import read_now
from .arguments import TrainingArguments
from .call_task import CallTask, Mix, Row, varied
from .defaults import fill_in, for_tuning
from .outlook import outlook, thresholds_for
from .output import OutputFolder
from .ranker_fitting import HeldOut, fit_calibration
from .splits import Splits
from .start.building import new_model
from .start.choice import MODEL_SETTINGS, Start
from .task import Results
from .topics import off_topic_requests

logger = logging.getLogger(__name__)

_ROOMS = 24, 24, 48, MOST_ITEMS
_MIX = Mix(refused=0.07, withheld=0.06, joined=0.02, polite=0.2)
_JOINED = 0.15  # in place of that, if some example has several calls
_MOST_VARIED = 2_000  # rows in an epoch, besides the examples as they are
_STRANGERS = 0.1  # requests for none of the tools, for each varied row
_UNLIKE = 0.1  # a stranger must be less like the examples than this share of those are
_REHEARSED = 10  # applications
_UNTAUGHT = 0.1  # the chance that a row sees a function without its prototype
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
        aligned = AlignedPairs.of(checked.usable, start.toolbox, self._now)
        rows = [with_conversions(row, self.codec) for row in aligned.rows]
        statistics = statistics_to_read(
            rows, aligned.usable, self.codec, keep_private=args.keep_private
        )
        toolbox = replace(start.toolbox, statistics=statistics)

        verbs, examples = command_verbs(), [*map(CallExample.of, rows)]
        examples = [e._replace(is_command=_is_command(e, verbs)) for e in examples]
        self.tools, self.train_size = ToolSet(toolbox, examples), len(examples)
        self.tools.samplers = samplers_of(self.tools)
        old.model.utterance_encoder.stand_in = self.states
        self.tools.writes = self._writes(old)
        self._store_prototypes()

        self.tokenizer = old.tokenizer.from_codec(self.codec)
        args = fill_in(args, for_tuning(args, len(examples), processes))
        self.model = new_model(args, self.tokenizer, start, None, splits)
        self.model.generation_config.max_length = old.model.generation_config.max_length
        self.model.config.update(
            {k: getattr(old.model.config, k) for k in ("calibration", "precisions")}
        )
        self.args = fill_in(
            args, {name: getattr(self.model.config, name) for name in MODEL_SETTINGS}
        )
        self._choose_thresholds([])
        applications = random.Random(args.seed).sample(
            bundled_applications(held_out=False), _REHEARSED
        )
        names = names_in(applications)
        self._rehearsed = [as_tool_set(one, names, random.Random(0)) for one in applications]
        self._strangers = self._unlike_the_examples()

    def _writes(self, old: Any) -> dict[str, bool]:
        """Of the functions that have examples, as their schemas say or as the parser reads them."""
        parser, toolbox = self.parser_for(old.model, old.tokenizer), self.tools.toolbox
        called = set().union(*(example.functions for example in self.tools.examples))
        tools = {tool["function"]["name"]: tool for tool in toolbox.tools}
        options: dict[str, Any] = {
            "sketch": f"{OPEN} {CLOSE}",
            "min_confidence": 0,
            "fallback": False,
        }
        return {
            name: parser("do it", tools=[tools[name]], **options)["writes"]
            for name in sorted(called)
        }

    def _store_prototypes(self) -> None:
        toolbox, meanings = self.tools.toolbox, self.example_meanings(self.tools)
        stored = dict(toolbox.statistics.prototypes)
        for key in stored.keys() & meanings.sums.keys():
            meanings.add_earlier(key, _EARLIER_WEIGHT * unpacked(stored[key]))
        shown = self.catalog(self.tools).keys()
        stored |= {
            key: packed(vector) for key, vector in meanings.prototypes().items() if key in shown
        }
        statistics = replace(toolbox.statistics, prototypes=stored)
        self.codec = replace(self.codec, toolbox=replace(toolbox, statistics=statistics))

    def _unlike_the_examples(self) -> list[str]:
        """Requests on other matters. One that may be for these tools after all is left out."""
        texts, generator = off_topic_requests(), random.Random(0)
        for tools in self._rehearsed:
            texts += [Framer(tools, generator).example(k).text for k in tools.requests[::3]]
        meanings, requests = self.example_meanings(self.tools), self.tools.requests[:300]
        functions = sorted(self.tools.writes)
        if not requests:
            return []
        own = []
        for k in requests:
            name = self.tools.examples[k].heads[0].function
            prototypes = meanings.prototypes([k])
            own += (
                [prototypes[name][-1] @ meanings.parts[name][k][-1]] if name in prototypes else []
            )
        states = self.read([self.codec.cut(text, marked=False) for text in texts])
        prototypes = meanings.prototypes()
        topics = np.stack([prototypes[name][-1] for name in functions])
        nearness = (unit(np.stack([state[-1, -1] for state in states])) @ topics.T).max(1)
        most = np.quantile(own, _UNLIKE) if own else np.median(nearness)
        return [text for text, near in zip(texts, nearness, strict=True) if near < most]

    def draw(self, generator: random.Random) -> list[Row]:
        """A function with no example is never on offer, or the parser would learn to shun it."""
        tools, taught = self.tools, sorted(self.tools.writes)
        unshown = frozenset(tools.toolbox.shapes.calls.keys() - taught if taught else ())

        def row(example: CallExample, *origins: int) -> Row:
            untaught = frozenset(name for name in taught if generator.random() < _UNTAUGHT)
            return Row(tools, example, origins, generator.choice(_ROOMS), unshown, untaught)

        rows = [row(example, k) for k, example in enumerate(tools.examples)]
        mix = _MIX._replace(joined=_JOINED) if tools.toolbox.statistics.has_several else _MIX
        count = round(float(self.args.variation or 0) * min(len(rows), _MOST_VARIED))
        rows += [varied(real, mix, generator) for real in generator.choices(rows, k=count)]
        for text in generator.choices(
            self._strangers, k=math.ceil(_STRANGERS * count) * bool(self._strangers)
        ):
            rows.append(row(CallExample(text, (), ())))
        for other in generator.choices(self._rehearsed, k=self.args.rehearsal or 0):
            index = generator.randrange(len(other.examples))
            rows.append(
                varied(Row(other, other.examples[index], (index,), _ROOMS[0]), Mix(), generator)
            )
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
        pairs = as_expected(self.splits.validation.select(rows), self.codec.toolbox, self._now)
        results = self.parser_for(model)(
            pairs.utterances, now=pairs.nows, min_confidence=0, fallback=False
        )
        outputs = [result["output"] for result in results]
        return sum(map(self.codec.language.equal, outputs, pairs.targets)), len(pairs)

    def _choose_thresholds(self, judged: Sequence[Any]) -> None:
        config = self.model.config
        config.update(
            thresholds_for(self.args.precision, judged, config.calibration, config.precisions)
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
            part = HeldOut(parser, held_out, self.codec.language.equal, {"now": held_out.nows})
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
    return is_plain and first.casefold() in verbs
