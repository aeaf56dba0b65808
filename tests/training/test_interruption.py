"""Runs are forked from one process that has done the slow imports, and stopped at exact points."""

import json
import shutil
import signal

import pytest

from c2f_hf import train
from tests.support import PAIRS, ROOT, run_python, write_pairs

DRIVER = """
import json, os, pathlib, shutil, signal, sys
import torch._dynamo, c2f_hf.training.run  # an optimiser imports the first
from c2f_hf import C2FConfig, C2FForSemanticParsing
from c2f_hf.cli import main
from c2f_hf.modeling.onnx.graphs import trace
from c2f_hf.training.loop import Loop

def run(folder, owner=None, method=None, call=0, number=None):
    '''Train or resume in a child, which signals itself at a given call of a method.'''
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if owner:
        real, calls = getattr(owner, method), []
        def signalling(*arguments):
            calls.append(1)
            if len(calls) == call:
                os.kill(os.getpid(), number)
            return real(*arguments)
        setattr(owner, method, signalling)
    sys.stdout = sys.stderr = open(folder + ".log", "a", buffering=1)
    os._exit(main(["train", "--output-dir", folder, "--resume", *sys.argv[1:]]))

statuses = {"whole": [run("whole")]}
trace(C2FForSemanticParsing, C2FConfig.from_pretrained("whole"))  # for all later children
for name in ("SIGINT", "SIGTERM", "SIGKILL"):
    statuses[name] = [run(name, Loop, "accumulate_gradients", 6, getattr(signal, name)), run(name)]
# Files are moved into place one by one. Die at such a move, again and again, each time a later one.
killed = [run("moves", pathlib.Path, "replace", n, signal.SIGKILL) for n in (1, 2, 4, 9, 12, 3)]
statuses["moves"] = [*killed, run("moves")]
killed = run("ending", c2f_hf.training.run, "make_card", 1, signal.SIGKILL)
statuses["ending"] = [killed, run("ending"), run("ending")]
print(json.dumps(statuses))
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    pairs = write_pairs(folder / "pairs.csv", PAIRS["python"] + PAIRS["python"][:2])
    flags = "--num-train-epochs 3 --per-device-train-batch-size 2 --hidden-size 8 --save-steps 5"
    printed = run_python(
        "-c", DRIVER, "--train-file", pairs, "--validation-file", pairs, *flags.split(), cwd=folder
    )
    return folder, json.loads(printed)


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("SIGINT", [130, 0]),
        ("SIGTERM", [143, 0]),
        ("SIGKILL", [-9, 0]),
        ("moves", [-9] * 6 + [0]),
        ("ending", [-9, 0, 0]),
    ],
)
def test_a_resumed_run_ends_with_the_same_bytes(name, statuses, runs):
    folder, seen = runs
    assert seen[name] == statuses
    for file in ("model.safetensors", "metrics.jsonl"):
        assert (folder / name / file).read_bytes() == (folder / "whole" / file).read_bytes()
    assert {path.name for path in (folder / name).iterdir()} == {
        path.name for path in (folder / "whole").iterdir()
    }


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_polite_signal_saves_and_says_how_to_resume(number, runs):
    printed = (runs[0] / f"{number.name}.log").read_text()
    polite = number != signal.SIGKILL
    assert ("run the same command with --resume" in printed) == polite
    assert f"Resuming at step {6 if polite else 5}" in printed


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests/fixtures").glob("state_*")), ids=lambda path: path.name
)
def test_a_stored_training_state_of_each_version_resumes(stored, tmp_path):
    folder, expected = (
        shutil.copytree(stored, tmp_path / "run"),
        json.loads((stored / "expected.json").read_text()),
    )
    train(folder / "pairs.csv", output_dir=folder, resume=True, **expected["settings"])
    losses = [
        json.loads(line)["loss"] for line in (folder / "metrics.jsonl").read_text().splitlines()
    ]
    assert losses == pytest.approx(expected["losses"], rel=1e-3)
