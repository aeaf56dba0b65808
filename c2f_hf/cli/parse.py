"""Parse utterances given as arguments, or one on each line of standard input."""

import argparse
import codecs
import json
import sys
from collections.abc import Iterator
from io import BufferedIOBase
from typing import cast

from ..errors import MAX_CHARACTERS, InputError
from .flags import add_parsing, parsing_options
from .rows import as_table, printable
from .trees import dependency_parser, print_trees

_CHUNK = 1 << 16  # bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", metavar="TEXT", nargs="*", help="an utterance")
    parser.add_argument("--json", action="store_true", help="write each result as a JSON object")
    add_parsing(parser)


def run(args: argparse.Namespace) -> int:
    from ..runtime.parser import Parser

    if not args.texts and sys.stdin is None:
        raise InputError("no utterance is given, and standard input is closed")
    chunks = (
        [args.texts]
        if args.texts
        else arriving_lines(cast(BufferedIOBase, sys.stdin.buffer), MAX_CHARACTERS)
    )
    number = status = 0

    def refuse(number: int, reason: str) -> None:
        nonlocal status
        print(f"c2f: error: {'text' if args.texts else 'line'} {number}: {reason}", file=sys.stderr)
        status = 2

    if parts := dependency_parser(args):
        print_trees(parts, chunks, refuse)
        return status
    parser = Parser.from_pretrained(args.model, revision=args.revision)
    options = parsing_options(args)
    for texts in chunks:
        for result in parser(texts, **options):
            number += 1
            if "error" in result:
                refuse(number, result["error"])
            if args.json:
                print(json.dumps(result))
                continue
            # In a stream, line n of the output must answer line n of the input.
            output = result["output"] if args.texts else result["output"].replace("\n", "\\n")
            # A database's names and cells are anyone's text, and must not steer a terminal.
            print(printable(output) if args.database and sys.stdout.isatty() else output)
            if "rows" in result:
                print(*as_table(result["columns"], result["rows"], result["more_rows"]), sep="\n")
        sys.stdout.flush()
    return status


def arriving_lines(stream: BufferedIOBase, longest: int) -> Iterator[list[str]]:
    """The lines that have arrived so far, again and again: many from a file, one from a person.

    Only a line feed ends a line, as for `wc` and `paste`.
    Of a line that is longer than `longest`, only enough is kept to show that it is.
    """
    chunk = stream.read1(_CHUNK)
    if chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        decoder = codecs.getincrementaldecoder("utf-16")("replace")
    else:
        decoder = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
    pending = ""
    while chunk:
        *lines, pending = (pending + decoder.decode(chunk)).split("\n")
        pending = pending[: longest + 2]
        yield [line.removesuffix("\r") for line in lines]
        chunk = stream.read1(_CHUNK)
    if rest := pending + decoder.decode(b"", final=True):
        yield [rest.removesuffix("\r")]
