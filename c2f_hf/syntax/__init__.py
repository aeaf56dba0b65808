"""Models that parse a sentence into a dependency tree, and learn from that tree and through it.

Importing this registers them with transformers. Their checkpoints need the package to load.
"""

from typing import Any

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)

from .configuration_syntax import C2FSyntaxConfig, DependencyParserConfig, TreeClassifierConfig
from .modeling_syntax import C2FWithSyntax, DependencyParser, TreeClassifier
from .tokenization_syntax import C2FSyntaxTokenizer, SentenceTokenizer

__all__ = [
    "C2FSyntaxConfig",
    "C2FSyntaxTokenizer",
    "C2FWithSyntax",
    "DependencyParser",
    "DependencyParserConfig",
    "SentenceTokenizer",
    "TreeClassifier",
    "TreeClassifierConfig",
]

MODELS: list[tuple[Any, Any]] = [
    (C2FWithSyntax, C2FSyntaxTokenizer),
    (DependencyParser, SentenceTokenizer),
    (TreeClassifier, SentenceTokenizer),
]
for _model, _tokenizer in MODELS:
    AutoConfig.register(_model.config_class.model_type, _model.config_class)
    AutoModel.register(_model.config_class, _model)
    AutoTokenizer.register(_model.config_class, _tokenizer)
AutoModelForSeq2SeqLM.register(C2FSyntaxConfig, C2FWithSyntax)
AutoModelForSequenceClassification.register(TreeClassifierConfig, TreeClassifier)
