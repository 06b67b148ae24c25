import numpy as np
import pytest
from display_props import LOOK, centroid, command, lopsided, moving_ball, scan_file, video_frames

import plenovol as pv
from plenovol.jobs.orbit import turned


def test_a_turn_goes_the_way_that_azimuth_does():
    camera = turned(pv.Camera((1, 12, 8), (1, 2, 3)), 0.25)
    assert camera.position == pytest.approx((-9, 2, 8))


@pytest.mark.parametrize("options", [{}, {"elevation": 35, "size": (40, 72)}, {"view": "superior"}], ids=str)
def test_a_turntable_keeps_everything_in_frame_and_does_not_wobble(options):
    fields = list(pv.render_frames(lopsided(), look=LOOK, turntable=14, **{"size": (64, 64), **options}))
    cameras = [field.rig.camera for field in fields]
    assert len({(camera.target, camera.up, camera.fov) for camera in cameras}) == 1
    steps = np.diff([camera.position for camera in [*cameras, cameras[0]]], axis=0)
    assert np.ptp(np.linalg.norm(steps, axis=1)) < 1e-9 and np.abs(steps @ cameras[0].up).max() < 1e-9

    seen = np.array([field.views[0, 0] for field in fields]).any(axis=(0, 3))
    assert not (seen[[0, -1]].any() or seen[:, [0, -1]].any())
    assert max(seen.any(axis=0).mean(), seen.any(axis=1).mean()) > 0.7


def test_a_time_series_has_one_look_and_one_camera_that_hold_every_frame():
    fields = list(pv.render_frames(moving_ball(), time_series=True, size=(48, 48), window=1, level=0.5))
    assert len({field.rig for field in fields}) == 1
    empty, *pictures = [field.views[0, 0, ..., 0] for field in fields]
    assert not empty.any() and not np.array(pictures)[:, [0, -1]].any()
    assert (np.diff([centroid(picture)[1] for picture in pictures]) < -8).all()
    assert pictures[2].sum() < 0.9 * pictures[1].sum()


def test_a_note_about_the_file_is_given_once(tmp_path, caplog):
    assert len(list(pv.render_frames(scan_file(tmp_path, moving_ball()), time_series=True, size=(8, 8)))) == 4
    assert caplog.text.count("no spacing") == 1


def test_a_turning_time_series_spreads_its_frames_over_the_turn():
    fields = pv.render_frames(moving_ball(), look=LOOK, time_series=True, turntable=8, size=(24, 24))
    assert [bool(field.views.any()) for field in fields] == [False] * 2 + [True] * 6


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (lopsided(), {"time_series": True}, "only one frame"),
        (moving_ball(), {"time_series": True, "turntable": 3}, "would skip"),
        (moving_ball(), {"time_series": True, "frame": 1}, "frame cannot apply"),
        (lopsided(), {"turntable": 3, "elevation": 90}, "elevation"),
    ],
    ids=range(4),
)
def test_refusals(data, options, cause):
    with pytest.raises(pv.InputError, match=cause):
        pv.render_frames(data, **options)


def test_a_quilt_video_has_even_tiles_and_each_frame_is_a_quilt(tmp_path):
    scan = scan_file(tmp_path)
    words = ["--display", "3x2a0.75", "--size", "49x65", "--turntable", 4]
    assert command("render", scan, *words, "-o", tmp_path / "spin.mp4", "-o", tmp_path / "spin.gif") == 0
    frames = video_frames(tmp_path / "spin_qs3x2a0.75.mp4")
    assert frames.shape == (4, 128, 144, 3) and (tmp_path / "spin_qs3x2a0.75.gif").exists()
    fields = pv.render_frames(scan, display="3x2a0.75", size=(49, 65), turntable=4)
    for frame, field in zip(frames, fields, strict=True):
        assert np.abs(frame[64:, :48].astype(int) - field.views[0, 0]).mean() < 3
