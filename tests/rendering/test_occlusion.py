"""Ambient occlusion, measured as the ratio of a picture with it to one without."""

from dataclasses import replace
from functools import cache

import naive
import numpy as np
import pytest
from rendering.props import Truth, centred, clouds, coordinates, default_quality, favour_slabs, oblique_camera
from scipy.spatial.transform import Rotation

import plenovol as pv
from plenovol.rendering.backends import prepare

SIDE = 81
REACH, LIFT = (SIDE - 1) / 5, 1.25
X, Y, Z = np.moveaxis(coordinates((SIDE,) * 3).astype(np.float32), -1, 0)
SOLID = pv.TransferFunction([[-0.2, 1, 1, 1, 0], [0.2, 1, 1, 1, 1]])  # for a distance below the surface
AMBIENT = pv.Lighting(ambient=1, diffuse=0, specular=0, occlusion=1)
INTO_CORNER = pv.Camera((1500, 1500, 0), (-20, -20, 0), fov=1.6, size=(48, 16), aspect=1)
FROM_Y = pv.Camera((0, 2000, 0), (0, 0, 0), fov=1.8, size=(40, 40))


def solid(depth, **options):
    return pv.Scene(centred(np.clip(depth, -3, 3)), SOLID, AMBIENT, **options)


CORNER = solid(np.maximum(-20 - X, -20 - Y))
FLOOR = solid(-20 - Y)
WALL = centred(np.clip(-20 - X, -3, 3))


@pytest.fixture(scope="module")
def light(make_renderer):
    @cache
    def ratio(scene, camera):
        """[y, x]; NaN where little is seen."""
        renderer = make_renderer(scene)
        shadowed = renderer.render(pv.Rig(camera), "direct").views[0, 0].sum(axis=-1)
        renderer.scene = replace(scene, lighting=replace(scene.lighting, occlusion=0))
        plain = renderer.render(pv.Rig(camera), "direct").views[0, 0].sum(axis=-1)
        return shadowed / np.where(plain > 200, plain, np.nan)

    return ratio


def even_directions(count):
    height, turn = 1 - (2 * np.arange(count) + 1) / count, (np.arange(count) + 0.5) * np.pi * (3 - 5**0.5)
    return np.column_stack([np.sqrt(1 - height**2)[:, None] * np.column_stack([np.cos(turn), np.sin(turn)]), height])


def test_a_corner_darkens_as_its_walls_block_lines(light):
    """Half of all lines meet both walls. Each counts as much as the farther wall does."""
    eye, directions = naive.rays(pv.Rig(INTO_CORNER), 0, 0)
    from_crease = np.abs((eye + directions[8] * ((-20 - eye[1]) / directions[8, :, 1:2]))[:, 0] + 20)
    x, y, _ = even_directions(2000).T
    farther = np.maximum(from_crease[:, None] / np.abs(x), LIFT / np.abs(y))
    expected = (1 - (np.exp(-farther / REACH) * (x * y < 0)).mean(axis=1)) ** 3
    measured = light(CORNER, INTO_CORNER)[8]
    assert expected.min() < 0.3 and expected.max() > 0.95
    assert np.abs(measured - expected)[from_crease > 3].max() < 0.04 and measured.min() < 0.42


def brute_force(scene, camera):
    """The light at each pixel's first surface, from many lines through the point just off it."""
    (eye, directions), volume = naive.rays(pv.Rig(camera), 0, 0), scene.volume

    def is_solid(points):
        voxels = naive.to_voxels(volume, points)
        return (naive.trilinear(volume.data, voxels) > 0) & ((voxels >= 0) & (voxels <= SIDE - 1)).all(axis=-1)

    depths = camera.distance + np.arange(-60, 60, 0.25)
    points = eye + depths[is_solid(eye + depths[:, None, None, None] * directions).argmax(axis=0), None] * directions
    points -= LIFT * naive.unit(naive.gradient(volume, naive.to_voxels(volume, points)))
    lines, distances = even_directions(120)[:60], np.arange(0.5, 4 * REACH)
    blocked = []
    for way in (lines, -lines):
        hits = is_solid(points[..., None, None, :] + way[:, None] * distances[:, None])
        blocked.append(np.exp(-distances[hits.argmax(axis=-1)] / REACH) * hits.any(axis=-1))
    return (1 - np.minimum(*blocked).mean(axis=-1)) ** 3


def test_hills_and_hollows_agree_with_a_brute_force_twin(light):
    hills = 50 * clouds((SIDE, 1, SIDE), 5, seed=3)
    scene, camera = solid(hills - 30 - Y), replace(FROM_Y, size=(14, 14))
    measured, expected = light(scene, camera), brute_force(scene, camera)
    assert expected.min() < 0.2 and expected.max() > 0.95
    assert np.sqrt(np.mean((measured - expected) ** 2)) < 0.07


RADIUS = np.sqrt(X**2 + Y**2 + Z**2)
FOG = pv.TransferFunction([[-1, 1, 1, 1, 0], [1, 1, 1, 1, 0.1]])
SKIN = pv.TransferFunction([[-0.4, 1, 1, 1, 0], [0, 1, 1, 1, 1], [0.4, 1, 1, 1, 0]])


@pytest.mark.parametrize(
    ("scene", "least"),
    [
        (FLOOR, 0.995),
        (solid(0.31 * X - 0.93 * Y + 0.2 * Z), 0.985),
        (solid(30 - RADIUS), 0.985),
        (replace(solid(30 - RADIUS), transfer=FOG), 0.985),
        (replace(solid(30 - RADIUS), transfer=SKIN), 0.9),
        (solid(30 - RADIUS, clip_planes=[pv.ClipPlane((0, 5, 0), (0.3, -1, 0.1))]), 0.985),
    ],
    ids=["flat", "slanting", "ball", "ball of fog", "thin hollow ball", "cut ball"],
)
def test_flat_and_convex_things_are_not_darkened(light, scene, least):
    assert np.nanquantile(light(scene, FROM_Y), 0.01) > least


def test_a_slanting_crease_has_no_blocks_or_bands(light):
    """Along the crease nothing changes, although it crosses the light volume's cells."""
    turn = Rotation.from_rotvec([0.1, 0.25, 0.3]).as_matrix()
    x, y, _ = np.einsum("ij,i...->j...", turn, [X, Y, Z])
    camera = pv.Camera(turn @ [1500, 1500, 0], (0, 0, 0), turn @ [0, 0, 1], fov=0.6, size=(32, 32))
    measured = light(solid(np.maximum(-x, -y)), camera)
    assert measured.min() < 0.4 and np.abs(np.diff(measured, 2, axis=0)).max() < 0.02


def test_the_strength_scales_the_shadow(light):
    half = light(replace(CORNER, lighting=replace(AMBIENT, occlusion=0.5)), INTO_CORNER)
    assert half == pytest.approx((1 + light(CORNER, INTO_CORNER)) / 2, abs=0.01)


BESIDE_WALL = pv.Camera((-15, 2000, 0), (-15, -20, 0), fov=0.1, size=(4, 4))
NO_GRADIENT = pv.TransferFunction(SOLID.points, gradient_opacity=[[0, 0], [100, 0]])
WALL_LABEL = pv.Segmentation(centred((X < -20).astype(np.uint8)))


@pytest.mark.parametrize(
    "scene",
    [
        replace(FLOOR, overlays=[pv.Overlay(WALL, SOLID)]),
        replace(
            FLOOR,
            overlays=[
                pv.Overlay(
                    pv.Volume(
                        WALL.data[::-2],
                        WALL.world_from_voxel @ [[-2, 0, 0, 80], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]],
                    ),
                    SOLID,
                )
            ],
        ),
        replace(FLOOR, labels=WALL_LABEL),
        replace(FLOOR, labels=WALL_LABEL, crop=((-19, -50, -50), (50, 50, 50)), spare_labels=True),
        replace(FLOOR, opacity=0, labels=pv.Segmentation(centred((np.minimum(X, Y) < -20).astype(np.uint8)))),
        solid(50 - RADIUS / 10, mask=centred(np.minimum(X, Y) < -20)),
    ],
    ids=["overlay", "mirrored overlay", "label", "spared label", "labels alone", "mask"],
)
def test_a_corner_is_as_dark_whatever_makes_it(light, scene):
    assert light(scene, BESIDE_WALL) == pytest.approx(light(CORNER, BESIDE_WALL), abs=0.08)
    assert light(scene, BESIDE_WALL).max() < 0.65


@pytest.mark.parametrize(
    "scene",
    [
        replace(CORNER, clip_planes=[pv.ClipPlane((-18, 0, 0), (1, 0, 0))]),
        replace(CORNER, crop=((-18, -50, -50), (50, 50, 50))),
        replace(CORNER, cutaway=((-50, -20, -50), (-18, 50, 50))),
        replace(CORNER, mask=centred(X > -18)),
        replace(FLOOR, overlays=[pv.Overlay(WALL, SOLID, lit=False)]),
        replace(FLOOR, overlays=[pv.Overlay(WALL, NO_GRADIENT)]),
        replace(FLOOR, labels=WALL_LABEL, crop=((-18, -50, -50), (50, 50, 50))),
        pv.Scene(WALL, SOLID, AMBIENT, overlays=[pv.Overlay(FLOOR.volume, SOLID, lit=False)]),
        pv.Scene(centred(RADIUS), FOG, AMBIENT, cutaway=((-20, -20, -50), (50, 50, 50)), cut_face=SOLID),
    ],
    ids=["clipped", "cropped", "cut away", "masked", "glowing", "faded", "cut label", "on a glow", "on a painted face"],
)
def test_what_is_removed_or_unlit_neither_casts_nor_takes_a_shadow(light, scene):
    assert light(scene, BESIDE_WALL).min() > 0.98


def test_a_cutaways_faces_stay_bright_but_a_label_that_it_spares_keeps_its_shadows(light):
    opened = solid(50 - RADIUS / 10, cutaway=((-20, -20, -50), (50, 50, 50)), spare_labels=True)
    assert light(opened, INTO_CORNER).min() > 0.99
    corner = pv.Segmentation(centred((np.minimum(X, Y) < -12).astype(np.uint8)))
    assert light(replace(opened, labels=corner), INTO_CORNER).min() < 0.5


def test_the_light_volume_is_made_only_for_a_new_look_or_cut(make_renderer, monkeypatch):
    made, make = [], prepare.LightVolume
    monkeypatch.setattr(prepare, "LightVolume", lambda *parts: made.append(1) or make(*parts))
    renderer = make_renderer(pv.Scene(centred(clouds() - 0.5), SOLID))

    def remakes(**changes):
        made.clear()
        renderer.scene = replace(renderer.scene, **changes)
        renderer.render(pv.Rig(oblique_camera(size=(8, 8))), "direct")
        return len(made)

    assert not made and remakes(lighting=AMBIENT) == 1
    assert remakes(background="white") == remakes(lighting=pv.Lighting()) == 0
    assert remakes(lighting=pv.Lighting(direction=(1, 1, 1), occlusion=0.3)) == 0
    assert remakes(transfer=FOG) == remakes(opacity=0.5) == remakes(crop=((-5, -5, -5), (5, 5, 5))) == 1
    assert remakes(projection="maximum") == 0


@pytest.mark.parametrize("shape", [(2, 2, 2), (300, 300, 2), (2, 2, 900)])
def test_a_tiny_or_thin_volume_has_a_small_light_volume(make_renderer, shape):
    renderer = make_renderer(pv.Scene(centred(np.random.default_rng(0).normal(size=shape)), SOLID, AMBIENT))
    assert renderer.prepared.parts[0].medium.occlusion.shadow.total < 3_000_000


def test_auto_keeps_its_quality(make_renderer):
    scene = pv.Scene(centred(4 * clouds((40,) * 3) - 2.2), SOLID, pv.Lighting(occlusion=1))
    renderer, rig = favour_slabs(make_renderer(scene)), pv.Rig.grid(oblique_camera(110, (48, 48)), 4, 4)
    truth, field = Truth(renderer, rig, 300), renderer.render(rig)
    assert truth.psnr(field) >= default_quality(rig, truth, renderer.render(rig, "direct")) - 0.3
    assert "layers" in field.times
    truth.assert_estimated(field, 1.5)
