"""Why a parser answered as it did."""

from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any, NamedTuple

import torch

from ..parser.errors import InputError
from ..parser.network import FIELDS
from ..parser.pipeline_c2f import Result, SemanticParsingPipeline
from ..parser.value_options import Routes
from ..parser.words import Utterance
from .rendering import fragment, page

_CANDIDATES = 5
_MOST_CELLS = 20_000  # of an attention map


class Hole(NamedTuple):
    token: str  # the sketch token that owns it
    value: str
    words: range  # the words that the value was copied from; empty if it was generated
    gate: float | None  # the chance of copying; None for a one-stage model


@dataclass(frozen=True, repr=False)
class Explanation:
    """One parse, which a notebook shows as a page. Attention is over the words and the end."""

    utterance: str
    words: list[str]
    sketch: str
    output: str
    confidence: float
    valid: bool
    holes: list[Hole]
    sketch_attention: list[list[float]]
    fill_attention: list[list[float]]
    alternatives: list[Result]
    heads: list[int] | None  # for a model with syntax: each word's head, from 1, or 0 for the root
    _bounds: list[tuple[int, int]]  # of each word in the utterance

    def __repr__(self) -> str:
        return f"Explanation({self.utterance!r} → {self.sketch!r} → {self.output!r})"

    def to_html(self) -> str:
        """A self-contained page."""
        return page(self.utterance, self._repr_html_())

    def _repr_html_(self) -> str:
        copied = [False] * len(self.utterance)
        for words in (hole.words for hole in self.holes if hole.words):
            start, end = self._bounds[words[0]][0], self._bounds[words[-1]][1]
            copied[start:end] = [True] * (end - start)
        runs = groupby(zip(self.utterance, copied, strict=True), key=lambda pair: pair[1])
        widths = [7 * len(word) + 24 for word in self.words]
        return fragment(
            "explanation.html",
            e=self,
            pieces=[("".join(character for character, _ in run), flag) for flag, run in runs],
            places=[
                end - width // 2 for end, width in zip(accumulate(widths), widths, strict=True)
            ],
            most_cells=_MOST_CELLS,
        )


@torch.no_grad()
def explain(
    parser: SemanticParsingPipeline,
    text: str,
    *,
    sketch: str | None = None,
    num_beams: int | None = None,
) -> Explanation:
    """Explain what `parser(text, sketch=sketch, num_beams=num_beams)` gives."""
    model, tokenizer, request = parser.model, parser.tokenizer, parser.preprocess(text, sketch)
    utterance, language = request.utterance, tokenizer.target_language
    if not utterance.words:
        raise InputError("the utterance is blank, so there is nothing to explain")
    options = parser._options(num_beams=num_beams)
    (found,) = parser._forward([request], options)
    result: Any = parser.postprocess(found, options, calibrated=sketch is None)
    others = parser(text, sketch=sketch, num_beams=num_beams, top_k=_CANDIDATES)

    inputs = {
        name: torch.tensor(request.fields[name][None]).to(model.device).long() for name in FIELDS
    }
    with model._evaluating():
        forced = model._force(model._read(**inputs), inputs["input_ids"].new_tensor([found[0].ids]))
        heads = model.heads(**inputs)[0] if hasattr(model, "heads") else None
    count = len(language.sketch_holes(found[0].sketch))
    sketch_attention = [] if forced.gates is None else forced.sketch_attentions[0].tolist()
    fill_attention = [] if forced.gates is None else forced.fill_attentions[0, :count].tolist()
    gates = [None] * count if forced.gates is None else forced.gates[0, :count].tolist()
    return Explanation(
        utterance=text,
        words=utterance.words,
        **result,
        holes=_holes(parser, utterance, request.fields, found[0].ids, gates, fill_attention),
        sketch_attention=sketch_attention,
        fill_attention=fill_attention,
        alternatives=[r for r in others if not language.equal(r["output"], result["output"])],
        heads=heads,
        _bounds=list(zip(utterance.starts, utterance.ends, strict=True)),
    )


def _holes(
    parser: SemanticParsingPipeline,
    utterance: Utterance,
    fields: dict[str, Any],
    ids: tuple[int, ...],
    gates: list[float | None],
    attention: list[list[float]],
) -> list[Hole]:
    tokenizer, config = parser.tokenizer, parser.model.config
    _, sketch_vocabulary, known, _ = tokenizer.vocabularies
    sketch, values = tokenizer._decode_parts(ids, utterance)
    owners = [token for token in sketch for _ in tokenizer.target_language.holes(token)]
    routes = Routes(fields["span_ends"], fields["aliases"], len(known), config.copy_mode)
    holes = []
    for k, (token, value, gate) in enumerate(zip(owners, values, gates, strict=True)):
        places = list(routes.words(ids[len(sketch) + 1 + k] - len(sketch_vocabulary)))
        # A value that both routes can give is credited to the one that the gate favours.
        if value in known.ids and (config.copy_mode == "oov" or (gate is not None and gate < 0.5)):
            places = []
        if attention:
            places.sort(key=lambda words: -attention[k][words.start])
        words = range(places[0].start, places[0].stop) if places else range(0)
        holes.append(Hole(token, value, words, gate))
    return holes
