"""From a filled sketch to calls, with the features by which the ranker judges them."""

import math
from typing import Any

import numpy as np

from ..files.spelled_json import dump_json
from ..languages.language_calls import ARGUMENT, NESTED, OPEN, TEXT
from ..schema.content_words import SMALL_WORDS, stem, stems
from ..schema.request import Argument, Candidate
from ..text.spans import widest
from .call_checks import as_json, verdicts_on
from .completion import completed
from .pointed_filling import PointedFilling
from .said_values import NO_WORDS, Given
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
        firsts = [k for k, hole in enumerate(filling.holes) if hole.token == OPEN]
        calls = [self._call(k) for k in firsts]
        is_usable = all(function.call.name in shapes.calls for function in self.functions)
        self.calls = [call for k, call in enumerate(calls) if is_usable and call not in calls[:k]]

    def _call(self, head: int) -> dict[str, Any]:
        """That whose function fills this hole."""
        holes, picks = self.filling.holes, self.filling.picks
        entry, values = picks[head].entry, []
        assert entry
        self.entries.append(entry)
        self.functions.append(function := self.links.functions[entry.function])
        for k, hole in enumerate(holes):
            member = picks[k].entry if (hole.call, hole.kind) == (head, ARGUMENT) else None
            if member and member.argument and (value := self._value(member, k + 1)) is not None:
                values.append((member.argument, value))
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
        assert given
        self.said.append(given)
        slot = (
            Function.slot_for(argument, given.value or "") if chosen else argument.open_slots[token]
        )
        if given.value is None or slot is None:
            return None
        self.shown.append(Argument(argument.place, given.words, given.value))
        return as_json(given.value, slot)

    def candidate(self, ids: tuple[int, ...]) -> Candidate:
        """It is valid if it suits the schemas, apart from what is missing."""
        verdicts = [verdict for call in self.calls for verdict in verdicts_on(call, self.shapes)]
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
        notes = {
            "missing": missing,
            "ignored": self._texts([*values, *words, *unfit]),
            "dropped": self._texts([*lost, *unfit, *doubtful]),
            "writes": bool(self.calls) and any(map(self._writes, self.functions)),
        }
        text = dump_json(self.links.said.toolbox.spelling.write(self.calls))
        is_valid = not any(verdict.breach for verdict in verdicts)
        return Candidate(
            text, list(self.filling.sketch), ids, features, is_valid, notes, self.shown
        )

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
        taught = (said.toolbox.statistics.words.get(f.call.name, ()) for f in self.functions)
        usual = SMALL_WORDS.union(*taught)
        left = {k for k, word in enumerate(words) if k not in taken and word not in usual}
        found = widest(f.words for f in said.findings.all if taken.isdisjoint(f.words))
        values = [span for span in found if not left.isdisjoint(span)]
        known = stems(usual).union(*(stems_of_tool(function.call) for function in self.functions))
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
