"""The layer that joins a structure and an estimator."""

from torch import Tensor, nn

from .estimators import SPIGOT, Estimator
from .structure import Lengths, Structure


class StructuredArgmax(nn.Module):
    """Scores → the best structure, as 0s and 1s of the same shape, with 0 in the padding.

    The gradient is the estimator's, which is `SPIGOT()` by default.
    """

    def __init__(self, structure: Structure, estimator: Estimator | None = None) -> None:
        super().__init__()
        self.structure = structure
        self.estimator = estimator or SPIGOT()

    def forward(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        self.structure._check(scores, lengths)
        return self.estimator(self.structure, scores, lengths)

    def extra_repr(self) -> str:
        return f"{type(self.structure).__name__}, {self.estimator}"
