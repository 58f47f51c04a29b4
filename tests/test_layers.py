"""The C++ includes point inward."""

import re
from pathlib import Path

import pytest

CPP = Path(__file__).parents[1] / "cpp"
INDEX = ["base/", "simd/", "io/", "index/"]
MAY_INCLUDE = {
    "base": ["base/"],
    "simd": ["base/", "simd/"],
    "io": ["base/", "io/"],
    "index": INDEX,
    "model": [*INDEX, "model/"],
    "retrieve": [*INDEX, "model/", "retrieve/"],
    "policy": [*INDEX, "model/", "policy/"],
    "engine": [*INDEX, "model/", "retrieve/", "policy/", "engine/"],
    "python": ["base/", "engine/", "python/"],
}


def wrong_includes(layer, source):
    own = re.findall(r'#\s*include\s*"(.*?)"', source)
    bracketed = re.findall(rf"#\s*include\s*<((?:{'|'.join(MAY_INCLUDE)})/.*?)>", source)
    wrong = [path for path in own + bracketed if ".." in path or not path.startswith(tuple(MAY_INCLUDE[layer]))]
    return wrong + re.findall(r"#\s*include\s*<((?:pybind11|Python).*?)>", source) * (layer != "python")


def test_every_source_is_in_a_layer():
    assert {path.name for path in CPP.iterdir()} == {*MAY_INCLUDE, "tests"}


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_includes_only_what_lies_below_it(layer):
    wrong = {path.name: wrong_includes(layer, path.read_text("utf-8")) for path in (CPP / layer).rglob("*.[ch]*")}
    assert wrong
    assert {name: paths for name, paths in wrong.items() if paths} == {}


@pytest.mark.parametrize("path", ['"policy/quota.h"', "<engine/state.h>", '"retrieve/../policy/x.h"', "<Python.h>"])
def test_a_wrong_include_is_noticed(path):
    assert wrong_includes("retrieve", f'#include "model/objective.h"\n#include {path}\n') == [path[1:-1]]


def test_no_source_scores_or_learns():
    later = re.compile(r'#\s*include\s*"model/(scorer|learning|ranker/|terms/|user/\w*learner)')
    assert [path.name for path in (CPP / "retrieve").iterdir() if later.search(path.read_text("utf-8"))] == []
