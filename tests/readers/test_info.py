import nibabel
import numpy as np
import pytest
import tifffile
from readers.phantoms import DATA, flat

from plenovol import Volume, load_volume
from plenovol.cli.main import run
from plenovol.readers.describe import describe, histogram, orientation


def test_info_describes_the_volume_and_not_the_patient(tmp_path, capsys):
    values = np.stack([DATA, np.where(DATA == 250, np.nan, 7)], axis=-1).astype(np.float32)
    image = nibabel.Nifti1Image(values, np.diag([-0.5, -0.75, 2, 1]))
    image.header["descrip"] = image.header["db_name"] = "Jane Doe"
    image.to_filename(tmp_path / "a.nii")
    assert run(["info", str(tmp_path / "a.nii"), "--frame", "1"]) == 0
    text = capsys.readouterr().out
    for fact in (
        "7 x 6 x 5 voxels",
        "0.5 x 0.75 x 2 mm",
        "LPS\n",
        "7 to 7",
        "2 (showing frame 1)",
        "NaN",
        "99.52%",
    ):
        assert fact in text
    assert "Jane" not in text


@pytest.mark.parametrize("options", ["--shape 7 6 5 --spacing 1 1 2.5", "--shape 7x6x5 --spacing 1,1,2.5"])
def test_options_reach_the_reader(tmp_path, capsys, options):
    (tmp_path / "a.raw").write_bytes(flat())
    assert run(["info", str(tmp_path / "a.raw"), "--dtype", "int16", *options.split()]) == 0
    assert "1 x 1 x 2.5 mm" in capsys.readouterr().out
    assert run(["info", str(tmp_path / "a.raw"), "--spacing", "0,5", "0,5", "1"]) == 1
    assert "--spacing takes numbers" in capsys.readouterr().err


def test_info_reads_dicom(data, capsys):
    assert run(["info", str(data / "formats/dicom/mr_sagittal")]) == 0
    assert "42 x 64 x 5" in capsys.readouterr().out


def test_orientation_tells_tilt_and_shear():
    tilted = [[0, 0, 1, 0], [-1, 0, 0, 0], [np.tan(np.radians(20)), -1, 0, 0], [0, 0, 0, 1]]
    assert orientation(Volume(DATA, tilted)) == "PIR, oblique by 20.0 degrees, sheared by 20.0 degrees"


@pytest.mark.parametrize("values", [np.arange(64), np.linspace(0.005, 0.03, 64), np.linspace(-1, 1, 64) * 1e308])
def test_even_values_make_an_even_histogram(values):
    assert [line.split()[-1] for line in histogram(Volume(values.reshape(4, 4, 4)))] == ["6.25%"] * 16


@pytest.mark.parametrize("name", ["a.ome.tif", "a.nii"])
def test_microscopy_is_in_microns_and_has_no_patient_directions(tmp_path, name):
    if name == "a.nii":
        image = nibabel.Nifti1Image(DATA, np.diag([0.25, 0.25, 2, 1]))
        image.header.set_xyzt_units("micron")
        image.to_filename(tmp_path / name)
    else:
        sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
        tifffile.imwrite(tmp_path / name, DATA.T, metadata={"axes": "ZYX", **sizes})
    text = "\n".join(describe(tmp_path / name))
    assert "0.25 x 0.25 x 2 µm" in text and "1.75 x 1.5 x 10 µm" in text
    assert "RAS" not in text and "orientation" not in text
    assert repr(load_volume(tmp_path / name)) == "Volume(7 x 6 x 5 int16, 0.25 x 0.25 x 2 µm)"
