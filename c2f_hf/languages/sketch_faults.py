"""Telling someone who typed a sketch which token is at fault, and what may stand there."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from ..errors import MAX_TARGET_TOKENS, InputError, check_limit, check_text, shortened
from ..text.language import State
from .grammar import Grammar

_MOST_NAMED = 12


def check_typed(sketch: str, grammar: Grammar) -> None:
    """Raise `InputError` unless the model knows its tokens, and the language allows their order."""
    check_text(sketch, "the sketch")
    tokens, state = sketch.split(), grammar.start
    check_limit(len(tokens), MAX_TARGET_TOKENS, "the sketch", "tokens")
    language, known = grammar.language, grammar.vocabulary.ids
    for place, token in enumerate(tokens, 1):
        following = language.advance(state, token) if token in known else None
        if following is None:
            where = f"{shortened(token)} at token {place}"
            fault = (
                f"unexpected {where} of the sketch"
                if token in known
                else f"the sketch has {where}, which this model was not trained on"
            )
            raise InputError(f"{fault}. {_advice(grammar, state, token)}")
        state = following
    if state:
        raise InputError(
            f"the sketch is incomplete after token {len(tokens)}. {_advice(grammar, state, '')}"
        )


def _advice(grammar: Grammar, state: State, typed: str) -> str:
    """Those most like what was typed come first, then those that close something, then holes."""
    language, entries = grammar.language, grammar.vocabulary.entries
    after = {
        token: following
        for token in entries
        if (following := language.advance(state, token)) is not None
    }

    def rank(token: str) -> tuple[float, int, bool]:
        likeness = SequenceMatcher(None, typed[:60].upper(), token.upper()).ratio()
        return -likeness * (likeness >= 0.6), len(after[token]), not language.holes(token)

    named, others = sorted(after, key=rank)[:_MOST_NAMED], len(after) - _MOST_NAMED
    advice = f"What may stand there: {'  '.join(named)}" + f"  and {others} more" * (others > 0)
    if typed not in entries and (parts := _run_together(typed, entries)):
        advice = f"Put spaces between tokens, as in {parts!r}. {advice}"
    return advice


def _run_together(typed: str, entries: Sequence[str]) -> str | None:
    """The known tokens that make up what was typed, if any do."""
    parts = []
    while typed:
        if not (first := max(filter(typed.startswith, entries), key=len, default=None)):
            return None
        parts.append(first)
        typed = typed[len(first) :]
    return " ".join(parts[:_MOST_NAMED])
