"""What all tokenizers of the package share: a vocabulary of words, and rows of several fields."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizer
from transformers.utils import PaddingStrategy

from ..errors import MAX_WORDS, InputError
from ..text.codec import VOCAB_FILE, stack
from ..text.vocabulary import SPECIAL_TOKENS, UNKNOWN, Vocabulary
from .saving import PrivateByDefault

_BY_WORD = ("input_ids", "attention_mask", "feature_ids", "span_ends")


class WordIds(list[int]):
    """An utterance's `input_ids`. Read as an output's ids, the same numbers mean other things."""


class BaseTokenizer(PrivateByDefault, PreTrainedTokenizer):
    vocab_files_names = {"vocab_file": VOCAB_FILE}

    def __init__(self, words: Vocabulary, **kwargs: Any) -> None:
        self._words = words
        special = dict(zip(("pad_token", "eos_token", "unk_token"), SPECIAL_TOKENS, strict=True))
        super().__init__(**special | {"model_max_length": MAX_WORDS} | kwargs)

    def most_words(
        self, truncation: bool | str | None, max_length: int | None, padding: bool | str
    ) -> int:
        """How many words an utterance keeps under these options, which are transformers'."""
        if truncation is None:
            truncation = max_length is not None and padding is False
        if truncation in (False, "do_not_truncate") or max_length is None:
            return MAX_WORDS
        if truncation == "only_second" or self.truncation_side != "right" or max_length < 1:
            raise InputError(
                "only an utterance's end can be truncated, to a max_length of 1 or more"
            )
        return max_length - 1  # for the end mark

    def encode(self, text: Any, *, add_special_tokens: bool = True, **options: Any) -> Any:
        """The `input_ids` of one utterance. It takes the options of a call."""
        ids = self(text, **options)["input_ids"]
        if add_special_tokens:
            return ids
        return ids[..., :-1] if hasattr(ids, "shape") else WordIds(ids[:-1])

    def as_batch(
        self, rows: Sequence[Mapping[str, np.ndarray]], is_single: bool, **options: Any
    ) -> BatchEncoding:
        return self.pad(
            rows[0] if is_single and not options.get("return_tensors") else rows, **options
        )

    def pad(
        self,
        encoded_inputs: Sequence[Mapping[str, Any]] | Mapping[str, Any],
        padding: bool | str = True,
        return_tensors: str | None = None,
        *,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Stack rows, padding every field with zeros, labels included. Tensors always are padded.

        Args:
            encoded_inputs: Rows of fields, a mapping of fields to rows, or one row.
            padding: True for the batch's longest row, "max_length", or False.
            max_length, pad_to_multiple_of: The length of the fields that have an entry for each
                word. The others are as long as their longest row.
            return_tensors, padding_side, return_attention_mask, verbose: As in transformers, except
                that padding on the left and dropping the mask are refused.
        """
        if (padding_side or self.padding_side) != "right" or return_attention_mask is False:
            raise InputError("the model needs padding on the right, and the attention mask")
        is_single, columns = _is_one_row(encoded_inputs), dict[str, Any]()
        if not isinstance(encoded_inputs, Mapping):
            names = encoded_inputs[0] if encoded_inputs else self.model_input_names
            columns = {name: [row[name] for row in encoded_inputs] for name in names}
        else:
            columns = {name: [rows] if is_single else rows for name, rows in encoded_inputs.items()}

        if isinstance(padding, bool):
            padding = "longest" if padding else "do_not_pad"
        if return_tensors or PaddingStrategy(padding) != "do_not_pad":
            least = (max_length or self.model_max_length) if padding == "max_length" else 0
            columns = {
                name: stack(rows, pad_to_multiple_of or 1, least)
                if name in _BY_WORD
                else stack(rows)
                for name, rows in columns.items()
            }
        if return_tensors:
            return BatchEncoding(columns, tensor_type=return_tensors)
        lists = {name: [np.asarray(row).tolist() for row in rows] for name, rows in columns.items()}
        if "input_ids" in lists:
            lists["input_ids"] = [*map(WordIds, lists["input_ids"])]
        return BatchEncoding({name: rows[0] if is_single else rows for name, rows in lists.items()})

    def words_of(self, token_ids: Iterable[int], skip_special_tokens: bool) -> str:
        """The words for which `input_ids` stand, in lower case."""
        least = len(SPECIAL_TOKENS) if skip_special_tokens else 0
        return " ".join(self._words[index] for index in token_ids if index >= least)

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


def _is_one_row(inputs: object) -> bool:
    ids: Any = inputs.get("input_ids", ()) if isinstance(inputs, Mapping) else ()
    return len(ids) > 0 and np.ndim(ids[0]) == 0


def vocabulary_file(path: str | None, checkpoint: str | None) -> str:
    if path is None:
        raise InputError(f"{checkpoint or 'the tokenizer'} has no {VOCAB_FILE}")
    return path


def listed(texts: str | Iterable[str]) -> Sequence[Any]:
    return list(texts) if isinstance(texts, Iterable) and not isinstance(texts, str) else [texts]
