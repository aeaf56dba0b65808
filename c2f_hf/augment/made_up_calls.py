"""Pairs made from worked ones, to show what a few hundred examples seldom do."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import regex

from ..errors import InputError
from ..examples.aligned_calls import AlignedExample, Leaf, Path, align
from ..text.spans import overlap
from ..tools.call_checks import as_json
from ..tools.call_spelling import Calls
from ..tools.toolbox import Toolbox
from ..values.dates.samples import sample_phrase

_LONGEST = 300  # characters of a request that others are made from
_ENGLISH_LINKS = (
    " and ",
    " and ",
    ", and ",
    " and then ",
    ", then ",
    " and also ",
    ". Also ",
    ", ",
)
_PREPOSITIONS = ("at", "by", "for", "from", "in", "on", "with")
_REMARKS = """hey there|ok|one more thing|before I forget|when you get a chance|sorry to bother you
    |I'm heading out|if that's all right|thanks a lot|it's been a long day|we talked about it
    |I almost forgot|as usual|that would be great|I'm in a hurry|good news|if you don't mind
    |change of plan|my hands are full|you know the drill|quick one|that's all|go ahead and do it
    |I've made up my mind""".replace("\n    ", "").split("|")
_LAST_WORD, _FIRST_WORD = (
    regex.compile(r"(?r)(\w+|[^\w\s])\s*$"),
    regex.compile(r"\s*(\w+|[^\w\s])"),
)

Made = tuple[str, Calls]


class CallMaker:
    """Each method makes up to `count` pairs of a request and its target for the network."""

    def __init__(self, rows: Sequence[AlignedExample], toolbox: Toolbox, seed: int) -> None:
        self.rows = [row for row in rows if row.calls and len(row.text) <= _LONGEST]
        self.toolbox, self.random = toolbox, random.Random(seed)
        self.is_english = toolbox.locale.language == "en"
        self.movable = [
            (row, leaf) for row in self.rows for leaf in row.leaves if _stands_alone(leaf, row)
        ]
        self.neighbours = Counter(
            (leaf.slot.place, side, word.casefold())
            for row, leaf in self.movable
            for side, (word, _) in enumerate(_neighbours(row.text, leaf.span))
        )

    def with_other_values(self, count: int) -> list[tuple[str, str]]:
        """Other dates, times and listed values, and names that an open list lacks."""
        typed = [
            (r, leaf)
            for r, leaf in self.movable
            if leaf.slot.listed or (leaf.slot.format and self.is_english)
        ]
        names = [
            leaf.value
            for _, leaf in self.movable
            if leaf.slot.is_free_text and len(leaf.value.split()) < 3
        ]
        lists = {leaf.slot: [*leaf.slot.listed.values()] for _, leaf in typed}

        def make() -> Made:
            row, leaf = self.random.choice(typed)
            slot, before = leaf.slot, row.text[: leaf.span.start]
            if slot.format:
                value = phrase = sample_phrase(slot.format, self.random)
            elif slot.is_free_text and names and self.random.random() < 0.4:
                value = phrase = self.random.choice(names)
            else:
                value = self.random.choice(lists[slot])[0]
                phrase = self.random.choice([value, value.lower()]).replace("_", " ")
            return before + phrase + row.text[leaf.span.stop :], _as_said(
                row, {leaf.path: as_json(value, slot)}
            )

        return self._made(make, count if typed else 0)

    def with_one_left_out(self, count: int) -> list[tuple[str, str]]:
        """Without a required argument, or the network would think that it is always there."""
        required = {f"{r.place}.{name}" for r in self.toolbox.shapes.records for name in r.required}
        chosen = [
            (r, leaf)
            for r, leaf in self.movable
            if leaf.slot.place in required and isinstance(leaf.path[-1], str)
        ]

        def make() -> Made:
            row, leaf = self.random.choice(chosen)
            edges = [leaf.span.start, leaf.span.stop]
            for side, (word, span) in enumerate(_neighbours(row.text, leaf.span)):
                # Such as "to" and "dollars", which come with the value. The first word is a verb.
                belongs = (
                    self.neighbours[leaf.slot.place, side, word.casefold()] > 1
                    or not word.isalnum()
                )
                is_spare = span.start > 0 and not any(
                    overlap(span, leaf.span) for leaf in row.leaves
                )
                if word and belongs and is_spare and self.random.random() < 0.8:
                    edges[side] = (span.start, span.stop)[side]
            return _without(row.text, range(*edges)), _as_said(row, {leaf.path: ...})

        return self._made(make, count if chosen else 0)

    def with_other_order(self, count: int) -> list[tuple[str, str]]:
        """With a phrase such as "on Friday" at the other end, or with a remark that says nothing.

        Otherwise only requests for several calls would have commas and second clauses.
        """
        phrases = [
            (row, range(word_span.start, leaf.span.stop))
            for row, leaf in self.movable
            for word, word_span in _neighbours(row.text, leaf.span)[:1]
            if word in _PREPOSITIONS and len(row.calls) == 1 and leaf.path[:2] == (0, "arguments")
            if len(leaf.path) == 3 and not any(overlap(word_span, leaf.span) for leaf in row.leaves)
        ]

        def make() -> Made:
            if phrases and self.random.random() < 0.5:
                row, span = self.random.choice(phrases)
                phrase, rest = row.text[span.start : span.stop], _without(row.text, span)
                ways = [f"{phrase}, {rest}", f"{phrase} {rest}", f"{rest.rstrip('.?!')}, {phrase}"]
                return self.random.choice(ways), _as_said(row, {})
            row, remark = self.random.choice(self.rows), self.random.choice(_REMARKS)
            ways = [
                f"{remark}, {row.text}",
                f"{remark}. {row.text}",
                f"{row.text.rstrip('.?!')}, {remark}",
            ]
            return self.random.choice(ways), _as_said(row, {})

        return self._made(make, count if self.rows and self.is_english else 0)

    def with_several_calls(self, count: int) -> list[tuple[str, str]]:
        """Requests joined together, if any example has several calls."""
        single = [row for row in self.rows if len(row.calls) == 1]
        links = _ENGLISH_LINKS if self.is_english else [", ", "; ", *self._linking_words()]

        def make() -> Made:
            first, *others = parts = self.random.choices(
                single, k=self.random.choice([2, 2, 2, 2, 3])
            )
            text = first.text
            for other in others:
                starts_in_value = any(0 in leaf.span for leaf in other.leaves)
                opening = other.text[0] if starts_in_value else other.text[0].lower()
                text = text.rstrip(".?!") + self.random.choice(links) + opening + other.text[1:]
            return text, [_as_said(row, {})[0] for row in parts]

        return self._made(make, count if single and self.toolbox.statistics.has_several else 0)

    def _linking_words(self) -> list[str]:
        """The two words most typical of requests with several calls."""
        several = sum(len(row.calls) > 1 for row in self.rows)
        shares = Counter[str]()
        for row in self.rows:
            weight = 1 / several if len(row.calls) > 1 else -1 / (len(self.rows) - several)
            shares.update(dict.fromkeys(row.text.casefold().split()[1:], weight))
        return [f" {word} " for word, share in shares.most_common(2) if share > 0.3] * 2

    def _made(self, make: Callable[[], Made], count: int) -> list[tuple[str, str]]:
        made = {}
        for _ in range(count):
            text, calls = make()
            with suppress(InputError):  # past a limit, or a bound of the schema
                made[text] = align(text, calls, self.toolbox, self.rows[0].findings.now).target()
        return [(text, target) for text, target in made.items() if text]


def _as_said(row: AlignedExample, changes: dict[Path, Any]) -> Calls:
    """With dates and times as the request has them, which holds whenever it was asked."""
    moments = {leaf.path: row.said(leaf) for leaf in row.leaves if leaf.slot.format}
    return row.with_values(moments | changes)


def _without(text: str, span: range) -> str:
    return " ".join(f"{text[: span.start]} {text[span.stop :]}".split())


def _stands_alone(leaf: Leaf, row: AlignedExample) -> bool:
    return bool(leaf.span) and sum(overlap(leaf.span, other.span) for other in row.leaves) == 1


def _neighbours(text: str, span: range) -> list[tuple[str, range]]:
    """The word before, and the word after."""
    found = _LAST_WORD.search(text, 0, span.start), _FIRST_WORD.match(text, span.stop)
    return [(match[1], range(*match.span(1))) if match else ("", range(0)) for match in found]
