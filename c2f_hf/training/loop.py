"""The training loop: an optimizer, a running average of the weights, and the best average kept."""

import copy
import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor, nn
from tqdm.auto import tqdm

from ..errors import InputError
from ..structured import SPIGOT, StructuredArgmax
from .defaults import RELIABLE_VALIDATION
from .optimizer import AdamWithMuon, parameter_groups
from .output import OutputFolder, SavedState
from .processes import deferred_signals, on_main
from .task import Task
from .trees import Joint

logger = logging.getLogger(__name__)

_WARM_UP = 0.05  # share of the run
_AVERAGED = 0.1  # the average spans about this share of the steps so far
_MAX_GRADIENT_NORM = 5.0
_NEW_ROW_PACE = 10  # untrained rows of a trained model learn this much faster than the rest
_WORTH_TELLING = 0.1  # minutes that are left
_EVALUATIONS = 15  # in a run, roughly


@dataclass(frozen=True)
class Schedule:
    seed: int
    num_train_epochs: int
    optim: str
    learning_rate: float
    encoder_learning_rate: float | None
    tree_learning_rate: float | None
    weight_decay: float
    per_device_train_batch_size: int
    gradient_accumulation_steps: int
    early_stopping_patience: int
    save_steps: int | None


@dataclass
class Progress:
    epoch: int = 0  # epochs finished
    batch: int = 0  # batches finished in the current epoch
    step: int = 0
    loss_sum: float = 0.0  # over the rows of the current epoch
    best_score: float = -1.0
    best_epoch: int = 0
    evaluations_without_gain: int = 0
    seconds: float = 0.0
    log: list[dict[str, Any]] = field(default_factory=list)


class Interrupted(KeyboardInterrupt):
    """Training was stopped by a signal, and has saved its state."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class Loop:
    """Each step depends only on the saved tensors and the step's number, so resuming is exact."""

    def __init__(
        self, task: Task, schedule: Schedule, accelerator: Accelerator, output: OutputFolder | None
    ) -> None:
        """With no `output` nothing is saved or reported, and the result is in `best`."""
        self.task, self.schedule = task, schedule
        self.accelerator, self.output = accelerator, output
        self.progress, self._folder = Progress(), task.args.output_dir
        self.model = task.model.to(accelerator.device).train()
        self.average = copy.deepcopy(self.model).eval().requires_grad_(False)
        self.best = copy.deepcopy(self.average).cpu()
        rates = schedule.learning_rate, schedule.encoder_learning_rate, schedule.tree_learning_rate
        groups = parameter_groups(self.model, schedule.optim, *rates)
        optimizer = AdamWithMuon(
            groups, schedule.weight_decay, accelerator.mixed_precision == "bf16"
        )
        joint = Joint(task, task.splits.treebank) if task.splits.treebank else None
        self.feed: Any = joint or task
        self.wrapped, self.optimizer = accelerator.prepare(joint or self.model, optimizer)
        self.parts = accelerator.num_processes * schedule.gradient_accumulation_steps
        self.batch_size = schedule.per_device_train_batch_size * self.parts
        for module in self.model.modules():
            if isinstance(module, StructuredArgmax) and isinstance(module.estimator, SPIGOT):
                module.estimator.loss_scale = self._row_weight
        # No score tells its epochs apart, and each save would write the encoder again.
        self._is_saved_last = not task.splits.validation and task.args.freeze_encoder
        self._clock = time.monotonic()

    def _row_weight(self) -> float:
        """The factor on a row's loss, which SPIGOT undoes so that the batch's size can't matter."""
        scaler = self.accelerator.scaler
        return (
            (scaler.get_scale() if scaler else 1) * self.accelerator.num_processes / self.batch_size
        )

    def run(self, saved: SavedState | None) -> Progress:
        """Train to the end, leaving the best weights in the output folder."""
        if saved is not None:
            self._restore(saved)
            logger.info("Resuming at step %d", self.progress.step)
        progress, schedule = self.progress, self.schedule
        bar = tqdm(
            total=schedule.num_train_epochs,
            initial=progress.epoch,
            bar_format="{percentage:3.0f}%|{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}]",
            disable=None if self.accelerator.is_main_process else True,
        )
        with bar, deferred_signals() as signals:
            while progress.epoch < schedule.num_train_epochs and not self._out_of_patience():
                batches = self.feed.plan_epoch(self.batch_size, schedule.seed, progress.epoch)
                for rows in batches[progress.batch :]:
                    epochs_done = progress.epoch + (progress.batch + 0.5) / len(batches)
                    signal_number = self._step(
                        rows, epochs_done / schedule.num_train_epochs, signals
                    )
                    bar.update(epochs_done - bar.n)
                    is_due = schedule.save_steps and progress.step % schedule.save_steps == 0
                    if is_due or signal_number:
                        self._save()
                    if signal_number:
                        raise Interrupted(
                            f"stopped at step {progress.step} and saved in {self._folder}: "
                            "run the same command with --resume to continue",
                            signal_number,
                        )
                with tqdm.external_write_mode():
                    self._end_epoch(rows=sum(map(len, batches)))
            bar.update(progress.epoch - bar.n)
        self._on_main(self._export)
        return progress

    def _out_of_patience(self) -> bool:
        return 0 < self.schedule.early_stopping_patience <= self.progress.evaluations_without_gain

    def _step(self, rows: list[int], done: float, signals: list[int]) -> int:
        """One update. Returns the number of a signal that any process has received, or 0."""
        accelerator, progress = self.accelerator, self.progress
        loss = self.accumulate_gradients(rows)
        norm = accelerator.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
        shared = torch.tensor([[loss, signals[0] if signals else 0]], device=accelerator.device)
        losses, received = accelerator.gather(shared).unbind(-1)
        # Under fp16 an overflowing gradient is routine: the scaler skips that step.
        if not (losses.isfinite().all() and (accelerator.scaler or norm.isfinite())):
            raise InputError(
                f"the loss is not finite at step {progress.step + 1}, so training stopped; what is "
                f"saved in {self._folder} is from before that. Try a lower --learning-rate"
            )

        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        new = [
            self.model.get_parameter(name).data[row:] for name, row in self.task.new_rows.items()
        ]
        before = [part.clone() for part in new]
        self.optimizer.step()
        for part, start in zip(new, before, strict=True):
            part.add_(part - start, alpha=_NEW_ROW_PACE - 1)
        self.optimizer.zero_grad()
        progress.step += 1
        progress.batch += 1
        progress.loss_sum += losses.sum().item()
        for average, weight in zip(self.average.parameters(), self.model.parameters(), strict=True):
            if weight.requires_grad:
                average.lerp_(weight.detach(), min(1.0, 1 / (_AVERAGED * progress.step)))
        return int(received.max())

    def accumulate_gradients(self, rows: list[int]) -> float:
        """Backpropagate this process's share of a global batch, and return its summed loss.

        Every row weighs 1 / batch size, however the batch is divided.
        """
        accelerator, total = self.accelerator, 0.0
        parts = range(accelerator.process_index, self.parts, accelerator.num_processes)
        for part in parts:
            seed = np.random.SeedSequence([self.schedule.seed, self.progress.step, part])
            torch.manual_seed(int(seed.generate_state(1)[0]))
            share = rows[part :: self.parts]
            # A process with no row still has to take part in the exchange of gradients.
            batch = self.feed.collate(share or rows[:1])
            with nullcontext() if part == parts[-1] else accelerator.no_sync(self.wrapped):
                output = self.wrapped(
                    **{name: value.to(accelerator.device) for name, value in batch.items()}
                )
                loss = output["loss"] * len(share)
                accelerator.backward(loss * accelerator.num_processes / self.batch_size)
            total += loss.item()
        return total

    def _end_epoch(self, rows: int) -> None:
        progress, epochs = self.progress, self.schedule.num_train_epochs
        entry = {
            "epoch": progress.epoch + 1,
            "step": progress.step,
            "loss": progress.loss_sum / rows,
        }
        progress.epoch, progress.batch, progress.loss_sum = progress.epoch + 1, 0, 0.0
        progress.log.append(entry)
        if (epochs - progress.epoch) % math.ceil(epochs / _EVALUATIONS) == 0:
            score, examples = self._evaluate()
            if examples:
                entry |= {f"eval_{self.task.metric}": round(score, 2), "eval_examples": examples}
            gained = score > progress.best_score or score == progress.best_score == 0
            progress.evaluations_without_gain = (
                0 if gained else progress.evaluations_without_gain + 1
            )
            tied = score >= progress.best_score - _noise(score, progress.best_score, examples)
            if gained or (tied and not self.task.prefers_earlier):
                progress.best_score = max(score, progress.best_score)
                progress.best_epoch = progress.epoch
                self.best.load_state_dict(self.average.state_dict())
            self._save()
            if progress.best_epoch == progress.epoch and not self._is_saved_last:
                self._on_main(self._export)
            validation = f", validation {self.task.metric} {score:.1f}%" * bool(examples)
            minutes = progress.seconds / 60 * (epochs / progress.epoch - 1)
            left = f"; about {minutes:.1f} min left" * (minutes >= _WORTH_TELLING)
            level = logging.INFO if self.output else logging.DEBUG
            logger.log(
                level,
                "Epoch %d/%d: loss %.3f%s",
                progress.epoch,
                epochs,
                entry["loss"],
                validation + left,
            )
        if self.output:
            self.accelerator.log(entry, step=progress.step)

    def _evaluate(self) -> tuple[float, int]:
        """The average's validation score, and what it is out of. Each process decodes its share."""
        rows = range(
            self.accelerator.process_index,
            len(self.task.splits.validation),
            self.accelerator.num_processes,
        )
        self.task.forget_private(self.average)
        counts = gather_object([self.task.count_correct(self.average, rows)])
        correct, examples = map(sum, zip(*counts, strict=True))
        return 100 * correct / max(examples, 1), examples

    def _on_main(self, action: Callable[[OutputFolder], None]) -> None:
        if output := self.output:
            on_main(self.accelerator, lambda: action(output))

    def _export(self, output: OutputFolder) -> None:
        output.write(lambda folder: self.task.save(self.best, folder))
        output.save_log(self.progress.log)

    def _all_models(self) -> nn.Module:
        return nn.ModuleDict({"model": self.model, "average": self.average, "best": self.best})

    def _save(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._clock
        self._clock = now

        def save(output: OutputFolder) -> None:
            tensors = self._all_models().state_dict()
            for name, parameter in self.model.named_parameters():
                moments = self.optimizer.state.get(parameter, {})
                tensors |= {f"optimizer.{name}.{key}": value for key, value in moments.items()}
            scaler = self.accelerator.scaler
            progress = asdict(self.progress) | {"scaler": scaler.state_dict() if scaler else None}
            # Copies, because on a GPU an LSTM's weights share storage, which safetensors refuses.
            output.save_state(
                SavedState({k: v.to("cpu", copy=True) for k, v in tensors.items()}, progress)
            )
            output.save_log(self.progress.log)

        self._on_main(save)

    def _restore(self, saved: SavedState) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        # A run's id follows from its settings, so a state needn't hold it.
        weights = {k: v for k, v in self._all_models().state_dict().items() if "run_id" in k}
        names = {parameter: name for name, parameter in self.model.named_parameters()}
        ordered = (p for group in self.optimizer.param_groups for p in group["params"])
        indices = {f"optimizer.{names[p]}": index for index, p in enumerate(ordered)}
        for name, tensor in saved.tensors.items():
            owner, _, key = name.rpartition(".")
            if owner in indices:
                moments.setdefault(indices[owner], {})[key] = tensor
            else:
                weights[name] = tensor
        self._all_models().load_state_dict(weights)
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        progress = dict(saved.progress)
        if scaler := progress.pop("scaler"):
            self.accelerator.scaler.load_state_dict(scaler)
        self.progress = Progress(**progress)


def _noise(score: float, best: float, examples: int) -> float:
    """The gap that counts as a tie: two standard errors, if the validation set is small."""
    if not 0 < examples < RELIABLE_VALIDATION:
        return 0.0
    mean = (score + max(best, 0)) / 2
    return 2 * math.sqrt(mean * (100 - mean) / examples)
