"""Bad input gets one line that names the cause."""

import tomllib

import nibabel
import numpy as np
import pytest
import tomli_w
from rendering.props import RAINBOW, bead, centred, cloud_scene, clouds, front_camera

import plenovol as pv
from plenovol.cli.main import run
from plenovol.rendering.methods.warp import eye_depth

CAMERA = front_camera()
RIG = pv.Rig(CAMERA)
CLEAR = pv.TransferFunction([[0, 1, 1, 1, 0], [5, 1, 1, 1, 0], [6, 1, 1, 1, 1]])
OPPOSED = [pv.ClipPlane((1, 0, 0), (1, 0, 0)), pv.ClipPlane((-1, 0, 0), (-1, 0, 0))]


def render(*arguments, **options):
    return pv.Renderer(cloud_scene()).render(*arguments, **options)


CALLS = {
    "empty volume": (lambda: pv.render(np.zeros((0, 4, 4))), "it is empty"),
    "all NaN": (lambda: pv.render(np.full((4, 4, 4), np.nan)), "NaN"),
    "constant volume": (lambda: pv.render(np.ones((4, 4, 4))), "constant|every voxel"),
    "one slice": (lambda: pv.render(np.ones((4, 4, 1))), "2D"),
    "complex": (lambda: pv.Volume(np.ones((4, 4, 4), complex)), "real numbers"),
    "flat voxels": (lambda: centred(clouds(), (1, 0, 1)), "spacing is zero"),
    "missing file": (lambda: pv.render("absent.nii.gz"), "absent.nii.gz"),
    "transparent": (
        lambda: pv.Renderer(pv.Scene(centred(clouds()), CLEAR)),
        "nothing is visible.*transparent",
    ),
    "cropped away": (
        lambda: pv.Renderer(cloud_scene(crop=((50,) * 3, (60,) * 3))),
        "nothing is visible.*crop",
    ),
    "clipped away": (lambda: pv.render(clouds(), clip=OPPOSED), "nothing is visible.*clip"),
    "looking away": (
        lambda: pv.render(clouds(), camera=pv.Camera((0, 50, 0), (0, 60, 0), size=(8, 8))),
        "nothing is visible",
    ),
    "crop inside out": (lambda: cloud_scene(crop=((1, 1, 1), (0, 2, 2))), "crop box is empty"),
    "clip with no normal": (lambda: pv.ClipPlane((0, 0, 0), (0, 0, 0)), "normal has zero length"),
    "clip as bare numbers": (
        lambda: pv.Renderer(cloud_scene(clip_planes=[((0, 0, 0), (0, 0, 1))])),
        "ClipPlane",
    ),
    "lighting as a flag": (lambda: pv.Renderer(cloud_scene(lighting=True)), "Lighting"),
    "background in bytes": (lambda: cloud_scene(background=(255, 255, 255)), "background.*between 0 and 1"),
    "opacity above one": (lambda: pv.TransferFunction([[0, 1, 1, 1, 2]]), "opacity"),
    "no unit distance": (lambda: pv.TransferFunction(RAINBOW.points, 0), "unit_distance"),
    "no view direction": (lambda: pv.Camera((1, 2, 3), (1, 2, 3)), "view direction has zero length"),
    "up along the view": (lambda: pv.Camera((0, 0, 9), (0, 0, 0)), "up is along the view"),
    "no up": (lambda: pv.Camera((0, 9, 0), (0, 0, 0), (0, 0, 0)), "up has zero length"),
    "NaN position": (lambda: pv.Camera((0, np.nan, 0), (0, 0, 0)), "position.*NaN"),
    "negative width": (lambda: front_camera(size=(-4, 4)), "width"),
    "absurd height": (lambda: front_camera(size=(4, 10**9)), "height"),
    "flat fov": (lambda: front_camera(fov=180), "fov"),
    "no rows": (lambda: pv.Rig.grid(CAMERA, 0, 8), "rows"),
    "absurd columns": (lambda: pv.Rig.grid(CAMERA, 8, 10**9), "columns"),
    "negative baseline": (lambda: pv.Rig.grid(CAMERA, baseline=-1), "baseline"),
    "absurd baseline": (lambda: pv.Rig.grid(CAMERA, baseline=1e9), "absurdly wide"),
    "absurd field": (lambda: render(pv.Rig.grid(front_camera(size=(9000, 9000)), 99, 99)), "GB"),
    "volume for a scene": (lambda: pv.Renderer(centred(clouds())), "Scene"),
    "scene for a renderer": (lambda: pv.frame(cloud_scene()), "Renderer"),
    "camera for a rig": (lambda: render(CAMERA), "Rig"),
    "no threads": (lambda: pv.Renderer(cloud_scene(), threads=0), "threads"),
    "unknown method": (lambda: render(RIG, "fast"), "method 'fast'.*auto"),
    "unknown quality": (lambda: render(RIG, quality="best"), "quality.*draft"),
    "quality of direct": (lambda: render(RIG, "direct", quality=40), "quality cannot apply"),
    "warp settings of auto": (lambda: render(RIG, warp=pv.Warp()), "warp cannot apply"),
    "heuristic for a warp": (lambda: render(RIG, "warp", warp="TwoDepthFar"), "Warp"),
    "unknown heuristic": (lambda: pv.Warp("Deep"), "heuristic 'Deep'"),
    "crossed thresholds": (lambda: pv.Warp("TwoDepthFar", low=0.9), "low.*above"),
    "far before near": (lambda: eye_depth(0.5, 10, 1), "far plane"),
    "number for a view": (lambda: pv.render(clouds(), view=3), "view"),
    "unknown view": (lambda: pv.render(clouds(), view="sideways"), "view 'sideways'"),
}


@pytest.mark.parametrize("case", CALLS)
def test_through_the_api(case):
    call, cause = CALLS[case]
    with pytest.raises(pv.InputError, match=cause) as error:
        call()
    assert "\n" not in str(error.value)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ball = bead((24,) * 3, 0, 6).astype(np.float32)
    for name, data in {"ball": ball, "constant": np.ones_like(ball), "nan": ball * np.nan}.items():
        nibabel.save(nibabel.Nifti1Image(data, np.eye(4)), f"{name}.nii.gz")
    (tmp_path / "cut.nii.gz").write_bytes((tmp_path / "ball.nii.gz").read_bytes()[:-900])
    (tmp_path / "empty.nii.gz").touch()
    (tmp_path / "field.npy").write_text("an earlier result")
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.nii.gz", "absent.nii.gz"),
        ("cut.nii.gz", "cut"),
        ("empty.nii.gz", "is empty"),
        ("nan.nii.gz", "NaN"),
        ("constant.nii.gz", "every voxel"),
        ("ball.nii.gz --window 1 --level 50", "nothing is visible"),
        ("ball.nii.gz --crop 90 90 90 99 99 99", "nothing is visible"),
        ("ball.nii.gz --clip 0 0 0 0 0 0", "zero length"),
        ("ball.nii.gz --size -5", "width"),
        ("ball.nii.gz --size 9999999", "width"),
        ("ball.nii.gz --grid 0x8", "rows"),
        ("ball.nii.gz --grid 1000 --size 4000", "GB"),
        ("ball.nii.gz --baseline -1", "baseline"),
        ("ball.nii.gz --fov nan", "fov"),
        ("ball.nii.gz --zoom 0", "zoom"),
        ("ball.nii.gz --quality 500", "quality"),
    ],
)
def test_through_the_command(files, capsys, arguments, cause):
    before = set(files.iterdir())
    assert run(["render", *arguments.split(), "-o", "field.npy"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("plenovol: error:") and cause in line
    assert set(files.iterdir()) == before and (files / "field.npy").read_text() == "an earlier result"


@pytest.mark.parametrize(("position", "cause"), [([0, 0, 0], "zero length"), ([0, 0, 90], "up is along the view")])
def test_a_bad_camera_in_a_recipe(files, capsys, position, cause):
    assert run(["render", "ball.nii.gz", "--size", "8", "-o", "field.npy", "--save-recipe", "job.toml"]) == 0
    recipe = tomllib.loads((files / "job.toml").read_text())
    recipe["camera"] |= {"position": position, "target": [0, 0, 0], "up": [0, 0, 1]}
    (files / "job.toml").write_text(tomli_w.dumps(recipe))
    capsys.readouterr()
    assert run(["render", "job.toml", "-o", "field.npy"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
