"""Report what is wrong with a file of pairs. The exit status is 2 if a row can't be used."""

import argparse

from ..training.arguments import ReadingArguments
from .flags import add_fields, read_file

_CASES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the training pairs")
    parser.add_argument("--validation-file", metavar="FILE", help="pairs to compare with them")
    parser.add_argument("--test-file", metavar="FILE", help="more pairs to compare with them")
    parser.add_argument("--language", help="the targets' language; detected by default")
    parser.add_argument("--dialect", help="that of SQL targets, such as postgres")
    parser.add_argument(
        "--all", action="store_true", help=f"list every case, not only {_CASES_SHOWN} of each kind"
    )
    add_fields(parser, ReadingArguments)


def run(args: argparse.Namespace) -> int:
    from ..data.checks import announce, check, summarize
    from ..languages.registry import choose_language

    files = [
        read_file(path, args)
        for path in (args.file, args.validation_file, args.test_file)
        if path is not None
    ]
    language = choose_language(files[0].utterances, files[0].targets, args.language, args.dialect)
    checked = [check(files[0], language)]
    checked += [check(pairs, language, checked[0].joints) for pairs in files[1:]]
    print(announce(language, detected=not (args.language or args.dialect)))
    print(
        *summarize(checked[0], checked[1:], language, None if args.all else _CASES_SHOWN), sep="\n"
    )
    return 2 if any(result.problems for result in checked) else 0
