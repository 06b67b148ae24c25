import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import h5py
import nibabel
import numpy as np
import pytest
from display_props import lopsided
from hypothesis import given
from hypothesis import strategies as st

import plenovol as pv
from plenovol.cli.main import run
from plenovol.learning.datasets.cameras import paper_unit
from plenovol.learning.datasets.design import SPLITS
from plenovol.learning.datasets.store import HEURISTICS
from plenovol.learning.datasets.volumes import random_volume

SMALL = {"train": 8, "validation": 2, "test": 2, "size": (72, 40), "grid": (2, 3), "looks": ["random", "glass"]}
TINY = {"train": 2, "validation": 0, "test": 0, "size": (16, 16), "grid": (1, 2)}
VOLUMES = [pv.Volume(lopsided()), pv.Volume(lopsided()[::-1], np.diag([1, 2, 1, 1]))]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return pv.make_dataset(tmp_path_factory.mktemp("small"), VOLUMES, **SMALL)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def scene_of(record):
    transfer = pv.TransferFunction(record.transfer, record.unit_distance)
    return pv.Scene(VOLUMES[record.volume], transfer, record.lighting, record.background, record.clip_planes)


def test_an_item_is_the_direct_render_of_its_record_with_every_depth(small):
    for item in [item for item in small.split("train") if item.record.look == "random"][:2]:
        renderer, whole = pv.Renderer(scene_of(item.record)), item.patch()
        assert np.array_equal(whole.views, renderer.render(item.rig, "direct").views)
        assert np.array_equal(whole.reference, whole.views[1, 1])
        for heuristic in HEURISTICS:
            warped = renderer.render(item.rig, "warp", warp=pv.Warp(heuristic))
            np.testing.assert_array_equal(whole.depth(heuristic), warped.depth)
            np.testing.assert_array_equal(whole.disparity(heuristic), warped.disparity)
        assert np.isfinite(whole.disparity(far=True)).all()

        white = pv.Renderer(pv.Scene(**vars(renderer.scene) | {"background": (1, 1, 1)}))
        behind = white.render(pv.Rig(item.rig.camera), "direct").views[0, 0].astype(int) - whole.reference
        unsaturated = whole.reference.max(axis=2) / 255 < whole.opacity
        assert np.abs(behind[..., 0] / 255 - (1 - whole.opacity))[unsaturated].max() < 0.02


@given(st.integers(0, 71), st.integers(0, 39), st.data())
def test_a_patch_is_a_crop(small, left, top, data):
    width, height = data.draw(st.integers(1, 72 - left)), data.draw(st.integers(1, 40 - top))
    item = small.split("test")[0]
    patch, whole = item.patch(left, top, width, height), item.field("OneDepth")
    assert np.array_equal(patch.views, whole.views[:, :, top : top + height, left : left + width])
    assert np.array_equal(patch.depth("OneDepth"), whole.depth[top : top + height, left : left + width])


def test_a_patch_decodes_only_its_own_tiles_and_damage_is_named(small, tmp_path):
    item = pv.open_dataset(shutil.copytree(small.folder, tmp_path / "copy")).split("train")[0]
    before = item.patch(32, 0, 40, 40).views
    with h5py.File(item.path) as file:
        place = file["views"].id.get_chunk_info(0).byte_offset
    with item.path.open("r+b") as file:
        file.seek(place)
        file.write(b"\xff" * 16)
    assert np.array_equal(item.patch(32, 0, 40, 40).views, before)
    with pytest.raises(pv.InputError, match="is damaged"):
        item.field()
    with pytest.raises(pv.InputError, match="does not fit"):
        item.patch(60, 0, 16, 16)


def test_half_of_each_volumes_items_are_cut_facing_the_camera_and_no_camera_repeats(small):
    records = [item.record for item in small.split("train")]
    assert sorted((record.volume, record.clipped) for record in records) == sorted(
        [(0, False), (0, True), (1, False), (1, True)] * 2
    )
    for item in small.split("train"):
        assert len(item.record.clip_planes) == item.record.clipped
        for plane in item.record.clip_planes:
            assert plane.normal == pytest.approx(item.rig.camera.axes[2])
            assert item.patch().depth("FirstDepth").min() > item.rig.camera.to_eye(plane.point)[2] - 1
    assert len({item.rig.camera.position for split in SPLITS for item in small.split(split)}) == 12
    assert {record.look for record in records} == {"random", "glass"}


def test_the_papers_rig_has_its_disparity_and_its_scale(tmp_path):
    assert paper_unit(np.array([399.22, 399.22, 76])) == pytest.approx(1, abs=0.05)
    options = TINY | {"size": (512, 512), "grid": (1, 2)}
    for item in pv.make_dataset(tmp_path, VOLUMES[:1], rig="paper", **options).split("train"):
        unit = 2 * item.rig.baseline
        assert item.rig.parallel and 33 < item.rig.camera.distance / unit < 182
        assert item.rig.disparity(100 * unit) == pytest.approx(2.217, abs=0.001)
        assert item.record.far == pytest.approx(1000 * unit)


def test_generated_volumes_follow_their_seed():
    first, again, other = (random_volume(np.random.default_rng(seed)).data for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_killed_run_resumes_to_the_same_bytes(tmp_path, capsys):
    command = ["dataset", "--train=12", "--validation=1", "--test=1", "--generated=1", "--size=32", "--grid=2", "-o"]
    killed = tmp_path / "killed"
    dies_at_its_third_item = """if True:
        import os
        from plenovol.cli.main import main
        from plenovol.learning.datasets.draw import ItemRenderer
        make = ItemRenderer.make
        ItemRenderer.make = lambda self, where: os._exit(9) if where == ("train", 2) else make(self, where)
        main()
    """
    assert subprocess.call([sys.executable, "-c", dies_at_its_third_item, *command, killed, "--threads=1"]) == 9
    with pytest.raises(pv.InputError, match=r"lacks \d+ light fields"):
        pv.open_dataset(killed)
    assert len(pv.open_dataset(killed, partial=True).split("train")) == 2
    (killed / "test" / ".plenovol-0123.h5").write_bytes(b"half a file")

    assert run([*command, str(killed)]) == run([*command, str(tmp_path / "whole")]) == 0
    assert contents(killed) == contents(tmp_path / "whole")
    assert run([*command, str(killed), "--seed=1"]) == 1
    assert "different seed" in capsys.readouterr().err


def test_no_name_or_path_is_stored_and_a_changed_scan_is_noticed(tmp_path):
    scan, look = tmp_path / "Jane_Roe.nii", tmp_path / "Jane_Roe.toml"
    image = nibabel.Nifti1Image(lopsided(), np.eye(4))
    image.header["descrip"] = b"Jane_Roe"
    nibabel.save(image, scan)
    look.write_text("version = 1\npoints = [[0, 0, 0, 0, 0], [1, 1, 0.5, 0, 0.9]]\n")
    dataset = pv.make_dataset(tmp_path / "set", scan, looks=[str(look)], **TINY)
    assert dataset.split("train")[0].record.transfer[1] == [1, 1, 0.5, 0, 0.9]
    for stored in contents(dataset.folder).values():
        assert b"Jane" not in stored and tmp_path.name.encode() not in stored

    nibabel.save(nibabel.Nifti1Image(lopsided()[::-1], np.eye(4)), scan)
    with pytest.raises(pv.InputError, match="different volumes"):
        pv.make_dataset(tmp_path / "set", scan, looks=[look], **TINY)


def test_a_set_too_large_for_the_disk_is_refused_after_a_few_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5_000_000))
    with pytest.raises(pv.InputError, match=r"needs about .* GB more"):
        pv.make_dataset(tmp_path, VOLUMES, **TINY | {"train": 2000})
    assert len(list(tmp_path.glob("*/*.h5"))) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"train": -1}, "train: input should be greater"),
        ({"train": 0}, "would be empty"),
        ({"device": "cuda"}, "not an option"),
        ({"clipped": 50}, "clipped"),
        ({"rig": "paper", "zoom": (1, 1)}, "zoom cannot apply"),
        ({"size": (16000, 16000), "grid": (8, 8)}, "the limit is"),
        ({"looks": ["bone-ish"]}, "unknown preset"),
        ({"looks": ["absent.json"]}, "does not exist"),
        ({"background": (2, 0, 0)}, "background"),
    ],
)
def test_a_refusal_leaves_the_folder_free_for_the_corrected_command(tmp_path, options, cause):
    with pytest.raises(pv.InputError, match=cause):
        pv.make_dataset(tmp_path, VOLUMES, **TINY | options)
    assert not list(tmp_path.iterdir())


def test_someone_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(pv.InputError, match="is not a data set"):
        pv.make_dataset(tmp_path, VOLUMES, **TINY)
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_version_1_still_reads_and_a_newer_one_is_refused(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("version1"), tmp_path / "set")
    (item,) = pv.open_dataset(folder).split("train")
    field = item.field()
    assert field.views.shape == (1, 2, 8, 12, 3) and item.rig.reference == (0, 1) and item.record.look == "random"
    truth = pv.Renderer(scene_of(item.record)).render(item.rig, "direct").views
    assert truth.max() > 50 and np.abs(truth.astype(int) - field.views).mean() < 2
    assert all(item.patch().depth(heuristic).shape == item.patch().opacity.shape for heuristic in HEURISTICS)

    design = json.loads((folder / "dataset.json").read_text())
    (folder / "dataset.json").write_text(json.dumps(design | {"version": 3, "novelty": 1}))
    with pytest.raises(pv.InputError, match="version 3 data set"):
        pv.open_dataset(folder)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_half_made_version_1_set_is_finished_with_a_note_and_keeps_its_identity(tmp_path, caplog, device):
    dataset = pv.make_dataset(tmp_path, VOLUMES, **TINY)
    choices = json.loads((tmp_path / "dataset.json").read_text())
    assert "device" not in choices and not caplog.text
    stored = json.loads((Path(__file__).with_name("version1") / "dataset.json").read_text())  # for its order of keys
    stored |= choices | {"version": 1, "device": device}
    (tmp_path / "dataset.json").write_text(json.dumps(stored))
    kept, missing = dataset.split("train")
    kept.path.write_bytes(b"drawn by version 1")
    missing.path.unlink()

    finished = pv.make_dataset(tmp_path, VOLUMES, **TINY)
    assert "coarser steps" in caplog.text and kept.path.read_bytes() == b"drawn by version 1"
    assert missing.field().psnr_against == "direct" and json.loads((tmp_path / "dataset.json").read_text()) == stored
    in_checkpoints = hashlib.sha256(json.dumps(stored, separators=(",", ":")).encode()).hexdigest()[:12]
    assert finished.design.identity == in_checkpoints != dataset.design.identity


def test_the_bytes_do_not_depend_on_when_handles_are_collected(tmp_path, monkeypatch):
    """A profiler, such as a Dask worker's, keeps objects alive at random."""
    pv.make_dataset(tmp_path / "prompt", VOLUMES, **TINY)
    kept, create = [], h5py.Group.create_dataset
    monkeypatch.setattr(h5py.Group, "create_dataset", lambda *a, **k: kept.append(create(*a, **k)) or kept[-1])
    pv.make_dataset(tmp_path / "late", VOLUMES, **TINY)
    assert contents(tmp_path / "late") == contents(tmp_path / "prompt")
