"""The model's settings, as stored in `config.json`."""

import math
from typing import Any

from transformers import PreTrainedConfig

from ..checkpoint.migrate import FORMAT_VERSION, migrated_config
from ..checkpoint.registry import language_class
from ..errors import InputError
from ..text.language import Language
from .saving import CarriesCode, PrivateByDefault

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


class BaseConfig(PrivateByDefault, PreTrainedConfig):
    carries_code = False

    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        self.__dict__.update(migrated_config(vars(self)))
        super().__post_init__(**kwargs)


class C2FConfig(CarriesCode, BaseConfig):
    """Settings of a Coarse-to-Fine parser.

    Args:
        vocab_size: Entries in the vocabulary of utterance words and their features.
        value_vocab_size: Entries in the vocabulary of values that can be generated.
        sketch_tokens: The sketch vocabulary without its special ids. Decoding asks the language
            about these tokens, so the model needs them spelled out.
        language, language_options: The target language, and what it learned from the data.
        embedding_size, hidden_size: Widths of word embeddings and of LSTM states. Embeddings of
            sketch tokens and values, and the sketch encoder's states, are half as wide.
        copy_mode: "any" adds up all routes to a value; "oov" copies only what the vocabulary lacks;
            "none" never copies.
        track_attention: Whether the sketch decoder has a lower layer that tells it what it read.
        attend_to_sketch: Whether the fill decoder attends to the sketch as well as the utterance.
        read_whole_sketch: False ablates the sketch encoder: a hole sees only the tokens before it.
        one_stage: Ablates the sketch: one decoder writes the program from left to right.
        encoder: The configuration of a pretrained transformer that also reads the utterance.
        encoder_source: The `name` and `revision` of a frozen one that the checkpoint doesn't hold,
            and that is downloaded on first use.
        tokens_per_word: Unless `max_length` is given, a decoded sketch has at most 32
            tokens and this many for each word. It cuts short a decoder that is going in circles.
        ranker, calibration: By the names of a candidate's features, their weights in its score and
            in its `confidence`, fitted on held-out pairs.
        min_confidence: For a parser with tools, the confidence below which it abstains by default.
        min_confidence_to_write: The same, for a call that changes something.
        precisions: For a parser that reads tools, the share of held-out actions that pretraining
            found right from each hundredth of confidence on, when their tools had examples.
        base_credit: The corpora and terms of the base parser, if the weights descend from it.
        vocab_checksum, run_id: What the vocabularies and the weights must match, so that files
            from different runs are not taken for one checkpoint.
        dropout: Dropout rate, with one mask for all steps of a sequence.
        word_dropout: α, where a word seen n times is hidden in training with chance α / (α + n).
        name_dropout: The chance that a word which the target copies is hidden in training.
        label_smoothing: Smoothing of the sketch loss, in training mode only.
    """

    model_type = "c2f"
    source_file = __file__

    vocab_size: int = 3
    value_vocab_size: int = 3
    sketch_tokens: list[str] | tuple[str, ...] = ()
    language: str = "generic"
    language_options: dict[str, Any] | None = None
    embedding_size: int = 128
    hidden_size: int = 256
    copy_mode: str = "any"
    track_attention: bool = False
    attend_to_sketch: bool = False
    read_whole_sketch: bool = True
    one_stage: bool = False
    encoder: dict[str, Any] | None = None
    encoder_source: dict[str, Any] | None = None
    tokens_per_word: float | None = None
    ranker: dict[str, float] | None = None
    calibration: dict[str, float] | None = None
    min_confidence: float | None = None
    min_confidence_to_write: float | None = None
    precisions: list[float] | None = None
    base_credit: str | None = None
    vocab_checksum: int | None = None
    run_id: int | None = None
    dropout: float = 0.3
    word_dropout: float = 1.0
    name_dropout: float = 0.0
    label_smoothing: float = 0.1
    pad_token_id: int = 0
    eos_token_id: int = 1

    def __post_init__(self, **kwargs: Any) -> None:
        if self.copy_mode not in ("any", "oov", "none"):
            raise InputError(f"copy_mode must be 'any', 'oov' or 'none', not {self.copy_mode!r}")
        if self.one_stage and self.attend_to_sketch:
            raise InputError("a one-stage model has no sketch to attend to")
        if self.hidden_size % 2:
            raise InputError(f"hidden_size must be even, not {self.hidden_size}")
        # With this key `pipeline` demands remote code, which the installed package doesn't need.
        kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        if self.carries_code:
            self.auto_map = dict(_AUTO_MAP)
        if __name__.startswith("transformers_modules."):
            self.custom_pipelines = {task: dict(entry) for task, entry in _PIPELINES.items()}

    def new_language(self) -> Language:
        return language_class(self.language)(**self.language_options or {})

    def registered_modules(self) -> list[str]:
        """Not the model's, as transformers takes one model class for all configs of like code."""
        return [f"language_{self.language}"]

    @property
    def target_embedding_size(self) -> int:
        return math.ceil(self.embedding_size / 2)

    @property
    def sketch_state_size(self) -> int:
        return 2 * math.ceil(self.hidden_size / 4)

    def to_diff_dict(self) -> dict[str, Any]:
        """What `config.json` holds: always enough to load the checkpoint without the package."""
        code = {"auto_map": _AUTO_MAP, "custom_pipelines": _PIPELINES} if self.carries_code else {}
        return super().to_diff_dict() | code
