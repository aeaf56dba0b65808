"""Time the shipped parser beside an earlier release, greedily on Django, in one run.

Each system lives in a process of its own, and they take turns, so that a slow spell falls on all.
"""

import argparse
import compileall
import json
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from c2f_hf import Parser
from c2f_hf.data.corpora import get_corpus
from c2f_hf.hub.loading import load_model
from c2f_hf.hub.packaging import export
from c2f_hf.modeling.torch_network import TorchNetwork
from c2f_hf.training.run import describe_cpu

ROOT = Path(__file__).resolve().parent.parent
TURN = 20  # utterances that one system parses singly before the next has its turn

PARSER = "from c2f_hf import Parser; parser = Parser.from_pretrained('django')"
PIPELINE = """import c2f_hf, transformers
transformers.logging.disable_progress_bar()
parser = transformers.pipeline('semantic-parsing', model=c2f_hf.checkpoint_path(), device='cpu')"""
FIRST_ANSWER = """
assert parser('call the function func')['output'] == 'func()'
print(open('/proc/self/status').read().split('VmRSS:')[1].split()[0])"""
SERVE = """
import json, sys, time
for line in sys.stdin:
    seconds = []
    for inputs in json.loads(line):
        start = time.perf_counter()
        parser(inputs)
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds), flush=True)"""


class System:
    """A parser that `setup` makes, with the package taken from `source`."""

    def __init__(self, setup: str, source: Path) -> None:
        self.setup, self.source = setup, source

    def start(self, stack: ExitStack) -> None:
        command, pipe = [sys.executable, "-c", self.setup + SERVE], subprocess.PIPE
        process = subprocess.Popen(command, cwd=self.source, stdin=pipe, stdout=pipe, text=True)
        self.process = stack.enter_context(process)

    def seconds(self, calls: list) -> list[float]:
        """For each call, after one to warm up."""
        assert self.process.stdin and self.process.stdout
        time.sleep(0.1)  # until the last system's threads have stopped spinning
        print(json.dumps(["return x.", *calls]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())[1:]


def cost(code: str, source: Path = ROOT) -> tuple[float, str]:
    """The CPU seconds of a new process, and what it prints."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=source, text=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, printed


def row(measure: str, figures: dict[str, list[float]]) -> None:
    """Each system's median and quartiles, and its ratio to the first."""
    medians = [statistics.median(values) for values in figures.values()]
    cells = [
        "{1:.4g} ({0:.4g}–{2:.4g})".format(*statistics.quantiles(values, method="inclusive"))
        + (f", {median / medians[0]:.2f}×" if index else "")
        for index, (values, median) in enumerate(zip(figures.values(), medians, strict=True))
    ]
    print("| " + " | ".join([measure, *cells]) + " |", flush=True)


def speed(systems: dict[str, System], texts: list[str], singly: int, rounds: int) -> None:
    latencies: dict[str, list[float]] = {name: [] for name in systems}
    rates: dict[str, list[float]] = {name: [] for name in systems}
    with ExitStack() as stack:
        for system in systems.values():
            system.start(stack)
            system.seconds([texts[:300]])  # the release compiles here
        for start in range(0, singly, TURN):
            for name, system in systems.items():
                latencies[name] += [1_000 * s for s in system.seconds(texts[start : start + TURN])]
        for _ in range(rounds):
            for name, system in systems.items():
                rates[name].append(len(texts) / system.seconds([texts])[0])
    row("One utterance, ms", latencies)
    row("A list, utterances/s", rates)


def start_up(systems: dict[str, System], rounds: int) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in systems}
    megabytes: dict[str, list[float]] = {name: [] for name in systems}
    importing = []
    for _ in range(rounds):
        importing.append(cost("from transformers import PreTrainedModel")[0])
        for name, system in systems.items():
            spent, kibibytes = cost(system.setup + FIRST_ANSWER, system.source)
            seconds[name].append(spent)
            megabytes[name].append(int(kibibytes) * 1_024 / 1e6)
    row("CPU time to the first answer, s", seconds)
    row("Memory then, MB", megabytes)
    slow, quick = statistics.median(importing), statistics.median(seconds["Parser"])
    print(
        f"\nImporting PreTrainedModel takes {slow:.2f} s, {slow / quick:.1f} times Parser's start"
    )


def agreement(texts: list[str]) -> None:
    parser, (model, _) = Parser.from_pretrained("django"), load_model("django")
    layers = Parser(parser.codec, parser.grammar, TorchNetwork(model), parser.settings)
    pairs = list(zip(parser(texts), layers(texts), strict=True))
    same = sum(ours["output"] == theirs["output"] for ours, theirs in pairs)
    gap = max(abs(ours["confidence"] - theirs["confidence"]) for ours, theirs in pairs)
    print(f"{same} of {len(texts)} outputs equal the torch layers'; confidences within {gap:.0e}")


def export_size(folder: Path) -> None:
    package, installed = export("django", folder / "package", "django_parser"), folder / "installed"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", installed, package]
    subprocess.run(list(map(str, install)), check=True)
    size = sum(path.stat().st_size for path in installed.rglob("*") if path.is_file())
    print(f"An export, installed with its dependencies: {size / 1e6:.0f} MB")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--release", default="25b00c2", help="a commit, or a folder with one")
    arguments.add_argument("--split", default="test", help="of the Django corpus")
    arguments.add_argument("--rows", type=int, default=600, help="utterances timed one by one")
    arguments.add_argument("--rounds", type=int, default=5, help="of the other measures")
    arguments.add_argument("--only-speed", action="store_true")
    args = arguments.parse_args()
    texts = get_corpus("django").load(args.split).utterances
    random.Random(0).shuffle(texts)

    with tempfile.TemporaryDirectory() as scratch:
        release = Path(args.release)
        if not release.is_dir():
            archive = subprocess.check_output(["git", "archive", args.release, "c2f_hf"], cwd=ROOT)
            subprocess.run(["tar", "-xC", release := Path(scratch)], input=archive, check=True)
        for source in (release, ROOT):  # as pip does on installing
            compileall.compile_dir(source / "c2f_hf", rx=re.compile("checkpoints"), quiet=1)
        systems = {
            "The release's pipeline": System(PIPELINE, release),
            "Parser": System(PARSER, ROOT),
            "The pipeline": System(PIPELINE, ROOT),
        }
        print(describe_cpu(), end="\n\n")
        print("| Median (quartiles) | " + " | ".join(systems) + " |\n" + "|---" * 4 + "|")
        speed(systems, texts, args.rows, args.rounds)
        if not args.only_speed:
            start_up(systems, args.rounds)
            agreement(texts)
            export_size(Path(scratch))


if __name__ == "__main__":
    main()
