"""From a filled sketch to calls, with what they lack and what they leave out of the request."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..files.spelled_json import dump_json, load_json
from ..languages.language_json import JsonLanguage
from .accounts import Account
from .call_search import Filling
from .call_spelling import Calls
from .completion import completed
from .picks import Asked, Pick, as_json
from .shapes import Choice, Shapes, Slot
from .validation import Verdict, judge


class Answer(NamedTuple):
    calls: Calls
    missing: list[str]
    ignored: list[str]
    dropped: list[str]  # the values among those
    ignored_values: int
    ignored_words: int  # with those that were only guessed to mean a value
    repairs: int  # values that were put in without the network's choosing them
    refused: int  # of the missing arguments, those whose value was given but breaks the schema
    given: list[Pick]  # the arguments that have a value
    suits_schema: bool  # apart from what is missing


def answer(filling: Filling, asked: Asked) -> Answer:
    account, shapes = Account(asked, filling.picks), asked.offer.shapes
    picks = [account.typed_for(account.unless_misplaced(pick)) for pick in filling.picks]
    calls = _assembled(filling.tokens, picks, shapes)
    if len(calls) == 1:
        account.complete(calls[0]["arguments"], shapes.offered[calls[0]["name"]])
    calls = [completed(call, Choice([shapes.offered[call["name"]]])) for call in calls]
    verdicts = [verdict for call in calls for verdict in verdicts_on(call, shapes)]
    missing = list(dict.fromkeys(place for verdict in verdicts for place in verdict.missing))

    values, words = account.ignored() if calls else ([], [])
    spoiled = [
        pick.refused for pick in picks if pick.refused and account.taken.isdisjoint(pick.refused)
    ]
    empty = [p.slot for p in picks if not p.slot.is_name and asked.is_refused(p.slot)]
    # A refused value is no less ignored for lying within another argument's text.
    in_text = {word for pick in picks if pick.slot.is_free_text for word in pick.words}
    values += {f.words for s in empty for f in asked.findings.for_slot(s) if f.words[0] in in_text}
    refused = {slot.place for slot in empty if _offered_place(slot, shapes) in missing}
    return Answer(
        calls=calls,
        missing=missing,
        ignored=_texts(values + words, asked),
        dropped=_texts(values + spoiled, asked),
        ignored_values=len(values),
        ignored_words=len(words) + account.guesses,
        repairs=account.repairs,
        refused=len(refused),
        given=[p for p in (*picks, *account.added) if p.value is not None and not p.slot.is_name],
        suits_schema=not any(verdict.breach for verdict in verdicts),
    )


def verdicts_on(call: dict[str, Any], shapes: Shapes) -> Iterator[Verdict]:
    """On the arguments of a call, and of each call that is nested in it."""
    function = shapes.offered[call["name"]]
    whole = completed(call["arguments"], function.arguments, with_nulls=True)
    yield judge(json.loads(dump_json(whole)), function.schema, function.offered_name)
    waiting = [call["arguments"]]
    for node in waiting:
        if isinstance(node, dict) and node is not waiting[0] and _is_call(node, shapes):
            yield from verdicts_on(node, shapes)
        elif isinstance(node, dict | list):
            waiting += node.values() if isinstance(node, dict) else node


def _is_call(node: dict[str, Any], shapes: Shapes) -> bool:
    is_shaped = node.keys() == {"name", "arguments"} and isinstance(node["arguments"], dict)
    return is_shaped and isinstance(node["name"], str) and node["name"] in shapes.offered


def _offered_place(slot: Slot, shapes: Shapes) -> str:
    return shapes.calls[slot.function].offered_name + slot.place.removeprefix(slot.function)


def _texts(places: Sequence[range], asked: Asked) -> list[str]:
    in_order = sorted(places, key=lambda words: words.start)
    return list(dict.fromkeys(map(asked.findings.text, in_order)))


def _assembled(tokens: Sequence[str], picks: Sequence[Pick], shapes: Shapes) -> Calls:
    """The JSON is first written with each hole's number, as some holes are then left out."""
    language = JsonLanguage()
    numbered = ["NUMBER" if token in language.kinds else token for token in tokens]

    def filled(node: Any) -> Iterator[Any]:
        if isinstance(node, dict):
            members = ((key, own) for key, value in node.items() for own in filled(value))
            yield {key: own for key, own in members if own not in ([], {}) or key == "arguments"}
        elif isinstance(node, list):
            yield [own for item in node for own in filled(item) if own != {}]
        elif (pick := picks[int(node)]).slot.is_name:
            yield shapes.calls[pick.slot.place].offered_name
        elif pick.value is not None:
            yield as_json(pick.value, pick.slot)

    (tree,) = filled(load_json(language.join(numbered, [*map(str, range(len(picks)))])))
    calls = tree if isinstance(tree, list) else [tree]
    return [call for k, call in enumerate(calls) if call not in calls[:k]]
