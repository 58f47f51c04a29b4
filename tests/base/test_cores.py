"""CPU quotas, read from made-up cgroup folders."""

import os

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pyrec.base import cores
from tests.recommender.support import output_of


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(version, own, quotas, root="/"):
        """`quotas` has cores for folders below the mount, or None for no limit."""
        kind = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,cpuacct"
        (tmp_path / "cgroup").write_text(f"0::{own}\n" if version == 2 else f"3:cpuset:/x\n2:cpu,cpuacct:{own}\n0::/\n")
        (tmp_path / "mountinfo").write_text(
            f"1 0 0:1 / / rw - overlay overlay rw\n2 1 0:2 {root} {tmp_path}/mount rw shared:9 - {kind}\n"
        )
        for name, quota in quotas.items():
            (folder := tmp_path / "mount" / name).mkdir(parents=True, exist_ok=True)
            if version == 2:
                (folder / "cpu.max").write_text(f"{int(quota * 50000) if quota else 'max'} 50000\n")
            else:
                (folder / "cpu.cfs_quota_us").write_text(f"{int(quota * 50000) if quota else -1}\n")
                (folder / "cpu.cfs_period_us").write_text("50000\n")

    monkeypatch.setattr(cores, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)
    return make


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("own", "quotas", "root", "expected"),
    [
        ("/", {"": None}, "/", 16),
        ("/", {"": 2}, "/", 2),
        ("/", {"": 2.5}, "/", 3),
        ("/", {"": 0.1}, "/", 1),
        ("/", {"": 64}, "/", 16),
        ("/pod/app", {"pod": 3, "pod/app": None, "other": 1}, "/", 3),
        ("/pod/app", {"pod": 8, "pod/app": 4}, "/", 4),
        ("/pod/app", {"pod": 2, "pod/app": 4}, "/", 2),
        ("/docker/abc", {"": 5}, "/docker/abc", 5),
        ("/docker/abc/job", {"": 5, "job": 2}, "/docker/abc", 2),
        ("/elsewhere", {"": 6}, "/docker/abc", 6),
    ],
)
def test_the_tightest_limit_counts(container, version, own, quotas, root, expected):
    container(version, own, quotas, root)
    assert cores.usable_cores() == expected


def test_a_system_without_cgroups_has_no_quota(container):
    assert (cores.cpu_quota(), cores.usable_cores()) == (None, 16)


@pytest.mark.parametrize(("before", "quota", "within"), [(4, 2, 2), (1, 2, 1), (4, None, 4)])
def test_blas_is_held_to_the_quota_for_a_while(container, before, quota, within):
    def counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    container(2, "/", {"": quota})
    np.eye(2) @ np.eye(2)
    with threadpool_limits(before, "blas"):
        with cores.blas_within_quota():
            assert counts() == {within}
        assert counts() == {before}


def test_the_engine_heeds_the_quota(container, tmp_path):
    container(2, "/", {"": 1})
    code = """
        import pathlib, sys
        real = pathlib.Path.read_bytes
        def read_bytes(path):
            return real(pathlib.Path(sys.argv[1], path.name) if str(path.parent) == "/proc/self" else path)
        pathlib.Path.read_bytes = read_bytes
        import _pyrec, pyrec
        print(_pyrec.default_threads())
    """
    assert output_of(code, tmp_path, PYREC_THREADS="") == "1\n"
    assert output_of(code, tmp_path, PYREC_THREADS="3") == "3\n"
