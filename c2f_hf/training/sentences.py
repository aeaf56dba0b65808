"""The tasks on plain sentences: dependency parsing, and classification."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data.pairs import Pairs
from ..data.treebank import trees
from ..errors import InputError
from ..hub.loading import load_model
from ..syntax import (
    DependencyParser,
    DependencyParserConfig,
    SentenceTokenizer,
    TreeClassifier,
    TreeClassifierConfig,
)
from ..syntax.tokenization_syntax import Lexicon, split_words
from .arguments import TrainingArguments
from .defaults import fill_in, fitted_to
from .output import OutputFolder
from .splits import Splits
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
    def _count(self, model: Any, pairs: Pairs) -> tuple[int, int]: ...

    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        return self._count(model, self.splits.validation.select(rows))

    def finish(self, output: OutputFolder) -> Results:
        model, _ = load_model(output.path)
        results = {}
        for name, pairs in self.splits.evaluated():
            correct, total = self._count(model, pairs)
            results[name] = {"examples": len(pairs), self.metric: round(100 * correct / total, 2)}
        return results

    def _batches(
        self, model: Any, examples: Sequence[tuple[list[str], Any]]
    ) -> Iterator[tuple[Mapping[str, Tensor], tuple[Any, ...]]]:
        """The model's inputs for sentences of like length, with their answers."""
        ordered = sorted(examples, key=lambda example: len(example[0]))
        for start in range(0, len(ordered), _BATCH_SIZE):
            words, answers = zip(*ordered[start : start + _BATCH_SIZE], strict=True)
            inputs = self.tokenizer(words, is_split_into_words=True, return_tensors="pt")
            yield inputs.to(model.device), answers

    def _encode(self, examples: Sequence[tuple[list[str], list[int]]]) -> None:
        self.rows = [
            self.tokenizer.encode_words(words) | {"labels": np.array(labels, np.int32)}
            for words, labels in examples
        ]
        self.train_size = len(self.rows)


class DependencyTask(_SentenceTask):
    """The metric is the share of words, punctuation included, that get the right head."""

    metric = "uas"

    def _build(self, args: TrainingArguments, splits: Splits) -> None:
        examples = trees(splits.train)
        syntax = choose_syntax(args, [words for words, _ in examples])
        self.args = fill_in(args, {name: syntax.settings[name] for name in _SIZES})
        sizes = {name: getattr(self.args, name) for name in _SIZES}
        if syntax.start and any(sizes[name] != syntax.settings[name] for name in _SIZES[:2]):
            raise InputError("the widths can't change from those of --tree-parser")
        self.tokenizer = SentenceTokenizer(lexicons=(Lexicon({}), syntax.lexicon))
        self.model = DependencyParser(DependencyParserConfig(tree=syntax.settings | sizes))
        syntax.initialize(self.model)
        self._encode(examples)

    def _count(self, model: Any, pairs: Pairs) -> tuple[int, int]:
        matches = [
            found == wanted
            for inputs, golds in self._batches(model, trees(pairs))
            for heads, gold in zip(model.heads(**inputs), golds, strict=True)
            for found, wanted in zip(heads, gold, strict=True)
        ]
        return sum(matches), len(matches)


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
        self._encode([(words, [config.label2id[label]]) for words, label in examples])

    @torch.no_grad()
    def _count(self, model: Any, pairs: Pairs) -> tuple[int, int]:
        matches = [
            model.config.id2label[found] == label
            for inputs, labels in self._batches(model, _labelled(pairs))
            for found, label in zip(model(**inputs).logits.argmax(-1).tolist(), labels, strict=True)
        ]
        return sum(matches), len(matches)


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
