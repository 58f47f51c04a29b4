import doctest
from pathlib import Path

import pyrec.gym

PAGE = Path(__file__).parents[2] / "docs/gym.md"


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for result in doctest.testfile(str(PAGE), False, encoding="utf-8"), doctest.testmod(pyrec.gym.metrics):
        assert result.attempted > 0
        assert result.failed == 0


def test_the_page_names_everything_exported():
    text = PAGE.read_text(encoding="utf-8")
    assert [name for name in pyrec.gym.__all__ + pyrec.gym.legacy.__all__ if name not in text] == []
