from pathlib import Path

import nibabel
import numpy as np
import pytest
from display_props import command
from layered_files import AFFINE, body, labels

import plenovol as pv

QUICK = {"size": 24, "grid": 1, "method": "direct"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    nibabel.Nifti1Image(data, AFFINE).to_filename(name)


def test_each_case_gets_its_own_folder_of_masks_and_one_without_stops_no_other(capsys):
    for case, number in (("a[1]", 3), ("b.2", 7), ("c", None)):
        write(f"cases/{case}/ct.nii.gz", body())
        if number:
            write(f"cases/{case}/masks/liver.nii.gz", (labels() == number).astype(np.uint8))
    words = [word for name, value in QUICK.items() for word in (f"--{name}", value)]
    patterns = ["cases/{name}/ct.nii.gz", "--labels", "cases/{name}/masks", "-o", "out/{name}.npy"]
    assert command("batch", *patterns, "--colors", "liver=red", *words) == 1
    assert "1 of 3 jobs failed" in capsys.readouterr().err
    for case in ("a[1]", "b.2"):
        alone = pv.render(f"cases/{case}/ct.nii.gz", labels=f"cases/{case}/masks", colors={"liver": "red"}, **QUICK)
        assert np.array_equal(np.load(f"out/{case}.npy"), alone.views)
    assert not np.array_equal(np.load("out/a[1].npy"), np.load("out/b.2.npy"))


@pytest.mark.parametrize("jobs", ["{name}.nii.gz", ["p.1.nii.gz", "p.1_pet.nii.gz"]], ids=str)
def test_an_overlay_beside_its_scan_is_no_job_of_its_own(jobs):
    write("p.1.nii.gz", body())
    write("p.1_pet.nii.gz", body()[::-1] ** 4)
    (outcome,) = pv.render_batch(jobs, "out/{name}.npy", overlay="{name}_pet.nii.gz", **QUICK)
    assert outcome.error is None and [path.name for path in outcome.outputs] == ["p.1.npy"]


def test_no_output_overwrites_the_labels():
    write("a.nii", body())
    np.save("a.npy", labels())
    with pytest.raises(pv.InputError, match="overwrite the input"):
        pv.render_batch("{name}.nii", "{name}.npy", labels="{name}.npy")
    with pytest.raises(pv.InputError, match="nothing matches"):
        pv.render_batch("{name}.nrrd", "out/{name}.npy")
