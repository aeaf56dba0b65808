"""Train and score every run behind the docs' tables, print the tables, and regenerate the cards.

Each run uses one thread. Finished runs are kept and unfinished ones resumed, so it can be stopped.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ship import ship_card

from c2f_hf import Parser
from c2f_hf.data.corpora import get_corpus

SEEDS = (0, 1, 2)
RECIPES = {
    "django": (0,),
    "geo": SEEDS,
    "atis": SEEDS,
    "geo_sql": SEEDS,
    "geo_funql": SEEDS,
    "conala": (0,),
}
ABLATIONS = {
    "Coarse-to-Fine": "",
    "One stage": "--one-stage",
    "No sketch encoder": "--no-read-whole-sketch",
    "No copying": "--copy-mode=none",
    "Copying only unknown values": "--copy-mode=oov",
}
SHORT_DJANGO = "--corpus=django --num-train-epochs=4 --hidden-size=192 --dropout=0.25"
SHORT_GEO = "--corpus=geo --num-train-epochs=20 --dropout=0.25"
ENCODER = "--encoder=sentence-transformers/all-MiniLM-L6-v2"
FEW_DJANGO = "--train-file=django_200.jsonl --num-train-epochs=25"
OFF_TOPIC = ("geo_sql", "sst2")
ESTIMATORS = ("pipeline", "straight-through", "attention", "spigot")
SST_LEARNING_RATES = (1e-3, 3e-3)

Record = dict[str, Any]  # a run's `training_run.json`, with its five-beam scores as "beams"


class Runs:
    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder, self.pool = folder, ThreadPoolExecutor(jobs)

    def c2f(self, *arguments: str) -> Any:
        command = [sys.executable, "-m", "c2f_hf", *arguments]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        return json.loads(done.stdout)

    def path(self, flags: str, seed: int) -> Path:
        values = [flag.rpartition("=")[2].strip("-").rpartition("/")[2] for flag in flags.split()]
        return self.folder / "_".join([*values, str(seed)])

    def one(self, flags: str, seed: int, corpus: str | None = None) -> Record:
        """Train, and for a parser decode the test split of `corpus` with five beams."""
        path = self.path(flags, seed)
        if not (path / "training_run.json").exists():
            print(f"Training {path.name}", file=sys.stderr)
            test = ["--do-predict"] if "--corpus" in flags else []
            self.c2f(
                "train", *flags.split(), *test, f"--seed={seed}", f"--output-dir={path}", "--resume"
            )
        record = json.loads((path / "training_run.json").read_text("utf-8"))
        if corpus and not (path / "beams.json").exists():
            scores = self.c2f(
                *("evaluate", f"--model={path}", f"--corpus={corpus}", "--num-beams=5"),
                f"--predictions={path / 'predictions.jsonl'}",
            )
            (path / "beams.json").write_text(json.dumps(scores))
        return record | {"beams": json.loads((path / "beams.json").read_text()) if corpus else {}}

    def each(
        self, flags: str, seeds: Sequence[int], corpus: str | None = None
    ) -> Callable[[], list[Record]]:
        """Starts the runs, and returns a function that waits for their records."""
        futures = [self.pool.submit(self.one, flags, seed, corpus) for seed in seeds]
        return lambda: [future.result() for future in futures]


def summary(records: list[Record], *keys: str) -> str:
    """The mean of a field over seeds, with the sample standard deviation."""
    values: list[Any] = records
    for key in keys:
        values = [value[key] for value in values]
    spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{spread}"


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def recipes(runs: Runs) -> None:
    started = {name: runs.each(f"--corpus={name}", seeds, name) for name, seeds in RECIPES.items()}
    header("Corpus", "Greedy", "Five beams", "Well-formed", "Calibration error", "Minutes")
    for name, wait in started.items():
        records = wait()
        metric = "execution_accuracy" if get_corpus(name).database else "exact_match"
        beams = [
            summary(records, "beams", key) for key in (metric, "well_formed", "calibration_error")
        ]
        row(name, summary(records, "results", "test", metric), *beams, summary(records, "minutes"))
        ship_card(runs.path(f"--corpus={name}", 0))


def confidence(runs: Runs) -> None:
    """The Django parser with five beams, on its own test split and on other corpora's."""
    runs.each("--corpus=django", (0,), "django")()
    path = runs.path("--corpus=django", 0)
    parser, own = Parser.from_pretrained(path), get_corpus("django").load("test")
    with (path / "predictions.jsonl").open(encoding="utf-8") as lines:
        results = [json.loads(line) for line in lines]
    equal = parser.codec.language.equal
    judged = [
        (r["confidence"], equal(r["output"], t)) for r, t in zip(results, own.targets, strict=True)
    ]
    judged.sort(key=lambda pair: -pair[0])
    surer = statistics.mean(right for _, right in judged[: len(judged) // 2])
    print(f"\nRight among the more confident half: {100 * surer:.1f}")
    off_topic = [
        [
            result["confidence"]
            for result in parser(get_corpus(name).load("test").utterances, num_beams=5)
        ]
        for name in OFF_TOPIC
    ]
    header("min_confidence", "Django answered", "Right among those", *OFF_TOPIC)
    for least in (0.5, 0.8):
        answered = [right for chance, right in judged if chance >= least]
        shares = [len(answered) / len(judged), statistics.mean(answered)]
        shares += [statistics.mean(chance >= least for chance in chances) for chances in off_topic]
        row(str(least), *(f"{100 * share:.1f}" for share in shares))


def ablations(runs: Runs) -> None:
    bases = {"django": (SHORT_DJANGO, (0,)), "geo": (SHORT_GEO, SEEDS)}
    started = {
        name: [
            runs.each(f"{base} {flags}", seeds, corpus) for corpus, (base, seeds) in bases.items()
        ]
        for name, flags in ABLATIONS.items()
    }
    header("Model", "Django", "GEO")
    for name, waits in started.items():
        row(name, *(summary(wait(), "beams", "exact_match") for wait in waits))
    full = started["Coarse-to-Fine"]
    row("Given the gold sketch", *(summary(w(), "beams", "gold_sketch_accuracy") for w in full))


def encoder(runs: Runs) -> None:
    train = get_corpus("django").load("train")
    few = train.select(random.Random(0).sample(range(len(train)), 200))
    few.to_dataset().to_json(runs.folder / "django_200.jsonl")
    arms = {
        "BiLSTM": (SHORT_DJANGO, f"{FEW_DJANGO} --encoder=none"),
        "With MiniLM": (
            f"{SHORT_DJANGO} {ENCODER} --mixed-precision=bf16",
            f"{FEW_DJANGO} {ENCODER}",
        ),
    }
    started = {name: [runs.each(flags, (0,), "django") for flags in arms[name]] for name in arms}
    header("Encoder", "16,000 pairs", "Minutes", "200 pairs", "Minutes")
    fields = [("beams", "exact_match"), ("minutes",)]
    for name, waits in started.items():
        row(name, *(summary(wait(), *keys) for wait in waits for keys in fields))


def syntax(runs: Runs) -> None:
    print("\nEWT test UAS:", summary(runs.each("--corpus=ewt", (0,))(), "results", "test", "uas"))
    ship_card(parser := runs.path("--corpus=ewt", 0))
    trees = f"--tree-parser={parser.name} --treebank=ewt"
    arms = {"no syntax": "", **{name: f"--syntax={name} {trees}" for name in ESTIMATORS}}
    header("Estimator", "Learning rate", "SST-2 dev", "SST-2 test")
    for name, flags in arms.items():
        grid = {
            rate: f"--corpus=sst2 {flags} --learning-rate={rate}" for rate in SST_LEARNING_RATES
        }
        tried = {rate: runs.each(own, (0,)) for rate, own in grid.items()}
        best = max(grid, key=lambda rate: tried[rate]()[0]["results"]["validation"]["accuracy"])
        records = runs.each(grid[best], SEEDS)()
        scores = [
            summary(records, "results", split, "accuracy") for split in ("validation", "test")
        ]
        row(name, f"{best:g}", *scores)
        if not flags:
            ship_card(runs.path(grid[best], 0))
    header("Utterance encoder", "geo_sql execution accuracy", "Minutes")
    for name in ("no syntax", "spigot"):
        records = runs.each(f"--corpus=geo_sql {arms[name]}", SEEDS, "geo_sql")()
        row(name, summary(records, "beams", "execution_accuracy"), summary(records, "minutes"))


TABLES = {table.__name__: table for table in (recipes, confidence, ablations, encoder, syntax)}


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
            TABLES[name](runs)
    finally:
        runs.pool.shutdown(cancel_futures=True)


if __name__ == "__main__":
    main()
