"""The viewer's server, spoken to as its page does."""

import json
import re
import socket
import threading
import weakref
from dataclasses import replace

import numpy as np
import pytest
from display_props import command, lopsided, moving_ball, pixels, scan_file, video_frames
from patience import PATIENCE
from viewer_client import get
from websockets.exceptions import ConnectionClosed, InvalidStatus

import plenovol as pv
from plenovol.errors import Cancelled
from plenovol.evaluation.metrics import psnr
from plenovol.fields.displays import stereo
from plenovol.fields.formats import tiled as quilt
from plenovol.support import resources
from plenovol.viewer import pictures, server, session
from plenovol.viewer.about import histogram
from plenovol.viewer.drafts import Drafter
from plenovol.viewer.messages import MOST_BYTES

SMALL = pv.Display(3, 2, (90, 80), 0.75)


def flat(field):
    return field.views.reshape(-1, *field.views.shape[2:])


def saved(tab, name):
    return re.match(r"Saved (.*?\.\w+)(,|$)", tab.ask("save", name=name)["text"])[1]


def turned(tab, step):
    camera = tab.about["initial"]["camera"]
    return camera | {"position": np.add(camera["position"], (step / 10, 0, 0)).tolist()}


def test_a_draft_comes_first_and_then_what_render_gives(serve):
    viewer = serve(azimuth=30)
    tab = viewer.tab()
    shown = tab.show()
    draft = tab.seen[1]
    assert (draft["checked"], draft["rows"], draft["columns"]) == (False, 1, 1)
    assert draft["estimated_psnr"] and draft["times"] and shown["estimated_psnr"] and shown["times"]
    recipe = viewer.studio.recipe
    expected = pv.render(recipe.volume, look=recipe.look, azimuth=30, grid=(3, 4), size=(64, 48))
    assert np.array_equal(shown["pixels"], flat(expected))


@pytest.mark.parametrize(
    ("options", "changes"),
    [
        ({}, {"method": "warp", "focus": 4, "view_angle": 2, "background": [0.2, 0, 1]}),
        ({"unlit": True}, {"clip": [{"point": [9, 9, 9], "normal": [1, 2, 3]}], "crop": [[0, 0, 0], [26, 30, 30]]}),
        ({"display": SMALL}, {"focus": -3}),
        ({"quality": 30}, {"method": "direct"}),
        ({"volume": pv.Volume(lopsided(), [[0, 0.7, 0.1, 3], [-1.3, 0, 0, 1], [0, 0, 2, -9], [0, 0, 0, 1]])}, {}),
    ],
)
def test_a_saved_recipe_renders_the_same_pixels(serve, tmp_path, options, changes):
    tab = serve(**options).tab()
    shown = tab.show(camera=turned(tab, 77), **changes)
    assert command("render", saved(tab, "recipe"), "-o", tmp_path / "again.npy") == 0
    assert shown["pixels"].any()
    assert np.array_equal(np.load(tmp_path / "again.npy").reshape(shown["pixels"].shape), shown["pixels"])


def test_each_mode_shows_the_librarys_picture(serve):
    tab = serve(display=SMALL, method="warp").tab()
    recipe = pv.load_recipe(saved(tab, "recipe"))
    field, truth = pv.render(recipe), pv.render(recipe, method="reference")
    expected = {"quilt": quilt.quilt, "stereo": stereo.side_by_side, "anaglyph": stereo.anaglyph}
    for step, (mode, picture) in enumerate(expected.items()):
        tab.show(mode, camera=turned(tab, step + 1))  # so that each mode's draft is drawn too
        assert np.array_equal(tab.show(mode, camera=turned(tab, 0))["pixels"][0], picture(field))

    sheet = np.hstack(field.views[0, :4]), np.hstack([*field.views[0, 4:], *0 * field.views[0, 4:]])
    assert np.array_equal(tab.show("grid")["pixels"][0], np.vstack(sheet))  # One row of views is wrapped.

    split = tab.show("split", view=(0, 5))
    assert np.array_equal(split["pixels"], [field.views[0, 5], truth.views[0, 5]])
    error = tab.show("error", view=(7, 99))["pixels"][0]
    assert np.array_equal((error != error[0, 0]).any(axis=2), (field.views != truth.views)[0, 5].any(axis=2))
    for mode, values in ("depth", field.depth), ("disparity", field.disparity):
        shown, known = tab.show(mode), np.isfinite(values)
        assert np.array_equal(shown["pixels"][0].any(axis=2), known)
        assert values[known].min() <= shown["legend"]["low"] < shown["legend"]["high"] <= values[known].max()
    lines = tab.show("epipolar")
    assert np.array_equal(lines["pixels"][0, -6:], field.views[0, :, int(lines["caption"].split()[-1])])


def test_of_the_moves_that_arrive_during_a_draft_only_the_last_is_drawn(serve, monkeypatch):
    drafting, all_arrived = threading.Event(), threading.Event()
    draw, receive = Drafter.draw, session.Session.receive

    def held(*arguments):
        drafting.set()
        all_arrived.wait(PATIENCE)
        return draw(*arguments)

    def watched(self, text):
        receive(self, text)
        if json.loads(text).get("id") == 51:
            all_arrived.set()

    monkeypatch.setattr(Drafter, "draw", held)
    monkeypatch.setattr(session.Session, "receive", watched)
    tab = serve().tab()
    for step in range(49):
        tab.move(camera=turned(tab, step))
        assert drafting.wait(PATIENCE)
    tab.show(camera=turned(tab, 49))
    fields = [(header["to"], header["checked"]) for header in tab.seen if header["type"] == "field"]
    assert fields == [(2, False), (51, False), (51, True)]


def test_no_checked_render_starts_until_the_moves_pause(serve, monkeypatch):
    tab, qualities, render = serve().tab(), [], pv.Renderer.render

    def noted(*arguments, **options):
        qualities.append(options.get("quality"))
        return render(*arguments, **options)

    monkeypatch.setattr(pv.Renderer, "render", noted)
    monkeypatch.setattr(pictures, "STILL", PATIENCE)
    for step in range(5):
        tab.move(camera=turned(tab, step))
        assert [tab.receive()[0]["type"] for _ in range(2)] == ["field", "picture"]
    assert qualities == ["draft"] * 5


@pytest.mark.parametrize("ending", ["move", "close"])
def test_a_stale_render_really_stops(serve, monkeypatch, ending):
    viewer, started, stopped, render = serve(), threading.Event(), threading.Event(), pv.Renderer.render

    def held(renderer, rig, **options):
        if options.get("method") == "direct":
            started.set()
            resources._CANCEL.get().wait(PATIENCE)
        try:
            return render(renderer, rig, **options)
        except Cancelled:
            stopped.set()
            raise

    monkeypatch.setattr(pv.Renderer, "render", held)
    tab = viewer.tab()
    tab.move(method="direct")
    assert started.wait(PATIENCE)
    tab.move(method="auto") if ending == "move" else tab.socket.close()
    assert stopped.wait(PATIENCE)
    assert viewer.tab().show(method="layers")["pixels"].any()


def test_a_true_picture_is_rendered_for_one_view_and_only_once(serve, monkeypatch):
    tab, shapes, render = serve().tab(), [], pv.Renderer.render

    def noted(renderer, rig, method="auto", **options):
        if method == "reference":
            shapes.append(rig.shape)
        return render(renderer, rig, method, **options)

    monkeypatch.setattr(pv.Renderer, "render", noted)
    direct = tab.show(method="direct")
    assert 20 < direct["estimated_psnr"] < 100 and not shapes
    for mode, view in ("split", (1, 1)), ("error", (1, 1)), ("split", (2, 0)), ("split", (1, 1)):
        assert "dB PSNR from the true picture" in tab.show(mode, view=view)["caption"]
    assert shapes == [(1, 1)] * 2 == [(1, 1) for header in tab.seen if header["type"] == "waiting"]

    assert tab.show("split", method="reference")["caption"] == "View (0, 0) is the true picture"
    assert shapes[2:] == [(3, 4)]


@pytest.mark.parametrize(
    ("newer", "cancels"),
    [
        ({"mode": "error"}, False),
        ({"mode": "split", "view": (1, 1)}, True),
        ({}, True),
        ({"mode": "split", "focus": 1}, True),
    ],
)
def test_a_true_picture_stops_when_it_is_no_longer_wanted(serve, monkeypatch, newer, cancels):
    tab, started, arrived, outcomes = serve().tab(), threading.Event(), threading.Event(), []
    render, receive = pv.Renderer.render, session.Session.receive

    def held(renderer, rig, method="auto", **options):
        if method != "reference" or started.is_set():
            return render(renderer, rig, method, **options)
        started.set()
        arrived.wait(PATIENCE)
        outcomes.append("began")
        field = render(renderer, rig, method, **options)
        outcomes.append("finished")
        return field

    def watched(self, text):
        receive(self, text)
        if json.loads(text)["id"] == 3:
            arrived.set()

    monkeypatch.setattr(pv.Renderer, "render", held)
    monkeypatch.setattr(session.Session, "receive", watched)
    tab.move("split")
    assert started.wait(PATIENCE)
    assert tab.show(**newer)["pixels"].any()
    assert outcomes == (["began"] if cancels else ["began", "finished"])


def test_no_light_field_outlives_its_use(serve, monkeypatch):
    alive, render = weakref.WeakSet(), pv.Renderer.render

    def tracked(*arguments, **options):
        alive.add(field := render(*arguments, **options))
        return field

    tab = serve().tab()
    monkeypatch.setattr(pv.Renderer, "render", tracked)
    for step in range(8):
        tab.show(camera=turned(tab, step))
    assert len(alive) <= 2  # the last, and its draft


def test_two_tabs_keep_their_own_scenes_and_a_new_one_starts_afresh(serve):
    viewer = serve()
    first, second = viewer.tab(), viewer.tab()
    before = first.show()["pixels"]
    assert (second.show(background=[1, 1, 1])["pixels"][:, 0, 0] == 255).all()
    assert viewer.tab().settings["background"] == [0, 0, 0]
    first.show(camera=turned(first, 1))
    assert np.array_equal(first.show(camera=turned(first, 0))["pixels"], before)


def test_a_question_goes_ahead_of_a_render_which_is_then_taken_up_again(serve, monkeypatch):
    tab, started, render = serve().tab(), threading.Event(), pv.Renderer.render

    def held(renderer, rig, **options):
        if rig.shape != (1, 1) and not started.is_set():
            started.set()
            resources._CANCEL.get().wait(PATIENCE)
        return render(renderer, rig, **options)

    monkeypatch.setattr(pv.Renderer, "render", held)
    tab.move()
    assert started.wait(PATIENCE)
    for side in "left", "right":
        tab.send("side", settings=tab.settings, name=side)
    while not tab.receive()[0].get("checked"):
        pass
    answers = [(header["type"], header["to"]) for header in tab.seen if "to" in header]
    assert answers == [("open", 1), ("field", 2), ("side", 3), ("side", 4), ("field", 2)]


def test_the_middle_view_comes_first_and_no_depth_is_found_unasked(serve):
    tab = serve().tab()
    assert "depth" not in tab.show()["times"]
    assert tab.seen[-12]["index"] == 1 * 4 + 2


def test_a_time_series_has_one_look_and_camera_for_all_frames(serve, tmp_path):
    scan = scan_file(tmp_path, moving_ball())
    tab = serve(scan, look=None).tab()
    assert tab.about["frames"] == 4
    assert "nothing is visible" in tab.show()["text"]
    fields = list(pv.render_frames(scan, time_series=True, grid=(3, 4), size=(64, 48)))
    for frame in (2, 1):
        assert np.array_equal(tab.show(frame=frame)["pixels"], flat(fields[frame]))
    assert np.array_equal(pv.render(pv.load_recipe(saved(tab, "recipe"))).views, fields[1].views)


def test_videos_are_the_commands(serve, tmp_path):
    scan = scan_file(tmp_path, moving_ball())
    tab = serve(scan, output={"fps": 1}, method="direct", grid=2, size=32).tab()
    tab.settings |= {"frame": 1}
    still = pv.load_recipe(saved(tab, "recipe")).changed(grid=1)
    for name, motion in ("turntable", {"turntable": 6}), ("time_series", {"time_series": True, "frame": None}):
        expected = [field.views[0, 0] for field in pv.render_frames(replace(still, **motion))]
        assert psnr(video_frames(saved(tab, name)), np.array(expected)) > 27


def test_keyframes_follow_the_cameras_from_a_grid_to_a_display_and_back(serve, monkeypatch):
    monkeypatch.setitem(pv.core.display.DISPLAYS, "go", SMALL)
    tab = serve(keyframes=[{"time": 1, "azimuth": 360, "caption": ""}], output={"fps": 1}, grid=2, size=32).tab()
    tab.settings |= {"camera": tab.ask("side", name="left")["camera"], "display": "go"}
    tab.settings["keyframes"] = [*tab.settings["keyframes"], tab.ask("keyframe", time=2)["keyframe"]]
    recipe = pv.load_recipe(saved(tab, "recipe"))
    assert recipe.keyframes[0].azimuth == 360 and recipe.keyframes[1].camera.position == pytest.approx(
        recipe.camera.position
    )
    assert video_frames(saved(tab, "keyframes")).shape == (3, 80, 90, 3)
    again = serve(recipe).tab().settings["keyframes"][1]["camera"]
    assert [*again["position"], again["fov"]] == pytest.approx([*tab.settings["camera"]["position"], 30])


def test_presets_and_sides_are_the_librarys(serve):
    viewer = serve()
    tab, volume = viewer.tab(), viewer.studio.scene.volume
    points = pv.choose_look(volume, preset="glass").transfer.points.tolist()
    assert tab.ask("restyle", preset="glass")["layers"][0]["look"]["points"] == points
    camera = pv.frame(pv.Renderer(viewer.studio.scene), "left", size=(64, 48))
    assert tab.ask("side", name="left")["camera"]["position"] == list(camera.position)


def test_exports_are_numbered_and_overwrite_nothing(serve, tmp_path):
    (tmp_path / "plenovol-041.png").write_text("mine")
    tab = serve(display=SMALL).tab()
    shown = tab.show("quilt")["pixels"][0]
    for name in (names := tab.about["exports"].keys() - {"native", "quilt", "keyframes", "turntable", "time_series"}):
        assert saved(tab, name).endswith(tab.about["exports"][name]["suffix"])
    assert np.array_equal(pixels(path := saved(tab, "quilt")), shown)
    assert path == str(tmp_path / f"plenovol-{42 + len(names):03}_qs3x2a0.75.png")
    assert (tmp_path / "plenovol-041.png").read_text() == "mine"


def test_cast_shows_the_devices_own_quilt_from_a_private_folder(serve, monkeypatch):
    from plenovol.fields.displays.bridge import Device

    class Bridge:
        def __init__(self, port):
            assert port == 7

        def device(self):
            return Device(1, "portrait", SMALL)

        def show(self, path, display, device):
            casts.append(path)

    casts = []
    monkeypatch.setattr("plenovol.viewer.casting.Bridge", Bridge)
    assert serve(bridge_port=7).tab().ask("cast")["text"].startswith("Showing on Looking Glass 1 (portrait)")
    picture = pixels(casts[0])
    assert picture.shape == (80, 90, 3) and casts[0].parent.stat().st_mode & 0o077 == 0
    tiles = picture.reshape(2, 40, 3, 30, 3).max(axis=4) > 8
    assert tiles.any(axis=(1, 3)).all() and not tiles[..., [0, -1]].any()  # A tall panel cuts nothing off their sides.


def test_bad_messages_are_explained_and_survived(serve, tmp_path):
    tab = serve().tab()
    good = tab.settings
    (scan,) = good["layers"]
    for text in ("", "{", "[]", b"\xff\x00", '{"type": "load", "path": "scan.npy"}', "[" * 10_000):
        tab.socket.send(text)
        assert "cannot use this request" in tab.receive()[0]["text"]
    for changes, cause in (
        ({"volume": "other.npy"}, "unknown key"),
        ({"size": [4096, 4096]}, "too much for a page"),
        ({"grid": [1000, 1000]}, "too much for a page"),
        ({"grid": [-2, 2]}, "rows"),
        ({"size": [0, 5]}, "width"),
        ({"frame": 1}, "beyond the last"),
        ({"display": "../visual.json"}, "unknown display"),
        ({"focus": float("nan")}, "focus"),
        ({"camera": good["camera"] | {"position": good["camera"]["target"]}}, "zero length"),
        ({"layers": [scan | {"look": scan["look"] | {"points": [[0, 1, 1, 1, 0]]}}]}, "nothing is visible"),
        ({"layers": [scan, scan]}, "scene of 2 layers"),
        ({"mode": "panel"}, "--calibration"),
    ):
        assert cause in tab.show(**changes)["text"]
        tab.settings = good
    for kind, key in ("save", "name"), ("side", "name"), ("restyle", "preset"), ("restyle", "colormap"):
        assert "unknown" in tab.ask(kind, **{key: "../scan.npy"})["text"]
    assert "cannot use this request" in tab.ask("side", name=7)["text"]  # It has the request's id.
    assert tab.show()["pixels"].any()
    assert [path.name for path in tmp_path.iterdir()] == ["scan.npy"]


def test_nothing_is_answered_without_this_viewers_token(serve, capfd):
    viewer, other = serve(), serve()
    bare, token = viewer.address.split("?token=")
    wrong = "", token[:-1], token + "0", "%C3%A9%FF", other.address.split("=")[1]
    for address in bare, *(f"{bare}?token={text}" for text in wrong):
        for path in "/", "/viewer.js", "/viewer.css", "/absent":
            refusal = get(address, path)
            assert refusal.status == 403 and "whole address" in refusal.text and token not in refusal.text
        with pytest.raises(InvalidStatus, match="403"):
            viewer.tab(address)

    response = get(viewer.address)
    assert response.status == 200 and "Set-Cookie" not in response.headers
    assert (response.headers["Referrer-Policy"], response.headers["Cache-Control"]) == ("no-referrer", "no-store")
    run = get(bare, "/run")
    assert run.status == 200 and token not in run.text and get(bare, "/run", Host="other.example").status == 403
    assert get(f"{bare}?token={run.text}").status == 403
    assert viewer.tab().about["shape"] and len(token) >= 32
    assert token not in "".join(capfd.readouterr())


def test_only_its_own_page_is_answered_and_within_limits(serve, monkeypatch):
    viewer = serve()
    port, address = viewer.port, viewer.address
    assert get(address).status == get(address, "/viewer.js", Host="localhost:9000").status == 200
    for headers in {"Host": "other.example"}, {"Host": "127.0.0.1.example"}, {"Origin": "http://other.example"}:
        assert get(address, **headers).status == 403
    assert {get(address, path).status for path in ("/../server.py", "/%2e%2e/server.py", "/docs", "/openapi.json")} == {
        404
    }
    for origin in ("http://other.example", f"http://127.0.0.1:{port + 1}", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            viewer.tab(origin=origin)

    tab = viewer.tab(origin=f"http://127.0.0.1:{port}")
    with monkeypatch.context() as patch, pytest.raises(ConnectionClosed, match="close one"):
        patch.setattr(server, "MOST_TABS", 1)
        viewer.tab()
    with pytest.raises(ConnectionClosed):
        tab.socket.send(" " * (MOST_BYTES + 1))
        tab.receive()
    assert viewer.tab().show()["pixels"].any()


@pytest.mark.parametrize("step", [1, 62.5, 1e-7])
def test_the_histogram_of_evenly_spread_levels_is_flat(step):
    values = np.broadcast_to(np.arange(32)[:, None, None] * step - 3 * step, (32, 4, 4))
    found = histogram(pv.Volume(values))
    assert found["counts"] == [16] * 32
    assert [found["low"], found["high"]] == pytest.approx([-3.5 * step, 28.5 * step])


def test_what_cannot_work_is_refused_in_one_line(tmp_path, capsys):
    scan = scan_file(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, cause in (
            ([scan, "--port", taken.getsockname()[1]], "is in use"),
            ([scan, "--port", 70000], "port must be"),
            ([scan, "--grid", 20], "too much for a page"),
            ([scan, "--save-to", tmp_path / "absent"], "does not exist"),
            ([scan, "--turntable", 9], "does not animate"),
            ([tmp_path / "absent.nii"], "absent.nii"),
        ):
            assert command("view", *words, "--no-browser") == 1
            output, error = capsys.readouterr()
            assert cause in error and error.count("\n") == 1 and not output
