"""Logical forms written as s-expressions, such as the λ-calculus of GEO and ATIS.

`( lambda $0 e ( and ( city $0 ) ( in $0 texas ) ) )` has the sketch
`(lambda@2 (and@0 city@1 in@2 ) )`: `head@k` owns the k atoms after the head, and a leaf
needs no brackets. An atom anywhere else is `?`.
"""

import itertools
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from ..errors import MAX_NESTING, InputError, check_limit
from ..text.language import ANYTHING, Kind, Language, Split, State, share

Tree = str | list["Tree"]

_STRING = r'"(?:\\.|[^"\\])*"'
_ATOM = r'[^\s()"]+'
_TOKEN = re.compile(rf"{_STRING}|{_ATOM}|\S", re.DOTALL)
_MOST_RENAMINGS = 5_040
_ENOUGH_USES = 20  # of a head, always with as many children, to believe that it needs that many
_ONLY_CLOSE = "no more children"  # a debt that, unlike ")", admits nothing before the bracket


class LambdaLanguage(Language):
    name = "lambda"
    kinds = {"ATOM": Kind(_ATOM, default="$0"), "STRING": Kind()}

    def __init__(self, arities: Mapping[str, int] | None = None) -> None:
        self.arities = dict(arities or {})  # how many children follow a token such as "(argmax@1"

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        seen: dict[str, list[int]] = {}
        for utterance, target in pairs:
            with suppress(InputError):
                for token, children in _children(cls().split(target, utterance).sketch):
                    seen.setdefault(token, []).append(children)
        return cls(
            {
                token: counts[0]
                for token, counts in sorted(seen.items())
                if len(counts) >= _ENOUGH_USES and len(set(counts)) == 1
            }
        )

    @property
    def options(self) -> dict[str, Any]:
        return {"arities": self.arities}

    @classmethod
    def recognizes(cls, targets: Sequence[str]) -> bool:
        well_formed = [target.strip() for target in filter(cls().is_well_formed, targets)]
        # Prefix notation: no comma follows the head, as one would in a tuple.
        bracketed = share(bool(re.match(r"\(\s*[^\s,]+(\s+[^\s,]|\s*\))", t)) for t in well_formed)
        return len(well_formed) > len(targets) / 2 and bracketed >= 0.5

    @property
    def base_tokens(self) -> list[str]:
        return ["?"]

    def holes(self, token: str) -> tuple[str, ...]:
        if token == "?":
            return ("ATOM",)
        return ("ATOM",) * int(token.rpartition("@")[2]) if "@" in token else super().holes(token)

    def take_apart(self, target: str, utterance: str) -> Split:
        parts = Split([], [])
        _sketch(_read(target), parts)
        return parts

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        remaining = iter(values)
        pieces = []
        for token in sketch:
            filled = [next(remaining) for _ in self.holes(token)]
            if token == "STRING":
                pieces.append('"' + re.sub(r'(\\.)|(["\\])', _escape, filled[0], flags=re.S) + '"')
            elif "@" in token:
                pieces += ["(", token.rpartition("@")[0].removeprefix("("), *filled]
                pieces += [] if token.startswith("(") else [")"]
            else:
                pieces += filled or [token]
        return " ".join(pieces)

    def meaning(self, text: str) -> Hashable:
        """The least spelling of the tree over all renamings of its `$` variables."""
        tree = _read(text)
        blind = dict.fromkeys((atom for atom in _atoms(tree) if atom.startswith("$")), "$")
        # Only variables that play indistinguishable roles need to be tried in every order.
        roles: dict[str, list[str]] = {}
        for variable in blind:
            roles.setdefault(_spell(tree, blind | {variable: "$*"}), []).append(variable)
        groups = [roles[role] for role in sorted(roles)]
        if math.prod(math.factorial(len(group)) for group in groups) > _MOST_RENAMINGS:
            groups = [[variable] for group in groups for variable in group]
        return min(
            _spell(tree, {name: f"${n}" for n, name in enumerate(itertools.chain(*order))})
            for order in itertools.product(*map(itertools.permutations, groups))
        )

    def advance(self, state: State, token: str) -> State | None:
        if not state:
            return None
        if token == ")":
            return state[:-1] if state[-1] != ANYTHING else None
        if state[-1] == _ONLY_CLOSE:
            return None
        rest = state[:-1] if state[-1] == ANYTHING else state
        if token in self.arities:
            return (*rest, _ONLY_CLOSE, *[ANYTHING] * self.arities[token])
        if token == "(":
            return (*rest, ")", ANYTHING)
        return (*rest, ")") if token.startswith("(") else rest

    def check_sketch(self, sketch: Sequence[str]) -> None:
        """Arities guide decoding only: a target or a caller's sketch may depart from them."""
        Language.check_sketch(LambdaLanguage(), sketch)


def _children(sketch: Sequence[str]) -> Iterator[tuple[str, int]]:
    """Each opening token, with the number of its children."""
    tokens: list[str] = []
    counts = [0]
    for token in sketch:
        if token == ")":
            yield tokens.pop(), counts.pop()
            continue
        counts[-1] += 1
        if token.startswith("("):
            tokens.append(token)
            counts.append(0)


def _escape(match: re.Match[str]) -> str:
    return match[1] or "\\" + match[2]


def _read(text: str) -> Tree:
    open_lists: list[list[Tree]] = [[]]
    for token in _TOKEN.findall(text):
        if token == "(":
            check_limit(len(open_lists), MAX_NESTING, "the form", "levels of nesting")
            open_lists.append([])
        elif token == ")":
            finished = open_lists.pop()
            if not open_lists or not finished:
                raise InputError("not a logical form: a ')' closes nothing")
            open_lists[-1].append(finished)
        elif token == '"':
            raise InputError("not a logical form: a quote is left open")
        else:
            open_lists[-1].append(token)
    if len(open_lists) > 1:
        raise InputError("not a logical form: a '(' is left open")
    if len(open_lists[0]) != 1:
        raise InputError(f"not one logical form but {len(open_lists[0])}")
    return open_lists[0][0]


def _is_atom(node: Tree) -> bool:
    return isinstance(node, str) and not node.startswith('"')


def _sketch(node: Tree, parts: Split) -> None:
    if isinstance(node, str):
        parts.sketch.append("?" if _is_atom(node) else "STRING")
        parts.values.append(node if _is_atom(node) else node[1:-1])
        return
    atoms = [str(atom) for atom in itertools.takewhile(_is_atom, node)]
    children = node[len(atoms) :]
    label = f"{atoms[0]}@{len(atoms) - 1}" if atoms else ""
    parts.sketch.append("(" + label if children else label)
    parts.values.extend(atoms[1:])
    for child in children:
        _sketch(child, parts)
    if children:
        parts.sketch.append(")")


def _atoms(node: Tree) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    else:
        for child in node:
            yield from _atoms(child)


def _spell(node: Tree, renamed: Mapping[str, str]) -> str:
    if isinstance(node, str):
        return renamed.get(node, node)
    parts = [_spell(child, renamed) for child in node]
    if node[0] in ("and", "or"):
        parts[1:] = sorted(set(parts[1:]))
    elif node[0] == "=":
        parts[1:] = sorted(parts[1:])
    return "(" + " ".join(parts) + ")"
