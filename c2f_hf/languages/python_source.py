"""Parsing Python, fragments included, and laying it out in one canonical way."""

import ast
import os
import re
import textwrap
import threading
import warnings
from contextlib import suppress
from typing import NamedTuple

from ..errors import InputError

# A literal is set aside while the code around it is laid out or cut into tokens. No program
# contains NUL, so the marker is unambiguous.
LITERAL = re.compile("\0(\\d+)\0")

_NOT_A_WORD = re.compile(r"\W")
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_LEAD_INS = {
    "elif": "if _:\n    pass\n",
    "else": "if _:\n    pass\n",
    "except": "try:\n    pass\n",
    "finally": "try:\n    pass\n",
}
_BODY = "\n" + " " * 256 + "pass"  # deep enough to be the body of any last line
_FINALLY = "\nfinally:\n    pass"
_ENDINGS = ("", _BODY, _FINALLY, _BODY + _FINALLY, "\ndef _():\n    pass")
_HEADER_ENDINGS = (_BODY, "", *_ENDINGS[2:])  # the likeliest first, as a failed parse is slow

_WARNINGS_LOCK = threading.Lock()  # `catch_warnings` changes process-wide state
if hasattr(os, "register_at_fork"):  # a child must not inherit it from a thread that it lacks
    _release = _WARNINGS_LOCK.release
    os.register_at_fork(
        before=_WARNINGS_LOCK.acquire, after_in_parent=_release, after_in_child=_release
    )


class Parsed(NamedTuple):
    """A fragment grown into a module: `source` is `before + fragment + after`."""

    tree: ast.Module
    source: str
    before: str
    after: str


class Literal(NamedTuple):
    kind: str
    value: str


def parse_module(source: str) -> ast.Module:
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as invalid escapes in a pattern
        return ast.parse(source)


def parse(code: str) -> Parsed:
    """Parse code, first completing a fragment such as `else:`, `try:` or a decorator."""
    code = (textwrap.dedent(code.replace("\r\n", "\n")) if "\n" in code else code).strip()
    before = _LEAD_INS.get(_NOT_A_WORD.split(code, maxsplit=1)[0], "")
    reasons = {}
    for after in _HEADER_ENDINGS if code.endswith(":") else _ENDINGS:
        source = before + code + after
        try:
            tree = parse_module(source)
        except (SyntaxError, ValueError) as error:
            reasons[after] = getattr(error, "msg", str(error))
            continue
        if not tree.body:
            raise InputError("not valid Python: there is no statement")
        return Parsed(tree, source, before, after)
    raise InputError(f"not valid Python: {reasons['']}")


def lay_out(code: str) -> tuple[str, list[Literal]]:
    """The code in canonical layout with markers for its literals, and those literals."""
    parsed = parse(code)
    lifter = _LiteralLifter(parsed.source)
    lines = [line for line in ast.unparse(lifter.visit(parsed.tree)).split("\n") if line]
    kept = lines[parsed.before.count("\n") : len(lines) - parsed.after.count("\n")]
    return "\n".join(kept), lifter.literals


def write_literal(kind: str, value: str) -> str:
    if kind == "STRING":
        return repr(value)
    if kind == "BYTES":
        return repr(
            value.encode("latin-1" if max(value, default="") <= "\xff" else "utf-8", "replace")
        )
    if kind == "FSTRING":
        return _write_f_string(value)
    return value


def _write_f_string(body: str) -> str:
    # Quotes that the body doesn't use come first: before Python 3.12 only those are legal.
    for quote in sorted(("'", '"', "'''", '"""'), key=lambda quote: quote in body):
        if quote not in _ESCAPE.sub("", body) + quote[1:]:
            with suppress(SyntaxError, ValueError):
                parse_module(literal := f"f{quote}{body}{quote}")
                return literal
    return "f" + repr(body.replace("{", "{{").replace("}", "}}"))


class _LiteralLifter(ast.NodeTransformer):
    """Replaces literals by markers, and drops parentheses that only `ast.unparse` would write.

    An f-string is lifted whole, so sketches don't depend on how a Python version tokenizes it.
    """

    def __init__(self, source: str) -> None:
        self.lines = source.encode().splitlines()
        self.literals: list[Literal] = []

    def _lift(self, kind: str, value: str) -> ast.Name:
        self.literals.append(Literal(kind, value))
        return ast.Name(f"\0{len(self.literals) - 1}\0")

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if isinstance(node.value, str):
            return self._lift("STRING", node.value)
        if isinstance(node.value, bytes):
            return self._lift("BYTES", node.value.decode("latin-1"))
        if type(node.value) in (int, float, complex):
            spelling = self.lines[node.lineno - 1][node.col_offset : node.end_col_offset]
            return self._lift("NUMBER", spelling.decode())
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        try:
            quoted = ast.unparse(node)[1:]
        except ValueError as error:
            raise InputError(f"an f-string can't be rewritten: {error}") from None
        width = 3 if quoted[:3] in ("'''", '"""') else 1
        return self._lift("FSTRING", quoted[width:-width])

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if len(node.args) == 1 and not node.keywords and isinstance(node.args[0], ast.GeneratorExp):
            node.args = [_bare(node.args[0])]
        return node

    def visit_Return(self, node: ast.Return | ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        if isinstance(node.value, ast.Tuple) and len(node.value.elts) > 1:
            node.value = _bare(node.value)
        return node

    visit_Assign = visit_Return


def _bare(node: ast.expr) -> ast.Name:
    return ast.Name(ast.unparse(node)[1:-1])
