"""What is wrong with a set of pairs, and what a parser can hope to learn from it."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..errors import InputError, shortened
from ..text.language import Language
from ..text.reader import find_joints
from ..text.spans import find_span
from ..text.words import Utterance
from .holding_out import group_by, spaced_alike, wording
from .pairs import Pairs


@dataclass
class Checked:
    """Pairs after a check. The lists of lengths and values follow `usable`."""

    usable: Pairs
    problems: list[tuple[int, str]]  # row and reason, for the pairs that are not usable
    joints: Sequence[str]
    utterance_lengths: list[int] = field(default_factory=list)
    sketch_lengths: list[int] = field(default_factory=list)
    uncopied: list[set[str]] = field(default_factory=list)  # values that the utterance lacks
    refused: list[str] = field(default_factory=list)  # targets that a parser would not give


def check(pairs: Pairs, language: Language, joints: Sequence[str] | None = None) -> Checked:
    """Words are cut at these `joints`, or else at those that the pairs teach."""
    problems, kept, rows = [], [], []
    for index, (text, target) in enumerate(zip(pairs.utterances, pairs.targets, strict=True)):
        try:
            if not text:
                raise InputError("the utterance is empty")
            rows.append((Utterance(text), language.split(target, text)))
            kept.append(index)
        except InputError as error:
            problems.append((pairs.rows[index], str(error)))
    if joints is None:
        joints = find_joints([(words.text, language.with_kinds(parts)) for words, parts in rows])
    checked = Checked(pairs.select(kept), problems, joints)
    for row, (utterance, parts) in zip(checked.usable.rows, rows, strict=True):
        utterance = Utterance(utterance.text, joints=joints) if joints else utterance
        copied = [find_span(utterance, *value) is not None for value in language.with_kinds(parts)]
        checked.utterance_lengths.append(len(utterance))
        checked.sketch_lengths.append(len(parts.sketch))
        checked.uncopied.append(
            {v for v, flag in zip(parts.values, copied, strict=True) if not flag}
        )
        try:
            language.check_values(parts, copied)
        except InputError as error:
            checked.refused.append(f"row {row}: {error}")
    return checked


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

    seen = group_by(train.usable, wording)
    for other in others:
        lines += _describe(other, language, most, "still counted in evaluation")
        unknown = _rows_with(other, set().union(*other.uncopied) - uses.keys())
        lines += _cases("rows have a value that can be neither copied nor generated", unknown, most)
        overlap = [
            f"row {other.usable.rows[index]} is training row {train.usable.rows[seen[text][0]]}"
            for text, indices in group_by(other.usable, wording).items()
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
    yield from _cases(
        "rows have a target that the parser would refuse to give", checked.refused, most
    )

    conflicts = []
    for first, *repeats in group_by(pairs, spaced_alike).values():
        target = pairs.targets[first]
        others = (
            i
            for i in repeats
            if pairs.targets[i] != target and not language.equal(pairs.targets[i], target)
        )
        if (other := next(others, None)) is not None:
            rows = f"rows {pairs.rows[first]} and {pairs.rows[other]}"
            conflicts.append(f"{rows}: {shortened(pairs.utterances[first])}")
    yield from _cases("duplicate utterances have conflicting targets", conflicts, most)


def _rows_with(checked: Checked, values: set[str]) -> list[str]:
    rows = zip(checked.usable.rows, checked.uncopied, strict=True)
    return [
        f"row {row}: {shortened(min(found))}"
        for row, uncopied in rows
        if (found := uncopied & values)
    ]


def _cases(heading: str, cases: Sequence[str], most: int | None) -> list[str]:
    if not cases:
        return []
    lines = [f"  {len(cases):,} {heading}:", *(f"    {case}" for case in cases[:most])]
    return lines + ["    … `c2f check --all` lists the rest"] * (len(lines) <= len(cases))
