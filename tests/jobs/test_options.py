"""Each option is declared once, and the command, recipe files, Python and the viewer agree on it."""

import inspect
import json
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import jedi
import numpy as np
import pytest
from display_props import LOOK, calibration_file, command, lopsided, scan_file

import plenovol as pv
from plenovol.cli.job_options import recipe_from
from plenovol.cli.main import build_parser
from plenovol.core.settings import METHODS_TAKING
from plenovol.fields.options import OutputOptions
from plenovol.jobs import options as declarations
from plenovol.jobs.options import GROUPS, OPTIONS, WARP_OPTIONS, keywords_of
from plenovol.readers.load import frame_reader
from plenovol.rendering.models import load_model
from plenovol.support.options import declared

SOURCE = Path(pv.__file__).parents[1]
POINTS = LOOK.transfer.points

# Words on the command line, and the same as keywords, as a person would type them.
SAME = [
    ("--series 2 --frame 1 --channel 3 --dtype >u2", {"series": 2, "frame": 1, "channel": 3, "dtype": ">u2"}),
    ("--spacing 0.5 0.5 2 --shape 4x5x6", {"spacing": (0.5, 0.5, 2), "shape": (4, 5, 6)}),
    ("--spacing 2 --axes zcyx --reduce 2 --resolution 0", {"spacing": 2, "axes": "zcyx", "reduce": 2, "resolution": 0}),
    ("--region 0 4 1 5 2 6", {"region": ((0, 4), (1, 5), (2, 6))}),
    ("--preset 2 --transfer a.xml --unlit", {"preset": "2", "transfer": "a.xml", "unlit": True}),
    ("--window 4 --level -3 --colormap gray", {"window": 4, "level": -3, "colormap": "gray"}),
    ("--projection maximum --background #ff0000", {"projection": "maximum", "background": "red"}),
    ("--background 0,0.5,1 --crop -1 0 0 1 2 3", {"background": (0, 0.5, 1), "crop": ((-1, 0, 0), (1, 2, 3))}),
    ("--clip 1 2 3 0 0 2", {"clip": pv.ClipPlane((1, 2, 3), (0, 0, 1))}),
    (
        "--clip 1 2 3 0 0 2 --clip 0 0 0 1 0 0",
        {"clip": [{"point": [1, 2, 3], "normal": [0, 0, 1]}, [(0, 0, 0), (1, 0, 0)]]},
    ),
    ("--occlusion 0.5 --opacity 0.2 --no-keep-table", {"occlusion": 0.5, "opacity": 0.2, "keep_table": False}),
    ("--labels a.nii --mask b.nii:frame=2", {"labels": "a.nii", "mask": {"volume": "b.nii", "frame": 2}}),
    ("--as-labels --show liver 7 --show -3 --hide 8", {"as_labels": True, "show": ["liver", 7, -3], "hide": 8}),
    ("--colors liver=#ff0000 7=0,1,0", {"colors": {"liver": "red", 7: (0, 1, 0)}}),
    ("--label-opacity 0.5", {"label_opacity": 0.5}),
    ("--label-opacity a=b=0.25 *=1", {"label_opacity": {"a=b": 0.25, "*": 1}}),
    ("--overlay pet/", {"overlay": "pet"}),
    (
        "--overlay C:/a.nii --overlay b:c.tif:channel=1:spacing=1,1,2:colormap=green:transfer=t.xml:name=Ki-67",
        {
            "overlay": [
                Path("C:/a.nii"),
                {"volume": "b:c.tif", "channel": 1, "spacing": (1, 1, 2)}
                | {"colormap": "green", "transfer": "t.xml", "name": "Ki-67"},
            ]
        },
    ),
    (
        "--channel-looks magenta green:level=3 opacity=0",
        {"channel_looks": ["magenta", {"colormap": "green", "level": 3}, {"opacity": 0}]},
    ),
    ("--cutaway -1 0 0 1 2 3 --spare-labels", {"cutaway": [[-1, 0, 0], [1, 2, 3]], "spare_labels": True}),
    ("--cutaway anterior-left --grey-cuts", {"cutaway": "anterior-left", "grey_cuts": True}),
    ("--cut-window 80 --cut-level 40", {"cut_window": 80, "cut_level": 40}),
    ("--view left --azimuth -20 --elevation 5", {"view": "left", "azimuth": -20, "elevation": 5}),
    ("--zoom 2 --fov 20 --focus -4 --size 32x48", {"zoom": 2, "fov": 20, "focus": -4, "size": [32, 48]}),
    ("--size 16 --grid 3 --baseline 2 --parallel", {"size": 16, "grid": (3, 3), "baseline": 2, "parallel": True}),
    ("--display 65 --cone 30 --depthiness 0", {"display": "65", "cone": 30, "depthiness": 0}),
    ("--turntable 9 --time-series --depth", {"turntable": 9, "time_series": True, "depth": True}),
    ("--rock 9 --rock-angle 5 --at 0.1", {"rock": 9, "rock_angle": 5, "at": 0.1}),
    ("--caption a=1 --scale-bar --legend", {"caption": "a=1", "scale_bar": True, "legend": True}),
    ("--color-bar --color-bar-for all --font a.ttf", {"color_bar": True, "color_bar_for": "all", "font": "a.ttf"}),
    ("--orientation-marker --text-size 2", {"orientation_marker": True, "text_size": 2}),
    ("--text-color 1,0,0 --view-depths", {"text_color": "red", "view_depths": True}),
    ("--transparent --backdrop 0,0,1", {"transparent": True, "backdrop": (0, 0, 1)}),
    ("--quality draft --device cpu --threads 1", {"quality": "draft", "device": "cpu", "threads": 1}),
    ("--method layers --quality 45", {"method": "layers", "quality": 45}),
    ("--method reference", {"method": "reference"}),
    ("--model a.onnx", {"model": "a.onnx"}),
    ("--paper --low 0.1", {"warp": {"heuristic": "TwoDepthFar", "low": 0.1, "mapping": "backward", "spread": False}}),
    ("--format stereo --separation 2", {"format": "stereo", "separation": 2}),
    ("--fps 12 --codec hevc", {"output": {"fps": 12}, "codec": "hevc"}),
    ("--calibration visual.json", {"calibration": "visual.json"}),
]


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calibration_file(Path())
    return str(scan_file(Path()))


def typed(volume, words):
    return recipe_from(build_parser(["render"]).parse_args(["render", str(volume), "-o", "x.npy", *words.split()]))


@pytest.mark.parametrize(("words", "keywords"), SAME, ids=[words for words, _ in SAME])
def test_the_command_python_and_a_file_make_one_recipe(scan, words, keywords):
    recipe = typed(scan, words)
    assert recipe != pv.Recipe(scan) and recipe == pv.Recipe(scan).changed(**keywords)
    pv.save_recipe(recipe, "job.toml")
    assert pv.load_recipe("job.toml").with_absolute_paths() == recipe.with_absolute_paths()


def test_that_table_leaves_no_option_out():
    assert OPTIONS.keys() - {name for _, keywords in SAME for name in keywords} == {
        "look",
        "camera",
        "cut_face",
        "keyframes",
        "fps",
    }
    assert sum(len(declared(group)) for group in GROUPS.values()) == len(OPTIONS)
    assert list(WARP_OPTIONS) == [field.name for field in fields(pv.Warp)]
    assert METHODS_TAKING.keys() <= OPTIONS.keys()


@pytest.mark.parametrize(
    ("receiver", "function"),
    {
        "frame_reader": frame_reader,
        "count_frames": pv.count_frames,
        "choose_look": pv.choose_look,
        "Scene": pv.Scene,
        "frame": pv.frame,
        "Rig.grid": pv.Rig.grid,
        "Renderer": pv.Renderer,
        "Renderer.render": pv.Renderer.render,
    }.items(),
)
def test_each_function_takes_the_options_that_are_sent_to_it(receiver, function):
    assert keywords_of(receiver)
    inspect.signature(function).bind_partial(**dict.fromkeys(keywords_of(receiver)))


NEW_OPTION = '    glow: float | None = option("how brightly", "LUX", live=True, **_RENDERS)\n'
WITH_NEW_OPTION = """
import inspect, json, runpy, sys, types

module = sys.modules["plenovol.jobs.options"] = types.ModuleType("plenovol.jobs.options")
exec(sys.stdin.read(), vars(module))

import numpy as np
import plenovol as pv
from plenovol.cli.main import run
from plenovol.viewer.messages import Settings
from plenovol.viewer.studio import Studio

received, render = [], pv.Renderer.render

def glowing(renderer, rig, *method, glow=None, **options):
    received.extend([glow] if glow else [])
    return render(renderer, rig, *method, **options)

pv.Renderer.render = glowing
pv.render("scan.npy", size=8, grid=1, method="direct", glow=1)
run("render scan.npy --size 8 --grid 1 --method direct --glow 2 -o a.npy --save-recipe job.toml".split())
run("render job.toml -o b.npy".split())
studio = Studio(pv.load_recipe("job.toml"))
sent = Settings.model_validate_json(json.dumps(studio.initial.model_dump(mode="json") | {"glow": 3}))
pv.render(studio.recipe_for(sent))
manual = runpy.run_path(sys.argv[1])["_options"]()
print(json.dumps([received, studio.initial.glow, "glow" in inspect.signature(pv.render).parameters, "".join(manual)]))
"""


def test_one_line_adds_an_option_everywhere(scan):
    text = Path(declarations.__file__).read_text("utf-8").replace("    threads:", f"{NEW_OPTION}    threads:")
    tool = Path(__file__).parents[2] / "tools" / "reference.py"
    result = subprocess.run([sys.executable, "-c", WITH_NEW_OPTION, tool], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    received, in_the_viewer, in_the_signature, manual = json.loads(result.stdout.splitlines()[-1])
    assert received == [1, 2, 2, 3] and in_the_viewer == 2 and in_the_signature
    assert "| `glow` | `--glow LUX` | number |  | how brightly |" in manual


@pytest.mark.parametrize("function", ["render", "render_frames", "view", "Recipe"])
def test_an_editor_completes_the_keywords(function, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(tmp_path, added_sys_path=[str(SOURCE)])
    code = f"import plenovol as pv\npv.{function}('scan.nii', "
    script = jedi.Script(code, project=project, environment=jedi.InterpreterEnvironment())
    assert {f"{name}=" for name in declared(pv.Recipe)} <= {completion.name for completion in script.complete()}
    assert declared(pv.Recipe).keys() <= inspect.signature(getattr(pv, function)).parameters.keys()


def test_a_model_or_a_warp_names_its_method(scan):
    path = Path(__file__).parents[1] / "released" / "f57f4e3" / "model.onnx"
    rig = load_model(path).info.rig
    field = pv.render(scan, model=path, size=32, grid=(rig.rows, rig.columns))
    assert field.method == "learned" and field.views.any()
    saved = pv.Recipe(scan, quality=50)
    assert (saved.changed(warp={}).method, saved.changed(warp={}).quality) == ("warp", None)
    assert pv.Recipe(scan, model=path).changed(warp=pv.Warp()).given("method", "model") == {"method": "warp"}


def test_a_new_method_drops_only_what_it_does_not_take(scan):
    saved = pv.Recipe(scan, quality=50)
    assert [saved.changed(method=method).quality for method in ("auto", "layers", "reference")] == [50, 50, None]


def test_a_new_heuristic_drops_the_saved_thresholds(scan):
    pv.save_recipe(typed(scan, "--paper --low 0.1"), "job.toml")
    assert typed("job.toml", "--heuristic MeanDepth").warp == pv.Warp(mapping="backward", spread=False)
    assert typed("job.toml", "--border black").warp.low == 0.1


def test_tables_may_be_dicts():
    camera = {"position": np.array([16, 120, 12]), "target": [16, 14, 12], "size": (24, 16)}
    look = {"points": POINTS, "unit_distance": LOOK.transfer.unit_distance, "lighting": False}
    display = {"columns": 2, "rows": 1, "size": [48, 16], "aspect": 1.5}
    views = pv.render(lopsided(), camera=camera, look=look, display=display).views
    objects = {"camera": pv.Camera(**camera), "look": LOOK, "display": pv.Display(**display)}
    assert views.any() and np.array_equal(views, pv.render(lopsided(), **objects).views)


def test_values_may_be_numpy_arrays(scan):
    plain = {"spacing": (1, 1, 2), "size": (8, 6), "grid": 2, "crop": ((0, 0, 0), (9, 9, 9)), "background": (0, 0, 1)}
    arrays = {name: np.array(value)[()] for name, value in plain.items()}
    pv.save_recipe(pv.Recipe(scan).changed(**arrays), "job.toml")
    assert pv.load_recipe("job.toml") == pv.Recipe(Path(scan), **plain)


def test_output_options_are_keywords(scan):
    field = pv.render(scan, calibration="visual.json", size=(6, 8))
    assert field.rig.quilt is not None and field.views.shape[0] == 1
    assert pv.Recipe(scan, output={"fps": 3}).changed(codec="hevc").output == OutputOptions(fps=3, codec="hevc")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"zom": 2}, "unknown option 'zom': did you mean zoom"),
        ({"look": "ct-bone"}, "look must be a Look"),
        ({"look": {"pionts": POINTS}}, "unknown key 'look.pionts'"),
        ({"look": LOOK, "transfer": LOOK.transfer}, "transfer cannot apply"),
        ({"camera": (0, 9, 0)}, "camera must be a Camera"),
        ({"camera": {"position": (0, 9, 0)}}, "camera.target"),
        ({"camera": {"position": (0, 9, 0), "target": (0, 9, 0)}}, "zero length"),
        ({"warp": "TwoDepthFar"}, "warp must be a Warp"),
        ({"warp": {"heuristic": "Mean"}}, "warp.heuristic"),
        ({"warp": {}, "model": "a.onnx"}, "model cannot apply"),
        ({"method": "reference", "quality": 50}, "quality cannot apply"),
        ({"clip": 3}, "a list of planes"),
        ({"clip": {"point": (0, 0, 0)}}, "normal"),
        ({"zoom": {"in": 2}}, "zoom"),
        ({"output": "a.png"}, "output must be"),
        ({"output": {"fsp": 3}}, "did you mean fps"),
        ({"transfer": 3}, "transfer must be a file's name"),
        ({"projection": "mip"}, "choose from composite, maximum"),
        ({"device": "cuda"}, "CUDA .* gone: leave the device out"),
    ],
)
def test_a_mistake_is_named_before_the_volume_is_read(keywords, cause):
    with pytest.raises(pv.InputError, match=cause):
        pv.render("absent.nii", **keywords)


def test_the_command_says_what_replaces_cuda(scan, capsys):
    assert command("render", scan, "--device", "cuda", "-o", "out.npy") == 1
    assert "leave the device out" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["--zoom x", "--size 3.5", "--threads 1.5", "--quality best"])
def test_a_word_that_is_no_number(scan, capsys, words):
    with pytest.raises(SystemExit):
        typed(scan, words)
    assert f"{words.split()[0]}: expected" in capsys.readouterr().err


def test_a_region_is_whole_numbers(scan):
    with pytest.raises(pv.InputError, match="--region takes whole numbers"):
        typed(scan, "--region 0 4 0 4 0 4.5")


@pytest.mark.parametrize(
    "name",
    [
        "~scan.npy",
        "~/scan.npy",
        pytest.param(
            os.fsdecode(b"Sch\xe4del 100%41.npy") if sys.platform == "linux" else "",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="file names must be Unicode here"),
            id="Latin-1",
        ),
    ],
)
def test_any_file_name_goes_through_a_recipe(scan, name):
    Path("~").mkdir()
    Path(scan).rename(name)
    job = f"./{Path(name).name}.toml"
    small = ["--size", 8, "--grid", 1, "--method", "direct"]
    assert command("render", f"./{name}", *small, "-o", f"./{name}.first.npy", "--save-recipe", job) == 0
    assert command("render", job, "-o", "./~again.npy") == 0
    assert np.load("~again.npy").any() and np.array_equal(np.load("~again.npy"), np.load(f"{name}.first.npy"))


@pytest.mark.parametrize("through", ["scan.mhd", "job.toml"])
def test_no_output_overwrites_the_data_of_a_detached_header(scan, capsys, through):
    voxels = lopsided().tobytes("F")
    Path("voxels.npy").write_bytes(voxels)
    Path("scan.mhd").write_text(
        "NDims = 3\nDimSize = 32 28 24\nElementType = MET_FLOAT\nElementDataFile = voxels.npy\n"
    )
    pv.save_recipe(pv.Recipe("scan.mhd"), "job.toml")
    assert command("render", through, "--size", 8, "-o", "voxels.npy") == 1
    assert "overwrite the input" in capsys.readouterr().err
    Path("job.toml").rename("voxels.toml")
    with pytest.raises(pv.InputError, match="overwrite"):
        pv.render_batch(["voxels.toml"], "{name}.npy")
    assert Path("voxels.npy").read_bytes() == voxels


def test_source_options_reach_the_reader_from_every_front_end(scan, capsys):
    np.save("stack.npy", np.stack([np.zeros((24, 28, 32)), lopsided().T], axis=1))
    words = ["--axes", "zcyx", "--channel", "1", "--region", "0", "16", "0", "20", "0", "24", "--reduce", "2"]
    assert command("info", "stack.npy", *words) == 0 and "8 x 10 x 12 voxels" in capsys.readouterr().out

    drawing = {"size": 16, "grid": 1, "method": "direct"}
    typed_drawing = [word for name, value in drawing.items() for word in (f"--{name}", value)]
    assert command("render", "stack.npy", *words, *typed_drawing, "-o", "a.npy", "--save-recipe", "job.toml") == 0
    reading = {"axes": "zcyx", "channel": 1, "region": ((0, 16), (0, 20), (0, 24)), "reduce": 2}
    expected = pv.render(pv.load_volume("stack.npy", **reading), **drawing).views
    assert expected.any() and np.array_equal(np.load("a.npy"), expected)
    assert np.array_equal(pv.render("stack.npy", **reading, **drawing).views, expected)
    assert np.array_equal(pv.render(pv.load_recipe("job.toml")).views, expected)
