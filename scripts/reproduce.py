"""Train and score the runs behind `docs/results.md`, and rewrite its tables and the model cards.

It can be stopped at any time: the same command goes on from there. It needs C2F_DATA_DIR for the
corpora that have no URL.
"""

import argparse
import re
from pathlib import Path

import parser_results
import syntax_results
from runs import Runs
from ship import ROOT

RESULTS = ROOT / "docs" / "results.md"
TABLES = {table.__name__: table for table in (*parser_results.TABLES, *syntax_results.TABLES)}


def rewrite(name: str, text: str) -> None:
    """Replace what stands between the page's two comments of this name."""
    page = RESULTS.read_text("utf-8")
    before, _, after = re.split(rf"<!-- /?{name} -->", page)
    RESULTS.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the runs are kept")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    runs = Runs(args.folder.resolve(), args.jobs)
    try:
        for name in args.tables:
            rewrite(name, text := TABLES[name](runs))
            print(f"{name}\n\n{text}\n", flush=True)
    finally:
        runs.pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
