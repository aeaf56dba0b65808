"""The `semantic-parsing` pipeline: raw text in, programs out."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, repeat
from typing import Any, NamedTuple

import torch
from transformers import Pipeline

from .batches import Batch, Request, Row, in_batches
from .beam_search import Hypothesis
from .confidence import confidence, evidence
from .database import open_database
from .errors import MAX_BEAMS, InputError, check_text
from .vocabulary import UNKNOWN
from .workers import in_processes, in_threads

Result = dict[str, Any]

_DEFAULT_BATCH_SIZE = 256
_MOST_FOR_A_THREAD = 64  # rows at a time; larger batches keep the other threads waiting
_FEWEST_FOR_A_THREAD = 4
_FALLBACK_WIDTHS = (4, 16)


class Candidate(NamedTuple):
    output: str
    sketch: list[str]
    valid: bool
    evidence: list[float]
    ids: tuple[int, ...]


@dataclass
class _Options:
    batch_size: int = _DEFAULT_BATCH_SIZE
    num_workers: int = 0
    num_beams: int = 1
    top_k: int | None = None
    min_confidence: float | None = None
    max_length: int | None = None
    fallback: bool = True
    checks: Sequence[Callable[[str], object]] = ()

    def __post_init__(self) -> None:
        if self.batch_size < 1:
            raise InputError(f"batch_size must be positive, not {self.batch_size}")
        if self.num_workers < 0:
            raise InputError(f"num_workers can't be negative, as {self.num_workers} is")
        for name, value in (("num_beams", self.num_beams), ("top_k", self.top_k)):
            if value is not None and not 1 <= value <= MAX_BEAMS:
                raise InputError(f"{name} must be between 1 and {MAX_BEAMS:,}, not {value}")
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise InputError(f"min_confidence must be between 0 and 1, not {self.min_confidence}")

    def searches(self) -> list[tuple[int, int]]:
        """The width of each search to try in turn, and how many of its outputs to look at."""
        width = max(self.num_beams, self.top_k or 1)
        first = (width, 1 if (self.top_k or 1) == 1 else width)
        if not self.fallback:
            return [first]
        widths = {width, min(2 * (self.top_k or 1), MAX_BEAMS), *_FALLBACK_WIDTHS}
        wider = [(size, size) for size in sorted(widths) if size >= max(width, 3)]
        return list(dict.fromkeys([first, *wider]))


class SemanticParsingPipeline(Pipeline):
    """Parses one utterance into a dict, a list into a list, and an iterator lazily.

    A result has `output`, `sketch`, `confidence` (the chance that the output is right) and `valid`.
    An output that fails a check gives way to the next candidate, and only if none passes is the
    result not valid. A blank utterance gives an empty, invalid result. One that is refused raises
    `InputError` on its own, and among others gives an empty result with an `error`.

    Args:
        num_beams: The width of the search; 1 is greedy.
        top_k: Give a list of up to this many different programs, best first, for each utterance.
        sketch: A sketch to fill instead of predicting one, or a list with one for each utterance.
        check: Says whether an output that the language's parser accepts will do.
        database: A SQLite file on which an output must run. It is opened read-only.
        fallback: False keeps to the first search, whatever the checks say of its outputs.
        min_confidence: Below this, give an empty, invalid result with `abstained` set.
        max_length: The longest sketch, counting its end mark.
        batch_size: How many utterances are decoded together.
        num_workers: How many processes share a long list, on a CPU under Linux.
    """

    tokenizer: Any
    _load_tokenizer = True
    _load_processor = _load_image_processor = False
    _load_feature_extractor = _load_video_processor = False

    def __init__(self, model: Any, tokenizer: Any, **kwargs: Any) -> None:
        words, sketch, values, _ = tokenizer.vocabularies
        config = model.config
        sizes = (config.vocab_size, config.value_vocab_size, list(config.sketch_tokens))
        if sizes != (len(words), len(values), sketch.entries):
            raise InputError("the tokenizer's vocabularies are not those of this model")
        super().__init__(model, tokenizer, **kwargs)

    def __call__(
        self,
        inputs: str | Iterable[str],
        *,
        sketch: str | Sequence[str] | None = None,
        **settings: Any,
    ) -> Any:
        options = self._options(**self._forward_params | settings)
        if isinstance(inputs, (str, bytes, Mapping)) or not isinstance(inputs, Iterable):
            check_text(inputs, "the utterance")
            ((text, given),) = _paired([str(inputs)], sketch)
            (found,) = self._forward([self.preprocess(text, given)], options)
            return self.postprocess(found, options, calibrated=given is None)
        pairs = _paired(inputs, sketch)
        if isinstance(inputs, Iterator):
            chunks = iter(lambda: list(islice(pairs, options.batch_size)), [])
            return (result for chunk in chunks for result in self._parse(chunk, options))
        rows = list(pairs)
        if options.num_workers > 1 and len(rows) > options.batch_size and self.device.type == "cpu":
            # A first search loads the compiled code here, or every worker would have to.
            self._forward([self.preprocess("a")], _Options())
            return in_processes(lambda part: self._parse(part, options), rows, options.num_workers)
        return self._parse(rows, options)

    def _sanitize_parameters(self, **settings: Any) -> tuple[dict, dict, dict]:
        return {}, settings, {}

    def _options(
        self,
        check: Callable[[str], object] | None = None,
        database: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> _Options:
        language = self.tokenizer.target_language
        checks: list[Callable[[str], object]] = [language.is_well_formed]
        if database is not None:
            checks.append(open_database(database, language).runs)
        defaults: dict[str, Any] = {
            "batch_size": self._batch_size or _DEFAULT_BATCH_SIZE,
            "num_workers": self._num_workers or 0,
            "num_beams": self.model.generation_config.num_beams or 1,
        }
        given = {name: value for name, value in settings.items() if value is not None}
        return _Options(checks=[*checks, check] if check else checks, **defaults | given)

    def _parse(self, pairs: list[tuple[str, str | None]], options: _Options) -> list[Any]:
        found, errors = self._candidates(pairs, options)
        return [
            self.postprocess(found[index], options, given is None, errors.get(index))
            for index, (_, given) in enumerate(pairs)
        ]

    def _candidates(
        self, pairs: list[tuple[str, str | None]], options: _Options
    ) -> tuple[list[list[Candidate]], dict[int, str]]:
        """The candidates for each utterance and sketch, and why some were refused."""
        errors = {}

        def read(index: int) -> Request:
            try:
                return self.preprocess(*pairs[index])
            except InputError as error:
                errors[index] = str(error)
                return self.preprocess("")

        # Rows of like length share a batch, and the slowest start first.
        lengths = [len(text) if isinstance(text, str) else 0 for text, _ in pairs]
        order = sorted(range(len(pairs)), key=lengths.__getitem__, reverse=True)
        options, threads = self._shared_out(len(pairs), options)
        found = dict(zip(order, self._forward(map(read, order), options, threads), strict=True))
        return [found[index] for index in range(len(pairs))], errors

    def _shared_out(self, rows: int, options: _Options) -> tuple[_Options, int]:
        """Options whose batches go round the threads that are to search, and how many those are."""
        threads = min(torch.get_num_threads(), rows // _FEWEST_FOR_A_THREAD)
        if threads < 2 or not self.model._searches_without_the_gil():
            return options, 1
        size = min(options.batch_size, _MOST_FOR_A_THREAD, math.ceil(rows / threads))
        return replace(options, batch_size=size), threads

    def preprocess(self, text: str, sketch: str | None = None) -> Request:
        utterance = self.tokenizer._read(text)
        fields = self.tokenizer._encode_utterance(utterance)
        if sketch is not None:
            fields["sketch_ids"] = self.tokenizer.encode_sketch(sketch)
        return Request(utterance, fields)

    def _forward(
        self, requests: Iterable[Request], options: _Options, threads: int = 1
    ) -> list[list[Candidate]]:
        """For each request the best valid candidates, or else the best one. A blank gets none."""
        found: dict[int, list[Candidate]] = {}

        def spoken() -> Iterator[Row]:
            for index, request in enumerate(requests):
                found[index] = []
                if request.utterance.words:
                    yield index, request

        with self.model._evaluating():
            self._settle(spoken(), found, options.searches(), options, threads)
        return list(found.values())

    def _settle(
        self,
        rows: Iterable[Row],
        found: dict[int, list[Candidate]],
        searches: Sequence[tuple[int, int]],
        options: _Options,
        threads: int = 1,
    ) -> None:
        """Try the searches in turn on each row, until it has `found` enough that is valid.

        Only the first runs on other threads. Reading and checks stay on the caller's.
        """
        (width, keep), *wider = searches

        def search(batch: Batch) -> tuple[Batch, list[list[Hypothesis]]]:
            return batch, self.model._search(batch.inputs, width, keep, options.max_length)

        batches = in_batches(rows, options.batch_size, width)
        for batch, outputs in in_threads(search, batches, threads):
            for (index, request), own in zip(batch.rows, outputs, strict=True):
                best = self._select(request, own, options)
                if not found[index] or _count_valid(best) > _count_valid(found[index]):
                    found[index] = best
            short = [
                row for row in batch.rows if _count_valid(found[row[0]]) < (options.top_k or 1)
            ]
            if short and wider:
                self._settle(short, found, wider, options)

    def _select(
        self, request: Request, outputs: list[Hypothesis], options: _Options
    ) -> list[Candidate]:
        language, utterance = self.tokenizer.target_language, request.utterance
        unknown = [
            utterance.words[k] for k in (request.fields["input_ids"] == UNKNOWN).nonzero()[0]
        ]
        valid: dict[object, Candidate] = {}
        invalid: dict[str, Candidate] = {}
        for output in outputs:
            sketch, values = self.tokenizer._decode_parts(output.choices, utterance)
            if (text := language.join(sketch, values)) in invalid:
                continue
            signs = evidence(output, ignored_words=sum(word not in text for word in unknown))
            passes = all(check(text) for check in options.checks)
            candidate = Candidate(text, sketch, passes, signs, output.choices)
            if not passes:
                invalid[text] = candidate
                continue
            valid.setdefault(options.top_k and language._meaning_or_none(text), candidate)
            if len(valid) == (options.top_k or 1):
                break
        return list(valid.values()) or list(invalid.values())[:1]

    def postprocess(
        self, found: list[Candidate], options: _Options, calibrated: bool, error: str | None = None
    ) -> Result | list[Result]:
        weights = self.model.config.calibration if calibrated else None
        # A candidate is never rated above one that the model prefers to it.
        chances = accumulate((confidence(c.evidence, weights) * c.valid for c in found), min)
        results: list[Result] = [
            {
                "output": candidate.output,
                "sketch": " ".join(candidate.sketch),
                "confidence": chance,
                "valid": candidate.valid,
            }
            for candidate, chance in zip(found, chances, strict=True)
        ]
        empty: Result = {"output": "", "sketch": "", "confidence": 0.0, "valid": False}
        if (least := options.min_confidence) is not None:
            empty |= {"confidence": results[0]["confidence"] if found else 0.0}
            empty |= {"abstained": bool(found)}
            results = [r | {"abstained": False} for r in results if r["confidence"] >= least]
        results = results or [empty | {"error": error} if error else empty]
        return results if options.top_k else results[0]


def _count_valid(candidates: list[Candidate]) -> int:
    return sum(candidate.valid for candidate in candidates)


def _paired(
    texts: Iterable[str], sketch: str | Sequence[str] | None
) -> Iterator[tuple[str, str | None]]:
    if sketch is None or isinstance(sketch, str):
        return zip(texts, repeat(sketch), strict=False)
    texts = list(texts)
    if len(texts) != len(sketch):
        raise InputError(f"there are {len(texts)} utterances but {len(sketch)} sketches")
    return zip(texts, sketch, strict=True)
