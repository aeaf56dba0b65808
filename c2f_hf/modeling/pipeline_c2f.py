"""The `semantic-parsing` pipeline: a `Parser` over a model in memory."""

import os
from collections.abc import Iterable
from typing import Any

import torch
from transformers import Pipeline

from ..runtime.parser import Parser


class SemanticParsingPipeline(Pipeline):
    """Takes the options of `Parser.__call__`, here or in a call, and gives its results.

    It answers as the model's layers do now, however they have been changed or trained since.

    Args:
        model: A `C2FForSemanticParsing`.
        tokenizer: Its `C2FTokenizer`.
    """

    model: Any
    tokenizer: Any
    _load_tokenizer = True
    _load_processor = _load_image_processor = False
    _load_feature_extractor = _load_video_processor = False

    def __init__(self, model: Any, tokenizer: Any, **kwargs: Any) -> None:
        tokenizer.codec.check_suits(vars(model.config))
        super().__init__(model, tokenizer, **kwargs)
        self._networks = model.live_network()

    def as_parser(self) -> Parser:
        """A `Parser` for the model and its settings as they are."""
        model = self.model
        if self._networks.model is not model:
            self._networks = model.live_network()
        return Parser(self.tokenizer.codec, model.grammar, self._networks, model.search_settings)

    def __call__(self, inputs: str | Iterable[str], **options: Any) -> Any:
        defaults = {
            "batch_size": self._batch_size,
            "num_workers": self._num_workers or torch.get_num_threads(),
        }
        return self._forward(inputs, **defaults | self._forward_params | options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        return {}, options, {}

    # A failed check sends a request back to the search, so the work doesn't split into three.

    def preprocess(self, inputs: Any) -> Any:
        return inputs

    def _forward(self, inputs: Any, **options: Any) -> Any:
        return self.as_parser()(inputs, **options)

    def postprocess(self, results: Any) -> Any:
        return results

    def save_pretrained(self, save_directory: str | os.PathLike[str], **kwargs: Any) -> None:
        """Save the model and its tokenizer, whose code includes the pipeline's."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.tokenizer.save_pretrained(save_directory, **kwargs)
