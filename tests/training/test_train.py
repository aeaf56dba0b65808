import copy
import errno
import json
import re

import numpy as np
import pytest
import torch
import transformers
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState
from datasets import Dataset
from filelock import FileLock

from c2f_hf import InputError, train
from c2f_hf.hub.loading import load_pipeline
from c2f_hf.training import output, parsing
from c2f_hf.training.batches import plan_epoch
from c2f_hf.training.optimizer import AdamWithMuon
from c2f_hf.training.start.inherited_weights import grow_model
from tests.support import PAIRS, tiny, write_pairs

QUICK = {"num_train_epochs": 2, "hidden_size": 16, "embedding_size": 8, "recombination": 0}


def dataset(pairs):
    return Dataset.from_list([{"utterance": u, "target": t} for u, t in pairs])


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def log(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("language", PAIRS)
def test_a_file_is_all_that_training_needs(language, c2f, tmp_path):
    path = write_pairs(tmp_path / "pairs.csv", PAIRS[language] * 4)
    status, _, error = c2f(
        "train",
        "--train-file",
        path,
        "--output_dir",
        tmp_path / "out",
        "--validation-share=0",
        "--num-train-epochs",
        24,
    )
    assert status == 0
    assert f"Language: {language} (detected" in error
    config = json.loads((tmp_path / "out/config.json").read_text())
    assert config["label_smoothing"] == (0.02 if language == "sql" else 0.1)
    utterances, targets = zip(*PAIRS[language], strict=True)
    assert [result["output"] for result in load_pipeline(tmp_path / "out")(utterances)] == list(
        targets
    )


def test_the_seed_decides_the_weights(tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        train(dataset(PAIRS["sql"]), output_dir=tmp_path / name, seed=seed, **QUICK)
    assert weights(tmp_path / "a") == weights(tmp_path / "b") != weights(tmp_path / "c")


@pytest.mark.parametrize(("copies", "kept"), [(75, 1), (1, 3)], ids=["a real dip", "noise"])
def test_the_best_weights_are_kept_and_patience_runs_out(copies, kept, tmp_path, monkeypatch):
    scores, snapshots = iter([1, 3, 2, 2]), []

    def count_correct(self, model, rows):
        snapshots.append({name: tensor.clone() for name, tensor in model.state_dict().items()})
        return next(scores) * copies, len(rows)

    monkeypatch.setattr(parsing.ParsingTask, "count_correct", count_correct)
    monkeypatch.setattr(parsing.ParsingTask, "finish", lambda *_: {})  # which would decode them all
    settings = QUICK | {"num_train_epochs": 9, "early_stopping_patience": 2}
    train(dataset(PAIRS["sql"]), dataset(PAIRS["sql"] * copies), output_dir=tmp_path, **settings)
    assert [entry["eval_exact_match"] for entry in log(tmp_path)] == [25, 75, 50, 50]
    saved = load_pipeline(tmp_path).model.state_dict()
    torch.testing.assert_close(saved, snapshots[kept], rtol=0, atol=0)


def test_validation_pairs_reach_no_vocabulary_and_bad_rows_are_reported(tmp_path, caplog):
    validation = dataset([("zebra zebra", "yield quagga"), ("broken", "f(")])
    results = train(
        dataset([*PAIRS["python"], ("broken", "f(")]), validation, output_dir=tmp_path, **QUICK
    )
    assert results["validation"]["examples"] == 2
    assert "row 7: not valid Python" in caplog.text
    assert not re.search("zebra|yield|quagga", (tmp_path / "vocab.json").read_text())


def test_bf16_and_a_tracker(tmp_path):
    for name, precision in [("half", "bf16"), ("full", "no")]:
        train(
            dataset(PAIRS["json"]),
            output_dir=tmp_path / name,
            mixed_precision=precision,
            report_to="tensorboard",
            **QUICK,
        )
    half, full = log(tmp_path / "half")[-1]["loss"], log(tmp_path / "full")[-1]["loss"]
    assert half != full
    assert half == pytest.approx(full, rel=0.05)
    assert any(b"loss" in path.read_bytes() for path in (tmp_path / "half/runs").rglob("events*"))


def test_a_callers_accelerator_and_random_numbers_are_left_alone(tmp_path):
    AcceleratorState._reset_state(reset_partial_state=True)
    accelerator = Accelerator(cpu=True, mixed_precision="bf16", gradient_accumulation_steps=4)
    try:
        numbers = torch.get_rng_state()
        train(dataset(PAIRS["sql"]), output_dir=tmp_path, **QUICK)
        assert (accelerator.mixed_precision, accelerator.gradient_accumulation_steps) == ("bf16", 4)
        assert torch.get_rng_state().equal(numbers)
        assert "| `mixed_precision` | no |" in (tmp_path / "README.md").read_text()
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
        GradientState._reset_state()


def test_batches_hold_each_row_once_with_little_padding():
    lengths = np.random.default_rng(0).integers(1, 60, (2_000, 2))
    batches = plan_epoch(lengths, 16, seed=0, epoch=0)
    assert sorted(row for batch in batches for row in batch) == list(range(2_000))
    assert sum(len(batch) * lengths[batch].max(0).sum() for batch in batches) < 1.3 * lengths.sum()
    assert batches != plan_epoch(lengths, 16, seed=0, epoch=1)


def test_growing_the_vocabularies_changes_no_output(trained):
    old = load_pipeline(trained)
    tokenizer = old.tokenizer.grown(["wipe zorble now"], ["del zorble[secret]"])
    new = transformers.pipeline(
        "semantic-parsing", model=grow_model(old.model, tokenizer).eval(), tokenizer=tokenizer
    )
    assert "del" in new.model.config.sketch_tokens
    for text in ["call the function zorble", "print 'wipe now'"]:
        old.model.config.calibration = None
        confidence = pytest.approx(old(text)["confidence"], rel=0.05)
        assert new(text) == old(text) | {"confidence": confidence}


def test_continuing_learns_the_new_and_keeps_the_old(trained, tmp_path):
    pairs = [
        (f"delete {name}", f"del {name}")
        for name in "ash elm fir oak yew box bay gum fig lime pine teak".split()
    ]
    train(dataset(pairs), output_dir=tmp_path, from_pretrained=trained)
    texts = ["delete zorble", "call the function zorble", "set plinth to 7", "return plinth"]
    assert [r["output"] for r in load_pipeline(tmp_path)(texts)] == [
        "del zorble",
        "zorble()",
        "plinth = 7",
        "return plinth",
    ]


def test_embeddings_start_from_word_vectors(tmp_path):
    vectors = tmp_path / "glove.txt"
    vectors.write_text("Books 9 9 9\nbooks 1 0 -2\nunseen 1 1 1\n. . . 0 0 0\nmany 0 3 0\n")
    train(
        dataset(PAIRS["sql"]),
        output_dir=tmp_path,
        word_vectors=vectors,
        learning_rate=1e-9,
        num_train_epochs=1,
    )
    parser = load_pipeline(tmp_path)
    rows = parser.model.get_input_embeddings().weight[
        parser.tokenizer.convert_tokens_to_ids(["books", "many"])
    ]
    torch.testing.assert_close(rows / rows[0, 0], torch.tensor([[1.0, 0, -2], [0, 3, 0]]))


def test_a_users_own_file_is_not_overwritten_by_the_checkpoints_code(tmp_path):
    (tmp_path / "words.py").write_text("mine")
    with pytest.raises(InputError, match=r"already has a words\.py"):
        train(dataset(PAIRS["sql"]), output_dir=tmp_path, **QUICK)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_model_is_not_overwritten_unasked(tmp_path):
    train(dataset(PAIRS["sql"]), output_dir=tmp_path, **QUICK)
    first = weights(tmp_path)
    with pytest.raises(InputError, match="--overwrite-output-dir"):
        train(dataset(PAIRS["json"]), output_dir=tmp_path, **QUICK)
    with pytest.raises(InputError, match="the training data was"):
        train(dataset(PAIRS["json"]), output_dir=tmp_path, resume=True, **QUICK)
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        train(dataset(PAIRS["json"]), output_dir=tmp_path, overwrite_output_dir=True, **QUICK)
    assert weights(tmp_path) == first
    train(dataset(PAIRS["json"]), output_dir=tmp_path, overwrite_output_dir=True, **QUICK)
    assert load_pipeline(tmp_path).model.config.language == "json"


@pytest.mark.parametrize("fault", ["full disk", "not finite"])
def test_a_fault_stops_the_run_with_the_last_checkpoint_intact(fault, tmp_path, monkeypatch):
    settings, real_save, real_collate = (
        QUICK | {"num_train_epochs": 4, "hidden_size": 32, "optim": "muon"},
        output.save_file,
        parsing.ParsingTask.collate,
    )
    train(dataset(PAIRS["sql"]), output_dir=tmp_path / "whole", **settings)
    folder = tmp_path / "stopped"

    def save_file(tensors, path, metadata):
        if (folder / "config.json").exists():
            path.write_bytes(b"the first few bytes")
            raise OSError(errno.ENOSPC, "No space left on device")
        real_save(tensors, path, metadata)

    def collate(self, rows):
        if (folder / "config.json").exists():
            self.model.sketch_decoder.output.bias.data.fill_(torch.nan)
        return real_collate(self, rows)

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match=r"No space left|not finite at step 2"),
    ):
        patch.setattr(
            *(
                (output, "save_file", save_file)
                if fault == "full disk"
                else (parsing.ParsingTask, "collate", collate)
            )
        )
        train(dataset(PAIRS["sql"]), output_dir=folder, **settings)
    assert load_pipeline(folder)("how many books")["sketch"]

    with pytest.raises(InputError, match="unfinished run: add --resume"):
        train(dataset(PAIRS["sql"]), output_dir=folder, **settings)
    with pytest.raises(InputError, match="seed was 0, and is now 5"):
        train(dataset(PAIRS["sql"]), output_dir=folder, resume=True, seed=5, **settings)
    train(dataset(PAIRS["sql"]), output_dir=folder, resume=True, **settings)
    assert weights(folder) == weights(tmp_path / "whole")


def test_seq2seq_trainer_trains_and_evaluates_without_seeing_gold_sketches(tmp_path):
    tokenizer, model = tiny()
    texts, targets = zip(*PAIRS["python"], strict=True)
    rows = dataset(PAIRS["python"]).map(
        lambda row: tokenizer(row["utterance"], text_target=row["target"])
    )
    decoded = []

    def compute_metrics(prediction):
        decoded.append(tokenizer.batch_decode(prediction.predictions, source=texts))
        assert tokenizer.batch_decode(prediction.label_ids, source=texts) == list(targets)
        return {"right": sum(map(str.__eq__, decoded[-1], targets))}

    arguments = transformers.Seq2SeqTrainingArguments(
        tmp_path,
        predict_with_generate=True,
        learning_rate=0.02,
        max_steps=10,
        per_device_eval_batch_size=4,
        use_cpu=True,
        report_to=[],
    )
    trainer = transformers.Seq2SeqTrainer(
        model,
        arguments,
        train_dataset=rows,
        eval_dataset=rows,
        processing_class=tokenizer,
        compute_metrics=compute_metrics,
    )
    before = trainer.evaluate()
    assert decoded[0] == tokenizer.batch_decode(
        model.generate(**tokenizer(texts, return_tensors="pt")), source=texts
    )
    assert before["eval_right"] == 0
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.8 * before["eval_loss"]
    assert load_pipeline(tmp_path / "checkpoint-10").model.generation_config.max_length == 16


def test_muon_moves_matrices_as_torchs_does_and_the_rest_as_adamw():
    torch.manual_seed(0)
    ours = [torch.nn.Parameter(torch.randn(shape)) for shape in [(64, 40), (7,)]]
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    groups = [{"params": [p], "muon": p.ndim == 2, "lr": 0.1} for p in ours]
    optimizers = [
        AdamWithMuon(groups, weight_decay=0.1),
        torch.optim.Muon(theirs[:1], lr=0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(theirs[1:], lr=0.1, weight_decay=0.1, betas=(0.9, 0.98)),
    ]
    for _ in range(3):
        for one, other in zip(ours, theirs, strict=True):
            one.grad = torch.randn_like(one)
            other.grad = one.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for one, other, first in zip(ours, theirs, start, strict=True):
        assert (one - other).norm() < 0.03 * (other - first).norm()
