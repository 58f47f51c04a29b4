import csv

import numpy as np

from pyrec.run import main

GAPS = ["NA", "n/a", "#N/A", "null", "None", "NaN", "-", ""]


def test_spellings_are_one_class_and_gaps_are_none(tmp_path):
    given = ["sports", "Sports", " Sports", "SPORTS", "Café life", "cafe\u0301  life", "Café life", "CAFÉ LIFE"]
    sides = np.array([0] * 4 + [1] * 4 + [0, 1] * 20)
    rows = "".join(f"{row},{name}\n" for row, name in enumerate(given + GAPS * 5))
    (articles := tmp_path / "articles.csv").write_text("id,category\n" + rows, "utf-8")
    np.save(vectors := tmp_path / "vectors.npy", np.eye(4)[sides] + np.random.default_rng(0).normal(0, 0.02, (48, 4)))
    output = tmp_path / "labels.csv"
    assert not main(["label", str(articles), "--vectors", str(vectors), "--output", str(output), "--time-budget", "5"])
    labelled = list(csv.DictReader(output.read_text("utf-8").splitlines()))
    assert [row["category"] for row in labelled] == [("Sports", "Café life")[side] for side in sides]
    assert [row["source"] for row in labelled] == ["given"] * 8 + ["predicted"] * 40
