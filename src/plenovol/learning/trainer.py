"""Train a network, ours or a user's, resumably, and export it."""

import hashlib
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields, replace
from pathlib import Path
from time import perf_counter
from typing import Any, get_args

import numpy as np
import torch

from plenovol.errors import InputError
from plenovol.learning.checkpoint import Record, State, weight_names
from plenovol.learning.curves import write_curves
from plenovol.learning.export import export, load_weights, read_weights
from plenovol.learning.optimisers import optimiser_for
from plenovol.learning.registry import Network, find_network
from plenovol.learning.settings import Settings, TrainingDevice
from plenovol.learning.task import Batch, Task, Tensors
from plenovol.rendering.models import ModelInfo, load_model
from plenovol.support import checks
from plenovol.support.atomic import check_writable
from plenovol.support.progress import progress
from plenovol.support.resources import core_count

CHECKPOINT_SECONDS = 60
_SETTINGS = {field.name for field in fields(Settings)}


def train(
    network: Network | str | Callable[..., Any],
    data: str | Path,
    output: str | Path,
    *,
    regime: str | None = None,
    start: str | Path | None = None,
    device: TrainingDevice = "auto",
    threads: int | None = None,
    minutes: float | None = None,
    validate_every: int | None = None,
    report: Callable[[str], None] = lambda line: None,
    **overrides: Any,
) -> Record:
    """Train a network, and export the weights that validated best.

    A checkpoint and curves are kept beside `output`, and the same call resumes from them. On the CPU, with the same
    `threads`, it ends with the very weights of an unbroken run. `steps` may be raised, which stretches the schedule.

    Args:
        network: A key of `registry.NETWORKS`, or your own: a `torch.nn.Module`, a class or function that makes one, a
            subclass of `Task`, or any of those as "FILE.py:NAME" or "package.module:NAME".
        data: A data set or, for the single-image networks, photographed light fields.
        output: The ONNX file to write.
        regime: The network's set of default settings: "modern" (the default) or "paper".
        start: A model to fine-tune.
        device: "cpu", "cuda", or "auto" for a GPU if PyTorch sees one.
        threads: CPU threads: by default, one for each core.
        minutes: Stop after this long, and export the best weights so far.
        validate_every: Steps between validations: by default, a tenth of the run, up to 1000.
        report: Is given a line at every validation.
        **overrides: Fields of `Settings` that replace the regime's, or the task's own `options`.
    """
    network, output, origin = find_network(network), Path(output), None if start is None else Path(start)
    running: dict[str, Any] = {
        "device": device,
        "threads": threads,
        "minutes": minutes,
        "validate_every": validate_every,
    }
    settings = check_request(network, output, regime=regime, start=origin, **running, **overrides)
    threads, deadline = threads or core_count(), perf_counter() + 60 * (minutes or math.inf)
    interval = validate_every or max(1, min(settings.steps // 10, 1000))
    torch.set_num_threads(threads)
    torch.manual_seed(settings.seed)
    task = network.task(Path(data), settings, **_data_options(overrides))
    task.suit_weights(read_weights(origin) if origin else weight_names(_checkpoint_of(output)))
    if origin:
        load_weights(origin, task.module)

    identity = asdict(settings) | {"network": network.name, "data": task.data_identity, "start": _digest(origin)}
    del identity["steps"]
    run = _Run(task, Record(identity), output, _choose_device(device), report)
    try:
        run.advance(interval, deadline, threads)
    except torch.OutOfMemoryError:
        raise InputError("the GPU is out of memory: lower the batch, patch or width") from None
    except _Diverged:
        record, advice = run.state.record, "start again with a lower rate"
        if record.best_step:
            run.export_best(kept := output.with_suffix(".best.onnx"))  # `output` would pass for a finished run's
            advice = f"go on with a lower rate from {kept}, which has the weights of step {record.best_step}"
        raise InputError(f"training diverged at step {record.step + 1}: {advice}") from None
    run.export_best(output)
    return run.state.record


def check_request(
    network: Network | str | Callable[..., Any],
    output: Path,
    *,
    regime: str | None = None,
    start: Path | None = None,
    device: TrainingDevice = "auto",
    threads: int | None = None,
    minutes: float | None = None,
    validate_every: int | None = None,
    **overrides: Any,
) -> Settings:
    """Refuse what `train` would with the same arguments, before any data is needed. Returns its settings."""
    if output.suffix != ".onnx":
        raise InputError(f"the model's name must end in .onnx, not {output.name!r}")
    check_writable(output)
    if output.is_dir():
        raise InputError(f"cannot write {output}: it is a folder")
    if output.exists() and not _checkpoint_of(output).exists():
        raise InputError(f"{output} exists, with no checkpoint to resume from: choose another output, or delete it")
    _choose_device(device)
    for name, value, most in (("threads", threads, 1024), ("the steps between validations", validate_every, 10**9)):
        if value is not None:
            checks.count(name, value, most)
    if minutes is not None:
        checks.positive("minutes", minutes)
    network, task = find_network(network)
    regimes = task.regimes
    regime = regime or next(iter(regimes))
    checks.choice(f"regime for {network}", regime, regimes)
    if start:
        if start.resolve() == output.resolve():
            raise InputError(f"fine-tuning would overwrite {start}: choose another output")
        info = load_model(start).info
        if info.network != network:
            raise InputError(f"cannot start from {start}: its network is {info.network}, not {network}")
        for name in ("width", "depth"):
            if overrides.setdefault(name, fixed := info.training.get(name)) != fixed:
                raise InputError(f"cannot start from {start} with another {name}: its own is {fixed}")
    if unknown := _data_options(overrides).keys() - task.options:
        raise InputError(f"--{min(unknown).replace('_', '-')} does not apply to the network {network}")
    return replace(regimes[regime], **{name: overrides[name] for name in overrides.keys() & _SETTINGS})


def _data_options(overrides: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in overrides.items() if name not in _SETTINGS}


def _checkpoint_of(output: Path) -> Path:
    return output.with_suffix(".checkpoint.npz")


class _Diverged(Exception):
    """The gradient is no longer finite."""


class _Run:
    def __init__(
        self, task: Task, record: Record, output: Path, device: torch.device, report: Callable[[str], None]
    ) -> None:
        self.task, self.settings, self.output, self.device, self.report = task, task.settings, output, device, report
        self.checkpoint = _checkpoint_of(output)
        self.state = State(record, task.module.to(device), optimiser_for(task.module, task.settings))
        if self.checkpoint.exists():
            self.state.restore(self.checkpoint)
            report(f"resuming from step {self.state.record.step} in {self.checkpoint}")
        else:
            self._validate()  # so that fine-tuning never ends worse than it began

    def advance(self, interval: int, deadline: float, threads: int) -> None:
        record, steps = self.state.record, self.settings.steps
        saved = last = perf_counter()
        with progress("Training", max(steps - record.step, 0)) as advance:
            for batch in self._batches(range(record.step, steps), threads):
                self._step(batch)
                advance()
                now = perf_counter()
                record.seconds, last = record.seconds + now - last, now
                if record.step % interval == 0 or record.step == steps:
                    self._validate()
                if now > min(deadline, saved + CHECKPOINT_SECONDS) or record.step == steps:
                    self.state.save(self.checkpoint)
                    write_curves(record.curves, self.output)
                    saved = perf_counter()
                if now > deadline:
                    break
        if record.curves[-1]["step"] != record.step:
            self._validate()  # after the checkpoint, so that a resumed run does not see it

    def export_best(self, path: Path) -> None:
        task, record = self.task, self.state.record
        task.module.load_state_dict(self.state.best)
        outcome = {"steps_run": record.step, "best_step": record.best_step, "loss": record.best_loss}
        network, training = record.identity["network"], asdict(self.settings) | outcome
        info = ModelInfo(network=network, kind=task.kind, rig=task.rig, details=task.details, training=training)
        export(task.graph(), info, path)

    def _batches(self, steps: range, threads: int) -> Iterator[Batch]:
        def draw(step: int) -> Batch:
            return self.task.batch(np.random.default_rng([self.settings.seed, step]))

        if self.device.type == "cpu":
            yield from map(draw, steps)
            return
        with ThreadPoolExecutor(threads) as pool:  # the cores are free to keep the GPU fed
            ahead = deque(pool.submit(draw, step) for step in steps[:threads])
            for step in steps[threads:]:
                ahead.append(pool.submit(draw, step))
                yield ahead.popleft().result()
            yield from (future.result() for future in ahead)

    def _losses(self, batch: Batch) -> Tensors:
        return self.task.losses({name: torch.tensor(array, device=self.device) for name, array in batch.items()})

    def _step(self, batch: Batch) -> None:
        record, optimiser = self.state.record, self.state.optimiser
        torch.manual_seed(self.settings.seed + record.step)
        self.task.module.train()
        losses = self._losses(batch)
        optimiser.zero_grad()
        losses["loss"].backward()
        norm = torch.nn.utils.clip_grad_norm_(self.task.module.parameters(), self.settings.clip or math.inf)
        if not torch.isfinite(norm):
            raise _Diverged
        optimiser.param_groups[0]["lr"] = self.settings.rate_at(record.step)
        optimiser.step()
        record.step += 1
        for name, value in losses.items():
            record.sums[name] = record.sums.get(name, 0.0) + value.item()

    def _validate(self) -> None:
        record = self.state.record
        self.task.module.eval()
        with torch.no_grad():
            scores = [self._losses(batch) for batch in self.task.validation()]
        row: dict[str, float] = {"step": record.step, "seconds": round(record.seconds, 1)}
        for name, total in record.sums.items():
            row[f"training_{name}"] = total / (record.step - record.curves[-1]["step"])
        row |= {f"validation_{name}": float(np.mean([score[name].item() for score in scores])) for name in scores[0]}
        record.curves.append(row)
        record.sums = {}
        if row["validation_loss"] < record.best_loss:
            record.best_step, record.best_loss = record.step, row["validation_loss"]
            self.state.best = {name: tensor.clone() for name, tensor in self.task.module.state_dict().items()}
        losses = ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in row.items() if "_" in name)
        self.report(f"step {record.step} of {self.settings.steps}, {record.seconds:.0f} s: {losses}")


def _choose_device(device: TrainingDevice) -> torch.device:
    checks.choice("device", device, get_args(TrainingDevice))
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch sees no NVIDIA GPU: use the device cpu, or install a CUDA build of PyTorch")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def _digest(path: Path | None) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12] if path else None
