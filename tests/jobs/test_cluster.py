"""Batches, data sets and animations, here and on real worker processes, some of which are killed."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from display_props import LOOK, lopsided, moving_ball, pixels, scan_file
from layered_files import write_files

import plenovol as pv
from plenovol.cli.main import run
from plenovol.support import cluster


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.address = self.start().stdout.readline().strip()
        assert self.address.startswith("tcp://127.0.0.1:")

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("cluster_node.py"), *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=self.folder,  # not the client's, so that a relative path would be noticed
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
        )
        self.processes.append(process)
        return process

    def workers(self):
        """Two that are alive and registered."""
        alive = [process for process in self.processes[1:] if process.poll() is None]
        fresh = [self.start(self.address) for _ in range(2 - len(alive))]
        assert all(process.stdout.readline() for process in fresh)
        return alive + fresh

    @contextmanager
    def losing_a_worker(self):
        """The only worker dies with its third task done but not reported. Two others join after that."""
        for process in self.processes[1:]:
            process.kill()
            process.wait()
        victim = self.start(self.address, "3")
        assert victim.stdout.readline()
        relief = threading.Thread(target=lambda: (victim.wait(), self.workers()))
        relief.start()
        try:
            yield
        finally:
            victim.kill()
            relief.join()
        assert victim.returncode == 9


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    pytest.importorskip("distributed")
    nodes = Cluster(tmp_path_factory.mktemp("cluster"))
    yield nodes
    for process in nodes.processes:
        process.kill()
        process.communicate()


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    """A killed process may leave a hidden scratch file."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("[!.]*.*")}


def recipes(count):
    np.save("scan.npy", lopsided())
    Path("jobs").mkdir()
    for number in range(count):
        recipe = pv.Recipe("scan.npy", look=LOOK, azimuth=20 * number, size=(24, 24), grid=(2, 2))
        pv.save_recipe(recipe, f"jobs/side{number}.toml")
    for folder in ("here", "there"):
        Path(folder).mkdir()


def test_a_data_set_survives_a_killed_worker(dask):
    np.save("scan.npy", lopsided())
    options = {"train": 14, "validation": 2, "test": 2, "size": (24, 24), "grid": (2, 2), "looks": ["random"]}
    pv.make_dataset("here", ["scan.npy"], **options)
    with dask.losing_a_worker():
        pv.make_dataset("there", ["scan.npy"], scheduler=dask.address, **options)
    assert len(contents("there")) == 19 and contents("there") == contents("here")
    assert not list(Path("there").rglob(".*"))


def test_a_batch_survives_a_killed_worker(dask):
    recipes(16)
    pv.render_batch(["jobs"], "here/{name}.npy")
    with dask.losing_a_worker():
        outcomes = pv.render_batch(["jobs"], "there/{name}.npy", scheduler=dask.address)
    assert [outcome.recipe for outcome in outcomes] == sorted(Path("jobs").iterdir())
    assert all(outcome.error is None and "no spacing" in outcome.notes[0] for outcome in outcomes)
    assert contents("there") == contents("here")


def test_an_animation_survives_a_killed_worker(dask, tmp_path):
    scan = scan_file(tmp_path, moving_ball()).relative_to(tmp_path)
    options = {"look": LOOK, "time_series": True, "turntable": 24, "display": "2x2a1", "size": (24, 24)}
    there = []
    with dask.losing_a_worker():
        for field in pv.render_frames(scan, scheduler=dask.address, **options):
            there.append(field)
    here = list(pv.render_frames(scan, **options))
    assert [field.rig for field in there] == [field.rig for field in here]
    assert np.array_equal([field.views for field in there], [field.views for field in here])


def test_keyframes_with_labels_and_overlays_are_drawn_alike_on_a_worker(dask):
    write_files(Path())
    dask.workers()
    keyframes = [{"time": 0.1, "azimuth": 60, "cutaway": "anterior-left", "label_opacity": {3: 0.2}, "caption": "x"}]
    options = {"labels": "labels.nii", "overlay": "pet.nii", "keyframes": keyframes, "size": 96, "method": "direct"}
    there, here = (list(pv.render_frames("scan.nii", scheduler=where, **options)) for where in (dask.address, None))
    assert np.array_equal([field.views for field in there], [field.views for field in here])
    assert there[0].look == here[0].look and not np.array_equal(here[0].views, here[-1].views)


def test_the_command_shares_out_frames_and_passes_on_a_workers_refusal(dask, capsys):
    np.save("scan.npy", lopsided())
    command = ["render", "scan.npy", "--size", "16", "--turntable", "3", "-o"]
    assert run([*command, "there.gif", "--scheduler", dask.address]) == run([*command, "here.gif"]) == 0
    assert Path("there.gif").read_bytes() == Path("here.gif").read_bytes()
    with pytest.raises(pv.InputError, match="no such file"), cluster.workers(dask.address) as spread:
        list(spread(pv.load_volume, ["absent.nii"]))


def test_a_worker_of_another_version_is_refused(dask, monkeypatch):
    dask.workers()
    monkeypatch.setattr(cluster, "version", os.path.abspath)  # stands in for a version, and differs on the workers
    with pytest.raises(pv.InputError, match="install plenovol"):
        pv.make_dataset("set", scheduler=dask.address)


def test_a_scheduler_that_is_not_there(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(pv.InputError, match="no Dask scheduler answers"):
            pv.make_dataset("set", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(pv.InputError, match="address is like"):
        pv.make_dataset("set", scheduler="")
    assert not Path("set").exists()


def test_a_failed_recipe_stops_no_other_and_can_be_run_again(capsys):
    recipes(3)
    Path("jobs/side1.toml").write_text('version = 1\nvolume = "late.npy"\nsize = [8, 8]\ngrid = [1, 2]\n')
    assert run(["batch", "jobs", "-o", "here/{name}.png"]) == 1
    assert "side1.toml failed: cannot read" in capsys.readouterr().err
    assert sorted(contents("here")) == ["side0.png", "side2.png"]
    assert run(["render", "jobs/side2.toml", "-o", "single.png"]) == 0
    assert np.array_equal(pixels("single.png"), pixels("here/side2.png"))

    np.save("jobs/late.npy", lopsided())
    assert run(["batch", "jobs", "-o", "here/{name}.png", "--skip-existing"]) == 0
    assert capsys.readouterr().out.count("already there") == 2 and len(contents("here")) == 3


@pytest.mark.parametrize(
    ("names", "output", "cause"),
    [
        (["jobs"], "here/all.png", "needs {name}"),
        (["jobs", "jobs/side0.toml"], "here/{name}.png", "would write it"),
        (["jobs", "other.toml"], "{name}.npy", "another recipe's input"),
        (["jobs"], "here/{name}.xyz", "side0.toml: cannot write"),
        (["here"], "here/{name}.png", "holds no recipes"),
    ],
)
def test_a_batch_is_refused_before_any_work(names, output, cause):
    recipes(2)
    pv.save_recipe(pv.Recipe("side1.npy"), "other.toml")
    before = contents(".")
    with pytest.raises(pv.InputError, match=cause):
        pv.render_batch(names, output)
    assert contents(".") == before
