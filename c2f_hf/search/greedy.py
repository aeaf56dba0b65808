"""Greedy decoding in few calls: the network repeats a step, and feeds itself its likeliest choice.

Between calls, the rows that have finished are dropped.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..languages.grammar import Grammar
from ..text.language import State
from ..text.vocabulary import END, PAD
from .beam_search import Option
from .network import LEAST_ROUTES, Arrays, Network, column, select

_KEPT_BUSY = 0.7  # a call ends once fewer than this share of its rows have work left
_MOST_ROUNDS = 64  # in one call, which holds the scores of them all


class Choices(NamedTuple):
    ids: list[int]
    log_probs: list[float]


def write_sketches(
    network: Network, grammar: Grammar, memory: Arrays, limits: Sequence[int]
) -> list[Choices]:
    """For each row, the likeliest token that the grammar allows, again and again to the end mark.

    The network knows no grammar. Where it breaks that, the row goes on from the token put right.
    """
    sketches = [Choices([], []) for _ in limits]
    states = [grammar.start] * len(limits)
    rows, rounds = list(range(len(limits))), _MOST_ROUNDS
    while True:
        tokens = [sketches[row].ids[-1] if sketches[row].ids else END for row in rows]
        rounds = min(rounds, max(limits[row] - len(sketches[row].ids) for row in rows))
        _, outputs = network.repeat("write_token", memory | after_tokens(tokens), rounds)
        log_probs, taken = outputs["token_log_probs"][:, :, 0], {}
        guessed, best = log_probs.argmax(-1).T.tolist(), log_probs.max(-1).T.tolist()
        for k, row in enumerate(rows):
            ids, scores = sketches[row]
            count, state = grammar.longest_allowed(states[row], guessed[k], limits[row] - len(ids))
            ids += guessed[k][:count]
            scores += best[k][:count]
            if state is not None and count < len(log_probs):
                options = token_options(grammar, log_probs[count, k], state, limits[row] - len(ids))
                log_prob, token, state = next(options)
                ids.append(token)
                scores.append(log_prob)
                count += 1
            if state is not None:
                states[row], taken[k] = state, count
        if not taken:
            return sketches
        going, counts = list(taken), np.array(list(taken.values()))
        rows, rounds = [rows[k] for k in going], min(2 * counts.max(), _MOST_ROUNDS)
        memory = select(memory, going) | {"sketch_state": outputs["states"][counts - 1, 0, going]}


def after_tokens(tokens: Sequence[int]) -> Arrays:
    """What "write_token" needs besides a memory, given each row's latest token."""
    rows = len(tokens)
    return {
        "token": column(tokens),
        "ended": np.zeros((rows, 1), np.float32),
        "enough": np.array(rows - int(_KEPT_BUSY * rows), np.float32),
    }


def token_options(
    grammar: Grammar, log_probs: np.ndarray, state: State, room: int
) -> Iterator[Option]:
    """The tokens that the language allows and that leave room to close, likeliest first."""
    token, ranked = None, (-log_probs).argsort(kind="stable")
    for token, after in grammar.allowed(state, map(int, ranked), room):
        yield log_probs.item(token), token, after
    if token is None:
        raise RuntimeError(f"the {grammar.language.name} language allows no token")


def fill_sketches(network: Network, memory: Arrays, holes: Sequence[int]) -> list[Choices]:
    """The likeliest value for each hole in turn. Rows come with the most `holes` first."""
    fills = [Choices([], []) for _ in holes]
    busy, filled = len(holes), 0
    memory = memory | {"value": np.full((busy, 1), PAD)}
    while busy:
        rounds = min(holes[int(_KEPT_BUSY * busy)] - filled, _MOST_ROUNDS)
        start = {"hole": np.array([filled]), "count": np.array(LEAST_ROUTES)}
        carried, outputs = network.repeat("fill_hole", memory | start, rounds)
        log_probs = outputs["value_log_probs"][:, :, 0].max(-1)
        chosen = zip(outputs["chosen"][:, :, 0, 0].T.tolist(), log_probs.T.tolist(), strict=True)
        for fill, count, (ids, best) in zip(fills, holes, chosen, strict=False):
            fill.ids.extend(ids[: count - filled])
            fill.log_probs.extend(best[: count - filled])
        filled += rounds
        if busy := sum(count > filled for count in holes):
            memory = select(memory | carried, slice(busy))
    return fills
