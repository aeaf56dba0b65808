"""What is wrong with a set of pairs, and what a parser can hope to learn from it."""

import random
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..errors import InputError
from ..text.language import Language
from ..text.spans import find_span
from ..text.words import Utterance
from .pairs import Pairs


@dataclass
class Checked:
    """Pairs after a check. The lists of lengths and values follow `usable`."""

    usable: Pairs
    problems: list[tuple[int, str]]  # row and reason, for the pairs that are not usable
    utterance_lengths: list[int]
    sketch_lengths: list[int]
    uncopied: list[set[str]]  # each pair's values that its utterance doesn't contain


def check(pairs: Pairs, language: Language) -> Checked:
    checked, kept = Checked(pairs, [], [], [], []), []
    for index, (text, target) in enumerate(zip(pairs.utterances, pairs.targets, strict=True)):
        try:
            if not text:
                raise InputError("the utterance is empty")
            utterance, (sketch, values) = Utterance(text), language.split(target, text)
        except InputError as error:
            checked.problems.append((pairs.rows[index], str(error)))
            continue
        kept.append(index)
        kinds = (language.kinds[kind] for kind in language.sketch_holes(sketch))
        checked.utterance_lengths.append(len(utterance))
        checked.sketch_lengths.append(len(sketch))
        checked.uncopied.append(
            {
                v
                for v, kind in zip(values, kinds, strict=True)
                if find_span(utterance, v, kind) is None
            }
        )
    checked.usable = pairs.select(kept)
    return checked


def hold_out(pairs: Pairs, count: int, seed: int) -> tuple[Pairs, Pairs]:
    """Training pairs and about `count` others. Repeats of an utterance stay on one side."""
    groups = [
        group
        for text, group in _by_utterance(pairs).items()
        if text and all(pairs.targets[index] for index in group)  # unfinished rows can't score
    ]
    random.Random(seed).shuffle(groups)
    held: set[int] = set()
    for group in groups[:-1]:
        if len(held) + len(group) <= count:
            held.update(group)
    return pairs.select(i for i in range(len(pairs)) if i not in held), pairs.select(sorted(held))


def announce(language: Language, *, detected: bool) -> str:
    return f"Language: {language.name}" + (" (detected; --language overrides)" if detected else "")


def summarize(
    train: Checked, others: Sequence[Checked], language: Language, most: int | None
) -> list[str]:
    """A report on training and evaluation pairs, listing up to `most` cases of each kind."""
    lines = list(_describe(train, language, most, "left out of training"))
    uses = Counter(value for values in train.uncopied for value in values)
    lone = _rows_with(train, {value for value, count in uses.items() if count == 1})
    lines += _cases(
        "rows have a value that can't be copied and that no other row teaches", lone, most
    )

    seen = _by_utterance(train.usable)
    for other in others:
        lines += _describe(other, language, most, "still counted in evaluation")
        unknown = _rows_with(other, set().union(*other.uncopied) - uses.keys())
        lines += _cases("rows have a value that can be neither copied nor generated", unknown, most)
        overlap = [
            f"row {other.usable.rows[index]} is training row {train.usable.rows[seen[text][0]]}"
            for text, indices in _by_utterance(other.usable).items()
            for index in indices
            if text in seen
        ]
        lines += _cases("rows overlap with the training utterances", overlap, most)
    return lines


def _describe(checked: Checked, language: Language, most: int | None, fate: str) -> Iterator[str]:
    pairs = checked.usable
    yield f"{pairs.name}: {len(pairs):,} usable pairs of {len(pairs) + len(checked.problems):,}"
    if pairs:
        yield "  lengths: " + "; ".join(
            f"{what} median {statistics.median(lengths):g}, longest {max(lengths):,}"
            for what, lengths in (
                ("utterance", checked.utterance_lengths),
                ("sketch", checked.sketch_lengths),
            )
        )
    yield from _cases(
        f"rows can't be used, and are {fate}",
        [f"row {r}: {why}" for r, why in checked.problems],
        most,
    )

    conflicts = []
    for first, *repeats in _by_utterance(pairs).values():
        target = pairs.targets[first]
        others = (
            i
            for i in repeats
            if pairs.targets[i] != target and not language.equal(pairs.targets[i], target)
        )
        if (other := next(others, None)) is not None:
            rows = f"rows {pairs.rows[first]} and {pairs.rows[other]}"
            conflicts.append(f"{rows}: {_short(pairs.utterances[first])}")
    yield from _cases("duplicate utterances have conflicting targets", conflicts, most)


def _rows_with(checked: Checked, values: set[str]) -> list[str]:
    rows = zip(checked.usable.rows, checked.uncopied, strict=True)
    return [
        f"row {row}: {_short(min(found))}" for row, uncopied in rows if (found := uncopied & values)
    ]


def _cases(heading: str, cases: Sequence[str], most: int | None) -> list[str]:
    if not cases:
        return []
    lines = [f"  {len(cases):,} {heading}:", *(f"    {case}" for case in cases[:most])]
    return lines + ["    … `c2f check --all` lists the rest"] * (len(lines) <= len(cases))


def _by_utterance(pairs: Pairs) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, text in enumerate(pairs.utterances):
        groups.setdefault(" ".join(text.split()), []).append(index)
    return groups


def _short(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:59] + "…")
