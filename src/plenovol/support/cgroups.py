"""The memory left in this process's Linux control groups, as containers, Slurm and systemd set them."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PROCESS = Path("/proc/self")


class _Group(NamedTuple):
    """A group's files, and the lines of its `stat` that count cache which the kernel drops before it refuses memory."""

    limit: Path
    usage: Path
    stat: Path
    reclaimable: tuple[str, ...]


_LAYOUTS = {
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
    "cgroup2": ("memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")),
}


def memory_left(most: int) -> int:
    """The fewest bytes left in our group or any above it, or `most` if that is less."""
    for group in _groups():
        try:
            limit = group.limit.read_text().strip()
            if not limit.isdigit() or (left := int(limit) - int(group.usage.read_text())) >= most:
                continue
            lines = map(str.split, group.stat.read_text().splitlines())
            most = min(most, left + sum(int(size) for name, size in lines if name in group.reclaimable))
        except OSError:  # the group has been removed, or is hidden from us
            continue
    return most


@cache
def _groups() -> list[_Group]:
    try:
        memberships, mounts = (
            (_PROCESS / name).read_text(errors="surrogateescape").splitlines() for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return []
    own = {}
    for _, controllers, path in (line.split(":", 2) for line in memberships):
        if not controllers or "memory" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = Path(path)

    groups = []
    for mount in mounts:  # see proc_pid_mountinfo(5)
        place, _, filesystem = mount.partition(" - ")
        (root, mount_point), kind = place.split()[3:5], filesystem.split()[0]
        if kind not in own:
            continue
        # A container may be shown only its own part of the tree.
        inside = own[kind].relative_to(root) if own[kind].is_relative_to(root) else Path()
        limit, usage, reclaimable = _LAYOUTS[kind]
        for folder in (mount_point / part for part in (inside, *inside.parents)):
            groups.append(_Group(folder / limit, folder / usage, folder / "memory.stat", reclaimable))
    return [group for group in groups if os.access(group.limit, os.R_OK)]
