"""TIFF files and folders of slices."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from readers.phantoms import DATA, MARK

from plenovol import Camera, InputError, load_volume
from plenovol.readers.load import count_frames

PAGES = DATA.T.astype(np.uint8)
HYPERSTACK = PAGES[None, :, None] + (1000 * np.arange(6, dtype=np.uint16)).reshape(3, 1, 2, 1, 1)  # TZCYX


def save_slices(folder, pictures):
    for name, pixels in pictures.items():
        PIL.Image.fromarray(pixels).save(folder / name)


@pytest.mark.parametrize(("tag", "shown"), [(1, PAGES), (4, PAGES[:, ::-1]), (6, np.rot90(PAGES, -1, (1, 2)))])
def test_a_stack_looks_from_the_front_as_its_pages_do_in_a_viewer(tmp_path, tag, shown):
    tifffile.imwrite(tmp_path / "a.tif", PAGES, extratags=[(274, "H", 1, tag, False)])
    volume = load_volume(tmp_path / "a.tif")
    camera = Camera(position=(0, 100, 0), target=(0, 0, 0))
    seen = camera.to_eye(volume.to_world(MARK)) - camera.to_eye(volume.corners).min(axis=0)
    assert seen == pytest.approx(np.unravel_index(shown.argmax(), shown.shape)[::-1])


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_hyperstacks(tmp_path, kind, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, HYPERSTACK, compression=compression, metadata={"axes": "TZCYX"}, **{kind: True})
    assert count_frames(path) == 3
    for frame, channel in np.ndindex(3, 2):
        voxels = load_volume(path, frame=frame, channel=channel).data
        np.testing.assert_array_equal(voxels, HYPERSTACK[frame, :, channel].T)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("axis", [1, 3], ids=["planar", "interleaved"])
def test_colour_pages(tmp_path, axis, compression):
    colours = np.stack([PAGES * 0, PAGES, PAGES // 2], axis)
    planar = "separate" if axis == 1 else "contig"
    tifffile.imwrite(tmp_path / "a.tif", colours, photometric="rgb", planarconfig=planar, compression=compression)
    np.testing.assert_array_equal(load_volume(tmp_path / "a.tif", channel=1).data, DATA)


def test_other_ways_to_write_pages(tmp_path):
    for page in PAGES:
        tifffile.imwrite(tmp_path / "appended.tif", page, append=True)
    first, *rest = map(PIL.Image.fromarray, PAGES)
    first.save(tmp_path / "pillow.tif", save_all=True, append_images=rest, compression="tiff_lzw", dpi=(72, 72))
    tifffile.imwrite(tmp_path / "one_entry.tif", PAGES, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "tiles.tif", PAGES, volumetric=True, tile=(16, 16, 16), byteorder=">")
    calibration = {"axes": "ZYX", "cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(tmp_path / "signed.tif", PAGES + np.uint16(32768), imagej=True, metadata=calibration)
    for path in tmp_path.iterdir():
        volume = load_volume(path)
        np.testing.assert_array_equal(volume.data, DATA, path.name)
        assert volume.spacing == pytest.approx([1, 1, 1])


def test_an_unknown_slice_spacing_follows_the_pixels(tmp_path, caplog):
    tifffile.imwrite(tmp_path / "a.tif", PAGES, resolution=(5000, 5000), resolutionunit="centimeter")
    assert load_volume(tmp_path / "a.tif").spacing == pytest.approx([0.002] * 3)
    assert "no spacing along k: assumed 2 x 2 x 2 µm" in caplog.text


def test_several_images_in_one_file(tmp_path, caplog):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        writer.write(PAGES[:2], metadata={"axes": "ZYX", "PhysicalSizeX": 1000})
        writer.write(PAGES, metadata={"axes": "ZYX", "PhysicalSizeX": 3000})
    assert (load_volume(path).data.shape, load_volume(path).spacing[0]) == ((7, 6, 5), 3)
    assert "--series" in caplog.text
    assert (load_volume(path, series=0).data.shape, load_volume(path, series=0).spacing[0]) == ((7, 6, 2), 1)


def test_one_ome_image_across_files(tmp_path):
    planes = "".join(
        f'<TiffData FirstZ="{4 - k}" PlaneCount="1"><UUID FileName="{k}.ome.tif">id{k}</UUID></TiffData>'
        for k in range(5)
    )
    sizes = 'SizeX="7" SizeY="6" SizeZ="5" SizeC="1" SizeT="1" PhysicalSizeZ="4"'
    image = f'<Image><Pixels DimensionOrder="XYZCT" Type="uint8" {sizes}>{planes}</Pixels></Image>'
    for k in range(5):
        description = f'<?xml version="1.0"?><OME UUID="id{k}">{image}</OME>'
        tifffile.imwrite(tmp_path / f"{k}.ome.tif", PAGES[4 - k], description=description, metadata=None)
    for path in (tmp_path, tmp_path / "2.ome.tif"):
        np.testing.assert_array_equal(load_volume(path).data, DATA)
        assert load_volume(path).spacing[2] == pytest.approx(0.004)
    (tmp_path / "3.ome.tif").unlink()
    with pytest.raises(InputError, match="missing"):
        load_volume(tmp_path / "2.ome.tif")


def test_a_film_is_not_a_volume(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PAGES, imagej=True, metadata={"axes": "TYX", "finterval": 0.5})
    with pytest.raises(InputError, match=r"2D image.*--axes"):
        load_volume(tmp_path / "a.tif")
    np.testing.assert_array_equal(load_volume(tmp_path / "a.tif", axes="zyx").data, DATA)


@pytest.mark.parametrize("pattern", ["{}.png", "Scan 3 z{}.TIF", "t{}.bmp", "s{0}_{0}7.png"])
def test_folders_are_in_natural_order_without_their_strays(tmp_path, pattern):
    save_slices(tmp_path, {pattern.format(k + 8): page for k, page in enumerate(PAGES)} | {"preview.png": PAGES[0]})
    for name in ("._" + pattern.format(8), "notes.txt"):
        (tmp_path / name).write_text("no picture")
    np.testing.assert_array_equal(load_volume(tmp_path).data, DATA)


def test_frames_and_channels_in_names_are_never_interleaved(tmp_path):
    save_slices(tmp_path, {f"a_t{t}_z{z}_ch{c}.png": HYPERSTACK[t, z, c] for t, z, c in np.ndindex(3, 5, 2)})
    np.testing.assert_array_equal(load_volume(tmp_path, frame=2, channel=1).data, HYPERSTACK[2, :, 1].T)


def test_a_lost_slice_keeps_its_place(tmp_path, caplog):
    save_slices(tmp_path, {f"{k}.png": np.full((4, 4), 10 * k, np.uint8) for k in (0, 1, 2, 4, 5)})
    assert load_volume(tmp_path).data[0, 0].tolist() == [0, 10, 20, 30, 40, 50]
    assert "missing" in caplog.text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a1 a2 b1 b2", "several stacks"),
        ("a1_1 a1_2 a2_1 a2_2", "several stacks"),
        ("a1 a01 a2", "same number"),
        ("z1c0 z1c1 z2c0", "same slices"),
        ("z0.5 z0.25 z1.0", "decimals"),
        ("a1", "neither DICOM nor"),
    ],
)
def test_ambiguous_folders_are_refused(tmp_path, names, message):
    save_slices(tmp_path, {f"{name}.png": PAGES[0] for name in names.split()})
    with pytest.raises(InputError, match=message):
        load_volume(tmp_path)


def test_an_odd_slice_is_named(tmp_path):
    save_slices(tmp_path, {"1.png": PAGES[0], "2.png": PAGES[1], "3.png": PAGES[2, 1:]})
    with pytest.raises(InputError, match=r"3\.png differs"):
        load_volume(tmp_path)


@pytest.mark.parametrize(
    "previews", ["scan_pp1 scan_pp2", "scan_0000", "scan_9999 scan_spr", "view1 view2 view3 view4 view5"]
)
def test_previews_of_another_size_are_left_out(tmp_path, caplog, previews):
    pages = np.tile(PAGES, (4, 1, 1))
    save_slices(tmp_path, {f"scan_{k + 120:04}.bmp": page for k, page in enumerate(pages)})
    save_slices(tmp_path, {f"{name}.bmp": np.zeros((9, 4), np.uint8) for name in previews.split()})
    np.testing.assert_array_equal(load_volume(tmp_path).data, pages.T)
    assert f"left out {len(previews.split())} pictures" in caplog.text


def with_palette(pixels, palette):
    picture = PIL.Image.fromarray(pixels)
    picture.putpalette(palette.astype(np.uint8).tobytes())
    return picture


@pytest.mark.parametrize("ending", ["png", "bmp", "tif"])
def test_indexed_colour_is_read_as_its_indices(tmp_path, ending):
    palette = np.random.default_rng(0).integers(0, 256, (256, 3))
    first, *rest = pictures = [with_palette(page, palette) for page in PAGES]
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    (folder := tmp_path / "slices").mkdir()
    for k, picture in enumerate(pictures):
        picture.save(folder / f"{k}.{ending}")
    for source in (folder, tmp_path / "a.tif"):
        np.testing.assert_array_equal(load_volume(source).data, DATA)


def test_palettes_that_differ_between_slices(tmp_path):
    for k, page in enumerate(PAGES):  # as a PNG optimiser stores grey
        greys, indices = np.unique(page, return_inverse=True)
        with_palette(indices.astype(np.uint8), np.repeat(greys, 3)).save(tmp_path / f"{k}.png")
    np.testing.assert_array_equal(load_volume(tmp_path).data, DATA)
    for k, page in enumerate(PAGES):
        PIL.Image.fromarray(np.dstack([page, page // 2, page * 0])).quantize().save(tmp_path / f"{k}.png")
    with pytest.raises(InputError, match="different palettes"):
        load_volume(tmp_path)


def test_no_colour_is_lost_and_a_blank_channel_is_passed_over(tmp_path, caplog):
    colours = np.stack([PAGES * 0, PAGES * (PAGES > 99), PAGES * (PAGES <= 99), PAGES * 0 + 255], -1)
    (folder := tmp_path / "slices").mkdir()
    save_slices(folder, {f"{k}.png": page for k, page in enumerate(colours)})
    tifffile.imwrite(path := tmp_path / "a.tif", colours[..., :3], photometric="rgb")
    for source in (folder, path):
        np.testing.assert_array_equal(load_volume(source).data, DATA)
        assert not load_volume(source, channel=0).data.any()
        np.testing.assert_array_equal(load_volume(source).colors, colours[..., :3].transpose(2, 1, 0, 3))
    tifffile.imwrite(path, np.stack([PAGES * 0, PAGES], 1), imagej=True)
    np.testing.assert_array_equal(load_volume(path).data, DATA)
    assert "channel 1 of 2 channels, the first that is not blank" in caplog.text
