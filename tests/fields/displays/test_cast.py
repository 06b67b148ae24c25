"""`plenovol cast` against a mock of Bridge, on a free loopback port."""

import json
import socket
import time
from pathlib import Path

import pytest
from display_props import SERIAL, command, pixels, scan_file, video_frames, visual_json
from mock_bridge import GLASS, MONITOR, mock_bridge, reply

from plenovol.core.display import Display
from plenovol.fields.displays.bridge import Bridge, Device


@pytest.fixture
def bridge(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    with mock_bridge() as server:
        server.cast = lambda *words: command("cast", scan_file(tmp_path), "--port", server.server_port, *words)
        yield server


@pytest.fixture
def closed_port():
    """Ours, and not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_the_layout_comes_from_bridge_and_no_proxy_is_used(bridge, closed_port, monkeypatch, capsys):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{closed_port}")
    monkeypatch.setenv("no_proxy", "")
    assert bridge.cast() == 0
    entry = bridge.calls["insert_playlist_entry"]
    assert [entry[key] for key in ("cols", "rows", "view_count", "aspect", "isRGBD")] == [3, 2, 6, 0.75, 0]
    assert pixels(entry["uri"]).shape == (82, 99, 3) and pixels(entry["uri"]).any()
    assert bridge.calls["play_playlist"] == {"orchestration": "token", "name": entry["name"], "head_index": 1}
    assert SERIAL not in "".join(capsys.readouterr()) + entry["uri"]


def test_the_window_opens_before_the_playlist_and_every_call_follows_a_pause(bridge, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", lambda seconds: pauses.append((len(bridge.order), seconds)))
    client = Bridge(bridge.server_port)
    device = client.device()
    client.show(tmp_path / "quilt.png", device.display, device)
    assert bridge.order[-4:] == ["show_window", "instance_playlist", "insert_playlist_entry", "play_playlist"]
    assert pauses == [(calls, 0.01) for calls in range(len(bridge.order))]


def found(bridge, glass):
    monitor = MONITOR | {"calibration": None, "defaultQuilt": None, "hwid": None}
    bridge.replies["available_output_devices"] = reply({"0": monitor, "1": GLASS | glass, "2": None})
    return Bridge(bridge.server_port).device()


@pytest.mark.parametrize("aspect", [{"renderAspect": 0.75}, {"quiltAspect": "0.75"}, {}])
def test_newer_quilt_keys_and_fields_without_a_value(bridge, caplog, aspect):
    quilt = json.dumps({"quiltWidth": 99, "quiltHeight": 82, "columns": 3, "rows": 2} | aspect)
    device = found(bridge, {"defaultQuilt": quilt, "displayProblems": None, "state": None})
    assert device == Device(1, "portrait", Display(3, 2, (99, 82), 0.75))
    assert not caplog.text


@pytest.mark.parametrize(
    ("problems", "said"),
    [
        ({"wrongResolution": 1, "wrongScale": 0, "bit_depth": True}, "(wrong resolution, bit depth)"),
        ({"scale": "true", "orientation": "false"}, "(scale)"),
        ({"0": "Scale is 150%", "1": "Rotated\x1b[2J"}, "(Scale is 150%, Rotated [2J)"),
        (json.dumps(["resolution"]), "(resolution)"),
        ({"resolution": False, "scale": None}, None),
        ("", None),
    ],
)
def test_problems_with_the_display_are_passed_on(bridge, caplog, problems, said):
    assert found(bridge, {"displayProblems": problems}).index == 1
    assert said in caplog.text if said else not caplog.text


def test_only_the_last_cast_is_kept_and_only_its_owner_can_read_it(bridge):
    assert bridge.cast() == bridge.cast("--turntable", 3) == 0
    shown = Path(bridge.calls["insert_playlist_entry"]["uri"])
    assert list(shown.parent.iterdir()) == [shown]
    assert shown.parent.stat().st_mode & 0o077 == 0
    assert video_frames(shown).shape == (3, 80, 96, 3)


def test_the_quilt_can_be_kept(bridge, tmp_path):
    assert bridge.cast("-o", tmp_path / "head.jpg") == 0
    assert bridge.calls["insert_playlist_entry"]["uri"] == str(tmp_path / "head_qs3x2a0.75.jpg")


def test_bridge_absent_is_said_before_the_volume_is_read(closed_port, capsys):
    assert command("cast", "missing.nii", "--port", closed_port) == 1
    assert "Bridge is not running" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [
        ("available_output_devices", reply({"0": MONITOR}), "sees no Looking Glass"),
        ("available_output_devices", reply({}), "sees no Looking Glass"),
        ("available_output_devices", reply({"0": GLASS | {"calibration": ""}}), "no calibration"),
        ("available_output_devices", reply({"0": GLASS | {"defaultQuilt": None}}), "no calibration"),
        ("available_output_devices", reply({"0": GLASS | {"calibration": visual_json()[:-3]}}), "faulty"),
        ("available_output_devices", reply("text"), "update Bridge"),
        ("enter_orchestration", "<html>", "update Bridge"),
        ("enter_orchestration", reply("stale"), "forgotten this connection"),
        ("instance_playlist", 500, "HTTP status 500"),
        ("insert_playlist_entry", reply(status="Failure"), "could not load the quilt"),
        ("show_window", reply(status="Failure"), "could not open its window"),
        ("play_playlist", reply({"message": "no such\nfile"}, "Failure"), "no such file"),
    ],
)
def test_failures(bridge, tmp_path, capsys, name, answer, cause):
    bridge.replies[name] = answer
    assert bridge.cast() == 1
    output, errors = capsys.readouterr()
    assert cause in errors.splitlines()[-1] and SERIAL not in errors and "showing" not in output
    assert name not in errors and "orchestration" not in errors.lower()
    assert not list(tmp_path.rglob("*.png"))


def test_a_wrong_screen_number_lists_the_right_ones(bridge, capsys):
    assert bridge.cast("--screen", 0) == 1
    assert "1 (portrait)" in capsys.readouterr().err
