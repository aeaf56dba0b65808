"""From a filled sketch to calls, with what they lack and what they leave out of the request."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..languages.language_json import JsonLanguage
from ..languages.spelled_json import load_json
from .accounts import Account
from .call_search import Filling
from .call_spelling import Calls
from .picks import Asked, Pick, as_json
from .shapes import Call, Choice, Items, Record


class Answer(NamedTuple):
    calls: Calls
    missing: list[str]
    ignored: list[str]
    ignored_values: int
    ignored_words: int  # with those that were only guessed to mean a value
    repairs: int  # values that were put in without the network's choosing them
    refused: int  # of the missing arguments, those whose value was given but breaks the schema
    given: list[Pick]  # the arguments that have a value


def answer(filling: Filling, asked: Asked) -> Answer:
    account = Account(asked, filling.picks)
    picks = [account.typed_for(account.unless_misplaced(pick)) for pick in filling.picks]
    calls = _assembled(filling.tokens, picks)
    shapes = asked.offer.shapes.calls
    if len(calls) == 1:
        account.complete(calls[0]["arguments"], shapes[calls[0]["name"]])
    missing = [
        p for call in calls for p in _missing(call["arguments"], shapes[call["name"]].arguments)
    ]
    values, words = account.ignored() if calls else ([], [])
    ignored = map(asked.findings.text, sorted(values + words, key=lambda own: own.start))
    unique = [list(dict.fromkeys(own)) for own in (missing, ignored)]
    refused = {p.slot.place for p in picks if p.slot.place in missing and asked.is_refused(p.slot)}
    doubts = len(values), len(words) + account.guesses, account.repairs, len(refused)
    given = [p for p in (*picks, *account.added) if p.value is not None and not p.slot.is_name]
    return Answer(calls, unique[0], unique[1], *doubts, given)


def _assembled(tokens: Sequence[str], picks: Sequence[Pick]) -> Calls:
    """The JSON is first written with each hole's number, as some holes are then left out."""
    language = JsonLanguage()
    numbered = ["NUMBER" if token in language.kinds else token for token in tokens]

    def filled(node: Any) -> Iterator[Any]:
        if isinstance(node, dict):
            members = ((key, own) for key, value in node.items() for own in filled(value))
            yield {key: own for key, own in members if own not in ([], {}) or key == "arguments"}
        elif isinstance(node, list):
            yield [own for item in node for own in filled(item) if own != {}]
        elif (value := picks[int(node)].value) is not None:
            yield as_json(value, picks[int(node)].slot)

    (tree,) = filled(load_json(language.join(numbered, [*map(str, range(len(picks)))])))
    calls = tree if isinstance(tree, list) else [tree]
    return [call for k, call in enumerate(calls) if call not in calls[:k]]


def _missing(value: Any, choice: Choice) -> list[str]:
    """The required places that a value lacks, in whichever of its shapes it lacks the fewest."""
    options = []
    for shape in choice.shapes:
        if isinstance(shape, Items) and isinstance(value, list):
            options.append([place for item in value for place in _missing(item, shape.choice)])
        elif (
            isinstance(shape, Call) and isinstance(value, dict) and value.get("name") == shape.name
        ):
            options.append(_missing(value["arguments"], shape.arguments))
        elif (
            isinstance(shape, Record)
            and isinstance(value, dict)
            and value.keys() <= shape.members.keys()
        ):
            inner = [p for name, own in value.items() for p in _missing(own, shape.members[name])]
            options.append([f"{shape.place}.{n}" for n in shape.required if n not in value] + inner)
    return min(options, key=len, default=[])
