"""How time and memory grow with a request, a schema and a table, at ten times the usual size.

Each case runs in a process of its own. Time is the processor's, and memory is what Python and NumPy
allocate at the peak. Run it on an idle machine: other work stretches even processor time.
"""

import argparse
import sqlite3
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from c2f_hf import Parser

ORDERS = "book a table for 4 tomorrow at 8pm and order 2 tiramisus and leave a tip of 5"
QUESTION = "total amount in Lyon after March 2026 with a quantity over 3 and"

Case = Callable[[int, Path, int], tuple[str, dict[str, Any]]]  # of a size, a folder and a round


def repeated(text: str, words: int) -> str:
    return " ".join(islice(cycle(text.split()), words))


def tool(name: str, arguments: list[str]) -> dict[str, Any]:
    kinds = cycle(["number", "string"])
    return {
        "name": name,
        "parameters": {"properties": {a: {"type": next(kinds)} for a in arguments}},
    }


def sales(rows: int, columns: int = 0) -> list[list[object]]:
    header: list[object] = ["Date", "City", "Quantity", "Amount"]
    return [header + [f"Extra {k}" for k in range(columns)]] + [
        [f"{k % 28 + 1}/3/26", f"Town {k % 97}", k % 9, f"${k}.50", *range(columns)]
        for k in range(rows)
    ]


def as_csv(rows: list[list[object]], path: Path) -> Path:
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def as_sqlite(rows: list[list[object]], path: Path) -> Path:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE sales {tuple(rows[0])}")
        connection.executemany(
            f"INSERT INTO sales VALUES ({','.join('?' * len(rows[0]))})", rows[1:]
        )
    return path


# For each, whether it is for a parser with tools, its usual size, and its request and options.
CASES: dict[str, tuple[bool, int, Case]] = {
    "words, with tools": (True, 180, lambda n, _, __: (repeated(ORDERS, n), {})),
    "arguments of a new tool": (
        True,
        200,
        lambda n, _, r: ("tip 5", {"tools": [tool("tip", [f"field {r} {k}" for k in range(n)])]}),
    ),
    "new tools": (
        True,
        100,
        lambda n, _, r: ("tip 5", {"tools": [tool(f"do {r} {k}", ["amount"]) for k in range(n)]}),
    ),
    "words, over a table": (
        False,
        180,
        lambda n, at, _: (repeated(QUESTION, n), {"database": as_csv(sales(30), at / "a.csv")}),
    ),
    "columns": (
        False,
        100,
        lambda n, at, r: ("total amount", {"database": as_csv(sales(30, n), at / f"{r}.csv")}),
    ),
    "rows of CSV": (
        False,
        20_000,
        lambda n, at, r: ("total amount", {"database": as_csv(sales(n), at / f"{r}.csv")}),
    ),
    "rows of SQLite": (
        False,
        20_000,
        lambda n, at, r: ("total amount", {"database": as_sqlite(sales(n), at / f"{r}.db")}),
    ),
}


def measure(name: str, factor: int, model: str) -> tuple[float, float]:
    """Seconds and megabytes for a first request, after a small one that loads all code."""
    has_tools, size, case = CASES[name]
    parser, rounds = Parser.from_pretrained(model if has_tools else "wikisql"), count()
    with tempfile.TemporaryDirectory() as folder:

        def seconds(size: int) -> float:
            text, options = case(size, Path(folder), next(rounds))
            tracemalloc.reset_peak()
            began = time.process_time()
            parser(text, **options)
            return time.process_time() - began

        seconds(size // 10)
        taken = seconds(factor * size)
        tracemalloc.start()
        seconds(factor * size)
        return taken, tracemalloc.get_traced_memory()[1] / 1e6


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", help="a parser with tools, such as the manual's concierge")
    model = options.parse_args().model
    print("| Size | Usual | Seconds | Ten times | MB | Ten times |\n|---|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, (_, size, _) in CASES.items():
            usual, large = (pool.submit(measure, name, k, model).result() for k in (1, 10))
            figures = (f"{a:.2g} | {b / a:.1f}×" for a, b in zip(usual, large, strict=True))
            print(f"| {name[0].upper()}{name[1:]} | {size:,} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
