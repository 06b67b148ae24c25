from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from display_props import LOOK, centroid, command, lopsided, moving_ball, video_frames
from layered_files import AFFINE, LEFT, write_files

import plenovol as pv
from plenovol.jobs.easing import eased
from plenovol.jobs.job import Job
from plenovol.looks.adjust import window_of

CAMERA = pv.Camera((0, 200, 0), (0, 0, 0), size=(16, 16))
QUICK = {"size": 32, "method": "direct"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path)


def job_with(*keyframes, **options):
    return Job(pv.Recipe("scan.nii", keyframes=keyframes, **{"camera": CAMERA, "look": LOOK, **options}))


@pytest.mark.parametrize("seed", range(5))
def test_a_curve_meets_its_keys_smoothly_and_never_overshoots(seed):
    rng = np.random.default_rng(seed)
    times, values = np.cumsum(rng.uniform(0.2, 3, 6)).tolist(), rng.choice([0, 1, 0.3, 0.99], (6, 3))
    assert np.array_equal([eased(times, values, time) for time in times], values)
    for number, span in enumerate(pairwise(times)):
        between = np.array([eased(times, values, time) for time in np.linspace(*span, 9)])
        assert (np.diff(between, axis=0) * (values[number + 1] - values[number]) >= 0).all()
    for time in times:
        before, at, after = (eased(times, values, time + step) for step in (-1e-5, 0, 1e-5))
        assert np.abs((after - at) - (at - before)).max() < 1e-7


def test_the_camera_orbits_and_does_not_stop_at_a_keyframe_on_its_way():
    job = job_with({"time": 1, "azimuth": 180}, {"time": 2, "azimuth": 360})
    positions = np.array([job.still(time).camera.position for time in np.linspace(0, 2, 41)])
    assert np.allclose(np.linalg.norm(positions, axis=1), 200) and np.allclose(positions[:, 2], 0)
    assert np.allclose(positions[[0, 20, 40], 1], [200, -200, 200])
    assert (positions[1:20, 0] < 0).all()  # to the camera's right is the patient's left
    speeds = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    assert speeds[0] < speeds[20] / 5 and speeds[20] > speeds.max() / 2


@pytest.mark.parametrize("seed", range(6))
def test_exact_cameras_are_met_by_way_of_an_orbit(seed):
    rng = np.random.default_rng(seed)
    cameras = [replace(CAMERA, position=100 * rng.normal(size=3), up=rng.normal(size=3), fov=20 + seed) for _ in "ab"]
    cameras += [
        replace(CAMERA, position=(0, 0, 150), up=(0, 1, 0)),
        replace(CAMERA, position=(0, 0, -150), up=(0, 1, 0)),
    ]
    job = job_with(*({"time": time, "camera": camera} for time, camera in enumerate(cameras)))
    for time, camera in enumerate(cameras):
        met = job.still(time).camera
        assert np.allclose(met.position, camera.position) and np.allclose(met.axes, camera.axes)
        assert met.fov == pytest.approx(camera.fov)
    path = [job.still(time).camera for time in np.linspace(0, 3, 61)]
    assert min(camera.distance for camera in path) > 0.999 * min(camera.distance for camera in cameras)
    assert max(np.abs(one.axes - other.axes).max() for one, other in pairwise(path)) < 0.5


def test_angles_and_zoom_mean_what_they_do_in_a_still():
    start = {"view": "left", "azimuth": 200, "elevation": 20, "zoom": 2}
    job = job_with({"time": 1, "azimuth": 30, "elevation": 90, "zoom": 1.5}, camera=None, size=16, **start)
    for time, options in ((0, start), (1, {"view": "left", "azimuth": 30, "elevation": 90, "zoom": 1.5})):
        camera, expected = job.still(time).camera, pv.frame(job.renderer, **options)
        assert np.allclose(camera.axes, expected.axes) and camera.fov == pytest.approx(expected.fov)


def test_the_camera_can_close_in_on_a_label():
    job = job_with({"time": 1, "target": 7}, {"time": 2, "target": (1, 2, 3)}, labels="labels.nii")
    assert job.still(1).camera.target == pytest.approx((AFFINE @ [*LEFT, 1])[:3])
    assert job.still(2).camera.position == pytest.approx((1, 202, 3))


def test_a_keyframe_keeps_what_it_leaves_out_but_a_caption_holds_nothing_up():
    job = job_with(
        {"time": 1, "caption": "one"},
        {"time": 2, "opacity": 0.2},
        {"time": 4, "focus": 10, "window": 0.4, "caption": ""},
        size=256,
    )
    stills = [job.still(time) for time in range(5)]
    assert [still.opacity for still in stills] == pytest.approx([1, 0.6, 0.2, 0.2, 0.2])
    assert [still.focus for still in stills] == pytest.approx([0, 0, 0, 5, 10])
    assert [still.caption for still in stills] == [None, "one", "one", "one", None]
    assert [np.ptp(window_of(still.look)) for still in stills] == pytest.approx([0.2, 0.2, 0.2, 0.3, 0.4])
    assert not any(still.animated for still in stills)


def test_cuts_come_from_outside_and_leave_again():
    plane = {"point": (0, 5, 0), "normal": (0, -1, 0)}
    cuts = {"clip": [plane], "crop": ((-9, -9, -9), (9, 9, 9)), "cutaway": "anterior-left"}
    job = job_with({"time": 1, **cuts}, {"time": 2, "clip": [], "crop": "none", "cutaway": "none"})
    for time in (0, 2):
        assert job.still(time).given("crop", "cutaway") == {} and not job.still(time).clip
    early, half, whole, late = (job.still(time) for time in (0.01, 0.5, 1, 1.99))
    assert whole.clip == (pv.ClipPlane(**plane),) and whole.crop == cuts["crop"]
    assert whole.cutaway == job_with({"time": 1}, cutaway="anterior-left").scene.cutaway
    assert 5 < half.clip[0].point[1] < 27 < early.clip[0].point[1] and late.clip[0].point[1] > 27
    assert -31 < half.crop[0][0] < -9 and early.crop[0][0] < -31
    assert early.cutaway[1][0] < -31 < half.cutaway[1][0] < whole.cutaway[1][0] and early.cutaway[0][1] > 27
    assert half.cutaway[0][2] == whole.cutaway[0][2]  # it goes from head to foot throughout


def test_labels_and_overlays_fade_and_nothing_else_is_made_again():
    fades = {"time": 2, "label_opacity": {3: 0.2}, "overlay_opacity": 0}, {"time": 4, "label_opacity": 0}
    job = job_with(*fades, labels="labels.nii", overlay=[{"volume": "pet.nii", "opacity": 0.8}], opacity=0.3)
    scenes = [job.changed(job.still(time)).scene for time in (0, 1, 2, 4)]
    assert [scene.labels.opacities[1] for scene in scenes] == [1, 1, 1, 0]
    assert 1 == scenes[0].labels.opacities[0] > scenes[1].labels.opacities[0] > scenes[2].labels.opacities[0] == 0.2
    assert [scene.overlays[0].opacity for scene in scenes] == pytest.approx([0.8, 0.4, 0, 0])
    for scene in scenes:
        assert scene.volume is job.scene.volume and scene.transfer is job.scene.transfer
        assert scene.labels.layers is job.scene.labels.layers
        assert scene.overlays[0].transfer is job.scene.overlays[0].transfer


def test_frames_that_only_move_the_camera_share_one_scene():
    job = job_with({"time": 0.1, "azimuth": 90}, labels="labels.nii", cutaway="left", grey_cuts=True, method="direct")
    prepared = job.renderer.prepared
    assert len(list(job.frames())) == 4 and job.renderer.prepared is prepared


def test_the_framing_holds_what_a_later_keyframe_uncovers():
    crop = ((0, 0, 0), (16, 28, 24))
    keyframes = [{"time": 1, "crop": "none"}, {"time": 2, "azimuth": 130, "elevation": 50}]
    fields = list(pv.render_frames(lopsided(), look=LOOK, crop=crop, keyframes=keyframes, fps=4, **QUICK))
    seen = np.array([field.views[0, 0] for field in fields]).any(axis=3)
    assert len(fields) == 9 and seen[4].sum() > 1.1 * seen[0].sum()
    assert not (seen[:, [0, -1]].any() or seen[:, :, [0, -1]].any()) and seen.any(axis=(0, 1)).mean() > 0.6


def test_rocking_swings_evenly_and_loops():
    fields = pv.render_frames(lopsided(), look=LOOK, rock=4, rock_angle=20, azimuth=10, **QUICK)
    forwards = np.array([field.rig.camera.axes[2] for field in fields])
    assert np.degrees(np.arctan2(forwards[:, 0], -forwards[:, 1])) == pytest.approx([10, 30, 10, -10])


def test_a_time_series_plays_through_the_keyframes():
    fields = pv.render_frames(moving_ball(), look=LOOK, time_series=True, keyframes={"time": 7}, fps=1, **QUICK)
    pictures = [field.views[0, 0, ..., 0] for field in fields]
    assert [bool(picture.any()) for picture in pictures] == [False] * 2 + [True] * 6
    assert centroid(pictures[3])[1] > centroid(pictures[4])[1] + 5


def test_a_saved_animation_and_one_of_its_stills_give_the_same_pictures():
    Path("job.toml").write_text(
        'version = 2\nvolume = "scan.nii"\nlabels = "labels.nii"\nsize = 96\nmethod = "direct"\noutput.fps = 2\n'
        '[[keyframes]]\ntime = 0.5\ncutaway = "left"\nlabel_opacity = {3 = 0.5}\ncaption = "cut"\n'
        '[[keyframes]]\ntime = 1\nazimuth = 40\ncrop = "none"\nclip = [{point = [0, 0, 9], normal = [0, 0, -1]}]\n'
    )
    assert command("render", "job.toml", "-o", "a.mp4", "--save-recipe", "saved.toml") == 0
    frames = [field.views for field in pv.render_frames(pv.load_recipe("job.toml"))]
    assert len(video_frames("a.mp4")) == 3 == len({views.tobytes() for views in frames})
    saved = pv.load_recipe("saved.toml")
    assert np.array_equal([field.views for field in pv.render_frames(saved)], frames)
    assert np.array_equal(pv.render(pv.load_recipe("job.toml"), at=0.5, grid=1).views, frames[1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keyframes": [{"azimuth": 3}]}, "keyframe 1: .*needs the key time"),
        ({"keyframes": [{"time": 2}, {"time": 1}]}, "1 s follows 2 s"),
        ({"keyframes": [{"time": 0}]}, "last keyframe must be above zero"),
        ({"keyframes": [{"time": 1e9}]}, "the limit is 100,000"),
        ({"keyframes": [{"time": 1}, {"time": 2, "azimut": 1}]}, "keyframe 2: .*did you mean azimuth"),
        ({"keyframes": [{"time": 1, "opacity": 2}]}, "between 0 and 1"),
        ({"keyframes": [{"time": 1, "window": 0}]}, "above zero"),
        ({"keyframes": [{"time": 1, "zoom": 2, "camera": CAMERA}]}, "zoom cannot apply"),
        ({"keyframes": [{"time": 1, "label_opacity": 0}]}, "no labels"),
        ({"keyframes": [{"time": 1, "label_opacity": {4: 0}}], "labels": "labels.nii"}, "no label '4'"),
        ({"keyframes": [{"time": 1, "overlay_opacity": (0, 1)}], "overlay": "pet.nii"}, "there are 1"),
        ({"keyframes": [{"time": 1, "clip": [((0, 0, 0), (0, 0, -1))]}], "clip": [((0, 0, 0), (0, 0, 1))]}, "round"),
        ({"keyframes": [{"time": 1, "target": "liver"}]}, "there are no labels"),
        ({"keyframes": [{"time": time} for time in range(1001)]}, "the limit is 1,000"),
        ({"keyframes": [3]}, "give a dict"),
        ({"rock": 8, "turntable": 8}, "turntable cannot apply"),
        ({"rock_angle": 8}, "rock is not set"),
        ({"at": 1}, "nothing moves"),
        ({"at": 1, "rock": 8}, "no still at 1 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(options, cause):
    with pytest.raises(pv.InputError, match=cause):
        next(pv.render_frames("scan.nii", camera=CAMERA, look=LOOK, **options))
