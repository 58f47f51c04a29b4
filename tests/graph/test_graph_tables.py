import csv
import gzip
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyrec.graph.io.user_tables import GraphSource, read_graph
from pyrec.run import main

PAIRS = [("ann", "bob"), ("bob", "cy"), ("dee", "eve")]
LABELS = "user,team\nann,Red\neve,blue\ncy,\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    Path("labels.csv").write_text(LABELS)
    Path("edges.csv").write_text("source,target\n" + lines("{},{}"))


def lines(form):
    return "".join(form.format(*pair) + "\n" for pair in PAIRS)


def read(edges="edges.csv", labels="labels.csv", **options):
    graph = read_graph(GraphSource(Path(edges), Path(labels), **options))
    pairs = [(graph.ids[a], graph.ids[b]) for a, b in graph.data["edge_file"][["src_idx", "dst_idx"]].to_numpy()]
    known = {graph.ids[node]: graph.classes[label] for node, label in graph.data["train_label"].to_numpy()}
    return graph, pairs, known


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("e.csv", "\ufeffTarget;Source\n" + lines("{1};{0}"), {}),
        ("e.csv", "follower,followed\n" + lines("{},{}"), {}),
        ("e.csv", ",from,to,note\n" + lines("1,{},{},x"), {}),
        ("e.csv", "Our network\nsrc,dst\n" + lines("{},{}"), {}),
        ("e.csv", "a,b,c\n" + lines("x,{1},{0}"), {"source_column": "c", "target_column": "b"}),
        ("e.csv", lines("{},{}"), {}),
        ("e.csv", lines("x,{},{},y"), {"edge_columns": ["a", "source", "target", "b"]}),
        ("e.tsv", "# Directed graph\n# FromNodeId\tToNodeId\n" + lines("{}\t{}"), {}),
        ("e.txt", "% comment\n" + lines("{}  {} 1"), {}),
        ("e.edgelist", lines("{} {} {{}}"), {}),
        ("e.txt.gz", "source target\n" + lines("{} {}"), {}),
        ("e.jsonl", lines('{{"from": "{}", "to": "{}"}}'), {}),
    ],
)
def test_edges_are_the_same_however_they_are_saved(name, text, options):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    assert read(name, **options)[1:] == (PAIRS, {"ann": "Red", "eve": "blue"})


@pytest.mark.parametrize("text", ["ann,Red\neve,blue\n", "ann Red\neve blue\n", "Class,ID\nRed,ann\nblue,eve\nNA,cy\n"])
def test_labels_are_the_same_however_they_are_saved(text):
    Path("l.txt").write_text(text)
    assert read(labels="l.txt")[2] == {"ann": "Red", "eve": "blue"}


def test_an_id_is_one_node_in_files_of_any_type():
    pytest.importorskip("pyarrow")
    pd.DataFrame({"src": [7, 2**62 + 1], "dst": [1, 7], "weight": [0.5, 2]}).to_parquet("e.parquet")
    Path("labels.csv").write_text("id,label\n7,a\n007,b\n")
    graph, pairs, known = read("e.parquet")
    assert (pairs, known) == ([("7", "1"), (str(2**62 + 1), "7")], {"7": "a", "007": "b"})
    assert graph.data["edge_file"]["edge_weight"].tolist() == [0.5, 2]


def test_features_follow_their_ids_and_leave_out_the_labels():
    rows = [{"id": "eve", "age": "NA", "town": "x", "team": "blue", "v": [1, 2]}, {"id": "ann", "age": 3, "town": "y"}]
    Path("f.json").write_text(json.dumps(rows))
    graph = read(features=Path("f.json"))[0]
    table = graph.data["fea_table"].drop(columns="node_index").set_axis(graph.ids).astype(object).fillna("gap")
    assert table.loc[["ann", "eve", "bob"]].to_numpy().tolist() == [
        [3, "y", "gap", "gap"],
        ["gap", "x", 1, 2],
        ["gap"] * 4,
    ]


def test_features_need_no_header():
    Path("f.txt").write_text("eve 1 1\nann 0 2\n")
    assert read(features=Path("f.txt"))[0].data["fea_table"].iloc[:2, :2].to_numpy().tolist() == [[0, 2], [1, 1]]


@pytest.mark.parametrize("header", ["", "follower,followed\n"])
def test_nodes_named_like_columns_are_no_header(header):
    Path("edges.csv").write_text(header + "ann,u\nu,v\n#tag,eve\n")
    assert read()[1] == [("ann", "u"), ("u", "v"), ("#tag", "eve")]


def test_predictions_are_by_id_and_stay_text(capsys):
    names = [f"={node}" for node in range(30)]
    Path("edges.csv").write_text("".join(f"{names[a]},{names[b]}\n" for a in range(30) for b in range(a + 2, 30, 2)))
    Path("labels.csv").write_text("id,label\n" + "".join(f"{names[n]},{('@even', 'odd')[n % 2]}\n" for n in range(20)))
    Path("f.csv").write_text("id,size,kind\n" + "".join(f"{names[n]},{n % 2},k{n % 2}\n" for n in range(29)))
    files = ["--edges", "edges.csv", "--labels", "labels.csv", "--features", "f.csv"]
    assert main(["graph", *files, "--probabilities", "p.jsonl", "--time-budget", "600"]) == 0
    rows = list(csv.DictReader(Path("predictions.csv").read_text().splitlines()))
    assert {row["node_id"]: row["label"] for row in rows} == {f"'={n}": ("'@even", "odd")[n % 2] for n in range(20, 30)}
    chances = pd.read_json("p.jsonl", lines=True).set_index("node_id").loc[names[20:]]
    np.testing.assert_array_equal(chances["class_odd"] > chances["class_@even"], np.arange(10) % 2)
    assert "Edges: 210, from source to target; weights: none." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("edges.csv", "source,target,weight\nann,bob,heavy\n", "line 2: weight 'heavy' is not a finite number"),
        ("edges.csv", "source,target\nann,\n", "line 2: target is missing"),
        ("edges.csv", "a,b,c\nann,bob,x\n", "--source-column"),
        ("edges.csv", "1,2,3,4\n", "--edge-columns"),
        ("edges.csv", "1,2\n", "the same ids"),
        ("edges.csv", "", "no rows"),
        ("labels.csv", LABELS + "ann,blue\n", "line 5: node 'ann' has another label on line 2"),
        ("labels.csv", "id,label\nann,a\neve,A\n", "two or more"),
        ("labels.csv", "id,label\nann,a\nbob,a\ncy,a\ndee,b\neve,b\n", "nothing to predict"),
        ("f.csv", "id,x\nann,1\nann,2\n", "line 3: node 'ann' has more than one row"),
        ("f.csv", "id,x\nann,big\n" + "".join(f"n{n},{n}\n" for n in range(20)), "line 2: x 'big' is not a number"),
    ],
)
def test_an_error_names_the_file_and_the_cause(name, text, cause, capsys):
    Path("f.csv").write_text("id,x\nann,1\n")
    Path(name).write_text(text)
    assert main(["graph", "--edges", "edges.csv", "--labels", "labels.csv", "--features", "f.csv"]) == 1
    error = capsys.readouterr().err
    assert name in error
    assert cause in error
    assert not Path("predictions.csv").exists()


@pytest.mark.parametrize("flags", [[], ["--edges", "edges.csv"], ["data"], ["data", "--output", "o", "--edges", "e"]])
def test_one_form_must_be_given_whole(flags):
    with pytest.raises(SystemExit, match="2"):
        main(["graph", *flags])
