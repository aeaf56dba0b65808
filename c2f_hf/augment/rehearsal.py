"""Pairs that remind a model of what it knew, while its training is continued."""

import random
from itertools import accumulate

from ..modeling.pipeline_c2f import SemanticParsingPipeline
from ..text.privacy import has_blank

_TRIES_PER_REHEARSAL = 3
_LONGEST_REHEARSAL = 48  # sketch tokens


def rehearsal_pairs(old: SemanticParsingPipeline, count: int, seed: int) -> list[tuple[str, str]]:
    """A checkpoint holds no training data, so these up to `count` pairs are random strings of its
    words: those that it parses most surely, with its answers.
    """
    entries = old.tokenizer.vocabularies.word_counts.items()
    counts = {word: count for word, count in entries if " " not in word and not has_blank(word)}
    words, weights = list(counts), list(accumulate(counts.values()))
    generator = random.Random(seed)
    texts = [
        " ".join(
            dict.fromkeys(generator.choices(words, cum_weights=weights, k=generator.randint(2, 12)))
        )
        for _ in range(_TRIES_PER_REHEARSAL * count)
    ]
    by_sketch: dict[str, list[tuple[float, str, str]]] = {}
    results = old(texts, max_length=_LONGEST_REHEARSAL, fallback=False, min_confidence=0)
    for text, result in zip(texts, results, strict=True):
        if result["valid"]:
            by_sketch.setdefault(result["sketch"], []).append(
                (result["confidence"], text, result["output"])
            )
    # The surest of each sketch, or the shortest sketches would crowd out the rest.
    return [
        (text, output)
        for found in by_sketch.values()
        for _, text, output in sorted(found, reverse=True)[: len(found) // _TRIES_PER_REHEARSAL]
    ]
