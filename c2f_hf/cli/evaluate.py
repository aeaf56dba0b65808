"""Score a parser on a file of pairs or on a split of a named corpus."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any

from ..evaluation.names import METRIC_NAMES
from ..training.arguments import ReadingArguments
from .files import check_outputs, write_file
from .flags import add_descriptions, add_fields, add_model, percentage, read_file
from .terminal import aligned, printable
from .trees import dependency_parser, evaluate_trees

if TYPE_CHECKING:
    from ..evaluation.by_function import FunctionCounts
    from ..evaluation.comparison import Comparison, Scored

_HEADLINES = ("execution_accuracy", "exact_match", "las", "uas")  # the first that there is
_ROWS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--corpus", help="a named corpus")
    data.add_argument("--test-file", metavar="FILE", help="a file of pairs")
    parser.add_argument("--split", default="test", help="the corpus's split (default: test)")
    parser.add_argument(
        "--predictions", metavar="FILE", help="write each row's result here; for trees, as CoNLL-U"
    )
    parser.add_argument("--report", metavar="PAGE.html", help="write a page about the errors")
    parser.add_argument(
        "--fail-under",
        type=percentage,
        metavar="N",
        help="exit with status 1 if fewer than this percentage of the rows are right",
    )
    parser.add_argument(
        "--compare", metavar="OTHER", help="list the rows that are won and lost against this model"
    )
    parser.add_argument(
        "--by-function", action="store_true", help="add figures for each function and argument"
    )
    parser.add_argument(
        "--database",
        metavar="FILE",
        help="the queries' tables: SQLite, CSV, xlsx, JSON or Parquet; adds execution accuracy",
    )
    add_descriptions(parser)
    parser.add_argument(
        "--now", metavar="TIME", help="what dates count from, unless a row has a `now`"
    )
    parser.add_argument("--tools", metavar="FILE", help="these tools instead of the stored ones")
    parser.add_argument("--bleu", action="store_true", help="add BLEU")
    add_fields(parser, ReadingArguments)


def run(args: argparse.Namespace) -> int:
    from ..corpora.named import get_corpus

    if args.corpus:
        check_outputs(args, get_corpus(args.corpus).local_files())
    parts = dependency_parser(args)
    metrics = evaluate_trees(parts, args) if parts else _evaluate(args)
    headline = next(name for name in _HEADLINES if name in metrics)
    if metrics[headline] < (args.fail_under or 0):
        _tell([f"c2f: {METRIC_NAMES[headline]} is {metrics[headline]}, under {args.fail_under:g}"])
        return 1
    return 0


def _evaluate(args: argparse.Namespace) -> dict[str, float]:
    from ..corpora.named import get_corpus
    from ..evaluation.by_function import by_function
    from ..evaluation.comparison import compare, scored
    from ..pages.report import report
    from ..runtime.parser import Parser
    from ..values.dates.now import read_now

    if args.corpus is None:
        pairs, database, bleu = read_file(args.test_file, args), args.database, args.bleu
    else:
        corpus = get_corpus(args.corpus)
        pairs, database, bleu = (
            corpus.load(args.split),
            args.database or corpus.database_file(),
            args.bleu or corpus.bleu,
        )
    parser = Parser.from_pretrained(args.model, revision=args.revision)
    other = args.compare and Parser.from_pretrained(args.compare)
    options: dict[str, Any] = {"database": database, "bleu": bleu, "num_beams": args.num_beams}
    options |= {"now": read_now(args.now), "tools": args.tools, "descriptions": args.descriptions}
    found = scored(parser, pairs, **options)
    figures: dict[str, Any] = dict(found.metrics)
    functions = by_function(found) if args.by_function or args.report else {}
    if args.by_function:
        _tell(_function_lines(functions))
        figures["functions"] = {name: asdict(counts) for name, counts in functions.items()}
    if other:
        toolbox = found.codec.toolbox
        before = scored(other, pairs, **options, spare_tools=toolbox and toolbox.tools)
        changes = compare(found, before)
        _tell(_comparison_lines(changes, found, before, args.compare))
        won, lost = ([pairs.rows[k] for k in side] for side in (changes.won, changes.lost))
        figures["compare"] = before.metrics | {"won": won, "lost": lost, "p": changes.p}
    print(json.dumps(figures))
    if args.predictions:
        write_file(args.predictions, "".join(json.dumps(r) + "\n" for r in found.results))
    if args.report:
        write_file(args.report, report(found, functions))
    return found.metrics


def _tell(lines: Iterable[str]) -> None:
    """Standard output is one JSON object, so what is for a person goes elsewhere."""
    print(*(printable(line, kept="") for line in lines), sep="\n", file=sys.stderr)


def _function_lines(functions: dict[str, "FunctionCounts"]) -> Iterator[str]:
    if not functions:
        yield "c2f: no target is a call, so there are no figures by function"
        return
    rows = [[name, *astuple(counts)[:-1]] for name, counts in functions.items()]
    yield from aligned(["Function", "Rows", "Right", "Chosen", "Mistaken"], rows)
    if arguments := [
        [f"{function}.{name}", *astuple(tally)]
        for function, counts in functions.items()
        for name, tally in counts.arguments.items()
    ]:
        yield from ("", *aligned(["Argument", "Right", "Wrong", "Missed", "Added"], arguments))


def _comparison_lines(
    changes: "Comparison", found: "Scored", before: "Scored", other: str
) -> Iterator[str]:
    chance = ", which could be chance" if changes.p > 0.05 else ""
    yield f"Against {other}: {len(changes.won):,} won and {len(changes.lost):,} lost{chance}."
    for verb, indices, wrong in (("lost", changes.lost, found), ("won", changes.won, before)):
        for k in indices[:_ROWS_SHOWN]:
            yield f"{verb}, row {found.pairs.rows[k]}: {found.pairs.utterances[k]}"
            yield f"  target: {wrong.pairs.targets[k]}"
            yield f"  {'now:   ' if wrong is found else 'before:'} {wrong.results[k]['output']}"
        if indices[_ROWS_SHOWN:]:
            yield f"… and {len(indices) - _ROWS_SHOWN:,} more {verb}"
