"""Which words of a request its calls account for."""

from collections.abc import Sequence

from ..schema.content_words import stem, stems
from .findings import Finding
from .shapes import stems_of_tool
from .slot_values import Reading, SlotValue


class WordCoverage:
    def __init__(self, reading: Reading, filled_slots: Sequence[SlotValue]) -> None:
        self.reading = reading
        self.taken = {word for filled in filled_slots for word in filled.words}
        names = (filled.slot.place for filled in filled_slots if filled.slot.is_name)
        self.functions = [reading.available.shapes.calls[name] for name in names]
        self.expected = reading.plain_words(*(function.name for function in self.functions))

    def _is_free(self, found: Finding) -> bool:
        """Not taken, and not a mere way of asking for the function, as "today" may be."""
        is_expected = all(self.reading.words[k] in self.expected for k in found.words)
        return self.taken.isdisjoint(found.words) and not is_expected

    def ignored(self) -> tuple[list[range], list[range]]:
        """The values, and then the other content words, that are not accounted for.

        A number alone doesn't account for "2 pm", unless the function's examples have "pm".
        """
        words, values = self.reading.words, list[range]()
        left = {
            k for k, word in enumerate(words) if k not in self.taken and word not in self.expected
        }
        left = {k for k in left if words[k][:1].isalnum()}
        whole_first = sorted(
            self.reading.findings.all, key=lambda f: (not self._is_free(f), -len(f.words))
        )
        in_values = set[int]()
        for found in whole_first:
            if not left.isdisjoint(found.words) and in_values.isdisjoint(found.words):
                values.append(found.words)
                in_values.update(found.words)
        known = stems(self.expected | self.reading.toolbox.common_words)
        known = known.union(*map(stems_of_tool, self.functions))
        others = sorted(left - in_values)
        spare = [range(k, k + 1) for k in others if stem(words[k]) not in known]
        value_words = self.reading.toolbox.value_words
        values += [span for span in spare if words[span.start] in value_words]
        return values, [span for span in spare if words[span.start] not in value_words]
