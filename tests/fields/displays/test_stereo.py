import av
import numpy as np
import pytest
from display_props import WHITE, ball, centroid, pixels, video_frames

import plenovol as pv
from plenovol.fields.displays.stereo import stereo_rig

CAMERA = pv.Camera((7.5, 200, 7.5), (7.5, -100, 7.5), fov=14, size=(96, 48))  # the ball is nearer than the focus


@pytest.fixture(scope="module")
def renderer():
    return pv.Renderer(pv.Scene(pv.Volume(ball((16, 16, 16), (7.5, 7.5, 7.5), 6)), WHITE, None))


@pytest.mark.parametrize("suffix", [".png", ".mp4"])
@pytest.mark.parametrize(("name", "width"), [("stereo", 96), ("stereo-half", 48)])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_the_left_eye_is_on_the_left_and_sees_near_things_further_right(
    tmp_path, renderer, suffix, name, width, is_reversed
):
    rig = stereo_rig(CAMERA, 6)
    field = renderer.render(pv.Rig(CAMERA, rig.right[::-1]) if is_reversed else rig, "direct")
    path = tmp_path / f"pair{suffix}"
    if suffix == ".png":
        picture = pixels(pv.save(field, path, format=name))
    else:
        picture = video_frames(pv.save_animation([field] * 2, path, format=name))[1]
    assert picture.shape == (48, 2 * width, 3)
    left, right = (centroid(half[..., 1] * (half[..., 1] > 8.0))[0] for half in np.hsplit(picture, 2))
    between_eyes = 2 * 300 * np.tan(np.radians(3))
    expected = between_eyes * CAMERA.focal_length[0] * (1 / 192.5 - 1 / 300) * width / 96
    assert left - right == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize(("name", "is_marked"), [("stereo-half", True), ("anaglyph", False)])
def test_a_video_tells_players_that_it_is_side_by_side(tmp_path, renderer, name, is_marked):
    path = pv.save_animation([renderer.render(stereo_rig(CAMERA), "direct")], tmp_path / "pair.mp4", format=name)
    with av.open(str(path)) as container:
        frame = next(container.decode(video=0))
        assert ("STEREO3D" in [kind.name for kind in frame.side_data]) == is_marked
