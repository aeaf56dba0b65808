"""Semantic parsing as a task for the loop."""

import json
import logging
import zlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ..data.checks import Checked, announce, check, summarize
from ..data.pairs import Pairs
from ..data.recombination import recombine
from ..data.variation import vary_endings, vary_values
from ..errors import InputError
from ..evaluation.scoring import score_parser
from ..hub.loading import load_pipeline
from ..languages.database import open_database
from ..languages.registry import choose_language
from ..modeling.configuration_c2f import C2FConfig
from ..modeling.modeling_c2f import C2FForSemanticParsing
from ..modeling.pipeline_c2f import SemanticParsingPipeline
from ..modeling.tokenization_c2f import C2FTokenizer
from ..modeling.torch_network import TorchNetwork
from ..runtime.parser import Parser
from ..search.settings import SPARE_LENGTH
from ..syntax import C2FSyntaxTokenizer, C2FWithSyntax
from ..text.language import Language
from ..text.words import Utterance
from .arguments import TrainingArguments, flag_name
from .calibration import fit_calibration
from .defaults import fill_in, fitted_to
from .output import OutputFolder
from .pretrained import Pretrained, load_encoder
from .splits import Splits, fingerprint
from .task import Results, Task
from .trees import Syntax, choose_syntax
from .warm_start import (
    ARCHITECTURE,
    grow_model,
    read_word_vectors,
    rehearsal_pairs,
    set_word_vectors,
)

logger = logging.getLogger(__name__)

_MODEL_SETTINGS = (*ARCHITECTURE, "dropout", "word_dropout", "name_dropout", "label_smoothing")
_CASES_SHOWN = 5
_ENOUGH_TO_TELL = 20  # validation rows, to see that the new pairs are learned
_POOL_EPOCHS = 4  # how many epochs' worth of pairs are made up
_LEAST_TOKENS_PER_WORD = 2.0


class ParsingTask(Task):
    """Checks the pairs, and builds the tokenizer and the model."""

    metric = "exact_match"

    def __init__(self, args: TrainingArguments, splits: Splits, processes: int) -> None:
        start = load_pipeline(args.from_pretrained) if args.from_pretrained else None
        if start:
            args = _inherit(args, start.model.config)
        language = start.tokenizer.target_language if start else _choose_language(args, splits)
        checked = _check_splits(splits, language)
        pairs = checked.usable
        self.splits, self.train_size = splits, len(pairs)
        # A checkpoint forgets with every step, so it takes no more than it needs to learn.
        self.prefers_earlier = bool(start) and len(splits.validation) >= _ENOUGH_TO_TELL

        addition = None if start else _addition(args, splits, pairs)
        tokenizer = start.tokenizer if start else _blank_tokenizer(language, addition)
        rows, is_current = (
            [*zip(pairs.utterances, pairs.targets, strict=True)],
            splits.state_version > 1,
        )
        codec = tokenizer.codec.grown(rows, args.copy_mode or "any", learn_to_read=is_current)
        self.tokenizer = tokenizer.from_codec(codec)
        args = args if is_current else fill_in(args, {"variation": 0.0})
        vectors = {}
        if args.word_vectors:
            words = set(self.tokenizer.vocabularies.words.entries)
            vectors = read_word_vectors(args.word_vectors, words)
            args = fill_in(args, {"embedding_size": len(next(iter(vectors.values())))})
        args = fill_in(args, fitted_to(args, len(pairs), len(splits.validation), processes))

        self.model = _new_model(args, self.tokenizer, start, addition, _run_id(args, splits))
        _limit_length(self.model, checked, start)
        self.new_rows = {
            name: len(old)
            for name, old in (start.model.named_parameters() if start else ())
            if len(old) < len(self.model.get_parameter(name))
        }
        if vectors:
            set_word_vectors(self.model, self.tokenizer, vectors)
        config = self.model.config
        self.args = fill_in(args, {name: getattr(config, name) for name in _MODEL_SETTINGS})
        self._encode_rows(pairs, start)

    def _encode_rows(self, pairs: Pairs, start: SemanticParsingPipeline | None) -> None:
        """The real rows come first, and then the pools of made-up ones."""
        args = self.args
        real = list(zip(vary_endings(pairs.utterances, args.seed), pairs.targets, strict=True))
        self.rows = [self.tokenizer.encode_pair(*pair) for pair in real]
        self._pools: list[tuple[np.ndarray, int]] = []
        language = self.tokenizer.target_language
        for make, rate in ((recombine, args.recombination), (vary_values, args.variation)):
            if count := round((rate or 0) * len(real)):
                self._add_pool(make(real, language, _POOL_EPOCHS * count, args.seed), count)
        if start and (count := args.rehearsal or 0):
            self._add_pool(rehearsal_pairs(start, _POOL_EPOCHS * count, args.seed), count)

    def _add_pool(self, pairs: Sequence[tuple[str, str]], per_epoch: int) -> None:
        """Made-up pairs, of which each epoch gets a fresh sample."""
        first = len(self.rows)
        for pair in pairs:
            with suppress(InputError):  # one that is past a limit
                self.rows.append(self.tokenizer.encode_pair(*pair))
        self._pools.append((np.arange(first, len(self.rows)), per_epoch))

    def epoch_rows(self, seed: int, epoch: int) -> np.ndarray:
        generator = np.random.default_rng([seed, epoch])
        samples = [generator.permutation(pool)[:count] for pool, count in self._pools]
        return np.concatenate([np.arange(self.train_size), *samples])

    def count_correct(self, model: C2FForSemanticParsing, rows: Sequence[int]) -> tuple[int, int]:
        pairs = self.splits.validation.select(rows)
        codec, settings = self.tokenizer.codec, model.search_settings
        parser = Parser(codec, model.grammar, TorchNetwork(model), settings)
        outputs = [result["output"] for result in parser(pairs.utterances, fallback=False)]
        return sum(map(self.tokenizer.target_language.equal, outputs, pairs.targets)), len(pairs)

    def finish(self, output: OutputFolder) -> Results:
        saved, splits = load_pipeline(output.path), self.splits
        saved.model.config.calibration = fit_calibration(saved.as_parser(), splits.validation)
        self.model.config.calibration = saved.model.config.calibration  # for the card
        output.write(saved.model.config.save_pretrained)
        parser = saved.as_parser()
        return {
            name: score_parser(parser, pairs, database=splits.database, bleu=splits.bleu)[0]
            for name, pairs in splits.evaluated()
        }


def _choose_language(args: TrainingArguments, splits: Splits) -> Language:
    pairs = splits.train
    language = choose_language(pairs.utterances, pairs.targets, splits.language, args.dialect)
    logger.info("%s", announce(language, detected=not (splits.language or args.dialect)))
    return language


def _addition(args: TrainingArguments, splits: Splits, pairs: Pairs) -> Syntax | Pretrained | None:
    """What reads an utterance besides the BiLSTM."""
    if args.syntax:
        words = [Utterance(text).words for text in pairs.utterances]
        return choose_syntax(args, splits.treebank_words() + words)
    return load_encoder(args.encoder) if args.encoder else None


def _blank_tokenizer(language: Language, addition: Syntax | Pretrained | None) -> C2FTokenizer:
    if isinstance(addition, Syntax):
        return C2FSyntaxTokenizer.for_language(language, tree=addition.lexicon)
    return C2FTokenizer.for_language(language, **{"pieces": addition.pieces} if addition else {})


def _check_splits(splits: Splits, language: Language) -> Checked:
    """Report on all splits, and return the training pairs as checked."""
    checked = check(splits.train, language)
    others = [check(pairs, language, checked.joints) for _, pairs in splits.evaluated()]
    report = "\n".join(summarize(checked, others, language, _CASES_SHOWN))
    logger.log(
        logging.WARNING if checked.problems or checked.refused else logging.INFO, "%s", report
    )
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


def _run_id(args: TrainingArguments, splits: Splits) -> int | None:
    """The same for a repeat of the run. A training state 1 has no place for it."""
    shaping = ("seed", "num_train_epochs", "optim", "learning_rate", *_MODEL_SETTINGS)
    described = json.dumps([fingerprint(splits.train), *(getattr(args, name) for name in shaping)])
    return zlib.crc32(described.encode()) if splits.state_version > 1 else None


def _new_model(
    args: TrainingArguments,
    tokenizer: C2FTokenizer,
    start: SemanticParsingPipeline | None,
    addition: Syntax | Pretrained | None,
    run_id: int | None,
) -> C2FForSemanticParsing:
    settings = {
        name: value for name in _MODEL_SETTINGS if (value := getattr(args, name)) is not None
    } | {"run_id": run_id}
    if start:
        model = grow_model(start.model, tokenizer, **settings)
    elif isinstance(addition, Syntax):
        model = C2FWithSyntax.from_tokenizer(tokenizer, **settings, tree=addition.settings)
    else:
        encoder = addition and addition.settings
        model = C2FForSemanticParsing.from_tokenizer(tokenizer, **settings, encoder=encoder)
    if addition:
        addition.initialize(model)
    return model


def _limit_length(
    model: C2FForSemanticParsing, checked: Checked, start: SemanticParsingPipeline | None
) -> None:
    """Allow the longest training sketch, and all but one in a thousand for their utterances."""
    sketches, words = np.array(checked.sketch_lengths), np.array(checked.utterance_lengths)
    longest = [int(sketches.max()) + SPARE_LENGTH]
    needed = np.quantile((sketches + 1 - SPARE_LENGTH) / words, 0.999, method="higher")
    per_word = [_LEAST_TOKENS_PER_WORD, float(np.ceil(needed))]
    if start:
        longest.append(start.model.generation_config.max_length)
        per_word.append(start.model.config.tokens_per_word or longest[-1])
    model.generation_config.max_length, model.config.tokens_per_word = max(longest), max(per_word)


def _inherit(args: TrainingArguments, config: C2FConfig) -> TrainingArguments:
    for name in ARCHITECTURE:
        if getattr(args, name) not in (None, getattr(config, name)):
            raise InputError(
                f"{flag_name(name)} can't change from the checkpoint's {getattr(config, name)}"
            )
    kept = {name: getattr(config, name) for name in _MODEL_SETTINGS}
    return fill_in(args, kept | {"encoder_learning_rate": 1e-5 if config.encoder else None})
