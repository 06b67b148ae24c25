"""Segmentations in every form but DICOM's."""

import tracemalloc

import nibabel
import nrrd
import numpy as np
import PIL.Image
import pytest
import SimpleITK
import tifffile
import zarr
from readers.phantoms import OBLIQUE
from scipy import ndimage

from plenovol import InputError, Segmentation, Volume, count_frames, load_labels, load_volume
from plenovol.cli.main import run
from plenovol.readers.labels import declares_labels, load_mask
from plenovol.readers.load import source_files

SHAPE = (12, 10, 8)


def box(i, j, k, shape=SHAPE):
    voxels = np.zeros(shape, np.uint8)
    voxels[slice(*i), slice(*j), slice(*k)] = 1
    return voxels


LIVER, KIDNEY, TUMOUR = box((1, 7), (1, 6), (2, 6)), box((8, 11), (2, 9), (0, 3)), box((5, 9), (4, 8), (1, 4))


def nifti(path, voxels, matrix=OBLIQUE):
    path.parent.mkdir(exist_ok=True)
    nibabel.Nifti1Image(voxels, matrix, dtype=voxels.dtype).to_filename(path)
    return path


def places(labels, key):
    """Where a label's voxels are in the world, whatever their layers and grids."""
    number = labels[labels.find(key)[0]].number
    points = np.vstack([layer.to_world(np.argwhere(layer.data == number)) for layer in labels.layers])
    return sorted(map(tuple, points.round(2).tolist()))


def assert_placed(labels, key, mask, matrix=OBLIQUE):
    np.testing.assert_allclose(places(labels, key), places(Segmentation(Volume(mask, matrix)), 1), atol=0.02)


def seg_nrrd(path, layers, segments, matrix=OBLIQUE):
    several = len(layers) > 1
    header = {
        "space": "RAS",
        "kinds": ["list"] * several + ["domain"] * 3,
        "space directions": np.vstack([np.full((several * 1, 3), np.nan), matrix[:3, :3].T]),
        "space origin": matrix[:3, 3],
    }
    header |= {f"Segment{at}_{key}": value for at, each in enumerate(segments) for key, value in each.items()}
    nrrd.write(str(path), np.array(layers if several else layers[0]), header)
    return path


SEGMENTS = [
    {"Name": "liver", "Color": "1 0.5 0", "LabelValue": 1, "Layer": 0},
    {"Name": "tumour", "Color": "0 1 0", "LabelValue": 1, "Layer": 1},
    {"Name": "left kidney", "Color": "0 0 1", "LabelValue": 5, "Layer": 0},
]


def test_slicer_layers_keep_their_segments_though_values_repeat(tmp_path):
    path = seg_nrrd(tmp_path / "a.seg.nrrd", [LIVER + 5 * KIDNEY, TUMOUR], SEGMENTS)
    labels = load_labels(path)
    assert [each[:3] for each in labels] == [
        (1, "liver", (1, 0.5, 0)),
        (5, "left kidney", (0, 0, 1)),
        (6, "tumour", (0, 1, 0)),
    ]
    for name, mask in (("liver", LIVER), ("tumour", TUMOUR), ("left kidney", KIDNEY)):
        assert_placed(labels, name, mask)
    assert declares_labels(path) and count_frames(path) == 1
    np.testing.assert_array_equal(load_volume(path).data, np.where(TUMOUR, 6, LIVER + 5 * KIDNEY))
    assert load_labels(load_volume(path)).names == labels.names
    reduced = load_labels(path, region=((0, 12), (0, 10), (0, 6)), reduce=2)
    assert [set(np.unique(each.data)) for each in reduced.layers] == [{0, 1, 5}, {0, 6}]


def test_old_slicer_files_have_a_layer_for_each_segment(tmp_path):
    masks = [box((i % 10, i % 10 + 1), (i // 10, i // 10 + 2), (0, 8)) for i in range(20)]
    labels = load_labels(seg_nrrd(tmp_path / "a.seg.nrrd", masks, [{"Name": f"part {i}"} for i in range(20)]))
    assert len(labels.layers) == 2
    for at, mask in enumerate(masks):
        assert_placed(labels, f"part {at}", mask)


def test_a_segmentation_of_one_slice_keeps_its_place(tmp_path):
    for path in (
        seg_nrrd(tmp_path / "a.seg.nrrd", [LIVER[:, 2:3]], SEGMENTS[:1]),
        nifti(tmp_path / "a.nii", LIVER[:, 2:3]),
    ):
        assert_placed(load_labels(path), 1, np.pad(LIVER[:, 2:3], [(0, 0), (0, 1), (0, 0)]))


@pytest.mark.parametrize(("key", "value"), [("Color", "0,5 0,5 1"), ("Layer", 2), ("LabelValue", "one")])
def test_a_bad_segment_is_named(tmp_path, key, value):
    with pytest.raises(InputError, match=f"Segment0_{key}"):
        load_labels(seg_nrrd(tmp_path / "a.seg.nrrd", [LIVER, TUMOUR], [SEGMENTS[0] | {key: value}]))


def test_a_table_in_a_nifti_extension_names_and_colours_labels(tmp_path):
    table = """<?xml version="1.0" encoding="UTF-8"?><CaretExtension><VolumeInformation><LabelTable>
        <Label Key="0" Red="1" Green="1" Blue="1"><![CDATA[???]]></Label>
        <Label Key="1" Red="0.5" Green="0" Blue="1"><![CDATA[Großhirn <left>]]></Label>
        <Label Key="9" Red="0" Green="0" Blue="1">absent</Label></LabelTable></VolumeInformation></CaretExtension>"""
    image = nibabel.Nifti1Image(LIVER, OBLIQUE)
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension(0, table.encode()))
    for name in ("a.nii.gz", "a.hdr"):
        nibabel.save(image, tmp_path / name)
    for source in (image, tmp_path / "a.nii.gz", tmp_path / "a.hdr"):
        assert declares_labels(source)
        assert [each[:3] for each in load_labels(source)] == [
            (1, "Großhirn <left>", (0.5, 0, 1)),
            (9, "absent", (0, 0, 1)),
        ]


def test_a_folder_of_masks_overlaps_crops_and_leaves_out_its_scan(tmp_path, caplog):
    nifti(tmp_path / "liver.nii.gz", LIVER)
    nifti(
        tmp_path / "tumour.nii", TUMOUR[5:, 3:, 1:] * 255, OBLIQUE @ nibabel.affines.from_matvec(np.eye(3), (5, 3, 1))
    )
    nifti(tmp_path / "kidney.nii.gz", np.where(KIDNEY, 0.9, 0.2).astype(np.float32))
    nifti(tmp_path / "spleen.nii.gz", LIVER * 0)
    nifti(tmp_path / "ct.nii.gz", np.random.default_rng(0).integers(-999, 999, SHAPE, np.int16))
    (tmp_path / "statistics.json").write_text("{}")
    labels = load_labels(tmp_path)
    assert sorted(labels.names.values()) == ["kidney", "liver", "spleen", "tumour"] and "ct.nii.gz" in caplog.text
    for name, mask in (("liver", LIVER), ("tumour", TUMOUR), ("kidney", KIDNEY)):
        assert_placed(labels, name, mask)
    assert len(labels.layers) == 2 and declares_labels(tmp_path) and len(source_files(tmp_path)) == 5
    (tmp_path / "kidney.nii.gz").unlink()
    assert set(load_labels(tmp_path)) == {each for each in labels if each.name != "kidney"}


@pytest.mark.parametrize("stem", ["", "a_", "b_", "c_"])
def test_a_few_masks_never_look_alike(tmp_path, stem):
    for name in ("liver", "colon", "spleen", "stomach", "kidney_left", "kidney_right", "rib_1", "rib_2"):
        nifti(tmp_path / f"{stem}{name}.nii", LIVER)
    colors = load_labels(tmp_path).colors
    assert np.linalg.norm(colors - colors[:, None], axis=-1)[np.triu_indices(8, 1)].min() >= 0.18


def test_masks_may_be_numbered_tiff_stacks_or_lie_on_different_grids(tmp_path):
    for number, mask in ((3, LIVER), (12, KIDNEY)):
        tifffile.imwrite(tmp_path / f"label_{number}.tif", mask.T)
    np.testing.assert_array_equal(load_labels(tmp_path).layers[0].data, 3 * LIVER + 12 * KIDNEY)
    nifti(tmp_path / "two/liver.nii", LIVER)
    nifti(tmp_path / "two/kidney.nii", KIDNEY, np.diag([2, 3, 4, 1]))
    assert_placed(load_labels(tmp_path / "two"), "liver", LIVER)
    assert_placed(load_labels(tmp_path / "two"), "kidney", KIDNEY, np.diag([2, 3, 4, 1]))


def test_masks_are_held_one_at_a_time(tmp_path):
    for at in range(40):
        nifti(tmp_path / f"part {at}.nii", box((at, at + 1), (0, 80), (0, 80), (80, 80, 80)))
    load_labels(tmp_path)
    tracemalloc.start()
    labels = load_labels(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(labels) == 40 and peak < 10 * 80**3


def test_too_many_overlapping_masks_and_folders_of_scans_are_refused(tmp_path):
    for at in range(17):
        nifti(tmp_path / f"many/{at + 1}.nii", LIVER)
    with pytest.raises(InputError, match="over 16 layers"):
        load_labels(tmp_path / "many")
    nifti(tmp_path / "scans/t1.nii", np.arange(960.0).reshape(SHAPE))
    with pytest.raises(InputError, match="give one file"):
        load_labels(tmp_path / "scans")


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_labels_are_found_within_their_image(tmp_path, version):
    def describe(group, **metadata):
        group.attrs.update({"ome": metadata} if version == 3 else metadata)

    def image(group, voxels, **metadata):
        group.create_array("0", data=voxels.T)
        axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
        datasets = [{"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [3, 2, 1]}]}]
        describe(group, multiscales=[{"axes": axes, "datasets": datasets}], **metadata)

    image(root := zarr.open_group(path := tmp_path / "a.zarr", zarr_format=version), TUMOUR)
    describe(root.create_group("labels"), labels=["cells"])
    table = {"colors": [{"label-value": 7, "rgba": [255, 0, 51, 128]}], "properties": [{"label-value": 7, "name": "a"}]}
    image(root["labels"].create_group("cells"), 7 * LIVER, **{"image-label": table})
    for source in (path, path / "labels", path / "labels/cells"):
        labels = load_labels(source, scan=load_volume(path))
        assert list(labels) == [(7, "a", (1, 0, 0.2), 1)] and declares_labels(source) == (source != path)
        np.testing.assert_array_equal(labels.layers[0].data, 7 * LIVER)


@pytest.mark.parametrize("dtype", ["u4", "i4", "i8", "f8"])
def test_any_32_bit_number_survives_reading_and_reducing(tmp_path, dtype):
    numbers = [2, 2**24 + 1, 2**32 - 1] if dtype == "u4" else [-(2**31), 2, 2**31 - 1]
    voxels = np.kron(np.resize([0, *numbers], (5, 5, 5)), np.ones((3, 3, 3), int)).astype(dtype)
    for reduce in (1, 2):
        labels = load_labels(nifti(tmp_path / "a.nii", voxels), reduce=reduce)
        assert labels.numbers.tolist() == numbers and labels.layers[0].data.dtype.kind in "iu"


def test_labels_that_look_like_noise_are_not_averaged(tmp_path):
    voxels = 10 * np.random.default_rng(0).integers(1, 9, SHAPE, np.uint8)
    assert not (load_labels(voxels, reduce=2).numbers % 10).any()
    for k in (0, 1, 2, 4, 5, 6, 7):
        PIL.Image.fromarray(voxels[..., k].T).save(tmp_path / f"{k}.png")
    assert not (load_labels(tmp_path).numbers % 10).any()


def test_labels_that_a_writer_scaled_are_rounded(tmp_path):
    nibabel.Nifti1Image(LIVER + 7.0 * KIDNEY, OBLIQUE, dtype=np.int16).to_filename(tmp_path / "a.nii")
    assert load_labels(tmp_path / "a.nii").numbers.tolist() == [1, 7]


@pytest.mark.parametrize("blur", [0.6, 3])
@pytest.mark.parametrize(("top", "dtype"), [(1, "f4"), (255, "u1"), (100, "u1"), (255, "f4"), (65535, "u2")])
def test_a_soft_mask_is_one_structure(top, dtype, blur):
    hard = np.linalg.norm(np.indices((48, 48, 48)).T - 23.3, axis=-1) < 17
    soft = top * ndimage.gaussian_filter(hard * 1.0, blur)
    labels = load_labels(soft.astype(dtype) if "f" in dtype else soft.round().astype(dtype))
    assert len(labels) == 1 and np.mean(labels.layers[0].data != hard) < 0.02


@pytest.mark.parametrize("top", [100, 255, 1000])
def test_labels_that_end_at_a_round_number_are_no_soft_mask(top):
    seeds = np.zeros((40, 40, 40), np.uint16)
    seeds.flat[np.sort(np.random.default_rng(0).choice(seeds.size, top, replace=False))] = np.arange(1, top + 1)
    cells = seeds[tuple(ndimage.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True))]
    in_order = np.arange(top + 1, dtype=np.uint16)
    for voxels in (
        np.pad(cells, 1),
        seeds,
        np.broadcast_to(in_order, (2, 2, top + 1)),
        np.resize(np.pad(in_order, (0, 1000)), (11, 11, 11)),
    ):
        assert len(load_labels(voxels)) == top


def test_amounts_are_refused_or_queried(caplog):
    with pytest.raises(InputError, match="nearest neighbour"):
        load_labels(ndimage.zoom(LIVER + 5.0 * KIDNEY, 1.5, order=1))
    load_labels(np.random.default_rng(0).integers(0, 200, (30, 30, 30)))
    load_labels(LIVER * 0)
    assert "as a scan does" in caplog.text and "the labels are empty" in caplog.text


def test_a_networks_classes_become_labels_without_the_background():
    classes = np.stack([1 - LIVER - KIDNEY, LIVER, KIDNEY], axis=-1) * 0.8 + 0.05
    labels = load_labels(SimpleITK.GetImageFromArray(classes.transpose(2, 1, 0, 3), isVector=True))
    np.testing.assert_array_equal(labels.layers[0].data, LIVER + 2 * KIDNEY)
    one_hot = load_labels((classes > 0.5).astype(np.uint8))
    assert one_hot.voxel_counts().tolist() == [[KIDNEY.sum(), LIVER.sum()]] and one_hot.colors.max(axis=1).min() > 0.7


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_painted_slices_keep_their_colours(tmp_path, mode):
    for k in range(SHAPE[2]):
        picture = PIL.Image.fromarray((LIVER + 2 * KIDNEY)[..., k].T)
        picture.putpalette([0, 0, 0, 255, 0, 0, 0, 51, 255])
        picture.convert(mode).save(tmp_path / f"{k}.png")
    assert {each.color for each in load_labels(tmp_path, reduce=2)} == {(1, 0, 0), (0, 0.2, 1)}


def test_a_mask_is_all_labels_or_all_values(tmp_path):
    scan, path = Volume(LIVER, OBLIQUE), seg_nrrd(tmp_path / "a.seg.nrrd", [LIVER + 5 * KIDNEY, TUMOUR], SEGMENTS)
    whole = LIVER | KIDNEY | TUMOUR
    for source in (
        path,
        load_labels(path),
        whole * 0.7 + 0.1,
        whole * np.random.default_rng(0).uniform(50, 900, SHAPE),
    ):
        mask = load_mask(source, scan)
        np.testing.assert_array_equal(mask.data, whole)
        np.testing.assert_allclose(mask.world_from_voxel, OBLIQUE)
    with pytest.raises(InputError, match="empty"):
        load_mask(LIVER * 0, scan)


def test_info_lists_labels_and_only_the_largest_of_very_many(tmp_path, capsys):
    segments = [SEGMENTS[0] | {"Name": "liver\x1b[2J"}, *SEGMENTS[1:]]
    assert run(["info", str(seg_nrrd(tmp_path / "a.seg.nrrd", [LIVER, TUMOUR], segments))]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["1", "#ff8000", "120", "0.09", "liver", "[2J"] in lines and "1 that are empty" in " ".join(
        map(" ".join, lines)
    )
    image = nibabel.Nifti1Image(np.arange(1, 100_001, dtype=np.int32).reshape(100, 100, 10), OBLIQUE)
    image.header.set_intent("label")
    image.to_filename(tmp_path / "many.nii")
    assert run(["info", str(tmp_path / "many.nii")]) == 0
    text = capsys.readouterr().out
    assert "100,000, numbered from 1 to 100000" in text and text.count("\n") < 600


def test_real_segmentations_match_their_own_readers(data):
    folder = data / "overlays"
    voxels, header = nrrd.read(str(folder / "SegmentationOverlapping.seg.nrrd"))
    labels = load_labels(folder / "SegmentationOverlapping.seg.nrrd", scan=load_volume(folder / "CTChest4.nrrd"))
    for at in range(8):
        (index,) = labels.find(header[f"Segment{at}_Name"])
        expected = voxels[int(header[f"Segment{at}_Layer"])] == int(header[f"Segment{at}_LabelValue"])
        np.testing.assert_array_equal(sum(layer.data == labels[index].number for layer in labels.layers), expected)
    labels = load_labels(folder / "totalseg_masks", scan=load_volume(data / "volumes/totalseg_body_CT.nii.gz"))
    liver = nibabel.load(folder / "totalseg_masks/liver.nii.gz")
    assert len(labels) == 117
    assert_placed(labels, "liver", np.asarray(liver.dataobj), liver.affine)
    assert load_labels(folder / "totalseg_body_labels.nii.gz")[4][:3] == (5, "liver", (0, 1, 1))
    soft, hard = (load_labels(data / f"awkward/soft_mask/{name}.nii.gz").layers[0].data for name in ("soft", "hard"))
    assert np.mean(soft != hard) < 0.005
