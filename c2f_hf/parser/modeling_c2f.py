"""The Coarse-to-Fine parser: p(y | x) = p(a | x) · p(y | x, a)."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, GenerationMixin
from transformers.utils import ModelOutput

from .beam_search import Hypothesis
from .configuration_c2f import SPARE_LENGTH, C2FConfig
from .copying import CopyGate, Source, ValueDistribution, mark_spans
from .decoding import Decoder
from .errors import MAX_BEAMS, InputError
from .grammar import Grammar
from .languages import language_class
from .layers import (
    Encoded,
    FillDecoder,
    SketchDecoder,
    SketchEncoder,
    UtteranceEncoder,
    chosen_log_probs,
)
from .modeling_base import BaseModel
from .network import FIELDS, Network, TorchNetwork
from .network_numpy import NumpyNetwork, has_twins, runs_in_numpy
from .one_stage import OneStageDecoder, TokenPredictor, score_in_one_stage
from .pretrained_encoder import PretrainedEncoder
from .tokenization_c2f import C2FTokenizer
from .vocabulary import END, PAD, SPECIAL_TOKENS, UNKNOWN
from .words import AFFIXES

if TYPE_CHECKING:  # transformers saves the files that this one imports, and the pipeline is needed
    from .pipeline_c2f import SemanticParsingPipeline  # noqa: F401

_DEFAULT_MAX_LENGTH = 256


@dataclass
class C2FOutput(ModelOutput):
    """Negative log-likelihoods, summed over a row's tokens and averaged over the batch."""

    loss: Tensor | None = None
    sketch_loss: Tensor | None = None
    fill_loss: Tensor | None = None


@dataclass
class C2FGenerateOutput(ModelOutput):
    """With several sequences for each row, `batch` counts them all, row by row, best first."""

    sequences: Tensor | None = None  # [batch, output], for `tokenizer.batch_decode`
    sketches: Tensor | None = None  # [batch, sketch]
    sequences_scores: Tensor | None = None  # [batch], the sum of the next two
    sketch_scores: Tensor | None = None  # [batch], log p(a | x)
    fill_scores: Tensor | None = None  # [batch], log p(y | x, a)
    sketch_attentions: Tensor | None = None  # [batch, sketch, utterance]
    fill_attentions: Tensor | None = None  # [batch, holes, utterance], where a copy would start
    gates: Tensor | None = None  # [batch, holes], the chance of copying


class _Forced(NamedTuple):
    sketch_scores: Tensor
    fill_scores: Tensor
    sketch_attentions: Tensor | None = None
    fill_attentions: Tensor | None = None
    gates: Tensor | None = None


class C2FForSemanticParsing(BaseModel, GenerationMixin):
    """Writes a sketch of the program, then fills its holes by generating or copying."""

    config: C2FConfig
    config_class = C2FConfig
    base_model_prefix = "c2f"
    _auto_class: str | None = "AutoModelForSeq2SeqLM"
    # The package puts a function here that gives a compiled `Network`, for a model that suits it.
    _compiled_network: ClassVar[Callable[[Any], Callable[..., Network] | None]] = lambda self: None
    _may_compile = True  # off for a job that is over sooner than the compiler would be

    def __init__(self, config: C2FConfig) -> None:
        super().__init__(config)
        language = language_class(config.language)(**config.language_options or {})
        self.grammar = Grammar(language, config.sketch_tokens)
        self.utterance_encoder = self._new_encoder()
        if config.one_stage:
            self.token_predictor = TokenPredictor(config, len(self.grammar.vocabulary))
        else:
            self.sketch_decoder = SketchDecoder(config, len(self.grammar.vocabulary))
            self.sketch_encoder = SketchEncoder(config, len(self.grammar.vocabulary))
        self.fill_decoder = FillDecoder(config)
        self.copy_gate = CopyGate(config, len(language.kinds))
        self.generation_config = GenerationConfig(
            max_length=_DEFAULT_MAX_LENGTH, pad_token_id=PAD, eos_token_id=END
        )
        self.post_init()

    def _new_encoder(self) -> UtteranceEncoder:
        return (PretrainedEncoder if self.config.encoder else UtteranceEncoder)(self.config)

    @classmethod
    def from_tokenizer(cls, tokenizer: C2FTokenizer, **settings: Any) -> Self:
        """An untrained model for a tokenizer's vocabularies. `settings` go to `C2FConfig`."""
        if unknown := sorted(settings.keys() - cls.config_class().to_dict().keys()):
            raise InputError(f"{cls.config_class.__name__} has no setting {unknown[0]!r}")
        language = tokenizer.target_language
        words, sketch, values, word_counts = tokenizer.vocabularies
        derived: dict[str, Any] = {
            "vocab_size": len(words),
            "value_vocab_size": len(values),
            "sketch_tokens": sketch.entries,
            "language": language.name,
            "language_options": language.options,
        }
        model = cls(cls.config_class(**settings | derived))
        entries = slice(len(SPECIAL_TOKENS), None)
        admitted = [
            [kind.fits(value) for value in values.entries] for kind in language.kinds.values()
        ]
        model.copy_gate.value_kinds[:, entries] = torch.tensor(admitted)
        model.utterance_encoder.set_counts(word_counts)
        return model

    def get_input_embeddings(self) -> torch.nn.Embedding:
        return self.utterance_encoder.embedding

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        aliases: Tensor,
        labels: Tensor,
    ) -> C2FOutput:
        """The loss of `labels`, with the gold sketch given to the second stage."""
        if self.training and self.config.name_dropout:
            input_ids, feature_ids = self._hide_names(input_ids, feature_ids, labels)
        source = self._read(input_ids, attention_mask, feature_ids, span_ends, aliases)
        forced = self._force(source, labels, self.config.label_smoothing * self.training)
        sketch_loss, fill_loss = -forced.sketch_scores.mean(), -forced.fill_scores.mean()
        return C2FOutput(loss=sketch_loss + fill_loss, sketch_loss=sketch_loss, fill_loss=fill_loss)

    def _hide_names(
        self, input_ids: Tensor, feature_ids: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Make some copied words unknown wherever they occur, as if they had been renamed."""
        spans = labels - len(self.grammar.vocabulary) - self.config.value_vocab_size
        copied = mark_spans(spans, input_ids.size(1)) * (input_ids > UNKNOWN)
        drawn = torch.rand_like(copied) < copied * self.config.name_dropout
        by_id = torch.zeros(len(input_ids), self.config.vocab_size, device=input_ids.device)
        hidden = by_id.scatter_add_(1, input_ids, drawn.float()).gather(1, input_ids) > 0
        feature_ids = feature_ids.clone()
        feature_ids[..., AFFIXES].masked_fill_(hidden[..., None], PAD)
        return input_ids.masked_fill(hidden, UNKNOWN), feature_ids

    def _read(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        aliases: Tensor,
    ) -> Source:
        utterance = self.utterance_encoder(input_ids, feature_ids, attention_mask.bool())
        return Source(utterance, span_ends, aliases, self.config.value_vocab_size)

    def _force(self, source: Source, labels: Tensor, smoothing: float = 0.0) -> _Forced:
        """Score `labels` by teacher forcing: log p(a | x), and log p(y | x, a)."""
        if self.config.one_stage:
            return _Forced(*score_in_one_stage(self, source, labels, smoothing))
        first_value, utterance = len(self.grammar.vocabulary), source.encoded
        sketch_ids = self._sketches(labels)
        log_probs, attention, _ = self.sketch_decoder(
            pad(sketch_ids[:, :-1], (1, 0), value=END),
            utterance,
            self.sketch_decoder.start(utterance),
        )

        holes, sketch = self.grammar.align(sketch_ids), self.sketch_encoder(sketch_ids)
        offsets = torch.arange(holes.mask.size(1), device=labels.device)
        positions = (sketch.mask.sum(1, keepdim=True) + offsets) * holes.mask
        values = (labels.gather(1, positions) - first_value) * holes.mask
        described = self.sketch_encoder.describe_holes(sketch, holes.owners, holes.slots)
        before = pad(values[:, :-1], (1, 0), value=PAD)
        _, distribution = self._fill(source, sketch, described, holes.kinds, before)
        value_log_probs = distribution.log_prob(values.masked_fill(~holes.mask, UNKNOWN)[..., None])
        return _Forced(
            chosen_log_probs(log_probs, sketch_ids, smoothing).sum(1),
            (value_log_probs[..., 0] * holes.mask).sum(1),
            attention * sketch.mask[..., None],
            distribution.start.exp() * holes.mask[..., None],
            distribution.gate.sigmoid() * holes.mask,
        )

    def _sketches(self, labels: Tensor) -> Tensor:
        ids = labels.masked_fill((labels < 0) | (labels >= len(self.grammar.vocabulary)), PAD)
        return ids[:, : int((ids != PAD).sum(1).max())]

    def _fill(
        self, source: Source, sketch: Encoded | None, holes: Tensor, kinds: Tensor, before: Tensor
    ) -> tuple[Tensor, ValueDistribution]:
        """The fill decoder's features and p(value) at every hole, given the values `before`."""
        decoder, utterance, marks = self.fill_decoder, source.encoded, source.marks(before)
        previous = decoder.embed(before, marks, utterance)
        states, features, _ = decoder(holes, previous, utterance, sketch, decoder.bridge(utterance))
        used = marks.cumsum(1).clamp(max=1)
        return features, self.copy_gate(states, features, kinds, source, marks, used)

    @torch.no_grad()
    def generate(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        feature_ids: Tensor,
        span_ends: Tensor,
        aliases: Tensor,
        *,
        sketch_ids: Tensor | None = None,
        generation_config: GenerationConfig | None = None,
        max_length: int | None = None,
        num_beams: int | None = None,
        num_return_sequences: int | None = None,
        return_dict_in_generate: bool = False,
        labels: Tensor | None = None,
        synced_gpus: bool | None = None,
    ) -> Tensor | C2FGenerateOutput:
        """Decode, with dropout off. Returns ids in the form of the tokenizer's `labels`.

        Args:
            sketch_ids: `[batch, sketch]` from `tokenizer.encode_sketch`, to fill these sketches.
            max_length: The longest sketch, counting its end mark. Sketches close within it.
            num_beams: The width of the search; 1 is greedy.
            num_return_sequences: Outputs for each row. If a row has too few, the rest are all
                padding and score −inf.
            return_dict_in_generate: Also return sketches, scores, attention and gate values.
            labels, synced_gpus: Ignored. `Seq2SeqTrainer` passes them.
        """
        settings = generation_config or self.generation_config
        width = (settings.num_beams or 1) if num_beams is None else num_beams
        keep = num_return_sequences or settings.num_return_sequences or 1
        given_length = generation_config and generation_config.max_length
        tensors = [input_ids, attention_mask, feature_ids, span_ends, aliases]
        inputs = {name: x.numpy(force=True) for name, x in zip(FIELDS, tensors, strict=True)}
        if sketch_ids is not None:
            inputs["sketch_ids"] = sketch_ids.numpy(force=True)
        found = self._search(inputs, width, keep, max_length or given_length)

        nothing = Hypothesis(-torch.inf, 0, 0, (PAD,), (-torch.inf,), None)
        outputs = [output for row in found for output in row + [nothing] * (keep - len(row))]
        sequences = pad_sequence([input_ids.new_tensor(o.choices) for o in outputs], True)
        if not return_dict_in_generate:
            return sequences

        with self._evaluating():
            rows = torch.arange(len(found), device=input_ids.device).repeat_interleave(keep)
            forced = self._force(self._read(*tensors).select(rows), sequences)
        steps = pad_sequence([torch.tensor(o.log_probs) for o in outputs], True).to(rows.device)
        is_value = sequences >= len(self.grammar.vocabulary)
        scores = {"fill_scores": steps.where(is_value, 0).sum(1)}
        if sketch_ids is None:
            scores["sketch_scores"] = steps.where(~is_value, 0).sum(1)
        forced = forced._replace(**scores)
        total = forced.sketch_scores + forced.fill_scores
        total = total.masked_fill(sequences[:, 0] == PAD, -torch.inf)
        return C2FGenerateOutput(sequences, self._sketches(sequences), total, *forced)

    @torch.no_grad()
    def _search(
        self, inputs: Mapping[str, np.ndarray], width: int, keep: int, max_length: int | None
    ) -> list[list[Hypothesis]]:
        limit = max_length or self.generation_config.max_length or _DEFAULT_MAX_LENGTH
        limits = np.full(len(inputs["input_ids"]), limit)
        if self.config.tokens_per_word and not max_length:
            words = inputs["attention_mask"].sum(1) - 1
            limits = np.minimum(limits, SPARE_LENGTH + words * self.config.tokens_per_word)
        if not 1 <= width <= MAX_BEAMS:
            raise InputError(f"num_beams must be between 1 and {MAX_BEAMS:,}, not {width}")
        if not 1 <= keep <= width:
            raise InputError(f"num_return_sequences must be between 1 and num_beams, not {keep}")
        if not len(limits):
            raise InputError("the batch has no rows")
        if limit < 2:
            raise InputError(f"max_length must be at least 2, not {limit}")
        with self._evaluating():
            network = self._network_class()(self, inputs)
            decoder = OneStageDecoder if self.config.one_stage else Decoder
            return decoder(network, self, inputs, limits.astype(int).tolist()).decode(width, keep)

    def _network_class(self) -> Callable[..., Network]:
        """The quickest that can run this model."""
        if not runs_in_numpy(self):
            return TorchNetwork
        return self._compiled_network() or (NumpyNetwork if has_twins(self) else TorchNetwork)

    def _searches_without_the_gil(self) -> bool:
        """Whether a search leaves Python, and torch's threads, to other work."""
        has_plain_encoder = type(self.utterance_encoder) is UtteranceEncoder
        return has_plain_encoder and self._network_class() not in (TorchNetwork, NumpyNetwork)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        if not self.training:
            yield
            return
        self.eval()
        try:
            yield
        finally:
            self.train()
