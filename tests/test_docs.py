import doctest
import re
import runpy
import tomllib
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


def constant(path, name):
    (digits,) = re.findall(rf"\b{name}(?: =|,) (\d[\d'_]*)", text_of(path))
    return int(digits.replace("'", ""))


# For each row of the table, the constants behind its numbers, in order.
KEPT = {
    "A user's tastes": [("cpp/base/basics.h", "kMaxTastes")],
    "A user's history": [("cpp/model/user/user.h", "kMaxHistory")],
    "A user's record": [("cpp/model/user/item_memory.h", "kMaxRecords")],
    "A user's log": [("cpp/model/user/slate_log.h", "kMaxWords")],
    "A user's reading": [("cpp/model/user/reading.h", "kClicks"), ("cpp/model/user/reading.h", "kTags")],
    "A user's searches": [("cpp/retrieve/pools.h", "kMostPools"), ("cpp/retrieve/pools.cpp", "kMostIdle")],
    "A user's dislikes": [("cpp/model/user/blocklist.h", "kDislikesKept")],
    "Stories": [("cpp/model/user/blocklist.h", "kStoriesKept")],
    "An item's tags": [("cpp/index/labels.h", "array<TagKey")],
    "Items read along": [("cpp/model/crowd/neighbours.h", "kKept")],
    "Values of contexts": [("cpp/model/crowd/contexts.h", "kValues")],
    "Erasures": [("cpp/engine/erasures.h", "kKept")],
    "Events in one refit": [("pyrec/fit/space.py", "MOST_EVENTS")],
    "Clicks that one refit": [("cpp/engine/rehearsal.cpp", "kMostClicks")],
    "Removed ids": [("cpp/index/removals.h", name) for name in ("kFewestKept", "kMostKept")],
}


def test_the_api_states_what_is_kept():
    rows = re.findall(r"^\| (.*) \| (.*) \|$", text_of("docs/api.md").split("| What | Kept |")[1], re.MULTILINE)
    for (what, kept), (start, constants) in zip(rows, KEPT.items(), strict=True):
        assert what.startswith(start)
        assert re.findall(r"\d+(?:,\d{3})*", kept) == [f"{constant(*each):,}" for each in constants], what


def test_the_tables_of_columns_are_the_declared_ones(capsys):
    runpy.run_module("pyrec.tables.schemas")
    tables = capsys.readouterr().out.split("\n\n")
    assert len(tables) == 5
    assert [table for table in tables if table not in text_of("docs/input-files.md")] == []


def test_the_install_page_lists_every_extra():
    extras = tomllib.loads(text_of("pyproject.toml"))["project"]["optional-dependencies"]
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", text_of("docs/install.md"), re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(extras)


def test_the_contributors_page_lists_every_step_of_ci():
    steps = re.findall(r"^(\w+)\(\) \{", text_of(".ci/run"), re.MULTILINE)
    steps.remove("run")
    assert re.findall(r"^\| `(\w+)` \|", text_of("docs/contributing.md"), re.MULTILINE) == steps


@pytest.mark.parametrize("page", ["architecture", "contributing", "model"])
def test_a_page_names_only_files_that_exist(page):
    paths = re.findall(r"[` ]((?:cpp|pyrec|tests|\.ci)/[\w./]*\w/?)", text_of(f"docs/{page}.md"))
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
