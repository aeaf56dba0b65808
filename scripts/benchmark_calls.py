"""Parsers with tools: on the call corpora, on schemas that they never saw, and with a long list.

It needs C2F_DATA_DIR. Each parser and its figures are kept in the work folder, so the command can
be repeated to go on. Outputs are written there too, for any other scorer.
"""

import argparse
import gzip
import json
import random
import string
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset

from c2f_hf import InputError, Parser, train
from c2f_hf.corpora.download import corpus_file
from c2f_hf.text.language import share

CORPORA = ["clinc", "hwu64", "topv2/weather", "topv2/reminder", "home_assistant", "sgd", "bfcl"]
_LONG_LIST = 10_000

Row = dict[str, Any]


def read(name: str) -> Any:
    return json.loads(corpus_file(name).read_bytes())


def rows_of(corpus: str, split: str) -> list[Row]:
    is_packed = corpus == "bfcl" or (corpus, split) == ("sgd", "train")
    content = corpus_file(f"{corpus}/{split}.jsonl" + ".gz" * is_packed).read_bytes()
    return [
        json.loads(line)
        for line in (gzip.decompress(content) if is_packed else content).splitlines()
    ]


def tools_of(corpus: str) -> list[Row]:
    """Those to train with. Home Assistant's lists become the `examples` of their arguments."""
    tools = read(f"{corpus}/{'train.' * (corpus == 'sgd')}tools.json")
    for name, values in (
        read(f"{corpus}/entities.json").items() if corpus == "home_assistant" else ()
    ):
        for members in (tool["function"]["parameters"]["properties"] for tool in tools):
            if name in members and "enum" not in members[name]:
                members[name]["examples"] = values
    return tools


def trained(corpus: str, seed: int, work: Path) -> Parser:
    """BFCL has no training split, so it gets the parser of SGD, which has seen the most schemas."""
    corpus = "sgd" if corpus == "bfcl" else corpus
    rows, folder = rows_of(corpus, "train"), work / f"{corpus.replace('/', '-')}-{seed}"
    columns = {
        "request": [r["request"] for r in rows],
        "call": [json.dumps(r["call"]) for r in rows],
    }
    if not (folder / "README.md").exists():
        settings: dict[str, Any] = {"tools": tools_of(corpus), "seed": seed}
        # The others would be cross-validated, which takes long and changes few outputs.
        settings |= {} if corpus == "sgd" else {"validation_share": 0}
        train(Dataset.from_dict(columns), output_dir=folder, overwrite_output_dir=True, **settings)
    return Parser.from_pretrained(folder)


def results_of(parser: Parser, corpus: str, rows: Sequence[Row]) -> list[Row]:
    """Best guesses. A row of SGD is offered its service's tools, and one of BFCL its own."""
    if corpus not in ("sgd", "bfcl"):
        return parser([row["request"] for row in rows], min_confidence=0)
    services, every = read("sgd/services.json"), read("sgd/tools.json")
    results = []
    for row in rows:
        names = services[row["service"]]["tools"] if corpus == "sgd" else ()
        tools = row.get("tools", [tool for tool in every if tool["function"]["name"] in names])
        try:
            results += parser([row["request"]], tools=tools, min_confidence=0)
        except InputError as error:
            results.append({"output": "", "confidence": 0.0, "refused": str(error)})
    return results


def is_right(result: Row, row: Row) -> bool:
    given, wanted = (
        own if isinstance(own, list) else [own]
        for own in (json.loads(result["output"] or "0"), row["call"])
    )
    return json.dumps(_floats(given), sort_keys=True) == json.dumps(_floats(wanted), sort_keys=True)


def _floats(value: Any) -> Any:
    return json.loads(json.dumps(value), parse_int=float)


def figures_of(results: Sequence[Row], rows: Sequence[Row]) -> dict[str, float]:
    right = list(map(is_right, results, rows))
    parts = {
        "all": [True] * len(rows),
        "in scope": [row["call"] != [] for row in rows],
        "off topic": [row["call"] == [] for row in rows],
        "unseen": [row.get("seen") is False for row in rows],
    }
    return {
        name: round(100 * share(own for own, flag in zip(right, flags, strict=True) if flag), 2)
        for name, flags in parts.items()
        if any(flags)
    } | {"refused": sum("refused" in result for result in results)}


def cost_of_a_long_list(parser: Parser, rows: Sequence[Row]) -> dict[str, float]:
    """Milliseconds for a request, with Home Assistant's lists and with many more areas."""
    generator = random.Random(0)
    areas = [
        "".join(generator.choices(string.ascii_lowercase, k=generator.randint(5, 14)))
        for _ in range(_LONG_LIST)
    ]
    tools = tools_of("home_assistant")
    longer = json.loads(json.dumps(tools))
    turn_on = next(
        tool["function"] for tool in longer if tool["function"]["name"] == "hass_turn_on"
    )
    turn_on["parameters"]["properties"]["area"]["examples"] += areas
    offers, totals = {"ms": tools, "ms with the long list": longer}, dict[str, float]()
    for text in ["warm up", *(row["request"] for row in rows)]:
        for name, own in offers.items():
            began = time.perf_counter()
            parser(text, tools=own)
            totals[name] = totals[name] + time.perf_counter() - began if name in totals else 0
    return {name: round(1_000 * total / len(rows), 1) for name, total in totals.items()}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--work", type=Path, default=Path("runs/calls"))
    options.add_argument("--corpora", nargs="+", default=CORPORA, choices=CORPORA)
    options.add_argument("--seeds", nargs="+", type=int, default=[0])
    options.add_argument("--split", default="test", choices=["dev", "test"])
    args = options.parse_args()

    for seed, corpus in ((seed, corpus) for seed in args.seeds for corpus in args.corpora):
        path = args.work / f"{corpus.replace('/', '-')}-{seed}-{args.split}.json"
        if not path.exists():
            parser, rows = trained(corpus, seed, args.work), rows_of(corpus, args.split)
            results = results_of(parser, corpus, rows)
            path.with_suffix(".jsonl").write_text(
                "".join(json.dumps(own) + "\n" for own in results)
            )
            figures = figures_of(results, rows)
            figures |= cost_of_a_long_list(parser, rows) if corpus == "home_assistant" else {}
            path.write_text(json.dumps(figures))
        print(corpus, f"seed {seed}", path.read_text())


if __name__ == "__main__":
    main()
