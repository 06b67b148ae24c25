import math

import numpy as np

from plenovol.benchmark.wide import wide_jobs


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
