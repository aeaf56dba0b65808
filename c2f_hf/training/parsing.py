"""Semantic parsing as a task for the loop."""

import copy
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..data.checks import Checked, announce, check, summarize
from ..data.pairs import Pairs
from ..data.punctuation import vary_endings
from ..data.recombination import recombine
from ..evaluation.execution import open_database
from ..hub.loading import load_parser
from ..parser.errors import InputError
from ..parser.language import Language
from ..parser.languages import choose_language
from ..parser.modeling_c2f import C2FForSemanticParsing
from ..parser.pipeline_c2f import SemanticParsingPipeline
from ..parser.tokenization_c2f import C2FTokenizer
from .arguments import TrainingArguments, flag_name
from .batches import plan_epoch
from .defaults import fill_in, fitted_to
from .splits import Splits
from .warm_start import grow_model, read_word_vectors, rehearsal_pairs, set_word_vectors

logger = logging.getLogger(__name__)

_ARCHITECTURE = ("language", "embedding_size", "hidden_size", "copy_mode", "attend_to_sketch")
_MODEL_SETTINGS = (*_ARCHITECTURE, "dropout", "word_dropout", "label_smoothing")
_CASES_SHOWN = 5
_ENOUGH_TO_TELL = 20  # validation rows, to see that the new pairs are learned
_POOL_EPOCHS = 4  # how many epochs' worth of pairs are made up
_SPARE_LENGTH = 32  # how much longer than any in training a decoded sketch may be


class ParsingTask:
    """Checks the pairs and builds the tokenizer and model. `args` holds the completed settings."""

    metric = "exact_match"

    def __init__(self, args: TrainingArguments, splits: Splits, processes: int) -> None:
        start = load_parser(args.from_pretrained) if args.from_pretrained else None
        tokenizer = start.tokenizer if start else _blank_tokenizer(splits)
        if start:
            args = _inherit(args, start.model.config)
        checked = _check_splits(splits, tokenizer.target_language)
        pairs = checked.usable
        self.validation, self.validation_size = splits.validation, len(splits.validation)
        self.train_size = len(pairs)
        # A checkpoint forgets with every step, so it takes no more than it needs to learn.
        self.prefers_earlier = bool(start) and self.validation_size >= _ENOUGH_TO_TELL

        self.tokenizer = tokenizer.grown(
            pairs.utterances, pairs.targets, copy_mode=args.copy_mode or "any"
        )
        vectors = {}
        if args.word_vectors:
            vectors = read_word_vectors(
                args.word_vectors, set(self.tokenizer.vocabularies.words.entries)
            )
            args = fill_in(args, {"embedding_size": len(next(iter(vectors.values())))})
        args = fill_in(args, fitted_to(args, len(pairs), self.validation_size, processes))

        self.model = _new_model(args, self.tokenizer, start, max(checked.sketch_lengths))
        learned = start.model.named_parameters() if start else ()
        self.new_rows: Mapping[str, int] = {
            name: len(old)
            for name, old in learned
            if len(old) < len(self.model.get_parameter(name))
        }
        if vectors:
            set_word_vectors(self.model, self.tokenizer, vectors)
        self.args = fill_in(
            args, {name: getattr(self.model.config, name) for name in _MODEL_SETTINGS}
        )
        self._encode_rows(pairs, start)

    def _encode_rows(self, pairs: Pairs, start: SemanticParsingPipeline | None) -> None:
        """The real rows come first, and then the pools of made-up ones."""
        args = self.args
        real = list(zip(vary_endings(pairs.utterances, args.seed), pairs.targets, strict=True))
        self.rows = [self.tokenizer.encode_pair(*pair) for pair in real]
        self._pools: list[tuple[np.ndarray, int]] = []
        if count := round((args.recombination or 0) * len(real)):
            language = self.tokenizer.target_language
            self._add_pool(recombine(real, language, _POOL_EPOCHS * count, args.seed), count)
        if start and (count := args.rehearsal or 0):
            self._add_pool(rehearsal_pairs(start, _POOL_EPOCHS * count, args.seed), count)
        self._lengths = np.array([(len(row["input_ids"]), len(row["labels"])) for row in self.rows])

    def _add_pool(self, pairs: Sequence[tuple[str, str]], per_epoch: int) -> None:
        """Made-up pairs, of which each epoch gets a fresh sample."""
        first = len(self.rows)
        for pair in pairs:
            with suppress(InputError):  # one that is past a limit
                self.rows.append(self.tokenizer.encode_pair(*pair))
        self._pools.append((np.arange(first, len(self.rows)), per_epoch))

    def plan_epoch(self, batch_size: int, seed: int, epoch: int) -> list[list[int]]:
        generator = np.random.default_rng([seed, epoch])
        samples = [generator.permutation(pool)[:count] for pool, count in self._pools]
        rows = np.concatenate([np.arange(self.train_size), *samples])
        return [
            rows[batch].tolist()
            for batch in plan_epoch(self._lengths[rows], batch_size, seed, epoch)
        ]

    def collate(self, rows: Sequence[int]) -> Mapping[str, Tensor]:
        return self.tokenizer.pad([self.rows[row] for row in rows], return_tensors="pt")

    def count_correct(self, model: C2FForSemanticParsing, rows: Sequence[int]) -> int:
        pairs = self.validation.select(rows)
        parser = SemanticParsingPipeline(model=model, tokenizer=self.tokenizer, device=model.device)
        outputs = [result["output"] for result in parser(pairs.utterances)]
        return sum(map(self.tokenizer.target_language.equal, outputs, pairs.targets))

    def save(self, model: C2FForSemanticParsing, folder: Path) -> None:
        stored = copy.deepcopy(model)
        for parameter in stored.parameters():
            parameter.data = parameter.data.to(getattr(torch, str(self.args.save_dtype)))
        stored.save_pretrained(folder)
        stored.config.dtype = torch.float32  # or weights stored in half precision would run in it
        stored.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def _blank_tokenizer(splits: Splits) -> C2FTokenizer:
    language = choose_language(splits.train.utterances, splits.train.targets, splits.language)
    logger.info("%s", announce(language, detected=splits.language is None))
    return C2FTokenizer.for_language(language)


def _check_splits(splits: Splits, language: Language) -> Checked:
    """Report on all splits, and return the training pairs as checked."""
    checked = check(splits.train, language)
    others = [check(pairs, language) for pairs in (splits.validation, splits.test) if pairs]
    report = "\n".join(summarize(checked, others, language, _CASES_SHOWN))
    logger.log(logging.WARNING if checked.problems else logging.INFO, "%s", report)
    # Rows that are not filled in yet say nothing about the language or the columns.
    filled = sum(map(all, zip(splits.train.utterances, splits.train.targets, strict=True)))
    if len(checked.usable) <= filled / 2:
        row, reason = checked.problems[0]
        raise InputError(
            f"{splits.train.name}: most rows can't be used as {language.name}; row {row}: {reason}"
        )
    if splits.database:
        open_database(splits.database, language)
    return checked


def _new_model(
    args: TrainingArguments,
    tokenizer: C2FTokenizer,
    start: SemanticParsingPipeline | None,
    longest_sketch: int,
) -> C2FForSemanticParsing:
    torch.manual_seed(args.seed)
    settings = {
        name: value for name in _MODEL_SETTINGS if (value := getattr(args, name)) is not None
    }
    max_length = longest_sketch + _SPARE_LENGTH
    if start:
        model = grow_model(start.model, tokenizer, **settings)
        max_length = max(max_length, start.model.generation_config.max_length)
    else:
        model = C2FForSemanticParsing.from_tokenizer(tokenizer, **settings)
    model.generation_config.max_length = max_length
    return model


def _inherit(args: TrainingArguments, config: object) -> TrainingArguments:
    for name in _ARCHITECTURE:
        if getattr(args, name) not in (None, getattr(config, name)):
            raise InputError(
                f"{flag_name(name)} can't change from the checkpoint's {getattr(config, name)}"
            )
    return fill_in(args, {name: getattr(config, name) for name in _MODEL_SETTINGS})
