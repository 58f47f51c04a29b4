import doctest
import sys
from pathlib import Path

import numpy as np
import pytest

from pyrec.graph.clock import Deadline
from pyrec.graph.features.encoding import encoded
from pyrec.graph.io import dataset
from pyrec.graph.problem import checked_problem
from pyrec.run import main

FILES = {
    "config.yml": "n_class: 2\nschema:\n  f0: num\ntime_budget: 600\n",
    "feature.tsv": "node_index\tf0\n" + "".join(f"{node}\t{node % 2}\n" for node in range(12)),
    "edge.tsv": "src_idx\tdst_idx\tedge_weight\n" + "".join(f"{node}\t{node + 2}\t1.5\n" for node in range(10)),
    "train_label.tsv": "node_index\tlabel\n" + "".join(f"{node}\t{node % 2}\n" for node in range(9)),
    "train_node_id.txt": "".join(f"{node}\n" for node in range(9)),
    "test_node_id.txt": "10\n9\n11\n",
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    Path("data/train.data").mkdir(parents=True)
    for name, text in FILES.items():
        Path("data/train.data", name).write_text(text)


def test_predictions_need_no_answers(capsys):
    assert main(["graph", "data", "--output", "out", "--probabilities", "p.tsv"]) == 0
    assert Path("out").read_text() == "label\n0\n1\n1\n"
    assert np.loadtxt("p.tsv", skiprows=1).argmax(axis=1).tolist() == [0, 1, 1]
    assert "Validation accuracy" in capsys.readouterr().out


def test_the_other_spelling_of_the_files_is_read_and_scored(capsys):
    for name, text in FILES.items():
        text = ("node_index\n" if name.endswith(".txt") else "") + text.replace("\tlabel", "\tclass") + "\n"
        Path("data/train.data", name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    Path("data/test_label.tsv").write_text("node_index\tclass\n9\t1\n10\t0\n11\t0\n")
    assert main(["graph", "data/train.data", "--output", "out", "--score"]) == 0
    assert Path("out").read_text() == "label\n0\n1\n1\n"
    assert "Test accuracy 66.67%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "extra", "cause"),
    [
        ("edge.tsv", "3\t99\t1\n", "row 11: dst_idx 99 is an unknown node"),
        ("edge.tsv", "3\t4\theavy\n", "edge_weight 'heavy' is not a finite number"),
        ("edge.tsv", "3\n", "dst_idx is missing"),
        ("edge.tsv", "3\t4\t1\t1\n", "Expected 3 fields"),
        ("train_label.tsv", "9\t2\n", "label 2 is out of range"),
        ("train_label.tsv", "9\t0.5\n", "not a whole number"),
        ("train_label.tsv", "0\t1\n", "node 0 has two different labels"),
        ("feature.tsv", "3\t1\n", "node 3 has more than one row"),
        ("feature.tsv", "12\tbig\n", "f0 'big' is not a finite number"),
        ("test_node_id.txt", "12\n", "12 is an unknown node"),
        ("config.yml", "time_budget: soon\n", "time_budget must be"),
        ("config.yml", "[", "line"),
        *[(name, None, "No such file") for name in FILES],
    ],
)
def test_an_error_names_the_file_and_the_cause(name, extra, cause, capsys):
    file = Path("data/train.data", name)
    file.unlink() if extra is None else file.write_text(FILES[name] + extra)
    assert main(["graph", "data", "--output", "out"]) == 1
    error = capsys.readouterr().err
    assert name in error
    assert cause in error
    assert not Path("out").exists()


@pytest.mark.parametrize("cell", ["?", "1,5", "(3)", "\N{MINUS SIGN}3", "1 000"])
def test_an_odd_number_does_not_turn_a_column_into_categories(cell, capsys):
    Path("data/train.data/config.yml").write_text("n_class: 2\nschema: null\ntime_budget: 600\n")
    rows = "".join(f"{node}\t{cell if node == 2 else node / 4}\n" for node in range(12))
    Path("data/train.data/feature.tsv").write_text("node_index\tsize\n" + rows, encoding="utf-8")
    assert main(["graph", "data", "--output", "out"]) == 1
    assert f"feature.tsv, row 3: size '{cell}' is not a finite number" in capsys.readouterr().err


def read_problem():
    return checked_problem(dataset.Dataset.open(Path("data")).read(Deadline(600))[0], 2, {"f0": "num"}, {})


def test_saved_row_numbers_are_no_feature_and_spaces_are_a_missing_value():
    rows = "".join(f"{node}\t{node}\t{node or ' '}\n" for node in range(12))
    Path("data/train.data/feature.tsv").write_text("\tnode_index\tf0\n" + rows)
    Path("data/train.data/edge.tsv").write_text("\tsrc_idx\tdst_idx\n0\t3\t5\n")
    problem = read_problem()
    np.testing.assert_array_equal(problem.features, np.c_[[np.nan, *range(1, 12)]])
    assert (problem.sources.tolist(), problem.targets.tolist(), problem.weights.tolist()) == ([3], [5], [1])


def test_a_category_is_the_same_in_every_chunk(monkeypatch):
    monkeypatch.setattr(dataset, "_CHUNK_CELLS", 8)
    cells = ["1", "", "1", "", "1", "x", "x ", "1", "1", "1", "1", "1"]
    rows = "".join(f"{node}\t{cell}\n" for node, cell in enumerate(cells))
    Path("data/train.data/feature.tsv").write_text("node_index\tkind\n" + rows)
    problem = read_problem()
    (matrix,) = encoded(problem.features, problem.categorical, Deadline(600))
    assert matrix.argmax(axis=1).tolist() == [0, 1, 0, 1, 0, 2, 2, 0, 0, 0, 0, 0]


def test_the_answers_are_those_beside_a_linked_folder(capsys):
    Path("other").mkdir()
    Path("other/train.data").symlink_to("../data/train.data")
    Path("other/test_label.tsv").write_text("node_index\tlabel\n9\t1\n10\t1\n11\t0\n")
    assert main(["graph", "other", "--output", "out", "--score"]) == 0
    assert "Test accuracy 33.33%" in capsys.readouterr().out


def test_an_input_is_never_overwritten(capsys):
    assert main(["graph", "data", "--output", "data/train.data/edge.tsv"]) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_features_are_given_up_when_there_is_no_time_to_read_them(monkeypatch):
    monkeypatch.setattr(dataset, "_CHUNK_CELLS", 4)
    data, has_features = dataset.Dataset.open(Path("data")).read(Deadline(0))
    assert not has_features
    assert data["fea_table"].astype(int).to_dict("list") == {"node_index": list(range(12))}


def test_the_manuals_example_runs():
    result = doctest.testfile(str(Path(__file__).parents[2] / "docs/graph.md"), module_relative=False, encoding="utf-8")
    assert result.attempted > 0
    assert result.failed == 0
