"""What decoding takes from a model's `config.json` and `generation_config.json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

SPARE_LENGTH = 32  # how much longer than those in training a decoded sketch may be
DEFAULT_MAX_LENGTH = 256


@dataclass(frozen=True)
class Settings:
    """`C2FConfig` describes these, except for the last two, which are the generation config's."""

    one_stage: bool = False
    copy_mode: str = "any"
    tokens_per_word: float | None = None
    calibration: Sequence[float] | None = None
    max_length: int = DEFAULT_MAX_LENGTH
    num_beams: int = 1

    @classmethod
    def of(cls, config: Mapping[str, Any], generation_config: Mapping[str, Any]) -> Self:
        given = {f.name: config.get(f.name, generation_config.get(f.name)) for f in fields(cls)}
        return cls(**{name: value for name, value in given.items() if value is not None})

    def longest_sketch(self, words: int) -> int:
        """For an utterance of this many words, counting the sketch's end mark."""
        if not self.tokens_per_word:
            return self.max_length
        return int(min(self.max_length, SPARE_LENGTH + words * self.tokens_per_word))
