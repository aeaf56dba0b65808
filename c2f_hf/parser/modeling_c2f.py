"""The Coarse-to-Fine parser: p(y | x) = p(a | x) · p(y | x, a)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers import GenerationConfig, GenerationMixin, PreTrainedModel
from transformers.utils import ModelOutput

from .configuration_c2f import C2FConfig
from .copying import CopyGate, Source
from .decoding import decode_fill, decode_sketch
from .errors import InputError
from .grammar import Grammar
from .languages import language_class
from .layers import Encoded, FillDecoder, SketchDecoder, SketchEncoder, UtteranceEncoder
from .tokenization_c2f import C2FTokenizer
from .vocabulary import END, PAD, SPECIAL_TOKENS, UNKNOWN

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
    sequences: Tensor | None = None  # [batch, output], for `tokenizer.batch_decode`
    sketches: Tensor | None = None  # [batch, sketch]
    sequences_scores: Tensor | None = None  # [batch], the sum of the next two
    sketch_scores: Tensor | None = None  # [batch], log p(a | x)
    fill_scores: Tensor | None = None  # [batch], log p(y | x, a)
    sketch_attentions: Tensor | None = None  # [batch, sketch, utterance]
    fill_attentions: Tensor | None = None  # [batch, holes, utterance], where a copy would start
    gates: Tensor | None = None  # [batch, holes], the chance of copying


class C2FForSemanticParsing(PreTrainedModel, GenerationMixin):
    """Writes a sketch of the program, then fills its holes by generating or copying."""

    config: C2FConfig
    config_class = C2FConfig
    base_model_prefix = "c2f"
    _auto_class = "AutoModelForSeq2SeqLM"

    def __init__(self, config: C2FConfig) -> None:
        super().__init__(config)
        language = language_class(config.language)(**config.language_options or {})
        self.grammar = Grammar(language, config.sketch_tokens)
        self.utterance_encoder = UtteranceEncoder(config)
        self.sketch_decoder = SketchDecoder(config, len(self.grammar.vocabulary))
        self.sketch_encoder = SketchEncoder(config, len(self.grammar.vocabulary))
        self.fill_decoder = FillDecoder(config)
        self.copy_gate = CopyGate(config, len(language.kinds))
        self.generation_config = GenerationConfig(
            max_length=_DEFAULT_MAX_LENGTH, pad_token_id=PAD, eos_token_id=END
        )
        self.post_init()

    @classmethod
    def from_tokenizer(cls, tokenizer: C2FTokenizer, **settings: Any) -> Self:
        """An untrained model for a tokenizer's vocabularies. `settings` go to `C2FConfig`."""
        if unknown := sorted(settings.keys() - cls.config_class().to_dict().keys()):
            raise InputError(f"{cls.config_class.__name__} has no setting {unknown[0]!r}")
        language, (words, sketch, values, word_counts) = (
            tokenizer.target_language,
            tokenizer.vocabularies,
        )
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
        model.utterance_encoder.word_counts[entries] = torch.tensor(list(word_counts.values()))
        return model

    def _init_weights(self, module: nn.Module) -> None:
        for name, parameter in module.named_parameters(recurse=False):
            if isinstance(module, nn.Embedding):
                nn.init.normal_(parameter, std=0.1)
                if module.padding_idx is not None and not getattr(
                    parameter, "_is_hf_initialized", False
                ):
                    nn.init.zeros_(parameter[module.padding_idx])
            elif name.startswith("bias"):
                nn.init.zeros_(parameter)
            else:
                nn.init.xavier_uniform_(parameter)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.utterance_encoder.embedding

    def encode(self, input_ids: Tensor, attention_mask: Tensor, feature_ids: Tensor) -> Encoded:
        return self.utterance_encoder(input_ids, feature_ids, attention_mask.bool())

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
        utterance = self.encode(input_ids, attention_mask, feature_ids)
        source = Source(utterance, span_ends, aliases, self.config.value_vocab_size)

        first_value = len(self.grammar.vocabulary)
        sketch_ids = labels.masked_fill((labels < 0) | (labels >= first_value), PAD)
        lengths = (sketch_ids != PAD).sum(1, keepdim=True)
        sketch_ids = sketch_ids[:, : int(lengths.max())]
        smoothing = self.config.label_smoothing if self.training else 0.0
        sketch_loss = -self._score_sketch(utterance, sketch_ids, smoothing)[0].mean()

        holes = self.grammar.align(sketch_ids)
        positions = lengths + torch.arange(holes.mask.size(1), device=labels.device)
        values = (labels.gather(1, positions * holes.mask) - first_value) * holes.mask
        before = pad(values[:, :-1], (1, 0), value=PAD)
        marks = source.marks(before)

        sketch = self.sketch_encoder(sketch_ids)
        states, features, _ = self.fill_decoder(
            self.sketch_encoder.describe_holes(sketch, holes.owners, holes.slots),
            self.fill_decoder.embed(before, marks, utterance),
            utterance,
            sketch,
            self.fill_decoder.bridge(utterance),
        )
        used = marks.cumsum(1).clamp(max=1)
        distribution = self.copy_gate(states, features, holes.kinds, source, marks, used)
        log_probs = distribution.log_prob(values.masked_fill(~holes.mask, UNKNOWN)[..., None])[
            ..., 0
        ]
        fill_loss = -(log_probs * holes.mask).sum(1).mean()
        return C2FOutput(loss=sketch_loss + fill_loss, sketch_loss=sketch_loss, fill_loss=fill_loss)

    def _score_sketch(
        self, utterance: Encoded, sketch_ids: Tensor, smoothing: float = 0.0
    ) -> tuple[Tensor, Tensor]:
        """log p(a | x) for each row, and the decoder's attention."""
        before = pad(sketch_ids[:, :-1], (1, 0), value=END)
        log_probs, attention, _ = self.sketch_decoder(
            before, utterance, self.sketch_decoder.bridge(utterance)
        )
        scores = log_probs.gather(-1, sketch_ids[..., None])[..., 0]
        if smoothing:
            scores = (1 - smoothing) * scores + smoothing * log_probs.mean(-1)
        mask = sketch_ids != PAD
        return (scores * mask).sum(1), attention * mask[..., None]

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
        return_dict_in_generate: bool = False,
        labels: Tensor | None = None,
        synced_gpus: bool | None = None,
    ) -> Tensor | C2FGenerateOutput:
        """Decode greedily, with dropout off. Returns ids in the form of the tokenizer's `labels`.

        Args:
            sketch_ids: `[batch, sketch]` from `tokenizer.encode_sketch`, to fill these sketches.
            max_length: The longest sketch, counting its end mark. Sketches close within it.
            return_dict_in_generate: Also return sketches, scores, attention and gate values.
            labels, synced_gpus: Ignored. `Seq2SeqTrainer` passes them.
        """
        settings = generation_config or self.generation_config
        max_length = max_length or settings.max_length or _DEFAULT_MAX_LENGTH
        if (num_beams or settings.num_beams or 1) != 1:
            raise InputError("decoding is greedy: num_beams must be 1")
        if max_length < 2:
            raise InputError(f"max_length must be at least 2, not {max_length}")
        was_training = self.training
        if was_training:
            self.eval()
        try:
            utterance = self.encode(input_ids, attention_mask, feature_ids)
            if sketch_ids is None:
                sketch_ids = decode_sketch(self.sketch_decoder, self.grammar, utterance, max_length)
            source = Source(utterance, span_ends, aliases, self.config.value_vocab_size)
            output = self._fill(source, sketch_ids)
        finally:
            if was_training:
                self.train()
        return output if return_dict_in_generate else output["sequences"]

    def _fill(self, source: Source, sketch_ids: Tensor) -> C2FGenerateOutput:
        holes, sketch = self.grammar.align(sketch_ids), self.sketch_encoder(sketch_ids)
        described = self.sketch_encoder.describe_holes(sketch, holes.owners, holes.slots)
        fill = decode_fill(self.fill_decoder, self.copy_gate, source, sketch, holes, described)
        sketch_scores, sketch_attention = self._score_sketch(source.encoded, sketch_ids)

        value_ids = (fill.values + len(self.grammar.vocabulary)) * holes.mask
        sequences = torch.cat([sketch_ids, value_ids], 1)
        padding = sequences == PAD
        sequences = sequences.gather(1, padding.byte().argsort(stable=True))  # padding goes last
        return C2FGenerateOutput(
            sequences=sequences[:, : int((~padding).sum(1).max())],
            sketches=sketch_ids,
            sequences_scores=sketch_scores + fill.log_probs.sum(1),
            sketch_scores=sketch_scores,
            fill_scores=fill.log_probs.sum(1),
            sketch_attentions=sketch_attention,
            fill_attentions=fill.attention,
            gates=fill.gates,
        )
