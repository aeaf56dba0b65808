"""The `semantic-parsing` pipeline: raw text in, programs out."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, repeat
from typing import Any, overload

from transformers import Pipeline

from .errors import InputError, check_text

Result = dict[str, Any]
Request = tuple[str, str | None]  # an utterance, and the sketch to fill if there is one

_DEFAULT_BATCH_SIZE = 64
_MOST_PADDED_WORDS = 8_192  # a batch of long utterances has fewer rows


def empty_result() -> Result:
    return {"output": "", "sketch": "", "confidence": 0.0, "valid": False}


class SemanticParsingPipeline(Pipeline):
    """Parses one utterance into a dict, a list into a list, and an iterator lazily.

    A result has `output`, `sketch`, `valid` (whether the language's parser accepts the output) and
    `confidence` (the model's probability of the output, uncalibrated). A blank utterance gives an
    empty, invalid result. One that is refused raises `InputError` on its own, and among others
    gives an empty result with an `error`.

    Args:
        sketch: A sketch to fill instead of predicting one, or a list with one for each utterance.
        batch_size: How many utterances are decoded together.
    """

    tokenizer: Any
    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_feature_extractor = _load_video_processor = (
        False
    )

    def __init__(self, model: Any, tokenizer: Any, **kwargs: Any) -> None:
        words, sketch, values, _ = tokenizer.vocabularies
        config = model.config
        sizes = (config.vocab_size, config.value_vocab_size, list(config.sketch_tokens))
        if sizes != (len(words), len(values), sketch.entries):
            raise InputError("the tokenizer's vocabularies are not those of this model")
        super().__init__(model, tokenizer, **kwargs)

    @overload
    def __call__(self, inputs: str, **options: Any) -> Result: ...
    @overload
    def __call__(self, inputs: Iterator[str], **options: Any) -> Iterator[Result]: ...
    @overload
    def __call__(self, inputs: Iterable[str], **options: Any) -> list[Result]: ...
    def __call__(
        self,
        inputs: str | Iterable[str],
        *,
        sketch: str | Sequence[str] | None = None,
        batch_size: int | None = None,
        **generate_kwargs: Any,
    ) -> Result | list[Result] | Iterator[Result]:
        size = batch_size or self._batch_size or _DEFAULT_BATCH_SIZE
        if size < 1:
            raise InputError(f"batch_size must be positive, not {size}")
        options = self._forward_params | generate_kwargs
        if isinstance(inputs, (str, bytes, Mapping)) or not isinstance(inputs, Iterable):
            check_text(inputs, "the utterance")
            (result,) = self._parse(list(_requests([str(inputs)], sketch)), size, options)
            if "error" in result:
                raise InputError(result["error"])
            return result
        if isinstance(inputs, Iterator):
            requests = _requests(inputs, sketch)
            chunks = iter(lambda: list(islice(requests, size)), [])
            return (result for chunk in chunks for result in self._parse(chunk, size, options))
        return self._parse(list(_requests(inputs, sketch)), size, options)

    def _parse(
        self, requests: list[Request], batch_size: int, options: dict[str, Any]
    ) -> list[Result]:
        results = [empty_result() for _ in requests]
        rows = {}
        for index, request in enumerate(requests):
            try:
                row = self.preprocess(request)
            except InputError as error:
                results[index]["error"] = str(error)
                continue
            if request[0].strip():
                rows[index] = row

        waiting = sorted(rows, key=lambda index: len(rows[index]["input_ids"]))
        while waiting:
            longest = len(rows[waiting[-1]]["input_ids"])
            size = max(1, min(batch_size, _MOST_PADDED_WORDS // longest))
            batch = waiting[-size:]
            del waiting[-size:]
            inputs = self.tokenizer.pad([rows[index] for index in batch], return_tensors="pt")
            outputs = self.forward(dict(inputs), **options)
            for index, ids, score in zip(batch, outputs["ids"], outputs["scores"], strict=True):
                results[index] = self.postprocess((requests[index][0], ids, score))
        return results

    def _sanitize_parameters(self, **generate_kwargs: Any) -> tuple[dict, dict, dict]:
        return {}, generate_kwargs, {}

    def preprocess(self, request: Request) -> dict[str, Any]:
        text, sketch = request
        row = self.tokenizer.encode_pair(text)
        return row if sketch is None else row | {"sketch_ids": self.tokenizer.encode_sketch(sketch)}

    def _forward(self, inputs: dict[str, Any], **generate_kwargs: Any) -> dict[str, Any]:
        output = self.model.generate(**inputs, **generate_kwargs, return_dict_in_generate=True)
        scores = output.fill_scores if "sketch_ids" in inputs else output.sequences_scores
        return {"ids": output.sequences, "scores": scores}

    def postprocess(self, decoded: tuple[str, Any, Any]) -> Result:
        text, ids, score = decoded
        language = self.tokenizer.target_language
        sketch, values = self.tokenizer.decode_parts(ids, text)
        output = language.join(sketch, values)
        return {
            "output": output,
            "sketch": " ".join(sketch),
            "confidence": min(math.exp(score), 1.0),
            "valid": language.is_well_formed(output),
        }


def _requests(texts: Iterable[str], sketch: str | Sequence[str] | None) -> Iterator[Request]:
    if sketch is None or isinstance(sketch, str):
        return zip(texts, repeat(sketch), strict=False)
    texts = list(texts)
    if len(texts) != len(sketch):
        raise InputError(f"there are {len(texts)} utterances but {len(sketch)} sketches")
    return zip(texts, sketch, strict=True)
