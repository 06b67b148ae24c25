"""Scenes of several volumes, and the cuts that go beyond clipping."""

import gc
import weakref
from dataclasses import replace

import naive
import naive_mixture
import numpy as np
import pytest
from rendering.props import (
    METHODS,
    RAINBOW,
    SURFACE,
    Truth,
    bead,
    centred,
    centroid,
    clouds,
    coordinates,
    default_quality,
    favour_slabs,
    front_camera,
    oblique_camera,
)

import plenovol as pv
from plenovol.rendering.backends import prepare

CLEAR = pv.TransferFunction([[0, 0, 0, 0, 0]])
GREEN = pv.TransferFunction([[120, 0, 0.6, 0, 0], [255, 0.3, 1, 0.3, 0.5]])
GREY_FACE = pv.TransferFunction([[0.3, 0, 0, 0, 0], [0.35, 0, 0, 0, 1], [1, 1, 1, 1, 1]])
TILTED = np.array([[0, 1.3, 0.2], [-1.6, 0, 0.3], [0.1, -0.2, -1.1]])  # permuted, mirrored and sheared


def uniform(colour, opacity, unit_distance=1.0):
    return pv.TransferFunction([[0, *colour, opacity]], unit_distance)


def slab(near, far, spacing=1.0, dtype=np.int16):
    """From y = `near` back to y = `far`, and wide."""
    affine = np.diag([40, spacing, 40, 1.0])
    affine[:3, 3] = -20, far, -20
    return pv.Volume(np.ones((2, round((near - far) / spacing) + 1, 2), dtype), affine)


def balls():
    """Three labels, of which two touch."""
    places = coordinates((16, 18, 14))
    distances = [np.linalg.norm(places - centre, axis=-1) for centre in ((-3, 1, 0), (2, 2, 1), (1, -5, -3))]
    numbers = np.where(np.min(distances, axis=0) < 3.8, np.take([3, 70000, 12], np.argmin(distances, axis=0)), 0)
    return pv.Segmentation(centred(numbers, np.diag([1.2, -1, 1.1])))


def scenes():
    base = pv.Scene(centred(clouds()), RAINBOW, background=(0.1, 0.2, 0.3))
    stain = pv.Overlay(centred((255 * clouds((14, 12, 16), seed=3)).astype(np.uint8), TILTED), GREEN)
    solid = pv.Overlay(centred(clouds(seed=5).astype(np.float32)), SURFACE, lit=False, opacity=0.8)
    colours = (255 * np.stack([clouds(seed=seed) for seed in (6, 7, 8)], axis=-1)).astype(np.uint8)
    corner, ghost = ((-1, -2, 0.5), (30, 30, 30)), replace(base, opacity=0.2)
    return {
        "overlays": replace(base, overlays=[stain, solid]),
        "maximum": replace(base, overlays=[stain], projection="maximum", background="black", cutaway=corner),
        "own colours": replace(base, volume=centred(clouds(), colors=colours)),
        "labels": replace(ghost, labels=balls().changed(opacities={70000: 0.4})),
        "labels in a maximum": replace(ghost, labels=balls(), projection="maximum", background="black"),
        "cut labels": replace(ghost, labels=balls(), clip_planes=[pv.ClipPlane((0, 1.5, 0), (-0.2, -1, 0))]),
        "mask": replace(base, overlays=[stain], mask=balls().layers[0]),
        "cutaway": replace(base, overlays=[stain], cutaway=((-3, -2, -1), (4, 5, 30))),
        "cut face": replace(base, cutaway=corner, cut_face=GREY_FACE, labels=balls(), spare_labels=True),
    }


SCENES = scenes()


@pytest.mark.parametrize("name", SCENES)
def test_rays_match_the_naive_twin(make_renderer, name):
    scene, rig = SCENES[name], pv.Rig(oblique_camera(50, (24, 20)))
    renderer, expected = make_renderer(scene), naive_mixture.cast(scene, rig)
    assert np.abs(expected - naive_mixture.cast(pv.Scene(centred(clouds()), RAINBOW), rig, step=0.5)).mean() > 5
    errors = np.abs(renderer.render(rig, "direct").views[0, 0] - expected).max(axis=-1)
    # A ray that grazes a surface may hit it in one and miss it in the other.
    assert np.quantile(errors, 0.98) < 4 and errors.mean() < 1.3


@pytest.mark.parametrize("name", SCENES)
def test_auto_keeps_its_quality_and_knows_its_error(make_renderer, name):
    renderer, rig = favour_slabs(make_renderer(SCENES[name])), pv.Rig.grid(oblique_camera(50, (64, 56)), 4, 4)
    field, truth = renderer.render(rig), Truth(renderer, rig, 400)
    assert "layers" in field.times
    assert truth.psnr(field) > default_quality(rig, truth, renderer.render(rig, "direct")) - 0.3
    truth.assert_estimated(field, 1.5)


@pytest.mark.parametrize("method", ["direct", "reference", "layers"])
@pytest.mark.parametrize(("red", "blue"), [(0.05, 0.12), (0.5, 0.2), (0.9, 0.99)])
def test_overlapping_slabs_follow_beer_and_lambert(make_renderer, method, red, blue):
    overlay = pv.Overlay(slab(4.3, -5.7, 2.5, np.uint8), uniform((0, 0, 1), blue, 2))
    scene = pv.Scene(slab(5, -1), uniform((1, 0, 0), red), None, (0, 1, 0), overlays=[overlay])
    a, b = -np.log(1 - red), -np.log(1 - blue) / 2
    expected, light = np.zeros(3), 1.0
    for length, first, second in (0.7, a, 0), (5.3, a, b), (4.7, 0, b):
        absorbed = light * -np.expm1(-(first + second) * length)
        expected += absorbed * np.array([first, 0, second]) / (first + second)
        light -= absorbed
    pixel = make_renderer(scene).render(pv.Rig(front_camera(size=(9, 9), fov=2)), method).views[0, 0, 4, 4]
    # Where both are nearly opaque and begin within one voxel, their order there is only estimated.
    tolerance = 7 if blue > 0.9 and method != "reference" else 2
    assert pixel == pytest.approx(255 * (expected + light * np.array([0, 1, 0])), abs=tolerance)


@pytest.mark.parametrize("method", ["direct", "auto", "layers", "warp"])
@pytest.mark.parametrize("projection", ["composite", "maximum"])
def test_a_bead_on_a_mirrored_permuted_coarser_grid_lands_in_its_place(make_renderer, method, projection):
    volume = centred(bead((15, 13, 17), (2, -1, 3), 1.3), [[0, 0, -2], [2.5, 0, 0], [0, 1.5, 0]])
    glow = pv.TransferFunction([[0.02, 0, 1, 0, 0], [1, 0, 1, 0, 0.9 if projection == "maximum" else 0.2]])
    base = pv.Scene(centred(clouds((30, 30, 30))), uniform((1, 0, 0), 0.002), None, projection=projection)
    rig = pv.Rig.grid(oblique_camera(120, (96, 96), 20), 3, 3, baseline=2)
    views = make_renderer(replace(base, overlays=[pv.Overlay(volume, glow)])).render(rig, method).views
    for view in (0, 0), (1, 1), (2, 1):
        expected = rig.project(volume.to_world((9, 5, 11)), *view)
        assert centroid(views[view][..., 1].astype(float)) == pytest.approx(np.ravel(expected)[:2], abs=0.25)


@pytest.mark.parametrize("gap", [0.2, 0.6, 3])
def test_the_nearer_of_two_opaque_things_hides_the_other_even_within_a_voxel(make_renderer, gap):
    red, blue = uniform((1, 0, 0), 1), uniform((0, 0, 1), 1)
    for offset in np.linspace(0, 0.8, 5):
        near, far = slab(offset + gap, offset + gap - 4), slab(offset, offset - 4)
        for scene in (
            pv.Scene(near, red, None, overlays=[pv.Overlay(far, blue)]),
            pv.Scene(far, blue, None, overlays=[pv.Overlay(near, red)]),
        ):
            field = make_renderer(scene).render(pv.Rig(front_camera(size=(5, 5), fov=2)), "direct", depth=True)
            assert field.views[0, 0, 2, 2] == pytest.approx((255, 0, 0), abs=1)
            assert field.depth[2, 2] == pytest.approx(100 - offset - gap, abs=0.1)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.float32])
@pytest.mark.parametrize("inverted", [False, True])
def test_an_overlay_alone_looks_as_it_does_as_the_scan(make_renderer, dtype, inverted):
    volume = centred((120 * clouds()).astype(dtype), TILTED, inverted=inverted)
    transfer, rig = pv.TransferFunction(RAINBOW.points * (120, 1, 1, 1, 1)), pv.Rig(oblique_camera())
    alone = pv.Scene(centred(clouds()), RAINBOW, opacity=0, overlays=[pv.Overlay(volume, transfer)])
    overlay, scan = (
        make_renderer(scene).render(rig, "direct", depth=True) for scene in (alone, pv.Scene(volume, transfer))
    )
    assert naive.psnr(overlay.views, scan.views) > 50
    assert np.isfinite(scan.depth).any() and np.isclose(overlay.depth, scan.depth, atol=0.1).mean() > 0.98


def test_a_huge_scan_is_kept_in_bytes_and_looks_the_same(make_renderer, monkeypatch):
    transfer, rig = pv.TransferFunction(RAINBOW.points * (255, 1, 1, 1, 1)), pv.Rig(oblique_camera())
    scene = pv.Scene(centred((255 * clouds()).astype(np.uint8)), transfer, pv.Lighting(occlusion=1))
    usual = make_renderer(scene).render(rig, "direct").views
    monkeypatch.setattr(prepare, "_HUGE_SCAN", 0)
    renderer = make_renderer(scene)
    assert renderer.prepared.parts[0].medium.grid.voxels.dtype == np.uint8
    assert np.array_equal(renderer.render(rig, "direct").views, usual)


def test_fifteen_overlays_all_show_and_one_more_is_refused(make_renderer):
    overlays = [pv.Overlay(centred(bead((40, 5, 5), (2.4 * number - 17, 0, 0), 0.8)), SURFACE) for number in range(15)]
    scene = pv.Scene(centred(clouds()), CLEAR, overlays=overlays, cutaway=((50, 50, 50), (60, 60, 60)))
    row = make_renderer(scene).render(pv.Rig(front_camera(size=(400, 3), fov=0.2)), "direct").views[0, 0, 1]
    assert np.count_nonzero(np.diff(row.any(axis=1))) == 2 * 15
    with pytest.raises(pv.InputError, match="16 overlays; the limit is 15"):
        replace(scene, overlays=[*overlays, overlays[0]])


def test_the_maximum_of_a_coloured_volume_is_that_of_each_channel(make_renderer):
    colours = np.zeros((9, 9, 9, 3), np.uint8)
    colours[:, 1:3], colours[:, 6:8] = (200, 0, 30), (10, 120, 0)
    ramp = pv.TransferFunction([[0, 1, 1, 1, 0], [255, 1, 1, 1, 1]])
    scene = pv.Scene(centred(colours.max(axis=-1), colors=colours), ramp, projection="maximum")
    field = make_renderer(scene).render(pv.Rig(front_camera(size=(5, 5), fov=1)), "direct")
    assert field.views[0, 0, 2, 2] == pytest.approx((200, 120, 30), abs=1)


@pytest.mark.parametrize("name", ["overlays", "maximum", "labels"])
def test_every_method_draws_the_same_picture(make_renderer, name):
    renderer, rig = make_renderer(SCENES[name]), pv.Rig.grid(oblique_camera(50, (64, 56)), 3, 3)
    direct = renderer.render(rig, "direct").views
    for options in (*METHODS.values(), {"method": "learned"}, {"method": "warp", "warp": pv.Warp("IsoDepth")}):
        field = renderer.render(rig, **options, depth=True)
        assert naive.psnr(field.views, direct) > 24
        assert 35 < np.median(field.depth[np.isfinite(field.depth)]) < 55


def test_a_hidden_overlay_costs_nothing_and_comes_back_without_being_prepared_again(make_renderer):
    scene, rig = SCENES["overlays"], pv.Rig(oblique_camera())
    renderer = make_renderer(scene)
    grids = [part.content.grid for part in renderer.prepared.parts]
    renderer.scene = replace(scene, overlays=[replace(each, opacity=0) for each in scene.overlays])
    assert not renderer.prepared.is_mixture
    assert np.array_equal(renderer.render(rig).views, make_renderer(replace(scene, overlays=())).render(rig).views)
    renderer.scene = scene
    assert all(part.content.grid is grid for part, grid in zip(renderer.prepared.parts, grids, strict=True))


def test_the_camera_frames_an_overlay_that_lies_beside_the_scan_and_only_what_a_mask_keeps():
    ball, beside = centred(bead((12, 12, 12), (0, 0, 0), 4)), np.eye(4)
    beside[0, 3] = 40
    overlay = pv.Overlay(pv.Volume(ball.data, beside @ ball.world_from_voxel), SURFACE)
    scene = pv.Scene(ball, SURFACE, overlays=[overlay])
    assert pv.frame(pv.Renderer(scene)).target[0] == pytest.approx(20, abs=1)
    masked = replace(scene, mask=pv.Volume(ball.data > 0.3, overlay.volume.world_from_voxel))
    assert pv.frame(pv.Renderer(masked)).target[0] == pytest.approx(40, abs=1)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"opacity": 0}, "every volume and label is hidden"),
        ({"opacity": 0, "labels": balls().changed(show=[])}, "every volume and label is hidden"),
        ({"mask": centred(np.zeros((4, 4, 4)))}, "the mask is empty"),
        ({"cutaway": ((-50, -50, -50), (50, 50, 50))}, "cut everything away"),
    ],
)
def test_a_scene_with_nothing_to_see_says_why(changes, cause):
    with pytest.raises(pv.NothingVisible, match=cause):
        pv.Renderer(pv.Scene(centred(clouds()), RAINBOW, **changes))


def test_the_camera_frames_a_cut_face_that_is_larger_than_what_else_shows():
    volume, core = centred(bead((40, 40, 40), (0, 0, 0), 14)), pv.TransferFunction([[0.9, 1, 1, 1, 0], [1, 1, 1, 1, 1]])
    renderer = pv.Renderer(pv.Scene(volume, core, cutaway=((-50, 0, -50), (50, 50, 50)), cut_face=GREY_FACE))
    seen = renderer.render(pv.Rig(pv.frame(renderer, size=(64, 64))), "direct", depth=True).depth < np.inf
    assert 0.5 < seen.mean() < 0.75 and not seen[[0, -1]].any() and not seen[:, [0, -1]].any()


@pytest.mark.parametrize("depth", [0.0, 0.3, 0.77])
def test_at_a_cut_labels_lie_over_the_face_and_the_face_over_the_scan(make_renderer, depth):
    block = centred(np.ones((12, 12, 12), np.int16))
    labels = pv.Segmentation(centred(coordinates((12, 12, 12))[..., 0] > 0), colors={1: "blue"})
    cut = {"clip_planes": [pv.ClipPlane((0, depth, 0), (0, -1, 0))], "cut_face": uniform((0, 1, 0), 1)}
    scene = pv.Scene(block, uniform((1, 0, 0), 1), labels=labels, **cut)
    row = make_renderer(scene).render(pv.Rig(front_camera(size=(8, 8), fov=4)), "direct").views[0, 0, 4]
    assert row[[0, -1]].tolist() == [[0, 0, 255], [0, 255, 0]]


@pytest.mark.parametrize("name", ["overlays", "maximum", "labels"])
def test_the_voxels_of_a_replaced_scene_are_freed_at_once(name):
    renderer = pv.Renderer(SCENES[name])
    renderer.render(pv.Rig.grid(pv.frame(renderer, size=(24, 24)), 2, 2))
    grids = [weakref.ref(part.content.grid) for part in renderer.prepared.parts]
    gc.disable()
    try:
        renderer.scene = pv.Scene(centred(clouds()), RAINBOW)
        assert not any(grid() for grid in grids)
    finally:
        gc.enable()
