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

from ..errors import MAX_CHARACTERS, InputError, shortened
from ..text.language import BRACKETS, Kind, Language, Split, State, share, unspoken_words
from ..text.privacy import looks_private

_SPACE = "▁"
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_TOKEN = regex.compile(
    r"""(?P<string>"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])*')"""
    rf"|(?P<number>(?<![\w.)\]]){_NUMBER}(?!\w))|(?P<word>\w+)|\S",
    regex.DOTALL,
)
_HOLES = {"<text>": "TEXT", "<number>": "NUMBER", "'<string>'": "STRING", '"<string>"': "STRING"}
_LINE = re.compile(r"<line(\d+)>")
# Bare text has no quotes around it, so these could act as operators, and so could ` -l` or `a: b`.
_RISKY = set("!#$%&*,;<=>?\\^`|~\r\0")
_LOOSE_MARK = re.compile(r"\s[-+/:@.]|:\s")


class GenericLanguage(Language):
    name = "generic"
    kinds = {
        "TEXT": Kind(r"""\w(?:[^()\[\]{}"'\n]|(?<=\w)')*""", default="x"),
        "NUMBER": Kind(_NUMBER, default="0"),
        "STRING": Kind(),
    }

    def __init__(
        self, structure: Iterable[str] = (), openers: str = "([{", marks: str = ""
    ) -> None:
        self.structure, self.marks = frozenset(structure), marks
        self.brackets = {opener: BRACKETS[opener] for opener in openers}

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """A word is structure if it recurs and the utterances mostly don't contain it.

        So are the names before `(`, `=` or `:`, unless new ones keep coming from the utterances.
        Brackets count as such if they pair up in nearly all targets. A symbol may be part of bare
        text if the targets have it only there, as the utterances say it.
        """
        pairs, rows = list(pairs), []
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
        structure = {word for word in structure if not looks_private(word)}
        openers = "".join(opener for opener in paired if share(paired[opener]) >= 0.9)
        return cls(structure, openers, cls(structure, openers, "".join(_RISKY))._marks_in(pairs))

    def _marks_in(self, pairs: Iterable[tuple[str, str]]) -> str:
        inside, outside = set[str](), set[str]()
        for utterance, target in pairs:
            sketch, values = self.take_apart(target[:MAX_CHARACTERS], utterance)
            outside.update(map(_unmarked, sketch))
            for kind, value in zip(self.sketch_holes(sketch), values, strict=True):
                inside.update(value if kind == "TEXT" else "")
        return "".join(sorted(inside & _RISKY - outside))

    @property
    def options(self) -> dict[str, Any]:
        options = {"structure": sorted(self.structure), "openers": "".join(self.brackets)}
        return options | ({"marks": self.marks} if self.marks else {})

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

            gap = _gap(target[tokens[position - 1].end() : token.start()] if position else "")
            sketch += [gap, symbol] if _LINE.fullmatch(gap) else [gap + symbol]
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
            is_text = self.kinds["TEXT"].fits(text) and self._is_inert(text)
            if separated or text not in utterance or not is_text:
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

    def check_values(self, parts: Split, copied: Sequence[bool]) -> None:
        for kind, value, is_copy in zip(
            self.sketch_holes(parts.sketch), parts.values, copied, strict=True
        ):
            if is_copy and kind == "TEXT" and not self._is_inert(value):
                raise InputError(f"{shortened(value)} has a symbol that could act as an operator")

    def _is_inert(self, text: str) -> bool:
        return _RISKY.intersection(text) <= set(self.marks) and not _LOOSE_MARK.search(text)

    def meaning(self, text: str) -> Hashable:
        """The tokens, and the gaps that could matter: all but those beside a bracket, a comma or
        a semicolon, and within brackets those beside `=` or `:`."""
        tokens = list(_TOKEN.finditer(text))
        self.check_sketch([token[0] for token in tokens])
        if not tokens:
            raise InputError("there is no token")
        parts, depth = [tokens[0][0]], 0
        for one, other in pairwise(tokens):
            depth += (one[0] in self.brackets) - (one[0] in self.brackets.values())
            gap = _gap(text[one.end() : other.start()])
            is_free = {one[0], other[0]} & set("()[]{},;" + "=:" * bool(depth))
            matters = not is_free or (gap.startswith("<line") and not depth)
            parts += [gap * matters, other[0]]
        return tuple(parts)

    def advance(self, state: State, token: str) -> State | None:
        return super().advance(state, _unmarked(token))


def _gap(spaces: str) -> str:
    """How the sketch marks the white space before a token."""
    _, newline, indent = spaces.rpartition("\n")
    return f"<line{len(indent.expandtabs(4))}>" if newline else _SPACE * bool(spaces)


def _unmarked(token: str) -> str:
    return token.removeprefix(_SPACE) or token


def _quote(value: str, quote: str) -> str:
    escaped = re.sub(rf"(\\.)|[{quote}\\]", lambda m: m[1] or "\\" + m[0], value, flags=re.S)
    return quote + escaped + quote
