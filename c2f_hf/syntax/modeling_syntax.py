"""The dependency parser on its own, and the two models that it feeds."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import ModelOutput

from ..errors import InputError
from ..modeling.layers import penalty
from ..modeling.modeling_base import BaseModel
from ..modeling.modeling_c2f import C2FForSemanticParsing
from ..modeling.stages import Steps
from ..text.codec import stack
from .configuration_syntax import (
    C2FSyntaxConfig,
    DependencyParserConfig,
    TreeClassifierConfig,
    TreeSettings,
)
from .tree_layer import ArcLabeller, TreeAwareEncoder, TreeLayer


class _HasTrees:
    def heads(self, feature_ids: Tensor, **inputs: Any) -> list[list[int]]:
        """For each row of the tokenizer's output, each word's head: from 1, or 0 for the root.

        Args:
            feature_ids: That field of the tokenizer's output.
            inputs: Its other fields, which are not needed.
        """
        layer = tree_layer_of(self)
        with torch.no_grad():
            return layer.heads(layer.read(feature_ids))


def tree_layer_of(model: Any) -> TreeLayer:
    for module in model.modules():
        if isinstance(module, TreeLayer):
            return module
    raise InputError("this model has no dependency parser")


@dataclass
class DependencyParserOutput(ModelOutput):
    loss: Tensor | None = None  # summed over a sentence's words, averaged over the batch
    scores: Tensor | None = None  # [batch, dependent, head], when there are no labels


class DependencyParser(BaseModel, _HasTrees):
    """Gives each word its head, and the label of that arc if its treebank had labels.

    Args:
        config: A `DependencyParserConfig`.
    """

    config_class = DependencyParserConfig

    def __init__(self, config: DependencyParserConfig) -> None:
        super().__init__(config)
        self.tree_layer = TreeLayer(settings := TreeSettings(**config.tree or {}))
        count = len(config.relations or ())
        self.labeller = ArcLabeller(settings.hidden_size, count) if count else None
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        labels: Tensor | None = None,
        return_dict: bool | None = None,
        relation_ids: Tensor | None = None,
    ) -> DependencyParserOutput:
        """`labels[batch, words]` are heads as `heads` returns them, padded. `relation_ids` count
        from 1 in `config.relations`, and are 0 for padding and for an arc with no label."""
        nodes = self.tree_layer.read(feature_ids)
        if labels is None:
            scores, _ = self.tree_layer.score(nodes)
            return self.as_asked(DependencyParserOutput(scores=scores), return_dict)
        loss = self.tree_layer.loss(nodes, labels)
        if self.labeller and relation_ids is not None:
            logits = self.labeller(nodes, labels).mT
            wrong = cross_entropy(logits, relation_ids - 1, ignore_index=-1, reduction="none")
            loss = loss + wrong.sum(1)
        return self.as_asked(DependencyParserOutput(loss=loss.mean()), return_dict)

    @torch.no_grad()
    def arcs(self, feature_ids: Tensor, **inputs: Any) -> list[list[tuple[int, str]]]:
        """As `heads`, with each arc's label, which is "_" if the model knows none.

        Args:
            feature_ids: That field of the tokenizer's output.
            inputs: Its other fields, which are not needed.
        """
        trees = self.tree_layer.heads(nodes := self.tree_layer.read(feature_ids))
        if not self.labeller or not any(trees):
            return [[(head, "_") for head in heads] for heads in trees]
        heads = torch.from_numpy(stack(trees)).to(feature_ids)
        logits, names = self.labeller(nodes, heads), self.config.relations
        if "root" in names:  # which the root's arc must have, and no other may
            is_root = torch.tensor([name == "root" for name in names], device=heads.device)
            logits = logits + penalty(is_root == (heads == 0)[..., None])
        return [
            [(head, names[label]) for head, label in zip(tree, labels, strict=False)]
            for tree, labels in zip(trees, logits.argmax(-1).tolist(), strict=True)
        ]


class TreeClassifier(BaseModel, _HasTrees):
    """Classifies a sentence from its words and their tree.

    Args:
        config: A `TreeClassifierConfig`.
    """

    config_class = TreeClassifierConfig

    def __init__(self, config: TreeClassifierConfig) -> None:
        super().__init__(config)
        self.encoder = TreeAwareEncoder(
            config, TreeSettings(**config.tree) if config.tree else None
        )
        self.dropout = nn.Dropout(config.dropout)
        self.output = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        labels: Tensor | None = None,
        return_dict: bool | None = None,
    ) -> SequenceClassifierOutput:
        sentence = self.encoder(input_ids, feature_ids, attention_mask.bool()).summary()
        logits = self.output(self.dropout(sentence)).float()
        loss = None if labels is None else cross_entropy(logits, labels.flatten())
        return self.as_asked(SequenceClassifierOutput(loss=loss, logits=logits), return_dict)


class C2FWithSyntax(C2FForSemanticParsing, _HasTrees):
    """The Coarse-to-Fine parser, with an utterance encoder that reads a dependency tree.

    Args:
        config: A `C2FSyntaxConfig`.
    """

    config: C2FSyntaxConfig
    config_class = C2FSyntaxConfig
    carries_code = False

    def steps(self) -> Steps:
        """Those of its stages, and one that shows the tree."""
        return super().steps() | {"find_heads": self._find_heads}

    def _find_heads(self, feature_ids: Tensor) -> dict[str, Any]:
        return {"heads": self.heads(feature_ids)}

    def new_encoder(self) -> TreeAwareEncoder:
        return TreeAwareEncoder(self.config, TreeSettings(**self.config.tree or {}))
