import re

from tests.recommender.support import ROOT, output_of


def test_telemetry_is_off_before_the_import(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(
        "import os\nprint(os.environ['ORT_DISABLE_TELEMETRY'])\ndef disable_telemetry_events(): print('disabled')"
    )
    code = "import sys; sys.path.insert(0, sys.argv[1]); import pyrec.text.runtime"
    assert output_of(code, str(tmp_path), ORT_DISABLE_TELEMETRY="0").split() == ["1", "disabled"]


def test_onnxruntime_is_imported_in_one_place():
    sources = [path for folder in ("pyrec", "bench", "docs", "tests") for path in (ROOT / folder).rglob("*.py")]
    statement = re.compile(r"^\s*(import|from) onnxruntime\b", re.MULTILINE)
    assert [path for path in sources if statement.search(path.read_text("utf-8"))] == [ROOT / "pyrec/text/runtime.py"]
