"""Write a page that shows how one utterance is parsed."""

import argparse
from pathlib import Path

from ..errors import InputError
from .flags import add_parsing, parsing_options, write_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="an utterance")
    parser.add_argument("--output", metavar="PAGE.html", required=True, help="the page to write")
    parser.add_argument("--sketch", help="a sketch to fill instead of predicting one")
    add_parsing(parser, always_runs=True)


def run(args: argparse.Namespace) -> int:
    from ..pages.explanation import explain
    from ..runtime.parser import Parser

    if args.database and Path(args.output).resolve() == Path(args.database).resolve():
        raise InputError(f"--output would overwrite {args.output}, which this command also uses")
    parser = Parser.from_pretrained(args.model, revision=args.revision)
    explanation = explain(parser, args.text, sketch=args.sketch, **parsing_options(args))
    write_file(args.output, explanation.to_html())
    print(explanation.output)
    return 0
