"""The `semantic-parsing` pipeline: a `Parser` over a model in memory."""

import os
from collections.abc import Iterable
from typing import Any

import torch
from torch.utils.data import DataLoader, Dataset
from transformers import Pipeline

from ..checkpoint.provenance import suits
from ..errors import InputError
from .saving import PrivateByDefault


class SemanticParsingPipeline(PrivateByDefault, Pipeline):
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
        if not suits(vars(model.config), tokenizer.saved()):
            raise InputError("the tokenizer's vocabularies are not those of this model")
        super().__init__(model, tokenizer, **kwargs)
        self._networks = model.live_network()

    def as_parser(self) -> Any:
        """A `Parser` for the model and its settings as they are."""
        model = self.model
        if self._networks.model is not model:
            self._networks = model.live_network()
        return self.tokenizer.parser_for(model, self._networks)

    @property
    def options(self) -> dict[str, Any]:
        """Those that it was made with, which a call may override."""
        threads = self._num_workers or torch.get_num_threads()
        return {"batch_size": self._batch_size, "num_workers": threads} | self._forward_params

    def __call__(self, inputs: str | Iterable[str] | Dataset, **options: Any) -> Any:
        if isinstance(inputs, Dataset):  # such as a `KeyDataset`, which is parsed lazily
            inputs = iter(DataLoader(inputs, batch_size=None, generator=torch.Generator()))
        return self._forward(inputs, **self.options | options)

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
