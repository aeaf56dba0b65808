"""From a filled sketch to calls, with what they lack and what they leave out of the request."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..files.spelled_json import dump_json, load_json
from ..languages.language_json import JsonLanguage
from ..schema.request import Argument, Candidate
from .call_checks import as_json, verdicts_on
from .call_filling import CallFilling
from .call_spelling import Calls
from .completion import completed
from .shapes import Choice, Shapes, Slot
from .slot_values import Reading, SlotValue
from .word_coverage import WordCoverage

_CLEAR_MARGIN = 0.3  # past which a request is no more surely on topic


def rendered(filling: CallFilling, ids: tuple[int, ...]) -> Candidate:
    """It is valid if it suits the schemas, apart from what is missing."""
    reading, shapes = filling.reading, filling.reading.available.shapes
    values, coverage = filling.values, WordCoverage(reading, filling.values)
    calls = _assembled(filling.tokens, values, shapes)
    calls = [completed(call, Choice([shapes.offered[call["name"]]])) for call in calls]
    verdicts = [verdict for call in calls for verdict in verdicts_on(call, shapes)]
    missing = list(dict.fromkeys(place for verdict in verdicts for place in verdict.missing))

    ignored_values, ignored_words = coverage.ignored() if calls else ([], [])
    spoiled = [v.refused for v in values if v.refused and coverage.taken.isdisjoint(v.refused)]
    refusing = [v.slot for v in values if not v.slot.is_name and reading.is_refused(v.slot)]
    # A refused value is no less ignored for lying within another argument's text.
    in_text = {word for value in values if value.slot.is_free_text for word in value.words}
    refused = {found.words for slot in refusing for found in reading.findings.for_slot(slot)}
    ignored_values += [words for words in refused if words[0] in in_text]
    features = {
        "ignored_value": len(ignored_values),
        "ignored_word": len(ignored_words),
        "log_ignored_words": math.log1p(len(ignored_words)),
        "unsaid_argument": len({*missing} - {_offered_place(slot, shapes) for slot in refusing}),
        "missing_argument": len(missing),
        "further_call": max(len(calls) - 1, 0),
        "topic_margin": min(reading.topic.margin, _CLEAR_MARGIN),
    }
    notes = {
        "missing": missing,
        "ignored": _texts(ignored_values + ignored_words, reading),
        "dropped": _texts(ignored_values + spoiled, reading),
    }
    arguments = [
        Argument(value.slot.place, value.words, value.value)
        for value in values
        if value.value is not None and not value.slot.is_name
    ]
    text = dump_json(reading.toolbox.spelling.write(calls))
    is_valid = not any(verdict.breach for verdict in verdicts)
    return Candidate(text, filling.tokens, ids, features, is_valid, notes, arguments)


def _offered_place(slot: Slot, shapes: Shapes) -> str:
    return shapes.calls[slot.function].offered_name + slot.place.removeprefix(slot.function)


def _texts(places: Sequence[range], reading: Reading) -> list[str]:
    in_order = sorted(places, key=lambda words: words.start)
    return list(dict.fromkeys(map(reading.findings.text, in_order)))


def _assembled(tokens: Sequence[str], values: Sequence[SlotValue], shapes: Shapes) -> Calls:
    """The JSON is first written with each hole's number, as some holes are then left out."""
    language = JsonLanguage()
    numbered = ["NUMBER" if token in language.kinds else token for token in tokens]

    def filled(node: Any) -> Iterator[Any]:
        if isinstance(node, dict):
            members = (
                (key, child_value) for key, child in node.items() for child_value in filled(child)
            )
            yield {
                key: value for key, value in members if value not in ([], {}) or key == "arguments"
            }
        elif isinstance(node, list):
            yield [
                child_value for item in node for child_value in filled(item) if child_value != {}
            ]
        elif (value := values[int(node)]).slot.is_name:
            yield shapes.calls[value.slot.place].offered_name
        elif value.value is not None:
            yield as_json(value.value, value.slot)

    (tree,) = filled(load_json(language.join(numbered, [*map(str, range(len(values)))])))
    calls = tree if isinstance(tree, list) else [tree]
    return [call for k, call in enumerate(calls) if call not in calls[:k]]
