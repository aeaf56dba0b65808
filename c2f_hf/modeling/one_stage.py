"""The paper's baseline without a sketch: one decoder writes tokens and values in program order.

It is the fill decoder, with a further step after each token's holes that picks the next token.
"""

from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..search.one_stage_search import NEXT_TOKEN
from ..text.vocabulary import END, PAD, UNKNOWN
from .configuration_c2f import C2FConfig
from .copying import Source
from .layers import MOST_SLOTS, Encoded, LockedDropout, chosen_log_probs
from .stages import Scores, Stages, Tensors, join_state


class TokenPredictor(nn.Module):
    def __init__(self, config: C2FConfig, sketch_vocab_size: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(sketch_vocab_size, config.sketch_state_size)
        self.slot_embedding = nn.Embedding(MOST_SLOTS + 1, config.sketch_state_size)
        self.output = nn.Linear(config.hidden_size, sketch_vocab_size)
        self.dropout = LockedDropout(config.dropout)

    def describe(self, tokens: Tensor, slots: Tensor) -> Tensor:
        """A step is known by the latest token, and by which of its holes is due, if any."""
        slots = (slots + 1).clamp(max=MOST_SLOTS)
        return self.dropout(self.embedding(tokens) + self.slot_embedding(slots))

    def forward(self, features: Tensor) -> Tensor:
        return self.output(features).float().log_softmax(-1)


class OneStage(Stages):
    steps = ("read_utterance", "write_next")

    def add_layers(self) -> None:
        model = self.model
        model.token_predictor = TokenPredictor(model.config, len(model.grammar.vocabulary))

    def score(self, source: Source, labels: Tensor, smoothing: float = 0.0) -> Scores:
        grammar, predictor = self.model.grammar, self.model.token_predictor
        first_value, rows = len(grammar.vocabulary), []
        for row in labels.tolist():
            values = (label - first_value for label in row if label >= first_value)
            steps, latest, value = [], END, PAD
            for token in (label for label in row if PAD < label < first_value):
                for slot, kind in enumerate(grammar.kinds_owned[latest]):
                    steps.append((latest, slot, kind, value, PAD, value := next(values)))
                steps.append((latest, NEXT_TOKEN, 0, value, token, PAD))
                latest = token
            rows.append(labels.new_tensor(steps).view(-1, 6))
        latests, slots, kinds, before, tokens, wanted = pad_sequence(rows, True).unbind(-1)

        described = predictor.describe(latests, slots)
        distribution, features, _ = self.fill(source, None, described, kinds, before)
        token_scores = chosen_log_probs(predictor(features), tokens, smoothing)
        value_scores = distribution.log_prob(wanted.clamp(min=UNKNOWN)[..., None])[..., 0]
        return Scores(token_scores.sum(1), (value_scores * (wanted != PAD)).sum(1))

    def write_next(
        self,
        words: Tensor,
        mask: Tensor,
        span_ends: Tensor,
        aliases: Tensor,
        count: Tensor,
        token: Tensor,
        slot: Tensor,
        kind: Tensor,
        value: Tensor,
        used: Tensor,
        fill_state: Tensor,
    ) -> Tensors:
        """Both the next token and values for a slot of the latest `token`; the search takes one."""
        predictor = self.model.token_predictor
        distribution, features, (used, state) = self.fill(
            self.source(Encoded(words, mask), span_ends, aliases),
            None,
            predictor.describe(token, slot),
            kind,
            value,
            (used, fill_state),
        )
        return {
            "used": used,
            "fill_state": join_state(state),
            "token_log_probs": predictor(features),
            **self.offer_values(distribution, count),
        }
