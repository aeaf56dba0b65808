"""Giving a model its dependency parser, and training that on a treebank alongside the task."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from ..hub.loading import load_model
from ..readers.pairs import Pairs
from ..readers.treebank import trees
from ..syntax.configuration_syntax import TreeSettings
from ..syntax.modeling_syntax import tree_layer_of
from ..syntax.tokenization_syntax import Lexicon
from ..text.codec import stack
from .arguments import TrainingArguments
from .batches import plan_epoch
from .start.encoder import FrozenStates, Pretrained
from .task import Task

_LAYERS_WITH_ENCODER = 3
_SENTENCES_PER_ROW = 0.5  # of the treebank, in a batch of the downstream task

JointRow = tuple[int, int | None]  # a row of the task, and perhaps a sentence of the treebank


class Syntax(NamedTuple):
    lexicon: Lexicon
    settings: dict[str, Any]  # the model's `TreeSettings`
    start: Any  # the model whose dependency parser this one starts from, if any
    states: FrozenStates | None  # of the parser's pretrained encoder

    def initialize(self, model: Any) -> None:
        layer: Any = tree_layer_of(model)
        if self.start:
            layer.load_state_dict(tree_layer_of(self.start).state_dict())
        else:
            layer.encoder.set_counts(self.lexicon.counts)
        if self.states:
            layer.encoder.stand_in = self.states


def choose_syntax(
    args: TrainingArguments, sentences: Sequence[Sequence[str]], encoder: Pretrained | None = None
) -> Syntax:
    """The parser of `--tree-parser`, or else a new one that knows the words of `sentences`."""
    start, states = None, encoder and encoder.states
    if args.tree_parser:
        start, tokenizer = load_model(args.tree_parser)
        if not getattr(start.config, "tree", None):
            raise InputError(f"--tree-parser: {args.tree_parser} has no dependency parser")
        lexicon, settings = tokenizer.tree_lexicon, TreeSettings(**start.config.tree)
        if settings.encoder:
            trained: Any = tree_layer_of(start).encoder
            states, trained.transformer = FrozenStates(trained.transformer, settings.encoder), None
    else:
        lexicon = Lexicon.from_sentences(sentences, encoder and encoder.pieces)
        settings = TreeSettings(len(lexicon.vocabulary), encoder=encoder and encoder.settings)
        settings.layers = _LAYERS_WITH_ENCODER if encoder else settings.layers
    if states:  # the model is saved with it, and trains without
        settings.encoder_source = {"name": "its cached states"}
    chosen = {
        "estimator": args.syntax,
        "projective": args.projective,
        "loss": args.tree_loss,
        "features": args.tree_features,
        "step_size": args.spigot_step_size,
    }
    given = {name: value for name, value in chosen.items() if value is not None}
    return Syntax(lexicon, dataclasses.asdict(settings) | given, start, states)


class Joint(nn.Module):
    """A task whose batches also carry treebank sentences. Both losses count for each row."""

    def __init__(self, task: Task, treebank: Pairs) -> None:
        super().__init__()
        self.task, self.model = task, task.model
        encode = task.tokenizer.tree_lexicon.encode
        self.sentences = [(encode(words), heads) for words, heads in trees(treebank)]

    def plan_epoch(self, batch_size: int, seed: int, epoch: int) -> list[list[JointRow]]:
        lengths = np.array([(len(heads), len(heads)) for _, heads in self.sentences])
        groups = plan_epoch(lengths, max(1, int(batch_size * _SENTENCES_PER_ROW)), seed, epoch)
        batches = []
        for index, rows in enumerate(self.task.plan_epoch(batch_size, seed, epoch)):
            group = [*groups[index % len(groups)], *[None] * len(rows)]
            batches.append(list(zip(rows, group, strict=False)))
        return batches

    def collate(self, rows: Sequence[JointRow]) -> Mapping[str, Tensor]:
        batch = dict(self.task.collate([row for row, _ in rows]))
        if sentences := [self.sentences[index] for _, index in rows if index is not None]:
            ids, heads = (torch.from_numpy(stack(side)) for side in zip(*sentences, strict=True))
            batch |= {"treebank_ids": ids, "treebank_heads": heads}
        return batch

    def forward(
        self,
        treebank_ids: Tensor | None = None,
        treebank_heads: Tensor | None = None,
        **batch: Tensor,
    ) -> dict[str, Tensor]:
        loss = self.model(**batch).loss
        if treebank_ids is not None and treebank_heads is not None:
            layer = tree_layer_of(self.model)
            losses = layer.loss(layer.read(treebank_ids), treebank_heads)
            loss = loss + losses.sum() / len(batch["input_ids"])
        return {"loss": loss}
