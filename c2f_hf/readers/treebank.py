"""Reading and writing dependency trees as CoNLL-U."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import conllu
from conllu.exceptions import ParseException

from ..errors import MAX_WORDS, InputError, check_limit, first_line, naming
from ..files.text_encodings import decode
from .pairs import Pairs

logger = logging.getLogger(__name__)

_COLUMNS = 10


def read_treebank(path: str | os.PathLike[str], encoding: str | None = None) -> Pairs:
    """Each sentence as a pair, at the number of its first line. `trees` takes the pairs apart."""
    relations: list[list[str]] = []
    pairs = Pairs(os.fspath(path), [], [], [], relations=relations)
    with naming(path):
        content = Path(path).expanduser().read_bytes()
        text = decode(content, encoding, lambda note: logger.warning("%s: %s", path, note))
        for number, lines in _sentences(text):
            try:
                words, heads, labels = _read_tree(lines)
            except (InputError, ParseException) as error:
                raise InputError(f"the sentence at line {number}: {first_line(error)}") from None
            pairs.rows.append(number)
            relations.append(labels)
            pairs.utterances.append("\t".join(words))  # a word may hold a space, but not a tab
            pairs.targets.append(" ".join(map(str, heads)))
        if not pairs:
            raise InputError("has no sentences")
    return pairs


def trees(treebank: Pairs) -> list[tuple[list[str], list[int]]]:
    """Each sentence's words and their heads."""
    return [
        (words.split("\t"), [int(head) for head in heads.split()])
        for words, heads in zip(treebank.utterances, treebank.targets, strict=True)
    ]


def as_conllu(number: int, words: Sequence[str], arcs: Sequence[tuple[int, str]]) -> str:
    """One sentence, with the blank line that ends it."""
    lines = [f"# sent_id = {number}", f"# text = {' '.join(words)}"] + [
        f"{k}\t{word}\t_\t_\t_\t_\t{head}\t{label}\t_\t_"
        for k, (word, (head, label)) in enumerate(zip(words, arcs, strict=True), 1)
    ]
    return "\n".join(lines) + "\n\n"


def _sentences(text: str) -> Iterator[tuple[int, list[str]]]:
    first = 0
    lines: list[str] = []
    for number, line in enumerate([*map(str.strip, text.split("\n")), ""], 1):
        if line and not line.startswith("#"):
            first = first if lines else number
            lines.append(line)
            if line.count("\t") != _COLUMNS - 1:
                raise InputError(f"line {number} is not {_COLUMNS} columns of CoNLL-U, with tabs")
        elif lines and not line:
            yield first, lines
            lines = []


def _read_tree(lines: list[str]) -> tuple[list[str], list[int], list[str]]:
    # The library would cut a word at two spaces, so it gets only the columns that it must read.
    rows = [line.split("\t") for line in lines]
    numbers = "\n".join(f"{row[0]}\t{row[6] or '_'}" for row in rows)
    (tokens,) = conllu.parse(numbers, fields=["id", "head"])
    # Multiword tokens (1-2) and empty nodes (1.1) are not nodes of the tree; their words are.
    nodes = [(t, row) for t, row in zip(tokens, rows, strict=True) if isinstance(t["id"], int)]
    check_limit(len(nodes), MAX_WORDS, "it", "words")
    if [token["id"] for token, _ in nodes] != list(range(1, len(nodes) + 1)):
        raise InputError("its words are not numbered 1, 2, 3, …")
    heads = [token["head"] for token, _ in nodes]
    for word, head in enumerate(heads, 1):
        if head not in range(len(heads) + 1):
            raise InputError(f"word {word} has no head within the sentence")
    if heads.count(0) != 1:
        raise InputError(f"it has {heads.count(0)} roots, not one")
    ancestors = [0, *heads]
    for _ in range(len(heads).bit_length()):
        ancestors = [ancestors[ancestor] for ancestor in ancestors]
    if any(ancestors):
        raise InputError("its heads form a cycle")
    return [row[1] for _, row in nodes], heads, [row[7].strip() or "_" for _, row in nodes]
