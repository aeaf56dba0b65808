"""The tasks on plain sentences: dependency parsing, and classification."""

import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..evaluation.attachment import find_arcs, judged_arcs, relations_of, score_trees
from ..hub.loading import load_model
from ..readers.pairs import Pairs
from ..readers.treebank import trees
from ..syntax import (
    DependencyParser,
    DependencyParserConfig,
    SentenceTokenizer,
    TreeClassifier,
    TreeClassifierConfig,
)
from ..syntax.tokenization_syntax import Lexicon, split_words
from ..text.language import share
from ..text.pieces import MOST_PIECES
from .arguments import TrainingArguments
from .defaults import fill_in, fitted_to
from .output import OutputFolder
from .splits import Splits
from .start.encoder import Pretrained, default_encoder, load_encoder
from .task import Results, Task
from .trees import choose_syntax

_SIZES = ("embedding_size", "hidden_size", "dropout", "word_dropout")
_BATCH_SIZE = 32  # in evaluation


class _SentenceTask(Task):
    def __init__(self, args: TrainingArguments, splits: Splits, processes: int) -> None:
        self.splits = splits
        self._build(
            fill_in(args, fitted_to(args, len(splits.train), len(splits.validation), processes)),
            splits,
        )

    @abstractmethod
    def _build(self, args: TrainingArguments, splits: Splits) -> None: ...

    @abstractmethod
    def _score(self, model: Any, pairs: Pairs) -> dict[str, float]: ...

    def finish(self, output: OutputFolder) -> Results:
        model, _ = load_model(output.path)
        return {name: self._score(model, pairs) for name, pairs in self.splits.evaluated()}

    def _encode(self, examples: Sequence[tuple[list[str], list[int]]]) -> None:
        self.rows = [
            self.tokenizer.encode_words(words) | {"labels": np.array(labels, np.int32)}
            for words, labels in examples
        ]
        self.train_size = len(self.rows)
        if self.states:
            self.states.fill([row["feature_ids"][:, -MOST_PIECES:] for row in self.rows])


class DependencyTask(_SentenceTask):
    """The metric is the share of words, punctuation included, that get the right head."""

    metric = "uas"

    def _build(self, args: TrainingArguments, splits: Splits) -> None:
        examples, encoder = trees(splits.train), _encoder_for(args, splits)
        syntax = choose_syntax(args, [words for words, _ in examples], encoder)
        args = replace(args, encoder=encoder and encoder.name, freeze_encoder=bool(encoder) or None)
        self.args = fill_in(args, {name: syntax.settings[name] for name in _SIZES})
        sizes = {name: getattr(self.args, name) for name in _SIZES}
        if syntax.start and any(sizes[name] != syntax.settings[name] for name in _SIZES[:2]):
            raise InputError("the widths can't change from those of --tree-parser")
        self.tokenizer = SentenceTokenizer(lexicons=(Lexicon({}), syntax.lexicon))
        relations = relations_of(splits.train) if splits.origin.labels_arcs else []
        config = DependencyParserConfig(tree=syntax.settings | sizes, relations=relations or None)
        self.model, self.states = DependencyParser(config), syntax.states
        syntax.initialize(self.model)
        if relations and getattr(syntax.start and syntax.start.config, "relations", 0) == relations:
            self.model.labeller.load_state_dict(syntax.start.labeller.state_dict())
        self._encode(examples)
        ids = {label: index for index, label in enumerate(relations, 1)}
        for row, labels in zip(self.rows, splits.train.relations or (), strict=True):
            row["relation_ids"] = np.array([ids.get(label, 0) for label in labels], np.int32)

    def further_identity(self) -> dict[str, Any]:
        checksum = zlib.crc32(str(self.splits.train.relations).encode())
        return {"the checksum of the arcs' labels": checksum} if self.model.labeller else {}

    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        pairs = self.splits.validation.select(rows)
        found = find_arcs(model, self.tokenizer, [words for words, _ in trees(pairs)])
        right = [has_its_head for has_its_head, _ in judged_arcs(pairs, found)]
        return sum(right), len(right)

    def _score(self, model: Any, pairs: Pairs) -> dict[str, float]:
        return score_trees(model, self.tokenizer, pairs)[0]


def _encoder_for(args: TrainingArguments, splits: Splits) -> Pretrained | None:
    if args.tree_parser or args.encoder == "none":
        return None
    if args.encoder:
        return load_encoder(args.encoder, frozen=True)
    sentences = [" ".join(words) for words, _ in trees(splits.train)]
    return default_encoder(sentences, "costs some points of UAS")


class ClassificationTask(_SentenceTask):
    """A pair's target is its label."""

    metric = "accuracy"

    def _build(self, args: TrainingArguments, splits: Splits) -> None:
        examples, labels = _labelled(splits.train), sorted(set(splits.train.targets))
        for _, pairs in splits.evaluated():
            _labelled(pairs)
        if not 1 < len(labels) <= max(2, len(examples) / 2):
            raise InputError(
                f"{splits.train.name}: has {len(labels):,} different labels in {len(examples):,} "
                "rows, where a classifier needs several labels that recur"
            )
        sentences = [words for words, _ in examples]
        syntax = choose_syntax(args, splits.treebank_words() + sentences) if args.syntax else None
        lexicon = Lexicon.from_sentences(sentences)
        self.args = fill_in(args, {name: getattr(TreeClassifierConfig, name) for name in _SIZES})
        self.tokenizer = SentenceTokenizer(
            lexicons=(lexicon, syntax.lexicon if syntax else Lexicon({}))
        )
        config = TreeClassifierConfig(
            tree=syntax and syntax.settings,
            vocab_size=len(lexicon.vocabulary),
            id2label=dict(enumerate(labels)),
            label2id={label: index for index, label in enumerate(labels)},
            **{name: getattr(self.args, name) for name in _SIZES},
        )
        self.model = TreeClassifier(config)
        self.model.encoder.set_counts(lexicon.counts)
        if syntax:
            syntax.initialize(self.model)
            self.states = syntax.states
        self._encode([(words, [config.label2id[label]]) for words, label in examples])

    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        right = self._judged(model, self.splits.validation.select(rows))
        return sum(right), len(right)

    def _score(self, model: Any, pairs: Pairs) -> dict[str, float]:
        return {
            "examples": len(pairs),
            "accuracy": round(100 * share(self._judged(model, pairs)), 2),
        }

    @torch.no_grad()
    def _judged(self, model: Any, pairs: Pairs) -> list[bool]:
        ordered, right = sorted(_labelled(pairs), key=lambda example: len(example[0])), []
        for start in range(0, len(ordered), _BATCH_SIZE):
            words, labels = zip(*ordered[start : start + _BATCH_SIZE], strict=True)
            inputs = self.tokenizer(words, is_split_into_words=True, return_tensors="pt")
            found = model(**inputs.to(model.device)).logits.argmax(-1).tolist()
            right += [
                model.config.id2label[k] == row_label
                for k, row_label in zip(found, labels, strict=True)
            ]
        return right


def _labelled(pairs: Pairs) -> list[tuple[list[str], str]]:
    examples = []
    for row, text, label in zip(pairs.rows, pairs.utterances, pairs.targets, strict=True):
        try:
            if not text or not label:
                raise InputError(f"the {'label' if text else 'sentence'} is empty")
            examples.append((split_words(text), label))
        except InputError as error:
            raise InputError(f"{pairs.name}: row {row}: {error}") from None
    return examples
