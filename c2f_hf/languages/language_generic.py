"""Any other notation: the training pairs show which of its words are structure.

Spacing may matter in an unknown language (`ls -l`), so the sketch keeps it: `▁` marks a token that
follows a space, and `<line4>` starts a line indented by four.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import regex

from ..errors import MAX_CHARACTERS, InputError
from ..text.language import BRACKETS, Kind, Language, Split, State, share, unspoken_words

_SPACE = "▁"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_TOKEN = regex.compile(
    r"""(?P<string>"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*')"""
    rf"|(?P<number>(?<![\w.)\]]){_NUMBER}(?!\w))|(?P<word>\w+)|\S",
    regex.DOTALL,
)
_HOLES = {"<text>": "TEXT", "<number>": "NUMBER", "'<string>'": "STRING", '"<string>"': "STRING"}
_LINE = re.compile(r"<line(\d+)>")


class GenericLanguage(Language):
    name = "generic"
    kinds = {
        "TEXT": Kind(r"""\w(?:[^()\[\]{}"'\n]|(?<=\w)')*""", default="x"),
        "NUMBER": Kind(_NUMBER, default="0"),
        "STRING": Kind(),
    }

    def __init__(self, structure: Iterable[str] = (), openers: str = "([{") -> None:
        self.structure = frozenset(structure)
        self.brackets = {opener: BRACKETS[opener] for opener in openers}

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """A word is structure if it recurs and the utterances mostly don't contain it.

        So are the names before `(`, `=` or `:`, unless new ones keep coming from the utterances.
        Brackets count as such if they pair up in nearly all targets.
        """
        rows = []
        heads: Counter[str] = Counter()
        paired: dict[str, list[bool]] = {opener: [] for opener in BRACKETS}
        for utterance, target in pairs:
            tokens = list(_TOKEN.finditer(target[:MAX_CHARACTERS]))
            counts = Counter(token[0] for token in tokens)
            for opener, closer in BRACKETS.items():
                paired[opener].append(counts[opener] == counts[closer])
            words = {token[0] for token in tokens if token.lastgroup == "word"}
            rows.append((utterance, words))
            heads.update({word[0] for word, after in pairwise(tokens) if after[0] in "(=:"} & words)

        structure = unspoken_words(rows)
        uses = Counter(word for _, words in rows for word in words)
        newcomers = sum(
            heads[word] == 1 and word.casefold() in utterance.casefold()
            for utterance, words in rows
            for word in words
        )
        if newcomers <= 0.02 * heads.total():
            structure |= {word for word, count in heads.items() if count > uses[word] / 2}
        return cls(structure, "".join(opener for opener in paired if share(paired[opener]) >= 0.9))

    @property
    def options(self) -> dict[str, Any]:
        return {"structure": sorted(self.structure), "openers": "".join(self.brackets)}

    @property
    def base_tokens(self) -> list[str]:
        return ["<text>"]

    def holes(self, token: str) -> tuple[str, ...]:
        kind = _HOLES.get(_unmarked(token))
        return (kind,) if kind else ()

    def take_apart(self, target: str, utterance: str) -> Split:
        tokens = list(_TOKEN.finditer(target))
        sketch, values = [], []
        position = 0
        while position < len(tokens):
            token, last = tokens[position], position
            if token.lastgroup == "string":
                quote = token[0][0]
                symbol = f"{quote}<string>{quote}"
                values.append(re.sub(rf"\\({quote})|(\\.)", r"\1\2", token[0][1:-1], flags=re.S))
            elif token.lastgroup and token[0] not in self.structure:
                last = self._end_of_copy(tokens, position, utterance)
                symbol = (
                    "<number>" if token.lastgroup == "number" and last == position else "<text>"
                )
                values.append(target[token.start() : tokens[last].end()])
            else:
                symbol = token[0]

            gap = target[tokens[position - 1].end() : token.start()] if position else ""
            if "\n" in gap:
                indent = gap.rpartition("\n")[2].expandtabs(4)
                sketch += [f"<line{len(indent)}>", symbol]
            else:
                sketch.append(_SPACE * bool(gap) + symbol)
            position = last + 1
        return Split(sketch, values)

    def _end_of_copy(self, tokens: list["regex.Match[str]"], first: int, utterance: str) -> int:
        """The last token of the longest run, such as `new york` or `7:30`, that was said as is."""
        target, last = tokens[first].string, first
        for position in range(first + 1, len(tokens)):
            previous, token = tokens[position - 1 : position + 1]
            text = target[tokens[first].start() : token.end()]
            separated = previous.end() < token.start() and not (
                previous.lastgroup and token.lastgroup
            )
            if separated or text not in utterance or not self.kinds["TEXT"].fits(text):
                break
            if token.lastgroup:
                last = position
        return last

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        remaining = iter(values)
        pieces = []
        for token in sketch:
            symbol = _unmarked(token)
            pieces.append(" " * (symbol != token))
            if line := _LINE.fullmatch(symbol):
                pieces.append("\n" + " " * int(line[1]))
            elif _HOLES.get(symbol) == "STRING":
                pieces.append(_quote(next(remaining), symbol[0]))
            else:
                pieces.append(next(remaining) if symbol in _HOLES else symbol)
        return "".join(pieces).strip()

    def meaning(self, text: str) -> Hashable:
        tokens = [token[0] for token in _TOKEN.finditer(text)]
        self.check_sketch(tokens)
        if not tokens:
            raise InputError("there is no token")
        return tuple(tokens)

    def advance(self, state: State, token: str) -> State | None:
        return super().advance(state, _unmarked(token))


def _unmarked(token: str) -> str:
    return token.removeprefix(_SPACE) or token


def _quote(value: str, quote: str) -> str:
    escaped = re.sub(rf"(\\.)|[{quote}\\]", lambda m: m[1] or "\\" + m[0], value, flags=re.S)
    return quote + escaped + quote
