"""What the loop trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .arguments import TrainingArguments
from .batches import plan_epoch
from .output import OutputFolder
from .splits import Splits
from .start.encoder import FrozenStates
from .start.inherited_weights import drawn_back

Results = dict[str, dict[str, float]]


class Task(ABC):
    """A model, with its tokenizer and its encoded training rows."""

    metric: str
    args: TrainingArguments  # the settings, completed
    splits: Splits
    model: Any  # returns an output whose `loss` is a mean over rows
    tokenizer: Any
    rows: list[dict[str, np.ndarray]]
    train_size: int  # the real rows, which come before any that are made up
    states: FrozenStates | None = None  # of a frozen encoder, which the model in training lacks
    prefers_earlier = False  # of weights that score alike, whether to keep the less trained
    new_rows: Mapping[str, int] = {}  # for a parameter that has grown, where untrained rows start
    first_weights: Mapping[str, Tensor] = {}  # of the model that it began as, to blend with
    share_drawn_back = 0.3  # towards those. Of two stages of pretraining, the blend beats either.
    outlook: Sequence[str] = ()  # once finished, sentences on what to expect of the model

    @abstractmethod
    def count_correct(self, model: Any, rows: Sequence[int]) -> tuple[int, int]:
        """How many answers are right for these validation rows, and out of how many."""

    @abstractmethod
    def finish(self, output: OutputFolder) -> Results:
        """Complete the checkpoint, and score it, as saved, on each split that is evaluated."""

    def cross_validate(self, fit: Callable[["Task"], Any]) -> None:  # noqa: B027
        """If that is due, have `fit` train models on parts of the pairs, and judge them."""

    def forget_private(self, model: Any) -> None:  # noqa: B027
        """Erase the weights that a saved model never reads, and that might betray a word."""

    def vocabularies(self) -> dict[str, Any]:
        """Those that it trains with, as a vocabulary file would hold them."""
        return self.tokenizer.saved()

    def further_identity(self) -> dict[str, Any]:
        """What a resumed run must repeat, besides the settings and the pairs."""
        return {}

    def further_record(self) -> dict[str, Any]:
        """What the card says of this kind of model alone."""
        return {}

    def epoch_rows(self, seed: int, epoch: int) -> np.ndarray:
        return np.arange(self.train_size)

    def plan_epoch(self, batch_size: int, seed: int, epoch: int) -> list[list[int]]:
        rows = self.epoch_rows(seed, epoch)
        lengths = [(len(self.rows[k]["input_ids"]), len(self.rows[k]["labels"])) for k in rows]
        return [rows[at].tolist() for at in plan_epoch(np.array(lengths), batch_size, seed, epoch)]

    def collate(self, rows: Sequence[int]) -> Mapping[str, Tensor]:
        return self.tokenizer.pad([self.rows[row] for row in rows], return_tensors="pt")

    def as_saved(self, model: Any) -> Any:
        first = self.first_weights
        return drawn_back(model, first, self.share_drawn_back) if first else model

    def save(self, model: Any, folder: Path) -> None:
        model = self.as_saved(model)
        self.forget_private(model)
        model = self.states.held_by(model) if self.states else model
        dtype = getattr(torch, str(self.args.save_dtype))
        weights = {
            name: weight.to(torch.float16 if self.states and ".transformer." in name else dtype)
            for name, weight in model.named_parameters()
        }
        # The config goes on saying float32, or weights stored in half precision would run in it.
        model.save_pretrained(folder, state_dict=model.state_dict() | weights)
        self.tokenizer.save_pretrained(folder)
