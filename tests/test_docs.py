import doctest
import re
from pathlib import Path

import pytest

from pyrec import Recommender

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def test_the_examples_of_the_api_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.parametrize(
    "page", ["README.md", "docs/contest.md", "docs/evaluate.md", "docs/replay.md", "docs/simulator.md"]
)
def test_the_example_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.findall(r"```python\n(.*?)```", text_of(page), re.DOTALL)[0], {})
    assert capsys.readouterr().out


def test_the_api_names_everything_public():
    public = {name for name in dir(Recommender([[1]])) if not name.startswith("_")}
    assert public - set(re.findall(r"[`.](\w+)", text_of("docs/api.md"))) == set()


def test_the_api_states_the_engines_limits():
    limits = re.findall(r"constexpr size_t kMax\w+ = ([\d']+);", text_of("cpp/base/basics.h"))
    assert limits
    for limit in limits:
        assert f"| {int(limit.replace(chr(39), '')):,} |" in text_of("docs/api.md")


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`((?:cpp|pyrec|\.ci)/[\w./]*)`", text_of("docs/architecture.md"))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!\w+://)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
