"""Python: the sketch keeps keywords, operators, `self` and common built-ins."""

import ast
import keyword
import unicodedata
from collections.abc import Hashable, Sequence
from functools import lru_cache

import regex

from ..errors import InputError, check_text, shortened
from ..text.language import BRACKETS, Kind, Language, Split, State, share
from .python_source import LITERAL, lay_out, parse, parse_module, write_literal

NEWLINE, INDENT, DEDENT = "<newline>", "<indent>", "<dedent>"

# Written out, because `dir(builtins)` changes with the Python version.
_BUILT_INS = frozenset(
    """self abs all any bool bytes callable dict enumerate float getattr hasattr int isinstance
    issubclass iter len list map max min next object open print range repr reversed set setattr
    sorted str sum super tuple type zip""".split()
)
_SOFT_KEYWORDS = ("match", "case")
_RESERVED = frozenset([*keyword.kwlist, *keyword.softkwlist])

_IDENTIFIER = r"[\p{XID_Start}_]\p{XID_Continue}*"
_DIGITS = r"[0-9](?:_?[0-9])*"
_FRACTION = rf"(?:{_DIGITS})?\.{_DIGITS}|{_DIGITS}\."
_NUMBER = (
    r"0[xX](?:_?[0-9a-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+"
    rf"|(?:{_FRACTION}|{_DIGITS})(?:[eE][-+]?{_DIGITS}[jJ]?|[jJ])|{_FRACTION}"
    r"|[1-9](?:_?[0-9])*|0+"
)
_TOKEN = regex.compile(rf"\0\d+\0|{_IDENTIFIER}|\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%&|^@<>=!:])=?|\S")

# The syntax that Python shares with little languages of nested calls.
_PLAIN_NODES = (
    *(ast.Module, ast.Expr, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant),
    *(ast.List, ast.Tuple, ast.UnaryOp, ast.USub),
)
# All that a copied f-string may hold: its fields look values up, and compute nothing.
_FIELD_NODES = (
    *(ast.Module, ast.Expr, ast.JoinedStr, ast.FormattedValue, ast.Constant),
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Load),
)


class PythonLanguage(Language):
    name = "python"
    kinds = {
        "NAME": Kind(rf"(?!(?:{'|'.join(keyword.kwlist)})\b){_IDENTIFIER}", default="x"),
        "NUMBER": Kind(_NUMBER, default="0"),
        "STRING": Kind(),
        "BYTES": Kind(),
        "FSTRING": Kind(),
    }
    brackets = BRACKETS | {INDENT: DEDENT}

    @classmethod
    def recognizes(cls, targets: Sequence[str]) -> bool:
        language = cls()
        trees = [parse(target).tree for target in targets if language.is_well_formed(target)]
        return len(trees) >= 0.7 * len(targets) and share(map(_is_plainly_python, trees)) >= 0.2

    def take_apart(self, target: str, utterance: str) -> Split:
        text, literals = lay_out(target)
        sketch: list[str] = []
        values: list[str] = []
        depth = 0
        for line in text.split("\n"):
            indent = (len(line) - len(line.lstrip())) // 4
            if indent > depth:
                sketch.append(INDENT)
            elif sketch:
                sketch += [DEDENT] * (depth - indent) or [NEWLINE]
            depth = indent

            tokens = _TOKEN.findall(line)
            for position, token in enumerate(tokens):
                if marker := LITERAL.fullmatch(token):
                    kind, value = literals[int(marker[1])]
                elif _is_name(tokens, position):
                    kind, value = "NAME", token
                else:
                    sketch.append(token)
                    continue
                sketch.append(kind)
                values.append(value)
        return Split(sketch + [DEDENT] * depth, values)

    def join(self, sketch: Sequence[str], values: Sequence[str]) -> str:
        kinds = [token for token in sketch if token in self.kinds]
        holes = list(zip(kinds, values, strict=False))
        if all(_is_ordinary(*hole) for hole in holes) and (layout := _layout(tuple(sketch))):
            return layout.format(*[write_literal(*hole) for hole in holes])
        return write_program(sketch, values)

    def check_values(self, parts: Split, copied: Sequence[bool]) -> None:
        if all(map(str.isascii, parts.values)) and "FSTRING" not in parts.sketch:
            return
        for kind, value, is_copy in zip(
            self.sketch_holes(parts.sketch), parts.values, copied, strict=True
        ):
            if kind == "NAME" and keyword.iskeyword(unicodedata.normalize("NFKC", value)):
                raise InputError(f"Python reads {value!r} as a keyword")
            if kind == "FSTRING" and is_copy:
                nodes = ast.walk(parse_module(write_literal(kind, value)))
                if not all(isinstance(node, _FIELD_NODES) for node in nodes):
                    raise InputError(f"{shortened(value)} would run as code in an f-string")

    def meaning(self, text: str) -> Hashable:
        tree = parse(text).tree
        for node in ast.walk(tree):
            if isinstance(node, ast.Constant):
                node.kind = None  # u'' is ''
        return ast.dump(tree)

    def is_well_formed(self, text: str) -> bool:
        try:  # all that `meaning` could refuse, in a third of its time
            check_text(text, "the program")
            return bool(parse(text))
        except (InputError, RecursionError, MemoryError):
            return False

    def advance(self, state: State, token: str) -> State | None:
        if token in (NEWLINE, INDENT) and any(debt != DEDENT for debt in state):
            return None
        return super().advance(state, token)


def write_program(sketch: Sequence[str], values: Sequence[str]) -> str:
    """The program in its canonical layout, or with a space between all tokens if it has none."""
    remaining = iter(values)
    lines: list[tuple[int, list[str]]] = [(0, [])]
    for token in sketch:
        depth, tokens = lines[-1]
        if token in (NEWLINE, INDENT, DEDENT):
            lines.append((depth + (token == INDENT) - (token == DEDENT), []))
        else:
            tokens.append(
                write_literal(token, next(remaining)) if token in PythonLanguage.kinds else token
            )
    spaced = "\n".join("    " * depth + " ".join(tokens) for depth, tokens in lines if tokens)
    try:
        text, literals = lay_out(spaced)
    except (InputError, RecursionError, MemoryError):
        return spaced

    def restore(marker: "regex.Match[str]") -> str:
        kind, value = literals[int(marker[1])]
        has_attribute = kind == "NUMBER" and text.startswith(".", marker.end())
        return f"({value})" if has_attribute else write_literal(kind, value)

    return LITERAL.sub(restore, text)


@lru_cache(maxsize=2048)
def _layout(sketch: tuple[str, ...]) -> str | None:
    """A format string for the sketch's programs, as laying each one out takes ten times as long."""
    kinds = [token for token in sketch if token in PythonLanguage.kinds]
    stand_ins = [f"9{k:05}9" if kind == "NUMBER" else f"_{k}_" for k, kind in enumerate(kinds)]
    layout = write_program(sketch, stand_ins).replace("{", "{{").replace("}", "}}")
    for k, written in enumerate(map(write_literal, kinds, stand_ins)):
        if layout.count(written) != 1:  # as when two strings in a row are made one
            return None
        layout = layout.replace(written, f"{{{k}}}")
    return layout


def _is_ordinary(kind: str, value: str) -> bool:
    """Whether a value is laid out as any other of its kind would be."""
    if kind == "NAME":
        return value.isascii() and value.isidentifier() and value not in _RESERVED
    if kind == "NUMBER":
        return len(value) < 100 and PythonLanguage.kinds[kind].fits(value)
    return kind == "STRING"


def _is_name(tokens: list[str], position: int) -> bool:
    token = tokens[position]
    if not token.isidentifier() or keyword.iskeyword(token):
        return False
    if position == 0 and token in _SOFT_KEYWORDS and tokens[-1] == ":":
        return False
    # `x.open`, `def open` and `f(type=…)` only borrow a built-in's spelling.
    borrowed = (position > 0 and tokens[position - 1] in (".", "def", "import")) or (
        tokens[position + 1 : position + 2] == ["="]
    )
    return borrowed or token not in _BUILT_INS


def _is_plainly_python(tree: ast.Module) -> bool:
    return any(
        not isinstance(node, _PLAIN_NODES)
        or (isinstance(node, ast.Call) and getattr(node.func, "id", None) in _BUILT_INS)
        for node in ast.walk(tree)
    )
