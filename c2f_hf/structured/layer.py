"""The layer that joins a structure and an estimator."""

from torch import Tensor, nn

from .estimators import SPIGOT, Estimator
from .structure import Lengths, Structure


class StructuredArgmax(nn.Module):
    """Scores → the best structure, as 0s and 1s of the same shape, with 0 in the padding.

    Args:
        structure: The set to choose from, such as `DependencyTree()`.
        estimator: What gives the gradient; `SPIGOT()` by default.
    """

    def __init__(self, structure: Structure, estimator: Estimator | None = None) -> None:
        super().__init__()
        self.structure = structure
        self.estimator = estimator or SPIGOT()

    def forward(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """The best structure of each row.

        Args:
            scores: `[batch, ...]`, one for each part; −inf forbids it.
            lengths: `[batch]`, if rows are padded. The structure says what they count.
        """
        self.structure.check_scores(scores, lengths)
        return self.estimator(self.structure, scores, lengths)

    def extra_repr(self) -> str:
        return f"{type(self.structure).__name__}, {self.estimator}"
