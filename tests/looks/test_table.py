from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from ct_phantoms import THINGS, blurred, casting, head, legs, on_couch, potted_plant, scanned, trunk, vault
from scipy import ndimage
from scipy.spatial.transform import Rotation

import plenovol as pv
from plenovol.looks import morphology
from plenovol.looks.table import find_table, without_table

SHARP = {"spacing": (1.5, 1.5, 12)}
HEAD = {"extent": (220, 250, 230), "spacing": (1.3, 1.3, 4)}


def turned(axes, *degrees):
    return Rotation.from_euler(axes, degrees if len(degrees) > 1 else degrees[0], degrees=True).as_matrix()


@cache
def supine():
    return scanned(trunk)


def share_removed(scan, volume=None):
    """Of the table's visible voxels that are 6 cm clear of all it touches. Not one voxel of anatomy may change."""
    volume = volume or scan.volume
    before = volume.data.copy()
    changed = without_table(volume).data != before
    assert np.array_equal(volume.data, before)
    assert np.count_nonzero(changed & scan.anatomy) == 0
    visible = scan.table & (scan.volume.data > -500)
    touched = visible & ndimage.binary_dilation(scan.anatomy)
    clear = visible & ~ndimage.maximum_filter(touched, 2 * np.ceil(60 / volume.spacing).astype(int) + 1)
    return changed[clear].sum() / max(clear.sum(), 1)


@pytest.mark.parametrize(
    ("subject", "options", "least"),
    [
        pytest.param(trunk, {}, 0.99, id="arms apart"),
        pytest.param(legs, {}, 0.99, id="legs apart"),
        pytest.param(trunk, {"gap": -3}, 0.99, id="touching"),
        pytest.param(trunk, {"gap": -3, "taper": 0, "hollow": False}, 0.99, id="touching all along"),
        pytest.param(trunk, {"gap": -3, "table_hu": 60, "limbs": None}, 0.8, id="touching a table like flesh"),
        pytest.param(trunk, {"table_hu": 60}, 0.8, id="arms all along a table like flesh"),
        pytest.param(trunk, SHARP | {"hollow": False, "wall": 11}, 0.9, id="a thick board"),
        pytest.param(trunk, {"limbs": "hands"}, 0.99, id="fingers on the table"),
        pytest.param(
            trunk, SHARP | {"limbs": "hands", "wall": 12, "hollow": False}, 0.7, id="fingers on a thick board"
        ),
        pytest.param(trunk, {"chest_wall": 6, "taper": 0}, 0.99, id="a thin chest wall"),
        pytest.param(trunk, {"chest_wall": 6, "taper": 0, "gap": -2}, 0.6, id="a thin chest wall on the table"),
        pytest.param(trunk, {"sag": 0.025}, 0.95, id="sagging"),
        pytest.param(trunk, {"turn": turned("z", 180)}, 0.99, id="prone"),
        pytest.param(trunk, {"turn": turned("z", 70), "extent": (430, 500, 160)}, 0.97, id="decubitus"),
        pytest.param(trunk, {"turn": turned("xy", 14, 9), "spacing": (2.5, 2.5, 3)}, 0.85, id="oblique"),
        pytest.param(trunk, {"turn": [[1, 0, 0], [0, 0.94, 0], [0, 0.34, 1]]}, 0.75, id="a tilted gantry"),
        pytest.param(trunk, {"extent": (500, 330, 12), "limbs": "hands"}, 0.95, id="three slices"),
        pytest.param(trunk, {"spacing": (0.7, 0.7, 12), "extent": (480, 300, 110), "gap": -3}, 0.97, id="fine pixels"),
        pytest.param(head, HEAD, 0.9, id="ears on a holder"),
        pytest.param(head, HEAD | {"flare": 0.03}, 0.8, id="a flared holder"),
        pytest.param(head, HEAD | {"extent": (220, 250, 20)}, 0.8, id="five slices of ears"),
    ],
)
def test_the_table_goes_and_all_anatomy_stays(subject, options, least):
    assert share_removed(scanned(subject, **options)) >= least


@pytest.mark.parametrize(
    ("subject", "options"),
    [
        pytest.param(trunk, {"table_hu": None, "limbs": "hands"}, id="hands"),
        pytest.param(trunk, {"table_hu": None, "chest_wall": 6, "taper": 0}, id="a thin chest wall"),
        pytest.param(trunk, {"table_hu": None, "extent": (170, 170, 120)}, id="lungs cut open by the field of view"),
        pytest.param(head, HEAD | {"holder": False}, id="a head"),
        pytest.param(head, HEAD | {"holder": False, "dry": True}, id="a dry skull"),
        pytest.param(head, HEAD | {"holder": False, "dry": True, "extent": (220, 250, 16)}, id="a slab of it"),
        pytest.param(vault, HEAD | {"extent": (220, 250, 24)}, id="a slab of a skull phantom"),
        pytest.param(casting, {}, id="a casting"),
        pytest.param(potted_plant, {}, id="a potted plant"),
    ],
)
def test_with_no_table_the_volume_itself_comes_back(subject, options, caplog):
    volume = scanned(subject, modality=None, **options).volume
    assert without_table(volume) is volume
    assert not [note for note in caplog.messages if "table" in note]


@pytest.mark.parametrize("seed", range(28))
def test_no_voxel_that_is_half_anatomy_goes_from_a_blurred_scan(seed):
    random = np.random.default_rng(seed)
    choices = {"gap": [-2, 0, 0, 2], "table_hu": [50, 400, 400, 800], "wall": [3, 4, 6, 10], "hollow": [True, False]}
    choices |= {"mattress": [0, 25], "blur": [0, 0.5, 0.7, 1], "noise": [5, 15, 30]}
    options = {name: random.choice(values) for name, values in choices.items()}
    voxel, length = random.choice([0.8, 1.4, 2, 3, 4, 5]), random.choice([42, 112, 238])
    thing = list(THINGS)[seed % len(THINGS)]
    share_removed(blurred(on_couch, (330, 230, length), (voxel, voxel, 14), seed=seed, thing=thing, **options))


@pytest.mark.parametrize(
    ("thing", "voxel", "options"),
    [
        ("hand", 0.8, {"gap": -2, "wall": 6}),
        ("hand", 3, {}),
        ("hand", 5, {"table_hu": 800}),
        ("baby", 2.5, {"table_hu": 800}),
        ("baby", 1.4, {"gap": 5, "mattress": 25}),
        ("cast", 1.4, {}),
        ("cast", 3, {"gap": 12}),
        ("splint", 1.4, {"gap": 2}),
        ("nails", 0.5, {"gap": -2}),
        ("water", 2, {}),
    ],
)
def test_what_lies_on_a_table_stays_while_the_table_goes(thing, voxel, options):
    extent = (330, 230, 98 if voxel < 0.8 else 238)
    assert share_removed(blurred(on_couch, extent, (voxel, voxel, 14), thing=thing, **options)) > 0.5


@pytest.mark.parametrize(
    ("thing", "voxel", "length", "options"),
    [
        ("hand", 2, 238, {"wall": 10, "gap": -2}),
        ("hand", 5, 100, {"gap": -2, "table_hu": 200, "blur": 0.7, "noise": 15, "seed": 757}),
        ("hand", 4, 180, {"wall": 10, "table_hu": 800, "blur": 0.5}),
        ("baby", 2.5, 180, {"wall": 10, "table_hu": 800}),
        ("tube", 1.4, 100, {"gap": -2, "wall": 2, "hollow": False}),
    ],
)
def test_what_is_hard_to_tell_from_the_table_stays(thing, voxel, length, options):
    share_removed(blurred(on_couch, (330, 230, length), (voxel, voxel, 14), thing=thing, **options))


@pytest.mark.parametrize(("voxel", "blur"), [(0.8, 0.7), (1.4, 0.5), (2, 0.5), (2, 1), (3, 0.7), (5, 0)])
def test_blurred_ears_stay_while_the_holder_goes(voxel, blur):
    scan = blurred(head, (220, 250, 238), (voxel, voxel, 7), blur)
    share_removed(scan)
    assert find_table(scan.volume) is not None


@pytest.mark.parametrize("order", [(2, 0, 1), (1, 2, 0)])
@pytest.mark.parametrize("is_placed", [True, False])
def test_the_order_of_the_axes_does_not_matter(order, is_placed):
    volume, anatomy, table = supine()
    affine = volume.world_from_voxel[:, [*order, 3]] if is_placed else np.diag([*volume.spacing[list(order)], 1])
    data, anatomy, table = (np.flip(each.transpose(order), 0) for each in (volume.data, anatomy, table))
    assert share_removed(type(supine())(pv.Volume(data, affine), anatomy, table)) > 0.99


@pytest.mark.parametrize(("dtype", "scale", "offset"), [("u1", 0.1, 100), ("u2", 1, 1024), ("f4", 1e-3, 1)])
def test_units_do_not_matter_and_the_table_becomes_air(dtype, scale, offset):
    scan = supine()
    data = np.clip(scan.volume.data * np.float32(scale) + offset, 0, 255 if dtype == "u1" else None).astype(dtype)
    volume = pv.Volume(data, scan.volume.world_from_voxel)
    assert share_removed(scan, volume) > 0.99
    cleared = without_table(volume).data
    assert cleared.dtype == dtype
    assert (np.median(cleared[scan.table & (scan.volume.data > 0)]) - offset) / scale == pytest.approx(-1000, abs=25)


@pytest.mark.parametrize("padding", [-3024, -2000, np.nan])
def test_padding_is_left_as_it_is(padding):
    scan = supine()
    outside = np.hypot(*(np.indices(scan.table.shape)[:2].T - (100, 66)).T) > 92
    data = np.where(outside, np.float32(padding), scan.volume.data)
    cleared = without_table(replace(scan.volume, data=data)).data
    assert np.array_equal(cleared[outside | scan.anatomy], data[outside | scan.anatomy], equal_nan=True)
    assert np.array_equal(cleared[~outside] > -500, without_table(scan.volume).data[~outside] > -500)


@pytest.mark.parametrize("traits", [{"modality": "MR"}, {"inverted": True}, {"data": np.zeros((99, 99, 9))}])
def test_only_a_ct_has_a_table(traits):
    assert find_table(replace(supine().volume, **traits)) is None


def test_the_note_names_the_option_and_other_frames_lose_the_same_voxels(caplog):
    volume = supine().volume
    table = find_table(volume)
    assert len([note for note in caplog.messages if "keep_table" in note]) == 1
    later = replace(volume, data=volume.data + 100)
    assert np.array_equal(table.removed_from(later).data == -1000, table.removed_from(volume).data != volume.data)


@pytest.mark.parametrize("seed", range(12))
def test_labelling_growing_and_spreading_agree_with_scipy(seed):
    random = np.random.default_rng(seed)
    mask = random.random((3, *random.integers(1, 40, 2))) < random.uniform(0.3, 0.8)
    labels, count = morphology.labelled(mask, corners=bool(seed % 2))
    neighbours = np.zeros((3, 3, 3))
    neighbours[1] = ndimage.generate_binary_structure(2, 1 + seed % 2)
    expected, pieces = ndimage.label(mask, neighbours)
    assert count == pieces + 1
    assert np.array_equal(labels, expected)
    assert np.array_equal(morphology.dilated(mask.T, 1), ndimage.binary_dilation(mask.T, np.ones((1, 3, 3))))
    seeds, cross = random.random(mask.shape) < 0.02, ndimage.generate_binary_structure(2, 1)[None]
    reached = ndimage.binary_dilation(seeds, cross, iterations=seed + 1, mask=mask)
    assert np.array_equal(morphology.spread(seeds, mask, seed + 1), reached)


@pytest.mark.parametrize(
    "name", ["volumes/totalseg_body_CT.nii.gz", "overlays/CTChest4.nrrd", "formats/dicom/ct_classic"]
)
def test_real_tables_go_and_nothing_within_the_skin_changes(data, name):
    volume = pv.load_volume(data / name)
    cleared = without_table(volume).data
    flat = np.ones((3, 3, 1), bool)
    pieces, _ = ndimage.label(ndimage.binary_opening(volume.data > -300, flat))
    body = ndimage.binary_fill_holes(pieces == np.bincount(pieces[pieces > 0]).argmax(), flat)
    assert np.array_equal(cleared[body], volume.data[body])
    outside = ~ndimage.binary_dilation(body, flat, 3)
    assert np.count_nonzero(cleared[outside] > -300) < 0.25 * np.count_nonzero(volume.data[outside] > -300)


@pytest.mark.parametrize(
    "name",
    ["volumes/engine.nii.gz", "volumes/CT_pitch.nii.gz", "volumes/stent_CTA.nrrd", "awkward/denoised_ct/scan.nii.gz"],
)
def test_real_specimens_stay_whole(data, name):
    assert find_table(pv.load_volume(data / name)) is None
