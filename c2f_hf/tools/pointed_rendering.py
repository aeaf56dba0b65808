"""From a filled sketch to calls, with the features by which the ranker judges them."""

import math
from typing import Any

import numpy as np

from ..files.spelled_json import dump_json
from ..languages.language_calls import (
    AGAIN,
    ARGUMENT,
    NESTED,
    NEVER_MIND,
    OPENINGS,
    REVISE,
    TEXT,
    WITHOUT,
)
from ..schema.content_words import SMALL_WORDS, stem, stems
from ..schema.request import Argument, Candidate
from ..text.spans import widest
from .call_checks import as_json, verdicts_on
from .completion import completed
from .findings import NO_WORDS
from .history import EarlierCall
from .pointed_filling import PointedFilling
from .said_values import Given
from .shapes import Choice, Shapes, stems_of_tool
from .tool_arguments import assembled
from .tool_catalog import Entry, Function

USED, WRITES = range(2)  # the network's judgements of each word and item


class Rendering:
    """`usage` is `[position, 2]`: the network's logits for `USED` and `WRITES`."""

    def __init__(self, filling: PointedFilling, shapes: Shapes, usage: np.ndarray) -> None:
        self.filling, self.links, self.shapes, self.usage = filling, filling.links, shapes, usage
        self.functions: list[Function] = []
        self.entries: list[Entry] = []  # that the calls use
        self.said: list[Given] = []
        self.shown: list[Argument] = []
        self.sources: list[EarlierCall] = []  # that the calls take values from, or replace
        if filling.sketch[0] == NEVER_MIND:
            self.sources += [*self.links.history.values()][:1]
        firsts = [k for k, hole in enumerate(filling.holes) if hole.token in OPENINGS]
        calls = [self._call(k) for k in firsts]
        is_usable = all(function.call.name in shapes.calls for function in self.functions)
        self.calls = [call for k, call in enumerate(calls) if is_usable and call not in calls[:k]]
        self.revised = self.sources[0] if filling.sketch[0] in (REVISE, NEVER_MIND) else None
        self.revises = self.revised.turn if self.revised else None

    def _call(self, head: int) -> dict[str, Any]:
        """That whose function fills this hole."""
        holes, picks = self.filling.holes, self.filling.picks
        entry, values, changes = picks[head].entry, [], []
        assert entry
        self.entries.append(entry)
        self.functions.append(function := self.links.functions[entry.function])
        is_changed = holes[head].token in (REVISE, AGAIN)
        earlier = self.links.history[entry.function] if is_changed else None
        self.sources += [earlier] if earlier else []
        for k, hole in enumerate(holes):
            member = picks[k].entry if (hole.call, hole.kind) == (head, ARGUMENT) else None
            if member and member.argument:
                value = self._value(member, k + 1)
                values += [(member.argument, value)] * (value is not None and hole.token != WITHOUT)
                changes.append((member.argument, value if hole.token == WITHOUT else None))
        values = earlier.changed(changes, values) if earlier else values
        call = {"name": function.call.offered_name, "arguments": assembled(values)}
        with_nulls = self.links.said.toolbox.statistics.has_nulls
        return completed(call, Choice([function.call]), with_nulls=with_nulls)

    def _value(self, entry: Entry, hole: int) -> Any:
        token, (chosen, given) = self.filling.holes[hole].token, self.filling.picks[hole]
        if not (argument := entry.argument) or not (chosen or given):
            return None
        self.entries.append(entry)
        if token == NESTED:
            return self._call(hole)
        if chosen and chosen.value is not None:
            self.entries.append(chosen)
            spelled = (words for v, words in self.links.spelled(argument) if v == chosen.value)
            given = Given(next(spelled, NO_WORDS), chosen.value)
            if chosen.origin and not given.words:
                self.sources.append(self.links.history[chosen.origin])
        assert given
        self.said.append(given)
        slot = argument.open_slots.get(token)
        if chosen:
            slot = chosen.slot or Function.slot_for(argument, given.value or "")
        if given.value is None or slot is None:
            return None
        self.shown += [Argument(argument.place, given.words, given.value)] * (token != WITHOUT)
        return as_json(given.value, slot)

    def candidate(self, ids: tuple[int, ...]) -> Candidate:
        """It is valid if it suits the schemas, apart from what is missing."""
        others = self.revised.calls if self.revised and self.calls else []
        place = self.revised.place if self.revised else 0
        calls = [*others[:place], *self.calls, *others[place + 1 :]]
        known = (call for call in calls if call["name"] in self.shapes.offered)
        verdicts = [verdict for call in known for verdict in verdicts_on(call, self.shapes)]
        missing = list(dict.fromkeys(place for verdict in verdicts for place in verdict.missing))
        values, words = self._ignored() if self.calls else ([], [])
        unfit = [given.words for given in self.said if given.value is None]
        taken = {word for given in self.said for word in given.words}  # as by an argument for units
        doubtful = [g.unit for g in self.said if g.is_doubtful and taken.isdisjoint(g.unit)]
        # The network took these for values, and then found no place for them.
        lost = [span for span in values if self.usage[span.start : span.stop, USED].mean() > 0]
        features = self._surprises() | {
            "no_call": int(not self.calls),
            "extra_call": max(len(self.calls) - 1, 0),
            "lacking_argument": len(missing),
            "spare_value": len(values),
            "log_spare_words": math.log1p(len(words)),
            "doubtful_unit": len(doubtful),
            "free_text": sum(hole.token == TEXT for hole in self.filling.holes) / 2,
            "taught_function": int(self._is_taught()),
        }
        if self.links.history:
            features |= self._of_conversation()
        notes = {
            "missing": missing,
            "ignored": self._texts([*values, *words, *unfit]),
            "dropped": self._texts([*lost, *unfit, *doubtful]),
            # The other calls of a revised turn were not read, and so may write.
            "writes": bool(calls) and (len(others) > 1 or any(map(self._writes, self.functions))),
            "revises": self.revises,
        }
        text = dump_json(self.links.said.toolbox.spelling.write(calls))
        is_valid = not any(verdict.breach for verdict in verdicts)
        ceiling = min((call.confidence for call in self.sources), default=1.0)
        sketch = list(self.filling.sketch)
        return Candidate(text, sketch, ids, features, is_valid, notes, self.shown, ceiling)

    def _of_conversation(self) -> dict[str, float]:
        is_changed = self.filling.sketch[0] in (REVISE, AGAIN)
        return {
            "later_turn": 1,
            "follow_up": int(is_changed),
            "recalled_value": len(self.sources) - (is_changed or bool(self.revised)),
            "unclear_call": int(is_changed and not self.sources[0].is_clear),
        }

    def _surprises(self) -> dict[str, float]:
        """−log p that just these functions, arguments and words are used, each judged alone."""
        links, logits = self.links, self.usage[:, USED]
        is_used = np.zeros(len(logits), bool)
        is_used[[links.positions[entry.key] for entry in self.entries]] = True
        is_used[[k for _, given in self.filling.picks if given for k in given.words]] = True
        costs = np.logaddexp(0, np.where(is_used, -logits, logits))
        names = {function.call.name for function in self.functions}
        members = [
            links.positions[e.key] for e in links.entries if e.argument and e.function in names
        ]
        return {
            "odd_functions": float(costs[links.children(None)].sum()),
            "odd_arguments": float(costs[members].sum()),
            "odd_words": float(costs[: len(links.utterance)].sum()) if self.calls else 0.0,
        }

    def _ignored(self) -> tuple[list[range], list[range]]:
        """The values, and then the other content words, that the calls don't account for."""
        said, taken = self.links.said, {k for g in self.said for k in (*g.words, *g.unit)}
        words = [word.casefold() for word in self.links.utterance.read_as]
        taught = [
            w for f in self.functions for w in said.toolbox.statistics.words.get(f.call.name, ())
        ]
        usual = SMALL_WORDS.union(taught)
        left = {k for k, word in enumerate(words) if k not in taken and word not in usual}
        found = widest(f.words for f in said.findings.all if taken.isdisjoint(f.words))
        values = [span for span in found if not left.isdisjoint(span)]
        known = stems(taught).union(*(stems_of_tool(function.call) for function in self.functions))
        others = sorted(left.difference(*values))
        spare = [k for k in others if words[k][:1].isalnum() and stem(words[k]) not in known]
        return values, [range(k, k + 1) for k in spare]

    def _is_taught(self) -> bool:
        taught = self.links.said.toolbox.statistics.prototypes
        functions = self.functions or self.links.functions.values()
        return all(function.call.name in taught for function in functions)

    def _writes(self, function: Function) -> bool:
        """As its annotations say, or else as the network reads it."""
        if function.call.writes is not None:
            return function.call.writes
        return bool(self.usage[self.links.positions[function.call.name], WRITES] > 0)

    def _texts(self, spans: list[range]) -> list[str]:
        in_order = sorted(spans, key=lambda words: words.start)
        return list(dict.fromkeys(map(self.links.said.findings.text, in_order)))
