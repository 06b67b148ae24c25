"""The manual's examples run, its links lead somewhere, and the things that it names exist."""

import logging
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import dicom_files
import nibabel
import nrrd
import numpy as np
import pytest
from display_props import ball, calibration_file, command, moving_ball
from layered_files import RIGHT, SHAPE, body, hot_spot, write_files
from PIL import Image

import plenovol as pv
from plenovol.cli.main import build_parser

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)

# These wait for a person, take minutes, or need a display, a cluster or someone else's files, so are only parsed.
# The VTK script has a test of its own.
NOT_RUN = re.compile(r"^plenovol (view|cast|benchmark|reproduce)|--scheduler|--volume|lpips|Subclavia|import vtk")
# Of two equal options the later holds, so these make the long jobs short.
SHORTER = {
    "dataset": "--size 32 --train 2 --validation 1 --test 1 --generated 1",
    "train": "--steps 1 --patch 32",
}
SMALL_VIEWS = {"evaluate.md", "train.md"}  # which score their views, or use a model on them
OWN_TEST = "own-network.md"  # runs in tests/learning/test_own_network.py
# Their examples are many, and slower than those of one volume.
FEW_VIEWS = {"overlays.md", "segmentation-to-display.md", "two-channels.md", "fly-around.md"}
SELF_CONTAINED = {"two-channels.md", "README.md", "getting-started.md", "render.md"}  # their Python starts from nothing
PRESETS = '<MRML><VolumeProperty name="CT-AAA" scalarOpacity="4 300 0 900 1" colorTransfer="4 0 1 0 0"/></MRML>'
PARAVIEW = '[{"Name": "bone", "RGBPoints": [0, 1, 1, 1, 900, 1, 1, 1], "Points": [300, 0, 0.5, 0, 900, 1, 0.5, 0]}]'


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor, which may be empty, of each link within the project."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield ((page.parent / path).resolve() if path else page), anchor


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def examples(page):
    """Each command and each block of Python, in order."""
    for language, text in FENCED.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield text
        elif language in ("", "sh"):
            lines = map(str.strip, text.replace("\\\n", " ").splitlines())
            yield from (line for line in lines if line.startswith("plenovol "))


def words_of(line):
    return shlex.split(line, comments=True)[1:]


def write_layers(folder):
    """A CT with a segmentation and a PET, the same as a case of a batch, and a stack of two channels."""
    write_files(folder)
    dicom_files.write_series(folder / "ct", (1000 * body().T - 1000).astype(np.int16))
    ct = pv.load_volume(folder / "ct")
    numbers = np.where(ball(SHAPE, RIGHT, 2) > 0.5, 2, ball(SHAPE, RIGHT, 4) > 0.5).astype(np.uint8)
    labels = pv.Segmentation(pv.Volume(numbers, ct.world_from_voxel), {1: "liver", 2: "tumour"})
    pet = pv.Volume(10 * hot_spot(), ct.world_from_voxel)
    (folder / "cases/one").mkdir(parents=True)
    for name, volume in {"seg.seg.nrrd": labels, "pet.nii.gz": pet, "cases/one/ct.nii.gz": ct}.items():
        pv.save(volume, folder / name)
    pv.save(labels, folder / "cases/one/seg.nii.gz")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the manual takes its reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    z, y, x = np.mgrid[-1:1:16j, -1:1:40j, -1:1:40j]
    blobs = np.exp(-6 * (x**2 + y**2 + z**2)) + np.exp(-30 * ((x - 0.5) ** 2 + (y + 0.4) ** 2 + z**2))
    scan = (900 * blobs).astype(np.int16)
    dicom_files.write_series(folder / "scan", scan)
    for series, echo in ((1, 1), (2, 1), (2, 2)):
        tags = {"SeriesNumber": series, "SeriesInstanceUID": f"1.2.{series}", "EchoNumbers": echo}
        dicom_files.write_series(folder / "disc", scan, prefix=f"{series}{echo}", **tags)
    for name, data in {"scan": scan, "a": scan, "MR": scan, "heart_4d": moving_ball()[..., 1:3]}.items():
        nibabel.Nifti1Image(data, np.eye(4)).to_filename(folder / f"{name}.nii.gz")
    nrrd.write(str(folder / "b.nrrd"), scan[::-1])
    nrrd.write(str(folder / "heart.nrrd"), moving_ball(), {"kinds": ["space", "space", "space", "time"]})
    np.pad(np.ones((9, 9, 9), np.uint8), (0, 247)).tofile(folder / "foot.raw")
    write_layers(folder)
    (folder / "presets.xml").write_text(PRESETS)
    (folder / "bone.json").write_text(PARAVIEW)
    calibration_file(folder, screenW=384.0, screenH=512.0)

    for name in ("slices", "jobs", "out", "light-fields"):
        (folder / name).mkdir()
    for number, pixels in enumerate(scan):
        Image.fromarray(pixels.astype(np.uint16)).save(folder / "slices" / f"{number}.png")
    for name in ("head", "chest", "plenovol-001", "jobs/head"):
        pv.save_recipe(pv.Recipe(folder / "scan", size=32), folder / f"{name}.toml")
    field = pv.render(folder / "scan", size=32)
    for name in ("field.npz", "light-fields/one", "light-fields/two"):
        pv.save(field, folder / name)
    for name in ("colour.png", "photo.jpg"):
        Image.fromarray(field.views[4, 4]).save(folder / name)
    for name, depth in {"z.tif": 0.5, "distance.pfm": 6}.items():
        Image.fromarray(np.float32(depth + np.eye(32) / 4)).save(folder / name)
    return folder, {"pv": pv, "array": scan, "field": field, "truth": field}


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page)) and page.name != OWN_TEST], ids=name_of)
def test_examples_run(page, files, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.NOTSET, "plenovol.rendering.methods.auto")  # restores the level that an example sets
    monkeypatch.chdir(shutil.copytree(files[0], tmp_path / "here"))
    names = {} if page.name in SELF_CONTAINED else dict(files[1])
    for name, text in re.findall(r"```toml\n# (\S+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        Path(name).write_text(text.replace("[960, 540]", "[320, 180]") + "[output]\nfps = 0.5", "utf-8")
    if page.name in FEW_VIEWS:
        monkeypatch.setattr(pv.Rig.grid.__func__, "__defaults__", (2, 2, None))
    for example in examples(page):
        example = re.sub(r"((?:turntable|rock|fps)[ =])\d+", r"\g<1>1", example)
        if page.name in FEW_VIEWS:
            example = example.replace("--display portrait", "--display 2x1a0.75 --size 240x320")
        if example.startswith("plenovol "):
            words = words_of(example)
            assert callable(build_parser().parse_args(words).run), example
            shorter = "--size 32" if words[0] == "render" and page.name in SMALL_VIEWS else SHORTER.get(words[0], "")
            assert NOT_RUN.search(example) or not command(*words, *shorter.split()), example
        elif not NOT_RUN.search(example):
            exec(example, names)
    assert names["field"].views.any()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{name_of(target)}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(ROOT / "README.md")}


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md"])
def test_every_extra_is_listed(page):
    extras = set(tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"])
    assert extras - {"dev"} <= set(re.findall(r"`(\w+)`", prose(ROOT / page)))


def test_the_options_functions_and_source_files_in_prose_exist():
    (commands,) = (action.choices for action in build_parser()._actions if action.choices)
    options = {option for parser in commands.values() for option in parser._option_string_actions}
    sources = [path for folder in ("src", "tests", "tools", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    for page in PAGES:
        for span in re.findall(r"`([^`]+)`", prose(page)):
            if span.startswith(("--", "plenovol ")) and page.name != "performance.md":  # its scripts have their own
                assert set(re.findall(r"--[a-z-]+", span)) <= options, (page, span)
            if re.fullmatch(r"[\w/]+\.py", span):
                assert any(source.match(span) for source in sources), (page, span)
            assert all(hasattr(pv, name) for name in re.findall(r"\bpv\.(\w+)", span)), (page, span)


def test_the_look_file_loads(tmp_path):
    (text,) = (text for _, text in FENCED.findall((ROOT / "docs/reference/looks.md").read_text("utf-8")))
    (tmp_path / "mine.toml").write_text(text)
    assert pv.load_look(tmp_path / "mine.toml", pv.Volume(np.zeros((2, 2, 2)))).lighting.specular == 0.2
