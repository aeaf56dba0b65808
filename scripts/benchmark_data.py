"""Time reading, checking and tokenizing the Django training pairs, once and ten times over."""

import csv
import resource
import sys
import tempfile
import time
from pathlib import Path

from c2f_hf import C2FTokenizer
from c2f_hf.checkpoint.registry import choose_language
from c2f_hf.corpora.named import get_corpus
from c2f_hf.examples.checks import check, summarize
from c2f_hf.readers.pairs import Pairs, read_pairs


def write_copies(pairs: Pairs, copies: int, path: Path) -> None:
    """Each copy of an utterance gets a word of its own, so that no copy repeats another."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["utterance", "target"])
        for copy in range(copies):
            rows = zip(pairs.utterances, pairs.targets, strict=True)
            writer.writerows((f"{text} copy{copy}", target) for text, target in rows)


def measure(path: Path) -> None:
    clock = [time.perf_counter()]
    pairs = read_pairs(path)
    clock.append(time.perf_counter())
    language = choose_language(pairs.utterances, pairs.targets, None)
    summarize(check(pairs, language), [], language, 5)
    clock.append(time.perf_counter())
    tokenizer = C2FTokenizer.for_language(language).grown(pairs.utterances, pairs.targets)
    rows = list(map(tokenizer.encode_pair, pairs.utterances, pairs.targets))
    clock.append(time.perf_counter())

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e6)
    print(
        f"{len(rows):>7,} pairs: read {clock[1] - clock[0]:.1f} s, "
        f"check {clock[2] - clock[1]:.1f} s, tokenize {clock[3] - clock[2]:.1f} s, "
        f"total {clock[3] - clock[0]:.1f} s, peak memory {gigabytes:.2f} GB",
        flush=True,
    )


def main() -> None:
    django = get_corpus("django").load("train")
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10):
            write_copies(django, copies, Path(folder, "pairs.csv"))
            measure(Path(folder, "pairs.csv"))


if __name__ == "__main__":
    main()
