"""The machine that a benchmark runs on: its description, its memory and fresh processes. Needs Linux's /proc."""

import gc
import multiprocessing
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import _pyrec

import pyrec
from pyrec.base.cores import usable_cores

T = TypeVar("T")

_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def cores() -> int:
    return usable_cores()


def processor() -> str:
    return _field("/proc/cpuinfo", "model name") or platform.machine()


def describe(packages: Iterable[str] = ()) -> dict[str, Any]:
    return {
        "cpu": processor(),
        "cores": cores(),
        "load_at_start": os.getloadavg()[0],
        "simd": pyrec.simd_level(),
        "huge_pages": _HUGE_PAGES.read_text().split("[")[1].split("]")[0] if _HUGE_PAGES.exists() else "none",
        "glibc_tunables": os.environ.get("GLIBC_TUNABLES", ""),
        "versions": {"python": platform.python_version()}
        | {name: _version(name) for name in ("pyrec", "numpy", *packages)},
    }


def _version(package: str) -> str:
    try:
        return version(package)
    except ModuleNotFoundError:
        return "(checkout)"


def _field(path: str, name: str) -> str:
    lines = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for key, _, value in lines if key.strip() == name), "")


def resident_bytes() -> int:
    """Resident memory, after the allocator has handed back what is free."""
    gc.collect()
    _pyrec.release_freed_memory()
    return 1024 * int(_field("/proc/self/status", "VmRSS").split()[0])


def peak_resident_bytes() -> int:
    return 1024 * int(_field("/proc/self/status", "VmHWM").split()[0])


def available_bytes() -> int:
    return 1024 * int(_field("/proc/meminfo", "MemAvailable").split()[0])


def in_fresh_process(function: Callable[..., T], *arguments: object, **environment: str) -> T:
    with (
        mock.patch.dict(os.environ, environment),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(function, *arguments).result()


def simd_levels() -> list[str]:
    """The levels that this CPU runs: pyrec refuses to be imported at any other."""

    def runs(level: str) -> bool:
        command = [sys.executable, "-c", "import pyrec"]
        return subprocess.run(command, env=os.environ | {"PYREC_SIMD": level}, capture_output=True).returncode == 0

    return [level for level in ("avx512", "avx2", "neon", "portable") if runs(level)]
