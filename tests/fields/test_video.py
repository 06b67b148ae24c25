import sys
import weakref

import av
import numpy as np
import pytest
from display_props import command, video_frames

import plenovol as pv
from plenovol.fields.media.video import check_encoder

COLOURS = [(220, 30, 30), (30, 200, 60), (40, 60, 230), (0, 0, 0), (255, 255, 255)]


def plain(colour, size=(32, 32)):
    return pv.LightField(np.full((1, 1, *size, 3), colour, np.uint8))


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_colours_order_and_timing_survive_and_odd_sizes_become_even(tmp_path, codec):
    path = pv.save_animation((plain(c, (33, 47)) for c in COLOURS), tmp_path / "a:b.mp4", codec=codec, fps=12.5)
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.average_rate) == (codec, "yuv420p", 12.5)
        assert stream.codec_context.colorspace == 1, "BT.709"
    frames = video_frames(path)
    assert frames.shape == (5, 34, 48, 3)
    assert np.abs(frames.astype(int) - np.array(COLOURS)[:, None, None]).max() <= 4


def test_a_large_quilt_takes_hevc():
    assert [check_encoder(None, side, 3000) for side in (4096, 4098)] == ["libx264", "libx265"]


def test_frames_are_let_go_as_they_are_written(tmp_path):
    held = weakref.WeakSet()

    def fields():
        for number in range(30):
            held.add(field := plain(number))
            assert len(held) <= 3
            yield field

    assert len(video_frames(pv.save_animation(fields(), tmp_path / "long.mp4"))) == 30


def test_a_failure_half_way_keeps_the_old_video(tmp_path):
    (tmp_path / "old.mp4").write_bytes(b"old")
    with pytest.raises(pv.InputError, match="one size"):
        pv.save_animation([plain(0), plain(9, (64, 64))], tmp_path / "old.mp4")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_missing_extra_is_named_before_the_volume_is_read(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "av", None)
    assert command("render", "missing.nii", "-o", tmp_path / "sweep.mp4") == 1
    assert ".[video]" in capsys.readouterr().err
