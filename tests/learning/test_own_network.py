"""A researcher's own module, Task and ONNX file."""

import csv
import sys
from pathlib import Path

import nibabel
import numpy as np
import onnx
import pytest
import torch
from rendering.props import cloud_scene, oblique_camera
from test_docs import ROOT, examples, words_of

import plenovol as pv
from plenovol.cli.main import run
from plenovol.learning import trainer
from plenovol.learning.task import Graph, Task
from plenovol.rendering.methods import own_networks

RIG = pv.Rig.grid(oblique_camera(), 3, 4, 3)
SHORTER = {"dataset": "--size 32 --train 2 --validation 1 --test 2", "train": "--steps 4", "render": "--size 32"}


@pytest.fixture(autouse=True)
def no_curves(monkeypatch):
    monkeypatch.setattr(trainer, "write_curves", lambda *_: None)


@pytest.fixture(scope="module")
def renderer():
    return pv.Renderer(cloud_scene(), device="cpu")


def foreign(path, inputs, body):
    """An ONNX file that neither PyTorch nor plenovol wrote."""
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> g ({inputs}) => {body}'), path)
    return path


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_walk_through(volume, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    nibabel.Nifti1Image(volume.data, volume.world_from_voxel).to_filename("scan.nii")
    module, *commands, loop = examples(ROOT / "docs/guides/own-network.md")
    Path("mine.py").write_text(module)
    for words in (words_of(line.replace("scan/", "scan.nii")) for line in commands):
        assert run([*words, *SHORTER.get(words[0], "").split()]) == 0, words
    exec(loop, {})
    del sys.modules["mine"]

    scores = {row["method"]: float(row["psnr"]) for row in csv.DictReader(Path("scores.csv").read_text().splitlines())}
    assert scores["copy"] < scores["mine.onnx"] == pytest.approx(scores["warp"], abs=1)
    assert scores["mine.onnx"] != scores["warp"]
    assert pv.load_light_field("field.npz").method == "learned" and "loop.onnx" in capsys.readouterr().out
    assert tmp_path.name.encode() not in Path("mine.onnx").read_bytes()


def test_a_model_that_passes_the_warp_on_gives_the_method_warp(renderer, tmp_path):
    shape = "float[1, 3, 4, 3, y, x]"
    path = foreign(tmp_path / "same.onnx", f"{shape} warped", f"({shape} out) {{ out = Identity(warped) }}")
    assert np.array_equal(renderer.render(RIG, "learned", model=path).views, renderer.render(RIG, "warp").views)
    with pytest.raises(pv.InputError, match=r"takes warped of shape \[1, 3, 4, 3, any, any\], not \[1, 2, 2, 3, 32"):
        renderer.render(pv.Rig.grid(RIG.camera, 2, 2), "learned", model=path)


@pytest.mark.parametrize(
    ("name", "result", "cause"),
    [
        ("reference", "(float[1, 3, y, x] out) { out = Identity(reference) }", r"not \[1, 3, 4, 3, 32, 40\]"),
        ("reference", "(int64[4] out) { out = Shape(reference) }", "tensors of floats"),
        ("picture", "(float[1, 3, y, x] out) { out = Identity(picture) }", "any of warped, reference, disparity"),
        ("image", "(float[1, 3, y, x] out) { out = Identity(image) }", "cannot serve the method learned"),
    ],
)
def test_a_model_that_breaks_the_contract_is_told_how(renderer, tmp_path, name, result, cause):
    with pytest.raises(pv.InputError, match=cause):
        renderer.render(RIG, "learned", model=foreign(tmp_path / "bad.onnx", f"float[1, 3, y, x] {name}", result))


class Mixer(torch.nn.Module):
    """Uses every input, in another order than the contract lists them."""

    reach = 1

    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Conv2d(4, 3, 3, padding=1)

    def forward(self, disparity, warped, reference):
        return warped + self.mix(torch.cat([reference, disparity], 1))[:, None, None] / 4


def test_a_module_meets_the_same_inputs_in_the_data_set_and_in_use(dataset, train, volume, tmp_path, monkeypatch):
    train(tmp_path / "mixer.onnx", module := Mixer(), width=32, depth=4)
    item, tensors = dataset.split("train")[0], pv.LightFieldDataset(dataset.folder)[0]
    with torch.no_grad():
        views = module(*(tensors[name][None] for name in ("disparity", "warped", "reference")))[0]
    monkeypatch.setattr(own_networks, "_TILE", 16)
    look = pv.choose_look(volume)
    scene = pv.Scene(volume, look.transfer, look.lighting, clip_planes=item.record.clip_planes)
    field = pv.Renderer(scene, device="cpu").render(item.rig, "learned", model=tmp_path / "mixer.onnx")
    assert np.abs(255 * views.clamp(0, 1).movedim(2, -1).numpy() - field.views).max() < 0.51


def test_patches_for_pytorch_are_crops_that_follow_its_seed(dataset):
    whole, item = pv.LightFieldDataset(dataset.folder)[1], dataset.split("train")[1]
    assert np.array_equal(np.rint(255 * whole["truth"].movedim(2, -1).numpy()), item.field().views)
    seen = np.isfinite(item.patch().disparity())
    assert (
        np.allclose(whole["disparity"][0][seen], item.patch().disparity()[seen]) and whole["disparity"].isfinite().all()
    )
    patches = pv.LightFieldDataset(dataset.folder, patch=16)
    for seed in range(4):
        torch.manual_seed(seed)
        left, top = int(torch.randint(25, ())), int(torch.randint(13, ()))
        torch.manual_seed(seed)
        patch = patches[1]
        for name in ("truth", "reference", "opacity"):
            assert torch.equal(patch[name], whole[name][..., top : top + 16, left : left + 16])
        assert (patch["warped"] - whole["warped"][..., top : top + 16, left : left + 16]).abs().mean() < 1e-3
    for options, cause in (({"patch": 29}, "patch"), ({"keys": ["views"]}, "key"), ({"split": "test"}, "no light")):
        with pytest.raises(pv.InputError, match=cause):
            pv.LightFieldDataset(dataset.folder, **options)


class Halving(Task):
    """Learns, from no data set, that disparity is half of red."""

    kind = "disparity"

    def __init__(self, data, settings):
        super().__init__(data, settings)
        self.module = torch.nn.Conv2d(3, 1, 1)

    def batch(self, random):
        return {"image": random.random((4, 3, 4, 4), np.float32)}

    def validation(self):
        return [self.batch(np.random.default_rng(0))]

    def losses(self, batch):
        return {"loss": (self.module(batch["image"]) - batch["image"][:, :1] / 2).square().mean()}

    def graph(self):
        return Graph(self.module, {"image": torch.zeros(1, 3, 4, 4)}, ("disparity",))


def test_a_task_of_ones_own_trains_with_muon_and_resumes_exactly(train, tmp_path):
    options = {"steps": 150, "rate": 0.2, "optimiser": "muon", "validate_every": 50}
    train(tmp_path / "whole.onnx", Halving, **options)
    assert train(tmp_path / "broken.onnx", Halving, minutes=1e-9, **options).step == 1
    train(tmp_path / "broken.onnx", Halving, **options)
    assert (tmp_path / "broken.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    picture = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
    field = pv.synthesize(picture, model=tmp_path / "whole.onnx")
    assert field.method == "Halving" and np.abs(field.disparity - picture[..., 0] / 510).max() < 0.02


WRONG = """
import torch
class Unnamed(torch.nn.Conv2d):
    def __init__(self): super().__init__(3, 3, 1)
class Flat(Unnamed):
    def forward(self, reference): return super().forward(reference)
Needy, Idle, number = torch.nn.Conv2d, torch.nn.ReLU, 3
"""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("wrong.py", "as in wrong.py:NAME"),
        ("absent.py:Net", "cannot import absent.py"),
        ("no_such_package.nets:Net", "cannot import no_such_package"),
        ("wrong.py:Net", "nothing called 'Net'"),
        ("wrong.py:number", "not int"),
        ("wrong.py:Needy", "needs in_channels"),
        ("wrong.py:Idle", "no weights"),
        ("wrong.py:Unnamed", "forward takes (input)"),
        ("wrong.py:Flat", "not views [batch, row, column"),
        ("wrong.py:Flat --width 8", "--width cannot apply"),
    ],
)
def test_a_network_that_cannot_be_trained_is_refused_by_its_cause(dataset, command, monkeypatch, options, cause):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("wrong.py").write_text(WRONG)
    status, printed = command(f"train --data {dataset.folder} -o model.onnx --threads 1 --network {options}")
    assert status == 1 and cause in printed and not list(Path().glob("model*"))


def test_a_model_file_cannot_name_code_to_run(dataset, command):
    Path("other.py").write_text("open('ran', 'w')")
    foreign("other.py:Net.onnx", "float[1, 3, y, x] image", "(float[1, 3, y, x] out) { out = Identity(image) }")
    status, printed = command(f"train --from other.py:Net.onnx --data {dataset.folder} -o model.onnx")
    assert status == 1 and "name its own with --network" in printed and not Path("ran").exists()
