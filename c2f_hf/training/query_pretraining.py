"""The recipe of `sql`: hundreds of databases, and whole ones held out to judge it by."""

import copy
import random
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..corpora.written_databases import bundled_databases
from ..evaluation.metrics import calibration_error
from ..hub.loading import load_pipeline
from ..hub.packaging import further_libraries
from ..modeling.tokenization_c2f import C2FTokenizer
from ..modeling.torch_network import TorchNetwork
from ..runtime.batches import rough_length
from ..runtime.parser import Parser
from ..search.network import BLOCK
from ..sql.language_queries import QueryLanguage
from ..tables.query_codec import QueryCodec
from ..tables.query_links import ReadTables
from ..text.codec import stack
from ..text.language import share
from ..text.reader import Reader
from ..text.vocabulary import Vocabularies, Vocabulary
from ..text.words import Utterance
from .arguments import TrainingArguments
from .batches import plan_epoch
from .outlook import default_threshold, outlook, precisions
from .output import OutputFolder
from .query_judging import OwnDatabases, cases_of, pairs_of
from .query_rows import Questions, Row
from .query_sets import QuerySet, spider_sets, wikisql_sets, written_sets
from .ranker_fitting import fit_calibration, fit_ranker
from .splits import Splits
from .start.building import model_to_pretrain
from .start.encoder import load_encoder
from .task import Results, Task

_ROWS_IN_AN_EPOCH = 12_000
PORTIONS = {"written": 0.38, "dumps": 0.3, "spider": 0.3, "wikisql": 0.02}
_WORDS, _FEWEST_DATABASES = 2_000, 8  # in the vocabulary; that have a word of it
_FEWEST_USES = 4  # of a sketch token
_VALUES = ["", "x", "0", "1", "2"]  # that need not be said
JUDGED = 200  # held-out rows, between epochs
_LONGEST_SKETCH, _NAME_STEP = 96, 8


class QueryPretraining(Task):
    metric = "execution_accuracy"

    def __init__(self, args: TrainingArguments, splits: Splits, processes: int) -> None:
        """With `from_pretrained`, it goes on from the weights of an earlier run."""
        encoder = load_encoder(str(args.encoder), frozen=True)
        old = load_pipeline(args.from_pretrained) if args.from_pretrained else None
        self.args, self.states, self._folder = args, encoder.states, tempfile.TemporaryDirectory()
        assert self.states
        self.states.in_bf16 = args.mixed_precision == "bf16"
        every = read_sets(Path(self._folder.name))
        taught = {
            k: [s for s in sets if s.pairs and not s.is_held_out] for k, sets in every.items()
        }
        sets = [source for some in taught.values() for source in some]
        self.train_size = sum(len(source.pairs) for source in sets)

        known = old.tokenizer.vocabularies if old else Vocabularies.empty()
        extras = {"pieces": encoder.pieces}
        codec = QueryCodec(
            QueryLanguage(), _grown(known, sets), True, extras, Reader(), private=None
        )
        self.tokenizer = C2FTokenizer.from_codec(codec)
        self.model = model_to_pretrain(args, self.tokenizer, encoder, old, _LONGEST_SKETCH)
        self.first_weights = dict(old.model.named_parameters()) if old else {}

        self._sources = {k: [Questions(s, codec) for s in some] for k, some in taught.items()}
        self._names: dict[int, Tensor] = {}
        self._drawn: list[Row] = []
        held_out = [Questions(s, codec) for some in every.values() for s in some if s.is_held_out]
        self.held_out = [[*cases_of(one)] for one in held_out]
        answerable = [case for cases in self.held_out for case in cases if case.query]
        self._judged = answerable[:: 1 + len(answerable) // JUDGED]
        self.splits = replace(splits, validation=pairs_of(self._judged))

    def plan_epoch(self, batch_size: int, seed: int, epoch: int) -> list[list[int]]:
        chance, self._drawn = random.Random(f"{seed} {epoch}"), []
        strangers = [
            text for one in next(iter(self._sources.values())) for text, _ in one.source.pairs
        ]
        for name, sets in self._sources.items():
            sizes = [*accumulate(len(one.source.pairs) for one in sets)]
            count = round(PORTIONS[name] * _ROWS_IN_AN_EPOCH)
            chosen = chance.choices(sets, cum_weights=sizes, k=count)
            self._drawn += [one.draw(chance, strangers) for one in chosen]
        lengths = [(row.questions.size(row.tables), rough_length(row.text)) for row in self._drawn]
        return plan_epoch(np.array(lengths), batch_size, seed, epoch)

    def collate(self, rows: Sequence[int]) -> Mapping[str, Tensor]:
        drawn, fields, names = [self._drawn[k] for k in rows], [], []
        for row in drawn:
            own, shown = row.questions.fields(row)
            fields.append(own)
            names.append(self._meanings(row.questions.wording(row.wording))[shown])
        # A CPU compiles a kernel for each new shape, which takes longer than to run it.
        batch = {name: [row[name] for row in fields] for name in fields[0] if name != "name_ids"}
        arrays = {k: stack(v, _NAME_STEP if k == "name_types" else BLOCK) for k, v in batch.items()}
        words, most = arrays["input_ids"].shape[1], arrays["name_types"].shape[1]
        arrays["span_ends"] = stack(batch["span_ends"], least=words + most)
        padded = pad_sequence([*names, names[0].new_zeros(most, names[0].size(1))], True)[:-1]
        return {k: torch.from_numpy(v) for k, v in arrays.items()} | {"names": padded.float()}

    def _meanings(self, tables: ReadTables) -> Tensor:
        if id(tables) not in self._names:
            ids = torch.from_numpy(tables.name_ids).long()[None]
            self._names[id(tables)] = self.model.stages.read_names(ids)["names"][0].half()
        return self._names[id(tables)]

    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        parser = self.tokenizer.parser_for(model, TorchNetwork(model))
        part = OwnDatabases(parser, [self._judged[k] for k in rows])
        return sum(row.right for row in part.judged()), len(rows)

    def further_record(self) -> dict[str, Any]:
        return {
            "libraries": further_libraries(self.tokenizer.codec),
            "beams": self.model.search_settings.num_beams,
        }

    def finish(self, output: OutputFolder) -> Results:
        """Fit the ranker on the held-out databases. Any query is wrong where a refusal is due."""
        parser, config = Parser.from_pretrained(output.path), self.model.config
        halves = [[case for cases in self.held_out[k::2] for case in cases] for k in range(2)]
        ranker, judged = fit_ranker([OwnDatabases(copy.copy(parser), half) for half in halves])
        cases = [*chain(*halves)]
        # Written rows are the most and the easiest, so each origin is made to count about as much.
        counts = Counter(case.origin for case in cases)
        copies = (round(max(counts.values()) / counts[case.origin]) for case in cases)
        balanced = [row for row, times in zip(judged, copies, strict=True) for _ in range(times)]
        weights = fit_calibration(balanced)
        least = default_threshold(balanced, weights, self.args.wanted_precision(only_reads=True))
        chosen: dict[str, Any] = {"ranker": ranker, "calibration": weights, "min_confidence": least}
        chosen["precisions"] = precisions(balanced, weights)
        config.update(chosen)
        output.write(type(config).from_pretrained(output.path, **chosen).save_pretrained)
        answerable = [row for row, case in zip(judged, cases, strict=True) if case.query]
        self.outlook = [*outlook(answerable, weights), f"By default it abstains below {least:.2f}."]
        right, chances = [row.right for row in judged], [row.confidence(weights) for row in judged]
        scores = {
            "examples": len(answerable),
            self.metric: round(100 * share(row.right for row in answerable), 2),
            "calibration_error": calibration_error(chances, right),
        }
        return {"validation": scores}


def read_sets(folder: Path) -> dict[str, list[QuerySet]]:
    written = bundled_databases()
    sources = {
        "written": written_sets([one for one in written if one.family != "dumps"], folder),
        "dumps": written_sets([one for one in written if one.family == "dumps"], folder),
        "spider": spider_sets(),
        "wikisql": wikisql_sets(),
    }
    return {name: list(sources[name]) for name in PORTIONS}


def _grown(known: Vocabularies, sets: Sequence[QuerySet]) -> Vocabularies:
    """Shapes, and the words of many databases. Others would only tell the subjects apart."""
    counts, spread, tokens = Counter[str](), Counter[str](), Counter[str]()
    for source in sets:
        features = [word for text, _ in source.pairs for word in Utterance(text).features()]
        counts.update(own := [word[k] for word in features for k in (0, 1, -1)])
        spread.update({*own})
        tokens.update(token for _, parts in source.pairs for token in parts.sketch)
    words = known.words.grown(spread, _FEWEST_DATABASES, _WORDS)
    sketch = Vocabulary([*known.sketch.entries, *QueryLanguage().base_tokens])
    counted = {word: counts[word] or known.word_counts[word] for word in words.entries}
    return Vocabularies(words, sketch.grown(tokens, _FEWEST_USES), Vocabulary(_VALUES), counted)
