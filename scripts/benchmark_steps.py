"""Where the time of one request goes, for Django's parser and for `tools` with 10 and 1,000 tools.

Each case has a process of its own, and they take turns. Django's utterances need C2F_DATA_DIR.
"""

import json
import resource
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from c2f_hf import Parser

APPLICATION = Path(__file__).with_name("applications") / "oncall"
MANY, TURNS = 1_000, 6

_spent = Counter[str]()  # nanoseconds in each step's graph


@cache
def clocked(model: str) -> Parser:
    parser = Parser.from_pretrained(model)
    network: Any = parser.networks
    run = network.run

    def timed_run(step: str, inputs: Any) -> Any:
        began, outputs = time.perf_counter_ns(), run(step, inputs)
        _spent[step] += time.perf_counter_ns() - began
        return outputs

    network.run = timed_run
    return parser


def turn(model: str, texts: list[str], options: dict[str, Any]) -> tuple[list, Counter, float]:
    """The seconds of each request, the time of each step, and the peak of memory in MB."""
    parser, seconds = clocked(model), []
    _spent.clear()
    for text in texts:
        began = time.perf_counter()
        parser(text, **options)
        seconds.append(time.perf_counter() - began)
    return seconds, _spent, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def many_tools() -> list[dict[str, Any]]:
    """The application's, among those of the bundled ones."""
    from c2f_hf.augment.application_tools import as_tool_set, names_in
    from c2f_hf.corpora.applications import bundled_applications

    tools = json.loads((APPLICATION / "tools.json").read_bytes())
    for other in bundled_applications(held_out=False)[::2]:
        tools += as_tool_set(other, names_in([other]), None).toolbox.tools
    by_name: dict[str, Any] = {}
    for tool in tools:
        by_name.setdefault(tool["function"]["name"], tool)
    return [*by_name.values()][:MANY]


def cases_in(folder: Path) -> dict[str, tuple[str, list[str], dict[str, Any]]]:
    from c2f_hf.corpora.named import get_corpus

    lines = (APPLICATION / "test.jsonl").read_bytes().splitlines()
    requests = [json.loads(line)["request"] for line in lines]
    (many := folder / "tools.json").write_text(json.dumps(many_tools()))
    return {
        "Django": ("django", get_corpus("django").load("test").utterances, {}),
        "10 tools": ("tools", requests, {"tools": APPLICATION / "tools.json"}),
        f"{MANY:,} tools": ("tools", requests, {"tools": many}),
    }


def main() -> None:
    def process() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, get_context("spawn"))

    with tempfile.TemporaryDirectory() as folder:
        # A process inherits its parent's peak of memory, so this one loads nothing.
        cases = process().submit(cases_in, Path(folder)).result()
        pools, turns = {name: process() for name in cases}, {name: list[Any]() for name in cases}
        for k in range(TURNS):
            for name, (model, texts, options) in cases.items():
                turns[name].append(
                    pools[name].submit(turn, model, texts[k::TURNS], options).result()
                )
    for name, (first, *others) in turns.items():
        seconds = [one for found, _, _ in others for one in found]
        steps = sum((spent for _, spent, _ in others), Counter[str]())
        shares = {step: round(100 * spent / 1e9 / sum(seconds)) for step, spent in steps.items()}
        print(
            f"{name}: first request {first[0][0]:.2f} s, then {1_000 * median(seconds):.1f} ms;",
            f"{others[-1][2]:.0f} MB; percent in {shares}, in Python {100 - sum(shares.values())}",
        )


if __name__ == "__main__":
    main()
