"""A biaffine dependency parser as a layer, and ways for a downstream model to read its tree.

A row's states are its words and then an end mark. In a tree the end mark comes first, as the root.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from ..errors import InputError
from ..modeling.layers import (
    BiLSTM,
    Encoded,
    EncoderSettings,
    LockedDropout,
    UtteranceEncoder,
    take,
)
from ..modeling.pretrained_encoder import PretrainedEncoder
from ..structured import (
    SPIGOT,
    DependencyTree,
    Pipeline,
    StraightThrough,
    StructuredArgmax,
    StructuredAttention,
    hinge_loss,
    likelihood_loss,
)
from ..structured.estimators import Estimator
from ..text.pieces import MOST_PIECES
from ..text.vocabulary import PAD
from .configuration_syntax import TreeSettings
from .tokenization_syntax import LEXICON_WIDTH

_LOSSES = {"likelihood": likelihood_loss, "hinge": hinge_loss}


def root_first(encoded: Encoded) -> Tensor:
    positions = torch.arange(encoded.mask.size(1), device=encoded.mask.device)
    return take(encoded.states, (positions - 1) % encoded.mask.sum(1, keepdim=True))


class TreeLayer(nn.Module):
    """Words → z `[batch, dependent, head]`, with arcs scored as by Dozat & Manning (2017)."""

    def __init__(self, settings: TreeSettings) -> None:
        super().__init__()
        hidden, arc = settings.hidden_size, settings.hidden_size // 2
        self.columns = LEXICON_WIDTH + (MOST_PIECES if settings.encoder else 0)  # of `feature_ids`
        self.encoder = (
            PretrainedEncoder(settings, LEXICON_WIDTH - 1)
            if settings.encoder
            else UtteranceEncoder(settings)
        )
        self.upper = BiLSTM(hidden, hidden)
        self.further = nn.ModuleList(BiLSTM(hidden, hidden) for _ in range(settings.layers - 2))
        self.as_dependent = nn.Sequential(nn.Linear(hidden, arc), nn.LeakyReLU(0.1))
        self.as_head = nn.Sequential(nn.Linear(hidden, arc), nn.LeakyReLU(0.1))
        self.biaffine = nn.Linear(arc, arc)
        self.dropout = LockedDropout(settings.dropout)
        self.tree = DependencyTree(projective=settings.projective)
        self.argmax = StructuredArgmax(self.tree, _estimator(settings))
        self.tree_loss = _LOSSES[settings.loss]

    def read(self, feature_ids: Tensor) -> Encoded:
        """The nodes of each row's tree: the root, and then its words."""
        ids = feature_ids[..., -self.columns :]
        states, mask, *_ = self.encoder(ids[..., 0], ids[..., 1:], ids[..., 0] != PAD)
        for lstm in (self.upper, *self.further):
            states = states + lstm(self.dropout(states), mask)
        return Encoded(self.dropout(root_first(Encoded(states, mask))), mask)

    def score(self, nodes: Encoded) -> tuple[Tensor, Tensor]:
        """Arc scores `[batch, dependent, head]`, and how many words each row has."""
        dependents, heads = self.as_dependent(nodes.states), self.as_head(nodes.states)
        scores = (self.biaffine(dependents) @ heads.mT).float()  # (U·dᵢ + u)·hⱼ
        if not scores.isfinite().all():
            raise InputError("the arc scores are not finite: try a lower learning rate")
        return scores, nodes.mask.sum(1) - 1

    def forward(self, feature_ids: Tensor) -> Tensor:
        scores, lengths = self.score(self.read(feature_ids))
        return self.argmax(_centre(scores, self.tree.mask(scores, lengths)), lengths)

    def loss(self, nodes: Encoded, heads: Tensor) -> Tensor:
        """`[batch]`, for `heads[batch, words]`, which count from 1 and are 0 for the root."""
        scores, lengths = self.score(nodes)
        size = scores.size(1)
        gold = one_hot(pad(heads.clamp(min=0), (1, size - 1 - heads.size(1))), size)
        return self.tree_loss(self.tree, scores, gold, lengths)

    @torch.no_grad()
    def heads(self, nodes: Encoded) -> list[list[int]]:
        scores, lengths = self.score(nodes)
        heads = self.tree.argmax(scores, lengths).argmax(-1).tolist()
        return [row[1 : 1 + length] for row, length in zip(heads, lengths.tolist(), strict=True)]


class ArcLabeller(nn.Module):
    """Logits `[batch, words, relation]` = W·relu(W₁dᵢ + W₂h + W₃(dᵢ ∘ h)), h being i's head."""

    def __init__(self, hidden_size: int, relations: int) -> None:
        super().__init__()
        self.combine = nn.Linear(3 * hidden_size, hidden_size // 2)
        self.output = nn.Linear(hidden_size // 2, relations)

    def forward(self, nodes: Encoded, heads: Tensor) -> Tensor:
        dependents, head = (
            nodes.states[:, 1 : 1 + heads.size(1)],
            take(nodes.states, heads.clamp(min=0)),
        )
        return self.output(
            self.combine(torch.cat([dependents, head, dependents * head], -1)).relu()
        ).float()


def _centre(scores: Tensor, mask: Tensor) -> Tensor:
    """Take out the shifts that change no tree's rank: of one word's arcs, and of all root arcs.

    A proxy gradient can push along them for ever without effect, until the scores explode.
    """
    words = mask[:, :, 0].sum(1).clamp(min=1)[:, None, None]  # also the heads open to each word
    scores = (scores - (scores * mask).sum(2, keepdim=True) / words) * mask
    root = scores[:, :, :1].sum(1, keepdim=True) / words
    return torch.cat([scores[..., :1] - root, scores[..., 1:] + root / (words - 1).clamp(min=1)], 2)


def _estimator(settings: TreeSettings) -> Estimator:
    estimators: dict[str, Estimator] = {
        "spigot": SPIGOT(settings.step_size, settings.max_norm),
        "straight-through": StraightThrough(),
        "attention": StructuredAttention(),
        "pipeline": Pipeline(),
    }
    return estimators[settings.estimator]


class TreeAwareEncoder(UtteranceEncoder):
    """hⱼ + relu(W₁hⱼ + Σᵢ zⱼᵢ W₂hᵢ), and in a graph convolution + Σₖ zₖⱼ W₃hₖ inside the relu.

    With no tree settings only W₁ is left, which makes the baseline without syntax.
    """

    def __init__(self, config: EncoderSettings, tree: TreeSettings | None) -> None:
        super().__init__(config)
        hidden = config.hidden_size
        self.own = nn.Linear(hidden, hidden)
        self.tree_layer = tree and TreeLayer(tree)
        self.head = tree and nn.Linear(hidden, hidden, bias=False)
        is_graph = tree and tree.features == "graph"
        self.dependents = nn.Linear(hidden, hidden, bias=False) if is_graph else None

    def forward(self, input_ids: Tensor, feature_ids: Tensor, mask: Tensor) -> Encoded:
        columns = self.tree_layer.columns if self.tree_layer else LEXICON_WIDTH
        encoded = super().forward(input_ids, feature_ids[..., :-columns], mask)
        update = self.own(encoded.states)
        if self.tree_layer and self.head:
            nodes = root_first(encoded)
            z = self.tree_layer(feature_ids).to(nodes.dtype)
            neighbours = z @ self.head(nodes)
            if self.dependents:
                neighbours = neighbours + z.mT @ self.dependents(nodes)
            update = update + pad(neighbours[:, 1:], (0, 0, 0, 1))
        return Encoded(encoded.states + update.relu(), mask)
