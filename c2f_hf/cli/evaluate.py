"""Score a parser on a file of pairs or on a split of a named corpus."""

import argparse
import json

from ..training.arguments import ReadingArguments
from .files import check_outputs, write_file
from .flags import add_fields, add_model, read_file
from .trees import dependency_parser, evaluate_trees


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
        "--database",
        metavar="FILE",
        help="the queries' tables: SQLite, CSV, xlsx, JSON or Parquet; adds execution accuracy",
    )
    parser.add_argument(
        "--now", metavar="TIME", help="what dates count from, unless a row has a `now`"
    )
    parser.add_argument("--tools", metavar="FILE", help="these tools instead of the stored ones")
    parser.add_argument("--bleu", action="store_true", help="add BLEU")
    add_fields(parser, ReadingArguments)


def run(args: argparse.Namespace) -> int:
    from ..corpora.named import get_corpus
    from ..evaluation.scoring import score_parser, with_tools
    from ..examples.aligned_calls import as_expected
    from ..examples.schema_rows import with_schemas_for
    from ..pages.report import report
    from ..runtime.parser import Parser
    from ..tables.database import open_database
    from ..tables.table_codec import TableCodec
    from ..values.dates.now import read_now

    if args.corpus:
        check_outputs(args, get_corpus(args.corpus).local_files())
    if parts := dependency_parser(args):
        evaluate_trees(parts, args)
        return 0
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
    if tools := args.tools or (
        parser.codec.language.reads_tools and not parser.codec.toolbox.tools and pairs.tools
    ):
        parser = with_tools(parser, tools, pairs)
    codec, now = parser.codec, read_now(args.now)
    pairs = as_expected(pairs, codec.toolbox, now)
    pairs = with_schemas_for(codec.language, pairs, has_database=bool(database))
    metrics, results = score_parser(
        parser, pairs, database=database, bleu=bleu, num_beams=args.num_beams, now=now
    )
    print(json.dumps(metrics))
    if args.predictions:
        write_file(args.predictions, "".join(json.dumps(result) + "\n" for result in results))
    if args.report:
        if isinstance(codec, TableCodec) and database:
            codec = codec.on(parser.options(database=database).schema.catalog, now)
        language = codec.language
        is_right = open_database(database, language).same_result if database else language.equal
        write_file(args.report, report(codec, pairs, results, metrics, is_right))
    return 0
