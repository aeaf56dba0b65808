"""Training runs that are kept in a folder, so that none is done twice, and tables of figures."""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from c2f_hf.checkpoint.carried_code import write_files
from c2f_hf.corpora.named import get_corpus

SEEDS = (0, 1, 2)
_LONGEST = 100  # characters of the flags that name a run's folder

Record = dict[str, Any]  # a `training_run.json`, with its "path" and its whole command's "minutes"
Started = Callable[[], list[Record]]  # waits for the runs of each seed


class Runs:
    """Each has one thread. A finished run is read, and an unfinished one resumed."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder, self.pool = folder, ThreadPoolExecutor(jobs)
        self._jobs: dict[Path, Future[Record]] = {}

    def start(
        self, flags: str, seeds: Sequence[int] = SEEDS, test: str = "", *, only_beams: bool = False
    ) -> Started:
        """`test` is the flag for a parser's test pairs, whose scores are "greedy" and "beams".

        `only_beams` saves decoding them greedily, for the record and for the run's card. Flags
        that were started before are scored as they were then.
        """
        paths = [self.folder / f"{_folder_name(flags)}_{seed}" for seed in seeds]
        for seed, path in zip(seeds, paths, strict=True):
            if path not in self._jobs:
                own = f"{flags} --seed={seed}"
                self._jobs[path] = self.pool.submit(self._run, path, own, test, only_beams)
        return lambda: [self._jobs[path].result() for path in paths]

    def scores(self, model: str | Path, test: str, beams: int, split: str = "test") -> Record:
        """Its outputs are kept too, at `outputs`."""
        outputs = self.outputs(model, beams, split)
        flags = [f"--model={model}", test, f"--split={split}", f"--num-beams={beams}"]
        command = ["evaluate", *flags, f"--predictions={outputs}"]
        return kept(outputs.with_suffix(".json"), lambda: json.loads(self._c2f(*command)))

    def outputs(self, model: str | Path, beams: int, split: str = "test") -> Path:
        return self.folder / f"{Path(model).name}-{split}-{beams}.jsonl"

    def sample(self, corpus: str, split: str, rows: int | None = None) -> str:
        """The name of a file with a split's pairs, or with so many random ones."""
        pairs, name = get_corpus(corpus).load(split), f"{corpus}_{rows or split}.jsonl"
        if rows:
            pairs = pairs.select(random.Random(0).sample(range(len(pairs)), rows))
        pairs.to_dataset().to_json(self.folder / name)
        return name

    def _run(self, path: Path, flags: str, test: str, only_beams: bool) -> Record:
        corpus = re.search(r"--corpus=(\w+)", flags)
        if corpus and "test" in get_corpus(corpus[1]).splits and not only_beams:
            flags += " --do-predict"
        record = self._train(path, flags)
        if test:
            record["beams"] = self.scores(path, test, 5)
            if not only_beams:
                record["greedy"] = self.scores(path, test, 1)
        return record

    def _train(self, path: Path, flags: str) -> Record:
        clock = path.with_name(f"{path.name}.seconds")  # a line for each attempt
        if not (path / "training_run.json").exists():
            sys.stderr.write(f"Training {path.name}\n")  # in one piece, as threads share it
            began = time.monotonic()
            try:
                self._c2f("train", *flags.split(), f"--output-dir={path}", "--resume")
            finally:
                with clock.open("a") as file:
                    print(time.monotonic() - began, file=file)
        record = json.loads((path / "training_run.json").read_text("utf-8"))
        return record | {"path": path, "minutes": sum(map(float, clock.read_text().split())) / 60}

    def _c2f(self, *arguments: str) -> str:
        command = [sys.executable, "-m", "c2f_hf", *arguments]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout


def _folder_name(flags: str) -> str:
    name = re.sub(r"[^\w.-]+", "_", flags.strip().replace("--", ""))
    return name if len(name) <= _LONGEST else f"{name[-_LONGEST:]}_{zlib.crc32(name.encode()):x}"


def kept(path: Path, measure: Callable[[], Any]) -> Any:
    if not path.exists():
        write_files(path.parent, {path.name: json.dumps(measure()).encode()})
    return json.loads(path.read_text())


def summary(records: Sequence[Any], *keys: str) -> str:
    """The mean of a field over seeds, with the sample standard deviation."""
    for key in keys:
        records = [record[key] for record in records]
    spread = f" ± {statistics.stdev(records):.1f}" if len(records) > 1 else ""
    return f"{statistics.mean(records):.1f}{spread}"


def minutes(records: Sequence[Record]) -> str:
    return f"{statistics.mean(record['minutes'] for record in records):.0f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *others = ("| " + " | ".join(cells) + " |" for cells in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others])
