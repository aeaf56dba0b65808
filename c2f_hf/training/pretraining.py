"""The recipe of `tools`: thousands of schemas, and whole applications held out to judge it by."""

import copy
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ..evaluation.metrics import calibration_error
from ..examples.call_examples import Lesson
from ..files.spelled_json import dump_json
from ..hub.loading import load_pipeline
from ..languages.language_calls import CallLanguage
from ..modeling.tokenization_c2f import C2FTokenizer
from ..readers.pairs import Pairs
from ..runtime.parser import Parser
from ..schema.ranker import Features
from ..schema.request import Candidate, Request
from ..text.codec import Codec
from ..text.language import share
from ..text.reader import Reader
from ..text.vocabulary import Vocabularies, Vocabulary
from ..tools.call_links import Links
from ..tools.pointed_rendering import Rendering
from ..tools.tool_catalog import packed
from ..tools.toolbox import Toolbox
from ..values.locales import EN_US
from .arguments import TrainingArguments
from .call_task import NOW, CallTask, Row
from .outlook import outlook, precisions, thresholds_for
from .output import OutputFolder
from .pretraining_rows import draw_rows, held_out_rows, read_sources, with_a_lone_tool
from .ranker_fitting import HeldOut, fit_calibration, fit_ranker, fit_weights
from .splits import Splits
from .start.building import model_to_pretrain
from .start.encoder import load_encoder
from .task import Results

_MOST_TAUGHT = 600  # examples of one set that give prototypes
_WORDS = 1_200  # and features, in the vocabulary; the encoder knows the rest
_JUDGED = 160  # held-out rows, between epochs
_MOST_FITTED = 2_400  # and at the end
_LONGEST_SKETCH = 128

Target = tuple[str, int | None]  # an output, and the turn that it revises


class Pretraining(CallTask):
    def __init__(self, args: TrainingArguments, splits: Splits, processes: int) -> None:
        """With `from_pretrained`, it goes on from the weights of an earlier run."""
        encoder = load_encoder(str(args.encoder), frozen=True)
        old = load_pipeline(args.from_pretrained) if args.from_pretrained else None
        super().__init__(encoder, in_bf16=args.mixed_precision == "bf16", most_taught=_MOST_TAUGHT)
        self._sources, self.args = read_sources(args.seed), args
        sets = (tools for source in self._sources for tools in source.sets)
        self.train_size = len({example.text for tools in sets for example in tools.examples})

        reader = Reader(False, numbers="signed", knows_numbers=True)
        blank = Codec(
            CallLanguage(), Vocabularies.empty(), True, {"pieces": encoder.pieces}, reader
        )
        self.codec = replace(blank, toolbox=Toolbox([], EN_US), private=None)
        known = old.tokenizer.vocabularies if old else Vocabularies.empty()
        self.codec = replace(self.codec, vocabularies=self._grown(known, random.Random(args.seed)))
        self.tokenizer = C2FTokenizer.from_codec(self.codec)
        self.model = model_to_pretrain(args, self.tokenizer, encoder, old, _LONGEST_SKETCH)
        self.first_weights = dict(old.model.named_parameters()) if old else {}

        self.held_out = held_out_rows()
        texts = [row.example.text for row in self.held_out]
        rows, self._targets = range(len(texts)), [*map(self.target, self.held_out)]
        targets = [output for output, _ in self._targets]
        self._pairs = Pairs("held-out applications", list(rows), texts, targets)
        self.splits = replace(splits, validation=self._pairs.select(rows[:_JUDGED]))

    def _grown(self, known: Vocabularies, generator: random.Random) -> Vocabularies:
        """Shapes, marks and the commonest words. Affixes would only tell the domains apart."""
        counts = Counter[str]()
        for row in self.draw(generator)[:4_000]:
            described = self.said(row).utterance.features()
            counts.update({word[k] for word in described for k in (0, 1, -1)})
        words, counts = known.words.grown(counts, 8, _WORDS), counts | Counter(known.word_counts)
        sketch = Vocabulary([*known.sketch.entries, *self.codec.language.base_tokens])
        return Vocabularies(words, sketch, Vocabulary([""]), {w: counts[w] for w in words.entries})

    def draw(self, generator: random.Random) -> list[Row]:
        return draw_rows(self._sources, generator)

    def target(self, row: Row) -> Target:
        """The calls of a row, with their values as the rules convert them."""
        catalog = self.catalog(row.tools)
        functions = [catalog.functions[name] for name in sorted(row.example.functions)]
        links = Links(self.said(row), functions, self.codec, self.recall(row))
        filling = Lesson(row.example, links).filling()
        made = Rendering(filling, catalog.shapes, np.zeros((links.size, 2)))
        return dump_json(row.tools.toolbox.spelling.write(made.calls)), made.revises

    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        part = self._part(self.parser_for(model), rows)
        return sum(row.right for row in part.judged()), len(rows)

    def _part(self, parser: Parser, rows: Sequence[int], *, is_taught: bool = False) -> "_OwnTools":
        chosen = [self.held_out[k] for k in rows]
        toolboxes = [
            self._taught_toolbox(row) if is_taught else row.tools.toolbox for row in chosen
        ]
        pairs, targets = self._pairs.select(rows), [self._targets[k] for k in rows]
        return _OwnTools(parser, pairs, self.codec.language.equal, {}, chosen, toolboxes, targets)

    def _taught_toolbox(self, row: Row) -> Toolbox:
        """With the prototypes of the application's other requests."""
        toolbox, prototypes = (
            row.tools.toolbox,
            self.example_meanings(row.tools).prototypes(row.origins),
        )
        stored = {key: packed(vector) for key, vector in prototypes.items()}
        return replace(toolbox, statistics=replace(toolbox.statistics, prototypes=stored))

    def _with_lone_tool(self, parser: Parser, weights: Features) -> Features:
        """That one weight, from offers that the other rows never have."""
        rows = list(islice(with_a_lone_tool(self.held_out), _MOST_FITTED // 3))
        parser.settings = replace(parser.settings, ranker=weights)
        toolboxes, targets = [row.tools.toolbox for row in rows], [*map(self.target, rows)]
        part = _OwnTools(
            parser, self._pairs, self.codec.language.equal, {}, rows, toolboxes, targets
        )
        return fit_weights(part.rivals(), weights, only=["lone_tool"])

    def finish(self, output: OutputFolder) -> Results:
        """Fit the ranker on the held-out applications, without examples and with them."""
        parser, rows, config = (
            Parser.from_pretrained(output.path),
            range(len(self.held_out)),
            self.model.config,
        )
        plain, taught = rows[:_MOST_FITTED], rows[-_MOST_FITTED // 2 :]
        parts = [
            self._part(copy.copy(parser), plain),
            self._part(copy.copy(parser), taught, is_taught=True),
        ]
        config.ranker, judged = fit_ranker(parts)
        config.ranker = self._with_lone_tool(copy.copy(parser), config.ranker or {})
        config.calibration = fit_calibration(judged)
        alone, with_examples = judged[: len(plain)], judged[len(plain) :]
        config.precisions = precisions(with_examples, config.calibration)
        config.update(thresholds_for(self.args.wanted_precision(), alone, config.calibration))
        self.outlook = [*outlook(alone, config.calibration), self.abstention()]
        self.store_ranker(output)
        right, chances = (
            [row.right for row in alone],
            [row.confidence(config.calibration) for row in alone],
        )
        scores = {"examples": len(right), "exact_match": round(100 * share(right), 2)}
        return {"validation": scores | {"calibration_error": calibration_error(chances, right)}}


@dataclass
class _OwnTools(HeldOut):
    """Held-out rows, each with its own tools."""

    rows: Sequence[Row]
    toolboxes: Sequence[Toolbox]
    targets: Sequence[Target]

    def matches(self, candidate: Candidate | None, target: Target) -> bool:
        revises = candidate.notes.get("revises") if candidate else None
        return super().matches(candidate, target[0]) and revises == target[1]

    def answered(self, **more: Any) -> Iterator[tuple[Request, Target]]:
        shared = self.parser
        for row, toolbox, target in zip(self.rows, self.toolboxes, self.targets, strict=True):
            codec = replace(shared.codec, toolbox=toolbox)
            parser = Parser(codec, shared.grammar, shared.networks, shared.settings)
            offered = [name for name in toolbox.shapes.calls if name not in row.withheld]
            options = parser.options(tools=offered, now=NOW, history=row.example.history, **more)
            yield parser.answered([(row.example.text, None)], options)[0], target
