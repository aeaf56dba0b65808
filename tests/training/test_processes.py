"""Several processes on gloo, against one process on the same global batches."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch

from tests.support import PAIRS, ROOT, write_pairs

# `scripts/train.py`, recording each process's gradients and writes.
SPY = """
import os, runpy, torch
from c2f_hf.training.loop import Loop
from c2f_hf.training.output import OutputFolder

record = {"gradients": [], "writes": 0}
accumulate, write = Loop.accumulate_gradients, OutputFolder.write

def spy_accumulate(self, rows):
    loss = accumulate(self, rows)
    record["gradients"].append(torch.cat([p.grad.flatten() for p in self.model.parameters()]))
    return loss

def spy_write(self, fill):
    record["writes"] += 1
    write(self, fill)

Loop.accumulate_gradients, OutputFolder.write = spy_accumulate, spy_write
try:
    runpy.run_path(SCRIPT, run_name="__main__")
finally:
    torch.save(record, f"rank{os.environ['RANK']}.pt")
"""


@pytest.fixture
def flags(tmp_path):
    """Five training rows in batches of four and three to validate, which two can't share evenly."""
    (tmp_path / "spy.py").write_text(SPY.replace("SCRIPT", repr(str(ROOT / "scripts/train.py"))))
    return [
        *("--train-file", write_pairs(tmp_path / "train.csv", PAIRS["python"][:5])),
        *("--validation-file", write_pairs(tmp_path / "dev.csv", PAIRS["python"][:3])),
        *"--num-train-epochs 2 --hidden-size 8 --learning-rate 1e-4".split(),
        *"--dropout 0 --word-dropout 0 --recombination 0".split(),
    ]


def one_process(c2f, monkeypatch, folder, *flags):
    from c2f_hf.training.loop import Loop

    gradients, accumulate = [], Loop.accumulate_gradients

    def spy(self, rows):
        loss = accumulate(self, rows)
        gradients.append(torch.cat([p.grad.flatten() for p in self.model.parameters()]))
        return loss

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "accumulate_gradients", spy)
        assert c2f("train", "--output-dir", folder, *flags)[0] == 0
    return gradients


def launch(folder, *arguments):
    command = [sys.executable, "-m", "accelerate.commands.launch", *map(str, arguments)]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    return subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


@pytest.mark.parametrize("machines", [1, 2])
def test_two_processes_train_as_one(machines, flags, c2f, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--multi_gpu --num_processes 2 --num_machines {machines}"
    options += f" --main_process_ip 127.0.0.1 --main_process_port {port}"
    # On two machines, each with a disk of its own, the batch is also split into two passes.
    sizes = [
        "--per-device-train-batch-size",
        2 // machines,
        "--gradient-accumulation-steps",
        machines,
    ]
    launchers = [
        launch(
            tmp_path,
            *options.split(),
            "--machine_rank",
            rank,
            "spy.py",
            "--output-dir",
            f"out{rank}",
            *flags,
            *sizes,
        )
        for rank in range(machines)
    ]
    try:
        printed = [launcher.communicate(timeout=300) for launcher in launchers]
    finally:
        for launcher in launchers:
            launcher.terminate()
    assert [launcher.returncode for launcher in launchers] == [0] * machines, printed

    expected = one_process(
        c2f, monkeypatch, tmp_path / "one", *flags, "--per-device-train-batch-size", 4
    )
    main, other = (torch.load(tmp_path / f"rank{rank}.pt") for rank in range(2))
    assert len(expected) == 4
    torch.testing.assert_close(main["gradients"], expected, rtol=1e-3, atol=1e-4)
    torch.testing.assert_close(other["gradients"], main["gradients"], rtol=0, atol=0)
    assert other["writes"] == 0 < main["writes"]
    assert not (tmp_path / "out1").exists()
    assert [
        json.loads(line)["eval_examples"]
        for line in (tmp_path / "out0/metrics.jsonl").read_text().splitlines()
    ] == [3, 3]
    assert json.loads("".join(out for out, _ in printed))["validation"]["examples"] == 3


def test_accumulated_gradients_equal_those_of_the_whole_batch(flags, c2f, monkeypatch, tmp_path):
    whole = one_process(
        c2f, monkeypatch, tmp_path / "a", *flags, "--per-device-train-batch-size", 3
    )
    parts = one_process(
        c2f,
        monkeypatch,
        tmp_path / "b",
        *flags,
        "--per-device-train-batch-size",
        1,
        "--gradient-accumulation-steps",
        3,
    )
    torch.testing.assert_close(parts, whole, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    "environment",
    [{"SLURM_STEP_NUM_TASKS": "2"}, {"ACCELERATE_USE_CPU": "True", "MASTER_ADDR": "127.0.0.1"}],
    ids=["srun", "accelerate launch --cpu"],
)
def test_independent_copies_are_refused(environment, flags, c2f, monkeypatch, tmp_path):
    for variable, value in environment.items():
        monkeypatch.setenv(variable, value)
    status, _, error = c2f("train", "--output-dir", tmp_path / "out", *flags)
    assert status == 2
    assert "its own copy" in error
    assert not (tmp_path / "out").exists()
