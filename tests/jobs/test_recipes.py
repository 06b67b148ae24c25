import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from display_props import LOOK, calibration_file, command, lopsided, moving_ball, scan_file

import plenovol as pv
from plenovol.jobs.job import Job


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    monkeypatch.chdir(tmp_path / "job")
    scan_file(Path())
    calibration_file(Path())
    return tmp_path


def written(*words):
    """The bytes of the one file that the command writes."""
    assert command("render", *words) == 0
    (path,) = Path().glob("out*")
    content = path.read_bytes()
    path.unlink()
    return content


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "out.npy",
            "--grid 2x3 --baseline 1.5 --parallel --view left --azimuth 20 --zoom 1.3 --spacing 1 1.5 2",
        ),
        (
            "out.npy",
            "--grid 3 --focus 4 --clip 9 9 9 1 2 3 --crop 0 0 0 30 30 20 --background navy --quality draft",
        ),
        ("out.npy", "--grid 3 --paper --low 0.2 --unlit --colormap viridis --window 0.5 --level 0.5"),
        ("out.png", "--display go --cone 30 --depthiness 0.7 --focus -3 --projection maximum"),
        ("out.png", "--calibration visual.json"),
        ("out.png", "--grid 1x8 --format anaglyph --separation 2"),
        ("out.mp4", "--display 3x2a1 --turntable 3 --elevation 20 --fps 12 --codec hevc"),
        ("out.gif", "--time-series"),
    ],
)
def test_a_saved_job_gives_the_same_file_after_its_folder_has_moved(folder, monkeypatch, name, words):
    if "--time-series" in words:
        scan_file(Path(), moving_ball())
    first = written("scan.npy", "--size", "33x41", *words.split(), "-o", name, "--save-recipe", "job.toml")
    monkeypatch.chdir(folder)
    shutil.move("job", "moved")
    assert written("moved/job.toml", "-o", name, "--save-recipe", "moved/again.toml") == first
    assert Path("moved/again.toml").read_text() == Path("moved/job.toml").read_text()


@pytest.mark.parametrize("change", ["--zoom 2", "--level 0.4", "--display 3x2a0.5 --size 20x40", "--focus 5"])
def test_an_option_changes_a_saved_job_as_it_would_have_changed_the_command(folder, change):
    words = [
        "scan.npy",
        "-o",
        "out.npy",
        "--view",
        "left",
        "--colormap",
        "viridis",
        "--window",
        1,
        "--size",
        24,
    ]
    original = written(*words, "--save-recipe", "job.toml")
    assert written("job.toml", "-o", "out.npy", *change.split()) == written(*words, *change.split()) != original


def test_a_saved_camera_loses_nothing_in_a_narrower_picture(folder):
    written("scan.npy", "-o", "out.npy", "--size", "48x24", "--grid", 1, "--save-recipe", "job.toml")
    view = pv.render(pv.load_recipe("job.toml"), size=(24, 48)).views[0, 0]
    assert view.any() and not view[:, [0, -1]].any()


def test_a_camera_given_by_hand_outlasts_other_changes(folder):
    camera = pv.Camera((10, 90, 10), (10, 10, 10), size=(16, 16))
    pv.save_recipe(pv.Recipe("scan.npy", camera=camera), "hand.toml")
    written("hand.toml", "-o", "out.npy", "--save-recipe", "job.toml")
    assert pv.load_recipe("job.toml").changed(level=0.4, display="go").camera == camera


def test_saved_output_options_do_not_bar_other_outputs(folder):
    written(
        "scan.npy",
        "-o",
        "out.png",
        "--size",
        16,
        "--format",
        "stereo",
        "--separation",
        2,
        "--save-recipe",
        "j.toml",
    )
    assert written("j.toml", "-o", "out.npy").startswith(b"\x93NUMPY")


@pytest.mark.parametrize(("thin_axis", "side"), [(0, "left"), (1, "anterior"), (2, "inferior")])
@pytest.mark.parametrize("stored", [(0, 1, 2), (2, 0, 1)])
def test_a_thin_slab_is_seen_face_on_even_when_its_recipe_is_reframed(thin_axis, side, stored):
    affine = np.diag([*np.where(np.arange(3) == thin_axis, 0.05, 1), 1])
    volume = pv.Volume(lopsided().transpose(stored), affine[:, [*stored, 3]])
    options = {"look": LOOK, "size": 32, "grid": 1}
    expected = pv.render(volume, view=side, **options).views
    assert np.array_equal(pv.render(volume, **options).views, expected)
    saved = Job(pv.Recipe(volume, **options | {"size": 16})).pinned()
    assert np.array_equal(pv.render(saved, size=32).views, expected)


def test_a_background_may_be_named(folder):
    scan = scan_file(folder)
    (folder / "named.toml").write_text(f'version = 1\nvolume = "{scan.name}"\nbackground = "#ff8000"')
    assert pv.load_recipe(folder / "named.toml").background == (1, 128 / 255, 0)
    assert (pv.render(scan, background="navy", size=16, grid=1).views[0, 0, 0, 0] == (0, 0, 128)).all()
    with pytest.raises(pv.InputError, match="not 'blurple'"):
        pv.Recipe(scan, background="blurple")


def test_a_recipe_made_in_python(folder):
    recipe = pv.Recipe("scan.npy", look=LOOK, display=pv.Display(2, 2, (40, 30), 1.5, 20), spacing=2.0)
    pv.save_recipe(recipe, "job.toml")
    assert (pv.render(pv.load_recipe("job.toml")).views == pv.render(recipe).views).all()
    with pytest.raises(pv.InputError, match="by path"):
        pv.save_recipe(pv.Recipe(lopsided()), "job.toml")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("zoom = true", "zoom"),
        ('zoom = "2"', "zoom"),
        ("azimuth = nan", "azimuth"),
        ("unlit = 1", "unlit"),
        ('unlit = "no"', "unlit"),
        ("turntable = 2.5", "turntable"),
        ("size = [64, 64, 3]", "size"),
        ("size = [64, true]", r"size\[2\]"),
        ('spacing = [1, "1", 2]', r"spacing\[2\]: .* number"),
        ('quality = "high"', "quality: .*draft"),
        ("view = 2024-01-02", "date"),
        ("veiw = 'left'", "unknown key 'veiw'"),
        ("[output]\nfsp = 3", "unknown key 'output.fsp'"),
        ("[output]\nformat = 'qilt'", "unknown format"),
        ("[warp]\nheuristik = 'OneDepth'", "unknown key 'warp.heuristik'"),
        ("[warp]\nspread = 0", "warp.spread"),
        ("[camera]\nposition = [0, 9, 0]\ntarget = [0, 0, 0]\nfow = 3", "unknown key 'camera.fow'"),
        ("[camera]\nposition = [0, 9, 0]\ntarget = [0, 9, 0]", "camera: the view direction"),
        ("zoom = 2\n[camera]\nposition = [0, 9, 0]\ntarget = [0, 0, 0]", "zoom cannot apply"),
        ("[[clip]]\npoint = [0, 0, 0]\nnormal = [1, 0, 0]\nside = 1", r"unknown key 'clip\[1\].side'"),
        ("[display]\ncolumns = 2\nrows = 2\nsize = [9, 9]\naspect = 1\ncon = 3", "unknown key 'display.con'"),
        (
            "[look]\npoints = [[0, 0, 0, 0, 0]]\n[look.lighting]\nambent = 1",
            "unknown key 'look.lighting.ambent'",
        ),
        ("[chosen_with]\ngrid = [2, 2]", "unknown key 'chosen_with.grid'"),
        ("zoom = 1,5", "line 3"),
    ],
)
def test_mistakes_are_named_not_coerced(tmp_path, line, cause):
    (tmp_path / "job.toml").write_text(f'version = 1\nvolume = "scan.npy"\n{line}\n')
    with pytest.raises(pv.InputError, match=f"job.toml: .*{cause}"):
        pv.load_recipe(tmp_path / "job.toml")


@pytest.mark.parametrize(
    ("start", "cause"), [("version = 3", "upgrade"), ("", "version = 2"), ("version = 1", "volume")]
)
def test_the_version_and_the_volume_are_required(tmp_path, start, cause):
    (tmp_path / "job.toml").write_text(start)
    with pytest.raises(pv.InputError, match=cause):
        pv.load_recipe(tmp_path / "job.toml")


def test_a_recipe_saved_by_notepad(tmp_path):
    (tmp_path / "job.toml").write_text('version = 2\nvolume = "Schädel 1.nii"\nzoom = 2\n', "utf-8-sig", newline="\r\n")
    assert pv.load_recipe(tmp_path / "job.toml") == pv.Recipe(tmp_path / "Schädel 1.nii", zoom=2)


def test_the_manuals_example_loads(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/guides/recipes.md").read_text("utf-8")
    (tmp_path / "job.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert pv.load_recipe(tmp_path / "job.toml").turntable == 120
