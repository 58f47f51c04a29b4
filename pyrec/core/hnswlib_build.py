"""Whether the installed hnswlib can run here. pip compiles it for the CPU that installs it, which may be another."""

import importlib.util
import mmap
from functools import cache

from numpy._core._multiarray_umath import __cpu_features__

# hnswlib has these functions only if it was compiled for such a CPU, and then any of its code may need one.
_NEEDS = {b"SIMD16ExtAVX512": ("AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ"), b"SIMD16ExtAVX": ("AVX2", "FMA3")}


@cache
def missing_features() -> list[str]:
    """What hnswlib may use and this CPU lacks. Its file is only read, since even importing it can be fatal."""
    lacking = {name: [each for each in needs if not __cpu_features__.get(each)] for name, needs in _NEEDS.items()}
    spec = importlib.util.find_spec("hnswlib")
    if not any(lacking.values()) or spec is None or spec.origin is None:
        return []
    with open(spec.origin, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as code:
        return [each for name, features in lacking.items() if features and code.find(name) >= 0 for each in features]
