"""Learning from a few hundred pairs: the default parser, the one without an encoder, and a tagger.

It needs C2F_DATA_DIR. Each finished run is kept in the work folder, so the command can be repeated
to go on, and two copies with OMP_NUM_THREADS=1 share the runs between them.
"""

import argparse
import json
import random
import resource
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

CORPORA = ["hwu64", "topv2/weather", "topv2/reminder", "snips", "geo_sql"]
SYSTEMS = {"default": "c2f train", "none": "--encoder none", "tagger": "Fine-tuned tagger"}
CURVE, SIZES = "snips", (50, 100, 200, 400, 800)
_TIMED = 100


class Run(NamedTuple):
    corpus: str
    system: str
    seed: int
    rows: int = 0  # a sample of so many training pairs, for the curve

    def path(self, work: Path) -> Path:
        return work / ("-".join(map(str, self)).replace("/", "-") + ".json")


def measure(run: Run, work: Path) -> dict[str, float]:
    """In a process of its own, so that the peak of memory is this run's."""
    from tagger import Tagger

    from c2f_hf import Parser, ParsingMetric, train
    from c2f_hf.corpora.download import corpus_file
    from c2f_hf.corpora.named import get_corpus
    from c2f_hf.readers.pairs import read_pairs

    is_sql = run.corpus == "geo_sql"
    pairs, test = (
        read_pairs(corpus_file(f"{run.corpus}/{split}.{'tsv' if is_sql else 'jsonl'}"))
        for split in ("train", "test")
    )
    if run.rows:
        pairs = pairs.select(random.Random(run.seed).sample(range(len(pairs)), run.rows))
    began, folder = time.monotonic(), run.path(work).with_suffix("")
    system: Any
    if run.system == "tagger":
        system = Tagger(pairs.utterances, pairs.targets, run.seed)
    else:
        settings: dict[str, Any] = {"encoder": "none"} if run.system == "none" else {}
        # Cross-validation changes no output, and the curve has no use for confidence.
        settings |= {"validation_share": 0} if run.rows and not settings else {}
        train(
            pairs.to_dataset(),
            output_dir=folder,
            seed=run.seed,
            overwrite_output_dir=True,
            **settings,
        )
    figures = {
        "minutes": (time.monotonic() - began) / 60,
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }

    if run.system == "tagger":
        batches = (test.utterances[k : k + 64] for k in range(0, len(test), 64))
        outputs, confidences = [o for batch in batches for o in system.parse(batch)], None
        parse = system.parse
    else:
        results = (parse := Parser.from_pretrained(folder))(test.utterances)
        outputs, confidences = ([r[key] for r in results] for key in ("output", "confidence"))
    lines = (json.dumps({"output": output}) + "\n" for output in outputs)
    folder.with_suffix(".jsonl").write_text("".join(lines))  # for any other scorer
    scores = ParsingMetric().compute(
        predictions=outputs,
        references=test.targets,
        language="sql" if is_sql else "json",
        database=corpus_file("geo_sql/geography.sqlite") if is_sql else None,
        confidences=None if is_sql else confidences,
    )
    figures["accuracy"] = scores.get("execution_accuracy", scores["exact_match"])
    if "calibration_error" in scores:
        figures["calibration"] = scores["calibration_error"] / 100
    django = get_corpus("django").load("test").utterances
    ours, theirs = _latencies((parse, test.utterances), (Parser.from_pretrained("django"), django))
    return figures | {"milliseconds": ours, "times Django's": ours / theirs}


def _latencies(*systems: tuple[Callable[[list[str]], Any], Sequence[str]]) -> list[float]:
    """Mean milliseconds for one utterance. The systems take turns, as a machine's speed drifts."""
    totals = [0.0] * len(systems)
    for turn in range(5):
        for k, (parse, texts) in enumerate(systems):
            began = time.perf_counter()
            for text in random.Random(turn).sample(texts, _TIMED // 5):
                parse([text])
            totals[k] += 1_000 * (time.perf_counter() - began) / _TIMED
    return totals


def report(found: dict[Run, dict[str, float]]) -> None:
    names = ["accuracy", "calibration", "minutes", "gigabytes", "milliseconds", "times Django's"]
    print("| Corpus | System | Seeds |", " | ".join(names), "|")
    for corpus, system in dict.fromkeys(run[:2] for run in found if not run.rows):
        runs = [own for run, own in found.items() if run[:2] == (corpus, system) and not run.rows]
        cells = [[own[name] for own in runs if name in own] for name in names]
        means = [f"{statistics.fmean(cell):.2f}" if cell else "" for cell in cells]
        means[0] += f" ({min(cells[0]):.1f} to {max(cells[0]):.1f})"
        print(f"| {corpus} | {SYSTEMS[system]} | {len(runs)} |", " | ".join(means), "|")


def plot(found: dict[Run, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for (system, label), marker in zip(SYSTEMS.items(), "os^", strict=True):
        points = [
            (r.rows, own["accuracy"]) for r, own in found.items() if r.rows and r.system == system
        ]
        axes.plot(*zip(*sorted(points), strict=True), marker=marker, label=label)
    axes.set(xscale="log", xlabel="Training pairs", ylabel="Whole calls right on SNIPS (%)")
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=120)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/few"))
    parser.add_argument("--corpora", nargs="*", default=CORPORA, choices=CORPORA)
    parser.add_argument("--systems", nargs="+", default=list(SYSTEMS), choices=SYSTEMS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--plot", type=Path, help="also draw the curve, with seed 0, in this file")
    args = parser.parse_args()

    runs = [Run(c, s, seed) for seed in args.seeds for c in args.corpora for s in args.systems]
    runs = [run for run in runs if run[:2] != ("geo_sql", "tagger")]
    runs += [Run(CURVE, system, 0, rows) for rows in SIZES for system in args.systems if args.plot]
    args.work.mkdir(parents=True, exist_ok=True)
    for run in runs:
        try:
            with FileLock(run.path(args.work).with_suffix(".lock"), timeout=0):
                if not run.path(args.work).exists():
                    with ProcessPoolExecutor(1, get_context("spawn")) as process:
                        figures = process.submit(measure, run, args.work).result()
                    run.path(args.work).write_text(json.dumps(figures))
        except Timeout:  # the other copy is at it
            continue
    paths = {run: run.path(args.work) for run in runs}
    found = {run: json.loads(path.read_text()) for run, path in paths.items() if path.exists()}
    report(found)
    if args.plot and len(args.systems) == len(SYSTEMS):
        plot(found, args.plot)


if __name__ == "__main__":
    main()
