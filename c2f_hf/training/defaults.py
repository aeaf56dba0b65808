"""Filling in settings that the user left open: from a recipe, then from the size of the data."""

import dataclasses
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .arguments import TrainingArguments

_MOST_HELD_OUT = 1_000
_RELIABLE_VALIDATION = 300  # rows; with fewer, a plateau is mostly noise


def fill_in(args: TrainingArguments, values: Mapping[str, Any]) -> TrainingArguments:
    return dataclasses.replace(
        args, **{k: v for k, v in values.items() if getattr(args, k) is None}
    )


def recipe(corpus: str | None) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("recipes.toml").read_text("utf-8")).get(
        corpus or "", {}
    )


def held_out_count(pairs: int, share: float | None) -> int:
    return min(round(0.1 * pairs), _MOST_HELD_OUT) if share is None else math.ceil(share * pairs)


def fitted_to(
    args: TrainingArguments, pairs: int, validation_pairs: int, processes: int
) -> dict[str, Any]:
    """Settings for a corpus of this size."""
    small = pairs < 2_000
    batch_size = 8 if pairs < 200 else 16 if small else 32 if pairs < 8_000 else 64
    return {
        "embedding_size": 128,
        "hidden_size": 128 if small else 256,
        "dropout": 0.3,
        # Rows seen grow with the square root of the corpus: 61 epochs at 600 pairs, 4 at 200,000.
        "num_train_epochs": min(120, max(3, math.ceil(1_500 / math.sqrt(pairs)))),
        "learning_rate": 5e-4 if args.from_pretrained else 6e-3 if small else 3e-3,
        "weight_decay": 0.01,
        "per_device_train_batch_size": math.ceil(
            batch_size / processes / args.gradient_accumulation_steps
        ),
        "early_stopping_patience": 5 if validation_pairs >= _RELIABLE_VALIDATION else 0,
        "save_dtype": "float32",
    }
