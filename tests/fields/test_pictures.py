import zlib

import imagecodecs
import numpy as np
import pytest
from display_props import numbered_field, pixels
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import plenovol as pv
from plenovol.fields.displays.sweep import sweep_path
from plenovol.fields.media import png


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([(), (3,), (4,)]), st.sampled_from(["u1", "u2"]))
def test_libpng_reads_what_we_write_in_many_bands(tmp_path_factory, height, width, channels, dtype):
    image = np.random.default_rng(height).integers(0, 65536, (height, width, *channels)).astype(dtype)[::-1]
    path = tmp_path_factory.getbasetemp() / "bands.png"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(png, "_BAND", 150)
        png.write_png(image, path)
    assert np.array_equal(imagecodecs.png_decode(path.read_bytes()).reshape(image.shape), image)


def test_the_png_checksum_holds_over_large_bands(tmp_path):
    image = np.random.default_rng(0).integers(0, 256, (700, 1200, 3), np.uint8)
    png.write_png(image, tmp_path / "large.png")
    content, stream = (tmp_path / "large.png").read_bytes()[8:], b""
    while content:
        length = int.from_bytes(content[:4])
        assert zlib.crc32(content[4 : 8 + length]) == int.from_bytes(content[8 + length : 12 + length])
        stream += content[8 : 8 + length] if content[4:8] == b"IDAT" else b""
        content = content[12 + length :]
    assert len(zlib.decompress(stream)) == 700 * 3601
    assert (pixels(tmp_path / "large.png") == image).all()


@pytest.mark.parametrize("name", ["q.png", "q.JPG"])
def test_a_quilt_is_opaque_rgb_with_no_dpi(tmp_path, name):
    with Image.open(pv.save(numbered_field(pv.Display(8, 6, (64, 48), 0.75)), tmp_path / name)) as image:
        assert (image.mode, image.size) == ("RGB", (64, 48))
        assert not image.info.keys() & {"dpi", "exif", "transparency"}
        assert np.abs(np.array(image)[::-8, ::8, 0].ravel() - np.arange(48)).max() <= 1


def test_an_array_and_a_mosaic_are_exact(tmp_path):
    field = pv.LightField(np.random.default_rng(0).integers(0, 256, (2, 3, 4, 5, 3), np.uint8))
    assert (np.load(pv.save(field, tmp_path / "f.npy")) == field.views).all()
    assert (pixels(pv.save(field, tmp_path / "f.png")) == np.vstack([np.hstack(row) for row in field.views])).all()


@pytest.mark.parametrize("background", [(0, 0, 0), (255, 255, 255), (18, 35, 70)])
@pytest.mark.parametrize("suffix", [".gif", ".webp"])
def test_a_loop_follows_the_sweep_and_what_is_still_does_not_flicker(tmp_path, suffix, background):
    views = np.empty((4, 4, 96, 64, 3), np.uint8)
    views[:] = background
    views[:, :, :32] = np.linspace(0, 1, 64)[:, None] * (250, 190, 150)
    views[:, :, 32:48] = (np.arange(16).reshape(4, 4, 1) * (16, 4, 9))[:, :, None, None]
    with Image.open(pv.save(pv.LightField(views), tmp_path / f"loop{suffix}", fps=20)) as image:
        frames = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(image)], int)
        assert (image.info["loop"], image.info["duration"]) == (0, 50)
    assert np.abs(frames - [views[view] for view in sweep_path(4, 4)]).mean() < 2
    if suffix == ".gif":
        assert (frames[:, :32] == frames[0, :32]).all()
        assert (frames[:, 48:] == background).all()
