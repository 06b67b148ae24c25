from dataclasses import replace
from functools import cache

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from display_props import ball, command, pixels, scan_file
from PIL import Image, ImageSequence

import plenovol as pv
from plenovol.fields.media.alpha import straight
from plenovol.fields.transparency import render_transparent

CAMERA = pv.Camera((11.5, 400, 11.5), (11.5, 11.5, 11.5), fov=5, size=(32, 32))
SLAB = pv.Volume(np.ones((24, 24, 24), "f4") + np.linspace(0, 1e-3, 24, dtype="f4"))
BALL = pv.Volume(ball((24, 24, 24), (11.5, 11.5, 11.5), 9))


def uniform(colour, opacity):
    return pv.TransferFunction([[0, *colour, opacity], [2, *colour, opacity]])


def ramp(colour, opacity):
    return pv.TransferFunction([[0.1, *colour, 0], [1, *colour, opacity]])


def composited(path, colour):
    """As Pillow lays a file over a colour."""
    with Image.open(path) as image:
        return np.array(Image.alpha_composite(Image.new("RGBA", image.size, colour), image.convert("RGBA")), int)[
            ..., :3
        ]


@cache
def random_field(rows=2, columns=3):
    random = np.random.default_rng(0)
    alpha = random.integers(0, 256, (rows, columns, 18, 20), np.uint8)
    views = (random.random((*alpha.shape, 3)) * alpha[..., None]).astype(np.uint8)
    rig = pv.Rig.grid(replace(CAMERA, size=(20, 18)), rows, columns)
    return pv.LightField(views, rig, depth=np.full((18, 20), 400, "f4"), alpha=alpha, anatomical=False)


@pytest.mark.parametrize("method", ["auto", "direct", "layers"])
@pytest.mark.parametrize("opacity", [0.01, 0.05, 0.6])
def test_alpha_follows_beer_lambert_and_colour_is_straight(tmp_path, method, opacity):
    renderer = pv.Renderer(pv.Scene(SLAB, uniform((1, 0.5, 0.2), opacity), None, background="blue"))
    field = render_transparent(renderer, pv.Rig(CAMERA), method=method)
    rgba = pixels(pv.save(field, tmp_path / "slab.png")).astype(int)
    assert rgba[16, 16, 3] == pytest.approx(255 * (1 - (1 - opacity) ** 23), abs=1.5)
    assert rgba[16, 16, :3] == pytest.approx([255, 127.5, 51], abs=1 + 255 / rgba[16, 16, 3])
    assert rgba[0, 0, 3] == 0
    assert renderer.scene.background == (0, 0, 1)


def mixed(**changes):
    labels = pv.Segmentation(pv.Volume(ball((24, 24, 24), (5, 12, 5), 4) > 0.5)).changed(opacities={1: 0.6})
    overlay = pv.Overlay(pv.Volume(ball((24, 24, 24), (16, 12, 16), 5)), ramp((0, 1, 0), 0.3), lit=False)
    return pv.Scene(
        BALL,
        ramp((0.8, 0.4, 0.3), 0.1),
        **{"overlays": [overlay], "labels": labels, "lighting": pv.Lighting(specular=0, occlusion=0.5)} | changes,
    )


SCENES = {
    "highlights": lambda: pv.Scene(BALL, ramp((0.7, 0.5, 0.4), 0.5), pv.Lighting(specular=0.3)),
    "maximum": lambda: pv.Scene(BALL, ramp((1, 0.8, 0.1), 0.7), projection="maximum"),
    "mixed": lambda: mixed(clip_planes=[pv.ClipPlane((0, 14, 0), (0, -1, 0))], cut_face=uniform((1, 1, 1), 0.4)),
    "mixed maximum": lambda: mixed(projection="maximum"),
    "own colours": lambda: pv.Scene(
        replace(BALL, colors=np.full((24, 24, 24, 3), (250, 90, 20), "u1")),
        ramp((1, 1, 1), 0.1),
        None,
        cutaway=((12, 12, 12), (30, 30, 30)),
    ),
}


@pytest.mark.parametrize("name", SCENES)
def test_over_any_colour_it_matches_a_render_on_that_colour(tmp_path, name):
    scene = SCENES[name]()
    path = pv.save(render_transparent(pv.Renderer(scene), pv.Rig(CAMERA), method="direct"), tmp_path / "flat.png")
    for colour in ("black", "white", "#3060c0"):
        expected = pv.Renderer(replace(scene, background=colour)).render(pv.Rig(CAMERA), "direct").views[0, 0]
        assert np.abs(composited(path, colour) - expected).max() <= 2


def test_a_highlight_brighter_than_its_cover_is_not_lost(tmp_path):
    scene = pv.Scene(BALL, ramp((1, 1, 1), 0.05), pv.Lighting(ambient=1, specular=2))
    path = pv.save(render_transparent(pv.Renderer(scene), pv.Rig(CAMERA), method="direct"), tmp_path / "glass.png")
    assert np.array_equal(composited(path, "black"), pv.Renderer(scene).render(pv.Rig(CAMERA), "direct").views[0, 0])


def test_straight_colour_gives_back_every_premultiplied_level():
    alpha, level = np.indices((256, 256), np.uint8)
    colours = np.dstack([np.minimum(level, alpha)] * 3)
    rgba = straight(colours, alpha).astype(int)
    assert np.array_equal(np.rint(rgba[..., :3] * rgba[..., 3:] / 255), colours)


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif"])
def test_stills_hold_straight_alpha(tmp_path, suffix):
    field = random_field(1, 1)
    path = pv.save(field, tmp_path / f"flat{suffix}")
    assert np.array_equal(imagecodecs.imread(path)[..., 3], field.alpha[0, 0])
    assert np.abs(composited(path, "#f08020") - field.over("#f08020").views[0, 0]).max() <= 1
    if suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            assert file.pages.first.extrasamples == (tifffile.EXTRASAMPLE.UNASSALPHA,)


def test_a_tiff_of_an_opaque_field_is_still_its_depth(tmp_path):
    field = random_field().over("black")
    assert np.array_equal(tifffile.imread(pv.save(field, tmp_path / "d.tif")), field.depth)
    assert tifffile.imread(pv.save(field, tmp_path / "m.tif", format="mosaic")).shape == (36, 60, 3)


@pytest.mark.parametrize("suffix", [".webp", ".mov"])
def test_movies_hold_alpha(tmp_path, suffix):
    alpha = np.broadcast_to(np.linspace(0, 250, 33).astype("u1"), (1, 1, 21, 33))
    frames = [np.ascontiguousarray(each) for each in (alpha, alpha[..., ::-1])]
    fields = [pv.LightField((each[..., None] * (1, 0.5, 0.1)).astype("u1"), alpha=each) for each in frames]
    path = pv.save_animation(fields, tmp_path / f"movie{suffix}")
    if suffix == ".mov":
        with av.open(str(path)) as container:
            read = np.array([frame.to_ndarray(format="rgba") for frame in container.decode(video=0)], int)
    else:
        with Image.open(path) as image:
            read = np.array([frame.convert("RGBA") for frame in ImageSequence.Iterator(image)], int)
    assert np.abs(read[..., 3] - np.array(frames)[:, 0, 0]).max() <= 2
    assert np.abs(read[:, 10, 16, :3] - (255, 127, 25)).max() <= 6


@pytest.mark.parametrize(
    ("name", "format_"),
    [("f.npz", None), ("f", None), ("f.png", None), ("f.png", "lenslet"), ("f.h5", None), ("f", "nerf")],
)
def test_stored_fields_keep_their_alpha_exactly(tmp_path, name, format_):
    field = random_field()
    read = pv.load_light_field(pv.save(field, tmp_path / name, format=format_))
    assert np.array_equal(read.views, field.views)
    assert np.array_equal(read.alpha, field.alpha)
    assert not read.anatomical


@pytest.mark.parametrize(("name", "format_"), [("f.npy", None), ("f", "hci"), ("f.html", None)])
def test_the_others_say_that_they_drop_it(tmp_path, caplog, name, format_):
    path = pv.save(random_field(), tmp_path / name, format=format_)
    assert "has no transparency" in caplog.text
    if name != "f.html":
        assert np.array_equal(pv.load_light_field(path).views, random_field().views)


@pytest.mark.parametrize(
    ("name", "format_"), [("f.jpg", None), ("f.gif", None), ("f.mp4", None), ("f.png", "anaglyph"), ("f.png", "rgbd")]
)
def test_pictures_that_cannot_hold_it_need_a_backdrop(tmp_path, name, format_):
    with pytest.raises(pv.InputError, match=r"cannot be transparent.*--backdrop"):
        pv.save(random_field(), tmp_path / name, format=format_)
    assert not list(tmp_path.iterdir())
    path = pv.save(random_field(), tmp_path / name, format=format_, backdrop="white")
    assert (
        path.read_bytes() == pv.save(random_field().over("white"), tmp_path / f"o{name}", format=format_).read_bytes()
    )


def test_the_command_writes_a_transparent_picture_beside_an_opaque_one(tmp_path):
    words = "render", scan_file(tmp_path), "--size", 32, "--grid", 1, "--transparent", "-o", tmp_path / "a.png"
    assert command(*words, "-o", tmp_path / "b.jpg") != 0
    assert command(*words, "-o", tmp_path / "b.jpg", "--backdrop", "white") == 0
    assert np.ptp(pixels(tmp_path / "a.png")[..., 3]) > 200
    assert np.abs(composited(tmp_path / "a.png", "white") - pixels(tmp_path / "b.jpg")).mean() < 3
