import math

import numpy as np
import pytest

import plenovol as pv
from plenovol.benchmark import measure
from plenovol.benchmark.wide import WideJob, wide_jobs
from plenovol.readers.phantom import heart


def test_a_job_depends_only_on_the_seed_and_its_number():
    _, second = wide_jobs(None, seed=3, count=2)
    (again,) = wide_jobs(None, seed=3, only={2})
    (other,) = wide_jobs(None, seed=4, only={2})
    assert (again.name, again.rig, again.quality) == (second.name, second.rig, second.quality)
    assert np.array_equal(again.scene.volume.data, second.scene.volume.data)
    assert other.rig != second.rig


def test_twenty_jobs_cover_every_volume_and_kind_of_rig(data):
    jobs = [job._replace(scene=None) for job in wide_jobs(data, seed=0, count=20)]
    assert len({job.name.split(maxsplit=1)[1].split(",")[0] for job in jobs}) == 20
    sides = [max(job.rig.camera.size) for job in jobs]
    assert (min(sides), max(sides)) == (64, 768)
    assert sum(job.rig.quilt is not None for job in jobs) == 5
    assert sum(math.prod(job.rig.shape) < 32 for job in jobs) == 4
    assert sum(job.quality is not None for job in jobs) == 3


def test_direct_is_scored_on_only_the_views_that_it_drew(monkeypatch):
    scene = heart(48)
    job = WideJob("1 heart", scene, pv.Rig.grid(pv.frame(pv.Renderer(scene), size=(32, 32)), 4, 4), 25.0)
    whole = measure.measure_job(job, 1, "cpu")
    monkeypatch.setattr(measure, "DIRECT_SECONDS", 0)
    part = measure.measure_job(job, 1, "cpu")
    assert part["direct_views"] == 4
    assert part["direct_psnr"] == pytest.approx(whole["direct_psnr"], abs=0.7)
    assert part["psnr"] == pytest.approx(whole["psnr"], abs=0.5)
