"""What a release has written still opens, whole. Each file is also read without plenovol, for comparison."""

import json
import shutil
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import plenovol as pv
from plenovol.cli.main import run
from plenovol.rendering.models import load_model

OPENED = ("*.toml", "scan.nii.gz", "field.npz", "views.npy", "folder", "quilt_qs*.png", "set", "model.*")


@pytest.fixture(params=["stored", "real"])
def release(request, tmp_path, monkeypatch):
    """A copy of one release's files, as the current folder."""
    folder = Path(__file__).parent if request.param == "stored" else request.getfixturevalue("data") / "released"
    copy = shutil.copytree(folder / "f57f4e3", tmp_path / "copy", copy_function=shutil.copyfile)
    for inner in (copy, *filter(Path.is_dir, copy.rglob("*"))):
        inner.chmod(0o755)
    monkeypatch.chdir(copy)
    return copy


def toml(path):
    return tomllib.loads(Path(path).read_text("utf-8"))


def holds(found, stored):
    """Whether `found` has every key of `stored`, with its value."""
    if isinstance(stored, dict):
        return all(name in found and holds(found[name], value) for name, value in stored.items())
    return found == stored


def test_no_kind_of_file_is_left_out(release):
    assert {path for pattern in OPENED for path in release.glob(pattern)} == set(release.iterdir())


def test_recipes_keep_every_key_and_render(release):
    for path in sorted(set(release.glob("*.toml")) - {release / "look.toml", release / "cuda.toml"}):
        recipe, stored = pv.load_recipe(path), toml(path)
        pv.save_recipe(recipe, "again.toml")
        del stored["version"]
        assert holds(toml("again.toml"), stored), path.name
        field = pv.render(recipe)
        assert field.method == stored.get("method", "auto") and field.views.shape[2:4] == tuple(stored["size"][::-1])
        assert field.views.std() > 10


def test_a_recipe_still_gives_its_picture(release):
    field, stored = pv.render(pv.load_recipe("grid.toml")), np.load("views.npy")
    assert field.rig == pv.load_light_field("field.npz").rig and field.depth is not None
    assert np.abs(field.views - stored.astype(float)).mean() < stored.mean() / 10  # edges may be smoother now


def test_a_recipe_for_cuda_renders_with_a_note(release, caplog):
    assert toml("cuda.toml")["device"] == "cuda"
    assert run(["render", "cuda.toml", "--grid", "1", "-o", "new.npy", "--save-recipe", "new.toml"]) == 0
    assert np.load("new.npy").any() and toml("new.toml")["device"] == "auto"
    assert len([note for note in caplog.messages if "CUDA" in note]) == 1


def test_a_look(release):
    look, stored = pv.load_look("look.toml", pv.load_volume("scan.nii.gz")), toml("look.toml")
    assert look.transfer.points.tolist() == stored["points"] and look.lighting.shininess == 24
    pv.save_look(look, "again.toml")
    del stored["version"]
    assert holds(toml("again.toml"), stored)


@pytest.mark.parametrize("name", ["field.npz", "folder"])
def test_light_fields_keep_their_views_cameras_and_depth(release, name):
    field, record = pv.load_light_field(name), json.loads(Path("folder/light-field.json").read_text())
    assert np.array_equal(field.views, np.load("views.npy"))
    assert np.array_equal(field.depth, np.load("field.npz")["depth"]) and np.isfinite(field.depth).any()
    assert list(field.rig.camera.position) == record["rig"]["camera"]["position"]
    assert [list(field.rig.right), list(field.rig.down)] == [record["rig"]["right"], record["rig"]["down"]]
    assert (field.method, field.times) == (record["method"], record["times"])
    assert (field.estimated_psnr, field.psnr_against) == (float(record["estimated_psnr"]), "direct")


def test_bare_views(release):
    assert np.array_equal(pv.load_light_field("views.npy").views, np.load("views.npy"))


def test_a_quilt():
    (path,) = (Path(__file__).parent / "f57f4e3").glob("quilt_qs*.png")
    views = pv.load_light_field(path).views
    with Image.open(path) as quilt:
        assert views.shape == (1, 48, 16, 12, 3) and np.array_equal(views[0, 0], np.asarray(quilt)[-16:, :12])


def test_a_data_set(release):
    dataset, design = pv.open_dataset("set"), json.loads(Path("set/dataset.json").read_text())
    assert (list(dataset.design.grid), list(dataset.design.size)) == (design["grid"], design["size"])
    for split in ("train", "validation", "test"):
        assert len(dataset.split(split)) == design[split]
        for item in dataset.split(split):
            patch = item.patch()
            with h5py.File(item.path, locking=False) as file:
                assert np.array_equal(item.field().views, file["views"]) and patch.views.any()
                assert np.array_equal(patch.reference, file["reference"]) and patch.opacity.any()
                assert all(np.array_equal(patch.depth(name), depth) for name, depth in file["depth"].items())
                assert holds(item.record.model_dump(mode="json"), json.loads(file["record"][()]))


def test_a_model_draws_its_rig(release):
    item = pv.open_dataset("set").split("test")[0]
    volume = pv.load_volume("scan.nii.gz")
    renderer = pv.Renderer(pv.Scene(volume, pv.choose_look(volume).transfer))
    field = renderer.render(item.rig, "learned", model="model.onnx")
    warped = renderer.render(item.rig, "warp", warp=pv.Warp.paper())  # which two steps of training barely changed
    assert field.views.any() and np.abs(field.views - warped.views.astype(float)).mean() < 2


def test_training_resumes_from_a_checkpoint(release):
    settings, curves = load_model(Path("model.onnx")).info.training, Path("model.curves.csv").read_text()
    same = {name: settings[name] for name in ("width", "depth", "patch")}
    record = pv.train("angular-edsr", "set", "model.onnx", steps=3, device="cpu", threads=1, **same)
    assert [row["step"] for row in record.curves] == [0, 1, 2, 3]
    assert Path("model.curves.csv").read_text().startswith(curves)
