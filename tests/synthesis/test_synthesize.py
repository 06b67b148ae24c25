import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from imagecodecs import png_encode
from PIL import Image

import plenovol as pv
from plenovol.evaluation.metrics import psnr

FOCAL = 64 / (2 * np.tan(np.radians(15)))
NEAR, FAR = 2, 50


def z_buffer(depth):
    return (1 / NEAR - 1 / depth) / (1 / NEAR - 1 / FAR)


def bead():
    """A red disc at depth 8, before a grey wall at 10."""
    y, x = np.indices((64, 96))
    disc = np.hypot(x - 40, y - 24) < 9
    return np.where(disc[..., None], [255, 0, 0], 60).astype(np.uint8), np.where(disc, 8, 10).astype(np.float32)


def red_pixels(view):
    return np.argwhere(view[..., 0] > 160)


@pytest.mark.parametrize(
    ("value", "options"),
    [
        (5.0, {"focus": 10, "baseline": 20 / FOCAL}),
        (-5.0, {"depth_kind": "eye", "focus": 10, "baseline": 20 / FOCAL}),
        (np.uint16(5000), {"depth_kind": "eye", "depth_scale": 0.001, "focus": 10, "baseline": 20 / FOCAL}),
        (z_buffer(5), {"near": NEAR, "far": FAR, "focus": 10, "baseline": 20 / FOCAL}),
        (2.0, {"depth_kind": "disparity"}),
        (-1.0, {"depth_kind": "disparity", "focus": -3}),
        (np.uint16(512), {"depth_kind": "disparity", "depth_scale": 1 / 256}),
    ],
)
def test_every_kind_of_depth_gives_the_true_views_of_a_plane(plane, value, options):
    truth = plane(2, 3, 4)
    field = pv.synthesize(truth[1, 2], np.full((64, 80), value), grid=(3, 4), **options)
    assert np.array_equal(field.views[:, :, 5:-5, 5:-5], truth[:, :, 5:-5, 5:-5])
    assert np.array_equal(field.views[1, 2], truth[1, 2]) and np.allclose(field.disparity, 2, atol=1e-4)


def test_a_far_disparity_keeps_its_size(plane):
    truth = plane(-12, 3, 3)
    field = pv.synthesize(truth[1, 1], np.full((64, 80), -12.0), depth_kind="disparity", grid=(3, 3))
    assert np.array_equal(field.views[:, :, 13:-13, 13:-13], truth[:, :, 13:-13, 13:-13])


def test_every_file_gives_the_same_depth(tmp_path):
    image, depth = bead()
    z = z_buffer(depth).astype(np.float32)
    whole = np.rint(z * 65535).astype(np.uint16)
    (tmp_path / "a.pfm").write_bytes(b"Pf\n96 64\n-1.0\n" + z[::-1].astype("<f4").tobytes())
    (tmp_path / "b.PFM").write_bytes(b"PF\n# note\n96 64\n1\n" + z[::-1].repeat(3).astype(">f4").tobytes())
    (tmp_path / "grey.png").write_bytes(png_encode(whole))
    (tmp_path / "colour.png").write_bytes(png_encode(np.dstack([whole] * 3)))
    Image.fromarray(whole).save(tmp_path / "a.pgm")
    tifffile.imwrite(tmp_path / "a.tif", z, compression="zlib")
    tifffile.imwrite(tmp_path / "bottom_first.tif", z[::-1], extratags=[(274, "H", 1, 4)])
    np.save(tmp_path / "a.npy", z[..., None].astype(">f8"))
    for path in tmp_path.iterdir():
        field = pv.synthesize(image, path, near=NEAR, far=FAR, grid=(1, 2))
        assert np.allclose(field.depth, depth, atol=1e-3), path.name


@pytest.mark.parametrize("kind", ["eye", "relative", "disparity"])
def test_on_a_display_the_bead_is_round_and_moves_left(kind):
    image, depth = bead()
    values = {"eye": depth, "relative": (depth < 9) * np.uint8(255), "disparity": (depth < 9) * 1.5}[kind]
    field = pv.synthesize(image, values, depth_kind=kind, display=pv.Display(3, 3, (288, 288), 0.5))
    height, width = np.ptp(red_pixels(field.views[0, 4]), axis=0) + 1
    assert width * 0.5 / height == pytest.approx(1, abs=0.12)
    down, across = np.transpose([red_pixels(view).mean(axis=0) for view in field.views[0]])
    assert (np.diff(across) < 0).all() and np.ptp(down) < 0.5
    first, middle = (red_pixels(field.views[0, view])[:, 1].max() for view in (0, 4))
    assert kind != "disparity" or first - middle == 4 * 1.5


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda depth: depth[:32], {}, "96x64 but the depth map is 96x32"),
        (lambda depth: depth.T, {}, "transposed"),
        (z_buffer, {}, "between 0 and 1: pass --near and --far"),
        (lambda depth: depth.astype(np.uint16), {}, "16-bit whole numbers: pass"),
        (lambda depth: depth - 9, {}, "negative values: pass"),
        (lambda depth: depth - 9, {"depth_kind": "eye"}, "both positive and negative"),
        (z_buffer, {"near": 2}, "--near and --far"),
        (z_buffer, {"near": 50, "far": 2}, "beyond the near"),
        (lambda depth: depth, {"near": 2, "far": 50}, "runs from 0 to 1"),
        (lambda depth: (depth < 9) * 0.3, {"near": 2, "far": 50}, "reversed"),
        (np.ones_like, {"near": 2, "far": 50}, "empty"),
        (lambda depth: depth.astype(np.uint16), {"depth_kind": "disparity"}, "--depth-scale"),
        (lambda depth: depth * 100, {"depth_kind": "disparity"}, "--depth-scale"),
        (lambda depth: np.dstack([depth, depth * 2, depth]), {}, "in colour"),
        (lambda depth: depth, {"display": "portrait", "grid": (2, 2)}, "cannot apply"),
    ],
)
def test_errors_say_what_to_pass(change, options, cause):
    image, depth = bead()
    with pytest.raises(pv.InputError, match=cause):
        pv.synthesize(image, change(depth), **options)


def test_the_command(command):
    image, depth = bead()
    Image.fromarray(image).save("a.png")
    np.save("depth.npy", depth)
    np.save("disp0.npy", depth)
    Path("huge.pfm").write_bytes(b"Pf\n900000 900000\n-1\n")
    assert command("synthesize a.png --depth depth.npy --grid 2x3 -o field.npy")[0] == 0
    assert np.array_equal(np.load("field.npy"), pv.synthesize(image, depth, grid=(2, 3)).views)
    assert command("synthesize a.png --depth depth.npy --display portrait -o a.jpg")[0] == 0
    assert Image.open("a_qs8x6a0.75.jpg").size == (3360, 3360)
    assert "suggests disparity" in command("synthesize a.png --depth disp0.npy -o b.npy")[1]
    assert "limit" in command("synthesize a.png --depth huge.pfm -o b.npy")[1]
    assert "overwrite the input" in command("synthesize a.png --depth depth.npy -o depth.npy")[1]


def test_the_documented_vtk_example_matches_vtks_own_views(command, monkeypatch):
    monkeypatch.setenv("VTK_DEFAULT_OPENGL_WINDOW", "vtkOSOpenGLRenderWindow")
    vtk = pytest.importorskip("vtk")
    if not vtk.vtkRenderWindow(off_screen_rendering=True).SupportsOpenGL():
        pytest.skip("VTK needs OSMesa")
    page = (Path(__file__).parents[2] / "docs/guides/synthesize.md").read_text().split("## From VTK")[1]
    script, line = re.findall(r"```\w*\n(.*?)```", page, re.DOTALL)[:2]
    exec(script, names := {})
    assert command(line.removeprefix("plenovol"))[0] == 0
    field, camera = pv.load_light_field("field.npz"), names["camera"]
    assert field.depth.min() == pytest.approx(6 - 1.2 - 0.4, abs=0.03)

    for row, column in [(0, 0), (0, 7), (7, 0), (7, 7)]:
        right, up = field.rig.right[column], -field.rig.down[row]
        camera.SetPosition(right, up, 6)
        camera.SetFocalPoint(right, up, 0)
        half_height = 6 * np.tan(np.radians(15))
        camera.SetWindowCenter(-right / (half_height * 320 / 240), -up / half_height)
        names["window"].Render()
        names["window"].GetPixelData(0, 0, 319, 239, 1, pixels := vtk.vtkUnsignedCharArray(), 0)
        truth = np.asarray(pixels).reshape(240, 320, 3)[::-1]
        assert psnr(field.views[row, column], truth) > max(30, psnr(field.views[4, 4], truth) + 5)
    names["window"].Finalize()
