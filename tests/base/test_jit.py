from pathlib import Path

import pytest

from tests.recommender.support import ROOT, output_of


@pytest.mark.parametrize("writable", [True, False])
def test_a_function_is_compiled_with_or_without_a_folder_for_its_cache(tmp_path, writable):
    source = "from pyrec.base.jit import compiled\n@compiled(nogil=True)\ndef twice(x): return 2 * x"
    (tmp_path / "kernels.py").write_text(source)
    blocked = tmp_path / ("home" if writable else "__pycache__")
    blocked.touch()  # a file in a folder's place stops root too
    code = "import sys; sys.path.append(sys.argv[1]); from kernels import twice; print(twice(2), len(twice.signatures))"
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert output_of(code, str(tmp_path), **folders).split() == ["4", "1"]
    assert bool(list(tmp_path.rglob("*.nbi"))) == writable


def test_nothing_else_asks_numba_for_a_cache():
    asking = [path for path in (ROOT / "pyrec").rglob("*.py") if "cache=True" in path.read_text("utf-8")]
    assert [path.relative_to(ROOT) for path in asking] == [Path("pyrec/base/jit.py")]
