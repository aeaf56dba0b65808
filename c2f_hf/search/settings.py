"""What decoding takes from a model's `config.json` and `generation_config.json`."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from ..text.vocabulary import END, PAD

SPARE_LENGTH = 32  # how much longer than those in training a decoded sketch may be
DEFAULT_MAX_LENGTH = 256
LEAST_THRESHOLD = 0.5  # of a parser with tools: below it, a call is more often wrong than right

# transformers' options that are followed, or that can't change a result.
_HEEDED = """max_length max_new_tokens num_beams num_return_sequences return_dict_in_generate
    output_scores output_attentions use_cache early_stopping transformers_version
    num_assistant_tokens num_assistant_tokens_schedule assistant_confidence_threshold
    assistant_lookbehind target_lookbehind bos_token_id""".split()
# The values at which others do nothing, besides None, False and 0.
_SAMPLING = {"do_sample": False, "temperature": 1, "top_k": 50, "top_p": 1, "typical_p": 1}
_NEUTRAL = _SAMPLING | {"pad_token_id": PAD, "eos_token_id": END, "num_beam_groups": 1}
_NEUTRAL |= dict.fromkeys(("length_penalty", "repetition_penalty", "encoder_repetition_penalty"), 1)


@dataclass(frozen=True)
class Settings:
    """`C2FConfig` describes the first seven, and the next three are the generation config's."""

    one_stage: bool = False
    copy_mode: str = "any"
    tokens_per_word: float | None = None
    ranker: Mapping[str, float] | None = None
    calibration: Mapping[str, float] | None = None
    min_confidence: float = LEAST_THRESHOLD
    min_confidence_to_write: float = 0.0
    max_length: int = DEFAULT_MAX_LENGTH
    max_new_tokens: int | None = None
    num_beams: int = 1
    scores_given_sketches: bool = False  # or else they count as certain

    @classmethod
    def of(cls, config: Mapping[str, Any], generation_config: Mapping[str, Any]) -> Self:
        if complaint := unsupported(generation_config):
            warnings.warn(f"the generation config's {complaint}", stacklevel=2)
        given = {f.name: config.get(f.name, generation_config.get(f.name)) for f in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def longest_sketch(self, words: int) -> int:
        """For an utterance of this many words, counting the sketch's end mark."""
        longest = self.max_new_tokens or self.max_length  # the first wins, as in transformers
        if not self.tokens_per_word:
            return longest
        return int(min(longest, SPARE_LENGTH + words * self.tokens_per_word))


def unsupported(options: Mapping[str, Any]) -> str | None:
    """The first of these options of `generate` that this search can't follow, and why."""
    for name, value in options.items():
        if (
            value
            and name[0] != "_"
            and name not in _HEEDED
            and value not in (_NEUTRAL.get(name), [END])
        ):
            if name in _SAMPLING:
                return f"{name}={value} can't be followed: a parser searches, and never samples"
            return (
                f"{name}={value} can't be followed: a parser ranks whole programs by their "
                "probability, and its ids are sketch tokens and pointers, not text"
            )
    return None
