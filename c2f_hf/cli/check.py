"""Report what is wrong with a file of pairs. The exit status is 2 if a row can't be used."""

import argparse
from dataclasses import replace

from ..training.arguments import ReadingArguments, ToolArguments
from .flags import add_database, add_fields, read_file
from .terminal import printable

_CASES_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the training pairs")
    parser.add_argument("--validation-file", metavar="FILE", help="pairs to compare with them")
    parser.add_argument("--test-file", metavar="FILE", help="more pairs to compare with them")
    parser.add_argument("--language", help="the targets' language; detected by default")
    parser.add_argument("--dialect", help="that of SQL targets, such as postgres")
    add_database(parser)
    parser.add_argument(
        "--all", action="store_true", help=f"list every case, not only {_CASES_SHOWN} of each kind"
    )
    add_fields(parser, ReadingArguments)
    add_fields(parser, ToolArguments)


def run(args: argparse.Namespace) -> int:
    from ..checkpoint.registry import choose_language
    from ..examples.call_statistics import AlignedPairs, blank_toolbox
    from ..examples.checks import announce, check, summarize
    from ..examples.request_language import choose_locale
    from ..examples.schema_rows import describe_tables, over_tables
    from ..sql.language_tables import TableLanguage
    from ..tables.database import open_database
    from ..tools.tool_lists import read_tools
    from ..values.dates.now import read_now

    paths = (args.file, args.validation_file, args.test_file)
    train, *others = files = [read_file(path, args) for path in paths if path is not None]
    language = choose_language(train.utterances, train.targets, args.language, args.dialect)
    lines = [announce(language, detected=not (args.language or args.dialect))]
    if args.database:
        open_database(args.database, language)
        train, *others = files = [replace(pairs, schemas=None) for pairs in files]
    language = over_tables(language, train, args.database)
    lines += [describe_tables(language)] if isinstance(language, TableLanguage) else []
    locale, most = choose_locale(args.locale, train.utterances), None if args.all else _CASES_SHOWN
    tools = args.tools or (train.tools if language.name == "json" else None)
    toolbox = None if tools in (None, "none") else blank_toolbox(read_tools(tools), train, locale)

    checked = [check(train, language, locale=locale)]
    checked += [check(pairs, language, checked[0].joints, locale) for pairs in others]
    lines += summarize(checked[0], checked[1:], language, most, has_tools=bool(toolbox))
    problems = [report.problems for report in checked]
    for pairs in files:
        if toolbox:
            aligned = AlignedPairs.of(pairs, toolbox, read_now(args.now))
            lines += aligned.report(toolbox, most, is_training=pairs is train)
            problems.append(aligned.problems)
    print(printable("\n".join(lines)))
    return 2 if any(problems) else 0
