import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import plenovol as pv
from plenovol.cli.main import run
from plenovol.readers.phantom import heart
from plenovol.readers.phantom_chest import chest


@pytest.fixture(scope="module")
def scene():
    return heart(128)


def value_at(volume, point):
    return volume.data[tuple(np.round(volume.voxel_from_world @ (*point, 1)).astype(int)[:3])]


def test_the_seed_changes_only_the_small_vessels(scene):
    assert np.array_equal(heart(128, seed=0).volume.data, scene.volume.data)
    assert 0.005 < np.mean(heart(128, seed=1).volume.data != scene.volume.data) < 0.2


@pytest.mark.parametrize("size", [32, 77, 128])
def test_size_changes_the_voxels_and_not_the_anatomy(size):
    volume = heart(size).volume
    assert volume.data.shape[0] == size
    assert value_at(volume, (-36, 10, -46)) > 0  # the left ventricle
    assert value_at(volume, (36, 2, -28)) < 0  # the right atrium
    assert value_at(volume, (0, 55, 90)) == 0


def test_no_vessel_floats_or_is_cut_off_by_the_edge():
    filled = heart(192).volume.data != 0
    labels, _ = ndimage.label(filled, np.ones((3, 3, 3)))
    assert np.bincount(labels[filled]).max() > 0.999 * filled.sum()
    assert filled[1:-1, 1:-1, 1:-1].sum() == filled.sum()


def test_from_the_front_the_blue_right_heart_is_on_the_pictures_left(scene):
    renderer = pv.Renderer(scene)
    rig = pv.Rig(pv.frame(renderer, size=(96, 96)))
    view = renderer.render(rig, "direct").views[0, 0].astype(int)
    (right_x, right_y), (left_x, left_y) = (
        np.round(rig.project(point, 0, 0)).astype(int) for point in [(38, 2, -20), (-46, 15, -46)]
    )
    assert right_x < left_x
    assert view[right_y, right_x, 2] > view[right_y, right_x, 0]
    assert view[left_y, left_x, 0] > view[left_y, left_x, 2]


@pytest.mark.parametrize("options", [{"size": 8}, {"size": 10**6}, {"size": 64.5}, {"seed": -1}])
def test_absurd_options_are_refused(options):
    with pytest.raises(pv.InputError, match=next(iter(options))):
        heart(**options)


def test_the_chests_labels_and_hot_spot_lie_where_its_ct_has_them():
    ct, labels, pet = chest(96)
    assert value_at(ct, (-16, -54, -40)) == pytest.approx(190, abs=25) and value_at(ct, (110, -50, 30)) < -700
    assert labels[labels.find(value_at(labels.layers[0], (-16, -54, -40)))[0]].name == "aorta"
    hottest = pet.to_world(np.unravel_index(pet.data.argmax(), pet.data.shape))
    assert hottest[0] < -60 and value_at(ct, hottest) > -200  # a nodule in the left lung


def test_demo_writes_pictures_and_scores_every_method(tmp_path, capsys):
    folder = tmp_path / "new" / "demo"
    assert run(["demo", "-o", str(folder), "--size", "64"]) == 0

    with Image.open(folder / "view.png") as view, Image.open(folder / "mosaic.png") as mosaic:
        assert (view.size, mosaic.size) == ((64, 64), (512, 512))
        assert np.asarray(view).any(axis=-1).mean() > 0.2
        assert np.abs(np.asarray(mosaic, int)[256:320, 256:320] - np.asarray(view)).mean() < 2
    with Image.open(folder / "sweep.gif") as sweep:
        assert sweep.n_frames > 8
    with Image.open(folder / "showcase.png") as showcase:
        cutaway, fused, cells = (third.reshape(-1, 3) for third in np.hsplit(np.asarray(showcase, int), 3))
    for third in (cutaway, fused):
        assert (third @ (1, -1, 0) > 90).any() and (third @ (-1, 0, 1) > 90).any()  # the aorta, and a vein
    assert (cells @ (-1, 1, -1) > 30).any() and (cells @ (1, -2, 1) > 100).any()  # green, and magenta

    rows = {line[:12].strip(): line[12:].split() for line in capsys.readouterr().out.splitlines()}
    names = "direct", "auto", "layers", "warp", "paper's warp"
    measured, reported = ({name: float(rows[name][column]) for name in names} for column in (2, 3))
    assert rows["direct"][1] == "1.0x"
    assert measured["auto"] >= min(42, measured["direct"]) - 0.5
    assert measured["auto"] > measured["paper's warp"]
    assert reported == pytest.approx(measured, abs=2)


@pytest.mark.parametrize(("options", "cause"), [([], "cannot make the folder"), (["--size", "-3"], "size")])
def test_demo_refuses_in_one_line_and_loses_nothing(tmp_path, capsys, options, cause):
    taken = tmp_path / "taken"
    taken.write_text("mine")
    assert run(["demo", "-o", str(taken), *options]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert taken.read_text() == "mine"
