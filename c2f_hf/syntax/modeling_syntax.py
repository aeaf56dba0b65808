"""The dependency parser on its own, and the two models that it feeds."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import ModelOutput

from ..errors import InputError
from ..modeling.modeling_base import BaseModel
from ..modeling.modeling_c2f import C2FForSemanticParsing
from ..modeling.stages import Steps
from .configuration_syntax import (
    C2FSyntaxConfig,
    DependencyParserConfig,
    TreeClassifierConfig,
    TreeSettings,
)
from .tree_layer import TreeAwareEncoder, TreeLayer


class _HasTrees:
    def heads(self, feature_ids: Tensor, **inputs: Any) -> list[list[int]]:
        """For each row of the tokenizer's output, each word's head: from 1, or 0 for the root.

        Args:
            feature_ids: That field of the tokenizer's output.
            inputs: Its other fields, which are not needed.
        """
        return tree_layer_of(self).heads(feature_ids)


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
    """Gives each word its head. Arcs are unlabelled.

    Args:
        config: A `DependencyParserConfig`.
    """

    config_class = DependencyParserConfig

    def __init__(self, config: DependencyParserConfig) -> None:
        super().__init__(config)
        self.tree_layer = TreeLayer(TreeSettings(**config.tree or {}))
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        labels: Tensor | None = None,
        return_dict: bool | None = None,
    ) -> DependencyParserOutput:
        """`labels[batch, words]` are heads as `heads` returns them, padded."""
        if labels is None:
            output = DependencyParserOutput(scores=self.tree_layer.score(feature_ids)[0])
        else:
            output = DependencyParserOutput(loss=self.tree_layer.loss(feature_ids, labels).mean())
        return self.as_asked(output, return_dict)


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
