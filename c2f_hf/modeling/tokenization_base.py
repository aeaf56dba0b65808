"""What all tokenizers of the package share: a vocabulary of words, and rows of several fields."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer

from ..errors import MAX_WORDS, InputError
from ..text.codec import VOCAB_FILE, stack
from ..text.vocabulary import SPECIAL_TOKENS, UNKNOWN, Vocabulary


class BaseTokenizer(PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": VOCAB_FILE}

    def __init__(self, words: Vocabulary, **kwargs: Any) -> None:
        self._words = words
        special = dict(zip(("pad_token", "eos_token", "unk_token"), SPECIAL_TOKENS, strict=True))
        super().__init__(**special | {"model_max_length": MAX_WORDS} | kwargs)

    def as_batch(
        self,
        rows: Sequence[Mapping[str, np.ndarray]],
        is_single: bool,
        padding: bool | str,
        truncation: bool | None,
        return_tensors: str | None,
    ) -> BatchEncoding:
        if truncation:
            raise InputError("utterances are never truncated: one over the limit is refused")
        if is_single and return_tensors is None:
            return BatchEncoding({name: array.tolist() for name, array in rows[0].items()})
        return self.pad(rows, padding=padding, return_tensors=return_tensors)

    def pad(
        self,
        encoded_inputs: Sequence[Mapping[str, Any]] | Mapping[str, Any],
        padding: bool | str = True,
        return_tensors: str | None = None,
        **kwargs: Any,
    ) -> BatchEncoding:
        """Stack rows, padding every field with zeros to the batch's longest, labels included."""
        if isinstance(encoded_inputs, Mapping):
            columns = dict(encoded_inputs)
        else:
            names = encoded_inputs[0] if encoded_inputs else self.model_input_names
            columns = {name: [row[name] for row in encoded_inputs] for name in names}
        if return_tensors:
            stacked = {name: stack(rows) for name, rows in columns.items()}
            return BatchEncoding(stacked, tensor_type=return_tensors)
        if padding and padding != "do_not_pad":
            return BatchEncoding({name: stack(rows).tolist() for name, rows in columns.items()})
        return BatchEncoding(
            {name: [np.asarray(r).tolist() for r in rows] for name, rows in columns.items()}
        )

    def save_vocabulary(
        self, save_directory: str, filename_prefix: str | None = None
    ) -> tuple[str]:
        name = f"{filename_prefix}-{VOCAB_FILE}" if filename_prefix else VOCAB_FILE
        path = Path(save_directory, name)
        path.write_text(json.dumps(self.saved()) + "\n", "utf-8")
        return (str(path),)

    def saved(self) -> dict[str, Any]:
        """The content of the vocabulary file."""
        raise NotImplementedError

    @property
    def vocab_size(self) -> int:
        return len(self._words)

    def get_vocab(self) -> dict[str, int]:
        return {self._words[index]: index for index in range(self.vocab_size)}

    def _convert_token_to_id(self, token: str) -> int:
        return self._words.ids.get(token.casefold(), UNKNOWN)

    def _convert_id_to_token(self, index: int) -> str:
        return self._words[index]


def vocabulary_file(path: str | None, checkpoint: str | None) -> str:
    if path is None:
        raise InputError(f"{checkpoint or 'the tokenizer'} has no {VOCAB_FILE}")
    return path


def listed(texts: str | Iterable[str]) -> Sequence[Any]:
    return list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
