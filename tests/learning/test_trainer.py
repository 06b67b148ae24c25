import csv
import json
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pytest
import torch
from PIL import Image

from plenovol import InputError
from plenovol.cli.main import run
from plenovol.learning import trainer
from plenovol.learning.datasets.make import make_dataset
from plenovol.learning.registry import find_network
from plenovol.learning.settings import Settings
from plenovol.rendering.models import load_model


@pytest.fixture
def no_curves(monkeypatch):
    monkeypatch.setattr(trainer, "write_curves", lambda *_: None)


@pytest.mark.parametrize("regime", ["modern", "paper"])
def test_a_stopped_or_killed_run_ends_with_the_same_model(regime, train, tmp_path, monkeypatch, no_curves):
    def interrupt(line):
        if line.startswith("step 4"):
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    whole, broken, options = tmp_path / "whole.onnx", tmp_path / "broken.onnx", {"regime": regime, "steps": 6}
    unbroken = train(whole, **options)
    assert train(broken, minutes=1e-9, **options).step == 1
    with pytest.raises(KeyboardInterrupt):
        train(broken, report=interrupt, **options)
    lines = []
    resumed = train(broken, report=lines.append, **options)

    assert lines[0].startswith("resuming from step 3")
    assert whole.read_bytes() == broken.read_bytes()
    assert [row | {"seconds": 0} for row in resumed.curves] == [row | {"seconds": 0} for row in unbroken.curves]
    with np.load(tmp_path / "whole.checkpoint.npz") as first, np.load(tmp_path / "broken.checkpoint.npz") as second:
        assert any(name.startswith("optimiser") for name in first)
        for name in set(first) - {"record"}:
            np.testing.assert_array_equal(first[name], second[name])


def test_the_papers_regime_is_as_published():
    settings = find_network("angular-edsr").task.regimes["paper"]
    assert (settings.patch, settings.clip, settings.steps * settings.batch) == (128, 0.4, 50 * 2000 * 4)
    optimiser = trainer.optimiser_for(torch.nn.Linear(1, 1), settings)
    assert optimiser.defaults.items() >= {"nesterov": True, "momentum": 0.9, "weight_decay": 1e-4, "lr": 0.1}.items()
    peer = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimiser, 6, 2)
    for epoch in range(50):
        assert settings.rate_at(1000 * epoch) == settings.rate_at(1000 * epoch + 999)
        assert settings.rate_at(1000 * epoch) == pytest.approx(peer.get_last_lr()[0])
        optimiser.step()
        peer.step()


def test_the_modern_rate_warms_up_and_fades_out():
    rates = np.array([Settings(1, 1, steps=1000).rate_at(step) for step in range(1000)])
    assert rates.argmax() == 49
    assert 0 < rates[-1] < 1e-3 * rates.max()


def test_the_model_has_the_weights_that_validated_best(model_file):
    with model_file.with_suffix(".curves.csv").open() as file:
        losses = {int(row["step"]): float(row["validation_loss"]) for row in csv.DictReader(file)}
    info = load_model(model_file).info
    assert list(losses) == [0, 2, 4]
    assert info.training["loss"] == losses[info.training["best_step"]] == min(losses.values()) < losses[0]
    assert (info.network, info.rig.rows, info.rig.columns, info.rig.parallel) == ("stacked-edsr", 3, 4, False)
    assert Image.open(model_file.with_suffix(".curves.png")).width > 100
    assert b"plenovol/" not in model_file.read_bytes(), "no paths"


def test_fine_tuning_starts_from_the_model_and_never_ends_worse(train, model_file, tmp_path, no_curves):
    record = train(tmp_path / "tuned.onnx", "stacked-edsr", start=model_file, rate=1e-12)
    assert record.curves[0]["validation_loss"] == pytest.approx(load_model(model_file).info.training["loss"])
    assert record.best_loss <= record.curves[0]["validation_loss"]


def test_one_command_fine_tunes_on_a_volume(volume, model_file, tmp_path, capsys, no_curves):
    nibabel.Nifti1Image(volume.data, volume.world_from_voxel).to_filename(tmp_path / "Jane Doe.nii")
    options = ["--fields", "2", "--size", "24x20", "--steps", "3", "--batch", "2", "--threads", "1"]
    paths = ["--from", model_file, "--volume", tmp_path / "Jane Doe.nii", "-o", tmp_path / "mine.onnx"]
    assert run(["train", *options, *map(str, paths)]) == 0
    info = load_model(tmp_path / "mine.onnx").info
    assert (info.network, info.training["width"], info.rig.rows, info.rig.columns) == ("stacked-edsr", 4, 3, 4)
    assert info.training["best_step"] > 0
    assert "Doe" not in capsys.readouterr().out
    assert not any(b"Doe" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.fixture
def resumable(model_file, tmp_path, train):
    """A copy of a finished run's checkpoint, and a way to go on from it."""
    path = Path(shutil.copy(model_file.with_suffix(".checkpoint.npz"), tmp_path))
    return path, lambda **options: train(tmp_path / model_file.name, "stacked-edsr", regime="paper", **options)


def test_a_run_can_be_lengthened_but_not_changed(resumable, volume, tmp_path, no_curves):
    checkpoint, resume = resumable
    before = checkpoint.read_bytes()
    other = make_dataset(tmp_path / "other", [volume], train=1, validation=1, test=0, grid=(3, 4), size=(16, 16))
    for change, message in [
        ({"seed": 1}, "seed 0, not 1"),
        ({"width": 5}, "width 4"),
        ({"data": other.folder}, "data"),
    ]:
        with pytest.raises(InputError, match=message):
            resume(**change)
    assert checkpoint.read_bytes() == before
    assert [row["step"] for row in resume(steps=6).curves] == [0, 2, 4, 6]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_bad_checkpoints_are_refused_and_never_unpickled(resumable, tmp_path):
    checkpoint, resume = resumable
    whole, arrays = checkpoint.read_bytes(), dict(np.load(checkpoint))
    newer = json.dumps(json.loads(arrays["record"].tobytes()) | {"version": 2}).encode()
    np.savez(checkpoint, **arrays | {"record": np.frombuffer(newer, np.uint8)})
    with pytest.raises(InputError, match="version 2"):
        resume()
    np.savez(checkpoint, **arrays | {"best/extra": np.array([Trap(tmp_path / "ran")])})
    with pytest.raises(InputError):
        resume()
    assert not (tmp_path / "ran").exists()
    checkpoint.write_bytes(whole[:-100])
    with pytest.raises(InputError, match="damaged"):
        resume()


def test_divergence_is_reported_and_writes_no_model(train, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        train(tmp_path / "model.onnx", regime="paper", rate=1e30)
    assert not list(tmp_path.glob("*.onnx"))


def test_a_run_that_diverges_late_leaves_its_best_weights_to_go_on_from(train, tmp_path, monkeypatch):
    rate_at, kept = Settings.rate_at, tmp_path / "model.best.onnx"
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"diverged.*model\.best\.onnx.*step 3$"):
        patch.setattr(Settings, "rate_at", lambda self, step: rate_at(self, step) if step < 3 else 1e30)
        train(tmp_path / "model.onnx", "stacked-edsr", regime="paper", steps=100, validate_every=3)
    assert not (tmp_path / "model.onnx").exists()
    record = train(tmp_path / "again.onnx", "stacked-edsr", regime="paper", start=kept, rate=0.01)
    assert record.curves[0]["validation_loss"] == pytest.approx(load_model(kept).info.training["loss"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--network unet", "unknown network 'unet'"),
        ("", "name a --network"),
        ("--network direct3d --regime quick", "choose from modern, paper"),
        ("--network direct3d --steps 0", "steps must be"),
        ("--network direct3d --threads 0", "threads must be"),
        ("--network direct3d --rate nan", "rate must be"),
        ("--network direct3d --size 64", "--size applies to --volume"),
        ("--network direct3d --data .", "not a data set"),
        ("--network direct3d -o model.pt", "must end in .onnx"),
        ("--network direct3d -o {model}.missing/model.onnx", "does not exist"),
        ("--network direct3d --from {model}", "its network is stacked-edsr"),
        ("--from {model} --width 5", "another width: its own is 4"),
        ("--from {model} --depth 2", "another depth: its own is 1"),
        ("--from {model} -o {model}", "would overwrite"),
        ("--network direct3d -o precious.onnx", "no checkpoint"),
        ("--network stacked-edsr --width 1024 --batch 4096 --depth 8", "GB of memory"),
    ],
)
def test_bad_requests_get_one_line(options, message, dataset, model_file, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("precious.onnx").write_text("keep")
    words = [word.format(model=model_file) for word in options.split()]
    assert run(["train", "--data", str(dataset.folder), "-o", "new.onnx", *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"precious.onnx": "keep"}
