"""Control groups, laid out in a folder as the kernel lays them out."""

import sys

import pytest

import plenovol as pv
from plenovol.support import cgroups
from plenovol.support.resources import free_memory, require_memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")

MB = 10**6


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def join(request, tmp_path, monkeypatch):
    """Puts the process in a group. `groups` gives each folder's limit, anonymous memory and file cache in MB."""

    def apply(own, groups, mounted="/"):
        for name, (limit, held, cache) in groups.items():
            (folder := tmp_path / "memory" / name).mkdir(parents=True, exist_ok=True)
            if request.param == 1:
                files = {"limit_in_bytes": limit * MB if limit else 2**63 - 4096, "usage_in_bytes": (held + cache) * MB}
            else:
                files = {"max": limit * MB if limit else "max", "current": (held + cache) * MB}
            sizes = {"shmem": held * MB, "active_file": cache * MB // 2, "inactive_file": cache * MB // 2}
            prefix = "total_" * (request.param == 1)
            files["stat"] = "\n".join(f"{prefix}{line} {size}" for line, size in sizes.items())
            for suffix, text in files.items():
                (folder / f"memory.{suffix}").write_text(f"{text}\n")
        kind, memberships = (
            ("cgroup", f"5:cpu:/x\n4:memory:{own}\n0::/") if request.param == 1 else ("cgroup2", f"0::{own}")
        )
        (tmp_path / "cgroup").write_text(memberships + "\n")
        (tmp_path / "mountinfo").write_text(
            f"22 1 8:1 / / rw - ext4 sda rw\n30 22 0:26 {mounted} {tmp_path}/memory rw shared:4 - {kind} none rw\n"
        )

    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    cgroups._groups.cache_clear()
    yield apply
    cgroups._groups.cache_clear()


def test_what_others_hold_counts_and_cache_does_not(join):
    join("/job", {"job": (100, 60, 38)})
    assert free_memory() == 40 * MB
    require_memory(40 * MB, "it")
    with pytest.raises(pv.InputError, match="it needs"):
        require_memory(41 * MB, "it")


def test_the_tightest_group_on_the_way_to_the_root_decides(join):
    groups = {"user": (100, 90, 4), "user/job": (50, 5, 0), "user/job/step": (None, 5, 0), "other": (1, 1, 0)}
    join("/user/job/step", groups)
    assert free_memory() == 10 * MB
    join("/user/job/step", groups | {"user": (100, 10, 4)})
    assert free_memory() == 45 * MB


def test_a_container_that_sees_only_its_own_group(join):
    join("/docker/abc/inner", {"": (100, 20, 0), "inner": (70, 10, 0)}, mounted="/docker/abc")
    assert free_memory() == 60 * MB


def test_with_no_limit_the_machine_decides(join):
    join("/job", {"job": (None, 60, 0)})
    assert cgroups.memory_left(10**12) == 10**12
