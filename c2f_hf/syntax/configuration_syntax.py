"""Settings of the models that have a dependency parser. Each keeps `TreeSettings` as `tree`."""

from dataclasses import dataclass
from typing import Any

from ..modeling.configuration_c2f import BaseConfig, C2FConfig


@dataclass
class TreeSettings:
    """Settings of a dependency parser, and of how a model reads its tree.

    Args:
        vocab_size, embedding_size, hidden_size, dropout, word_dropout: Of the parser's encoder.
        layers: Its BiLSTMs.
        encoder, encoder_source: A frozen transformer that it also reads, as in `C2FConfig`.
        projective: Whether arcs may not cross.
        loss: What a treebank trains the parser with: "likelihood" or "hinge".
        estimator: How the downstream loss reaches the parser: "spigot", "straight-through",
            "attention" or "pipeline".
        step_size, max_norm: Of SPIGOT.
        features: What a word learns from the tree: its "head", or by a "graph" convolution its
            dependents as well.
    """

    vocab_size: int = 3
    embedding_size: int = 128
    hidden_size: int = 256
    dropout: float = 0.2
    word_dropout: float = 1.0
    projective: bool = False
    loss: str = "likelihood"
    estimator: str = "spigot"
    step_size: float = 1.0
    max_norm: float | None = 1.0
    features: str = "head"
    layers: int = 2
    encoder: dict[str, Any] | None = None
    encoder_source: dict[str, Any] | None = None


class DependencyParserConfig(BaseConfig):
    """Settings of a `DependencyParser`.

    Args:
        tree: The dependency parser's settings, as keywords of `TreeSettings`.
        relations: The labels that an arc may get. With none, arcs are unlabelled.
    """

    model_type = "c2f-dependency-parser"

    tree: dict[str, Any] | None = None
    relations: list[str] | None = None


class TreeClassifierConfig(BaseConfig):
    """Settings of a `TreeClassifier`.

    Args:
        tree: The dependency parser's settings, as keywords of `TreeSettings`. None uses no syntax.
        vocab_size, embedding_size, hidden_size, dropout, word_dropout: Of its own encoder, as in
            `C2FConfig`.
    """

    model_type = "c2f-tree-classifier"

    tree: dict[str, Any] | None = None
    vocab_size: int = 3
    embedding_size: int = 128
    hidden_size: int = 128
    dropout: float = 0.3
    word_dropout: float = 1.0


class C2FSyntaxConfig(C2FConfig):
    """Settings of a `C2FWithSyntax`: those of `C2FConfig`, and one more.

    Args:
        tree: The dependency parser's settings, as keywords of `TreeSettings`.
    """

    model_type = "c2f-syntax"
    carries_code = False

    tree: dict[str, Any] | None = None
