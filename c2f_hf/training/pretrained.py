"""Fetching a pretrained encoder for `--encoder`."""

import json
from typing import Any, NamedTuple

import torch
from transformers import AutoModel, AutoTokenizer

from ..errors import InputError
from ..runtime.hub_errors import hub_reason
from ..text.pieces import Pieces


class Pretrained(NamedTuple):
    pieces: Pieces
    settings: dict[str, Any]  # the model's `config.encoder`
    transformer: Any

    def initialize(self, model: Any) -> None:
        model.utterance_encoder.transformer.load_state_dict(self.transformer.state_dict())


def load_encoder(name: str) -> Pretrained:
    try:
        options = {"trust_remote_code": False}
        transformer = AutoModel.from_pretrained(name, dtype=torch.float32, **options)
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        pieces = Pieces(json.loads(tokenizer.backend_tokenizer.to_str()))
    except Exception as error:  # from the Hub client, the transport or a file reader
        raise InputError(f"can't load the encoder {name}: {hub_reason(error)}") from error
    marks, config = tokenizer("").input_ids, transformer.config
    if len(marks) != 2 or config.is_encoder_decoder:
        raise InputError(f"--encoder: {name} is a {config.model_type}, not an encoder like BERT")
    transformer.pooler = None
    settings = config.to_diff_dict() | {"model_type": config.model_type, "marks": marks}
    return Pretrained(pieces, settings, transformer)
