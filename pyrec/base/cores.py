"""How many cores the process may use. The build runs this file alone, so it imports nothing of pyrec."""

import math
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

_PROCESS = Path("/proc/self")


def usable_cores() -> int:
    """The cores that the process may run on, or its container's CPU quota if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, cpu_quota() or allowed)


def cpu_quota() -> int | None:
    """The tightest quota of the process's cgroups and those above them, in cores, rounded up."""
    return min(filter(None, map(_quota_of, _cgroup_folders())), default=None)


def blas_within_quota() -> AbstractContextManager[object]:
    """BLAS starts a thread for each of the machine's cores, and they would spin the quota away."""
    if (quota := cpu_quota()) is None:
        return nullcontext()
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    too_many = [library["num_threads"] for library in blas.info() if library["num_threads"] > quota]
    return blas.select(num_threads=too_many).limit(limits=quota)


def _cgroup_folders() -> Iterator[Path]:
    try:
        groups, mounts = (os.fsdecode((_PROCESS / name).read_bytes()) for name in ("cgroup", "mountinfo"))
    except OSError:
        return
    paths: dict[str, Path] = {}
    for line in groups.splitlines():
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), Path(path))  # version 2 names no controller
    for line in mounts.splitlines():
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        controller = "" if kind == "cgroup2" else "cpu" if kind == "cgroup" and "cpu" in options else None
        if controller is not None and controller in paths:
            root, mounted_at, own = Path(fields[3]), Path(fields[4]), paths[controller]
            below = own.relative_to(root) if own.is_relative_to(root) else Path()
            yield from (mounted_at / folder for folder in (below, *below.parents))


def _quota_of(folder: Path) -> int | None:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no quota is "max" in version 2, and -1 in version 1
            quota, period = map(int, " ".join((folder / name).read_text("ascii") for name in names).split())
            if quota > 0 and period > 0:
                return math.ceil(quota / period)
    return None


if __name__ == "__main__":
    print(usable_cores())
