"""The error report of `c2f evaluate --report`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from ..data.pairs import Pairs
from ..evaluation.errors import STRUCTURE, UNUSABLE, VALUE, find_mistakes
from ..evaluation.metrics import confidence_bins
from ..evaluation.names import METRIC_NAMES
from ..runtime.request import Result
from ..text.codec import Codec
from ..text.language import share
from .rendering import fragment, page

_MOST_LISTED = 10
_MOST_ROWS = 1_000  # of each kind of failure
_LENGTHS = (5, 10, 20, 40, 80)  # in words, the upper ends of the bands

Marked = list[tuple[str, bool]]  # stretches of a text, and whether each differs


def report(
    codec: Codec, pairs: Pairs, results: Sequence[Result], metrics: Mapping[str, float]
) -> str:
    mistakes = find_mistakes(codec, pairs, results)
    confidences = [result["confidence"] for result in results]
    failures = sorted(mistakes.failures, key=lambda failure: -failure.confidence)
    title = f"Errors on {Path(pairs.name).name}"
    body = fragment(
        "report.html",
        title=title,
        metrics={METRIC_NAMES[key]: value for key, value in metrics.items() if key in METRIC_NAMES},
        mistakes=mistakes,
        counts=Counter(failure.kind for failure in failures),
        failures={
            kind: [f for f in failures if f.kind == kind][:_MOST_ROWS]
            for kind in (STRUCTURE, VALUE, UNUSABLE)
        },
        missed=sorted(mistakes.missed_sketches.items(), key=lambda item: -len(item[1])),
        lengths=_by_length(pairs.utterances, mistakes.right),
        calibration=[point[1:] for point in confidence_bins(confidences, mistakes.right)],
        coverage=_by_coverage(confidences, mistakes.right),
        mark=_mark_differences,
        most=_MOST_LISTED,
    )
    return page(title, body)


def _by_length(utterances: Sequence[str], right: Sequence[bool]) -> list[tuple[str, int, float]]:
    bands: list[list[bool]] = [[] for _ in range(len(_LENGTHS) + 1)]
    for text, flag in zip(utterances, right, strict=True):
        bands[sum(len(text.split()) > end for end in _LENGTHS)].append(flag)
    names = [*(f"up to {end}" for end in _LENGTHS), f"over {_LENGTHS[-1]}"]
    return [(name, len(band), share(band)) for name, band in zip(names, bands, strict=True) if band]


def _by_coverage(
    confidences: Sequence[float], right: Sequence[bool]
) -> list[tuple[float, float, float]]:
    """At each twentieth of the rows, surest first: the share answered, their accuracy, and the
    least confidence among them."""
    ranked = sorted(zip(confidences, right, strict=True), key=lambda row: -row[0])
    correct = list(accumulate(int(flag) for _, flag in ranked))
    counts = sorted({-(-len(ranked) * step // 20) for step in range(1, 21)})
    return [(n / len(ranked), correct[n - 1] / n, ranked[n - 1][0]) for n in counts]


def _mark_differences(target: str, output: str) -> tuple[Marked, Marked]:
    one, other = (re.findall(r"\w+|\s+|.", text) for text in (target, output))
    steps = SequenceMatcher(None, one, other, autojunk=len(one) > 1_000).get_opcodes()
    return (
        [("".join(one[a:b]), tag != "equal") for tag, a, b, _, _ in steps if a < b],
        [("".join(other[c:d]), tag != "equal") for tag, _, _, c, d in steps if c < d],
    )
