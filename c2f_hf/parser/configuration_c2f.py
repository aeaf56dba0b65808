"""The model's settings, as stored in `config.json`."""

import math
from typing import Any

from transformers import PreTrainedConfig

from .errors import InputError

FORMAT_VERSION = 1
TASK = "semantic-parsing"

_MODEL = "modeling_c2f.C2FForSemanticParsing"
_AUTO_MAP = {
    "AutoConfig": "configuration_c2f.C2FConfig",
    "AutoModel": _MODEL,
    "AutoModelForSeq2SeqLM": _MODEL,
}
_PIPELINES = {
    TASK: {"impl": "pipeline_c2f.SemanticParsingPipeline", "pt": ["AutoModelForSeq2SeqLM"]}
}


class C2FConfig(PreTrainedConfig):
    """Settings of a Coarse-to-Fine parser.

    Args:
        vocab_size: Entries in the vocabulary of utterance words and their features.
        value_vocab_size: Entries in the vocabulary of values that can be generated.
        sketch_tokens: The sketch vocabulary without its special ids. Decoding asks the language
            about these tokens, so the model needs them spelled out.
        language, language_options: The target language, and what it learned from the data.
        embedding_size, hidden_size: Widths of word embeddings and of LSTM states. Embeddings of
            sketch tokens and values, and the sketch encoder's states, are half as wide.
        copy_mode: "any" adds up all routes to a value; "oov" copies only what the vocabulary lacks.
        attend_to_sketch: Whether the fill decoder attends to the sketch as well as the utterance.
        dropout: Dropout rate, with one mask for all steps of a sequence.
        word_dropout: α, where a word seen n times is hidden in training with chance α / (α + n).
        label_smoothing: Smoothing of the sketch loss, in training mode only.
    """

    model_type = "c2f"
    _auto_class = "AutoConfig"

    format_version: int = FORMAT_VERSION
    vocab_size: int = 3
    value_vocab_size: int = 3
    sketch_tokens: list[str] | tuple[str, ...] = ()
    language: str = "generic"
    language_options: dict[str, Any] | None = None
    embedding_size: int = 128
    hidden_size: int = 256
    copy_mode: str = "any"
    attend_to_sketch: bool = False
    dropout: float = 0.3
    word_dropout: float = 1.0
    label_smoothing: float = 0.1
    pad_token_id: int = 0
    eos_token_id: int = 1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.format_version > FORMAT_VERSION:
            raise InputError(
                f"the checkpoint has format {self.format_version}, and this c2f_hf reads up to "
                f"{FORMAT_VERSION}: upgrade c2f_hf"
            )
        if self.copy_mode not in ("any", "oov"):
            raise InputError(f"copy_mode must be 'any' or 'oov', not {self.copy_mode!r}")
        if self.hidden_size % 2:
            raise InputError(f"hidden_size must be even, not {self.hidden_size}")
        # With this key `pipeline` demands remote code, which the installed package doesn't need.
        kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        self.auto_map = dict(_AUTO_MAP)
        if __name__.startswith("transformers_modules."):
            self.custom_pipelines = {task: dict(entry) for task, entry in _PIPELINES.items()}

    @property
    def target_embedding_size(self) -> int:
        return math.ceil(self.embedding_size / 2)

    @property
    def sketch_state_size(self) -> int:
        return 2 * math.ceil(self.hidden_size / 4)

    def to_diff_dict(self) -> dict[str, Any]:
        """What `config.json` holds: always enough to load the checkpoint without the package."""
        return super().to_diff_dict() | {"auto_map": _AUTO_MAP, "custom_pipelines": _PIPELINES}
